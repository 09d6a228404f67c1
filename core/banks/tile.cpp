#include "core/banks/tile.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/layout/facts.hpp"

namespace lanescope {

Tile::Tile(ComposedLayout layout_in_elements, ElementType element_type)
    : layout(std::move(layout_in_elements)), type(element_type), extents(layout.shape().mode_sizes()) {
  if (extents.empty()) fail("the layout has no modes");
  if (layout.size() > kMaxSize) {
    fail(
        "the layout has {} elements, and at most {} can be checked; give one tile of it, with the same "
        "strides",
        format_integer(layout.size()), format_integer(kMaxSize));
  }
  offsets = all_offsets(layout);
  const auto [low, high] = std::ranges::minmax_element(offsets);
  if (*low < 0) {
    fail("element {} has offset {}, which is before the start of memory",
         format_coordinate(low - offsets.begin(), layout.shape()), *low);
  }
  if (*high >> 48 != 0) fail("the offset {} is past the end of any memory", format_integer(*high));
  maximum = *high;

  const ComposedLayout plain = unswizzled(layout);
  std::int64_t closest = std::numeric_limits<std::int64_t>::max();
  for (int mode = 0; mode < std::ssize(extents); ++mode) {
    const std::int64_t distance = extents[mode] > 1 ? std::abs(plain(index_step(mode)) - plain(0)) : 0;
    if (distance == 0 || distance >= closest) continue;
    closest = distance;
    contiguous = mode;
  }
}

std::int64_t Tile::index_step(int mode) const {
  std::int64_t step = 1;
  for (int before = 0; before < mode; ++before) step *= extents[before];
  return step;
}

ComposedLayout unswizzled(const ComposedLayout& layout) {
  std::vector<Stage> stages = layout.stages();
  while (!stages.empty() && stages.back().swizzle() != nullptr) stages.pop_back();
  return {layout.inner(), std::move(stages)};
}

}  // namespace lanescope
