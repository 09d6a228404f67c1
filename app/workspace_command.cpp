#include "app/command.hpp"
#include "core/study/workspace_file.hpp"

namespace lanescope {

void add_workspace_command(Commands& commands, CLI::App& program) {
  struct Arguments {
    std::string file;
    std::string view;
  };
  Command& command =
      add_command(commands, program, "workspace", "Report on a workspace that the window saved");
  const auto arguments = std::make_shared<Arguments>();
  command.add_input("file", arguments->file, "A .lanescope file")->required();
  command.list_other_inputs = [arguments] { return load_workspace(arguments->file).list_input_files(); };
  command.options.add_option(
      "--view", arguments->view,
      fmt::format("{} (default the one that it was saved on)", fmt::join(get_names(list_views()), ", ")));
  command.add_picture_options();
  command.run = [&command, arguments] {
    Workspace workspace = load_workspace(arguments->file);
    workspace.quantize.render_figure = command.has_svg_output();
    workspace.quantize.progress = command.progress;
    WorkspaceView view = workspace.view;
    if (view == WorkspaceView::quantize && workspace.scan.is_visible && !command.has_svg_output())
      view = workspace.scan.verifies ? WorkspaceView::verify : WorkspaceView::scan;
    if (!arguments->view.empty()) view = find_by_name(list_views(), arguments->view, "view").value;
    AnalysisResult analysis = study_view(workspace, view, command.backend());
    command.show_table(analysis);
    return analysis;
  };
}

}  // namespace lanescope
