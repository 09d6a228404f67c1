#include "ui/shell/workspace_menu.hpp"

#include <QApplication>
#include <QFileDialog>
#include <QKeyEvent>
#include <QMenu>
#include <QMessageBox>
#include <QPushButton>
#include <QStatusBar>

#include "core/io/output_target.hpp"
#include "core/study/workspace_file.hpp"

namespace lanescope {
namespace {

constexpr int kQuietMilliseconds = 300;

}  // namespace

bool is_workspace_file(const QString& path) {
  return path.endsWith(kWorkspaceSuffix.data(), Qt::CaseInsensitive);
}

void show_warning(QWidget* parent, const QString& title, const QString& text) {
  auto* box = new QMessageBox(QMessageBox::Warning, title, text.left(1).toUpper() + text.mid(1),
                              QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

QString ask_where_to_save(QWidget* parent, const QString& title, const QString& name, const QString& suffix) {
  QFileDialog dialog(parent, title, name, "*." + suffix);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suffix);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().front() : QString();
}

WorkspaceMenu::WorkspaceMenu(QMainWindow& window, Document& document) : window_(window), document_(document) {
  qApp->installEventFilter(this);
  quiet_.setSingleShot(true);
  quiet_.setInterval(kQuietMilliseconds);
  connect(&document, &Document::changed, this, &WorkspaceMenu::follow_document);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this](const QString& path) {
    touched_ << path;
    quiet_.start();
  });
  connect(&quiet_, &QTimer::timeout, this, [this] {
    const QSet<QString> touched = std::exchange(touched_, {});
    Workspace now = document_.workspace();
    for (const ViewDefinition& definition : list_tab_views()) {
      const WorkspaceView view = definition.value;
      const std::vector<std::string*> files = now.files(view);
      const QString path = files.empty() ? QString() : QString::fromStdString(*files.front());
      if (!touched.contains(path)) continue;
      window_.statusBar()->showMessage(QFileInfo(path).fileName() + " changed on disk, and is read again",
                                       8000);
      Q_EMIT data_changed(view);
    }
    follow_document();
  });
  follow_document();
}

void WorkspaceMenu::follow_document() {
  const QString name = QFileInfo(document_.path()).completeBaseName();
  window_.setWindowTitle(name.isEmpty() ? "Lanescope"
                                        : name + (document_.is_modified() ? "*" : "") + " – Lanescope");
  Workspace now = document_.workspace();
  QStringList unused = watcher_.files();
  for (const std::string* file : now.files()) {
    const QString path = QString::fromStdString(*file);
    if (unused.removeAll(path) == 0 && QFileInfo(path).isFile()) watcher_.addPath(path);
  }
  if (!unused.isEmpty()) watcher_.removePaths(unused);
}

void WorkspaceMenu::add_saving(QMenu& menu) {
  menu.addAction("&Save workspace", Qt::CTRL | Qt::Key_S, this,
                 [this] { document_.path().isEmpty() ? save_as() : save(document_.path()); });
  menu.addAction("Save workspace &as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, this, [this] { save_as(); });
}

void WorkspaceMenu::add_recovery(QMenu& menu) {
  constexpr int kMaxListed = 20;
  QMenu* backups = menu.addMenu("&Recover unsaved work");
  connect(backups, &QMenu::aboutToShow, this, [this, backups] {
    backups->clear();
    const QFileInfoList files = autosave ? autosave->list_backups() : QFileInfoList();
    for (const QFileInfo& file : files.mid(0, kMaxListed))
      backups->addAction(file.lastModified().toString("yyyy-MM-dd HH:mm:ss"), this,
                         [this, file] { open(file.filePath()); });
    if (files.isEmpty()) backups->addAction("None")->setEnabled(false);
  });
}

void WorkspaceMenu::add_undo(QMenu& menu) {
  QAction* undo = menu.addAction("&Undo", Qt::CTRL | Qt::Key_Z, this, [this] { document_.history().undo(); });
  QAction* redo = menu.addAction("&Redo", this, [this] { document_.history().redo(); });
  redo->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
  for (QAction* action : {undo, redo}) action->setEnabled(false);
  connect(&document_.history(), &QUndoStack::canUndoChanged, undo, &QAction::setEnabled);
  connect(&document_.history(), &QUndoStack::canRedoChanged, redo, &QAction::setEnabled);
}

bool WorkspaceMenu::eventFilter(QObject* watched, QEvent* event) {
  // A text box would take these keys for a history of its own.
  if (event->type() != QEvent::ShortcutOverride || !watched->isWidgetType() ||
      static_cast<QWidget*>(watched)->window() != &window_)
    return false;
  const auto* key = static_cast<QKeyEvent*>(event);
  return key->modifiers().testFlag(Qt::ControlModifier) &&
         (key->key() == Qt::Key_Z || key->key() == Qt::Key_Y);
}

bool WorkspaceMenu::may_leave() {
  document_.history();
  if (!document_.is_modified()) {
    try {
      if (autosave) autosave->back_up_unsaved_work();
      return true;
    } catch (const Error& error) {
      show_warning(&window_, "Lanescope", error.what() + QString(". Save your work first."));
      return false;
    }
  }
  QMessageBox box(QMessageBox::Question, "Lanescope",
                  QString("Save the changes to %1?").arg(QFileInfo(document_.path()).fileName()),
                  QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &window_);
  box.setTextFormat(Qt::PlainText);
  const int answer = box.exec();
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(document_.path()));
}

