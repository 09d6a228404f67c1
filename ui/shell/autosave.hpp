#pragma once

#include <QDir>
#include <QLockFile>

#include "core/compute/coalescing_worker.hpp"
#include "ui/shell/document.hpp"

namespace lanescope {

/// Keeps a copy of the document on disk, for the next run to start from even after a crash.
/// Each open window has a file of its own, and a file that cannot be read is left alone.
class Autosave : public QObject {
  Q_OBJECT

 public:
  /// @param resumes whether the document first takes what an earlier run left; if not, that is backed up
  Autosave(Document& document, const QDir& directory, bool resumes);
  ~Autosave() override;

  /// Before the document's inputs are replaced: keeps a copy of them, unless its file or the examples hold
  /// them.
  void back_up_unsaved_work();
  /// The copies, newest first.
  QFileInfoList list_backups() const;

 Q_SIGNALS:
  void failed(const QString& message);

 private:
  void write();
  void back_up(const Workspace& workspace, const QString& origin);

  Document& document_;
  QDir directory_;
  QString path_;
  std::unique_ptr<QLockFile> lock_;
  QTimer writer_;
  /// The window never waits for the disk.
  CoalescingWorker disk_;
};

}  // namespace lanescope
