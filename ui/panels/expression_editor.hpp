#pragma once

#include <QCompleter>
#include <QPlainTextEdit>

#include "core/base/error.hpp"

namespace lanescope {

/// An editor for layout expressions, with highlighting, bracket matching, completion and underlined errors.
/// It grows with its text, up to a few lines.
class ExpressionEditor : public QPlainTextEdit {
 public:
  explicit ExpressionEditor(const std::string& text);

  /// UTF-8; spans count its bytes.
  std::string text() const { return toPlainText().toStdString(); }
  /// Leaves the cursor where the change ends.
  void replace_text(const QString& text);
  void underline(const std::vector<Span>& errors);

 private:
  void keyPressEvent(QKeyEvent* event) override;
  void changeEvent(QEvent* event) override;

  QTextCursor word_before_cursor() const;
  void complete(const QString& choice);
  void mark();

  QCompleter* completer_;
  QList<QTextEdit::ExtraSelection> errors_;
};

}  // namespace lanescope
