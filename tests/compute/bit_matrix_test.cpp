#include <cmath>
#include <numeric>

#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

/// A matrix in some storage order, whose every unused bit is garbage.
struct RandomBits {
  RandomBits() {
    shape.columns = draw({1, 31, 32, 60, 128, 128, 160, 700, 2300});
    shape.rows = draw(1, draw({70, 400'000}) / std::max<std::int64_t>(shape.columns, 16) + 70);
    const std::int64_t padding = draw({0, 0, 1, 4, 50});
    shape.row_stride = shape.words_per_row() + padding;
    const std::int64_t order = draw(0, 4);
    if (order >= 2) {
      shape.row_stride = order == 4 ? 2 : 1;
      shape.word_stride = shape.row_stride * 32 * ceil_div(shape.rows, 32) + padding;
    }
    const bool full = draw(0, 5) == 0;
    const std::uint64_t seed = draw(0, 1 << 30);
    words.resize((shape.rows - 1) * shape.row_stride + (shape.words_per_row() - 1) * shape.word_stride + 1);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = full ? ~0U : random_word(seed, i);
    if (draw(0, 2) == 0) valid_extent = draw(-2, shape.rows + 2);
  }

  template <class Visit>
  void for_each_set_bit(Visit visit) const {
    for (std::int64_t row = 0; row < valid_rows(); ++row) {
      for (std::int64_t column = 0; column < shape.columns; ++column) {
        if (words[row * shape.row_stride + column / 32 * shape.word_stride] >> column % 32 & 1)
          visit(row, column);
      }
    }
  }

  std::int64_t valid_rows() const {
    return std::clamp<std::int64_t>(valid_extent.value_or(shape.rows), 0, shape.rows);
  }

  BitMatrix shape;
  std::vector<std::uint32_t> words;
  std::optional<std::int32_t> valid_extent;
};

TEST_P(BackendTest, CountsTheBitsOfAnyMatrix) {
  for_all(150, [&] {
    const RandomBits random;
    BitMatrix bits = random.shape;
    bits.words = upload(random.words);
    if (random.valid_extent) bits.valid_rows = upload<std::int32_t>({*random.valid_extent});
    const std::int64_t block_rows = draw({1, 7, 32, 32, 33, 128, 500, 1500, 1 << 30});
    const SamplingGrid window = draw_window(bits.rows, bits.columns);

    std::vector<std::int64_t> totals(bits.columns);
    std::vector<std::int32_t> partials(ceil_div(bits.rows, block_rows) * bits.columns);
    std::vector<std::int64_t> cells(window.cells());
    std::vector<int> in_row(random.valid_rows());
    random.for_each_set_bit([&](std::int64_t row, std::int64_t column) {
      ++totals[column];
      ++partials[row / block_rows * bits.columns + column];
      ++in_row[row];
      if (const std::int64_t cell = get_cell(window, row, column); cell >= 0) ++cells[cell];
    });
    std::vector<std::int64_t> popcounts(bits.columns + 1);
    for (const int count : in_row) ++popcounts[count];

    const BitSums sums = backend->sum_bits(bits, block_rows);
    RC_ASSERT_SAME(sums.totals, totals);
    RC_ASSERT_SAME(backend->download_vector<std::int32_t>(sums.partials), partials);
    RC_ASSERT_SAME(backend->sum_bits(bits, 0).totals, totals);
    RC_ASSERT_SAME(backend->count_bits(bits, window), cells);
    RC_ASSERT_SAME(backend->row_popcounts(bits), popcounts);
  });
}

TEST_P(BackendTest, CountsRowsPast2To31) {
  constexpr std::int64_t kRows = (std::int64_t{1} << 32) + 5;
  const BitMatrix repeated{upload<std::uint32_t>({0b101}), kRows, 3, 0};
  EXPECT_THAT(backend->count_bits(repeated, {kRows - 150, 0, 2, 1, 100, 3}), ElementsAre(200, 100));
  // All the rows would take a CPU seconds.
  if (GetParam() == "cuda") {
    EXPECT_THAT(backend->sum_bits(repeated, 0).totals, ElementsAre(kRows, 0, kRows));
  }
}

TEST_P(BackendTest, ChoosesTheTopK) {
  for_all(100, [&] {
    const std::int64_t rows = draw(1, 40);
    const std::int64_t columns = draw({1, 8, 33, 128, 129, 512, 600, 1024, 1100});
    const int k = static_cast<int>(draw(0, min_value(columns, draw<std::int64_t>({8, 600}))));
    std::vector<float> logits = draw_floats(rows * columns);
    const BitMatrix bits = backend->top_k(upload_floats(logits, draw_float_type(), rows, columns), k);
    RC_ASSERT(bits.row_stride == 1 && bits.word_stride == 32 * ceil_div(rows, 32));

    std::vector<std::uint32_t> expected(bits.words_per_row() * bits.word_stride);
    std::vector<int> order(columns);
    for (std::int64_t row = 0; row < rows; ++row) {
      const float* own = &logits[row * columns];
      std::ranges::iota(order, 0);
      std::ranges::stable_sort(order, [&](int a, int b) {
        return own[a] > own[b] || (std::isnan(own[a]) && !std::isnan(own[b]));
      });
      for (int i = 0; i < k; ++i) expected[row + order[i] / 32 * bits.word_stride] |= 1U << order[i] % 32;
    }
    RC_ASSERT_SAME(backend->download_vector<std::uint32_t>(bits.words), expected);
  });
}

}  // namespace
}  // namespace lanescope::testing
