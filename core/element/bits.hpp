#pragma once

// Everything in core/element is branch-free scalar code that both the CPU and the GPU compile.

#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define LANESCOPE_HD __host__ __device__ __forceinline__
#else
#define LANESCOPE_HD [[gnu::always_inline]] inline
#endif

namespace lanescope {

constexpr std::uint32_t kSignBit = 0x80000000;
constexpr std::uint32_t kInfinityBits = 0x7F800000;
constexpr std::uint32_t kNanBits = 0x7FC00000;

LANESCOPE_HD std::uint32_t to_bits(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  return std::bit_cast<std::uint32_t>(value);
#endif
}

LANESCOPE_HD float from_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  return std::bit_cast<float>(bits);
#endif
}

/// The bits without the sign. They order like the magnitudes, with NaN above infinity.
LANESCOPE_HD std::uint32_t magnitude_bits(float value) { return to_bits(value) & ~kSignBit; }
LANESCOPE_HD bool is_finite(float value) { return magnitude_bits(value) < kInfinityBits; }
LANESCOPE_HD bool is_nan(float value) { return magnitude_bits(value) > kInfinityBits; }

/// && and || without their branches.
LANESCOPE_HD bool both(bool a, bool b) { return a & b; }
LANESCOPE_HD bool either(bool a, bool b) { return a | b; }

/// `condition ? a : b`. On the CPU a mask, which vectorises on AVX2 where the branch does not.
LANESCOPE_HD std::uint32_t select(bool condition, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return condition ? a : b;
#else
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return (a & mask) | (b & ~mask);
#endif
}

LANESCOPE_HD float select(bool condition, float a, float b) {
  return from_bits(select(condition, to_bits(a), to_bits(b)));
}

/// Processors disagree on the sign and payload of a NaN result, so results that are kept get this one.
LANESCOPE_HD float canonical(float x) { return select(is_nan(x), from_bits(kNanBits), x); }

template <class T>
LANESCOPE_HD constexpr T min_value(T a, T b) {
  return b < a ? b : a;
}

template <class T>
LANESCOPE_HD constexpr T max_value(T a, T b) {
  return a < b ? b : a;
}

/// @pre a >= 0, b > 0
LANESCOPE_HD constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace lanescope
