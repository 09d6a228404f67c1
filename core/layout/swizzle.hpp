#pragma once

#include <string>

#include "core/element/flat_layout.hpp"

namespace lanescope {

/// CuTe's `Swizzle<B,M,S>`: XORs B source bits into B target bits, |S| bits away, above M untouched bits.
class Swizzle {
 public:
  Swizzle() = default;
  /// Needs B >= 0, M >= 0 and |S| >= B, with all bits inside a 64-bit offset.
  Swizzle(std::int64_t bits, std::int64_t base, std::int64_t shift);

  int bits() const { return bits_; }
  int base() const { return base_; }
  int shift() const { return shift_; }

  std::uint64_t source_mask() const { return mask() << (base_ + max_value(0, shift_)); }
  std::uint64_t target_mask() const { return mask() << (base_ - min_value(0, shift_)); }
  /// Its size and cosize, 2^(B+M+|S|).
  std::int64_t size() const { return std::int64_t{1} << (bits_ + base_ + std::abs(shift_)); }

  XorShift xor_shift() const { return {source_mask(), max_value(0, shift_), -min_value(0, shift_)}; }
  std::int64_t operator()(std::int64_t offset) const { return xor_shift()(offset); }

  /// The same permutation of memory, counted in units of `to_bits` instead of `from_bits`.
  /// Fails if it would move parts of a unit.
  Swizzle in_units(int from_bits, int to_bits) const;

  bool operator==(const Swizzle&) const = default;

 private:
  std::uint64_t mask() const { return (std::uint64_t{1} << bits_) - 1; }

  int bits_ = 0;
  int base_ = 0;
  int shift_ = 0;
};

std::string to_string(const Swizzle& swizzle);

}  // namespace lanescope
