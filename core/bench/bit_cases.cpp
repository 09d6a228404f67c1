#include <fmt/format.h>

#include <mutex>

#include "core/bench/cases.hpp"
#include "core/element/popcount.hpp"

namespace lanescope::bench {
namespace {

using Totals = std::vector<std::int64_t>;

struct Shape {
  std::int64_t rows = 0;
  std::int64_t experts = 128;
  bool row_major = true;

  std::string text() const {
    return fmt::format("bit matrix {} x {}, {}", format_power(rows), experts,
                       row_major ? "row-major" : "word columns");
  }
};

struct Bits : Resident<std::uint32_t> {
  Bits(Backend& backend, Shape shape)
      : Resident(backend, random_words(shape.rows * ceil_div(shape.experts, 32))),
        matrix{buffer, shape.rows, shape.experts, shape.row_major ? ceil_div(shape.experts, 32) : 1,
               shape.row_major ? 1 : shape.rows} {}

  /// Calls `visit(column)` for each set bit of a row.
  void for_each_bit(std::int64_t row, const auto& visit) const {
    for (std::int64_t word = 0; word < matrix.words_per_row(); ++word) {
      std::uint32_t left =
          host[row * matrix.row_stride + word * matrix.word_stride] & column_mask(word, 0, matrix.columns);
      for (; left != 0; left &= left - 1) visit(32 * word + std::countr_zero(left));
    }
  }
  double bytes() const { return static_cast<double>(buffer.bytes); }

  BitMatrix matrix;
};

/// The sum of what `add(row, totals)` adds for each row, on all cores.
Totals accumulator(std::int64_t rows, std::size_t size, const auto& add) {
  Totals totals(size);
  std::mutex mutex;
  holds_everywhere(rows, max_value<std::int64_t>(rows / 64, 1), [&](std::int64_t begin, std::int64_t end) {
    Totals part(size);
    for (std::int64_t row = begin; row < end; ++row) add(row, part);
    const std::scoped_lock lock(mutex);
    std::transform(totals.begin(), totals.end(), part.begin(), totals.begin(), std::plus());
    return true;
  });
  return totals;
}

BenchResult sum_bits(Backend& backend, Shape shape, std::int64_t block_rows) {
  const Bits bits(backend, shape);
  const auto add_row = [&](std::int64_t row, Totals& totals) {
    bits.for_each_bit(row, [&](std::int64_t column) { ++totals[column]; });
  };
  const std::int64_t blocks = block_rows > 0 ? ceil_div(shape.rows, block_rows) : 0;
  return measure(
      bits.bytes() + 4.0 * static_cast<double>(blocks * shape.experts),
      [&] { return backend.sum_bits(bits.matrix, block_rows); },
      [&](const BitSums& sums) {
        const auto partials = backend.download_vector<std::int32_t>(sums.partials);
        return sums.totals == accumulator(shape.rows, shape.experts, add_row) &&
               std::ssize(partials) == blocks * shape.experts &&
               holds_everywhere(blocks, 1024, [&](std::int64_t block, std::int64_t end) {
                 for (Totals counts; block < end; ++block) {
                   counts.assign(shape.experts, 0);
                   for (std::int64_t row = block * block_rows;
                        row < min_value((block + 1) * block_rows, shape.rows); ++row)
                     add_row(row, counts);
                   if (!std::equal(counts.begin(), counts.end(), &partials[block * shape.experts]))
                     return false;
                 }
                 return true;
               });
      });
}

BenchResult bits_per_row(Backend& backend, Shape shape) {
  const Bits bits(backend, shape);
  return measure(
      bits.bytes(), [&] { return backend.row_popcounts(bits.matrix); },
      [&](const Totals& found) {
        return found == accumulator(shape.rows, shape.experts + 1, [&](std::int64_t row, Totals& totals) {
                 int count = 0;
                 bits.for_each_bit(row, [&](std::int64_t /*column*/) { ++count; });
                 ++totals[count];
               });
      });
}

BenchResult picture(Backend& backend, Shape shape) {
  const Bits bits(backend, shape);
  const SamplingGrid window{.rows = 512, .columns = shape.experts, .row_step = ceil_div(shape.rows, 512)};
  return measure(
      bits.bytes(), [&] { return backend.count_bits(bits.matrix, window); },
      [&](const Totals& found) {
        return found == accumulator(shape.rows, window.cells(), [&](std::int64_t row, Totals& cells) {
                 bits.for_each_bit(row, [&](std::int64_t column) {
                   ++cells[row / window.row_step * window.columns + column];
                 });
               });
      });
}

BenchResult route(Backend& backend, const Input& input, int k) {
  const Values logits(backend, input);
  const auto add_token = [&](std::int64_t token, Totals& totals) {
    thread_local std::vector<std::pair<float, std::int64_t>> ranked;
    ranked.clear();
    for (std::int64_t expert = 0; expert < input.columns; ++expert)
      ranked.emplace_back(-logits[token * input.columns + expert], expert);
    std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
    for (int i = 0; i < k; ++i) ++totals[ranked[i].second];
  };
  return measure(
      logits.bytes(), [&] { return backend.sum_bits(backend.top_k(logits.matrix, k), 0); },
      [&](const BitSums& sums) { return sums.totals == accumulator(input.rows, input.columns, add_token); });
}

}  // namespace

void add_bit_cases(std::vector<Case>& cases, Selection selection) {
  const auto add_sums = [&](Shape shape, int block_rows) {
    cases.push_back(
        {shape.text() + (block_rows > 0 ? fmt::format(", partials per {}", block_rows) : ", totals"),
         [=](Backend& backend) { return sum_bits(backend, shape, block_rows); }});
  };
  const auto add_route = [&](std::int64_t experts, Scalar type, int k) {
    const Input input{(std::int64_t{1} << (selection.large ? 27 : 23)) / experts, experts, type};
    cases.push_back({fmt::format("top-{} and expert counts, {}", k, input.text()),
                     [=](Backend& backend) { return route(backend, input, k); }});
  };
  if (!selection.wide) {
    for (const int block_rows : {32, 128, 0}) {
      for (const bool row_major : {false, true})
        add_sums({std::int64_t{1} << (selection.large  ? 26
                                      : block_rows > 0 ? 20
                                                       : 24),
                  128, row_major},
                 block_rows);
    }
    return add_route(128, Scalar::bf16, 4);
  }
  const std::int64_t words = std::int64_t{1} << (selection.large ? 26 : 23);
  add_sums({100}, 32);
  for (const int experts : {8, 160, 1024}) {
    for (const bool row_major : {false, true}) {
      const Shape shape{words / ceil_div(experts, 32) - 3, experts, row_major};
      add_sums(shape, 0);
      add_sums(shape, 100);
      cases.push_back(
          {shape.text() + ", bits per row", [=](Backend& on) { return bits_per_row(on, shape); }});
      cases.push_back({shape.text() + ", picture", [=](Backend& on) { return picture(on, shape); }});
    }
  }
  add_route(8, Scalar::bf16, 2);
  add_route(60, Scalar::f16, 4);
  add_route(128, Scalar::f32, 4);
  add_route(256, Scalar::bf16, 8);
  add_route(1024, Scalar::bf16, 8);
}

}  // namespace lanescope::bench
