#pragma once

#include <limits>
#include <type_traits>

#include "core/arch/target.hpp"
#include "core/element/minifloat.hpp"

namespace lanescope {

enum class ReduceOp : std::uint8_t { sum, min, max, absmax };

/// A number as the type that arithmetic on it is done in.
template <class T>
LANESCOPE_HD auto widened(T x) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_float(x);
  } else {
    return x;
  }
}

/// The result of a reduction as it is stored: every NaN becomes the positive quiet one.
template <class T>
LANESCOPE_HD T reduction_result(T x) {
  if constexpr (std::is_same_v<T, Half>) {
    return is_nan(to_float(x)) ? Half{0x7E00} : x;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x) ? std::numeric_limits<T>::quiet_NaN() : x;
  } else {
    return x;
  }
}

/// Integer sums wrap round. Min and Max keep an operand by `<` alone, as CUB's do, so their result with
/// a NaN depends on the order. Abs-max keeps the operand of larger magnitude, and NaN over any other.
template <ReduceOp Op>
struct Combine {
  template <class T>
  LANESCOPE_HD T operator()(T a, T b) const {
    if constexpr (Op == ReduceOp::min) {
      return widened(a) < widened(b) ? a : b;
    } else if constexpr (Op == ReduceOp::max) {
      return widened(a) < widened(b) ? b : a;
    } else if constexpr (Op == ReduceOp::absmax) {
      // Negated magnitudes, as the most negative integer has no positive one.
      const auto x = widened(a) > 0 ? -widened(a) : widened(a);
      const auto y = widened(b) > 0 ? -widened(b) : widened(b);
      return (y < x || y != y) ? b : a;  // NOLINT(misc-redundant-expression): the test for NaN
    } else if constexpr (std::is_integral_v<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
    } else if constexpr (std::is_same_v<T, Half>) {
      return to_half(to_float(a) + to_float(b));
    } else {
      return a + b;
    }
  }
};

/// A device reduction works in tiles: each thread folds kTileItems values that lie kTileThreads apart,
/// and a block reduction joins the threads. The tiles' results are reduced again until one is left.
constexpr int kTileThreads = 256;
constexpr int kTileItems = 32;

}  // namespace lanescope