void WorkspaceMenu::start_anew() {
  if (may_leave()) document_.replace({}, {});
}

void WorkspaceMenu::open(const QString& path) {
  try {
    // The user is asked only about a file that opens, which is read again as the answer may have saved to it.
    load_workspace(to_path(path));
    if (may_leave()) document_.open(to_qstring(to_absolute_path(path)));
  } catch (const Error& error) {
    show_warning(&window_, "Open", error.what());
  }
}

bool WorkspaceMenu::save(const QString& path) {
  return document_.is_changed_on_disk(path) ? save_over_changed_file(path) : write(path);
}

bool WorkspaceMenu::save_over_changed_file(const QString& path) {
  QMessageBox box(
      QMessageBox::Warning, "Save",
      QFileInfo(path).fileName() + " has changed on disk since it was opened. Overwrite those changes?",
      QMessageBox::Cancel, &window_);
  box.setTextFormat(Qt::PlainText);
  const QAbstractButton* other = box.addButton("Save &as…", QMessageBox::AcceptRole);
  const QAbstractButton* overwrite = box.addButton("&Overwrite", QMessageBox::DestructiveRole);
  box.setDefaultButton(QMessageBox::Cancel);
  box.exec();
  return box.clickedButton() == overwrite ? write(path) : box.clickedButton() == other && save_as();
}

bool WorkspaceMenu::write(const QString& path) {
  try {
    check_outputs({{{"the workspace", to_path(path)}}}, opened_files);
    document_.save(path);
    window_.statusBar()->showMessage("Saved " + path, 5000);
    return true;
  } catch (const Error& error) {
    show_warning(&window_, "Save", error.what() + QString(". Your work is still open."));
    return false;
  }
}

bool WorkspaceMenu::save_as() {
  const QString suffix = kWorkspaceSuffix.data();
  const QString path =
      ask_where_to_save(&window_, "Save workspace",
                        document_.path().isEmpty() ? "workspace" + suffix : document_.path(), suffix.mid(1));
  return !path.isEmpty() && save(path);
}

QString WorkspaceMenu::missing_file() const {
  Workspace now = document_.workspace();
  for (const std::string* file : now.files(now.view)) {
    QString path = to_qstring(*file);
    if (!path.isEmpty() && !path_exists(path)) return path;
  }
  return {};
}

void WorkspaceMenu::locate() {
  const QFileInfo missing(missing_file());
  const QString title = "Where is " + missing.fileName() + "?";
  const QString start = QFileInfo(document_.path()).path();
  // A checkpoint may be a directory.
  const QString found = missing.suffix().isEmpty() ? QFileDialog::getExistingDirectory(&window_, title, start)
                                                   : QFileDialog::getOpenFileName(&window_, title, start);
  if (found.isEmpty()) return;
  Workspace moved = document_.workspace();
  relocate(moved, to_path(missing_file()), to_path(found));
  document_.replace(moved, document_.path());
}

}  // namespace lanescope
