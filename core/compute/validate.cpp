#include "core/compute/validate.hpp"

#include "core/base/checked.hpp"

namespace lanescope {
namespace {

void require_bytes(const Buffer& buffer, std::int64_t bytes, std::string_view what) {
  if (buffer.bytes < static_cast<std::size_t>(bytes)) {
    fail("{} needs {} bytes, but its buffer holds {}", what, bytes, buffer.bytes);
  }
}

void validate_shape(const Matrix& x) {
  if (x.rows < 0 || x.columns < 0) fail("a matrix cannot be {}x{}", x.rows, x.columns);
  if (checked_mul(x.rows, x.columns) > Matrix::kMaxElements) {
    fail("a {}x{} matrix has more than {} elements; pass it in chunks", x.rows, x.columns,
         Matrix::kMaxElements);
  }
  require_bytes(x.data, x.size() * static_cast<std::int64_t>(get_byte_size(x.type)), "the matrix");
}

}  // namespace

void validate_download(const Buffer& from, std::size_t offset, std::size_t bytes) {
  if (offset > from.bytes || bytes > from.bytes - offset) {
    fail("cannot read {} bytes at offset {} of a buffer of {}", bytes, offset, from.bytes);
  }
}

void validate(const SamplingGrid& window) {
  if (window.rows < 0 || window.columns < 0)
    fail("a sampling grid cannot be {}x{}", window.rows, window.columns);
  if (window.row_step < 1 || window.column_step < 1)
    fail("row_step and column_step must be at least 1, got {} and {}", window.row_step, window.column_step);
  if (checked_mul(window.rows, window.columns) > Matrix::kMaxElements) {
    fail("a {}x{} sampling grid has more than {} cells", window.rows, window.columns, Matrix::kMaxElements);
  }
  checked_add(window.first_row, checked_mul(window.rows, window.row_step));
  checked_add(window.first_column, checked_mul(window.columns, window.column_step));
}

void validate(const SamplingGrid& window, std::span<const std::int64_t> out) {
  validate(window);
  if (std::ssize(out) != window.cells())
    fail("{} cells need as many results, not {}", window.cells(), out.size());
}

void validate(const BitMatrix& bits, std::int64_t block_rows) {
  constexpr std::int64_t kInt32Max = std::numeric_limits<std::int32_t>::max();
  if (bits.rows < 0 || bits.columns < 0 || bits.columns > Matrix::kMaxElements) {
    fail("a bit matrix cannot be {}x{}", bits.rows, bits.columns);
  }
  if (bits.row_stride < 0 || bits.word_stride < 0)
    fail("row_stride and word_stride must be non-negative, got {} and {}", bits.row_stride, bits.word_stride);
  if (block_rows < 0 || min_value(block_rows, bits.rows) > kInt32Max) {
    fail("a block of partials holds 1 to {} rows, not {}", kInt32Max, block_rows);
  }
  if (bits.valid_rows) require_bytes(*bits.valid_rows, sizeof(std::int32_t), "the valid row count");
  if (bits.rows == 0 || bits.columns == 0) return;
  const std::int64_t last = checked_add(checked_mul(bits.rows - 1, bits.row_stride),
                                        checked_mul(bits.words_per_row() - 1, bits.word_stride));
  require_bytes(bits.words, checked_mul(checked_add(last, 1), 4), "the bit matrix");
}

void validate_floats(const Matrix& x) {
  if (x.type != Scalar::f32 && x.type != Scalar::f16 && x.type != Scalar::bf16) {
    fail("quantization and top-k take f32, f16 or bf16");
  }
  validate_shape(x);
}

void validate_top_k(const Matrix& logits, int k) {
  validate_floats(logits);
  if (k < 0 || k > logits.columns) fail("cannot choose {} of {} columns", k, logits.columns);
}

void validate(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  validate_floats(x);
  if (quantizer.block_rows < 1 || quantizer.block_columns < 1)
    fail("a block needs at least one element, got {}x{}", quantizer.block_rows, quantizer.block_columns);
  if (maxima && quantizer.rule != ScaleRule::per_tensor) {
    require_bytes(*maxima, 4 * block_count(x, quantizer), "the table of block maxima");
  }
}

void validate(const Matrix& x, const Quantizer& quantizer, const FlexRequest& request) {
  validate(x, quantizer);
  if (quantizer.rule != ScaleRule::per_tensor) fail("float_to_flex takes one scale for the whole tensor");
  if (request.tile < 0) fail("the checksum's tile cannot be {}", request.tile);
  if (request.mask) require_bytes(*request.mask, x.size(), "the mask");
}

void validate(const Matrix& x, const ReduceRequest& request) {
  if (x.type == Scalar::bf16) fail("reductions take f16, f32, f64, i32 or i64, not bf16");
  if (request.scope == ReduceScope::block && (request.threads < 1 || request.threads > 1024)) {
    fail("a block has 1 to 1024 threads, not {}", request.threads);
  }
  validate_shape(x);
}

std::int64_t block_count(const Matrix& x, const Quantizer& quantizer) {
  return ceil_div(x.rows, quantizer.block_rows) * ceil_div(x.columns, quantizer.block_columns);
}

BitMatrix top_k_shape(const Matrix& logits) {
  return {.rows = logits.rows,
          .columns = logits.columns,
          .row_stride = 1,
          .word_stride = 32 * ceil_div(logits.rows, 32)};
}

int group_size(const ReduceRequest& request) {
  if (request.scope == ReduceScope::device) return kTileThreads * kTileItems;
  return request.scope == ReduceScope::warp ? kWarpSize : request.threads;
}

}  // namespace lanescope
