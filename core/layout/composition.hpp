#pragma once

#include "core/layout/tiler.hpp"

namespace lanescope {

/// Fails, with a coordinate, where no layout obeys the law.
/// @post R(i) == a(b(i)), with `a` extended along its last mode, and R's shape refines b's
Layout composition(const Layout& a, const Layout& b);

/// Mode by mode. Modes of `a` beyond the tiler's are dropped, as in CuTe.
Layout composition(const Layout& a, const Tiler& tiler);

}  // namespace lanescope
