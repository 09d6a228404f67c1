#pragma once

#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// A layout with these mode sizes and these offsets, by 1-D index. It is plain if one is; else under one
/// swizzle; else, for a map that is linear over F2, under a chain of swizzles. Empty if it is none of those.
std::optional<ComposedLayout> fit_layout(std::span<const std::int64_t> shape,
                                         std::span<const std::int64_t> offsets);

}  // namespace lanescope
