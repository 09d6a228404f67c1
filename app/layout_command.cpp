#include "app/command.hpp"
#include "core/layout/atoms.hpp"
#include "core/study/layout/layout_study.hpp"

namespace lanescope {
namespace {

struct LayoutArguments {
  LayoutParameters parameters;
  std::vector<int> axes;
  bool source = false;
};

/// The offsets as a table, with mode 0 down and all other modes across.
std::string offsets_table(const Json& data) {
  const auto offsets = data["offsets"].get<std::vector<std::int64_t>>();
  const std::size_t rows = data["shape"].size() > 1 ? data["shape"][0].get<std::size_t>() : 1;
  const auto [minimum, maximum] = std::ranges::minmax_element(offsets);
  const std::size_t width =
      std::max(fmt::formatted_size("{}", *minimum), fmt::formatted_size("{}", *maximum));
  std::string text = "\n";
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = row; i < offsets.size(); i += rows)
      fmt::format_to(std::back_inserter(text), "{:{}} ", offsets[i], width);
    text.back() = '\n';
  }
  return text;
}

AnalysisResult run_layout(Command& command, const LayoutArguments& arguments) {
  LayoutParameters parameters = arguments.parameters;
  parameters.text = command.read_text(parameters.text);
  if (!arguments.axes.empty())
    std::tie(parameters.row_mode, parameters.column_mode) = std::pair(arguments.axes[0], arguments.axes[1]);
  AnalysisResult analysis = study_layout(parameters, command.backend());
  if (analysis.error) {
    add_option_advice(analysis, parameters.unknowns.size(), !parameters.entry.empty());
    return analysis;
  }
  for (const Snippet& snippet : analysis.snippets) {
    if (&snippet != &analysis.snippets.back()) analysis.data["source"][snippet.label] = snippet.text;
    if (arguments.source) command.extra_text += fmt::format("\n{}:\n{}\n", snippet.label, snippet.text);
  }
  if (command.has_json_output()) return analysis;
  int number = 0;
  for (const Json& entry : analysis.data.value("entries", Json::array())) {
    command.extra_text +=
        fmt::format("{}{:>3}  {}\n", number == 0 ? "\nIn the text (choose with --entry):\n" : "", number + 1,
                    entry["text"].get<std::string>());
    ++number;
  }
  if (analysis.data.contains("offsets")) command.extra_text += offsets_table(analysis.data);
  if (analysis.data.contains("coordinates")) {
    command.extra_text +=
        fmt::format("\n{}\n", fmt::join(analysis.data["coordinates"].get<std::vector<std::string>>(), " "));
  }
  return analysis;
}

void add_layout(Command& command) {
  const auto arguments = std::make_shared<LayoutArguments>();
  LayoutParameters& p = arguments->parameters;
  CLI::App& options = command.options;
  command.add_text_argument(p.text, "A layout, source code or a pasted log")->required();
  command.add_parameters(describe_parameters(p));
  options.add_flag("--source", arguments->source, "Print the layout as source code");
  options.add_option("--axes", arguments->axes, "The two modes to draw, such as 0,2")
      ->delimiter(',')
      ->expected(2);
  command.add_picture_options();
  command.run = [&command, arguments] { return run_layout(command, *arguments); };
}

void add_atoms(Command& command) {
  const auto words = std::make_shared<std::vector<std::string>>();
  command.options.add_option("words", *words, "Words that the name or the instruction must hold");
  command.run = [&command, words] {
    AnalysisResult analysis;
    analysis.data["atoms"] = Json::array();
    for (const AtomEntry& atom : search_atoms(fmt::format("{}", fmt::join(*words, " ")))) {
      analysis.data["atoms"].push_back({{"name", atom.text}, {"kind", atom.kind}});
      command.extra_text += fmt::format("{:20}  {}\n", atom.kind, atom.text);
    }
    analysis.verdict = format_count(std::ssize(analysis.data["atoms"]), "atom");
    return analysis;
  };
}

}  // namespace

void add_option_advice(AnalysisResult& analysis, std::size_t answer_count, bool has_entry) {
  constexpr std::size_t kMaxListed = 12;
  const auto& source = analysis.get_details<SourceDetails>();
  std::string message = analysis.error->what();
  if (source.unknown_count > answer_count) message += "; use --unknown";
  std::vector<std::string> names;
  for (const SourceDetails::Result& entry : source.results) {
    if (!entry.has_error && !entry.name.empty() && names.size() < kMaxListed &&
        !std::ranges::contains(names, entry.name))
      names.push_back(entry.name);
  }
  if (!has_entry && !names.empty() && source.takes_definitions && source.results.size() > 1)
    message += fmt::format(". --entry chooses another result, such as {}", fmt::join(names, ", "));
  analysis.error = Error(message, analysis.error->span);
}

void add_layout_commands(Commands& commands, CLI::App& program) {
  add_layout(add_command(commands, program, kLayoutView.command, kLayoutView.description));
  add_atoms(add_command(commands, program, "atoms", "Search the MMA, copy and shared-memory atoms"));
}

}  // namespace lanescope
