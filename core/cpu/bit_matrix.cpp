#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/simd.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/implementation.hpp"
#include "core/cpu/memory.hpp"
#include "core/element/popcount.hpp"

namespace lanescope::cpu {
namespace {

using Words = Unaligned<std::uint32_t>;

/// The words of the widest vector.
constexpr int kLanes = 16;
/// The vectors by which prefetching leads, and the fewest that repay adding up the lanes.
constexpr int kLookAhead = 160;
constexpr int kFewestVectors = 32;

std::int64_t get_valid_row_count(const BitMatrix& bits) {
  if (!bits.valid_rows) return bits.rows;
  return std::clamp<std::int64_t>(Unaligned<std::int32_t>(*bits.valid_rows)[0], 0, bits.rows);
}

/// Adds to `counts[32]` the vertical popcount of `count` words that lie `step` apart.
void add_words(Words words, std::int64_t first, std::int64_t step, std::int64_t count, std::int64_t* counts) {
  for (std::int64_t i = 0; i < count;) {
    ByteSums bytes;
    for (const std::int64_t end = min_value(i + ByteSums::kWords, count); i < end;) {
      NibbleSums nibbles;
      for (const std::int64_t last = min_value(i + NibbleSums::kWords, end); i < last; ++i)
        nibbles.add(words[first + i * step]);
      bytes.add(nibbles);
    }
    for (int field = 0; field < 4; ++field) {
      for (int shift = 0; shift < 8; ++shift)
        counts[8 * field + shift] += ByteSums::field(bytes.word[shift], field);
    }
  }
}

/// The most words whose sums fit in four bits, and in eight.
constexpr int kNibbleWords = 15;
constexpr int kByteWords = 255;

/// Adds `Count` words of one weight into the nibbles. Full adders turn them into one word of that weight
/// and half as many of the next, which takes fewer operations than spreading each word into fields.
template <int Count>
void add_carry_save(const std::uint32_t (&words)[Count], int weight, NibbleSums& nibbles) {
  std::uint32_t sum = words[0];
  if constexpr (Count > 1) {
    std::uint32_t carries[Count / 2];
    for (int i = 0; i < Count / 2; ++i) {
      const std::uint32_t differ = words[2 * i + 1] ^ words[2 * i + 2];
      carries[i] = (differ & sum) | (~differ & words[2 * i + 1]);
      sum ^= differ;
    }
    add_carry_save(carries, 2 * weight, nibbles);
  }
  for (int shift = 0; shift < 4; ++shift) nibbles.word[shift] += weight * NibbleSums::fields(sum, shift);
}

/// `add_words` for kLanes neighbouring words at once. @pre count is a multiple of kNibbleWords
void add_vectors(Words words, std::int64_t first, std::int64_t step, std::int64_t count,
                 std::uint32_t (&counts)[32][kLanes]) {
  for (std::int64_t i = 0; i < count;) {
    std::uint32_t bytes[8][kLanes] = {};
    for (const std::int64_t end = min_value(i + kByteWords, count); i < end; i += kNibbleWords) {
      for (int k = 0; k < kNibbleWords; ++k) words.prefetch(first + (i + k + kLookAhead) * step);
      // Unrolling this loop first would keep the compiler from making it one vector.
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) {
        std::uint32_t column[kNibbleWords];
        for (int k = 0; k < kNibbleWords; ++k) column[k] = words[first + (i + k) * step + lane];
        NibbleSums nibbles;
        add_carry_save(column, 1, nibbles);
        ByteSums widened;
        widened.add(nibbles);
        for (int shift = 0; shift < 8; ++shift) bytes[shift][lane] += widened.word[shift];
      }
    }
    for (int bit = 0; bit < 32; ++bit) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane)
        counts[bit][lane] += ByteSums::field(bytes[bit % 8][lane], bit / 8);
    }
  }
}

/// Adds to `counts[32 * width]` the column counts of rows of `width` adjacent words, `stride` apart.
/// Read as one flat array, a few rows fill whole vectors, in which each lane always meets the same word.
void add_panel(Words words, std::int64_t first, std::int64_t width, std::int64_t stride, std::int64_t rows,
               std::int64_t* counts) {
  std::int64_t done = 0;
  if (width <= stride && stride <= 8 * width && rows * std::gcd(stride, kLanes) >= kFewestVectors * kLanes) {
    const std::int64_t period = std::lcm(stride, kLanes);
    // The padding after the last row may be outside the buffer.
    const std::int64_t readable = width == stride ? rows : rows - 1;
    const std::int64_t steps = readable * stride / period / kNibbleWords * kNibbleWords;
    for (std::int64_t start = 0; start < period; start += kLanes) {
      std::uint32_t lanes[32][kLanes] = {};
      add_vectors(words, first + start, period, steps, lanes);
      for (int lane = 0; lane < kLanes; ++lane) {
        const std::int64_t word = (start + lane) % stride;
        for (int bit = 0; word < width && bit < 32; ++bit) counts[32 * word + bit] += lanes[bit][lane];
      }
    }
    done = steps * period / stride;
  }
  for (std::int64_t word = 0; word < width; ++word) {
    add_words(words, first + done * stride + word, stride, rows - done, counts + 32 * word);
  }
}

