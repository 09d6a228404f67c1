#include <algorithm>
#include <numeric>

#include "core/report/table.hpp"
#include "core/scene/curve_pane.hpp"
#include "core/study/quantize/quantize_panes.hpp"
#include "core/study/quantize/quantize_report.hpp"
#include "core/study/quantize/quantize_views.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kListed = 20;

Json element_row(const Trial& trial, MatrixIndex position) {
  const TracedElement element = trial.trace(position.row, position.column);
  const ElementTrace& step = element.step;
  return {{"row", position.row},
          {"column", position.column},
          {"value", json_number(step.input)},
          {"dequantized", json_number(step.dequantized)},
          {"error", json_number(step.error)},
          {"scale", json_number(element.scale.value)},
          {"fate", classify_rounding(step)}};
}

/// Says how few of the rows, or columns, hold half of the squared error, if they are few.
std::string concentration(const ErrorProfile& profile, std::string_view noun) {
  std::vector<double> sorted = profile.noise;
  std::ranges::sort(sorted, std::greater());
  std::partial_sum(sorted.begin(), sorted.end(), sorted.begin());
  const std::int64_t half = std::ranges::lower_bound(sorted, sorted.back() / 2) - sorted.begin() + 1;
  if (sorted.back() == 0 || half * 8 > std::ssize(sorted)) return "";
  return fmt::format("Half of the squared error is in {} of the {}s, led by {} {}.",
                     percent(static_cast<double>(half), static_cast<double>(sorted.size())), noun, noun,
                     (std::ranges::max_element(profile.noise) - profile.noise.begin()) * profile.step);
}

Plot profile_plot(const ErrorProfile& profile, const std::string& noun, std::int64_t extent,
                  std::int64_t column_offset) {
  std::vector<double> rms;
  for (std::int64_t i = 0; i < std::ssize(profile.noise); ++i) {
    const std::int64_t elements = min_value(profile.step, extent - i * profile.step) * column_offset;
    rms.push_back(std::sqrt(profile.noise[i] / static_cast<double>(elements)));
  }
  const std::int64_t step = profile.step;
  const auto pane = std::make_shared<CurvePane>(
      std::vector<CurvePane::Series>{
          {step == 1 ? "RMS error" : fmt::format("RMS error of each {} {}s", step, noun), rms}},
      std::vector<CurvePane::Marker>());
  pane->bars = true;
  pane->title = "By " + noun;
  pane->column_label = [step](std::int64_t i) { return std::to_string(i * step); };
  return {pane, [rms, noun, step](const Cell& cell) {
            return Inspection{fmt::format("{} {}", noun, cell.column * step),
                              {{"RMS error", fmt::format("{:.4g}", rms[cell.column])}}};
          }};
}

Plot sweep_plot(const std::vector<SweepPoint>& sweep, const Json& rows, double current) {
  const double step = sweep[1].shift - sweep[0].shift;
  const auto get_column = [&](double shift) { return (shift - sweep[0].shift) / step; };
  CurvePane::Series sqnr{"SQNR, dB"};
  for (const SweepPoint& point : sweep) sqnr.values.push_back(point.report.sqnr_db());
  const auto pane = std::make_shared<CurvePane>(
      std::vector{sqnr}, std::vector<CurvePane::Marker>{
                             {"best", get_column(find_best_point(sweep).shift), get_categorical_color(1)},
                             {"now", get_column(current)}});
  pane->title = "Sweep";
  pane->column_axis = "log2(scale / own scale)";
  pane->anchor = std::llround(get_column(0));
  pane->column_label = [step, first = sweep[0].shift](std::int64_t i) {
    return fmt::format("{:g}", first + static_cast<double>(i) * step);
  };
  return {pane, [rows](const Cell& cell) { return inspect_row(rows[cell.column]); }};
}

Plot disagreement_map(const Trial& trial, const Trial& hardware, std::vector<std::int64_t> indices) {
  const auto pane = tensor_grid(trial, fmt::format("Where {} differs from hardware", trial.options.cast));
  pane->merges_by = "any";
  pane->finest = 3;
  pane->source = [indices = std::move(indices), columns = pane->columns](const CellRequest& request) {
    const SamplingGrid& window = request.window;
    Cells cells{std::vector<Color>(window.cells(), request.theme.empty)};
    for (const std::int64_t index : indices) {
      const std::int64_t row_offset = index / columns - window.first_row;
      const std::int64_t column_offset = index % columns - window.first_column;
      if (row_offset >= 0 && column_offset >= 0 && row_offset / window.row_step < window.rows &&
          column_offset / window.column_step < window.columns)
        cells.colors[row_offset / window.row_step * window.columns + column_offset / window.column_step] =
            kFaultColor;
    }
    return cells;
  };
  pane->legend = [](const Theme& theme) {
    return Legend{"", {}, "", "", {{kFaultColor, "differs"}, {theme.empty, "the same"}}};
  };
  return {pane, [trial, hardware](const Cell& cell) {
            Inspection inspection = inspect_element(trial, cell.row, cell.column);
            inspection.bit_rows.push_back(
                code_bits(hardware.quantizer, hardware.trace(cell.row, cell.column).step.encoded));
            inspection.bit_rows.back().label = "hardware";
            return inspection;
          }};
}

}  // namespace

