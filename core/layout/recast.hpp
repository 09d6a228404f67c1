#pragma once

#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// The layout in elements that are `factor` times as wide. @post it covers exactly the same memory
ComposedLayout upcast(const ComposedLayout& a, std::int64_t factor);

/// The layout in elements that are `factor` times as narrow. @post it covers exactly the same memory
ComposedLayout downcast(const ComposedLayout& a, std::int64_t factor);

}  // namespace lanescope
