#pragma once

#include "core/element/quantize.hpp"

namespace lanescope {

/// A value that a picture can show for each element.
enum class Quantity : std::uint8_t { input, scaled, bounded, rounded, dequantized, error, scale };

/// What sets an element apart, in rising order of what must stay visible.
enum class Mark : std::uint32_t { none, clipped, infinite, nan };

LANESCOPE_HD float get_quantity(const ElementTrace& step, float scale, Quantity quantity) {
  float value = select(quantity == Quantity::input, step.input, scale);
  value = select(quantity == Quantity::scaled, step.scaled, value);
  value = select(quantity == Quantity::bounded, step.bounded, value);
  value = select(quantity == Quantity::rounded, step.encoded.value, value);
  value = select(quantity == Quantity::dequantized, step.dequantized, value);
  return select(quantity == Quantity::error, step.error, value);
}

/// A value and its mark in one word, ordered so that the maximum of many is the one to show:
/// NaN, then infinity, then (unless marks are ignored) clipped elements, then the largest magnitude.
struct Peak {
  std::uint64_t key = 0;

  LANESCOPE_HD static Peak of(float value, Mark mark) {
    const std::uint32_t bits = select(is_nan(value), kNanBits, to_bits(value));
    return {std::uint64_t{static_cast<std::uint32_t>(mark)} << 32 | (bits << 1 | bits >> 31)};
  }

  LANESCOPE_HD Mark mark() const { return static_cast<Mark>(key >> 32); }

  LANESCOPE_HD float value() const {
    const auto rotated = static_cast<std::uint32_t>(key);
    return from_bits(rotated >> 1 | rotated << 31);
  }
};

/// What to take from each element of a tensor, and how to merge the elements of a cell.
struct Probe {
  enum class Merge : std::uint8_t {
    peak,           ///< The maximum Peak, with marks.
    measured_peak,  ///< The maximum Peak of the measured elements, without marks.
    energy,         ///< The sum of (value / range)^2 over measured elements, in units of kEnergyUnit.
  };
  /// Sums of integers do not depend on their order, so every backend gives the same energy.
  static constexpr float kEnergyUnit = 0x1p-30F;
  static constexpr int kBins = 255;

  Quantity quantity = Quantity::error;
  Merge merge = Merge::peak;
  /// The largest magnitude expected, for energies and histograms.
  float range = 1;

  LANESCOPE_HD float get_range_fraction(float value) const { return clip(value / range, 1); }

  /// What a probe takes from one element.
  struct Reading {
    float value = 0;
    std::uint32_t mark = 0;
    bool measured = true;
  };

  LANESCOPE_HD Reading read(const ElementTrace& step, float scale) const {
    const float value = get_quantity(step, scale, quantity);
    const bool after_scaling = (quantity != Quantity::input) & (quantity != Quantity::scale);
    std::uint32_t mark = select(step.clipped & after_scaling, std::uint32_t{1}, 0U);
    mark = select(!both(is_finite(step.input), is_finite(value)), 2U, mark);
    mark = select(either(is_nan(step.input), both(is_finite(step.input), is_nan(value))), 3U, mark);
    return {value, mark, step.measured()};
  }

  /// Whether `read_fast` may be tried. The error is what a drag of the scale asks for again and again.
  LANESCOPE_HD bool has_fast_path(const Quantizer& quantizer) const {
    return quantity == Quantity::error && quantizer.saturates();
  }

  /// The same as `read` whenever its value is finite. @param ceiling the quantizer's
  LANESCOPE_HD static Reading read_fast(const Quantizer& quantizer, float x, float scaled, float scale,
                                        float ceiling) {
    return {quantizer.compute_error_fast(x, scaled, scale, ceiling),
            magnitude_bits(scaled) >= quantizer.clipped_from};
  }

  LANESCOPE_HD std::uint64_t key(Reading reading) const {
    const float measured = select(reading.measured, reading.value, 0.0F);
    if (merge == Merge::energy) {
      const float fraction = get_range_fraction(measured);
      // The sum is never negative, and lround does not vectorise.
      return static_cast<std::uint32_t>(static_cast<std::int32_t>(fraction * fraction / kEnergyUnit + 0.5F));
    }
    if (merge == Merge::measured_peak) return Peak::of(measured, Mark::none).key;
    return Peak::of(reading.value, static_cast<Mark>(reading.mark)).key;
  }

  LANESCOPE_HD std::uint64_t merged(std::uint64_t a, std::uint64_t b) const {
    return merge == Merge::energy ? a + b : max_value(a, b);
  }

  /// One of kBins equal bins over [-range, range], or kBins for an element that is not measured.
  LANESCOPE_HD std::uint32_t bin(Reading reading) const {
    const float position = (get_range_fraction(reading.value) + 1) * (0.5F * kBins);
    const auto index = static_cast<std::uint32_t>(min_value(static_cast<std::int32_t>(position), kBins - 1));
    return select(reading.measured, index, std::uint32_t{kBins});
  }
};

}  // namespace lanescope
