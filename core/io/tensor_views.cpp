#include "core/io/tensor_views.hpp"

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

std::vector<std::int64_t> get_strides(const Tensor& tensor) {
  if (!tensor.strides.empty()) return tensor.strides;
  std::vector<std::int64_t> strides(tensor.shape.size(), 1);
  for (std::size_t d = strides.size(); d-- > 1;) strides[d - 1] = checked_mul(strides[d], tensor.shape[d]);
  return strides;
}

/// Reads, for each matrix that the run touches, the band of source columns that its rows come from.
void read_transposed(const Tensor& source, std::int64_t first, std::span<float> out) {
  const std::int64_t row_count = source.shape.back();
  const std::int64_t column_count = source.shape.end()[-2];
  std::vector<float> band;
  for_each_row_run(first, row_count * column_count, out,
                   [&](std::int64_t matrix, std::int64_t begin, std::span<float> run) {
                     const std::int64_t end = begin + std::ssize(run);
                     const std::int64_t first_row = begin / column_count;
                     band.resize((end - 1) / column_count - first_row + 1);
                     for (std::int64_t k = 0; k < std::min(column_count, end - begin); ++k) {
                       const std::int64_t column = (begin + k) % column_count;
                       read_floats(source, (matrix * column_count + column) * row_count + first_row, band);
                       for (std::int64_t i = begin + k; i < end; i += column_count)
                         run[i - begin] = band[i / column_count - first_row];
                     }
                   });
}

}  // namespace

Tensor swap_dimensions(const Tensor& tensor, std::size_t first, std::size_t second) {
  if (tensor.compute) fail("'{}' is decoded, so its dimensions cannot be reordered", tensor.name);
  Tensor view = tensor;
  view.column_rank = 1;
  view.strides = get_strides(tensor);
  std::swap(view.shape[first], view.shape[second]);
  std::swap(view.strides[first], view.strides[second]);
  return view;
}

Tensor transpose_tensor(const Tensor& tensor) {
  std::vector<std::int64_t> shape = tensor.shape;
  if (!tensor.compute) return swap_dimensions(tensor, shape.size() - 2, shape.size() - 1);
  std::swap(shape.end()[-1], shape.end()[-2]);
  return computed_tensor(
      tensor.name, std::move(shape), {tensor},
      [tensor](std::int64_t first, std::span<float> out) { read_transposed(tensor, first, out); });
}

Tensor select_range(const Tensor& tensor, std::int64_t first, std::vector<std::int64_t> shape) {
  return computed_tensor(
      tensor.name, std::move(shape), {tensor},
      [tensor, first](std::int64_t from, std::span<float> out) { read_floats(tensor, first + from, out); });
}

Tensor reshape_tensor(const Tensor& tensor, std::vector<std::int64_t> shape) {
  if (element_count(shape) != tensor.size())
    fail("'{}' is {}, which cannot be read as {}", tensor.name, format_shape(tensor.shape),
         format_shape(shape));
  if (shape == tensor.shape) return tensor;
  if (!tensor.strides.empty()) return select_range(tensor, 0, std::move(shape));
  Tensor view = tensor;
  view.shape = std::move(shape);
  view.column_rank = 1;
  return view;
}

Tensor slice_tensor(const Tensor& tensor, std::int64_t index) {
  std::vector<std::int64_t> shape(tensor.shape.begin() + 1, tensor.shape.end());
  const std::int64_t size = element_count(shape);
  if (tensor.compute || get_bit_width(tensor.type) < 8)
    return select_range(tensor, index * size, std::move(shape));
  Tensor view = tensor;
  view.shape = std::move(shape);
  const std::size_t offset = size == 0 ? 0 : stored_bytes(tensor.type, index * get_strides(tensor)[0]);
  if (!view.strides.empty()) view.strides.erase(view.strides.begin());
  const std::size_t length = view.strides.empty() ? stored_bytes(tensor.type, size) : std::dynamic_extent;
  view.load = [load = tensor.load, offset, length] {
    const Bytes bytes = load();
    return Bytes{bytes.data.subspan(offset, length), bytes.owner};
  };
  return view;
}

Tensor select_rows(const Tensor& tensor, std::int64_t row_count,
                   std::function<std::int64_t(std::int64_t)> get_source_row) {
  std::vector<std::int64_t> shape = tensor.shape;
  shape[0] = row_count;
  const std::int64_t width = element_count(std::span(shape).subspan(1));
  return computed_tensor(
      tensor.name, std::move(shape), {tensor},
      [tensor, width, get_row = std::move(get_source_row)](std::int64_t first, std::span<float> out) {
        for_each_row_run(first, width, out, [&](std::int64_t row, std::int64_t column, std::span<float> run) {
          read_floats(tensor, get_row(row) * width + column, run);
        });
      });
}

Tensor reinterpret_tensor(const Tensor& tensor, DType type) {
  Tensor view = tensor;
  view.type = type;
  if (get_bit_width(type) == get_bit_width(tensor.type) && !tensor.compute) return view;
  if (view.shape.empty()) view.shape = {1};
  const std::int64_t row_bits = checked_mul(view.shape.back(), get_bit_width(tensor.type));
  if (tensor.compute || tensor.big_endian || !tensor.strides.empty() || row_bits % get_bit_width(type) != 0)
    fail("'{}' must be little-endian and in C order to be read as {}", tensor.name, get_name(type));
  view.shape.back() = row_bits / get_bit_width(type);
  return view;
}

}  // namespace lanescope
