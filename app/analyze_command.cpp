#include <unistd.h>

#include <set>

#include "app/choose_backend.hpp"
#include "app/command.hpp"
#include "core/sass/capture.hpp"
#include "core/study/analyze/analyze_study.hpp"

namespace lanescope {
namespace {

void add_analyze_command(Commands& commands, CLI::App& program) {
  struct Arguments {
    AnalyzeParameters parameters;
    bool fails_on_conflict = false;
    bool fails_on_hazard = false;
  };
  Command& command = add_command(commands, program, kAnalyzeView.command, kAnalyzeView.description);
  const auto arguments = std::make_shared<Arguments>();
  command.add_parameters(describe_parameters(arguments->parameters));
  command.options.add_flag("--fail-on-conflict", arguments->fails_on_conflict,
                           "Exit with status 1 if a shared access has a bank conflict");
  command.options.add_flag(
      "--fail-on-hazard", arguments->fails_on_hazard,
      "Exit with status 1 on a race, or a shared access that is out of bounds or misaligned");
  command.add_picture_options();
  command.list_other_inputs = [arguments] { return list_analyze_inputs(arguments->parameters); };
  command.run = [&command, arguments] {
    AnalyzeParameters& parameters = arguments->parameters;
    parameters.render_figure = command.has_svg_output();
    parameters.progress = command.progress;
    AnalysisResult analysis =
        AnalyzeStudy().run(parameters, command.backend(parameters.measure ? kEndlessWork : 0));
    if (analysis.error) return analysis;
    const auto check = [&](const Json& launch) {
      // A launch that could not be analysed passes no check.
      const bool has_failed = launch.contains("error");
      command.check_failed |=
          arguments->fails_on_conflict && (has_failed || launch["conflict_free"] == false);
      command.check_failed |= arguments->fails_on_hazard &&
                              (has_failed || !launch["races"].empty() || !launch["hazards"].empty());
    };
    check(analysis.data);
    if (analysis.data.contains("launches")) std::ranges::for_each(analysis.data["launches"], check);
    command.show_table(analysis);
    std::set<Json> arrays;
    for (const Json& fix : analysis.data["fixes"]) {
      if (arrays.insert(fix["first_byte"]).second)
        command.extra_text += "\n" + fix["code"].get<std::string>();
    }
    return analysis;
  };
}

void add_capture_command(Commands& commands, CLI::App& program) {
  struct Arguments {
    std::string output_directory;
    std::string kernel_pattern = ".";
    std::vector<std::string> command_line;
  };
  Command& command = add_command(commands, program, "capture",
                                 "Run a program, and record its kernel launches for `analyze`");
  const auto arguments = std::make_shared<Arguments>();
  command.shows_progress = false;
  command.options.add_option("--output", arguments->output_directory, "A new or empty directory")->required();
  command.options.add_option("--kernel", arguments->kernel_pattern,
                             "Record only the kernels whose names match this regular expression");
  command.options.add_option("program", arguments->command_line, "After --: the program and its arguments")
      ->required();
  command.run = [&command, arguments] {
    const sass::CaptureResult capture =
        sass::capture_program(arguments->command_line, arguments->output_directory, arguments->kernel_pattern,
                              command.has_json_output() ? STDERR_FILENO : STDOUT_FILENO);
    AnalysisResult analysis{.data = {{"launches", Json::array()}, {"exit_status", capture.exit_status}},
                            .table_key = "launches"};
    for (const sass::CapturedLaunch& launch : capture.launches) {
      analysis.data["launches"].push_back({{"launch", analysis.data["launches"].size()},
                                           {"grid", *launch.request.grid},
                                           {"block", *launch.request.block},
                                           {"shared_bytes", *launch.request.shared_bytes},
                                           {"kernel", sass::get_short_name(launch.kernel_name)}});
    }
    analysis.verdict =
        capture.launches.empty()
            ? "No launch was recorded: the program ran no kernel that matches, or CUPTI is not available."
            : fmt::format("Launches recorded in {}: {}.", arguments->output_directory,
                          capture.launches.size());
    if (capture.exit_status != 0)
      analysis.notes.push_back(fmt::format("The program exited with status {}.", capture.exit_status));
    command.check_failed = capture.launches.empty() || capture.exit_status != 0;
    command.show_table(analysis);
    return analysis;
  };
}

}  // namespace

void add_analyze_commands(Commands& commands, CLI::App& program) {
  add_analyze_command(commands, program);
  add_capture_command(commands, program);
}

}  // namespace lanescope
