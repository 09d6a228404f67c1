#pragma once

#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// The offsets at which copies of `a` fill [0, size).
/// @post R is increasing, and (filter(a), R) is injective
Layout complement(const Layout& a, std::int64_t size);
Layout complement(const ComposedLayout& a, std::int64_t size);

/// @post a(R(i)) == i for every i below R's size
Layout right_inverse(const Layout& a);
ComposedLayout right_inverse(const ComposedLayout& a);

/// @post a(R(a(i))) == a(i)
Layout left_inverse(const Layout& a);
ComposedLayout left_inverse(const ComposedLayout& a);

}  // namespace lanescope
