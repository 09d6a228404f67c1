#pragma once

#include "core/io/tensor.hpp"

namespace lanescope {

/// A tensor type of GGUF: a plain type, or blocks of codes with their scales.
struct GgmlType {
  std::uint32_t id;
  std::string_view name;
  /// `DType::unsupported` for a block type.
  DType plain_type;
  int block_elements = 1;
  int block_bytes = 0;
  /// Writes the `block_elements` values of each of `block_count` blocks. Null for a type that is not decoded.
  void (*decode)(const std::uint8_t* blocks, std::int64_t block_count, float* out) = nullptr;
  /// The elements that share a scale.
  int group_size = 0;
  /// The number of evenly spaced levels over a group that would give about the same error.
  double level_count = 0;
};

/// Null for an unknown id.
const GgmlType* find_ggml_type(std::uint32_t id);

}  // namespace lanescope
