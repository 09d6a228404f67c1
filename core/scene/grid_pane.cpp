#include "core/scene/grid_pane.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lanescope {
namespace {

constexpr double kSmallestLabel = 6;
constexpr std::int64_t kMaxSummaryCells = std::int64_t{1} << 21;

struct Range {
  std::int64_t first;
  std::int64_t count;
};

/// The cells of `step` elements that cover positions [from, to) of an axis.
Range covering(double from, double to, std::int64_t extent, std::int64_t step) {
  const auto cell_at = [&](double position) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::min(position, 0x1p62)), 0, extent - 1) /
           step;
  };
  return {cell_at(from) * step, std::min<std::int64_t>(cell_at(to) - cell_at(from) + 1, 1 << 14)};
}

void draw_labels(Scene& scene, const Viewport& view, const SamplingGrid& window, const Cells& cells,
                 double size) {
  const double alpha = (size - kSmallestLabel) / 1.5 + 0.35;
  for (std::int64_t i = 0; i < std::ssize(cells.labels); ++i) {
    const std::string& label = cells.labels[i];
    if (label.empty()) continue;
    const std::int64_t row = window.first_row + i / window.columns;
    const Point at{view.get_x(static_cast<double>(window.first_column + i % window.columns) + 0.5),
                   view.get_y(static_cast<double>(row) + 0.5)};
    const Color text_color = with_alpha(get_contrast_color(cells.colors[i]), alpha);
    const std::size_t cut = label.find('\n');
    const double rise = cut == std::string::npos ? 0 : 0.56 * size;
    scene.add(Text{{at.x, at.y - rise}, label.substr(0, cut), text_color, size, Align::centre, Face::mono});
    if (rise > 0)
      scene.add(
          Text{{at.x, at.y + rise}, label.substr(cut + 1), text_color, size, Align::centre, Face::mono});
  }
}

}  // namespace

CellSource sample_cells(std::function<Color(std::int64_t, std::int64_t, const Theme&)> color,
                        std::function<std::string(std::int64_t, std::int64_t)> label) {
  return [color = std::move(color), label = std::move(label)](const CellRequest& request) {
    const SamplingGrid& window = request.window;
    Cells cells;
    for (std::int64_t r = 0; r < window.rows; ++r) {
      for (std::int64_t c = 0; c < window.columns; ++c) {
        const std::int64_t row = window.first_row + r * window.row_step;
        const std::int64_t column = window.first_column + c * window.column_step;
        cells.colors.push_back(color(row, column, request.theme));
        if (request.needs_labels && label) cells.labels.push_back(label(row, column));
      }
    }
    return cells;
  };
}

double GridPane::left_margin() const {
  return std::max(text_width(row_label(rows - 1), kTickSize) + 8, 26.0);
}

double GridPane::useful_height(double width) const {
  if (stretch) return Pane::useful_height(width);
  return kTop + bottom_margin() +
         cell_size({0, 0, std::max(width - left_margin(), 8.0), 1e9}, 1).y * static_cast<double>(rows);
}

Point GridPane::cell_size(Rect available_size, double zoom) const {
  Point fit{available_size.width / static_cast<double>(columns),
            available_size.height / static_cast<double>(rows)};
  if (!stretch) {
    // Cells leave the square only as far as helps their labels, or keeps a thin grid visible.
    const double side = std::min({fit.x, fit.y, 56.0});
    fit = {std::min(fit.x, std::max({side, std::min(7.5 * label_length + 6, 3 * side),
                                     48.0 / static_cast<double>(columns)})),
           std::min(fit.y, std::max({side, std::min(30.0, 2 * side), 48.0 / static_cast<double>(rows)}))};
  }
  const double grown = std::min(fit.x, fit.y) * zoom;
  return {std::max(fit.x, grown), std::max(fit.y, grown)};
}

Legend GridPane::make_legend(const Viewport& view, const Theme& theme) const {
  const bool merged =
      cells_spanning(finest, view.cell_height) > 1 || cells_spanning(finest, view.cell_width) > 1;
  return merged && merged_legend ? merged_legend(theme) : legend(theme);
}

std::vector<Color> GridPane::summarized(const CellRequest& request) const {
  const SamplingGrid& part = request.window;
  const SamplingGrid whole{0,
                           0,
                           ceil_div(rows, part.row_step),
                           ceil_div(columns, part.column_step),
                           part.row_step,
                           part.column_step};
  if (merges_by.empty() || whole.rows > kMaxSummaryCells / whole.columns) return source(request).colors;
  if (summary_.window != whole || summary_.dark != request.theme.dark) {
    summary_ = {whole, request.theme.dark, source({whole, false, request.theme, request.backend}).colors};
  }
  std::vector<Color> colors;
  colors.reserve(part.cells());
  for (std::int64_t r = 0; r < part.rows; ++r) {
    const auto start = summary_.colors.begin() + (part.first_row / part.row_step + r) * whole.columns +
                       part.first_column / part.column_step;
    colors.insert(colors.end(), start, start + part.columns);
  }
  return colors;
}

