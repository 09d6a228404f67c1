#include "core/banks/arrangements.hpp"

#include <algorithm>

#include "core/arch/instruction.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

Swizzle mode_swizzle(int mode_bytes, int element_bits) {
  return Swizzle(std::countr_zero(static_cast<unsigned>(mode_bytes / 16)), 4, 3).in_units(8, element_bits);
}

}  // namespace

Layout packed(const Tile& tile) { return padded(tile, 0); }

std::int64_t row_length(const Tile& tile) {
  const std::int64_t first = tile.index_step(tile.contiguous);
  std::int64_t length = 1;
  for (const IndexedMode& leaf : by_stride(tile.layout.inner())) {
    if (leaf.index_step < first || leaf.index_step >= first * tile.extents[tile.contiguous]) break;
    length *= leaf.extent;
  }
  return length;
}

Layout padded(const Tile& tile, std::int64_t padding) {
  std::vector<Mode> leaves = tile.layout.inner().leaves();
  std::vector<Mode*> order;
  for (Mode& leaf : leaves) {
    if (leaf.extent > 1) order.push_back(&leaf);
  }
  std::ranges::stable_sort(order, {}, [](const Mode* leaf) { return std::abs(leaf->stride); });
  const std::int64_t row = row_length(tile);
  std::int64_t stride = 1;
  for (Mode* leaf : order) {
    if (stride == row) stride += padding;
    leaf->stride = stride;
    stride *= leaf->extent;
  }
  return tile.layout.inner().with_leaves(leaves);
}

std::optional<ComposedLayout> hardware_layout(const Tile& tile, int mode_bytes) {
  if (tile.extents.size() < 2 || tile.contiguous > 1) return {};
  const std::int64_t width = mode_bytes * 8 / tile.type.bits;
  const std::int64_t length = tile.extents[tile.contiguous];
  const std::int64_t rows = tile.extents[1 - tile.contiguous];
  if (length % width != 0 || rows % kMatrixRows != 0) return {};
  std::vector<Layout> modes(2);
  modes[tile.contiguous] =
      length == width ? Layout(width, 1) : Layout({width, length / width}, {1, width * rows});
  modes[1 - tile.contiguous] = Layout(rows, width);
  for (int mode = 2; mode < std::ssize(tile.extents); ++mode)
    modes.emplace_back(tile.extents[mode], tile.index_step(mode));
  return ComposedLayout(mode_swizzle(mode_bytes, tile.type.bits), 0, Layout::of_modes(modes));
}

int hardware_mode(const ComposedLayout& layout, int element_bits) {
  if (layout.stages().size() != 1 || layout.rank() < 2) return 0;
  std::vector<Mode> first = coalesce(layout.inner()[0]).leaves();
  std::vector<Mode> second = coalesce(layout.inner()[1]).leaves();
  if (first.front().stride != 1) std::swap(first, second);
  const Layout by_mode = coalesce(layout.inner(), IntTuple::flat(layout.shape().mode_sizes()));
  for (const int mode_bytes : kHardwareModes) {
    const std::int64_t width = mode_bytes * 8 / element_bits;
    // Every other step must keep the position inside an atom of 8 rows.
    const auto whole_atoms = [&](const Mode& leaf) {
      return leaf.extent == 1 || leaf.stride == 1 || leaf.stride == width ||
             leaf.stride % (kMatrixRows * width) == 0;
    };
    if (layout.stages()[0] == Stage{mode_swizzle(mode_bytes, element_bits)} &&
        first.front() == Mode{width, 1} && second.front().stride == width &&
        second.front().extent % kMatrixRows == 0 && std::ranges::all_of(by_mode.leaves(), whole_atoms)) {
      return mode_bytes;
    }
  }
  return 0;
}

}  // namespace lanescope
