#pragma once

#include "core/layout/composed_layout.hpp"
#include "core/layout/tiler.hpp"

// Divisions and products. With a by-mode tiler each law holds mode by mode.

namespace lanescope {

/// How the tile modes T and the rest modes R of a result are grouped.
enum class Grouping : std::uint8_t {
  logical,  ///< ((T0,R0),(T1,R1))
  zipped,   ///< ((T0,T1),(R0,R1))
  tiled,    ///< ((T0,T1),R0,R1)
  flat,     ///< (T0,T1,R0,R1)
};

/// @post R == a o (tiler, complement(tiler)), and it covers all of `a`
Layout divide(const Layout& a, const Tiler& tiler, Grouping grouping = Grouping::logical);

/// @post R == (a, complement(a) o tiler); where the tiler is injective, the copies of `a` are disjoint
Layout product(const Layout& a, const Tiler& tiler, Grouping grouping = Grouping::logical);

/// The product with each mode of `a` inside the matching mode of `b`.
Layout blocked_product(const Layout& a, const Layout& b);
/// The product with each mode of `b` inside the matching mode of `a`.
Layout raked_product(const Layout& a, const Layout& b);

/// A blocked product that fills `shape`, with the blocks in the order of `order`.
Layout tile_to_shape(const Layout& block, const IntTuple& shape, const IntTuple& order = 0);

/// The tile at `coordinate`, after dividing by `tiler`.
ComposedLayout local_tile(const ComposedLayout& a, const Tiler& tiler, const IntTuple& coordinate);
/// The element of each tile that falls to `thread`, where `threads` maps a tile's coordinates to threads.
ComposedLayout local_partition(const ComposedLayout& a, const Layout& threads, std::int64_t thread);

}  // namespace lanescope
