#pragma once

#include "core/element/minifloat.hpp"

namespace lanescope {

/// max(-limit, min(x, limit)) as the GPU computes it, which turns NaN into +limit.
LANESCOPE_HD float clip(float x, float limit) {
  const std::uint32_t sign = select(is_nan(x), 0U, to_bits(x) & kSignBit);
  return from_bits(min_value(magnitude_bits(x), to_bits(limit)) | sign);
}

/// PTX's max.NaN.xorsign.abs: the larger magnitude with the XOR of the signs, and NaN if either is.
LANESCOPE_HD float max_nan_xorsign_abs(float a, float b) {
  const std::uint32_t sign = (to_bits(a) ^ to_bits(b)) & kSignBit;
  const std::uint32_t larger = max_value(magnitude_bits(a), magnitude_bits(b));
  return from_bits(select(larger > kInfinityBits, ~kSignBit, larger | sign));
}

/// PTX's min.NaN.xorsign.abs: the same for the smaller magnitude.
LANESCOPE_HD float min_nan_xorsign_abs(float a, float b) {
  const float larger = max_nan_xorsign_abs(a, b);
  const std::uint32_t smaller = min_value(magnitude_bits(a), magnitude_bits(b));
  return select(is_nan(larger), larger, from_bits(smaller | (to_bits(larger) & kSignBit)));
}

/// How a block's scale follows from its largest magnitude.
enum class ScaleRule : std::uint8_t {
  per_tensor,  ///< One scale for the whole tensor.
  ratio,       ///< amax / limit.
  deepseek,    ///< max(amax, 1e-4) / limit.
  nvfp4,       ///< e4m3(amax / limit / g) * g.
  mx_floor,    ///< Powers of two, stored as E8M0.
  mx_rceil,
  mx_ceil,
  mx_even,
};

struct Scale {
  float value = 1;
  float inverse = 1;
  /// The stored byte, where the recipe stores its scales in one.
  std::uint32_t code = 0;
};

/// One element at each stage of quantization.
struct ElementTrace {
  float input = 0;
  float scaled = 0;
  float bounded = 0;
  Encoded encoded;
  float dequantized = 0;
  float error = 0;
  bool clipped = false;
  bool flushed = false;

  /// Whether the element counts in the error sums.
  LANESCOPE_HD bool measured() const { return both(is_finite(input), !is_nan(dequantized)); }
};

/// A recipe with all its choices made, as kernels take it.
struct Quantizer {
  /// The extent of a block that spans its whole axis.
  static constexpr std::int64_t kWhole = std::int64_t{1} << 62;

  Cast cast;
  ScaleRule rule = ScaleRule::per_tensor;
  std::int64_t block_rows = kWhole;
  std::int64_t block_columns = kWhole;
  /// The expected scale of flexpoint, or NVFP4's g.
  float tensor_scale = 1;
  /// The value that a block's largest magnitude is scaled to.
  float limit = 1;
  /// Whether `clip` comes before the cast.
  bool saturate = false;
  /// The bits of the smallest scaled magnitude that counts as clipped.
  std::uint32_t clipped_from = kInfinityBits;

  LANESCOPE_HD bool is_mx() const { return rule >= ScaleRule::mx_floor; }
  /// Flexpoint and MX multiply by the inverse; the others divide, as their reference code does.
  LANESCOPE_HD bool divides() const { return rule != ScaleRule::per_tensor && !is_mx(); }

  /// Whether every magnitude past the ceiling gives the ceiling, and not infinity or NaN.
  LANESCOPE_HD bool saturates() const { return saturate || cast.overflow.code == cast.format.max_code; }
  /// The largest finite magnitude that it rounds to.
  LANESCOPE_HD float ceiling() const { return saturate ? limit : decode(cast.format, cast.format.max_code); }

  /// What `x` offers to its block's maximum. Only MX lets a NaN or an infinity propagate to the block.
  /// Every NaN offers the same bits, those that the GPU's maximum gives.
  LANESCOPE_HD std::uint32_t amax_bits(float x) const {
    const std::uint32_t contaminating = select(is_nan(x), ~kSignBit, kInfinityBits);
    return select(is_finite(x), magnitude_bits(x), select(is_mx(), contaminating, 0U));
  }

