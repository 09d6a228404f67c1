#pragma once

#include <QMainWindow>
#include <QTabBar>
#include <QTimer>

#include "ui/shell/autosave.hpp"
#include "ui/shell/report_widgets.hpp"
#include "ui/shell/view.hpp"
#include "ui/shell/workspace_menu.hpp"

namespace lanescope {

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  explicit MainWindow(const BackendFactory& factory, bool dark = false);
  ~MainWindow() override;

  /// By its tab's text, in any letter case; otherwise an error that lists the views.
  void select_view(const QString& name);
  /// From now on keeps the inputs in this directory for the next run. See Autosave.
  void keep_state_in(const QDir& directory, bool resumes);
  /// Opens a workspace; or else a file, or the argument as text, in the current view.
  void open(const QString& file_or_text);
  /// Switches to the view that a file is meant for, if there is one.
  void select_view_for(const QString& path);

  View& view() const { return *views_.at(tabs_->currentIndex()); }
  Document& document() const { return *document_; }
  WorkspaceMenu& workspaces() const { return *workspaces_; }
  Canvas& canvas() const { return *canvas_; }
  const Banner& banner() const { return *banner_; }

  bool is_dark() const { return dark_; }
  void set_dark(bool dark);
  /// Writes the picture as SVG if the path ends in .svg, and otherwise as PNG.
  void export_picture(const QString& path) const;
  QImage screenshot();
  /// Fails if writing `path` would replace a write-protected file, the workspace or any input.
  void check_output(const QString& path) const;

  /// Checked while the timing display is shown.
  QAction* timing_action = nullptr;

 Q_SIGNALS:
  /// The current view shows the result of its latest input.
  void idle();

 private:
  void keyPressEvent(QKeyEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

  void build_layout();
  void add_view(Panel* panel);
  void add_document();
  void select_view(WorkspaceView view);
  void show_current_view();
  void open_chosen_file(const QString& path);
  void open_file(const QString& path);
  /// Returns false, after a warning, if unsaved text could not be backed up.
  bool back_up_replaced_text();
  void request();
  void show_result(bool has_new_result);

  // Defined with the menus.
  void build_menus();
  void browse();
  void export_with_dialog(const QString& suffix);
  void fill_copy_menu(QMenu& menu);
  void show_shortcuts();

  Engine engine_;
  std::vector<std::unique_ptr<View>> views_;
  std::unique_ptr<Document> document_;
  std::unique_ptr<WorkspaceMenu> workspaces_;
  std::unique_ptr<Autosave> autosave_;
  bool dark_;
  QTabBar* tabs_ = new QTabBar;
  QVBoxLayout* controls_ = new QVBoxLayout;
  QVBoxLayout* headers_ = new QVBoxLayout;
  MetricList* metrics_ = new MetricList;
  Banner* banner_ = new Banner;
  Canvas* canvas_ = new Canvas;
  QLabel* backend_ = new QLabel;
  QTimer slow_;
};

}  // namespace lanescope
