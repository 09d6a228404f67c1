#include "ui/shell/autosave.hpp"

#include <QDateTime>

#include "core/io/output_file.hpp"
#include "core/study/workspace_file.hpp"

namespace lanescope {
namespace {

constexpr int kMaxSlots = 100;
constexpr int kDelayMilliseconds = 400;

/// Beside each state, a link to the workspace that it is an edit of.
QString link_beside(const QString& state) { return state + ".origin"; }
/// Beside each state, the hash of that workspace's file as it was last read or written.
std::filesystem::path get_hash_path(const QString& state) { return to_path(state + ".sha256"); }

QString read_origin(const QString& state) {
  std::error_code ignored;
  return to_qstring(std::filesystem::read_symlink(to_path(link_beside(state)), ignored));
}

QByteArray read_origin_hash(const QString& state) {
  QFile file(get_hash_path(state));
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

bool is_saved_in(const Workspace& workspace, const QString& path) {
  try {
    return has_same_inputs(workspace, load_workspace(to_path(path)));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Autosave::Autosave(Document& document, const QDir& directory, bool resumes)
    : document_(document), directory_(directory) {
  if (!directory.exists() && directory.mkpath("."))
    QFile::setPermissions(directory.path(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
  for (int slot = 1; slot <= kMaxSlots && path_.isEmpty(); ++slot) {
    const QString path = directory.filePath(QString("last-%1%2").arg(slot).arg(kWorkspaceSuffix.data()));
    lock_ = std::make_unique<QLockFile>(path + ".lock");
    lock_->setStaleLockTime(0);
    // Where no lock can be made at all, as on a full disk, the state is still worth reading.
    if (!lock_->tryLock() && lock_->error() == QLockFile::LockFailedError) continue;
    try {
      if (QFile::exists(path)) {
        const Workspace last = load_workspace(path.toStdString());
        resumes ? document.resume(last, read_origin(path), read_origin_hash(path))
                : back_up(last, read_origin(path));
      }
      path_ = path;
    } catch (const Error&) {
      // A newer version's state, or one that could not be backed up, stays as it is.
    }
  }
  writer_.setSingleShot(true);
  writer_.setInterval(kDelayMilliseconds);
  connect(&writer_, &QTimer::timeout, this, &Autosave::write);
  connect(&document, &Document::changed, this, [this] {
    if (!writer_.isActive()) writer_.start();
  });
}

Autosave::~Autosave() {
  document_.history();
  if (writer_.isActive()) write();
  disk_.wait_until_idle();
}

void Autosave::back_up(const Workspace& workspace, const QString& origin) {
  if (has_same_inputs(workspace, {}) || is_saved_in(workspace, origin)) return;
  if (is_saved_in(workspace, list_backups().value(0).filePath())) return;
  const QString time = QDateTime::currentDateTime().toString("yyyy-MM-dd-HHmmss-zzz");
  save_workspace(workspace, to_path(directory_.filePath("unsaved-" + time + kWorkspaceSuffix.data())));
}

void Autosave::back_up_unsaved_work() { back_up(document_.workspace(), document_.path()); }

QFileInfoList Autosave::list_backups() const {
  return directory_.entryInfoList({QString("unsaved-*") + kWorkspaceSuffix.data()}, QDir::Files,
                                  QDir::Name | QDir::Reversed);
}

void Autosave::write() {
  disk_.submit(this, [this, workspace = document_.workspace(), origin = document_.path(),
                      hash = document_.get_file_hash()] {
    const QString link = link_beside(path_);
    // A stop between the steps must not leave one workspace's inputs with another's name.
    if (read_origin(path_) != origin) QFile::remove(link);
    try {
      save_workspace(workspace, path_.toStdString());
      if (origin.isEmpty()) return;
      if (read_origin_hash(path_) != hash) write_file(get_hash_path(path_), hash.toStdString());
      std::error_code ignored;
      std::filesystem::create_symlink(to_path(origin), to_path(link), ignored);
    } catch (const std::exception& error) {
      Q_EMIT failed(QString("Your work will not return after a restart: ") + error.what());
    }
  });
}

}  // namespace lanescope
