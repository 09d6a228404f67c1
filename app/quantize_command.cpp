#include "app/command.hpp"
#include "core/report/table.hpp"
#include "core/study/quantize/quantize_study.hpp"
#include "core/study/quantize/scan.hpp"
#include "core/study/quantize/verify.hpp"

namespace lanescope {
namespace {

struct QuantizeArguments {
  QuantizeParameters parameters;
  std::string element;
  std::string mask;
  std::string baseline_recipe;
  QuantizeSettings baseline;
  std::string codes;
  std::string dequantized;
};

struct ScanArguments {
  ScanParameters parameters;
  QuantizeOptions shared;
  std::vector<std::string> recipes;
  std::string csv;
};

void add_file_argument(Command& command, std::string& file) {
  command.add_input("file", file, "A tensor file, a sharded index or a directory")->required();
}

std::string recipe_help() {
  return fmt::format("{}. A format or scale rounding may follow a colon, as in mxfp4:rceil",
                     fmt::join(get_names(recipes()), ", "));
}

void add_baseline_options(CLI::App& options, QuantizeArguments& arguments) {
  QuantizeSettings& baseline = arguments.baseline;
  CLI::Option* recipe =
      options.add_option("--baseline", arguments.baseline_recipe, "A second recipe to set beside the first");
  for (CLI::Option* option :
       {options.add_option_function<double>(
            "--baseline-scale",
            [&baseline](double scale) { baseline.options.scale = static_cast<float>(scale); }, "Its --scale"),
        options.add_option("--baseline-scale-shift", baseline.scale_shift, "Its --scale-shift"),
        options.add_flag_callback(
            "--baseline-no-saturate", [&baseline] { baseline.options.saturate = false; },
            "Its --no-saturate"),
        options.add_option("--baseline-cast", baseline.options.cast, "Its --cast")})
    option->needs(recipe);
}

/// "3,17", or "17" for a position in the first row.
MatrixIndex parse_position(const std::string& text, std::string_view flag) {
  const std::vector<std::int64_t> numbers = parse_shape(text);
  if (numbers.empty() || numbers.size() > 2) fail("{} takes a row and a column, such as 3,17", flag);
  return {numbers.size() == 2 ? numbers.front() : 0, numbers.back()};
}

std::shared_ptr<const std::string> read_standard_input() {
  auto text = std::make_shared<std::string>();
  // One block past the limit is enough for the reader to refuse the text.
  for (std::array<char, 1 << 16> block{}; text->size() <= kMaxTextBytes;) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), stdin);
    if (count == 0) break;
    text->append(block.data(), count);
  }
  return text;
}

std::string format_steps(const Json& steps) {
  std::string text;
  for (const Json& step : steps) {
    text += fmt::format("\n{:10}{}\n{:10}{}\n", step.value("stage", ""), step.value("formula", ""), "",
                        step.value("numbers", ""));
    for (const Json& row : step["bits"])
      text += fmt::format("{:12}{:9}{:36}{}\n", "", row.value("name", ""), row.value("bits", ""),
                          row.value("value", ""));
  }
  return text;
}

AnalysisResult run_quantize(Command& command, const QuantizeArguments& arguments, const OpenOptions& open) {
  QuantizeParameters p = arguments.parameters;
  p.source.open = open;
  if (p.source.file == "-") p.source = {.text = read_standard_input()};
  if (!arguments.mask.empty()) p.valid_extent = parse_position(arguments.mask, "--mask");
  if (!arguments.element.empty()) p.element = parse_position(arguments.element, "--element");
  if (!arguments.baseline_recipe.empty())
    p.baseline = {with_recipe(arguments.baseline.options, arguments.baseline_recipe),
                  arguments.baseline.scale_shift};
  p.progress = command.progress;
  if (p.element && command.options.count("--view") == 0) p.view = QuantizeView::steps;
  p.render_figure = command.has_svg_output();
  // A report is a pass or two at the speed of memory, which no copy to a GPU beats.
  Backend& backend = command.backend();
  QuantizeStudy study;
  AnalysisResult analysis = study.run(p, backend);
  if (analysis.error) return analysis;
  write_quantized(study.trial(), arguments.codes, arguments.dequantized, backend);
  command.show_table(analysis);
  if (analysis.data.contains("steps")) command.extra_text = format_steps(analysis.data["steps"]);
  return analysis;
}

