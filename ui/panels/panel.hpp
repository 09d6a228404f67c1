#pragma once

#include <QWidget>
#include <set>

#include "core/study/workspace.hpp"
#include "ui/panels/file_path.hpp"
#include "ui/panels/form.hpp"

namespace lanescope {

/// Makes a backend: the window's own, or another for long work on a thread of its own.
using BackendFactory = std::function<std::unique_ptr<Backend>()>;

/// The controls of one topic. It owns the topic's parameters, and computes nothing itself.
class Panel : public QWidget {
  Q_OBJECT

 public:
  using Job = std::function<AnalysisResult(Backend&)>;

  struct Example {
    QString title;
    /// Sets the parameters and calls `notify_parameters_changed`.
    std::function<void()> load;
  };

  explicit Panel(WorkspaceView view);

  /// Adds a control for each parameter that has a label and was not given one by `add_control`.
  void add_remaining_controls();

  /// Writes its inputs to its part of a workspace, and takes them from there. `load` ends with
  /// `notify_parameters_changed`.
  virtual void save(Workspace& workspace) const = 0;
  virtual void load(const Workspace& workspace) = 0;

  /// The study of the parameters as they are now. It runs on the worker, so it must hold copies.
  virtual Job job() = 0;
  /// Called with each result, failed ones included, unless the parameters have changed since. No
  /// study follows, so it must not change what they would give.
  virtual void show_result(const AnalysisResult& /*analysis*/) {}
  virtual void show_pinned(const std::optional<Cell>& /*cell*/) {}

  /// What the Copy menu offers for this result.
  virtual std::vector<Snippet> list_snippets(const AnalysisResult& analysis) const {
    return analysis.snippets;
  }

  /// Takes text or a file from the command line, a dialog or a drop.
  virtual void open_text(const QString& /*text*/) {}
  virtual void open_file(const QString& path);
  /// Whether a file that no view was named for is of the kind that this one is for.
  virtual bool accepts_file(const QString& /*path*/) const { return false; }

  /// Goes above the picture, if the panel has one. The window takes it over.
  QWidget* header = nullptr;
  /// Whether its input is text to edit, not a file to read from.
  bool takes_text = false;
  std::vector<Example> examples;
  /// Set by the window: fails if writing this path would replace an input or a write-protected file.
  std::function<void(const QString& path)> check_output;

 Q_SIGNALS:
  void changed();
  /// Asks for a cell to be pinned and brought into view.
  void jump_to(lanescope::Cell cell);
  /// Asks for the window's file dialog.
  void browse();
  /// Asks for a change to other views' inputs, and to which view is shown.
  void request_workspace_update(const std::function<void(lanescope::Workspace&)>& change);
  void failed(const QString& message);

 protected:
  /// After code has changed the parameters: updates the controls and starts the study.
  void notify_parameters_changed();

  /// Adds the simple control of a parameter of `schema`.
  QWidget* add_control(const std::string& key);

  Form& form;
  /// Describes the panel's own parameters. Its constructor sets this first.
  ParameterSchema schema;

 private:
  std::set<std::string> keys_with_controls_;
};

/// The view's own panel, or for a view that has none, the simple controls of its schema.
Panel* make_panel(const ViewDefinition& view, const BackendFactory& factory);
Panel* make_schema_panel(const ViewDefinition& view);

Panel* make_layout_panel();
Panel* make_banks_panel();
Panel* make_routing_panel();
Panel* make_kernels_panel();
Panel* make_analyze_panel();
Panel* make_quantize_panel(const BackendFactory& factory);

}  // namespace lanescope
