#pragma once

#include "core/scene/pane.hpp"

namespace lanescope {

/// A colour for each cell of a window, and a label for each if asked. A label may have two lines.
struct Cells {
  std::vector<Color> colors;
  std::vector<std::string> labels;
};

struct CellRequest {
  SamplingGrid window;
  bool needs_labels = false;
  const Theme& theme;
  Backend& backend;
};

using CellSource = std::function<Cells(const CellRequest&)>;

/// A source that shows the first element of each cell.
CellSource sample_cells(std::function<Color(std::int64_t row, std::int64_t column, const Theme&)> color,
                        std::function<std::string(std::int64_t row, std::int64_t column)> label = {});

/// A grid of coloured cells. Its cost follows the pixels: it asks only for the cells that it can show.
class GridPane : public Pane {
 public:
  CellSource source;
  /// How the source merges elements into a cell, such as "largest"; empty if it samples them.
  std::string merges_by;
  /// Replaces `legend` while cells are merged, for a source whose merged colours mean something else.
  std::function<Legend(const Theme&)> merged_legend;
  /// The longest line of a label, and the number of lines; no labels if 0.
  int label_length = 0;
  int label_lines = 1;
  /// What the labels stand for, such as "lanes", if the pane is to say so.
  std::string labels_are;
  /// Heavier borders fall at multiples of these, from the innermost tile outwards.
  std::vector<std::int64_t> row_tiles;
  std::vector<std::int64_t> column_tiles;
  /// Most cells are empty, so the borders must show on the theme's ground.
  bool is_sparse = false;
  /// Fill the slot, as a heat map does, instead of keeping cells near square.
  bool stretch = false;
  /// The smallest cell to ask for, in pixels; raise it for a costly source.
  double finest = 1;
  /// Ticks; the index by default.
  std::function<std::string(std::int64_t)> row_label = [](std::int64_t i) { return std::to_string(i); };
  std::function<std::string(std::int64_t)> column_label = [](std::int64_t i) { return std::to_string(i); };

  /// Draws over the cells, such as arrows between them.
  std::function<void(Scene&, const Viewport&, const Theme&)> decorate;

  double useful_height(double width) const override;

 private:
  double left_margin() const override;
  Point cell_size(Rect available_size, double zoom) const override;
  std::string draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                         Backend& backend) const override;

  Legend make_legend(const Viewport& view, const Theme& theme) const override;

  std::vector<Color> summarized(const CellRequest& request) const;
  void draw_borders(Scene& scene, const Viewport& view, const SamplingGrid& window, const Theme& theme) const;

  /// The whole grid at the last coarse level, so that panning does not read the data again.
  struct Summary {
    SamplingGrid window;
    bool dark = false;
    std::vector<Color> colors;
  };
  mutable Summary summary_;
};

}  // namespace lanescope
