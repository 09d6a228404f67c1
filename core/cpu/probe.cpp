#include <mutex>

#include "core/base/parallel.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/tiles.hpp"

namespace lanescope::cpu {
namespace {

/// Sets `out[i]` to `take` of the reading of each element.
template <class T, class Take>
void read_tile(const ScaledTile& tile, const Quantizer& quantizer, const Probe& probe, T* out,
               const Take& take) {
  const int count = tile.count;
  if (probe.has_fast_path(quantizer)) {
    const float ceiling = quantizer.ceiling();
    std::uint32_t largest = 0;
    for (int i = 0; i < count; ++i) {
      const auto reading = Probe::read_fast(quantizer, tile.input[i], tile.scaled[i], tile.scale[i], ceiling);
      largest = max_value(largest, magnitude_bits(reading.value));
      out[i] = take(reading);
    }
    if (largest < kInfinityBits) return;
  }
  for (int i = 0; i < count; ++i) out[i] = take(probe.read(tile.trace(quantizer, i), tile.scale[i]));
}

/// Merges the keys of a run of one row into cells of `step`, of which the first began `position` keys
/// earlier.
void merge_run(const Probe& probe, const std::uint64_t* keys, std::int64_t count, std::int64_t position,
               std::int64_t step, std::uint64_t* cells) {
  if (step == 1) {
    for (std::int64_t i = 0; i < count; ++i) cells[position + i] = probe.merged(cells[position + i], keys[i]);
    return;
  }
  std::uint64_t* cell = cells + position / step;
  for (std::int64_t i = 0, run = step - position % step; i < count; run = step, ++cell) {
    std::uint64_t merged = *cell;
    for (const std::int64_t end = i + min_value(run, count - i); i < end; ++i)
      merged = probe.merged(merged, keys[i]);
    *cell = merged;
  }
}

/// Merges a band of the matrix into one row of cells. The merge is a constant so that no loop has a branch.
template <Probe::Merge Kind>
void merge_band(const ScaledMatrix& matrix, std::int64_t width, IndexRange rows, IndexRange columns,
                const Probe& supplied, const SamplingGrid& window, std::uint64_t* cells) {
  // Narrow cells are first merged down each column, which fills the vectors.
  std::vector<std::uint64_t> by_column(rows.size() > 1 && window.column_step < 256 ? columns.size() : 0);
  const auto merge_tile = [&](const ScaledTile& tile, const Quantizer& quantizer) {
    const Probe probe{supplied.quantity, Kind, supplied.range};
    alignas(64) std::uint64_t keys[kTile];
    read_tile(tile, quantizer, probe, keys, [&](Probe::Reading reading) { return probe.key(reading); });
    for (std::int64_t i = 0, column = tile.first % width, run = 0; i < tile.count; i += run, column = 0) {
      run = min_value(tile.count - i, width - column);
      if (by_column.empty()) {
        merge_run(probe, keys + i, run, column - window.first_column, window.column_step, cells);
      } else {
        merge_run(probe, keys + i, run, column - columns.begin, 1, by_column.data());
      }
    }
  };
  const std::int64_t together = columns.size() == width ? rows.size() : 1;
  for (std::int64_t row = rows.begin; row < rows.end; row += together)
    matrix.for_each_tile({row * width + columns.begin, (row + together - 1) * width + columns.end},
                         merge_tile);
  merge_run({.merge = Kind}, by_column.data(), std::ssize(by_column), columns.begin - window.first_column,
            window.column_step, cells);
}

auto band_merger(Probe::Merge merge) {
  using enum Probe::Merge;
  if (merge == energy) return merge_band<energy>;
  return merge == peak ? merge_band<peak> : merge_band<measured_peak>;
}

}  // namespace

std::vector<std::uint64_t> CpuBackend::probe_cells(const Matrix& x, const Quantizer& quantizer,
                                                   const Buffer* maxima, const Probe& probe,
                                                   const SamplingGrid& window) {
  validate(window);
  const ScaledMatrix matrix(*this, x, quantizer, maxima);
  std::vector<std::uint64_t> cells(window.cells());
  if (x.size() == 0) return cells;
  const std::int64_t cell_size =
      min_value(window.row_step, x.rows) * min_value(window.column_step, x.columns);
  const std::int64_t grain = max_value(ceil_div(kChunk, cell_size),
                                       min_value(ceil_div(8 * kTile, window.column_step), window.columns));
  const auto merge = band_merger(probe.merge);
  parallel_for(window.cells(), grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t r = begin / window.columns; r * window.columns < end; ++r) {
      const IndexRange run =
          IndexRange{begin - r * window.columns, end - r * window.columns}.within(window.columns);
      const IndexRange columns =
          IndexRange{window.get_column_range(run.begin).begin, window.get_column_range(run.end - 1).end}
              .within(x.columns);
      if (columns.size() > 0)
        merge(matrix, x.columns, window.get_row_range(r).within(x.rows), columns, probe, window,
              &cells[r * window.columns]);
    }
  });
  return cells;
}

std::vector<std::int64_t> CpuBackend::probe_histogram(const Matrix& x, const Quantizer& quantizer,
                                                      const Buffer* maxima, const Probe& probe) {
  const ScaledMatrix matrix(*this, x, quantizer, maxima);
  std::vector<std::int64_t> histogram(Probe::kBins);
  std::mutex mutex;
  parallel_for(x.size(), kChunk, [&](std::int64_t begin, std::int64_t end) {
    BinCounts counts;
    matrix.for_each_tile({begin, end}, [&counts, probe](const ScaledTile& tile, const Quantizer& local) {
      alignas(64) std::uint32_t bins[kTile];
      read_tile(tile, local, probe, bins, [&](Probe::Reading reading) { return probe.bin(reading); });
      counts.add(bins, tile.count);
    });
    const std::scoped_lock lock(mutex);
    counts.add_to(histogram);
  });
  return histogram;
}

}  // namespace lanescope::cpu
