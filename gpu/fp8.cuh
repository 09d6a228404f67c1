#pragma once

#include "core/element/quantize.hpp"

// The paired float32 to FP8 conversions of sm_89 and later. tests/checks proves them equal to
// `saturating_cast` on every input.

namespace lanescope::gpu {

enum class Fp8 : std::uint8_t { none, e4m3, e5m2 };

#if __CUDA_ARCH__ >= 890
#define LANESCOPE_FP8_ASM(...) asm(__VA_ARGS__)
constexpr bool kHasFp8 = true;
#else
#define LANESCOPE_FP8_ASM(...)
constexpr bool kHasFp8 = false;
#endif

/// The conversion that gives this quantizer's codes, if one does.
inline Fp8 fp8_conversion(const Quantizer& quantizer) {
  const Cast& cast = quantizer.cast;
  if (cast.keep != ~kSignBit || cast.ties_away != 0 || !quantizer.saturates()) return Fp8::none;
  if (quantizer.limit != decode(cast.format, cast.format.max_code)) return Fp8::none;
  return cast.format == kE4m3 ? Fp8::e4m3 : cast.format == kE5m2 ? Fp8::e5m2 : Fp8::none;
}

/// The codes of two values, the first in the low byte. @pre kHasFp8
template <Fp8 Format>
__device__ std::uint16_t encode_pair([[maybe_unused]] float first, [[maybe_unused]] float second) {
  std::uint16_t codes = 0;
  if constexpr (Format == Fp8::e4m3) {
    LANESCOPE_FP8_ASM("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(codes) : "f"(first), "f"(second));
  } else {
    LANESCOPE_FP8_ASM("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(codes) : "f"(first), "f"(second));
  }
  return codes;
}

/// @pre kHasFp8
template <Fp8 Format>
__device__ float2 decode_pair([[maybe_unused]] std::uint16_t codes) {
  std::uint32_t halves = 0;
  if constexpr (Format == Fp8::e4m3) {
    LANESCOPE_FP8_ASM("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(codes));
  } else {
    LANESCOPE_FP8_ASM("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(halves) : "h"(codes));
  }
  return {to_float(Half{static_cast<std::uint16_t>(halves)}),
          to_float(Half{static_cast<std::uint16_t>(halves >> 16)})};
}

#undef LANESCOPE_FP8_ASM

}  // namespace lanescope::gpu
