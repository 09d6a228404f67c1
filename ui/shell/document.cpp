#include "ui/shell/document.hpp"

#include <QAbstractButton>
#include <QApplication>
#include <QCryptographicHash>

#include "core/io/mapped_file.hpp"
#include "core/study/workspace_file.hpp"

namespace lanescope {
namespace {

constexpr int kUndoLimit = 500;
/// Keys and moves of a slider with shorter pauses than this are undone together.
constexpr std::chrono::milliseconds kPause(700);

/// Empty if the file cannot be read.
QByteArray hash_file(const QString& path) {
  try {
    const Bytes file = std::make_shared<MappedFile>(to_path(path))->bytes();
    return QCryptographicHash::hash(QByteArrayView(file.data.data(), std::ssize(file.data)),
                                    QCryptographicHash::Sha256)
        .toHex();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool has_same_inputs(Workspace one, const Workspace& other) {
  one.view = other.view;
  return one == other;
}

class Document::Edit : public QUndoCommand {
 public:
  Edit(Document& document, Workspace before, Workspace after)
      : document_(document), before_(std::move(before)), after_(std::move(after)) {}

  /// Set if it also changes the document's file: the paths before and after.
  std::optional<std::pair<QString, QString>> paths;
  bool continues_the_last = false;

 private:
  void undo() override {
    if (paths) document_.set_path(paths->first);
    document_.show(before_);
  }

  void redo() override {
    if (paths) document_.set_path(paths->second);
    // An edit of the user's is in the panels already when it is pushed.
    if (std::exchange(is_pushed_, true) || paths) document_.show(after_);
  }

  int id() const override { return 0; }

  bool mergeWith(const QUndoCommand* command) override {
    const auto& next = static_cast<const Edit&>(*command);
    if (next.continues_the_last) after_ = next.after_;
    return next.continues_the_last;
  }

  Document& document_;
  Workspace before_;
  Workspace after_;
  bool is_pushed_ = false;
};

Document::Document(std::vector<Panel*> panels) : panels_(std::move(panels)), recorded_(workspace()) {
  history_.setUndoLimit(kUndoLimit);
  recorder_.setSingleShot(true);
  connect(&recorder_, &QTimer::timeout, this, &Document::record);
  for (const Panel* panel : panels_) connect(panel, &Panel::changed, &recorder_, qOverload<>(&QTimer::start));
}

Workspace Document::workspace() const {
  Workspace now{view_};
  for (const Panel* panel : panels_) panel->save(now);
  return now;
}

bool Document::is_modified() const {
  return !path_.isEmpty() && !(saved_ && has_same_inputs(recorded_, *saved_));
}

bool Document::is_changed_on_disk(const QString& path) const {
  std::error_code ignored;
  return std::filesystem::equivalent(to_path(path), to_path(path_), ignored) &&
         hash_file(path) != get_file_hash();
}

QUndoStack& Document::history() {
  if (recorder_.isActive()) record();
  return history_;
}

void Document::set_view(WorkspaceView view) {
  history();
  view_ = view;
  control_ = nullptr;
  Q_EMIT changed();
}

void Document::record() {
  recorder_.stop();
  const Workspace now = workspace();
  if (has_same_inputs(recorded_, now)) return;
  recorded_.view = now.view;
  auto* edit = new Edit(*this, std::exchange(recorded_, now), now);
  QWidget* control = QApplication::focusWidget();
  edit->continues_the_last =
      control && control == control_ && !same_edit_.hasExpired() && !qobject_cast<QAbstractButton*>(control);
  control_ = control;
  same_edit_.setRemainingTime(kPause);
  history_.push(edit);
  Q_EMIT changed();
}

void Document::show(const Workspace& workspace) {
  for (Panel* panel : panels_) {
    Workspace selected = workspace;
    panel->save(selected);
    if (selected != workspace) panel->load(workspace);
  }
  recorder_.stop();
  recorded_ = workspace;
  control_ = nullptr;
  Q_EMIT is_view_requested(workspace.view);
  Q_EMIT changed();
}

void Document::set_path(const QString& path) {
  path_ = path;
  try {
    saved_ = load_workspace(to_path(path));
  } catch (const Error&) {
    saved_.reset();
  }
}

void Document::replace(const Workspace& workspace, const QString& path) {
  auto* edit = new Edit(*this, this->workspace(), workspace);
  edit->paths = {path_, path};
  history().push(edit);
}

void Document::open(const QString& path) {
  // Hashed first: a write between the two reads then counts as a change.
  const QByteArray hash = hash_file(path);
  const Workspace workspace = load_workspace(to_path(path));
  file_hashes_[path] = hash;
  replace(workspace, path);
}

void Document::resume(const Workspace& workspace, const QString& path, const QByteArray& file_hash) {
  history_.clear();
  file_hashes_[path] = file_hash;
  set_path(path);
  show(workspace);
}

void Document::save(const QString& path) {
  history();
  const Workspace now = workspace();
  save_workspace(now, to_path(path), to_path(path_));
  file_hashes_[path] = hash_file(path);
  saved_ = recorded_ = now;
  path_ = path;
  control_ = nullptr;
  Q_EMIT changed();
}

}  // namespace lanescope
