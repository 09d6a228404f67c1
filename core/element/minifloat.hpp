#pragma once

#include "core/element/bits.hpp"

namespace lanescope {

enum class Specials : std::uint8_t {
  none,      ///< Every code is a number.
  ieee,      ///< The top exponent holds infinity and NaN.
  top_nan,   ///< The largest magnitude is NaN.
  sign_nan,  ///< The code of -0 is NaN.
};

/// A sign-magnitude number format of up to 16 bits. With no exponent bits it holds plain integers.
struct Minifloat {
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::none;
  /// The code of the largest value that a cast gives.
  std::uint32_t max_code = 0;

  bool operator==(const Minifloat&) const = default;

  LANESCOPE_HD constexpr int magnitude_width() const { return exponent_bits + mantissa_bits; }
  LANESCOPE_HD constexpr int width() const { return magnitude_width() + 1; }
  LANESCOPE_HD constexpr std::uint32_t sign_bit() const { return 1U << magnitude_width(); }
  /// The float32 bits of the smallest normal value.
  LANESCOPE_HD constexpr std::uint32_t min_normal_bits() const {
    return static_cast<std::uint32_t>(128 - bias) << 23;
  }
};

constexpr Minifloat kE5m2{5, 2, 15, Specials::ieee, 0x7B};
constexpr Minifloat kE4m3{4, 3, 7, Specials::top_nan, 0x7E};
constexpr Minifloat kE4m3b8{4, 3, 8, Specials::sign_nan, 0x7F};
constexpr Minifloat kE4m3b15{4, 3, 15, Specials::none, 0x7E};
constexpr Minifloat kE5m2b16{5, 2, 16, Specials::sign_nan, 0x7F};
constexpr Minifloat kF16{5, 10, 15, Specials::ieee, 0x7BFF};
constexpr Minifloat kE3m2{3, 2, 3, Specials::none, 0x1F};
constexpr Minifloat kE2m3{2, 3, 1, Specials::none, 0x1F};
constexpr Minifloat kE2m1{2, 1, 1, Specials::none, 0x7};
constexpr Minifloat kInt8{0, 7, -6, Specials::none, 127};
constexpr Minifloat kInt4{0, 3, -2, Specials::none, 7};

LANESCOPE_HD float decode(Minifloat format, std::uint32_t code) {
  const std::uint32_t magnitude = code & (format.sign_bit() - 1);
  const std::uint32_t exponent = magnitude >> format.mantissa_bits;
  const std::uint32_t aligned = (magnitude << (23 - format.mantissa_bits)) + format.min_normal_bits();
  const float subnormal = from_bits(aligned) - from_bits(format.min_normal_bits());
  std::uint32_t bits = select(exponent == 0, to_bits(subnormal), aligned - (1U << 23));
  const std::uint32_t special = select(magnitude == format.max_code + 1, kInfinityBits, kNanBits);
  bits = select((format.specials == Specials::ieee) & (magnitude > format.max_code), special, bits);
  bits = select((format.specials == Specials::top_nan) & (magnitude > format.max_code), kNanBits, bits);
  bits = select((format.specials == Specials::sign_nan) & (code == format.sign_bit()), kNanBits, bits);
  return from_bits(bits | (code >> format.magnitude_width() << 31));
}

/// E8M0, the scale of the MX formats: 2^(byte - 127), and NaN for 255.
LANESCOPE_HD float decode_e8m0(std::uint32_t byte) {
  return from_bits(select(byte == 255, kNanBits, select(byte == 0, 1U << 22, byte << 23)));
}

/// A code and the value that it stands for.
struct Encoded {
  std::uint32_t code = 0;
  float value = 0;
};

/// One implementation's way of rounding float32 into a format.
struct Cast {
  Minifloat format;
  /// ANDed into the input, for casts that first truncate to a narrower float.
  std::uint32_t keep = ~kSignBit;
  /// 1 rounds ties away from zero, 0 to even.
  std::uint32_t ties_away = 0;
  /// What a magnitude past the largest, and what NaN, becomes.
  Encoded overflow;
  Encoded nan;
  /// kSignBit where the result for NaN takes the input's sign.
  std::uint32_t nan_sign = 0;

  /// Rounds as if the exponent had no upper bound. Adding a power of two whose last place is the
  /// format's makes the float adder do the rounding, for normal and subnormal results alike.
  LANESCOPE_HD Encoded round_magnitude(std::uint32_t magnitude) const {
    constexpr std::uint32_t kPastEveryFormat = 0x49000000;  // 2^19
    return round_bounded(min_value(magnitude, kPastEveryFormat));
  }

