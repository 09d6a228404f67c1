#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/element/reduce_op.hpp"

// The plain structs that a Backend takes and returns.

namespace lanescope {

/// Memory that a backend can compute on. Copies share it, and the last one frees it.
struct Buffer {
  /// In the backend's address space: of any alignment on the CPU, and aligned to 16 bytes on the GPU.
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
};

/// The number types that backends read. Quantization and top-k take f32, f16 and bf16;
/// reductions take all but bf16.
enum class Scalar : std::uint8_t { f32, f16, bf16, f64, i32, i64 };

constexpr std::size_t get_byte_size(Scalar type) {
  return type == Scalar::f16 || type == Scalar::bf16 ? 2 : type == Scalar::f64 || type == Scalar::i64 ? 8 : 4;
}

/// A dense row-major matrix.
struct Matrix {
  /// Larger tensors are given in chunks.
  static constexpr std::int64_t kMaxElements = std::int64_t{1} << 30;

  Buffer data;
  Scalar type = Scalar::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  std::int64_t size() const { return rows * columns; }
};

/// The indices [begin, end).
struct IndexRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  LANESCOPE_HD std::int64_t size() const { return end - begin; }

  /// The part that lies in [0, extent).
  LANESCOPE_HD IndexRange within(std::int64_t extent) const {
    return {min_value(max_value<std::int64_t>(begin, 0), extent),
            min_value(max_value<std::int64_t>(end, 0), extent)};
  }
};

/// A grid of `rows` x `columns` cells. Cell (r, c) covers the `row_step` x `column_step` elements from
/// (first_row + r * row_step, first_column + c * column_step), less those outside the data.
/// Results are row-major.
struct SamplingGrid {
  std::int64_t first_row = 0;
  std::int64_t first_column = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_step = 1;
  std::int64_t column_step = 1;

  LANESCOPE_HD std::int64_t cells() const { return rows * columns; }

  LANESCOPE_HD IndexRange get_row_range(std::int64_t cell_row) const {
    return {first_row + cell_row * row_step, first_row + (cell_row + 1) * row_step};
  }

  LANESCOPE_HD IndexRange get_column_range(std::int64_t cell_column) const {
    return {first_column + cell_column * column_step, first_column + (cell_column + 1) * column_step};
  }

  IndexRange all_rows() const { return {first_row, first_row + rows * row_step}; }
  IndexRange all_columns() const { return {first_column, first_column + columns * column_step}; }

  bool operator==(const SamplingGrid&) const = default;
};

/// Column c of row r is bit c % 32 of the 32-bit word at r * row_stride + (c / 32) * word_stride.
/// Rows from `rows` on, and bits from `columns` on, may hold garbage.
struct BitMatrix {
  Buffer words;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t word_stride = 1;
  /// If set, one int32 on the backend that lowers the row count further.
  std::optional<Buffer> valid_rows;

  std::int64_t words_per_row() const { return ceil_div(columns, 32); }
};

struct BitSums {
  /// The set bits of each column.
  std::vector<std::int64_t> totals;
  /// int32 [ceil(rows / block_rows), columns]: the same for each block of rows. Empty unless asked for.
  Buffer partials;
};

/// The parts of `float_to_flex` that do not change the codes.
struct FlexRequest {
  /// The checksum's tile, in consecutive elements; 0 for no checksum.
  std::int64_t tile = 1024;
  /// One byte for each element. Where it is 0, the element counts as 0 in the checksum and the abs-max.
  std::optional<Buffer> mask;
  bool write_codes = true;
};

struct FlexResult {
  /// uint8, or uint16 for f16.
  Buffer codes;
  std::uint32_t checksum = 0;
  /// NaN if any unmasked element is.
  float absmax = 0;
};

struct QuantizedMatrix {
  /// uint8, or uint16 for f16; two's complement for integer formats.
  Buffer codes;
  /// float32.
  Buffer dequantized;
};

enum class ReduceScope : std::uint8_t { warp, block, device };

/// CUB's BlockReduceAlgorithm.
enum class BlockAlgorithm : std::uint8_t { warp_reductions, raking, raking_commutative };

struct ReduceRequest {
  ReduceOp op = ReduceOp::sum;
  ReduceScope scope = ReduceScope::device;
  /// The size of a block, from 1 to 1024.
  int threads = 256;
};

}  // namespace lanescope
