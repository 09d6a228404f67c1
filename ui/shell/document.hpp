#pragma once

#include <QDeadlineTimer>
#include <QPointer>
#include <QTimer>
#include <QUndoStack>

#include "ui/panels/panel.hpp"

namespace lanescope {

/// The panels' inputs as one workspace, with its file and its history of edits.
class Document : public QObject {
  Q_OBJECT

 public:
  /// @param panels in the order of WorkspaceView
  explicit Document(std::vector<Panel*> panels);

  /// As it is now.
  Workspace workspace() const;
  /// The file that it was opened from or saved to; empty if there is none.
  const QString& path() const { return path_; }
  bool is_modified() const;
  /// The hash of the file's bytes when it was last opened or saved; empty if that is not known.
  QByteArray get_file_hash() const { return file_hashes_.value(path_); }
  /// Whether `path` is the document's file, and saving would discard what something else has written to it.
  bool is_changed_on_disk(const QString& path) const;
  /// With every edit so far in it.
  QUndoStack& history();

  /// Which view is shown is saved, but is no edit.
  void set_view(WorkspaceView view);
  /// Takes other inputs, as an edit that can be undone.
  void replace(const Workspace& workspace, const QString& path);
  /// Replaces the inputs with those of a workspace file.
  void open(const QString& path);
  /// Takes the inputs of an earlier run, and forgets the history.
  /// @param file_hash what `get_file_hash` gave in that run
  void resume(const Workspace& workspace, const QString& path, const QByteArray& file_hash);
  void save(const QString& path);

 Q_SIGNALS:
  /// Whatever `workspace`, `path` or `is_modified` gives may have changed.
  void changed();
  /// The inputs were replaced, and this view should now be shown.
  void is_view_requested(lanescope::WorkspaceView view);

 private:
  class Edit;

  void record();
  void show(const Workspace& workspace);
  void set_path(const QString& path);

  std::vector<Panel*> panels_;
  WorkspaceView view_ = WorkspaceView::layout;
  /// The end of the history so far.
  Workspace recorded_;
  /// What the file holds, if it can be read.
  std::optional<Workspace> saved_;
  QString path_;
  /// By path, as undo can return to an earlier file.
  QHash<QString, QByteArray> file_hashes_;
  QUndoStack history_;
  /// One gesture may change the inputs several times, so they are recorded once it is over.
  QTimer recorder_;
  /// The control of the last edit, and how long another on it still counts as the same.
  QPointer<QWidget> control_;
  QDeadlineTimer same_edit_;
};

/// Whether the two differ in nothing but the view that is shown.
bool has_same_inputs(Workspace one, const Workspace& other);

}  // namespace lanescope
