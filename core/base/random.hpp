#pragma once

#include <cstdint>

namespace lanescope {

/// Word `index` of the SplitMix64 stream `seed`. Any word can be had in any order, so threads agree.
constexpr std::uint64_t random_word(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t word = seed * 0xD1342543DE82EF95 + (index + 1) * 0x9E3779B97F4A7C15;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
  return word ^ (word >> 31);
}

/// Maps the low 24 bits of a word into the open interval (0, 1).
constexpr float unit_interval(std::uint64_t word) {
  return static_cast<float>((word & 0xFFFFFF) | 1) * 0x1p-24F;
}

}  // namespace lanescope
