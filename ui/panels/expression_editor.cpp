#include "ui/panels/expression_editor.hpp"

#include <QAbstractItemView>
#include <QAbstractTextDocumentLayout>
#include <QStringListModel>
#include <QSyntaxHighlighter>

#include "core/expr/builtins.hpp"
#include "core/expr/lexer.hpp"
#include "core/scene/palette.hpp"

namespace lanescope {
namespace {

constexpr int kMaxLines = 8;
/// Brackets are matched only in text that is quick to split at each move of the cursor.
constexpr int kMaxMatchedCharacters = 1 << 16;

int utf16_length(std::string_view text) {
  return static_cast<int>(QString::fromUtf8(text.data(), std::ssize(text)).size());
}

class Highlighter : public QSyntaxHighlighter {
 public:
  explicit Highlighter(QPlainTextEdit* editor) : QSyntaxHighlighter(editor->document()), editor_(editor) {}

 private:
  void highlightBlock(const QString& line) override {
    const Theme& theme = Theme::of(editor_->palette().base().color().lightness() < 128);
    const std::string text = line.toStdString();
    int position = 0;
    std::size_t character_count = 0;
    for (const Token& token : tokenize(text)) {
      position +=
          utf16_length(std::string_view(text).substr(character_count, token.span.begin - character_count));
      character_count = token.span.begin;
      Color color = 0;
      if (token.kind == Token::Kind::integer || token.kind == Token::Kind::numeral)
        color = theme.dark ? 0xFFF0B27A : 0xFFA4480B;
      if (token.kind == Token::Kind::comment) color = theme.muted;
      if (token.is("o") || token.is(":")) color = theme.dark ? 0xFFD6A5FF : 0xFF8A3FC7;
      if (token.kind == Token::Kind::name && (is_builtin(token.text) || token.text.starts_with("SM")))
        color = theme.accent;
      if (color != 0)
        setFormat(
            position,
            utf16_length(std::string_view(text).substr(character_count, token.span.end - character_count)),
            QColor::fromRgba(color));
    }
  }

  QPlainTextEdit* editor_;
};

QStringList completions() {
  QStringList all;
  for (const std::string& signature : builtin_signatures()) all << QString::fromStdString(signature);
  for (const AtomEntry& atom : atom_catalogue()) all << QString::fromStdString(atom.text);
  return all;
}

QTextCursor cursor_over(QTextDocument* document, std::string_view text, Span span) {
  QTextCursor cursor(document);
  cursor.setPosition(utf16_length(text.substr(0, span.begin)));
  cursor.setPosition(utf16_length(text.substr(0, span.end)), QTextCursor::KeepAnchor);
  return cursor;
}

}  // namespace

ExpressionEditor::ExpressionEditor(const std::string& text) : completer_(new QCompleter(this)) {
  QFont mono("DejaVu Sans Mono");
  mono.setStyleHint(QFont::Monospace);
  mono.setPixelSize(15);
  setFont(mono);
  setTabChangesFocus(true);
  setUndoRedoEnabled(false);
  setAcceptDrops(false);
  setAccessibleName("Layout text");
  setPlaceholderText("Type or paste a layout, such as (8,64):(64,1)");
  document()->setDocumentMargin(8);
  new Highlighter(this);
  completer_->setWidget(this);
  completer_->setCaseSensitivity(Qt::CaseInsensitive);
  completer_->setFilterMode(Qt::MatchContains);
  completer_->setMaxVisibleItems(10);
  connect(completer_, qOverload<const QString&>(&QCompleter::activated), this, &ExpressionEditor::complete);
  connect(this, &QPlainTextEdit::cursorPositionChanged, this, &ExpressionEditor::mark);
  // A plain text layout gives its height in lines.
  const auto fit = [this](QSizeF size) {
    setFixedHeight(std::clamp(qRound(size.height()), 2, kMaxLines) * (fontMetrics().lineSpacing() + 1) + 20);
  };
  connect(document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged, this, fit);
  fit({});
  setPlainText(QString::fromStdString(text));
}

void ExpressionEditor::replace_text(const QString& text) {
  const QString old = toPlainText();
  if (old == text) return;
  const auto retained =
      std::mismatch(old.rbegin(), old.rend(), text.rbegin(), text.rend()).first - old.rbegin();
  setPlainText(text);
  QTextCursor cursor = textCursor();
  cursor.setPosition(std::clamp(document()->characterCount() - 1 - static_cast<int>(retained), 0,
                                document()->characterCount() - 1));
  setTextCursor(cursor);
}

void ExpressionEditor::underline(const std::vector<Span>& errors) {
  const std::string source = text();
  errors_.clear();
  for (const Span span : std::span(errors).first(std::min<std::size_t>(errors.size(), 50))) {
    QTextEdit::ExtraSelection error{cursor_over(document(), source, span), {}};
    if (!error.cursor.hasSelection())
      error.cursor.movePosition(QTextCursor::PreviousCharacter, QTextCursor::KeepAnchor);
    error.format.setUnderlineStyle(QTextCharFormat::WaveUnderline);
    error.format.setUnderlineColor(QColor::fromRgba(kFaultColor));
    error.format.setBackground(QColor::fromRgba(with_alpha(kFaultColor, 0.12)));
    errors_ << error;
  }
  mark();
}

void ExpressionEditor::mark() {
  QList<QTextEdit::ExtraSelection> marks = errors_;
  if (document()->characterCount() <= kMaxMatchedCharacters) {
    const std::string source = text();
    const auto at = static_cast<std::size_t>(toPlainText().left(textCursor().position()).toUtf8().size());
    const std::vector<Token> tokens = tokenize(source);
    const std::vector<int> partners = match_brackets(tokens);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (partners[i] < 0 || (tokens[i].span.end != at && tokens[i].span.begin != at)) continue;
      for (const Span span : {tokens[i].span, tokens[partners[i]].span}) {
        marks.append({cursor_over(document(), source, span), {}});
        marks.back().format.setBackground(
            QColor::fromRgba(with_alpha(palette().highlight().color().rgba(), 0.25)));
      }
      break;
    }
  }
  setExtraSelections(marks);
}

