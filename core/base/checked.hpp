#pragma once

#include <cstdint>
#include <limits>

#include "core/base/error.hpp"

namespace lanescope {

// The most negative value counts as overflow, so that negating a checked result is always safe.

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum == std::numeric_limits<std::int64_t>::min()) {
    fail("{} + {} overflows 64 bits", a, b);
  }
  return sum;
}

inline std::int64_t checked_mul(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product == std::numeric_limits<std::int64_t>::min()) {
    fail("{} x {} overflows 64 bits", a, b);
  }
  return product;
}

}  // namespace lanescope
