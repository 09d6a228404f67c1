#include "ui/shell/main_window.hpp"

#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QPainter>
#include <QScrollArea>
#include <QSplitter>
#include <QStatusBar>

#include "core/base/containers.hpp"
#include "core/io/output_file.hpp"
#include "ui/canvas/scene_painter.hpp"
#include "ui/shell/style.hpp"

namespace lanescope {

MainWindow::MainWindow(const BackendFactory& factory, bool dark) : engine_(factory), dark_(dark) {
  apply_style(dark);
  setAcceptDrops(true);
  build_layout();
  for (const ViewDefinition& definition : list_tab_views()) add_view(make_panel(definition, factory));
  add_document();
  build_menus();

  slow_.setSingleShot(true);
  slow_.setInterval(250);
  connect(&slow_, &QTimer::timeout, this, [this] { statusBar()->showMessage("Working…"); });
  connect(tabs_, &QTabBar::currentChanged, this, &MainWindow::show_current_view);
  connect(canvas_, &Canvas::moved, this, &MainWindow::request);
  connect(canvas_, &Canvas::pinned, this,
          [this](const std::optional<Cell>& cell) { view().panel.show_pinned(cell); });
  resize(1440, 900);
  show_current_view();
}

MainWindow::~MainWindow() {
  // Results hold the backend's memory, so they must go before it does, and after the worker has stopped.
  engine_.worker.wait_until_idle();
  workspaces_->autosave = nullptr;
  autosave_.reset();
  disconnect(tabs_, nullptr, this, nullptr);
  workspaces_.reset();
  document_.reset();
  views_.clear();
  delete takeCentralWidget();
}

void MainWindow::build_layout() {
  auto* side = new QWidget;
  auto* side_layout = new QVBoxLayout(side);
  side_layout->setContentsMargins(14, 0, 12, 12);
  side_layout->addLayout(controls_);
  side_layout->addWidget(metrics_);
  side_layout->addStretch();
  auto* scroller = new QScrollArea;
  scroller->setWidget(side);
  scroller->setWidgetResizable(true);
  scroller->setFrameShape(QFrame::NoFrame);
  scroller->setFocusPolicy(Qt::NoFocus);
  scroller->setMinimumWidth(300);

  auto* main = new QWidget;
  main->setBackgroundRole(QPalette::Base);
  main->setAutoFillBackground(true);
  auto* main_layout = new QVBoxLayout(main);
  main_layout->setContentsMargins(0, 0, 0, 0);
  main_layout->setSpacing(0);
  auto* top = new QVBoxLayout;
  top->setContentsMargins(14, 12, 14, 2);
  top->setSpacing(8);
  top->addLayout(headers_);
  top->addWidget(banner_);
  main_layout->addLayout(top);
  main_layout->addWidget(canvas_, 1);

  auto* splitter = new QSplitter;
  splitter->setHandleWidth(1);
  splitter->addWidget(scroller);
  splitter->addWidget(main);
  splitter->setStretchFactor(1, 1);
  splitter->setSizes({330, 1110});
  splitter->setCollapsible(1, false);
  setCentralWidget(splitter);
  backend_->setTextFormat(Qt::PlainText);
  backend_->setProperty("role", "muted");
  backend_->setMinimumWidth(1);
  backend_->setContentsMargins(8, 0, 10, 0);
  statusBar()->addPermanentWidget(backend_);
  statusBar()->setSizeGripEnabled(false);
}

void MainWindow::add_view(Panel* panel) {
  View* added = views_.emplace_back(std::make_unique<View>(*panel, engine_)).get();
  tabs_->addTab(panel->windowTitle());
  panel->add_remaining_controls();
  panel->check_output = [this](const QString& path) { check_output(path); };
  controls_->addWidget(panel);
  if (panel->header) headers_->addWidget(panel->header);
  connect(panel, &Panel::changed, added, [this, added] {
    if (added == &view()) request();
  });
  connect(added, &View::updated, this, [this, added](bool has_new_result) {
    if (added == &view()) show_result(has_new_result);
  });
  connect(panel, &Panel::jump_to, canvas_, &Canvas::jump_to);
  connect(panel, &Panel::browse, this, &MainWindow::browse);
  connect(panel, &Panel::request_workspace_update, this,
          [this](const std::function<void(Workspace&)>& change) {
            Workspace workspace = document_->workspace();
            change(workspace);
            document_->replace(workspace, document_->path());
          });
}

void MainWindow::add_document() {
  std::vector<Panel*> panels;
  for (const auto& each : views_) panels.push_back(&each->panel);
  document_ = std::make_unique<Document>(panels);
  workspaces_ = std::make_unique<WorkspaceMenu>(*this, *document_);
  connect(document_.get(), &Document::is_view_requested, this,
          qOverload<WorkspaceView>(&MainWindow::select_view));
  connect(workspaces_.get(), &WorkspaceMenu::data_changed, this,
          [this](WorkspaceView of) { Q_EMIT views_.at(static_cast<int>(of))->panel.changed(); });
  banner_->remedy->setText("Locate…");
  banner_->remedy->setObjectName("Locate");
  connect(banner_->remedy, &QPushButton::clicked, workspaces_.get(), &WorkspaceMenu::locate);
}

void MainWindow::keep_state_in(const QDir& directory, bool resumes) {
  autosave_ = std::make_unique<Autosave>(*document_, directory, resumes);
  workspaces_->autosave = autosave_.get();
  connect(autosave_.get(), &Autosave::failed, this,
          [this](const QString& message) { statusBar()->showMessage(message); });
}

void MainWindow::select_view(WorkspaceView view) { tabs_->setCurrentIndex(static_cast<int>(view)); }

void MainWindow::show_current_view() {
  document_->set_view(static_cast<WorkspaceView>(tabs_->currentIndex()));
  for (const auto& each : views_) {
    each->panel.setVisible(each.get() == &view());
    if (each->panel.header) each->panel.header->setVisible(each.get() == &view());
  }
  request();
  show_result(true);
}

void MainWindow::request() {
  view().request(*canvas_, dark_);
  if (!slow_.isActive()) slow_.start();
}

void MainWindow::show_result(bool has_new_result) {
  View& current = view();
  const AnalysisResult* analysis = current.analysis().get();
  canvas_->show_picture(current.get_frame(), current.viewpoint, !current.error().empty());
  if (has_new_result) {
    if (!current.error().empty()) {
      banner_->show_text(current.error(), Severity::bad,
                         {analysis ? "The picture is the last good one." : ""});
    } else if (analysis) {
      banner_->show_text(analysis->verdict, analysis->severity, analysis->notes);
    } else {
      banner_->show_text("Working…", Severity::neutral, {});
    }
    banner_->remedy->setVisible(!workspaces_->missing_file().isEmpty());
    metrics_->show_metrics(analysis ? analysis->metrics : std::vector<Metric>());
    metrics_->setEnabled(current.error().empty());
  }
  if (const BackendInfo& info = current.backend(); !info.name.empty()) {
    backend_->setText(QString::fromStdString(
        fmt::format("{} backend ({}): {}", QString::fromStdString(info.name).toUpper().toStdString(),
                    info.device, info.reason)));
  }
  if (current.is_busy()) return;
  slow_.stop();
  if (statusBar()->currentMessage() == "Working…") statusBar()->clearMessage();
  Q_EMIT idle();
}

void MainWindow::select_view(const QString& name) {
  select_view(find_by_name(list_tab_views(), name.toStdString(), "view").value);
}

void MainWindow::select_view_for(const QString& path) {
  const auto accepting =
      std::ranges::find_if(views_, [&](const auto& each) { return each->panel.accepts_file(path); });
  if (accepting != views_.end()) tabs_->setCurrentIndex(static_cast<int>(accepting - views_.begin()));
}

void MainWindow::open(const QString& file_or_text) {
  if (is_workspace_file(file_or_text)) {
    workspaces_->open(file_or_text);
  } else if (path_exists(file_or_text) || !view().panel.takes_text) {
    open_file(file_or_text);
  } else if (back_up_replaced_text()) {
    view().panel.open_text(file_or_text);
  }
}

void MainWindow::open_file(const QString& path) {
  if (!back_up_replaced_text()) return;
  workspaces_->opened_files.emplace_back(to_absolute_path(path));
  view().panel.open_file(path);
}

bool MainWindow::back_up_replaced_text() {
  const Workspace now = document_->workspace();
  // Opening data instead of other data discards nothing that was typed or pasted.
  if (!autosave_ || (!view().panel.takes_text && !now.quantize.source.text)) return true;
  try {
    autosave_->back_up_unsaved_work();
    return true;
  } catch (const Error& error) {
    show_warning(this, "Open", error.what() + QString(". Save your work first."));
    return false;
  }
}

void MainWindow::check_output(const QString& path) const {
  std::vector<std::filesystem::path> inputs = document_->workspace().list_input_files();
  append_range(inputs, workspaces_->opened_files);
  inputs.push_back(to_path(document_->path()));
  check_outputs({{{"the output", to_path(path)}}}, inputs);
}

void MainWindow::open_chosen_file(const QString& path) {
  if (is_workspace_file(path)) return workspaces_->open(path);
  // A view of files keeps whatever it is given, as routing data and weights come in the same formats.
  if (view().panel.takes_text) select_view_for(path);
  open_file(path);
}

void MainWindow::set_dark(bool dark) {
  dark_ = dark;
  apply_style(dark);
  request();
}

void MainWindow::export_picture(const QString& path) const {
  const std::shared_ptr<const RenderedFrame>& picture = view().get_frame();
  if (!picture) fail("there is no picture yet");
  check_output(path);
  if (path.endsWith(".svg", Qt::CaseInsensitive)) return write_file(to_path(path), to_svg(picture->scene));
  write_png(to_path(path), render_scene(picture->scene, std::max(devicePixelRatioF(), 2.0)));
}

QImage MainWindow::screenshot() {
  QImage image = grab().toImage();
  QPainter(&image).drawImage(canvas_->mapTo(this, QPoint()), canvas_->snapshot());
  return image;
}

void MainWindow::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Escape || !canvas_->unpin()) QMainWindow::keyPressEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls() || event->mimeData()->hasText()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const QList<QUrl> urls = event->mimeData()->urls();
  if (urls.isEmpty() || !urls[0].isLocalFile()) return view().panel.open_text(event->mimeData()->text());
  open_chosen_file(urls[0].toLocalFile());
}

}  // namespace lanescope
