#pragma once

#include "core/scene/pane.hpp"

namespace lanescope {

/// A bar chart, one column for each value. Bars narrower than a pixel merge into their tallest.
class BarPane : public Pane {
 public:
  explicit BarPane(std::vector<std::int64_t> counts);

  const std::vector<std::int64_t>& counts() const { return counts_; }

  bool logarithmic = false;
  /// Ticks; the index by default. They are spaced evenly from the bar `anchor`.
  std::function<std::string(std::int64_t)> column_label = [](std::int64_t i) { return std::to_string(i); };
  std::int64_t anchor = 0;
  /// The theme's accent by default.
  std::function<Color(std::int64_t, const Theme&)> color;
  /// A level to draw a line at, such as the mean.
  std::optional<double> reference;
  /// The axis reaches at least this level.
  double minimum_top = 1;

 private:
  double left_margin() const override { return 42; }
  Point cell_size(Rect available_size, double zoom) const override;
  std::string draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                         Backend& backend) const override;

  std::vector<std::int64_t> counts_;
};

}  // namespace lanescope
