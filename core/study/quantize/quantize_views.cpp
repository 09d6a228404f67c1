#include "core/study/quantize/quantize_views.hpp"

#include <algorithm>

#include "core/report/table.hpp"
#include "core/scene/curve_pane.hpp"
#include "core/study/quantize/quantize_panes.hpp"
#include "core/study/quantize/quantize_report.hpp"
#include "core/study/quantize/stage_pane.hpp"

namespace lanescope {
namespace {

/// The recipe, with what else tells two trials of it apart.
std::string trial_title(const Trial& trial) {
  std::string title = recipe_label(trial.options);
  if (trial.is_flexpoint() && trial.options.scale)
    title += fmt::format(" at scale {:.4g}", *trial.options.scale);
  if (trial.is_flexpoint() && trial.options.cast != QuantizeOptions().cast)
    title += ", " + trial.options.cast + " cast";
  return title;
}

float shared_range(const ViewContext& view, const Trial* other) {
  const float range = compute_range(view.trial, Quantity::error, view.backend);
  return other && other->report.noise > 0
             ? std::max(range, compute_range(*other, Quantity::error, view.backend))
             : range;
}

void compare_with(const ViewContext& view, const Trial* other) {
  if (!other) return;
  view.analysis.notes.push_back(
      fmt::format("With {}, SQNR is {:.2f} dB. Both heat maps have the same colours.", trial_title(*other),
                  other->report.sqnr_db()));
  view.analysis.data["baseline"] = report_row(*other);
}

Json bits_json(const BitRow& row) {
  std::string digits;
  const auto get_field = [&](int bit) {
    return std::ranges::find_if(row.fields,
                                [&](const BitRow::Field& field) { return (field.mask >> bit & 1) != 0; });
  };
  for (int bit = row.width - 1; bit >= 0; --bit) {
    digits += (row.bits >> bit & 1) != 0 ? '1' : '0';
    if (bit > 0 && get_field(bit) != get_field(bit - 1)) digits += ' ';
  }
  return {{"name", row.label}, {"bits", digits}, {"value", row.note}};
}

}  // namespace

void ViewContext::add_table(const std::string& key, Json rows) const {
  analysis.snippets.push_back({"Table as CSV", table_csv(rows)});
  analysis.table_key = key;
  analysis.data[key] = std::move(rows);
}

void show_errors(const ViewContext& view, const Trial* other) {
  compare_with(view, other);
  if (!view.render_figure) return;
  const Trial& trial = view.trial;
  const float range = shared_range(view, other);
  view.analysis.figure = make_plot_figure(
      {{5, {heat_map(trial, "Error of " + trial_title(trial), Quantity::error, range)}},
       {2.2,
        {histogram_plot(trial, "Values", Quantity::input, compute_range(trial, Quantity::input, view.backend),
                        view.backend),
         code_histogram(trial), histogram_plot(trial, "Errors", Quantity::error, range, view.backend)}}});
}

void show_recipes(const ViewContext& view, const Trial* other, const std::vector<Trial>& compared) {
  Json rows = Json::array();
  std::map<int, const Trial*> best_by_width;
  for (const Trial& trial : compared) {
    rows.push_back({{"recipe", recipe_label(trial.options)}});
    rows.back().update(report_row(trial));
    const Trial*& best = best_by_width[trial.quantizer.cast.format.width()];
    if (!best || std::pair(trial.report.nan_output_count, trial.report.noise) <
                     std::pair(best->report.nan_output_count, best->report.noise))
      best = &trial;
  }
  std::vector<std::string> winners;
  for (const auto& [width, best] : best_by_width)
    winners.push_back(
        fmt::format("{} bits, {} ({:.2f} dB)", width, recipe_label(best->options), best->report.sqnr_db()));
  view.analysis.notes.push_back(fmt::format("The best at {}.", fmt::join(winners, "; at ")));
  view.add_table("recipes", std::move(rows));
  compare_with(view, other);
  if (!view.render_figure) return;
  const float range = shared_range(view, other);
  std::vector<Plot> maps;
  for (const Trial* trial : {&view.trial, other}) {
    if (!trial) continue;
    maps.push_back(heat_map(*trial, "Error of " + trial_title(*trial), Quantity::error, range));
    if (other) maps.back().pane->subtitle.clear();
  }
  view.analysis.figure = make_plot_figure({{1, maps}});
  for (const Plot& map : maps) map.pane->camera = 0;
}

void show_steps(const ViewContext& view, const FlexRecord& record, std::optional<MatrixIndex> position,
                std::int64_t stage) {
  constexpr std::string_view kTitles[] = {"Values x",      "Scaled values y",  "Clipped values y",
                                          "Cast values q", "Decoded values d", "Errors",
                                          "Block scales s"};
  const Trial& trial = view.trial;
  if (!position) {
    const std::vector<MatrixIndex> worst = worst_elements(trial, 1, view.backend);
    position = worst.empty() ? MatrixIndex() : worst[0];
    view.analysis.notes.push_back(fmt::format("The steps follow [{}, {}]{}.", position->row, position->column,
                                              worst.empty() ? "" : ", the element with the largest error"));
  }
  const TracedElement element = trial.trace(position->row, position->column);
  const std::vector<QuantizeStage> stages = make_stages(trial, element, record, view.backend);
  view.analysis.data["element"] = {position->row, position->column};
  for (const QuantizeStage& each : stages) {
    Json bits = Json::array();
    for (const BitRow& row : each.bits) bits.push_back(bits_json(row));
    view.analysis.data["steps"].push_back({{"stage", each.name},
                                           {"formula", each.formula},
                                           {"numbers", each.numbers},
                                           {"value", json_number(each.value)},
                                           {"bits", bits}});
  }
  view.analysis.step_names = get_names(stages);
  if (!view.render_figure) return;

  const QuantizeStage& selected = stages[std::clamp<std::int64_t>(stage, 0, std::ssize(stages) - 1)];
  Trial drawn = trial;
  if (selected.is_masked) drawn.tensor = record.masked;
  const float range = compute_range(drawn, selected.quantity, view.backend);
  const std::string title(drawn.tensor == trial.tensor ? kTitles[static_cast<int>(selected.quantity)]
                                                       : "Masked values m");
  view.analysis.figure =
      make_plot_figure({{1, {heat_map(drawn, title, selected.quantity, range)}},
                        {1,
                         {{stage_pane(selected, element, trial.quantizer), {}, 2.1},
                          histogram_plot(drawn, title, selected.quantity, range, view.backend)}}});
  view.analysis.figure->explains_pinned_cell = true;
}

void show_delayed(const ViewContext& view, const std::vector<DelayedStep>& steps,
                  const std::vector<std::string>& names, std::int64_t current) {
  Json rows = Json::array();
  CurvePane::Series expected{"expected", {}, get_categorical_color(1)};
  CurvePane::Series actual{"actual"};
  std::vector<std::int64_t> clipped;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const DelayedStep& step = steps[i];
    rows.push_back({{"step", i},
                    {"name", names[i]},
                    {"expected_scale", step.expected_scale},
                    {"actual_scale", json_number(step.actual_scale)}});
    const Json report = report_row(step.report);
    for (const char* key : {"sqnr_db", "clipped", "flushed", "nonfinite"}) rows.back()[key] = report[key];
    expected.values.push_back(step.expected_scale);
    actual.values.push_back(step.finite_scale);
    clipped.push_back(step.report.clipped);
  }
  const auto worst = std::ranges::max_element(clipped) - clipped.begin();
  view.analysis.verdict = fmt::format("Step {}: {}", current, view.analysis.verdict);
  view.analysis.notes.push_back(
      clipped[worst] == 0
          ? fmt::format("None of the {} clips.", format_count(std::ssize(steps), "step"))
          : fmt::format(
                "Of {}, {} clip. Step {} clips the most, {}, as it needs {:.3g}x the scale that it is given.",
                format_count(std::ssize(steps), "step"), std::ssize(steps) - std::ranges::count(clipped, 0),
                worst, format_count(clipped[worst], "element"),
                actual.values[worst] / expected.values[worst]));
  if (std::ranges::any_of(steps, [](const DelayedStep& step) { return !is_finite(step.actual_scale); })) {
    view.analysis.notes.emplace_back(
        "A NaN or an infinity makes the kernel record inf, which would ruin the next step; here that step "
        "takes the scale of the finite elements.");
  }
  view.add_table("sequence", rows);
  for (std::size_t i = 0; i < steps.size(); ++i)
    view.analysis.step_names.push_back(fmt::format("step {}", i));
  if (!view.render_figure) return;

  const auto inspect = [rows](const Cell& cell) { return inspect_row(rows[cell.column]); };
  const auto scales = std::make_shared<CurvePane>(
      std::vector{expected, actual},
      std::vector<CurvePane::Marker>{{"this step", static_cast<double>(current)}});
  scales->title = "Scale";
  scales->column_axis = "step";
  const auto bars = std::make_shared<CurvePane>(
      std::vector<CurvePane::Series>{{"elements", {clipped.begin(), clipped.end()}, kClippedColor}},
      std::vector<CurvePane::Marker>{{"this step", static_cast<double>(current)}});
  bars->bars = true;
  bars->title = "Clipped";
  bars->column_axis = "step";
  view.analysis.figure =
      make_plot_figure({{1, {heat_map(view.trial, "Error", Quantity::error, shared_range(view, nullptr))}},
                        {1, {{scales, inspect}, {bars, inspect}}}});
}

}  // namespace lanescope