void add_quantize_command(Commands& commands, CLI::App& program) {
  Command& command = add_command(commands, program, kQuantizeView.command, kQuantizeView.description);
  const auto arguments = std::make_shared<QuantizeArguments>();
  QuantizeParameters& p = arguments->parameters;
  CLI::App& options = command.options;
  command.add_parameters(describe_parameters(p));
  options.add_option("--mask", arguments->mask,
                     "ROWSxCOLUMNS that count in the checksum and the actual scale");
  options.add_option("--element", arguments->element, "Print the steps of the element at ROW,COLUMN");
  add_baseline_options(options, *arguments);
  command.add_output("--codes", arguments->codes,
                     "Write the codes to this .npy file: uint8, or uint16 for f16");
  command.add_output("--dequantized", arguments->dequantized, "Write the float32 values to this .npy file");
  command.add_picture_options();
  command.run = [&command, arguments, open = command.add_file_options()] {
    return run_quantize(command, *arguments, open());
  };
}

AnalysisResult run_scan(Command& command, const ScanArguments& arguments, const OpenOptions& open) {
  ScanParameters p = arguments.parameters;
  p.open = open;
  for (const std::string& label : arguments.recipes)
    p.recipes.push_back(with_recipe(arguments.shared, label));
  if (p.recipes.empty() && p.against.empty())
    p.recipes = {with_recipe(arguments.shared, arguments.shared.recipe)};
  p.progress = command.progress;
  AnalysisResult analysis =
      scan_checkpoint(p, [&](double work_bytes) -> Backend& { return command.backend(work_bytes); });
  if (!arguments.csv.empty()) Command::write_text(arguments.csv, table_csv(analysis.data["tensors"]));
  command.show_table(analysis);
  Json skipped = Json::array();
  for (const Json& row : analysis.data["skipped"]) {
    if (row["notes"] != kAuxiliaryNote) skipped.push_back(row);
  }
  if (!skipped.empty() && !command.has_json_output())
    command.extra_text += "\nSkipped\n" + format_table(skipped);
  return analysis;
}

void add_scan_command(Commands& commands, CLI::App& program) {
  Command& command =
      add_command(commands, program, "scan", "Rank the weights of a checkpoint by their error");
  const auto arguments = std::make_shared<ScanArguments>();
  CLI::App& options = command.options;
  add_file_argument(command, arguments->parameters.file);
  options.add_option("--recipe", arguments->recipes, recipe_help() + ". May be repeated")
      ->allow_extra_args(false);
  command.add_parameters(describe_parameters(arguments->shared), "--recipe");
  CLI::Option* against = command.add_input("--against", arguments->parameters.against,
                                           "Compare a quantized checkpoint with this original");
  options
      .add_option("--against-tensor", arguments->parameters.against_tensor,
                  "The one tensor of the original to compare all with")
      ->needs(against);
  options.add_flag("--all", arguments->parameters.includes_all, "Rank norms, biases and buffers too");
  command.add_parameters(describe_parameters(arguments->parameters.axis));
  command.add_output("--csv", arguments->csv, "Write the table to this file");
  command.run = [&command, arguments, open = command.add_file_options()] {
    return run_scan(command, *arguments, open());
  };
}

void add_verify_command(Commands& commands, CLI::App& program) {
  Command& command = add_command(commands, program, "verify", "Pass or fail a quantized checkpoint");
  const auto parameters = std::make_shared<VerifyParameters>();
  add_file_argument(command, parameters->file);
  command.add_input("--against", parameters->against, "The checkpoint that it was quantized from");
  parameters->progress = command.progress;
  command.run = [&command, parameters] {
    AnalysisResult analysis = study_verification(*parameters);
    if (analysis.has_failed_check) command.show_table(analysis);
    return analysis;
  };
}

void add_tensors_command(Commands& commands, CLI::App& program) {
  Command& command = add_command(commands, program, "tensors", "List the tensors of a file");
  const auto file = std::make_shared<std::string>();
  add_file_argument(command, *file);
  command.run = [&command, file, open = command.add_file_options()] {
    AnalysisResult analysis = list_tensors(*file, open());
    command.extra_text = "\n" + format_table(analysis.data["tensors"]);
    return analysis;
  };
}

}  // namespace

void add_quantize_commands(Commands& commands, CLI::App& program) {
  add_tensors_command(commands, program);
  add_quantize_command(commands, program);
  add_scan_command(commands, program);
  add_verify_command(commands, program);
}

}  // namespace lanescope
