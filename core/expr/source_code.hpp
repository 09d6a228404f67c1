#pragma once

#include <optional>

#include "core/layout/composed_layout.hpp"

// Layouts as source code. `parse_layout` reads each but the last back to the same map.

namespace lanescope {

/// Starts the comment that gives the shape of an exported index function.
inline constexpr std::string_view kShapeComment = "// Shape: ";

std::string to_cute_cpp(const ComposedLayout& layout);
std::string to_cute_dsl(const ComposedLayout& layout);
std::string to_pycute(const ComposedLayout& layout);

/// A CUDA function from one coordinate for each top-level mode to the element offset.
std::string to_cuda_function(const ComposedLayout& layout);

/// The Triton shared-memory attribute with the same map, if there is one.
std::optional<std::string> to_triton(const ComposedLayout& layout, int element_bits);

}  // namespace lanescope
