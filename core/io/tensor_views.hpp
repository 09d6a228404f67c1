#pragma once

#include "core/io/tensor.hpp"

// Tensors that rearrange another without copying it. Each keeps its name.

namespace lanescope {

/// Swaps the last two dimensions. @pre there are at least two
Tensor transpose_tensor(const Tensor& tensor);

/// Swaps any two dimensions. Fails for a tensor that is computed.
Tensor swap_dimensions(const Tensor& tensor, std::size_t first, std::size_t second);

/// The same elements in C order under another shape. Fails if their counts differ.
Tensor reshape_tensor(const Tensor& tensor, std::vector<std::int64_t> shape);

/// The elements from the C-order index `first` on, as a tensor of this shape.
Tensor select_range(const Tensor& tensor, std::int64_t first, std::vector<std::int64_t> shape);

/// `tensor[index]`. @pre 0 <= index < shape[0]
Tensor slice_tensor(const Tensor& tensor, std::int64_t index);

/// `row_count` entries of the first dimension, of which entry i is `tensor[get_source_row(i)]`.
Tensor select_rows(const Tensor& tensor, std::int64_t row_count,
                   std::function<std::int64_t(std::int64_t)> get_source_row);

/// The same bytes as another type, with the last dimension scaled to match. Fails unless they are in C order.
Tensor reinterpret_tensor(const Tensor& tensor, DType type);

/// Calls `visit(row, column, run)` for each part of `values` that lies in one row, where `values` starts at
/// the C-order index `first` of a matrix of `column_count` columns.
template <class T, class Visit>
void for_each_row_run(std::int64_t first, std::int64_t column_count, std::span<T> values, Visit visit) {
  if (values.empty()) return;
  for (std::int64_t row = first / column_count, column = first % column_count; !values.empty();
       ++row, column = 0) {
    const std::size_t count = std::min<std::size_t>(column_count - column, values.size());
    visit(row, column, values.first(count));
    values = values.subspan(count);
  }
}

}  // namespace lanescope
