#pragma once

#include <functional>

#include "core/compute/backend.hpp"
#include "core/scene/palette.hpp"

namespace lanescope {

/// Where the user is looking. The centre is a fraction of the whole, so it survives a change of size.
struct Camera {
  double zoom = 1;
  Point centre{0.5, 0.5};
};

/// Where a pane's cells fall on the screen.
struct Viewport {
  /// The part of the screen that shows cells.
  Rect area;
  /// The corner of cell (0,0), which may be far outside.
  Point origin;
  double cell_width = 1;
  double cell_height = 1;

  double get_x(double column) const { return origin.x + column * cell_width; }
  double get_y(double row) const { return origin.y + row * cell_height; }
  double column_at(double x) const { return (x - origin.x) / cell_width; }
  double row_at(double y) const { return (y - origin.y) / cell_height; }
};

/// A strip of colours with a label at each end, then named swatches.
struct Legend {
  struct Swatch {
    Color color = 0;
    std::string label;
  };
  std::string title;
  std::vector<Color> strip;
  std::string low;
  std::string high;
  std::vector<Swatch> swatches;
};

/// `count` colours, from `color_at(0)` to `color_at(count - 1)`.
std::vector<Color> make_color_strip(int count, const std::function<Color(int)>& color_at);
Legend sequential_legend(std::string title, std::string low, std::string high);

/// One picture of a figure: rows x columns cells that can be zoomed, panned and pointed at.
class Pane {
 public:
  virtual ~Pane() = default;

  std::string title;
  /// Such as a layout's text; shown after the title where it fits.
  std::string subtitle;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// What the rows and columns count.
  std::string row_axis;
  std::string column_axis;
  /// Panes with the same number zoom and pan together.
  int camera = 0;
  /// Where the pane starts, and where fitting returns to.
  Camera home;
  std::function<Legend(const Theme&)> legend;

  /// @param slot the pane's fraction of the figure, margins included
  Viewport viewport(Rect slot, const Camera& view) const;
  double max_zoom(Rect slot) const;
  /// The height that the pane can use at this width; the rest is better given to others.
  virtual double useful_height(double /*width*/) const { return 1e9; }

  /// Runs on the thread that owns the backend.
  void draw(Scene& scene, Rect slot, const Camera& view, const Theme& theme, Backend& backend) const;

 protected:
  static constexpr double kTop = 26;
  static constexpr double kTickSize = 10;

  virtual double left_margin() const = 0;
  double bottom_margin() const { return legend ? 48 : 24; }
  Rect content(Rect slot) const;
  /// The size of a cell at this zoom, when zoom 1 fits the pane into `available_size`.
  virtual Point cell_size(Rect available_size, double zoom) const = 0;
  /// Draws the cells and the ticks, and returns a note for the heading, such as how cells were merged.
  virtual std::string draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                                 Backend& backend) const = 0;

  virtual Legend make_legend(const Viewport& /*view*/, const Theme& theme) const { return legend(theme); }

  /// Draws `label(i)` under column i + `position`, for as many evenly spaced columns as fit.
  void draw_column_ticks(Scene& scene, const Viewport& view, const Theme& theme, double position,
                         const std::function<std::string(std::int64_t)>& label,
                         std::int64_t anchor = 0) const;
};

/// The smallest power of two of cells that spans `pixels`.
std::int64_t cells_spanning(double pixels, double cell_size);

}  // namespace lanescope
