#pragma once

#include "core/element/bits.hpp"

// Vertical popcount: count i is the number of words with bit i set. Sums widen in three stages.

namespace lanescope {

/// Sums of up to 8 words. Field f of `word[s]` counts bit 4f + s.
struct NibbleSums {
  static constexpr int kWords = 8;
  static constexpr std::uint32_t kMask = 0x11111111;
  std::uint32_t word[4] = {};

  LANESCOPE_HD static std::uint32_t fields(std::uint32_t bits, int shift) { return (bits >> shift) & kMask; }

  LANESCOPE_HD void add(std::uint32_t bits) {
    for (int shift = 0; shift < 4; ++shift) word[shift] += fields(bits, shift);
  }
};

/// Sums of up to 128 words. Field f of `word[s]` counts bit 8f + s.
struct ByteSums {
  static constexpr int kWords = 128;
  static constexpr std::uint32_t kMask = 0x0F0F0F0F;
  std::uint32_t word[8] = {};

  LANESCOPE_HD static std::uint32_t fields(std::uint32_t nibbles, int half) {
    return (nibbles >> (4 * half)) & kMask;
  }

  /// The last stage: one field, widened to 32 bits.
  LANESCOPE_HD static std::uint32_t field(std::uint32_t bytes, int index) {
    return (bytes >> (8 * index)) & 0xFF;
  }

  LANESCOPE_HD void add(const NibbleSums& nibbles) {
    for (int shift = 0; shift < 8; ++shift) word[shift] += fields(nibbles.word[shift % 4], shift / 4);
  }

  LANESCOPE_HD std::uint32_t count(int bit) const { return field(word[bit % 8], bit / 8); }
};

/// The bits of word `index` of a row that lie in columns [begin, end).
LANESCOPE_HD std::uint32_t column_mask(std::int64_t index, std::int64_t begin, std::int64_t end) {
  const auto below = [&](std::int64_t column) {
    const std::int64_t bits = min_value<std::int64_t>(max_value<std::int64_t>(column - 32 * index, 0), 32);
    return static_cast<std::uint32_t>((std::uint64_t{1} << bits) - 1);
  };
  return below(end) & ~below(begin);
}

/// Orders router logits for top-k. -0 ties with 0, and NaN is the largest, as in torch.topk. Never 0.
LANESCOPE_HD std::uint32_t logit_key(float logit) {
  const std::uint32_t magnitude = magnitude_bits(logit);
  return select(is_nan(logit), ~0U, select(logit < 0, kSignBit - magnitude, kSignBit + magnitude));
}

}  // namespace lanescope
