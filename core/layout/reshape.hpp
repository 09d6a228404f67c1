#pragma once

#include "core/layout/composed_layout.hpp"

// Operations that regroup, pick or merge the modes of a layout.

namespace lanescope {

/// @post the same map in the fewest modes
Layout coalesce(const Layout& layout);
/// Coalesces each part of the layout that is a leaf of `profile`.
Layout coalesce(const Layout& layout, const IntTuple& profile);
/// The fewest modes that give the same map past the size too, where the last mode extends.
std::vector<Mode> extending_leaves(const Layout& layout);

/// Drops the modes of stride 0, then coalesces.
Layout filter(const Layout& layout, const IntTuple& profile = 1);

Layout flatten(const Layout& layout);
/// Makes one mode of modes [begin, end).
Layout group(const Layout& layout, int begin, int end);
Layout select(const Layout& layout, const std::vector<std::int64_t>& modes);
Layout append(const Layout& layout, const Layout& mode);
Layout prepend(const Layout& layout, const Layout& mode);
/// Appends `mode` until the layout has this rank.
Layout pad_to_rank(const Layout& layout, int rank, const Layout& mode = {});
/// ((a0,b0),(a1,b1),…). @pre equal ranks
Layout zip(const Layout& a, const Layout& b);

/// Keeps the modes where the coordinate has `_`, and the offset of the others, as slicing a tensor does.
ComposedLayout slice(const ComposedLayout& layout, const IntTuple& coordinate);
/// Fails unless every integer of the coordinate lies inside its mode.
void check_coordinate(const IntTuple& shape, const IntTuple& coordinate);

}  // namespace lanescope
