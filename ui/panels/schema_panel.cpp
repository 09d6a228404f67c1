#include "ui/panels/panel.hpp"

namespace lanescope {
namespace {

class SchemaPanel : public Panel {
 public:
  explicit SchemaPanel(const ViewDefinition& view) : Panel(view.value), view_(view) {
    schema = view.describe(workspace_);
  }

  void save(Workspace& workspace) const override { view_.describe(workspace).copy_values(schema); }

  void load(const Workspace& workspace) override {
    workspace_ = workspace;
    notify_parameters_changed();
  }

  Job job() override {
    return [run = view_.run, workspace = workspace_](Backend& backend) { return run(workspace, backend); };
  }

 private:
  const ViewDefinition& view_;
  /// Only the view's own part is used.
  Workspace workspace_;
};

}  // namespace

Panel* make_schema_panel(const ViewDefinition& view) { return new SchemaPanel(view); }

Panel* make_panel(const ViewDefinition& view, const BackendFactory& factory) {
  switch (view.value) {
    case WorkspaceView::layout: return make_layout_panel();
    case WorkspaceView::banks: return make_banks_panel();
    case WorkspaceView::routing: return make_routing_panel();
    case WorkspaceView::quantize: return make_quantize_panel(factory);
    case WorkspaceView::kernels: return make_kernels_panel();
    case WorkspaceView::analyze: return make_analyze_panel();
    default: return make_schema_panel(view);
  }
}

}  // namespace lanescope
