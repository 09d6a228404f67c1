#pragma once

#include <map>
#include <mutex>
#include <stop_token>

#include "core/base/error.hpp"
#include "core/base/progress.hpp"
#include "core/compute/backend.hpp"
#include "core/io/tensor.hpp"
#include "core/numerics/value_counts.hpp"

namespace lanescope {

/// Thrown by work whose stop token fired.
struct Cancelled : Error {
  Cancelled() : Error("cancelled") {}
};

struct ChunkLimits {
  /// The most elements in a chunk: a multiple of 128.
  std::int64_t elements = std::int64_t{1} << 24;
  /// The bytes of chunks that stay on the backend between calls; by default, what suits the backend.
  std::optional<std::int64_t> resident_bytes;
  /// The size from which a 16-bit tensor repays counting its values.
  std::int64_t counted_from = 1 << 20;
};

struct FlexStatistics {
  std::uint32_t checksum = 0;
  /// NaN if any element is.
  float absmax = 0;
};

/// One element with its block, worked out on the host by the functions that the kernels use.
struct TracedElement {
  std::int64_t row = 0;
  std::int64_t column = 0;
  IndexRange block_rows;
  IndexRange block_columns;
  /// The maximum of `amax_bits` over the block; 0 for flexpoint, whose scale is given.
  std::uint32_t amax = 0;
  Scale scale;
  ElementTrace step;
};

/// A tensor of any size and type, with the Backend's calls on the whole of it.
/// Pieces are runs in C order: bands of rows, or parts of one row. Those that fit a budget stay on the
/// backend and the others are read again for each call. No result depends on the cut, but for the rounding
/// of the sums of squares. All calls take the same backend, on its thread; only `trace` is for any thread.
class PiecedTensor {
 public:
  /// Fails if the tensor cannot be read.
  explicit PiecedTensor(Tensor tensor, ChunkLimits limits = {});

  const Tensor& tensor() const { return tensor_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }

  /// From now on, a call throws Cancelled at its next chunk once this token fires.
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }
  /// From now on, `reports` adds to these counters after each chunk. Null turns that off.
  void count_progress_in(std::shared_ptr<Progress> progress) { progress_ = std::move(progress); }

  float finite_absmax(Backend& backend);
  /// One report for each quantizer, from one reading of the tensor.
  std::vector<ErrorReport> reports(std::span<const Quantizer> quantizers, Backend& backend);
  ErrorReport report(const Quantizer& quantizer, Backend& backend);
  std::vector<std::uint64_t> cells(const Quantizer& quantizer, const Probe& probe, const SamplingGrid& window,
                                   Backend& backend);
  std::vector<std::int64_t> histogram(const Quantizer& quantizer, const Probe& probe, Backend& backend);
  /// The histogram of the finite elements, which is the same for every quantizer and is kept.
  const std::vector<std::int64_t>& value_histogram(float range, Backend& backend);
  /// @param tile the checksum's tile, in consecutive elements
  FlexStatistics flex_statistics(std::int64_t tile, Backend& backend);

  /// Calls `take(index of the chunk's first element, a result for each quantizer)` for each chunk in order.
  void quantize(std::span<const Quantizer> quantizers, Backend& backend,
                const std::function<void(std::int64_t, const std::vector<QuantizedMatrix>&)>& take);

  /// Fails outside the tensor.
  TracedElement trace(const Quantizer& quantizer, std::int64_t row, std::int64_t column) const;

 private:
  /// What decides a table of block maxima: the block's rows and columns, and whether NaN counts.
  using Blocking = std::tuple<std::int64_t, std::int64_t, bool>;

  struct Chunk {
    IndexRange rows;
    IndexRange columns;
    Matrix matrix;
    /// The last table asked for, which a drag asks for again.
    std::optional<Blocking> blocking;
    Buffer maxima;
  };

  std::int64_t chunk_bytes(IndexRange rows, IndexRange columns) const;
  /// Whether such a chunk could stay on the backend beside those that do.
  bool fits_in_memory(IndexRange rows, IndexRange columns, const Backend& backend) const;
  std::shared_ptr<Chunk> fetch(IndexRange rows, IndexRange columns, Backend& backend);
  void for_each_chunk(IndexRange rows, IndexRange columns, Backend& backend,
                      const std::function<void(Chunk&)>& visit);
  void for_each_chunk(Backend& backend, const std::function<void(Chunk&)>& visit);
  Bytes stored_bytes(std::int64_t first, std::int64_t count) const;
  Matrix upload(std::int64_t first, std::int64_t rows, std::int64_t columns, Backend& backend) const;
  /// Null unless they can stand in for the tensor under this rule, and are quicker than the backend.
  const ValueCounts* value_counts(ScaleRule rule, const Backend& backend);
  bool cuts_blocks(const Quantizer& quantizer) const;
  const Buffer* maxima(Chunk& chunk, const Quantizer& quantizer, Backend& backend);
  const std::vector<std::uint32_t>& band_maxima(std::int64_t band, const Quantizer& quantizer,
                                                Backend& backend);

  Tensor tensor_;
  Bytes held_;
  ChunkLimits limits_;
  std::stop_token stop_;
  std::shared_ptr<Progress> progress_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t chunk_rows_;
  std::int64_t chunk_columns_;
  /// By the index of their first element.
  std::map<std::int64_t, std::shared_ptr<Chunk>> resident_;
  std::int64_t resident_bytes_ = 0;
  std::optional<float> absmax_;
  std::optional<ValueCounts> counts_;
  std::optional<std::pair<float, std::vector<std::int64_t>>> values_;
  std::optional<std::pair<std::int64_t, FlexStatistics>> statistics_;
  /// The maxima of each row of blocks, where chunks cut through blocks.
  std::map<std::pair<Blocking, std::int64_t>, std::vector<std::uint32_t>> bands_;
  mutable std::mutex bands_mutex_;
};

}  // namespace lanescope
