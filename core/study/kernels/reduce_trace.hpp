#pragma once

#include <array>
#include <span>
#include <string>

#include "core/base/text.hpp"
#include "core/compute/requests.hpp"

namespace lanescope {

constexpr Named<ReduceOp> kReduceOps[] = {
    {"sum", ReduceOp::sum}, {"min", ReduceOp::min}, {"max", ReduceOp::max}, {"absmax", ReduceOp::absmax}};
constexpr Named<ReduceScope> kReduceScopes[] = {
    {"warp", ReduceScope::warp}, {"block", ReduceScope::block}, {"device", ReduceScope::device}};
constexpr Named<Scalar> kReduceTypes[] = {{"f32", Scalar::f32},
                                          {"f16", Scalar::f16},
                                          {"f64", Scalar::f64},
                                          {"i32", Scalar::i32},
                                          {"i64", Scalar::i64}};

constexpr int kMaxBlockThreads = 1024;
constexpr int kShuffles = 5;

/// A value of any type that reductions take.
struct Number {
  Scalar type = Scalar::f32;
  std::uint64_t bits = 0;

  /// Element `index` of an array of the type.
  static Number at(Scalar type, std::span<const std::byte> array, std::size_t index);
  /// Rounds to a float type; fails if an integer type cannot hold the value.
  static Number of(Scalar type, long double value);

  bool is_integer() const { return type == Scalar::i32 || type == Scalar::i64; }
  /// Exact for every type.
  long double value() const;
  /// The shortest text that reads back as the same value, or about `digits` digits.
  std::string text(int digits = 0) const;
  bool operator==(const Number&) const = default;
};

/// Every register of one block, through CUB's BLOCK_REDUCE_WARP_REDUCTIONS.
struct ReduceTrace {
  /// Each thread's value on loading, and after the shuffles by 1, 2, 4, 8 and 16.
  std::array<std::vector<Number>, kShuffles + 1> lanes;
  /// What lane 0 of each warp writes to the temporary storage.
  std::vector<Number> storage;
  /// Thread 0's value after it has taken in each warp's; the last is the result.
  std::vector<Number> folded;
  /// The same operation from left to right, in the same type.
  Number sequential;
  /// The sum without rounding, to 64 bits and more.
  long double exact_sum = 0;

  const Number& result() const { return folded.back(); }
};

/// @param values one for each thread, all of one type
ReduceTrace trace_reduce(const std::vector<Number>& values, ReduceOp op);

/// Whether `lane` combines at this distance, in a block of `threads`.
constexpr bool takes_from_above(int lane, int distance, int threads) {
  return lane % kWarpSize + distance < kWarpSize && lane + distance < threads;
}

/// Reads numbers separated by commas, semicolons, white space or brackets.
std::vector<long double> parse_numbers(std::string_view text);

}  // namespace lanescope