void show_causes(const ViewContext& view, const std::vector<SweepPoint>& sweep) {
  const Trial& trial = view.trial;
  AnalysisResult& analysis = view.analysis;
  Json worst = Json::array();
  for (const MatrixIndex position : nonfinite_elements(trial, kListed / 4, view.backend))
    worst.push_back(element_row(trial, position));
  for (const MatrixIndex position : worst_elements(trial, kListed, view.backend))
    worst.push_back(element_row(trial, position));
  view.add_table("worst", std::move(worst));

  const float own = flex_scale(trial.flex_format(), trial.report.absmax);
  const auto sweep_row = [&](const SweepPoint& point) {
    Json row{{"factor", std::exp2(point.shift)}};
    if (trial.is_flexpoint()) row["scale"] = static_cast<float>(own * std::exp2(point.shift));
    const Json report = report_row(point.report);
    for (const char* key : {"sqnr_db", "mse", "clipped", "flushed"}) row[key] = report[key];
    return row;
  };
  for (const SweepPoint& point : sweep) analysis.data["sweep"].push_back(sweep_row(point));
  const SweepPoint& best = find_best_point(sweep);
  analysis.data["best"] = sweep_row(best);
  analysis.edit_details<QuantizeDetails>().best_scale_shift = best.shift;
  const double gain = best.report.sqnr_db() - trial.report.sqnr_db();
  analysis.notes.push_back(
      !(gain >= 0.01) ? "No scale in the sweep does better."
      : trial.is_flexpoint()
          ? fmt::format("The best scale, {:.4g} ({:.3g}x the tensor's own), would gain {:.2f} dB.",
                        own * std::exp2(best.shift), std::exp2(best.shift), gain)
          : fmt::format("Block scales {:.3g}x the recipe's would gain {:.2f} dB.", std::exp2(best.shift),
                        gain));

  const ErrorProfile by_row = error_profile(trial, true, view.backend);
  const ErrorProfile by_column = error_profile(trial, false, view.backend);
  const std::string uneven = concentration(by_row, "row") + " " + concentration(by_column, "column");
  if (trial.report.noise > 0)
    analysis.notes.emplace_back(trim(uneven).empty() ? "No few rows or columns hold most of the error."
                                                     : trim(uneven));
  for (const auto& [key, profile] : {std::pair{"by_row", &by_row}, {"by_column", &by_column}})
    analysis.data[key] = {{"step", profile->step}, {"squared_error", profile->noise}};
  if (!view.render_figure) return;

  const std::int64_t rows = trial.tensor->rows();
  const std::int64_t columns = trial.tensor->columns();
  const double current =
      trial.is_flexpoint() ? std::log2(static_cast<double>(trial.quantizer.tensor_scale) / own) : 0;
  analysis.figure = make_plot_figure(
      {{1.1,
        {heat_map(trial, "Error", Quantity::error, compute_range(trial, Quantity::error, view.backend))}},
       {1,
        {sweep_plot(sweep, analysis.data["sweep"], current), profile_plot(by_row, "row", rows, columns),
         profile_plot(by_column, "column", columns, rows)}}});
}

void show_casts(const ViewContext& view) {
  std::vector<Trial> trials;
  std::vector<Quantizer> quantizers;
  for (const auto& style : cast_styles()) {
    Trial& trial = trials.emplace_back(view.trial);
    trial.options.cast = style.name;
    quantizers.push_back(trial.quantizer = make_quantizer(trial.options, trial.report.absmax));
  }
  std::vector<Disagreement> found = disagreements(*view.trial.tensor, quantizers, view.backend);
  // With the hardware's cast chosen, show the one that differs from it most.
  auto selected =
      static_cast<std::size_t>(std::ranges::max_element(found, {}, &Disagreement::count) - found.begin());
  std::vector<std::string> current_counts;
  std::vector<std::string> legacy_counts;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto& [name, style] = cast_styles()[i + 1];
    const bool is_chosen = name == to_lower(view.trial.options.cast);
    const std::string_view versions = get_legacy_versions(style, view.trial.quantizer.cast.format);
    if (is_chosen) selected = i;
    view.analysis.data["disagreements"][name] = found[i].count;
    if (versions.empty()) {
      current_counts.push_back(fmt::format("{} on {}", name, format_integer(found[i].count)));
    } else {
      view.analysis.data["legacy_casts"][name] = versions;
      legacy_counts.push_back(fmt::format("{} ({}) on {}", name, versions, format_integer(found[i].count)));
    }
    if (found[i].count > 0 && (versions.empty() || is_chosen))
      view.analysis.severity = std::max(view.analysis.severity, Severity::warning);
  }
  view.analysis.notes.push_back(view.analysis.verdict);
  view.analysis.verdict = fmt::format(
      "Of {}, the hardware's cast differs from {}. Triton 3.9 rounds as the hardware does; old versions "
      "differ: {}.",
      format_count(view.trial.report.count, "element"), fmt::join(current_counts, ", from "),
      fmt::join(legacy_counts, ", "));
  if (view.trial.options.saturate)
    view.analysis.notes.emplace_back("ml_dtypes differs on overflow only, which saturation prevents.");
  const Trial& other = trials[selected + 1];
  std::vector<std::int64_t>& indices = found[selected].indices;
  if (std::ssize(indices) < found[selected].count)
    view.analysis.notes.push_back(
        fmt::format("The picture marks the first {}.", format_integer(std::ssize(indices))));

  Json rows = Json::array();
  for (const std::int64_t index : std::span(indices).first(std::min(indices.size(), 5 * kListed))) {
    const TracedElement element =
        other.trace(index / other.tensor->columns(), index % other.tensor->columns());
    rows.push_back(
        {{"row", element.row},
         {"column", element.column},
         {"cast", other.options.cast},
         {"scaled", json_number(element.step.scaled)},
         {"rounded", json_number(element.step.encoded.value)},
         {"hardware", json_number(trials[0].trace(element.row, element.column).step.encoded.value)}});
  }
  view.add_table("differing", std::move(rows));
  if (view.render_figure)
    view.analysis.figure = make_plot_figure({{1, {disagreement_map(other, trials[0], std::move(indices))}}});
}

}  // namespace lanescope
