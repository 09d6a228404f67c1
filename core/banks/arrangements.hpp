#pragma once

#include "core/banks/tile.hpp"

// The unswizzled layouts that the solver starts from. Each keeps the tile's coordinates.

namespace lanescope {

/// The tile's elements in the same order, with no gaps and no swizzle.
Layout packed(const Tile& tile);

/// The elements of `packed` before the first that leaves the contiguous mode.
std::int64_t row_length(const Tile& tile);

/// `packed`, with `padding` unused elements after each row.
Layout padded(const Tile& tile, std::int64_t padding);

/// The row widths, in bytes, of the swizzle modes of TMA and wgmma.
constexpr int kHardwareModes[] = {32, 64, 128};

/// The layout in which TMA writes this tile in a mode, and wgmma reads it: slabs whose rows have
/// `mode_bytes`, under the mode's swizzle. Empty if the tile is no whole number of 8-row atoms.
std::optional<ComposedLayout> hardware_layout(const Tile& tile, int mode_bytes);

/// The swizzle mode that a layout is in, in bytes; 0 for none.
int hardware_mode(const ComposedLayout& layout, int element_bits);

}  // namespace lanescope
