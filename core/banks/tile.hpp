#pragma once

#include "core/arch/element_type.hpp"
#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// A layout in memory, with the offset of every element at hand. Its base address is taken to be aligned.
struct Tile {
  /// Several times what any GPU's shared memory holds.
  static constexpr std::int64_t kMaxSize = std::int64_t{1} << 20;

  /// Fails on a layout that is too large or has a negative offset.
  Tile(ComposedLayout layout_in_elements, ElementType element_type);

  /// Of the byte that holds the element with this 1-D index.
  std::int64_t address(std::int64_t index) const { return offsets[index] * type.bits / 8; }
  /// From offset 0 to the end of the last element.
  std::int64_t bytes() const { return bytes_up_to(maximum); }
  std::int64_t bytes_up_to(std::int64_t offset) const { return ceil_div((offset + 1) * type.bits, 8); }
  /// The step in the 1-D index that moves along a top-level mode.
  std::int64_t index_step(int mode) const;

  ComposedLayout layout;
  ElementType type;
  /// The size of each top-level mode.
  std::vector<std::int64_t> extents;
  /// The top-level mode whose neighbours are closest in memory, swizzles aside.
  int contiguous = 0;
  /// By 1-D index.
  std::vector<std::int64_t> offsets;
  std::int64_t maximum = 0;
};

/// The layout without the swizzles and offsets that are applied last.
ComposedLayout unswizzled(const ComposedLayout& layout);

}  // namespace lanescope
