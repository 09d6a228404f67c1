#include "core/cpu/tiles.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/parallel.hpp"
#include "core/compute/validate.hpp"

namespace lanescope::cpu {
namespace {

/// Calls `visit(block, begin, end)` for each run of the `count` elements from `first` that shares a block.
template <class Visit>
void for_each_run(const Matrix& x, const Quantizer& quantizer, std::int64_t first, int count,
                  const Visit& visit) {
  const std::int64_t width = quantizer.block_columns;
  const std::int64_t block_column_count = ceil_div(x.columns, width);
  std::int64_t column = first % x.columns;
  int done = 0;
  for (std::int64_t row = first / x.columns; done < count; ++row, column = 0) {
    const int row_end = static_cast<int>(min_value<std::int64_t>(count, done + x.columns - column));
    std::int64_t block = row / quantizer.block_rows * block_column_count + column / width;
    for (std::int64_t run = width - column % width; done < row_end; run = width, ++block) {
      const int end = done + static_cast<int>(min_value<std::int64_t>(run, row_end - done));
      visit(block, done, end);
      done = end;
    }
  }
}

void raise_to(std::uint32_t& maximum, std::uint32_t value) {
  const std::atomic_ref shared(maximum);
  std::uint32_t seen = shared.load(std::memory_order_relaxed);
  while (seen < value && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace

void load_floats(const Matrix& x, std::int64_t first, std::int64_t count, float* out) {
  with_float_type(x.type, [&]<class T>(T) {
    vectorized([=, in = Unaligned<T>(x.data)] {
      for (std::int64_t i = 0; i < count; ++i) out[i] = to_float(in[first + i]);
      // The next tile arrives while this one is worked on.
      for (std::int64_t i = 0; i < min_value<std::int64_t>(count, kTile); i += 64 / sizeof(T))
        in.prefetch(first + count + i);
    });
  });
}

ScaledMatrix::ScaledMatrix(Backend& backend, const Matrix& x, const Quantizer& quantizer,
                           const Buffer* maxima)
    : x_(x), quantizer_(quantizer) {
  validate(x, quantizer, maxima);
  if (quantizer.rule != ScaleRule::per_tensor)
    maxima_ = maxima ? *maxima : backend.block_maxima(x, quantizer);
}

void ScaledMatrix::load(ScaledTile& tile) const {
  load_floats(x_, tile.first, tile.count, tile.input);
  vectorized([&] {
    const Quantizer quantizer = quantizer_;
    const auto scale_run = [&](Scale scale, int begin, int end) {
      std::fill(tile.scale + begin, tile.scale + end, scale.value);
      for (int i = begin; i < end; ++i) tile.scaled[i] = quantizer.scaled(tile.input[i], scale);
    };
    if (quantizer.rule == ScaleRule::per_tensor) return scale_run(quantizer.scale_for(0), 0, tile.count);
    const Unaligned<std::uint32_t> maxima(maxima_);
    for_each_run(x_, quantizer, tile.first, tile.count, [&](std::int64_t block, int begin, int end) {
      scale_run(quantizer.scale_for(maxima[block]), begin, end);
    });
  });
}

Buffer CpuBackend::block_maxima(const Matrix& x, const Quantizer& quantizer) {
  validate(x, quantizer);
  const Output<std::uint32_t> maxima(block_count(x, quantizer));
  std::fill_n(maxima.values, block_count(x, quantizer), 0);
  // A matrix that is one block is read as one row, so that short rows do not cut the runs short.
  Matrix shape = x;
  if (block_count(x, quantizer) == 1 && quantizer.block_columns >= x.size())
    shape = {{}, x.type, 1, x.size()};
  parallel_for(x.size(), kChunk, [&](std::int64_t chunk_begin, std::int64_t chunk_end) {
    vectorized([&] {
      const Quantizer local = quantizer;
      alignas(64) float input[kTile];
      for (std::int64_t first = chunk_begin; first < chunk_end; first += kTile) {
        const int count = static_cast<int>(min_value<std::int64_t>(kTile, chunk_end - first));
        load_floats(x, first, count, input);
        for_each_run(shape, local, first, count, [&](std::int64_t block, int begin, int end) {
          std::uint32_t amax = 0;
          for (int i = begin; i < end; ++i) amax = max_value(amax, local.amax_bits(input[i]));
          if (local.block_rows == 1 && end - begin == local.block_columns) {
            maxima.values[block] = amax;
          } else {
            raise_to(maxima.values[block], amax);
          }
        });
      }
    });
  });
  return maxima.buffer;
}

float CpuBackend::finite_absmax(const Matrix& x) {
  const Buffer whole = block_maxima(x, Quantizer{});
  return whole.bytes == 0 ? 0 : Unaligned<float>(whole)[0];
}

}  // namespace lanescope::cpu
