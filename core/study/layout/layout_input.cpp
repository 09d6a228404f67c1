#include "core/study/layout/layout_input.hpp"

#include "core/base/containers.hpp"

namespace lanescope {
namespace {

/// Nothing in a log is dropped silently. In source, what does not feed the result does not matter.
void note_other_entries(const Program& program, const LayoutInput& input, const Entry& selected,
                        AnalysisResult& analysis) {
  constexpr std::size_t kMaxNotes = 5;
  constexpr std::size_t kMaxSkipped = 1000;
  std::vector<std::string> notes;
  for (const Entry& entry : program.entries) {
    const auto* error = std::get_if<Error>(&entry.analysis);
    if (error && !program.interpreter && notes.size() < kMaxNotes)
      notes.push_back(fmt::format("Error at {}: {}.",
                                  format_position(input.text, error->span.value_or(entry.span).begin),
                                  error->what()));
  }
  for (const Span span : std::span(program.skipped).first(std::min(program.skipped.size(), kMaxSkipped)))
    analysis.data["skipped"].push_back(format_excerpt(input.text, span));
  if (!program.skipped.empty()) {
    const Span first = program.skipped.front();
    notes.push_back(fmt::format(
        "No layout in '{}' at {}{}.", format_excerpt(input.text, first),
        format_position(input.text, first.begin),
        program.skipped.size() > 1
            ? fmt::format(", nor in {}", format_count(std::ssize(program.skipped) - 1, "other position"))
            : ""));
  }
  if (program.entries.size() > 1 && input.entry.empty()) {
    analysis.notes.push_back(fmt::format("This is the last of {} in the text{}.",
                                         format_count(std::ssize(program.entries), "result"),
                                         selected.name.empty() ? "" : ", " + selected.name));
  } else if (program.interpreter && input.entry == selected.name &&
             std::ranges::count(program.entries, selected.name, &Entry::name) > 1) {
    analysis.notes.push_back(fmt::format("This is the last {0}, on line {1}; {0}@LINE chooses another.",
                                         selected.name, selected.line));
  }
  if (!program.unused_definitions.empty())
    notes.push_back(fmt::format("Not used, as the text has no need of a value for it: {}.",
                                fmt::join(program.unused_definitions, ", ")));
  append_range(analysis.notes, notes);
}

}  // namespace

std::string format_excerpt(std::string_view text, Span span) {
  std::string excerpt;
  for (const char c :
       text.substr(std::min(span.begin, text.size()), std::min<std::size_t>(span.end - span.begin, 400))) {
    const bool is_space = c == '\n' || c == ' ' || c == '\t' || c == '\r';
    if (!is_space || !excerpt.ends_with(' ')) excerpt += is_space ? ' ' : c;
  }
  return elided(excerpt, 1, 70 * kCharacterWidth);
}

Program read_layout_input(const LayoutInput& input, AnalysisResult& analysis) {
  Program program =
      read_source(input.text, {parse_language(input.language), input.definitions, input.unknowns});
  analysis.data["language"] = find_by_value(kLanguages, program.language).name;
  auto& details = analysis.edit_details<SourceDetails>();
  details = {.language = std::string(describe_language(program.language)),
             .unknown_count = program.unknowns.size(),
             .takes_definitions = program.interpreter != nullptr,
             .has_memory_operations = !program.memory_operations.empty()};
  Json entries = Json::array();
  for (const Entry& entry : program.entries) {
    const bool is_merged = entry.span.end - entry.span.begin == 1 && !entry.name.empty();
    details.results.push_back(
        {entry.name,
         is_merged ? entry.name + " (after this statement)" : format_excerpt(input.text, entry.span),
         entry.line, std::holds_alternative<Error>(entry.analysis)});
    Json item{{"name", entry.name}, {"text", details.results.back().excerpt}};
    if (entry.line > 0) item["line"] = entry.line;
    if (const auto* error = std::get_if<Error>(&entry.analysis)) {
      item["error"] = error->what();
      if (!program.interpreter) details.error_spans.push_back(error->span.value_or(entry.span));
    } else if (const auto* layout = entry.value().as<LayoutValue>()) {
      item["layout"] = to_string(layout->layout);
    }
    entries.push_back(std::move(item));
  }
  if (entries.size() > 1) analysis.data["entries"] = std::move(entries);
  return program;
}

Value pick_layout_value(const Program& program, const LayoutInput& input, AnalysisResult& analysis) {
  const Entry& entry = program.pick(input.entry);
  // Among printed layouts, an error in a definition invalidates what follows it.
  for (const Entry& earlier : program.entries) {
    if (program.language == Language::printed && earlier.is_definition && &earlier < &entry &&
        input.entry.empty())
      earlier.value();
  }
  Value value = entry.value();
  value.span = entry.span;
  note_other_entries(program, input, entry, analysis);
  analysis.edit_details<SourceDetails>().takes_shape = value.as<Attribute>() || value.as<IndexFunction>();
  if (const auto* attribute = value.as<Attribute>())
    return shaped_attribute(*attribute, parse_shape(input.shape), {});
  if (!value.as<IndexFunction>()) return value;
  std::vector<std::string> order;
  value = fit_index_function(*value.as<IndexFunction>(), parse_shape(input.shape), order);
  analysis.notes.push_back(fmt::format("As a function of ({}), the index expression equals {}.",
                                       fmt::join(order, ", "), to_string(to_layout(value).layout)));
  return value;
}

void move_swizzles_to_bytes(LayoutValue& value, ElementType type) {
  if (value.unit != SwizzleUnit::elements) return;
  std::vector<Stage> stages = value.layout.stages();
  for (Stage& stage : stages) {
    if (stage.swizzle() && !stage.is_shift()) stage.outer = stage.swizzle()->in_units(8, type.bits);
  }
  if (stages != value.layout.stages()) value.derivation.reset();
  value.layout = ComposedLayout(value.layout.inner(), std::move(stages));
  value.unit = SwizzleUnit::bytes;
}

}  // namespace lanescope
