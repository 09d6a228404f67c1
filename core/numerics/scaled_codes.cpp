#include "core/numerics/scaled_codes.hpp"

#include "core/base/checked.hpp"
#include "core/base/simd.hpp"
#include "core/base/text.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

struct BlockGrid {
  /// The rows of codes that one grid covers.
  std::int64_t matrix_rows = 1;
  std::int64_t matrix_count = 1;
  /// The blocks of one grid.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

BlockGrid make_block_grid(const ScaledCodes& encoding) {
  const Tensor codes{.shape = encoding.codes.shape};
  const BlockShape& block = encoding.block;
  if (block.rows < 1 || block.columns < 1)
    fail("its blocks are {}x{}, which is empty", block.rows, block.columns);
  const bool has_one_grid = codes.shape.size() < 2 || (block == BlockShape() && encoding.scales.size() == 1);
  const std::int64_t matrix_rows =
      max_value<std::int64_t>(has_one_grid ? codes.rows() : codes.shape.end()[-2], 1);
  return {matrix_rows, codes.rows() / matrix_rows, ceil_div(matrix_rows, block.rows),
          ceil_div(codes.columns(), block.columns)};
}

/// Fails unless the tensor has one value for each block: flat, or in the grid's shape but for extents of 1.
void check_grid_shape(const Tensor& tensor, const ScaledCodes& encoding, const BlockGrid& grid) {
  std::vector<std::int64_t> extents = tensor.shape;
  std::erase(extents, 1);
  const std::int64_t row_count = grid.matrix_count * grid.rows;
  if (tensor.size() == row_count * grid.columns &&
      (extents.size() < 2 || grid.columns == 1 || extents.back() == grid.columns))
    return;
  const auto format_extent = [](std::int64_t extent) {
    return extent == BlockShape::kWhole ? "all" : std::to_string(extent);
  };
  fail("'{}' is {}, which does not fit {} codes in blocks of {} by {}: expected {}x{}", tensor.name,
       format_shape(tensor.shape), format_shape(encoding.codes.shape), format_extent(encoding.block.rows),
       format_extent(encoding.block.columns), row_count, grid.columns);
}

Tensor untile_scales(const Tensor& tiled, std::int64_t row_count, std::int64_t column_count) {
  const std::int64_t tiles_in_row = ceil_div(column_count, 4);
  const std::int64_t expected = checked_mul(checked_mul(ceil_div(row_count, 128), tiles_in_row), 512);
  if (tiled.size() != expected || get_bit_width(tiled.type) != 8 || !tiled.strides.empty()) {
    fail("'{}' is {} {}, and a {}x{} grid of tiled scales needs {} contiguous bytes", tiled.name,
         format_shape(tiled.shape), get_name(tiled.type), row_count, column_count, expected);
  }
  return computed_tensor(
      tiled.name, {row_count, column_count}, {tiled}, [=](std::int64_t first, std::span<float> out) {
        const Bytes bytes = load_values(tiled);
        const auto values = get_code_values(tiled.type);
        for_each_row_run(first, column_count, out,
                         [&](std::int64_t row, std::int64_t column, std::span<float> run) {
                           const std::byte* base = bytes.data.data() + 512 * (row / 128) * tiles_in_row +
                                                   16 * (row % 32) + 4 * (row % 128 / 32);
                           for (std::size_t i = 0, j = column; i < run.size(); ++i, ++j)
                             run[i] = values[std::to_integer<int>(base[512 * (j / 4) + j % 4])];
                         });
      });
}

class ScaledDecoder {
 public:
  explicit ScaledDecoder(std::shared_ptr<const ScaledCodes> encoding)
      : codes(unpack_codes(encoding->codes)),
        encoding_(std::move(encoding)),
        grid_(make_block_grid(*encoding_)),
        scales_(get_scale_grid(*encoding_)) {
    for (const auto* part : {&encoding_->zero_points, &encoding_->offsets}) {
      if (*part) check_grid_shape(**part, *encoding_, grid_);
    }
    for (const auto* part : {&encoding_->group_indices, &encoding_->column_scales}) {
      if (*part && (*part)->size() != codes.columns())
        fail("'{}' is {}, and the weight has {} columns", (*part)->name, format_shape((*part)->shape),
             codes.columns());
    }
    if (const auto& global = encoding_->global_scale;
        global && global->size() != 1 && global->size() != grid_.matrix_count)
      fail("'{}' is {}, and expected one scale for each matrix", global->name, format_shape(global->shape));
  }

