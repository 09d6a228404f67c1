#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

#include "ui/canvas/scene_painter.hpp"
#include "ui/canvas/surface.hpp"
#include "ui/shell/main_window.hpp"

namespace lanescope {
namespace {

QString escape_menu_text(QString text) { return text.replace('&', "&&"); }

void add_menu_button(QToolBar& bar, QMenu* menu) {
  auto* button = new QToolButton;
  button->setText(menu->title().remove('&') + " ▾");
  button->setMenu(menu);
  button->setPopupMode(QToolButton::InstantPopup);
  bar.addWidget(button);
}

}  // namespace

void MainWindow::build_menus() {
  QMenu* file = menuBar()->addMenu("&File");
  file->addAction("&New workspace", QKeySequence::New, workspaces_.get(), &WorkspaceMenu::start_anew);
  file->addAction("&Open…", QKeySequence::Open, this, &MainWindow::browse);
  workspaces_->add_recovery(*file);
  workspaces_->add_saving(*file);
  file->addSeparator();
  QMenu* exports = file->addMenu("&Export");
  exports->addAction("Picture as &PNG…", Qt::CTRL | Qt::Key_E, this, [this] { export_with_dialog("png"); });
  exports->addAction("Picture as &SVG…", Qt::CTRL | Qt::SHIFT | Qt::Key_E, this,
                     [this] { export_with_dialog("svg"); });
  file->addSeparator();
  file->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);

  workspaces_->add_undo(*menuBar()->addMenu("&Edit"));

  QMenu* copy = menuBar()->addMenu("&Copy");
  connect(copy, &QMenu::aboutToShow, this, [this, copy] { fill_copy_menu(*copy); });

  QMenu* views = menuBar()->addMenu("&View");
  QMenu* examples = menuBar()->addMenu("E&xamples");
  for (int i = 0; i < tabs_->count(); ++i) {
    views->addAction(tabs_->tabText(i), Qt::CTRL | static_cast<Qt::Key>(Qt::Key_1 + i), this,
                     [this, i] { tabs_->setCurrentIndex(i); });
    examples->addSection(tabs_->tabText(i));
    for (const Panel::Example& example : views_[i]->panel.examples) {
      examples->addAction(escape_menu_text(example.title), this, [this, i, load = example.load] {
        tabs_->setCurrentIndex(i);
        load();
      });
    }
  }
  views->addSeparator();
  views->addAction("Zoom in", canvas_, [this] { canvas_->zoom(2); })
      ->setShortcuts({Qt::Key_Plus, Qt::Key_Equal});
  views->addAction("Zoom out", Qt::Key_Minus, canvas_, [this] { canvas_->zoom(0.5); });
  views->addAction("Fit", Qt::Key_F, canvas_, &Canvas::fit);
  views->addAction("Go to the picture", Qt::Key_F6, canvas_, qOverload<>(&QWidget::setFocus));
  views->addSeparator();
  const auto add_switch = [&](const QString& text, const QKeySequence& keys, bool checked) {
    QAction* action = views->addAction(text, keys);
    action->setCheckable(true);
    action->setChecked(checked);
    return action;
  };
  connect(add_switch("Dark theme", Qt::CTRL | Qt::Key_D, dark_), &QAction::toggled, this,
          &MainWindow::set_dark);
  timing_action = add_switch("Timing", Qt::CTRL | Qt::Key_T, true);
  connect(timing_action, &QAction::toggled, canvas_, &Canvas::show_timing);
  menuBar()->addMenu("&Help")->addAction("Mouse and &keys", Qt::Key_F1, this, &MainWindow::show_shortcuts);

  QToolBar* bar = addToolBar("Views");
  bar->setMovable(false);
  bar->toggleViewAction()->setVisible(false);
  tabs_->setObjectName("views");
  tabs_->setDrawBase(false);
  tabs_->setUsesScrollButtons(false);
  bar->addWidget(tabs_);
  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  bar->addWidget(gap);
  for (QMenu* menu : {examples, copy, exports}) add_menu_button(*bar, menu);
}

void MainWindow::browse() {
  const QString path = QFileDialog::getOpenFileName(this, "Open a workspace, a tensor file or a log");
  if (!path.isEmpty()) open_chosen_file(path);
}

void MainWindow::export_with_dialog(const QString& suffix) {
  const QString path =
      ask_where_to_save(this, "Export", view().panel.windowTitle().toLower() + "." + suffix, suffix);
  if (path.isEmpty()) return;
  try {
    export_picture(path);
    statusBar()->showMessage("Saved " + path, 5000);
  } catch (const Error& error) {
    show_warning(this, "Export", error.what());
  }
}

void MainWindow::fill_copy_menu(QMenu& menu) {
  menu.clear();
  const std::shared_ptr<const AnalysisResult> analysis = view().analysis();
  // The last good result is not that of the text on the screen, and must not be pasted for it.
  if (!analysis || !view().error().empty())
    return menu.addAction("Nothing to copy until the error is fixed")->setEnabled(false);
  const auto offer = [&](const std::string& label, const std::function<void()>& put) {
    menu.addAction(escape_menu_text(QString::fromStdString(label)), this, [this, label, put] {
      put();
      statusBar()->showMessage(QString::fromStdString("Copied: " + label), 3000);
    });
  };
  const auto offer_text = [&](const std::string& label, const std::string& text) {
    offer(label, [text] { QApplication::clipboard()->setText(QString::fromStdString(text)); });
  };
  for (const Snippet& snippet : view().panel.list_snippets(*analysis))
    offer_text(snippet.label, snippet.text);
  menu.addSeparator();
  offer_text("Report as text", to_text(*analysis));
  offer_text("Report as JSON", analysis->data.dump(2, ' ', false, Json::error_handler_t::replace));
  if (const auto inspection = canvas_->inspection()) offer_text("Pinned cell", to_text(*inspection));
  offer("Picture", [picture = view().get_frame()] {
    if (picture) QApplication::clipboard()->setImage(render_scene(picture->scene, 2));
  });
}

void MainWindow::show_shortcuts() {
  QString rows;
  const auto add_row = [&](const QString& keys, const QString& effect) {
    rows += QString("<tr><td><b>%1</b>&nbsp;&nbsp;</td><td>%2</td></tr>")
                .arg(keys.toHtmlEscaped(), effect.toHtmlEscaped());
  };
  add_row("Wheel, drag", "Zoom at the pointer, pan");
  add_row("Hover, click, Esc", "Inspect a cell, pin it, unpin it");
  add_row("Arrows, PgUp, PgDown", "Move the pin by a cell or by a pane");
  add_row("Ctrl+Space", "Complete an operation or an atom");
  // Several views have the same keys, and Esc stops more than one kind of work.
  QStringList key_order;
  QHash<QString, QStringList> effects;
  for (const QAction* action : findChildren<QAction*>()) {
    const QString keys = action->shortcut().toString(QKeySequence::NativeText);
    if (keys.isEmpty()) continue;
    if (!effects.contains(keys)) key_order << keys;
    effects[keys] << action->text().remove('&');
    effects[keys].removeDuplicates();
  }
  for (const QString& keys : key_order) add_row(keys, effects[keys].join("; "));
  QMessageBox(QMessageBox::NoIcon, "Mouse and keys", "<table cellspacing=4>" + rows + "</table>",
              QMessageBox::Close, this)
      .exec();
}

}  // namespace lanescope
