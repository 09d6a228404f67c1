#include "core/scene/bar_pane.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanescope {
namespace {

/// "250", "12k", "1.5M".
std::string short_count(double count) {
  constexpr std::array kSuffixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t unit = 0;
  for (; count >= 1000 && unit + 1 < kSuffixes.size(); ++unit) count /= 1000;
  return fmt::format("{:.3g}{}", count, kSuffixes.at(unit));
}

/// The smallest of 1, 2, 5, 10, 20, … that is at least `requested`.
double round_step(double requested) {
  const double decade = std::pow(10, std::floor(std::log10(std::max(requested, 1.0))));
  return decade * (requested <= decade ? 1 : requested <= 2 * decade ? 2 : requested <= 5 * decade ? 5 : 10);
}

}  // namespace

BarPane::BarPane(std::vector<std::int64_t> counts) : counts_(std::move(counts)) {
  if (counts_.empty()) counts_.push_back(0);
  columns = std::ssize(counts_);
}

Point BarPane::cell_size(Rect available_size, double zoom) const {
  return {available_size.width / static_cast<double>(columns) * zoom, available_size.height};
}

std::string BarPane::draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                                Backend& /*backend*/) const {
  const Rect& area = view.area;
  const double top = 1.06 * std::max({static_cast<double>(std::ranges::max(counts_)), minimum_top, 1.0});
  const auto get_height = [&](double count) {
    return area.height * (logarithmic ? std::log1p(count) / std::log1p(top) / 1.04 : count / top);
  };
  scene.add(Box{area, theme.empty});
  const double levels = std::max(area.height / 30, 1.0);
  const double step = logarithmic ? std::pow(10, std::max(std::ceil(std::log10(top) / levels), 1.0))
                                  : round_step(top / levels);
  double level = logarithmic ? 1 : 0;
  while (level <= top) {
    const double y = std::round(area.bottom() - get_height(level));
    scene.add(Box{{area.x, y, area.width, 1}, theme.rule});
    scene.add(Text{{area.x - 5, y}, short_count(level), theme.muted, kTickSize, Align::right, Face::mono});
    level = logarithmic ? level * step : level + step;
  }

  scene.add(Clip{area});
  const std::int64_t merged = cells_spanning(1, view.cell_width);
  const auto first =
      std::max<std::int64_t>(static_cast<std::int64_t>(view.column_at(area.x)), 0) / merged * merged;
  for (std::int64_t i = first; i < columns && view.get_x(static_cast<double>(i)) < area.right();
       i += merged) {
    const auto tallest =
        std::max_element(counts_.begin() + i, counts_.begin() + std::min(i + merged, columns));
    if (*tallest <= 0) continue;
    const double height = std::max(get_height(static_cast<double>(*tallest)), 1.5);
    const double left = std::round(view.get_x(static_cast<double>(i)));
    const double width =
        std::round(view.get_x(static_cast<double>(i + merged))) - left - (view.cell_width >= 5 ? 1 : 0);
    scene.add(Box{{left, area.bottom() - height, width, height},
                  color ? color(tallest - counts_.begin(), theme) : theme.accent});
  }
  if (reference)
    scene.add(Box{{area.x, std::round(area.bottom() - get_height(*reference)), area.width, 1}, theme.text});
  scene.add(Clip{});
  draw_column_ticks(scene, view, theme, 0.5, column_label, anchor);
  return merged > 1 ? fmt::format("merged: tallest of each {}", merged) : "";
}

}  // namespace lanescope