  void decode(std::int64_t first, std::span<float> out) const {
    const ScaledCodes& encoding = *encoding_;
    read_floats(codes, first, out);
    const std::int64_t column_count = codes.columns();
    const std::int64_t width = encoding.block.columns;
    const std::int64_t last = first + std::ssize(out) - 1;
    const std::vector<std::int64_t> groups = read_groups();
    // A run within one long row reads only its own blocks.
    const bool is_partial = first / column_count == last / column_count && groups.empty();
    const std::int64_t first_block =
        get_first_block(first / column_count) + (is_partial ? first % column_count / width : 0);
    const std::int64_t block_count = get_first_block(last / column_count) +
                                     (is_partial ? last % column_count / width + 1 : grid_.columns) -
                                     first_block;

    const std::vector<float> scales = read_scales(first_block, block_count);
    // Subtracting +0 and adding -0 change no value, not even the sign of a zero.
    std::vector<float> zero_points(block_count, 0.0F);
    std::vector<float> offsets(block_count, -0.0F);
    if (encoding.zero_points) read_floats(*encoding.zero_points, first_block, zero_points);
    if (encoding.offsets) read_floats(*encoding.offsets, first_block, offsets);
    std::vector<float> column_scales(encoding.column_scales ? column_count : 0);
    if (encoding.column_scales) read_floats(*encoding.column_scales, 0, column_scales);

    const float shift = encoding.zero_point_shift;
    cpu::vectorized([&] {
      for_each_row_run(first, column_count, out,
                       [&](std::int64_t row, std::int64_t column, std::span<float> run) {
                         const std::int64_t row_block = get_first_block(row) - first_block;
                         float* __restrict values = run.data();
                         const std::int64_t count = std::ssize(run);
                         for (std::int64_t i = 0; !groups.empty() && i < count; ++i) {
                           const std::int64_t b = row_block + groups[column + i];
                           values[i] = (values[i] - (zero_points[b] + shift)) * scales[b] + offsets[b];
                         }
                         std::int64_t b = row_block + column / width;
                         for (std::int64_t i = 0, length = width - column % width;
                              groups.empty() && i < count; length = width, ++b) {
                           const std::int64_t end = i + min_value(length, count - i);
                           const float zero_point = zero_points[b] + shift;
                           const float scale = scales[b];
                           const float offset = offsets[b];
                           for (; i + 16 <= end; i += 16) {
                             for (int k = 0; k < 16; ++k)
                               values[i + k] = (values[i + k] - zero_point) * scale + offset;
                           }
                           for (; i < end; ++i) values[i] = (values[i] - zero_point) * scale + offset;
                         }
                         for (std::int64_t i = 0; !column_scales.empty() && i < count; ++i)
                           values[i] *= column_scales[column + i];
                       });
    });
  }

  const Tensor codes;

 private:
  std::int64_t get_first_block(std::int64_t row) const {
    return (row / grid_.matrix_rows * grid_.rows + row % grid_.matrix_rows / encoding_->block.rows) *
           grid_.columns;
  }

  /// Empty if the columns are in the order of their groups.
  std::vector<std::int64_t> read_groups() const {
    const auto& indices = encoding_->group_indices;
    if (!indices) return {};
    std::vector<std::int64_t> groups(indices->size());
    read_integers(*indices, 0, groups);
    const std::int64_t width = encoding_->block.columns;
    std::int64_t differences = 0;
    for (std::int64_t group = 0, column = 0; group < grid_.columns; ++group) {
      for (const std::int64_t end = column + min_value(width, std::ssize(groups) - column); column < end;
           ++column)
        differences |= groups[column] ^ group;
    }
    if (differences == 0) return {};
    for (const std::int64_t group : groups) {
      if (group < 0 || group >= grid_.columns)
        fail("'{}' holds {}, and the groups are 0 to {}", indices->name, group, grid_.columns - 1);
    }
    return groups;
  }

  /// With the global scale applied.
  std::vector<float> read_scales(std::int64_t first_block, std::int64_t block_count) const {
    std::vector<float> scales(block_count);
    read_floats(scales_, first_block, scales);
    if (encoding_->divides_by_scales)
      std::ranges::transform(scales, scales.begin(), [](float x) { return 1 / x; });
    const auto& global = encoding_->global_scale;
    if (!global) return scales;
    for_each_row_run(first_block, grid_.rows * grid_.columns, std::span(scales),
                     [&](std::int64_t matrix, std::int64_t, std::span<float> run) {
                       float factor = 1;
                       read_floats(*global, global->size() == 1 ? 0 : matrix, {&factor, 1});
                       const bool divides = encoding_->divides_by_global_scale;
                       for (float& scale : run) scale = divides ? scale / factor : scale * factor;
                     });
    return scales;
  }

  std::shared_ptr<const ScaledCodes> encoding_;
  BlockGrid grid_;
  Tensor scales_;
};

}  // namespace

Tensor get_scale_grid(const ScaledCodes& encoding) {
  const BlockGrid grid = make_block_grid(encoding);
  if (encoding.has_tiled_scales)
    return untile_scales(encoding.scales, grid.matrix_count * grid.rows, grid.columns);
  check_grid_shape(encoding.scales, encoding, grid);
  return reshape_tensor(encoding.scales, {grid.matrix_count * grid.rows, grid.columns});
}

Tensor decode_scaled_codes(const std::shared_ptr<const ScaledCodes>& encoding) {
  const auto decoder = std::make_shared<const ScaledDecoder>(encoding);
  std::vector<Tensor> sources{decoder->codes, encoding->scales};
  for (const auto* part : {&encoding->zero_points, &encoding->offsets, &encoding->group_indices,
                           &encoding->global_scale, &encoding->column_scales}) {
    if (*part) sources.push_back(**part);
  }
  return computed_tensor(
      decoder->codes.name, decoder->codes.shape, std::move(sources),
      [decoder](std::int64_t first, std::span<float> out) { decoder->decode(first, out); });
}

}  // namespace lanescope
