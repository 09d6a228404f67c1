#pragma once

#include "core/element/bits.hpp"

namespace lanescope {

/// Leading zero bits; clz(0) is 32.
LANESCOPE_HD int clz(std::uint32_t x) {
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(x));
#else
  return std::countl_zero(x);
#endif
}

/// ceil(log2 x). @pre x >= 1
LANESCOPE_HD int find_log2(std::uint32_t x) { return 32 - clz(x - 1); }

/// The high word of the 64-bit product.
LANESCOPE_HD std::uint32_t umulhi(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}

template <class T>
struct QuotientRemainder {
  T quotient;
  T remainder;
};

/// Division by multiplication. Exact for divisors and dividends below `kLimit`, silently wrong beyond.
struct FastDivmod {
  static constexpr std::uint32_t kLimit = 1U << 31;

  std::uint32_t divisor = 1;
  std::uint32_t multiplier = 0;
  std::uint32_t shift = 0;

  FastDivmod() = default;

  /// A divisor of 1 needs no multiplier or shift, and leaves both 0. @pre d >= 1
  LANESCOPE_HD explicit FastDivmod(std::uint32_t d) : divisor(d) {
    if (d == 1) return;
    const int p = 31 + find_log2(d);
    multiplier = static_cast<std::uint32_t>(((std::uint64_t{1} << p) + d - 1) / d);
    shift = p - 32;
  }

  LANESCOPE_HD QuotientRemainder<std::uint32_t> operator()(std::uint32_t n) const {
    const std::uint32_t quotient = select(divisor == 1, n, umulhi(n, multiplier) >> shift);
    return {quotient, n - quotient * divisor};
  }

  /// Whether the quotient of `n` is the true one, found without dividing.
  LANESCOPE_HD bool is_right_for(std::uint32_t n) const {
    return n - std::uint64_t{(*this)(n).quotient} * divisor < divisor;
  }
};

/// Truncating division that is right for all 64-bit dividends, and uses FastDivmod where that is exact.
struct IndexDivmod {
  std::int64_t divisor = 1;
  FastDivmod fast;

  IndexDivmod() = default;

  /// @pre d >= 1
  LANESCOPE_HD explicit IndexDivmod(std::int64_t d)
      : divisor(d), fast(d < FastDivmod::kLimit ? static_cast<std::uint32_t>(d) : 1) {}

  LANESCOPE_HD QuotientRemainder<std::int64_t> operator()(std::int64_t n) const {
    if (static_cast<std::uint64_t>(n | divisor) >= FastDivmod::kLimit) return {n / divisor, n % divisor};
    const auto result = fast(static_cast<std::uint32_t>(n));
    return {result.quotient, result.remainder};
  }
};

}  // namespace lanescope
