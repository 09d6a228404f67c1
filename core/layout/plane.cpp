#include "core/layout/plane.hpp"

#include "core/base/error.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {

FlatLayout Plane::flat() const {
  FlatLayout result;
  int used = 0;
  const auto store = [&](const std::vector<Mode>& leaves) {
    if (used + leaves.size() > FlatLayout::kMaxModes) {
      fail("the composed layouts have more than {} modes together", FlatLayout::kMaxModes);
    }
    const int begin = used;
    for (const Mode& leaf : leaves) result.modes[used++] = {IndexDivmod(leaf.extent), leaf.stride};
    return FlatLayout::Modes{begin, used};
  };
  result.row_modes = store(coalesce(row_modes).leaves());
  result.column_modes = store(coalesce(column_modes).leaves());
  result.base = base;
  for (const Stage& stage : layout.stages()) {
    FlatLayout::Stage& flat_stage = result.stages[result.stage_count++];
    flat_stage.offset = stage.offset;
    if (const Swizzle* swizzle = stage.swizzle()) {
      flat_stage.swizzle = swizzle->xor_shift();
    } else {
      flat_stage.outer = store(extending_leaves(std::get<Layout>(stage.outer)));
    }
  }
  return result;
}

Plane index_order_plane(const ComposedLayout& layout) {
  constexpr std::int64_t kColumns = 1024;
  std::vector<Mode> column_modes;
  std::vector<Mode> row_modes;
  std::int64_t columns = 1;
  const Layout merged = coalesce(layout.inner());
  for (const Mode& leaf : merged.leaves()) {
    if (columns >= kColumns || !row_modes.empty()) {
      row_modes.push_back(leaf);
      continue;
    }
    // The smallest divisor of the extent that fills a row, if one is near.
    std::int64_t part = min_value(ceil_div(kColumns, columns), leaf.extent);
    while (leaf.extent % part != 0) part = part < 8 * kColumns ? part + 1 : leaf.extent;
    column_modes.push_back({part, leaf.stride});
    columns *= part;
    if (part < leaf.extent) row_modes.push_back({leaf.extent / part, leaf.stride * part});
  }
  return {layout, Layout::of_leaves(row_modes), Layout::of_leaves(column_modes)};
}

}  // namespace lanescope
