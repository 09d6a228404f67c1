#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/tiles.hpp"
#include "core/element/popcount.hpp"

namespace lanescope::cpu {

BitMatrix CpuBackend::top_k(const Matrix& logits, int k) {
  validate_top_k(logits, k);
  BitMatrix bits = top_k_shape(logits);
  const Output<std::uint32_t> words(bits.words_per_row() * bits.word_stride);
  std::fill_n(words.values, bits.words_per_row() * bits.word_stride, 0);
  bits.words = words.buffer;
  if (k == 0) return bits;
  parallel_for(logits.rows, ceil_div(kChunk, logits.columns), [&](std::int64_t begin, std::int64_t end) {
    std::vector<float> values((end - begin) * logits.columns);
    load_floats(logits, begin * logits.columns, std::ssize(values), values.data());
    // The inverted column below the key makes every rank distinct, and gives ties to the lower column.
    std::vector<std::uint64_t> ranks(logits.columns);
    for (std::int64_t row = begin; row < end; ++row) {
      vectorized([&] {
        const float* in = &values[(row - begin) * logits.columns];
        const auto columns = static_cast<std::int32_t>(logits.columns);
        for (std::int32_t c = 0; c < columns; ++c)
          ranks[c] = std::uint64_t{logit_key(in[c])} << 32 | ~static_cast<std::uint32_t>(c);
      });
      std::partial_sort(ranks.begin(), ranks.begin() + k, ranks.end(), std::greater());
      for (int i = 0; i < k; ++i) {
        const auto column = static_cast<std::uint32_t>(~ranks[i]);
        words.values[row + column / 32 * bits.word_stride] |= 1U << column % 32;
      }
    }
  });
  return bits;
}

}  // namespace lanescope::cpu
