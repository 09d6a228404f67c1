#pragma once

#include "gpu/groups.cuh"

namespace lanescope::gpu {

/// Consecutive elements of one row.
struct Run {
  std::uint32_t first;
  std::uint32_t count;
};

/// A matrix with the scales of its blocks, as a kernel takes it. Its indices are below 2^30.
struct ScaledMatrix {
  ScaledMatrix(const Matrix& x, const Quantizer& how, const Buffer& block_maxima)
      : data(pointer<void>(x.data)),
        maxima(pointer<std::uint32_t>(block_maxima)),
        type(x.type),
        size(x.size()),
        row_groups(x.rows * ceil_div(x.columns, kGroup)),
        block_column_count(ceil_div(x.columns, how.block_columns)),
        by_columns(divisor(x.columns)),
        by_row_groups(divisor(ceil_div(x.columns, kGroup))),
        by_block_rows(divisor(how.block_rows)),
        by_block_columns(divisor(how.block_columns)),
        quantizer(how),
        supplied(how.scale_for(0)) {}

  const void* data;
  const std::uint32_t* maxima;
  Scalar type;
  std::uint32_t size;
  std::uint32_t row_groups;
  std::uint32_t block_column_count;
  FastDivmod by_columns;
  FastDivmod by_row_groups;
  FastDivmod by_block_rows;
  FastDivmod by_block_columns;
  Quantizer quantizer;
  Scale supplied;

  __device__ std::uint32_t get_index(std::uint32_t row, std::uint32_t column) const {
    return row * by_columns.divisor + column;
  }

  __device__ float operator[](std::uint32_t index) const {
    if (type == Scalar::f32) return __ldg(static_cast<const float*>(data) + index);
    const std::uint16_t bits = __ldg(static_cast<const std::uint16_t*>(data) + index);
    return type == Scalar::f16 ? to_float(Half{bits}) : to_float(Bfloat16{bits});
  }

  __device__ Run load(std::uint32_t row, std::uint32_t column, float (&x)[1]) const {
    x[0] = (*this)[get_index(row, column)];
    return {get_index(row, column), 1};
  }

  /// Each row is cut into groups of its own. Its last may be short, and is then filled with zeros.
  __device__ Run load(std::uint32_t row, std::uint32_t group, Floats& x) const {
    const Run run{get_index(row, group * kGroup),
                  min_value<std::uint32_t>(kGroup, by_columns.divisor - group * kGroup)};
    const auto load_as = [&]<class T>(T) {
      const T* values = static_cast<const T*>(data);
      if (run.first % kGroup != 0 || run.count != kGroup) {
        for (int i = 0; i < kGroup; ++i) x[i] = i < run.count ? to_float(values[run.first + i]) : 0;
        return;
      }
      PackedGroup<T> packed;
      packed.load(values, run.first / kGroup);
      packed.widen(x);
    };
    type == Scalar::f32 ? load_as(float{}) : type == Scalar::f16 ? load_as(Half{}) : load_as(Bfloat16{});
    return run;
  }

  /// Calls `visit(x, run)` for each of those groups, spread over the grid.
  template <class Visit>
  __device__ void for_each_row_group(Visit visit) const {
    for (std::uint32_t index = thread_index(); index < row_groups; index += grid_size()) {
      const auto [row, group] = by_row_groups(index);
      Floats x;
      const Run run = load(row, group, x);
      visit(x, run);
    }
  }

  /// Whether each of those groups lies within one block.
  LANESCOPE_HD bool row_groups_share_scales() const {
    return quantizer.rule == ScaleRule::per_tensor || by_block_columns.divisor % kGroup == 0;
  }

  __device__ std::uint32_t get_block_index(std::uint32_t index) const {
    const auto [row, column] = by_columns(index);
    return by_block_rows(row).quotient * block_column_count + by_block_columns(column).quotient;
  }

  __device__ Scale scale_at(std::uint32_t index) const {
    return quantizer.rule == ScaleRule::per_tensor
               ? supplied
               : quantizer.scale_for(__ldg(maxima + get_block_index(index)));
  }

 private:
  static std::uint32_t divisor(std::int64_t extent) {
    return min_value(max_value<std::int64_t>(extent, 1), Matrix::kMaxElements);
  }
};

__device__ inline void store_code(const Quantizer& quantizer, void* codes, std::uint32_t index,
                                  std::uint32_t code) {
  if (quantizer.code_bytes() == 1) {
    static_cast<std::uint8_t*>(codes)[index] = quantizer.stored_code(code);
  } else {
    static_cast<std::uint16_t*>(codes)[index] = quantizer.stored_code(code);
  }
}

}  // namespace lanescope::gpu
