#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// Plain drawing data, in logical pixels from the top left. The screen, PNG and SVG all draw the same scene.

namespace lanescope {

/// 0xAARRGGBB, not premultiplied. 0 draws nothing.
using Color = std::uint32_t;

struct Point {
  double x = 0;
  double y = 0;
};

struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  bool contains(Point p) const { return p.x >= x && p.x < right() && p.y >= y && p.y < bottom(); }
};

struct Box {
  Rect rect;
  Color fill = 0;
  Color stroke = 0;
  double stroke_width = 1;
};

enum class Align : std::uint8_t { left, centre, right };
enum class Face : std::uint8_t { sans, bold, mono };

/// One line of plain text, centred vertically on `at`.
struct Text {
  Point at;
  std::string text;
  Color color = 0;
  double size = 11;
  Align align = Align::left;
  Face face = Face::sans;
};

/// Row-major opaque cells, stretched over `rect` without smoothing.
struct Raster {
  Rect rect;
  int columns = 0;
  int rows = 0;
  std::vector<Color> pixels;
};

/// Confines the shapes that follow; empty lifts that.
struct Clip {
  std::optional<Rect> rect;
};

using Shape = std::variant<Box, Text, Raster, Clip>;

struct Scene {
  double width = 0;
  double height = 0;
  Color background = 0;
  std::vector<Shape> shapes;

  template <class T>
  void add(T shape) {
    shapes.emplace_back(std::in_place_type<T>, std::move(shape));
  }
};

/// The width of a character of DejaVu Sans Mono, in ems, and a little over DejaVu Sans's average.
constexpr double kCharacterWidth = 0.602;

double text_width(std::string_view text, double size);
/// Shortened with "…" to fit.
std::string elided(std::string_view text, double size, double width);

std::string to_svg(const Scene& scene);

}  // namespace lanescope
