#pragma once

#include <bit>
#include <cstdint>

namespace lanescope::sass {

/// The bits of a comparison's `parameter`: the orders of its operands for which it is true.
enum Order : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
/// The bits of a conversion's `parameter`. With no rounding bit it rounds to the nearest.
enum Conversion : std::uint8_t {
  kRoundDown = 1,
  kRoundUp = 2,
  kRoundTowardZero = 3,
  kSigned = 4,
  kWide = 8,
  kHighWord = 16
};

// Operations whose result in a lane is an expression of that lane's a, b and c, and of the parameter p.
// Constant folding and the executor both expand these lists.
// clang-format off
#define LANESCOPE_VECTOR_OPERATIONS(X)                                                                        \
  X(move, a)                                                                                                  \
  X(add, a + b + c)                                                                                           \
  X(multiply_add, a * b + c)                                                                                  \
  X(multiply_high, static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32))                                    \
  X(multiply_high_signed, static_cast<std::uint32_t>(std::int64_t{to_signed(a)} * to_signed(b) >> 32))        \
  X(bit_and, a & b)                                                                                           \
  X(bit_or, a | b | c)                                                                                        \
  X(bit_xor, a ^ b)                                                                                           \
  X(lookup_bits, apply_truth_table(a, b, c, p))                                                               \
  X(shift_left, a << (b & 31) & -static_cast<std::uint32_t>(b < 32))                                          \
  X(shift_left_high, a << p | b >> (32 - p))                                                                  \
  X(shift_right, a >> (b & 31) & -static_cast<std::uint32_t>(b < 32))                                         \
  X(shift_right_signed, static_cast<std::uint32_t>(to_signed(a) >> (b < 31 ? b : 31)))                        \
  X(compare, test_order(a, b, p))                                                                             \
  X(compare_signed, test_order(to_signed(a), to_signed(b), p))                                                \
  X(select, a != 0 ? b : c)                                                                                   \
  X(permute_bytes, permute_bytes(a, b, c))                                                                    \
  X(flush_subnormal, (a & 0x7f800000) == 0 ? a & 0x80000000 : a)

// These do not vectorize, so the executor evaluates them once where all lanes are equal.
#define LANESCOPE_SCALAR_OPERATIONS(X)                                                                        \
  X(count_bits, static_cast<std::uint32_t>(std::popcount(a)))                                                 \
  X(find_leading_one, static_cast<std::uint32_t>(std::bit_width(a) - 1))                                      \
  X(reverse_bits, reverse_bits(a))                                                                            \
  X(float_compare, compare_floats(a, b, p))                                                                   \
  X(float_multiply, multiply_floats(a, b, p))                                                                 \
  X(float_multiply_add, multiply_add_floats(a, b, c))                                                         \
  X(float_reciprocal, std::bit_cast<std::uint32_t>(1 / std::bit_cast<float>(a)))                              \
  X(float_round, round_float(a, p))                                                                           \
  X(integer_to_float, convert_to_float(a, b, p))                                                              \
  X(float_to_integer, convert_to_integer(a, p))
// clang-format on

enum class Code : std::uint8_t {
#define LANESCOPE_ENUMERATOR(name, expression) name,
  LANESCOPE_VECTOR_OPERATIONS(LANESCOPE_ENUMERATOR) LANESCOPE_SCALAR_OPERATIONS(LANESCOPE_ENUMERATOR)
#undef LANESCOPE_ENUMERATOR
  /// A value that is not known, for `cause`.
  unknown,
  /// The `a` of lane `b`.
  shuffle,
  /// The mask of the running lanes whose `a` is not zero.
  ballot,
  /// Folds the `a` of the running lanes with the `Reduction` in `parameter`.
  reduce,
  /// The mask of the lanes that have not exited.
  get_resident_lanes,
  /// From offset `a` of the constant bank `parameter`.
  load_constant,
  /// From the address whose low and high words are `a` and `b`, plus the signed `parameter`.
  load,
  /// Writes `c` to that address.
  store,
  /// Makes all of shared memory unknown.
  invalidate_shared,
  /// Counts an access of the site `parameter` to the address `b`:`a`, plus the signed constant `c`. For a
  /// shared site, `b` is instead the low word of the address that cp.async reads.
  access,
  branch,
  /// Waits for the lanes in the mask `a`.
  converge,
  /// Takes the running lanes out of the convergence barrier `a`.
  leave_barrier,
  /// Waits for the whole block.
  barrier,
  /// Ends the lanes. The analysis of data-dependent branches assumes that this does not happen.
  trap,
  /// Fails for `cause`.
  unsupported
};

enum class Reduction : std::uint8_t { sum, minimum, maximum, bit_and, bit_or, bit_xor };

constexpr std::int32_t to_signed(std::uint32_t value) { return static_cast<std::int32_t>(value); }

template <class T>
constexpr std::uint32_t test_order(T a, T b, std::uint32_t orders) {
  return (orders & (a < b)) | (orders >> 1 & (a == b)) | (orders >> 2 & (a > b));
}

/// LOP3: bit 4a + 2b + c of `table`, for each bit of the operands.
constexpr std::uint32_t apply_truth_table(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                          std::uint32_t table) {
  const auto choose = [](std::uint32_t mask, std::uint32_t one, std::uint32_t zero) {
    return zero ^ (mask & (one ^ zero));
  };
  const auto by_c = [&](int row) { return choose(c, -(table >> (row + 1) & 1), -(table >> row & 1)); };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

/// PRMT: each nibble of `selector` picks a byte of `high`:`low`, or with its top bit that byte's sign.
constexpr std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t selector, std::uint32_t high) {
  std::uint32_t result = 0;
  for (int index = 0; index < 4; ++index) {
    const std::uint32_t nibble = selector >> 4 * index;
    const std::uint32_t byte = ((nibble & 4) != 0 ? high : low) >> 8 * (nibble & 3) & 0xff;
    result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * index;
  }
  return result;
}

// Floats are passed as their bits.
std::uint32_t reverse_bits(std::uint32_t value);
std::uint32_t compare_floats(std::uint32_t a, std::uint32_t b, std::uint32_t orders);
std::uint32_t multiply_floats(std::uint32_t a, std::uint32_t b, std::uint32_t conversion);
std::uint32_t multiply_add_floats(std::uint32_t a, std::uint32_t b, std::uint32_t c);
std::uint32_t round_float(std::uint32_t value, std::uint32_t conversion);
std::uint32_t convert_to_float(std::uint32_t low, std::uint32_t high, std::uint32_t conversion);
std::uint32_t convert_to_integer(std::uint32_t value, std::uint32_t conversion);

/// @pre code < Code::unknown
[[gnu::noinline]] std::uint32_t evaluate(Code code, std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                         std::uint32_t p);

}  // namespace lanescope::sass
