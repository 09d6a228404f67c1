#pragma once

#include <optional>
#include <vector>

#include "core/layout/swizzle.hpp"

namespace lanescope {

/// Find a map of offsets, invertible and linear over F2, that keeps the bits below `low` and gives each
/// difference a set bit in [low, high). Two offsets that differ by it then fall in different banks.
struct XorProblem {
  int low = 0;
  int high = 0;
  /// The bits of an offset.
  int width = 0;
  /// Distinct, not zero, and already shifted right by `low`.
  std::vector<std::uint32_t> differences;
};

struct XorResult {
  /// Swizzles in the order that they apply.
  std::optional<std::vector<Swizzle>> chain;
  /// Whether the lack of a chain proves that there is none. The work is bounded, and the problem is NP-hard.
  bool exhausted = false;
};

/// The shortest chain among those found. The same problem always gives the same result.
/// @pre high - low <= 5, width - low <= 32
XorResult search_xor(const XorProblem& problem);

}  // namespace lanescope
