#pragma once

#include "core/numerics/trial.hpp"
#include "core/scene/bar_pane.hpp"
#include "core/scene/figure.hpp"
#include "core/scene/grid_pane.hpp"

// The pictures that the quantization views are put together from.

namespace lanescope {

/// A pane, and what to say about one of its cells.
struct Plot {
  std::shared_ptr<Pane> pane;
  std::function<Inspection(const Cell&)> inspect;
  /// Its fraction of the row's width.
  double weight = 1;
};

struct PlotRow {
  double weight = 1;
  std::vector<Plot> plots;
};

/// Every pane but the first zooms by itself. The first is camera 0 in all views, which so keep their
/// viewpoint.
std::shared_ptr<Figure> make_plot_figure(const std::vector<PlotRow>& rows);

/// The magnitude at which a picture of this quantity ends: positive and finite.
float compute_range(const Trial& trial, Quantity quantity, Backend& backend);

/// A grid of the tensor's shape, with its blocks ruled, that has no source yet.
std::shared_ptr<GridPane> tensor_grid(const Trial& trial, std::string title);
/// Zoomed out, a cell shows its worst element: NaN, then infinity, then clipped, then the largest magnitude.
Plot heat_map(const Trial& trial, std::string title, Quantity quantity, float range);
/// @param counts the result of `PiecedTensor::histogram` with this range
/// @param is_signed false leaves out the negative half of the axis
Plot histogram_plot(std::vector<std::int64_t> counts, std::string title, float range, bool is_signed = true);
Plot histogram_plot(const Trial& trial, std::string title, Quantity quantity, float range, Backend& backend);
/// The elements with each code, from the most negative value to the most positive.
Plot code_histogram(const Trial& trial);

}  // namespace lanescope