  LANESCOPE_HD Scale mx_scale(std::uint32_t amax) const {
    constexpr std::uint32_t kMantissa = (1U << 23) - 1;
    std::uint32_t byte = 0;
    if (rule == ScaleRule::mx_rceil) {
      const std::uint32_t ratio = to_bits(from_bits(amax) / limit);
      byte = select(ratio <= 1U << 22, 0U, (ratio + kMantissa) >> 23);
    } else {
      const std::uint32_t half_position = 1U << (22 - cast.format.mantissa_bits);
      const std::uint32_t nudge = select(rule == ScaleRule::mx_ceil, kMantissa,
                                         select(rule == ScaleRule::mx_even, half_position, 0U));
      const std::uint32_t emax = (to_bits(limit) >> 23) - 127;
      byte = max_value((amax + nudge) >> 23, emax) - emax;
    }
    const bool contaminated = amax >= kInfinityBits;
    byte = select(contaminated, 255U, min_value(byte, 254U));
    return {decode_e8m0(byte), decode_e8m0(select(contaminated, 255U, 254 - byte)), byte};
  }

  /// The scale of a block, from the maximum of its `amax_bits`.
  LANESCOPE_HD Scale scale_for(std::uint32_t amax) const {
    constexpr float kSmallest = 0x1p-149F;
    if (rule == ScaleRule::per_tensor) return {tensor_scale, 1 / tensor_scale};
    if (is_mx()) return mx_scale(amax);
    if (rule == ScaleRule::nvfp4) {
      const float requested = max_value(from_bits(amax) / limit / tensor_scale, 0x1p-6F);
      constexpr Minifloat kStored = kE4m3;  // Device code cannot refer to the host's constant.
      const Encoded stored = saturating_cast(kStored)(requested);
      return {max_value(stored.value * tensor_scale, kSmallest), 0, stored.code};
    }
    const float floor = rule == ScaleRule::deepseek ? 1e-4F : 0.0F;
    return {max_value(max_value(from_bits(amax), floor) / limit, kSmallest), 0};
  }

  LANESCOPE_HD float scaled(float x, Scale scale) const {
    return divides() ? x / scale.value : x * scale.inverse;
  }

  LANESCOPE_HD ElementTrace trace(float x, float scaled_x, float scale) const {
    ElementTrace step;
    step.input = x;
    step.scaled = canonical(scaled_x);
    step.bounded = select(saturate, clip(step.scaled, limit), step.scaled);
    step.encoded = cast(step.bounded);
    step.dequantized = step.encoded.value * scale;
    step.error = step.dequantized - x;
    step.clipped = both(both(is_finite(x), !is_nan(scaled_x)), magnitude_bits(scaled_x) >= clipped_from);
    step.flushed = both(both(is_finite(x), magnitude_bits(x) != 0), magnitude_bits(step.dequantized) == 0);
    return step;
  }

  LANESCOPE_HD ElementTrace operator()(float x, Scale scale) const {
    return trace(x, scaled(x, scale), scale.value);
  }

  /// The short way to `trace(…).error`. It is right whenever it is finite. @pre saturates()
  LANESCOPE_HD float compute_error_fast(float x, float scaled_x, float scale, float largest) const {
    const float rounded = cast.round_capped(scaled_x, largest).value;
    return from_bits(to_bits(rounded) | (to_bits(x) & kSignBit)) * scale - x;
  }

  /// The bytes that a code takes in memory.
  LANESCOPE_HD int code_bytes() const { return cast.format.width() > 8 ? 2 : 1; }

  /// A code as memory holds it: integers go from sign and magnitude to two's complement.
  LANESCOPE_HD std::uint32_t stored_code(std::uint32_t code) const {
    const std::uint32_t sign = cast.format.sign_bit();
    return select((cast.format.exponent_bits == 0) & (code >= sign), sign - code, code);
  }

  /// The bin of a code, out of 256. Codes of 16 bits share bins, but zero keeps its own.
  LANESCOPE_HD std::uint32_t code_bin(std::uint32_t code) const {
    const std::uint32_t magnitude = code & 0x7FFF;
    const std::uint32_t shared =
        (code >> 15 << 7) | min_value((magnitude >> 8) + (magnitude != 0 ? 1 : 0), 127U);
    return select(cast.format.width() > 8, shared, code);
  }
};

}  // namespace lanescope
