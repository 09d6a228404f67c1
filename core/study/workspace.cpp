#include "core/study/workspace.hpp"

#include "core/base/containers.hpp"
#include "core/study/quantize/scan.hpp"
#include "core/study/quantize/verify.hpp"

namespace lanescope {
namespace {

AnalysisResult scan(const Workspace& workspace, Backend& backend) {
  const QuantizeSource& source = workspace.quantize.source;
  if (source.file.empty()) fail("the Quantize view has no file to scan");
  ScanParameters parameters{.file = source.file,
                            .open = source.open,
                            .against = workspace.scan.against,
                            .includes_all = workspace.scan.includes_all,
                            .axis = workspace.quantize.axis};
  for (const std::string& label : workspace.scan.recipes)
    parameters.recipes.push_back(with_recipe({}, label));
  return scan_checkpoint(parameters, [&](double /*work_bytes*/) -> Backend& { return backend; });
}

AnalysisResult verify_workspace(const Workspace& workspace, Backend& /*backend*/) {
  const QuantizeSource& source = workspace.quantize.source;
  if (source.file.empty()) fail("the Quantize view has no file to verify");
  return study_verification({source.file, workspace.scan.against, source.open});
}

ParameterSchema describe_scan(Workspace& workspace) { return describe_parameters(workspace.scan); }

std::vector<std::string*> list_paths(const ParameterSchema& schema) {
  std::vector<std::string*> paths;
  for (const Parameter& parameter : schema.parameters()) {
    if (parameter.path) paths.push_back(parameter.path);
  }
  return paths;
}

}  // namespace

std::span<const ViewDefinition> list_views() {
#define LANESCOPE_DEFINITION(name, view)                                        \
  ViewDefinition{                                                               \
      #name,                                                                    \
      WorkspaceView::name,                                                      \
      (view).title,                                                             \
      (view).command,                                                           \
      (view).description,                                                       \
      [](Workspace& workspace) { return describe_parameters(workspace.name); }, \
      [](const Workspace& workspace, Backend& backend) { return (view).run(workspace.name, backend); }},
  static const ViewDefinition views[] = {
      LANESCOPE_VIEWS(LANESCOPE_DEFINITION)
          ViewDefinition{"scan", WorkspaceView::scan, "Scan", "scan", "", describe_scan, scan},
      ViewDefinition{"verify", WorkspaceView::verify, "Verify", "verify", "", describe_scan,
                     verify_workspace}};
#undef LANESCOPE_DEFINITION
  return views;
}

std::span<const ViewDefinition> list_tab_views() {
  return list_views().first(static_cast<std::size_t>(WorkspaceView::scan));
}

ParameterSchema describe_parameters(Workspace& workspace) {
  static const std::span tabs = list_tab_views();
  ParameterSchema schema;
  schema.add_enum(workspace.view, tabs, {.key = "view"});
  for (const ViewDefinition& view : tabs) schema.add_group(view.name, view.describe(workspace));
  schema.add_group("scan", describe_scan(workspace));
  return schema;
}

std::vector<std::string*> Workspace::files(WorkspaceView of) {
  if (of == WorkspaceView::quantize || of >= WorkspaceView::scan)
    return {&quantize.source.file, &scan.against};
  return list_paths(find_by_value(list_views(), of).describe(*this));
}

std::vector<std::string*> Workspace::files() { return list_paths(describe_parameters(*this)); }

std::vector<std::filesystem::path> Workspace::list_input_files() const {
  std::vector<std::filesystem::path> inputs = list_analyze_inputs(analyze);
  for (Workspace copy = *this; const std::string* file : copy.files())
    append_range(inputs, list_source_files(*file));
  return inputs;
}

AnalysisResult study_view(const Workspace& workspace, WorkspaceView view, Backend& backend) {
  return list_views()[static_cast<std::size_t>(view)].run(workspace, backend);
}

void relocate(Workspace& workspace, const std::filesystem::path& missing,
              const std::filesystem::path& found) {
  for (std::string* file : workspace.files()) {
    const std::filesystem::path old = *file;
    const std::filesystem::path beside =
        (found.parent_path() / old.lexically_relative(missing.parent_path())).lexically_normal();
    std::error_code ignored;
    if (old == missing) {
      *file = found;
    } else if (!old.empty() && !exists(old, ignored) && exists(beside, ignored)) {
      *file = beside;
    }
  }
}

}  // namespace lanescope
