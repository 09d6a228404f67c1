#include "core/study/quantize/quantize_panes.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/study/quantize/quantize_report.hpp"

namespace lanescope {
namespace {

/// The square root keeps the bulk visible beside outliers.
Color signed_color(double fraction, const Theme& theme) {
  return diverging(std::copysign(std::sqrt(std::abs(fraction)), fraction), theme);
}

Color get_magnitude_color(double fraction) { return sequential(std::sqrt(std::min(fraction, 1.0))); }

Color get_peak_color(Peak peak, float range, bool by_size, const Theme& theme) {
  constexpr Color kMarks[] = {0, kClippedColor, kInfinityColor, kNanColor};
  if (peak.mark() != Mark::none) return kMarks[static_cast<int>(peak.mark())];
  return by_size ? get_magnitude_color(std::abs(peak.value()) / range)
                 : signed_color(peak.value() / range, theme);
}

std::vector<Legend::Swatch> make_mark_swatches() {
  return {{kClippedColor, "clipped"}, {kInfinityColor, "inf"}, {kNanColor, "NaN"}};
}

Legend make_magnitude_legend(std::string title, float range) {
  return {std::move(title), make_color_strip(65, [](int i) { return get_magnitude_color(i / 64.0); }), "0",
          fmt::format("{:.3g}", range), make_mark_swatches()};
}

std::string format_element_count(std::int64_t count, const std::vector<std::int64_t>& counts) {
  return fmt::format("{} ({})", format_count(count, "element"),
                     percent(static_cast<double>(count), std::accumulate(counts.begin(), counts.end(), 0.0)));
}

/// The largest magnitude that a quantity can have, where that is known without reading the tensor.
std::optional<float> known_range(const Trial& trial, Quantity quantity) {
  const Quantizer& quantizer = trial.quantizer;
  if (quantity == Quantity::input) return trial.report.absmax;
  if (quantity != Quantity::error) return {};
  if (!trial.is_flexpoint()) return trial.report.max_abs_error;
  // Clipped elements have their own colour, so the range ends at half the format's widest gap.
  const Minifloat format = quantizer.cast.format;
  const float gap = decode(format, format.max_code) - decode(format, format.max_code - 1);
  return min_value(trial.report.max_abs_error, gap / 2 * quantizer.tensor_scale);
}

}  // namespace

std::shared_ptr<Figure> make_plot_figure(const std::vector<PlotRow>& rows) {
  auto figure = std::make_shared<Figure>();
  std::vector<std::function<Inspection(const Cell&)>> inspectors;
  for (const PlotRow& row : rows) {
    figure->add_row(row.weight);
    for (const Plot& plot : row.plots) {
      plot.pane->camera = figure->pane_count();
      figure->add(plot.pane, plot.weight);
      inspectors.push_back(plot.inspect);
    }
  }
  figure->inspect = [inspectors](const Cell& cell) {
    return inspectors.at(cell.pane) ? inspectors[cell.pane](cell) : Inspection();
  };
  return figure;
}

float compute_range(const Trial& trial, Quantity quantity, Backend& backend) {
  std::optional<float> range = known_range(trial, quantity);
  if (!range) {
    constexpr std::int64_t kBands = 64;
    const SamplingGrid bands{
        0, 0, kBands, 1, ceil_div(trial.tensor->rows(), kBands), trial.tensor->columns()};
    const auto peaks =
        trial.tensor->cells(trial.quantizer, {quantity, Probe::Merge::measured_peak}, bands, backend);
    range = std::abs(Peak{std::ranges::max(peaks)}.value());
  }
  return *range > 0 ? min_value(*range, FLT_MAX) : 1;
}

std::shared_ptr<GridPane> tensor_grid(const Trial& trial, std::string title) {
  auto pane = std::make_shared<GridPane>();
  pane->title = std::move(title);
  pane->subtitle = trial.tensor->tensor().name;
  pane->rows = trial.tensor->rows();
  pane->columns = trial.tensor->columns();
  pane->row_axis = "row";
  pane->column_axis = "column";
  pane->stretch = true;
  pane->finest = 1.5;
  if (trial.quantizer.block_rows > 1 && trial.quantizer.block_rows < pane->rows)
    pane->row_tiles = {trial.quantizer.block_rows};
  if (trial.quantizer.block_columns < pane->columns) pane->column_tiles = {trial.quantizer.block_columns};
  return pane;
}

Plot heat_map(const Trial& trial, std::string title, Quantity quantity, float range) {
  const auto pane = tensor_grid(trial, std::move(title));
  pane->merges_by = quantity == Quantity::error ? "worst |error|" : "worst";
  pane->label_length = 8;
  pane->source = [trial, quantity, range](const CellRequest& request) {
    const auto peaks =
        trial.tensor->cells(trial.quantizer, {quantity, Probe::Merge::peak}, request.window, request.backend);
    Cells cells{std::vector<Color>(peaks.size())};
    // The sign of a merged cell's worst error is chance, and would only speckle the picture.
    const bool by_size =
        quantity == Quantity::scale ||
        (quantity == Quantity::error && request.window.row_step * request.window.column_step > 1);
    parallel_for(std::ssize(peaks), 1 << 15, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i)
        cells.colors[i] = get_peak_color({peaks[i]}, range, by_size, request.theme);
    });
    for (std::size_t i = 0; request.needs_labels && i < peaks.size(); ++i) {
      const float value = Peak{peaks[i]}.value();
      const bool plain = std::abs(value) >= 0.01F && std::abs(value) < 1e5F;
      cells.labels.push_back(plain ? fmt::format("{:.{}g}", value, std::abs(value) < 1000 ? 3 : 5)
                                   : fmt::format("{:.2g}", value));
    }
    return cells;
  };
  if (quantity == Quantity::error)
    pane->merged_legend = [range](const Theme&) { return make_magnitude_legend("|error|", range); };
  pane->legend = [range, quantity](const Theme& theme) {
    if (quantity == Quantity::scale) return make_magnitude_legend("", range);
    return Legend{"", make_color_strip(65, [&](int i) { return signed_color(i / 32.0 - 1, theme); }),
                  fmt::format("−{:.3g} ", range), fmt::format("+{:.3g}", range), make_mark_swatches()};
  };
  return {pane, [trial](const Cell& cell) { return inspect_element(trial, cell.row, cell.column); }};
}