QTextCursor ExpressionEditor::word_before_cursor() const {
  QTextCursor cursor = textCursor();
  cursor.clearSelection();
  int start = cursor.position();
  for (; start > 0; --start) {
    const QChar before = document()->characterAt(start - 1);
    if (!before.isLetterOrNumber() && before != '_') break;
  }
  cursor.setPosition(start, QTextCursor::KeepAnchor);
  return cursor;
}

void ExpressionEditor::complete(const QString& choice) {
  word_before_cursor().insertText(choice.contains('(') ? choice.left(choice.indexOf('(') + 1) : choice);
}

void ExpressionEditor::keyPressEvent(QKeyEvent* event) {
  QAbstractItemView* popup = completer_->popup();
  const int key = event->key();
  if (popup->isVisible() &&
      (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Tab || key == Qt::Key_Escape)) {
    return event->ignore();  // The completer takes these.
  }
  const bool asked = key == Qt::Key_Space && event->modifiers() == Qt::ControlModifier;
  if (!asked) QPlainTextEdit::keyPressEvent(event);
  if (event->text().isEmpty() && key == Qt::Key_Shift) return;
  const QString word = word_before_cursor().selectedText();
  const bool typing = !event->text().isEmpty() && (event->text()[0].isPrint() || key == Qt::Key_Backspace);
  if (!asked && (!typing || word.size() < 3 || !word[0].isLetter())) return popup->hide();
  if (!completer_->model()) completer_->setModel(new QStringListModel(completions(), completer_));
  completer_->setCompletionPrefix(word);
  if (completer_->completionCount() == 1 && completer_->currentCompletion() == word) return popup->hide();
  popup->setCurrentIndex(completer_->completionModel()->index(0, 0));
  QRect popup_rect = cursorRect();
  popup_rect.setWidth(460);
  completer_->complete(popup_rect);
}

void ExpressionEditor::changeEvent(QEvent* event) {
  QPlainTextEdit::changeEvent(event);
  if (event->type() != QEvent::PaletteChange) return;
  const QSignalBlocker quiet(this);
  if (auto* highlighter = document()->findChild<QSyntaxHighlighter*>()) highlighter->rehighlight();
}

}  // namespace lanescope