void GridPane::draw_borders(Scene& scene, const Viewport& view, const SamplingGrid& window,
                            const Theme& theme) const {
  const auto rule = [&](bool is_horizontal, std::int64_t period, Color color, double width) {
    const std::int64_t first = is_horizontal ? window.first_row : window.first_column;
    const std::int64_t count =
        is_horizontal ? window.rows * window.row_step : window.columns * window.column_step;
    const std::int64_t last = first + std::min(count, (is_horizontal ? rows : columns) - first) - 1;
    for (std::int64_t i = first / period + 1; i <= last / period; ++i) {
      const auto position = static_cast<double>(i * period);
      const double at = std::round((is_horizontal ? view.get_y(position) : view.get_x(position)) - width / 2);
      scene.add(Box{is_horizontal ? Rect{view.area.x, at, view.area.width, width}
                                  : Rect{at, view.area.y, width, view.area.height},
                    color});
    }
  };
  for (const bool is_horizontal : {true, false}) {
    const double cell = is_horizontal ? view.cell_height : view.cell_width;
    if (cell >= 7) rule(is_horizontal, 1, with_alpha(theme.background, std::min(0.5, cell / 40)), 1);
  }
  for (const bool is_horizontal : {true, false}) {
    const std::vector<std::int64_t>& tiles = is_horizontal ? row_tiles : column_tiles;
    for (const std::int64_t& period : tiles) {
      const double spacing =
          static_cast<double>(period) * (is_horizontal ? view.cell_height : view.cell_width);
      const bool outermost = &period == &tiles.back();
      if (spacing >= 18)
        rule(is_horizontal, period, with_alpha(is_sparse ? theme.muted : 0xFF10141A, outermost ? 0.9 : 0.5),
             outermost && spacing >= 40 ? 2 : 1);
    }
  }
}

std::string GridPane::draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                                 Backend& backend) const {
  const Rect& area = view.area;
  const std::int64_t row_step = cells_spanning(finest, view.cell_height);
  const std::int64_t column_step = cells_spanning(finest, view.cell_width);
  const Range row_range = covering(view.row_at(area.y), view.row_at(area.bottom()), rows, row_step);
  const Range is_horizontal =
      covering(view.column_at(area.x), view.column_at(area.right()), columns, column_step);
  const SamplingGrid window{row_range.first, is_horizontal.first, row_range.count, is_horizontal.count,
                            row_step,        column_step};
  const bool merged = row_step > 1 || column_step > 1;
  const double label_size =
      std::floor(2 * std::min({13.0, (view.cell_height - 2) / (1.15 * label_lines),
                               (view.cell_width - 2) / (kCharacterWidth * std::max(label_length, 1))})) /
      2;
  const CellRequest request{window, !merged && label_length > 0 && label_size >= kSmallestLabel, theme,
                            backend};
  const Cells cells = merged ? Cells{summarized(request)} : source(request);

  scene.add(Clip{area});
  scene.add(Raster{
      {view.get_x(static_cast<double>(is_horizontal.first)), view.get_y(static_cast<double>(row_range.first)),
       static_cast<double>(is_horizontal.count) * static_cast<double>(column_step) * view.cell_width,
       static_cast<double>(row_range.count) * static_cast<double>(row_step) * view.cell_height},
      static_cast<int>(is_horizontal.count),
      static_cast<int>(row_range.count),
      cells.colors});
  draw_borders(scene, view, window, theme);
  draw_labels(scene, view, window, cells, label_size);
  if (decorate) decorate(scene, view, theme);
  scene.add(Clip{});
  scene.add(Box{area, 0, theme.rule});

  draw_column_ticks(scene, view, theme, 0.5, column_label);
  const std::int64_t step = cells_spanning(view.cell_height >= 13 ? 13 : 24, view.cell_height);
  const Range ticks = covering(view.row_at(area.y), view.row_at(area.bottom()), rows, step);
  for (std::int64_t i = 0; i < ticks.count; ++i) {
    const std::int64_t row = ticks.first + i * step;
    const double y = view.get_y(static_cast<double>(row) + 0.5);
    if (y >= area.y && y <= area.bottom())
      scene.add(Text{{area.x - 5, y}, row_label(row), theme.muted, kTickSize, Align::right, Face::mono});
  }
  if (!merged && labels_are.empty()) return "";
  if (!merged) return (request.needs_labels ? "numbers are " : "zoom in for ") + labels_are;
  return fmt::format("{} each {}x{}",
                     merges_by.empty() ? "sampled: first of" : "merged: " + merges_by + " of",
                     std::min(row_step, rows), std::min(column_step, columns));
}

}  // namespace lanescope