  /// The same for a magnitude known to be at most 2^19.
  LANESCOPE_HD Encoded round_bounded(std::uint32_t magnitude) const {
    const int dropped = 23 - format.mantissa_bits;
    const std::uint32_t bounded = (magnitude & keep) | ties_away;
    const std::uint32_t binade = max_value(bounded & kInfinityBits, format.min_normal_bits());
    const std::uint32_t anchor = binade + (static_cast<std::uint32_t>(dropped) << 23);
    const float sum = from_bits(bounded) + from_bits(anchor);
    return {to_bits(sum) - anchor + ((binade - format.min_normal_bits()) >> dropped),
            sum - from_bits(anchor)};
  }

  /// The short way for a number that is not NaN: its magnitude is capped at `ceiling`, a value of the format.
  /// The value comes without its sign, and the code has one even for a zero that should not.
  LANESCOPE_HD Encoded round_capped(float x, float ceiling) const {
#ifdef __CUDA_ARCH__
    const Encoded rounded = round_bounded(to_bits(fminf(fabsf(x), ceiling)));
#else
    const Encoded rounded = round_bounded(min_value(magnitude_bits(x), to_bits(ceiling)));
#endif
    return {rounded.code + ((to_bits(x) >> 31) << format.magnitude_width()), rounded.value};
  }

  /// @post value == decode(format, code)
  LANESCOPE_HD Encoded operator()(float x) const {
    const Encoded rounded = round_magnitude(magnitude_bits(x));
    const bool past = rounded.code > format.max_code;
    const bool unsigned_zero = (format.specials == Specials::sign_nan) & (rounded.code == 0);
    const std::uint32_t sign = to_bits(x) & select(is_nan(x), nan_sign, select(unsigned_zero, 0U, kSignBit));
    const std::uint32_t code = select(is_nan(x), nan.code, select(past, overflow.code, rounded.code));
    const float value = select(is_nan(x), nan.value, select(past, overflow.value, rounded.value));
    return {code | (sign >> (31 - format.magnitude_width())), from_bits(to_bits(value) | sign)};
  }
};

/// Nearest-even with saturation, as the GPU's own conversions. Without a NaN code, NaN gives the largest.
LANESCOPE_HD Cast saturating_cast(Minifloat format) {
  Cast cast;
  cast.format = format;
  cast.overflow = {format.max_code, decode(format, format.max_code)};
  cast.nan = {format.sign_bit() - (format.specials == Specials::sign_nan ? 0 : 1), from_bits(kNanBits)};
  if (format.specials == Specials::none) {
    cast.nan = cast.overflow;
    cast.nan_sign = kSignBit;
  }
  return cast;
}

/// Nearest-even, with overflow to infinity, or to NaN in a format that has no infinity.
LANESCOPE_HD Cast overflowing_cast(Minifloat format) {
  Cast cast = saturating_cast(format);
  if (format.specials == Specials::ieee) {
    cast.overflow = {format.max_code + 1, from_bits(kInfinityBits)};
  } else {
    cast.overflow = cast.nan;
  }
  return cast;
}

/// An IEEE binary16 number, kept as its bits.
struct Half {
  std::uint16_t bits;
};

/// The top half of a float32, kept as its bits.
struct Bfloat16 {
  std::uint16_t bits;
};

LANESCOPE_HD float to_float(float x) { return x; }
LANESCOPE_HD float to_float(Bfloat16 x) { return from_bits(std::uint32_t{x.bits} << 16); }

LANESCOPE_HD float to_float(Half x) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  // Every NaN widens to the same bits as on the GPU, so that checksums agree.
  const float wide = decode(kF16, x.bits);
  return select(is_nan(wide), from_bits(~kSignBit), wide);
#endif
}

LANESCOPE_HD Half to_half(float x) {
#ifdef __CUDA_ARCH__
  Half narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  return narrow;
#else
  return {static_cast<std::uint16_t>(overflowing_cast(kF16)(x).code)};
#endif
}

LANESCOPE_HD Bfloat16 to_bfloat16(float x) {
  const std::uint32_t rounded = to_bits(x) + 0x7FFF + ((to_bits(x) >> 16) & 1);
  return {static_cast<std::uint16_t>(select(is_nan(x), kNanBits, rounded) >> 16)};
}

}  // namespace lanescope