Plot histogram_plot(std::vector<std::int64_t> counts, std::string title, float range, bool is_signed) {
  constexpr int kZeroBin = Probe::kBins / 2;
  const int first_bin = is_signed ? 0 : kZeroBin;
  counts.erase(counts.begin(), counts.begin() + first_bin);
  const auto pane = std::make_shared<BarPane>(counts);
  const auto value_at = [=](double position) {
    const double value = (2 * (position + first_bin) / Probe::kBins - 1) * range;
    return is_signed ? value : std::max(value, 0.0);
  };
  pane->title = std::move(title);
  pane->column_axis = "elements, log";
  pane->logarithmic = true;
  pane->anchor = kZeroBin - first_bin;
  pane->column_label = [value_at](std::int64_t bin) {
    return fmt::format("{:.3g}", value_at(static_cast<double>(bin) + 0.5));
  };
  return {pane, [counts = std::move(counts), value_at, first_bin](const Cell& cell) {
            const auto bin = static_cast<double>(cell.column);
            const bool outer = cell.column + first_bin == 0 || cell.column + first_bin == Probe::kBins - 1;
            return Inspection{format_element_count(counts[cell.column], counts),
                              {{"from", fmt::format("{:.4g} to {:.4g}{}", value_at(bin), value_at(bin + 1),
                                                    outer ? ", and all beyond" : "")}}};
          }};
}

Plot histogram_plot(const Trial& trial, std::string title, Quantity quantity, float range, Backend& backend) {
  return histogram_plot(
      quantity == Quantity::input
          ? trial.tensor->value_histogram(range, backend)
          : trial.tensor->histogram(trial.quantizer, {quantity, Probe::Merge::peak, range}, backend),
      std::move(title), range, quantity != Quantity::scale);
}

Plot code_histogram(const Trial& trial) {
  const Quantizer& quantizer = trial.quantizer;
  const Minifloat format = quantizer.cast.format;
  // One code stands for each bin, and for both zeros. Only f16 has more codes than bins.
  std::vector<std::uint32_t> codes{0};
  const std::uint32_t last = format.max_code + (format.specials == Specials::ieee ? 1 : 0);
  for (std::uint32_t code = 1; code <= last; ++code) {
    if (quantizer.code_bin(code) != quantizer.code_bin(codes.back())) codes.push_back(code);
  }
  const auto zero = std::ssize(codes) - 1;
  std::vector<std::uint32_t> negative(codes.rbegin(), codes.rend() - 1);
  for (std::uint32_t& code : negative) code |= format.sign_bit();
  codes.insert(codes.begin(), negative.begin(), negative.end());
  std::vector<std::int64_t> counts;
  for (const std::uint32_t code : codes) counts.push_back(trial.report.codes[quantizer.code_bin(code)]);
  counts[zero] += trial.report.codes[quantizer.code_bin(format.sign_bit())];

  const auto pane = std::make_shared<BarPane>(counts);
  pane->title = "Codes";
  pane->subtitle = format_name(format);
  pane->column_axis = "elements, log";
  pane->logarithmic = true;
  pane->anchor = zero;
  pane->column_label = [codes, format](std::int64_t bar) {
    return fmt::format("{:g}", decode(format, codes[bar]));
  };
  const auto is_subnormal = [format](std::uint32_t code) {
    return format.exponent_bits > 0 && code != 0 &&
           (code & (format.sign_bit() - 1)) >> format.mantissa_bits == 0;
  };
  pane->color = [codes, is_subnormal](std::int64_t bar, const Theme& theme) {
    return codes[bar] == 0 ? theme.muted : is_subnormal(codes[bar]) ? get_categorical_color(1) : theme.accent;
  };
  pane->legend = [](const Theme& theme) {
    return Legend{"",
                  {},
                  "",
                  "",
                  {{theme.accent, "normal"}, {get_categorical_color(1), "subnormal"}, {theme.muted, "zero"}}};
  };
  return {pane, [codes, counts, quantizer](const Cell& cell) {
            const std::uint32_t code = codes[cell.column];
            Inspection inspection{format_element_count(counts[cell.column], counts)};
            inspection.bit_rows = {code_bits(quantizer, {code, decode(quantizer.cast.format, code)})};
            if (quantizer.code_bytes() > 1 && code != 0)
              inspection.lines = {{"codes", "256, from this one outwards"}};
            return inspection;
          }};
}

}  // namespace lanescope
