#include "core/scene/curve_pane.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanescope {
namespace {

/// A vertical axis that takes in zero and every finite value.
struct Axis {
  Rect area;
  double low = 0;
  double high = 0;

  double get_y(double value) const { return area.bottom() - (value - low) / (high - low) * area.height; }

  void draw(Scene& scene, const Theme& theme, double tick_size) const {
    const double requested = (high - low) / std::max(area.height / 30, 1.0);
    const double decade = std::pow(10, std::floor(std::log10(requested)));
    const double step = decade * (requested <= 2 * decade ? 2 : requested <= 5 * decade ? 5 : 10);
    for (auto tick = static_cast<int>(std::ceil(low / step)); tick * step <= high; ++tick) {
      const double y = std::round(get_y(tick * step));
      scene.add(Box{{area.x, y, area.width, 1}, theme.rule});
      scene.add(Text{{area.x - 5, y},
                     fmt::format("{:.5g}", tick * step),
                     theme.muted,
                     tick_size,
                     Align::right,
                     Face::mono});
    }
  }
};

void draw_bars(Scene& scene, const Viewport& view, const Axis& axis, const std::vector<double>& values,
               Color color) {
  const std::int64_t merged = cells_spanning(1, view.cell_width);
  const auto first = std::max<std::int64_t>(static_cast<std::int64_t>(view.column_at(view.area.x)), 0);
  for (std::int64_t i = first / merged * merged; i < std::ssize(values); i += merged) {
    const double left = std::round(view.get_x(static_cast<double>(i)));
    if (left > view.area.right()) break;
    const double tallest =
        *std::max_element(values.begin() + i, values.begin() + std::min(i + merged, std::ssize(values)));
    if (!(tallest > 0) || !std::isfinite(tallest)) continue;
    const double height = std::max(axis.get_y(0) - axis.get_y(tallest), 1.5);
    const double width = std::round(view.get_x(static_cast<double>(i + merged))) - left;
    scene.add(Box{{left, axis.get_y(0) - height, width - (width >= 5 ? 1 : 0), height}, color});
  }
}

/// A scene has only boxes, so a line is a box for each pixel across.
void draw_line(Scene& scene, const Viewport& view, const Axis& axis, const std::vector<double>& values,
               Color color) {
  const auto y_at = [&](double x) {
    const double position = view.column_at(x) - 0.5;
    if (position < 0 || position >= static_cast<double>(values.size() - 1)) return std::nan("");
    const auto i = static_cast<std::size_t>(position);
    return axis.get_y(values[i] + (values[i + 1] - values[i]) * (position - std::floor(position)));
  };
  for (int pixel = 0; pixel < view.area.width; ++pixel) {
    const double x = view.area.x + pixel;
    const double from = y_at(x);
    const double to = y_at(x + 1);
    if (std::isfinite(from + to))
      scene.add(Box{{x, std::min(from, to) - 1, 1.5, std::abs(to - from) + 2}, color});
  }
  for (std::size_t i = 0; view.cell_width >= 9 && i < values.size(); ++i) {
    if (std::isfinite(values[i]))
      scene.add(
          Box{{view.get_x(static_cast<double>(i) + 0.5) - 2.5, axis.get_y(values[i]) - 2.5, 5, 5}, color});
  }
}

}  // namespace

CurvePane::CurvePane(std::vector<Series> series, std::vector<Marker> markers)
    : series_(std::move(series)), markers_(std::move(markers)) {
  columns = std::ssize(series_.front().values);
  std::vector<Legend::Swatch> swatches;
  for (const Series& one : series_) swatches.push_back({one.color, one.label});
  for (const Marker& marker : markers_) swatches.push_back({marker.color, marker.label});
  legend = [swatches, series_count = series_.size()](const Theme& theme) {
    Legend result;
    for (std::size_t i = 0; i < swatches.size(); ++i) {
      const Color usual = i < series_count ? theme.accent : theme.text;
      result.swatches.push_back({swatches[i].color ? swatches[i].color : usual, swatches[i].label});
    }
    return result;
  };
}

Point CurvePane::cell_size(Rect available_size, double zoom) const {
  return {available_size.width / static_cast<double>(columns) * zoom, available_size.height};
}

std::string CurvePane::draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                                  Backend& /*backend*/) const {
  Axis axis{view.area};
  for (const Series& one : series_) {
    for (const double value : one.values) {
      if (!std::isfinite(value)) continue;
      axis.low = std::min(axis.low, 1.08 * value);
      axis.high = std::max(axis.high, 1.08 * value);
    }
  }
  if (axis.high == axis.low) axis.high = 1;
  scene.add(Box{view.area, theme.empty});
  axis.draw(scene, theme, kTickSize);
  scene.add(Clip{view.area});
  for (const Series& one : series_)
    (bars ? draw_bars : draw_line)(scene, view, axis, one.values, one.color ? one.color : theme.accent);
  for (const Marker& marker : markers_) {
    // Earlier markers are wider, so that two at one position both show.
    const double width = &marker == &markers_.back() ? 1 : 3;
    scene.add(Box{
        {std::round(view.get_x(marker.column + 0.5)) - (width - 1) / 2, view.area.y, width, view.area.height},
        marker.color ? marker.color : theme.text});
  }
  scene.add(Clip{});
  draw_column_ticks(scene, view, theme, 0.5, column_label, anchor);
  const std::int64_t merged = cells_spanning(1, view.cell_width);
  return bars && merged > 1 ? fmt::format("merged: tallest of {}", merged) : "";
}

}  // namespace lanescope
