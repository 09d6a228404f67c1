#include "core/scene/pane.hpp"

#include <algorithm>

namespace lanescope {
namespace {

void draw_legend(Scene& scene, const Legend& legend, Point at, double right, const Theme& theme) {
  const auto write = [&](const std::string& text, double gap) {
    if (text.empty()) return;
    scene.add(Text{at, elided(text, 10.5, right - at.x + 12), theme.muted, 10.5});
    at.x += text_width(text, 10.2) + gap;
  };
  write(legend.title, 8);
  if (!legend.strip.empty()) {
    write(legend.low, 5);
    const double width = std::clamp((right - at.x) / 3, 32.0, 192.0);
    scene.add(Raster{{at.x, at.y - 5, width, 10}, static_cast<int>(legend.strip.size()), 1, legend.strip});
    at.x += width + 5;
    write(legend.high, 16);
  }
  for (const Legend::Swatch& swatch : legend.swatches) {
    if (at.x + 15 > right) break;
    scene.add(Box{{at.x, at.y - 5, 10, 10}, swatch.color, theme.rule});
    at.x += 15;
    write(swatch.label, 12);
  }
}

/// The start of `length` pixels of cells in the available space: from its start if they fit, else centred on
/// `fraction`.
double placed(double start, double available_size, double length, double fraction) {
  return length <= available_size
             ? start
             : start + std::clamp(available_size / 2 - fraction * length, available_size - length, 0.0);
}

}  // namespace

std::vector<Color> make_color_strip(int count, const std::function<Color(int)>& color_at) {
  std::vector<Color> strip(count);
  for (int i = 0; i < count; ++i) strip[i] = color_at(i);
  return strip;
}

Legend sequential_legend(std::string title, std::string low, std::string high) {
  return {std::move(title), make_color_strip(64, [](int i) { return sequential(i / 63.0); }), std::move(low),
          std::move(high)};
}

std::int64_t cells_spanning(double pixels, double cell_size) {
  return std::int64_t{1} << static_cast<int>(std::clamp(std::ceil(std::log2(pixels / cell_size)), 0.0, 61.0));
}

Rect Pane::content(Rect slot) const {
  const double left = left_margin();
  return {slot.x + left, slot.y + kTop, std::max(slot.width - left, 8.0),
          std::max(slot.height - kTop - bottom_margin(), 8.0)};
}

Viewport Pane::viewport(Rect slot, const Camera& view) const {
  const Rect available_size = content(slot);
  const Point cell = cell_size(available_size, std::clamp(view.zoom, 1.0, max_zoom(slot)));
  const double width = cell.x * static_cast<double>(columns);
  const double height = cell.y * static_cast<double>(rows);
  return {{available_size.x, available_size.y, std::min(available_size.width, width),
           std::min(available_size.height, height)},
          {placed(available_size.x, available_size.width, width, view.centre.x),
           placed(available_size.y, available_size.height, height, view.centre.y)},
          cell.x,
          cell.y};
}

double Pane::max_zoom(Rect slot) const {
  // Past 2^50 a double no longer places single cells.
  const Point cell = cell_size(content(slot), 1);
  return std::clamp(160 / std::min(cell.x, cell.y), 1.0, 0x1p50);
}

void Pane::draw(Scene& scene, Rect slot, const Camera& view, const Theme& theme, Backend& backend) const {
  const Viewport port = viewport(slot, view);
  std::string note = draw_cells(scene, port, theme, backend);
  const std::string axes = row_axis.empty() ? column_axis : "↓ " + row_axis + "   → " + column_axis;
  Point at{port.area.x, slot.y + 11};
  const std::string heading = elided(title, 13, slot.right() - at.x);
  scene.add(Text{at, heading, theme.text, 12, Align::left, Face::bold});
  at.x += text_width(heading, 12.2) + 12;
  const auto with_axes = [&](const std::string& text) {
    return text.empty() ? axes : axes.empty() ? text : text + "   " + axes;
  };
  // Where space is short, "merged: tallest of each 2" gives way to the units.
  if (text_width(with_axes(note), 10) > slot.right() - at.x) note = note.substr(0, note.find(':'));
  note = elided(with_axes(note), 10, slot.right() - at.x);
  const double subtitle_width = slot.right() - at.x - text_width(note, 10.5) - 12;
  const std::string selected = elided(subtitle, 11, subtitle_width);
  scene.add(Text{at, selected, theme.muted, 11, Align::left, Face::mono});
  const double needed = at.x + text_width(selected, 11) + 12 + text_width(note, 10.5);
  scene.add(Text{{std::min(slot.right(), std::max(port.area.right(), needed)), at.y},
                 note,
                 theme.muted,
                 10.5,
                 Align::right});
  if (legend)
    draw_legend(scene, make_legend(port, theme), {port.area.x, port.area.bottom() + 35}, slot.right(), theme);
}

void Pane::draw_column_ticks(Scene& scene, const Viewport& view, const Theme& theme, double position,
                             const std::function<std::string(std::int64_t)>& label,
                             std::int64_t anchor) const {
  const auto first =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(view.column_at(view.area.x)), 0, columns - 1);
  const auto last =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(view.column_at(view.area.right())), 0, columns - 1);
  double widest = 0;
  for (const std::int64_t column : {first, first + (last - first) / 3, last})
    widest = std::max(widest, text_width(label(column), kTickSize));
  const std::int64_t step = cells_spanning(widest + 12, view.cell_width);
  for (std::int64_t i = (first - anchor) / step; i <= (last - anchor) / step; ++i) {
    const std::int64_t column = anchor + i * step;
    const double x = view.get_x(static_cast<double>(column) + position);
    if (column < 0 || x < view.area.x - 0.5 || x > view.area.right()) continue;
    const std::string text = label(column);
    const double half = text_width(text, kTickSize) / 2;
    if (x + half > view.area.right() + 14) continue;
    scene.add(Text{{x, view.area.bottom() + 11}, text, theme.muted, kTickSize, Align::centre, Face::mono});
  }
}

}  // namespace lanescope
