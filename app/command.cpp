#include "app/command.hpp"

#include <unistd.h>

#include "app/choose_backend.hpp"
#include "app/progress_display.hpp"
#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/expr/program.hpp"
#include "core/io/output_file.hpp"
#include "core/report/table.hpp"

namespace lanescope {

Command::Command(CLI::App& program, const std::string& name, const std::string& description)
    : options(*program.add_subcommand(name, description)) {
  options.add_flag("--json", json_, "Print one JSON object")->group("Output");
  options.add_option("--backend", backend_choice_, "auto, cpu or cuda")
      ->capture_default_str()
      ->group("Output");
}

Command& add_command(Commands& commands, CLI::App& program, std::string_view name,
                     std::string_view description) {
  return *commands.emplace_back(
      std::make_unique<Command>(program, std::string(name), std::string(description)));
}

CLI::Option* Command::add_input(const std::string& name, std::string& path, const std::string& help) {
  inputs_.push_back(&path);
  return options.add_option(name, path, help)->check([](const std::string& value) {
    return value.empty() ? "the path is empty" : "";
  });
}

CLI::Option* Command::add_output(const std::string& name, std::string& path, const std::string& help) {
  outputs_.emplace_back(name, &path);
  return options.add_option(name, path, help + "; - is standard output")->group("Output");
}

void Command::write_text(const std::string& path, const std::string& text) {
  const int descriptor = resolve_output(path).descriptor;
  write_file(path, descriptor >= 0 && ::isatty(descriptor) != 0 ? sanitize_text(text, "\n") : text);
}

void Command::check_files() {
  std::vector<OutputPath> outputs;
  for (const auto& [name, path] : outputs_) {
    if (path->empty()) continue;
    outputs.push_back({name, *path});
    if (*path != kStandardStream) continue;
    if (json_ || report_stream_ != stdout)
      fail("{} - and {} both write to standard output", name, json_ ? "--json" : "another output");
    report_stream_ = stderr;
  }
  std::error_code ignored;
  const bool is_redirected = std::filesystem::is_regular_file("/proc/self/fd/1", ignored);
  if (outputs.empty() && !is_redirected) return;
  std::vector<std::filesystem::path> inputs;
  if (list_other_inputs) inputs = list_other_inputs();
  for (const std::string* path : inputs_) append_range(inputs, list_source_files(*path));
  if (is_redirected) check_outputs({{{"standard output", kStandardStream}}}, inputs);
  check_outputs(outputs, inputs);
}

void Command::show_table(const AnalysisResult& analysis) {
  if (!analysis.table_key.empty() && !json_)
    extra_text += "\n" + format_table(analysis.data[analysis.table_key]);
}

void Command::add_picture_options() {
  add_output("--svg", svg_path_, "Write the picture to this file");
  options.add_flag("--dark", frame_.dark, "Draw it in the dark theme")->group("Output");
}

std::function<OpenOptions()> Command::add_file_options() {
  struct ParsedOption {
    std::string type;
    std::string shape;
    std::int64_t offset = 0;
  };
  const auto supplied = std::make_shared<ParsedOption>();
  options.add_option("--raw-type", supplied->type, "The type of a file that does not name it")
      ->group("Raw files");
  options.add_option("--raw-shape", supplied->shape, "Its shape, such as 4096x128")->group("Raw files");
  options.add_option("--raw-offset", supplied->offset, "The bytes before its data")->group("Raw files");
  return [supplied] {
    return OpenOptions{supplied->type.empty() ? std::nullopt : std::optional(parse_dtype(supplied->type)),
                       parse_shape(supplied->shape), supplied->offset};
  };
}

Backend& Command::backend(double work_bytes) {
  if (!backend_) backend_ = choose_backend(backend_choice_, work_bytes);
  return *backend_;
}

CLI::Option* Command::add_text_argument(std::string& text, const std::string& help) {
  list_other_inputs = [&text] {
    return std::vector<std::filesystem::path>(text == kStandardStream ? 1 : 0, kStandardStream);
  };
  return options.add_option("text", text, help + "; - reads standard input");
}

const std::string& Command::read_text(const std::string& argument) {
  if (argument != "-") return text_ = argument;
  // One byte past the limit is enough for the reader to refuse the text.
  for (std::array<char, 1 << 16> block{}; text_.size() <= kMaxProgramBytes;) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), stdin);
    if (count == 0) break;
    text_.append(block.data(), count);
  }
  return text_;
}

int Command::execute() {
  try {
    check_files();
    if (backend_choice_ != "auto") backend();
    std::optional<ProgressDisplay> display;
    if (shows_progress) display.emplace(progress);
    AnalysisResult analysis = run();
    display.reset();
    check_failed = check_failed || analysis.has_failed_check;
    print(std::move(analysis));
    if (std::fflush(stdout) != 0) fail("cannot write to standard output");
    return check_failed ? 1 : 0;
  } catch (const Error& error) {
    print_error(error);
  } catch (const std::bad_alloc&) {
    print_error(Error("out of memory"));
  } catch (const std::system_error& error) {
    print_error(Error(error.what()));
  }
  return 2;
}

void Command::print(AnalysisResult analysis) {
  if (analysis.error) throw Error(*analysis.error);
  if (has_svg_output()) {
    if (!analysis.figure || analysis.figure->pane_count() == 0) fail("this result has no picture");
    write_file(svg_path_, to_svg(analysis.figure->draw(frame_, backend())));
  }
  const BackendInfo* used = backend_ ? &backend_->info : nullptr;
  if (!json_) {
    if (used)
      analysis.metrics.push_back(
          {"Backend", fmt::format("{} ({}): {}", used->name, used->device, used->reason)});
    fmt::print(report_stream_, "{}{}", to_text(analysis), sanitize_text(extra_text, "\n"));
    return;
  }
  analysis.data["verdict"] = analysis.verdict;
  if (!analysis.notes.empty()) analysis.data["notes"] = analysis.notes;
  if (used) analysis.data["backend"] = used->name;
  // Escapes keep the control characters from U+007F to U+009F off a terminal.
  fmt::print("{}\n", analysis.data.dump(-1, ' ', true, Json::error_handler_t::replace));
}

void Command::print_error(const Error& error) const {
  if (!error.span || error.span->begin > text_.size() || text_.empty()) {
    fmt::print(stderr, "lanescope-cli: {}\n", sanitize_text(error.what()));
    return;
  }
  constexpr std::size_t kContext = 60;
  const std::string_view text = text_;
  const std::size_t at = error.span->begin;
  const std::size_t begin = std::max(text.substr(0, at).rfind('\n') + 1, at - std::min(at, kContext));
  const std::size_t end = std::min({text.find('\n', at), text.size(), at + kContext});
  const std::string_view marked = text.substr(at, std::min(error.span->end, end) - at);
  const auto characters = [](std::string_view part) {
    return static_cast<std::size_t>(std::lround(text_width(part, 1) / kCharacterWidth));
  };
  fmt::print(stderr, "lanescope-cli: {}: {}\n  {}\n  {}{}\n", format_position(text, at),
             sanitize_text(error.what()), sanitize_text(text.substr(begin, end - begin)),
             std::string(characters(text.substr(begin, at - begin)), ' '),
             std::string(std::max<std::size_t>(characters(marked), 1), '^'));
}

}  // namespace lanescope
