#pragma once

#include <QFileSystemWatcher>
#include <QMainWindow>

#include "ui/shell/autosave.hpp"

namespace lanescope {

/// What the user does with the document: new, open, save, undo, and finding data that has moved.
class WorkspaceMenu : public QObject {
  Q_OBJECT

 public:
  WorkspaceMenu(QMainWindow& window, Document& document);

  void add_saving(QMenu& menu);
  void add_undo(QMenu& menu);
  /// Adds the submenu that opens the backups of unsaved work.
  void add_recovery(QMenu& menu);

  /// Null while no state is kept. Work that has no file is backed up there before it is replaced.
  Autosave* autosave = nullptr;
  /// The files besides the workspace's own data that have been opened, which saving must not replace.
  std::vector<std::filesystem::path> opened_files;

  /// These show their own errors. The first two offer to save the edits to a named workspace first.
  void start_anew();
  void open(const QString& path);
  bool save(const QString& path);
  /// A data file of the current view that does not exist; empty if there is none.
  QString missing_file() const;
  /// Asks where `missing_file` is now.
  void locate();

 Q_SIGNALS:
  /// A data file of this view was written, replaced or removed.
  void data_changed(lanescope::WorkspaceView view);

 private:
  bool eventFilter(QObject* watched, QEvent* event) override;

  bool save_as();
  bool may_leave();
  bool save_over_changed_file(const QString& path);
  bool write(const QString& path);
  void follow_document();

  QMainWindow& window_;
  Document& document_;
  QFileSystemWatcher watcher_;
  /// The files that have changed, which are read once their writer pauses.
  QSet<QString> touched_;
  QTimer quiet_;
};

bool is_workspace_file(const QString& path);

/// Shows plain text in a box, without waiting for it to close.
void show_warning(QWidget* parent, const QString& title, const QString& text);

/// Asks for a path to write; empty if the user cancels.
QString ask_where_to_save(QWidget* parent, const QString& title, const QString& name, const QString& suffix);

}  // namespace lanescope
