#include "core/sass/lane_operations.hpp"

#include <algorithm>
#include <cmath>

#include "core/element/bits.hpp"

namespace lanescope::sass {
namespace {

/// `long double` holds every 64-bit integer, and every product of two floats, exactly.
std::uint32_t round_to_float(long double exact, std::uint32_t conversion) {
  const auto nearest = static_cast<float>(exact);
  std::uint32_t rounding = conversion & kRoundTowardZero;
  if (rounding == kRoundTowardZero) rounding = exact < 0 ? kRoundUp : kRoundDown;
  if (rounding == kRoundDown && nearest > exact) return to_bits(std::nextafter(nearest, -INFINITY));
  if (rounding == kRoundUp && nearest < exact) return to_bits(std::nextafter(nearest, INFINITY));
  return to_bits(nearest);
}

}  // namespace

std::uint32_t reverse_bits(std::uint32_t value) {
  std::uint32_t result = 0;
  for (int bit = 0; bit < 32; ++bit) result = result << 1 | (value >> bit & 1);
  return result;
}

std::uint32_t compare_floats(std::uint32_t a, std::uint32_t b, std::uint32_t orders) {
  return std::isunordered(from_bits(a), from_bits(b)) ? (orders & kUnordered) != 0
                                                      : test_order(from_bits(a), from_bits(b), orders);
}

std::uint32_t multiply_floats(std::uint32_t a, std::uint32_t b, std::uint32_t conversion) {
  return round_to_float(static_cast<long double>(from_bits(a)) * from_bits(b), conversion);
}

std::uint32_t multiply_add_floats(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return to_bits(std::fma(from_bits(a), from_bits(b), from_bits(c)));
}

std::uint32_t round_float(std::uint32_t value, std::uint32_t conversion) {
  switch (conversion & kRoundTowardZero) {
    case kRoundDown: return to_bits(std::floor(from_bits(value)));
    case kRoundUp: return to_bits(std::ceil(from_bits(value)));
    case kRoundTowardZero: return to_bits(std::trunc(from_bits(value)));
    default: return to_bits(std::nearbyint(from_bits(value)));
  }
}

std::uint32_t convert_to_float(std::uint32_t low, std::uint32_t high, std::uint32_t conversion) {
  const long double high_value =
      (conversion & kSigned) != 0 ? static_cast<long double>(to_signed(high)) : high;
  return round_to_float(high_value * 0x1p32L + low, conversion);
}

std::uint32_t convert_to_integer(std::uint32_t value, std::uint32_t conversion) {
  const long double rounded = from_bits(round_float(value, conversion));
  const long double range = (conversion & kWide) != 0 ? 0x1p64L : 0x1p32L;
  const long double minimum = (conversion & kSigned) != 0 ? -range / 2 : 0;
  const long double clamped = std::isnan(rounded) ? ((conversion & kWide) != 0 ? 0x1p63L : 0)
                                                  : std::clamp(rounded, minimum, minimum + range - 1);
  const auto bits = static_cast<std::uint64_t>(clamped < 0 ? clamped + 0x1p64L : clamped);
  return static_cast<std::uint32_t>((conversion & kHighWord) != 0 ? bits >> 32 : bits);
}

std::uint32_t evaluate(Code code, std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t p) {
  switch (code) {
#define LANESCOPE_CASE(name, expression) \
  case Code::name: return (expression);
    LANESCOPE_VECTOR_OPERATIONS(LANESCOPE_CASE)
    LANESCOPE_SCALAR_OPERATIONS(LANESCOPE_CASE)
#undef LANESCOPE_CASE
    default: return 0;
  }
}

}  // namespace lanescope::sass
