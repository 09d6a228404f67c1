#include "core/io/tensor_views.hpp"
#include "tests/checkpoint/support.hpp"

namespace lanescope::testing {
namespace {

/// Asserts that a random range of the tensor equals `get_expected(index)`.
void check_random_range(const Tensor& tensor, const std::function<float(std::int64_t)>& get_expected) {
  const std::int64_t first = draw(0, tensor.size() - 1);
  std::vector<float> found(draw(1, min_value<std::int64_t>(tensor.size() - first, 3000)));
  read_floats(tensor, first, found);
  std::vector<float> expected;
  for (std::int64_t i = 0; i < std::ssize(found); ++i) expected.push_back(get_expected(first + i));
  RC_ASSERT(found == expected);
}

TEST(PackedCodes, AnyRangeEqualsItsBitsReadOneByOne) {
  for_all(400, [] {
    const int width = static_cast<int>(draw({1, 2, 3, 4, 4, 4, 5, 6, 7, 8}));
    const CodeOrder order = width == 4
                                ? draw({CodeOrder::sequential, CodeOrder::high_nibble_first, CodeOrder::awq})
                                : CodeOrder::sequential;
    const bool is_along_rows = draw({false, true});
    const std::int64_t code_count = draw(1, 100);
    const std::int64_t stream_count = draw(1, 40);
    const std::int64_t word_count = ceil_div(code_count * width, 32);
    std::vector<std::uint32_t> words(stream_count * word_count);
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = static_cast<std::uint32_t>(random_word(width, i));
    const Tensor streams = make_tensor("w", DType::u32, {stream_count, word_count}, words);
    const Tensor codes = is_along_rows ? unpack_codes({streams,
                                                       {stream_count, code_count},
                                                       Packing::along_rows,
                                                       list_offset_values(width, 1),
                                                       order})
                                       : unpack_codes({transpose_tensor(streams),
                                                       {code_count, stream_count},
                                                       Packing::down_columns,
                                                       list_offset_values(width, 1),
                                                       order});
    check_random_range(codes, [&](std::int64_t i) {
      constexpr int kAwqNibbles[] = {0, 4, 1, 5, 2, 6, 3, 7};
      const std::int64_t stream = is_along_rows ? i / code_count : i % stream_count;
      std::int64_t index = is_along_rows ? i % code_count : i / stream_count;
      if (order == CodeOrder::high_nibble_first) index += index % 2 == 0 ? 1 : -1;
      if (order == CodeOrder::awq) index += kAwqNibbles[index % 8] - index % 8;
      std::uint32_t code = 0;
      for (std::int64_t b = 0, bit = index * width; b < width; ++b, ++bit)
        code |= (words[stream * word_count + bit / 32] >> bit % 32 & 1) << b;
      return static_cast<float>(code) - 1;
    });
  });
}

TEST(ScaledCodes, AnyRangeFollowsTheFormula) {
  for_all(200, [] {
    const std::vector shape{draw(1, 3), draw(1, 40), draw(1, 150)};
    const BlockShape block{draw({std::int64_t{1}, draw(1, 50), BlockShape::kWhole}),
                           draw({std::int64_t{16}, draw(1, 70), BlockShape::kWhole})};
    const std::vector grid{shape[0], ceil_div(shape[1], block.rows), ceil_div(shape[2], block.columns)};
    const auto make_part = [](const std::vector<std::int64_t>& extents, int seed) {
      return make_tensor("p", DType::f32, extents, make_random_values(element_count(extents), seed));
    };
    std::vector<std::int64_t> groups(shape[2]);
    const bool is_reordered = draw({false, true});
    for (std::int64_t c = 0; c < shape[2]; ++c)
      groups[c] = is_reordered ? static_cast<std::int64_t>(random_word(9, c) % grid[2]) : c / block.columns;
    const ScaledCodes encoding{.codes = make_plain_codes(make_part(shape, 1)),
                               .scales = make_part(grid, 2),
                               .block = block,
                               .zero_points = make_part(grid, 3),
                               .offsets = make_part(grid, 4),
                               .group_indices = make_tensor("g", DType::i64, {shape[2]}, groups),
                               .global_scale = make_part({shape[0]}, 5),
                               .column_scales = make_part({shape[2]}, 6)};
    const auto get_part = [](int seed, std::int64_t index) {
      return unit_interval(random_word(seed, index)) - 0.5F;
    };
    check_random_range(decode_scaled_codes(std::make_shared<ScaledCodes>(encoding)), [&](std::int64_t i) {
      const std::int64_t matrix = i / shape[2] / shape[1];
      const std::int64_t b =
          (matrix * grid[1] + i / shape[2] % shape[1] / block.rows) * grid[2] + groups[i % shape[2]];
      return ((get_part(1, i) - get_part(3, b)) * (get_part(2, b) * get_part(5, matrix)) + get_part(4, b)) *
             get_part(6, i % shape[2]);
    });
  });
}

TEST(TensorViews, AnyRangeOfATransposeOrItsSliceIsInPlace) {
  for_all(200, [] {
    const std::vector shape{draw(1, 3), draw(1, 70), draw(1, 70)};
    const std::vector<float> values = make_random_values(element_count(shape), 1);
    const Tensor stored = make_tensor("x", DType::f32, shape, values);
    const Tensor transposed = transpose_tensor(draw({false, true}) ? stored : select_range(stored, 0, shape));
    const std::int64_t size = shape[1] * shape[2];
    const auto get_expected = [&](std::int64_t i) {
      return values[i / size * size + i % shape[1] * shape[2] + i % size / shape[1]];
    };
    check_random_range(transposed, get_expected);
    const std::int64_t index = draw(0, shape[0] - 1);
    check_random_range(slice_tensor(transposed, index),
                       [&](std::int64_t i) { return get_expected(index * size + i); });
  });
}

}  // namespace
}  // namespace lanescope::testing
