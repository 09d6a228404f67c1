#pragma once

#include "core/scene/pane.hpp"

namespace lanescope {

/// A plot of real values, one for each column. Values that are not finite leave a gap.
class CurvePane : public Pane {
 public:
  struct Series {
    std::string label;
    std::vector<double> values;
    /// The theme's accent by default.
    Color color = 0;
  };

  /// A vertical line, at a column that may be fractional.
  struct Marker {
    std::string label;
    double column = 0;
    /// The theme's text colour by default.
    Color color = 0;
  };

  /// The labels make the legend. @pre all series have the same length, at least 1
  CurvePane(std::vector<Series> series, std::vector<Marker> markers);

  /// Bars from zero instead of lines. Bars narrower than a pixel merge into their tallest.
  bool bars = false;
  std::function<std::string(std::int64_t)> column_label = [](std::int64_t i) { return std::to_string(i); };
  std::int64_t anchor = 0;

 private:
  double left_margin() const override { return 54; }
  Point cell_size(Rect available_size, double zoom) const override;
  std::string draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                         Backend& backend) const override;

  std::vector<Series> series_;
  std::vector<Marker> markers_;
};

}  // namespace lanescope
