#pragma once

#include <type_traits>

#include "core/compute/backend.hpp"

// What every backend checks before it touches memory, and how it turns a request into types.

namespace lanescope {

void validate_download(const Buffer& from, std::size_t offset, std::size_t bytes);
void validate(const SamplingGrid& window);
void validate(const SamplingGrid& window, std::span<const std::int64_t> out);
void validate(const BitMatrix& bits, std::int64_t block_rows = 0);
/// A matrix of f32, f16 or bf16.
void validate_floats(const Matrix& x);
void validate_top_k(const Matrix& logits, int k);
void validate(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima = nullptr);
void validate(const Matrix& x, const Quantizer& quantizer, const FlexRequest& request);
void validate(const Matrix& x, const ReduceRequest& request);

/// The blocks that `block_maxima` gives.
std::int64_t block_count(const Matrix& x, const Quantizer& quantizer);

/// The shape of `top_k`'s result, without its words: each word column contiguous, rows padded to 32.
BitMatrix top_k_shape(const Matrix& logits);

/// The elements that one pass of a reduction joins into each result.
int group_size(const ReduceRequest& request);

/// Calls `action` with a value of the type. @pre type is f32, f16 or bf16
template <class Action>
auto with_float_type(Scalar type, Action action) {
  if (type == Scalar::f16) return action(Half{});
  if (type == Scalar::bf16) return action(Bfloat16{});
  return action(float{});
}

/// Calls `action` with a value of the type and the operation's Combine. @pre type is not bf16
template <class Action>
auto with_reduce_types(Scalar type, ReduceOp op, Action action) {
  const auto with_op = [&](auto zero) {
    if (op == ReduceOp::min) return action(zero, Combine<ReduceOp::min>{});
    if (op == ReduceOp::max) return action(zero, Combine<ReduceOp::max>{});
    if (op == ReduceOp::absmax) return action(zero, Combine<ReduceOp::absmax>{});
    return action(zero, Combine<ReduceOp::sum>{});
  };
  if (type == Scalar::f16) return with_op(Half{});
  if (type == Scalar::f64) return with_op(double{});
  if (type == Scalar::i32) return with_op(std::int32_t{});
  if (type == Scalar::i64) return with_op(std::int64_t{});
  return with_op(float{});
}

}  // namespace lanescope
