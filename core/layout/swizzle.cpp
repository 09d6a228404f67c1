#include "core/layout/swizzle.hpp"

#include "core/base/error.hpp"

namespace lanescope {

Swizzle::Swizzle(std::int64_t bits, std::int64_t base, std::int64_t shift)
    : bits_(static_cast<int>(bits)), base_(static_cast<int>(base)), shift_(static_cast<int>(shift)) {
  const auto reject = [&](std::string_view why) {
    fail("Sw<{},{},{}> is invalid: {}", bits, base, shift, why);
  };
  if (bits < 0) reject("the number of bits B is negative");
  if (base < 0) reject("the base M is negative");
  if (bits > 62 || base > 62 || shift > 62 || shift < -62 || bits + base + std::abs(shift) > 62) {
    reject("B + M + |S| is over 62, past the bits of an offset");
  }
  if (std::abs(shift) < bits) reject("the shift |S| is less than B, so its source and target bits overlap");
}

Swizzle Swizzle::in_units(int from_bits, int to_bits) const {
  const auto from = static_cast<unsigned>(from_bits);
  const auto to = static_cast<unsigned>(to_bits);
  if (!std::has_single_bit(from) || !std::has_single_bit(to)) {
    fail("a swizzle cannot change from {}-bit to {}-bit units: both must be powers of two", from, to);
  }
  const int base = base_ + std::countr_zero(from) - std::countr_zero(to);
  if (base < 0 && bits_ > 0) {
    fail("{} on {}-bit units would split {}-bit elements: M must be at least {}", to_string(*this), from, to,
         base_ - base);
  }
  return {bits_, max_value(base, 0), shift_};
}

std::string to_string(const Swizzle& swizzle) {
  return fmt::format("Sw<{},{},{}>", swizzle.bits(), swizzle.base(), swizzle.shift());
}

}  // namespace lanescope
