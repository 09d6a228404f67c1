#include "app/choose_backend.hpp"
#include "app/command.hpp"
#include "core/base/text.hpp"
#include "core/study/banks/banks_study.hpp"

namespace lanescope {
namespace {

struct BanksArguments {
  BanksParameters parameters{.text = "", .accesses = {}};
  std::string instruction;
  std::string example;
  bool fail_on_conflict = false;
  bool source = false;
  int selected_access = 0;
  int selected_phase = 0;
};

std::string candidates_table(const std::vector<CandidateSummary>& candidates) {
  if (candidates.empty()) return {};
  std::size_t width = 0;
  for (const CandidateSummary& candidate : candidates) width = std::max(width, candidate.layout.size());
  std::string text = fmt::format("\n{:{}}  {:8}  {:>10}  {:>7}  TMA, wgmma\n", "Candidates", width,
                                 "Conflict", "Wavefronts", "Bytes");
  for (const CandidateSummary& candidate : candidates) {
    text += fmt::format("{:{}}  {:8}  {:>10}  {:>7}{}\n", candidate.layout, width,
                        candidate.is_conflict_free ? "none" : fmt::format("{}-way", candidate.ways),
                        format_integer(candidate.wavefronts), format_integer(candidate.bytes),
                        candidate.tma_mode == 0 ? "" : fmt::format("  {}-byte mode", candidate.tma_mode));
  }
  return text;
}

BanksParameters make_parameters(Command& command, const BanksArguments& arguments) {
  BanksParameters p = arguments.parameters;
  p.selected_access = arguments.selected_access - 1;
  p.selected_phase = arguments.selected_phase - 1;
  if (!arguments.example.empty()) {
    const BanksExample& example = find_by_name(banks_examples(), arguments.example, "example");
    if (p.text.empty()) p.text = example.parameters.text;
    if (p.element_type.empty()) p.element_type = example.parameters.element_type;
    if (p.accesses.empty()) p.accesses = example.parameters.accesses;
    command.extra_text = fmt::format("\n{}\n", example.what_to_notice);
  }
  if (!arguments.instruction.empty()) {
    if (trim(p.addresses).empty()) fail("--instruction needs --addresses, one for each lane");
    p.accesses = {arguments.instruction};
  } else if (p.text.empty()) {
    fail("give a layout and an access, as in: '(128,64):(64,1)' --dtype f16 --access ldmatrix.x4");
  }
  p.text = command.read_text(p.text);
  p.module_accesses = p.accesses.empty();
  return p;
}

AnalysisResult run_banks(Command& command, const BanksArguments& arguments) {
  const BanksParameters parameters = make_parameters(command, arguments);
  AnalysisResult analysis = study_banks(parameters, command.backend(parameters.measure ? kEndlessWork : 0));
  if (analysis.error) {
    add_option_advice(analysis, parameters.unknowns.size(), !parameters.entry.empty());
    return analysis;
  }
  command.check_failed =
      arguments.fail_on_conflict && analysis.data[parameters.global ? "coalesced" : "conflict_free"] == false;
  if (!command.has_svg_output())
    std::erase_if(analysis.metrics, [](const Metric& metric) { return metric.label == "Drawn"; });
  if (parameters.solve)
    command.extra_text += candidates_table(analysis.get_details<BanksDetails>().candidates);
  for (const Snippet& snippet : analysis.snippets) {
    if (arguments.source) command.extra_text += fmt::format("\n{}:\n{}\n", snippet.label, snippet.text);
  }
  return analysis;
}

std::shared_ptr<BanksArguments> add_shared_options(Command& command, std::string_view excluded_flags = "") {
  auto arguments = std::make_shared<BanksArguments>();
  BanksParameters& p = arguments->parameters;
  CLI::App& options = command.options;
  command.add_text_argument(p.text, "The tile's layout in memory");
  command.add_parameters(describe_parameters(p), excluded_flags);
  options.add_option("--example", arguments->example,
                     fmt::format("Start from {}", fmt::join(get_names(banks_examples()), ", ")));
  options.add_flag("--fail-on-conflict", arguments->fail_on_conflict,
                   "Exit with 1 if an access conflicts or is impossible");
  options.add_flag("--source", arguments->source, "Print the layout as source code");
  command.add_picture_options();
  options.add_option("--draw-access", arguments->selected_access, "Which access, from 1 (default the worst)")
      ->check(CLI::PositiveNumber)
      ->group("Output");
  options
      .add_option("--draw-instruction", p.selected_instruction,
                  "Which of its instructions, from 0 (default the worst)")
      ->check(CLI::NonNegativeNumber)
      ->group("Output");
  options.add_option("--draw-phase", arguments->selected_phase, "Only this phase, from 1")
      ->check(CLI::PositiveNumber)
      ->group("Output");
  command.run = [&command, arguments] { return run_banks(command, *arguments); };
  return arguments;
}

}  // namespace

void add_banks_commands(Commands& commands, CLI::App& program) {
  Command& banks = add_command(commands, program, kBanksView.command, kBanksView.description);
  const auto arguments = add_shared_options(banks);
  CLI::App& options = banks.options;
  CLI::Option* instruction =
      options.add_option("--instruction", arguments->instruction, "With --addresses, instead of a layout")
          ->excludes("text", "--access");
  options.get_option("--addresses")->needs(instruction);
  options.get_option("--replace")->excludes("--baseline");

  Command& solve =
      add_command(commands, program, "solve", "Find the layouts that make accesses conflict-free");
  BanksParameters& solving =
      add_shared_options(solve, "--addresses --global --baseline --replace")->parameters;
  solving.solve = solving.apply_best = true;
}

}  // namespace lanescope