/// Rows that fit the second-level cache, and enough of them to fill vectors.
std::int64_t rows_per_chunk(std::int64_t words) {
  return 128 * ceil_div(kChunk / 128, max_value<std::int64_t>(words, 1));
}

/// Sets `counts` to the set bits, over the rows, of each of the 32 columns of each of the words.
void count_columns(const BitMatrix& bits, IndexRange rows, IndexRange words,
                   std::vector<std::int64_t>& counts) {
  counts.assign(32 * words.size(), 0);
  const std::int64_t width = bits.word_stride == 1 ? words.size() : 1;
  const std::int64_t chunk = rows_per_chunk(width);
  vectorized([&] {
    for (std::int64_t row = rows.begin; row < rows.end; row += chunk) {
      for (std::int64_t word = words.begin; word < words.end; word += width) {
        add_panel(Words(bits.words), row * bits.row_stride + word * bits.word_stride, width, bits.row_stride,
                  min_value(chunk, rows.end - row), &counts[32 * (word - words.begin)]);
      }
    }
  });
}

void add_into(std::vector<std::int64_t>& sums, const std::vector<std::int64_t>& part) {
  std::transform(sums.begin(), sums.end(), part.begin(), sums.begin(), std::plus());
}

}  // namespace

BitSums CpuBackend::sum_bits(const BitMatrix& bits, std::int64_t block_rows) {
  validate(bits, block_rows);
  const std::int64_t valid_row_count = get_valid_row_count(bits);
  const std::int64_t chunk = 4 * rows_per_chunk(bits.words_per_row());
  const std::int64_t block = block_rows > 0 ? block_rows : chunk;
  const std::int64_t blocks = ceil_div(bits.rows, block);
  const Output<std::int32_t> partials(block_rows > 0 ? blocks * bits.columns : 0);
  std::vector<std::int64_t> totals(bits.columns);
  std::mutex mutex;
  parallel_for(blocks, ceil_div(chunk, block), [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> sums(bits.columns);
    for (std::int64_t i = begin; i < end; ++i) {
      count_columns(bits, IndexRange{i * block, (i + 1) * block}.within(valid_row_count),
                    {0, bits.words_per_row()}, counts);
      if (block_rows > 0) std::copy_n(counts.begin(), bits.columns, partials.values + i * bits.columns);
      add_into(sums, counts);
    }
    const std::scoped_lock lock(mutex);
    add_into(totals, sums);
  });
  return {std::move(totals), partials.buffer};
}

std::vector<std::int64_t> CpuBackend::count_bits(const BitMatrix& bits, const SamplingGrid& window) {
  validate(bits);
  validate(window);
  std::vector<std::int64_t> cells(window.cells());
  const std::int64_t valid_row_count = get_valid_row_count(bits);
  const IndexRange columns = window.all_columns().within(bits.columns);
  if (columns.size() == 0) return cells;
  const IndexRange words{columns.begin / 32, ceil_div(columns.end, 32)};
  parallel_for(window.rows, ceil_div(rows_per_chunk(words.size()), window.row_step),
               [&](std::int64_t begin, std::int64_t end) {
                 std::vector<std::int64_t> counts;
                 for (std::int64_t r = begin; r < end; ++r) {
                   count_columns(bits, window.get_row_range(r).within(valid_row_count), words, counts);
                   for (std::int64_t c = 0; c < window.columns; ++c) {
                     const IndexRange cell = window.get_column_range(c).within(bits.columns);
                     for (std::int64_t i = cell.begin; i < cell.end; ++i)
                       cells[r * window.columns + c] += counts[i - 32 * words.begin];
                   }
                 }
               });
  return cells;
}

std::vector<std::int64_t> CpuBackend::row_popcounts(const BitMatrix& bits) {
  validate(bits);
  std::vector<std::int64_t> histogram(bits.columns + 1);
  std::mutex mutex;
  parallel_for(get_valid_row_count(bits), rows_per_chunk(bits.words_per_row()),
               [&](std::int64_t begin, std::int64_t end) {
                 std::vector<std::int64_t> part(histogram.size());
                 vectorized([&] {
                   const Words words(bits.words);
                   const std::int64_t last = bits.words_per_row() - 1;
                   const std::uint32_t last_mask = column_mask(last, 0, bits.columns);
                   for (std::int64_t row = begin; row < end; ++row) {
                     int count = 0;
                     for (std::int64_t word = 0; word <= last; ++word) {
                       count += std::popcount(words[row * bits.row_stride + word * bits.word_stride] &
                                              (word == last ? last_mask : ~0U));
                     }
                     ++part[count];
                   }
                 });
                 const std::scoped_lock lock(mutex);
                 add_into(histogram, part);
               });
  return histogram;
}

}  // namespace lanescope::cpu
