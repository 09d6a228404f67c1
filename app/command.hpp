#pragma once

#include <CLI/CLI.hpp>

#include "core/base/progress.hpp"
#include "core/io/tensor_file.hpp"
#include "core/report/parameter_schema.hpp"

namespace lanescope {

/// One subcommand, with the options and the output that all of them share.
class Command {
 public:
  Command(CLI::App& program, const std::string& name, const std::string& description);

  CLI::App& options;
  /// Does the work. It may throw an Error, or return one in the result.
  std::function<AnalysisResult()> run;
  /// Set by `run`: text to print after the result's, and whether a check that the user asked for failed.
  std::string extra_text;
  bool check_failed = false;

  /// What `run` has done so far, for the display on a terminal.
  const std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  /// False for a command that prints while it runs.
  bool shows_progress = true;

  /// Adds an option that names a file to read. No output may replace the file, or one that it refers to.
  CLI::Option* add_input(const std::string& name, std::string& path, const std::string& help);
  /// Lists the files that the command reads besides those, before it runs.
  std::function<std::vector<std::filesystem::path>()> list_other_inputs;
  /// Adds an option that names a file to write, or "-" for standard output. It is checked before the command
  /// runs.
  CLI::Option* add_output(const std::string& name, std::string& path, const std::string& help);
  /// Adds an option for each parameter that has a flag. Its value at this time is the default.
  /// @param excluded_flags separated by spaces
  void add_parameters(const ParameterSchema& schema, std::string_view excluded_flags = "");
  /// Writes a text output. On a terminal, control characters are replaced.
  static void write_text(const std::string& path, const std::string& text);

  /// Adds the result's table, if it has one, to `extra_text`.
  void show_table(const AnalysisResult& analysis);

  /// Adds --svg and --dark.
  void add_picture_options();
  /// Adds the options that describe a raw file; the result reads them once they are parsed.
  std::function<OpenOptions()> add_file_options();

  /// The backend that --backend names, started on first use. See `choose_backend`.
  Backend& backend(double work_bytes = 0);
  bool has_json_output() const { return json_; }
  bool has_svg_output() const { return !svg_path_.empty(); }

  /// Adds the positional `text`, of which "-" stands for standard input.
  CLI::Option* add_text_argument(std::string& text, const std::string& help);
  /// The argument, or all of standard input if it is "-". Errors with a span are then placed in this text.
  const std::string& read_text(const std::string& argument);

  /// Runs, prints and returns the exit status.
  int execute();

 private:
  void check_files();
  void print(AnalysisResult analysis);
  void print_error(const Error& error) const;

  std::string backend_choice_ = "auto";
  std::unique_ptr<Backend> backend_;
  bool json_ = false;
  std::string svg_path_;
  Frame frame_;
  std::string text_;
  std::vector<const std::string*> inputs_;
  /// Each with its option's name.
  std::vector<std::pair<std::string, const std::string*>> outputs_;
  /// Standard error if an output has taken standard output.
  std::FILE* report_stream_ = stdout;
};

using Commands = std::vector<std::unique_ptr<Command>>;

/// Adds a subcommand to the program and to the list.
Command& add_command(Commands& commands, CLI::App& program, std::string_view name,
                     std::string_view description);

/// Adds to the result's error the options of the source text that could resolve it.
void add_option_advice(AnalysisResult& analysis, std::size_t answer_count, bool has_entry);

/// Adds a subcommand from the schema of each registered view that has none yet.
void add_view_commands(Commands& commands, CLI::App& program);
void add_layout_commands(Commands& commands, CLI::App& program);
void add_banks_commands(Commands& commands, CLI::App& program);
void add_popcount_command(Commands& commands, CLI::App& program);
void add_quantize_commands(Commands& commands, CLI::App& program);
void add_kernel_commands(Commands& commands, CLI::App& program);
void add_analyze_commands(Commands& commands, CLI::App& program);
void add_workspace_command(Commands& commands, CLI::App& program);
void add_bench_command(Commands& commands, CLI::App& program);

}  // namespace lanescope
