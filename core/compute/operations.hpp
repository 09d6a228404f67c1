#pragma once

#include <span>

#include "core/arch/instruction.hpp"
#include "core/compute/report.hpp"
#include "core/compute/requests.hpp"
#include "core/element/flat_layout.hpp"
#include "core/element/probe.hpp"

// The interfaces that a Backend joins. Code that needs one kind of work takes only that one.

namespace lanescope {

/// Moves memory to and from the device.
class BufferOperations {
 public:
  virtual ~BufferOperations() = default;

  /// Makes host memory available. The CPU uses it in place, and keeps `owner` alive for that.
  virtual Buffer upload(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) = 0;
  virtual void download(const Buffer& from, std::size_t offset, std::span<std::byte> to) = 0;

  /// Uploads a vector, keeping it alive as long as needed.
  template <class T>
  Buffer upload_vector(std::vector<T> values) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return upload(std::as_bytes(std::span(*owner)), owner);
  }

  template <class T>
  std::vector<T> download_vector(const Buffer& from) {
    std::vector<T> values(from.bytes / sizeof(T));
    download(from, 0, std::as_writable_bytes(std::span(values)));
    return values;
  }
};

/// Evaluates layouts.
class LayoutOperations {
 public:
  virtual ~LayoutOperations() = default;

  /// The offset of the first element of each cell. @pre out.size() == window.cells()
  virtual void layout_offsets(const FlatLayout& layout, const SamplingGrid& window,
                              std::span<std::int64_t> out) = 0;
};

/// Counts routing data.
class BitMatrixOperations {
 public:
  virtual ~BitMatrixOperations() = default;

  /// @param block_rows the rows of each block of partials, or 0 for totals only
  virtual BitSums sum_bits(const BitMatrix& bits, std::int64_t block_rows) = 0;
  /// The set bits of each cell.
  virtual std::vector<std::int64_t> count_bits(const BitMatrix& bits, const SamplingGrid& window) = 0;
  /// The number of rows with 0, 1, … `columns` bits set.
  virtual std::vector<std::int64_t> row_popcounts(const BitMatrix& bits) = 0;
  /// Sets the bits of the `k` largest logits of each row. Ties go to the lower column.
  virtual BitMatrix top_k(const Matrix& logits, int k) = 0;
};

/// Quantizes a matrix, and measures the error.
class QuantizeOperations {
 public:
  virtual ~QuantizeOperations() = default;

  /// The largest finite magnitude.
  virtual float finite_absmax(const Matrix& x) = 0;
  /// uint32 [block rows, block columns]: the maximum of `amax_bits` over each block.
  /// The calls below take it as `maxima`, and work it out themselves when given null.
  virtual Buffer block_maxima(const Matrix& x, const Quantizer& quantizer) = 0;
  virtual ErrorReport error_report(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) = 0;
  virtual QuantizedMatrix quantize(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) = 0;
  /// The probe's merged value of each cell; 0 for a cell outside the matrix. The window may start before it.
  virtual std::vector<std::uint64_t> probe_cells(const Matrix& x, const Quantizer& quantizer,
                                                 const Buffer* maxima, const Probe& probe,
                                                 const SamplingGrid& window) = 0;
  /// The measured elements in each of the probe's `kBins` bins.
  virtual std::vector<std::int64_t> probe_histogram(const Matrix& x, const Quantizer& quantizer,
                                                    const Buffer* maxima, const Probe& probe) = 0;
  /// Codes, checksum and abs-max in one pass. @pre quantizer.rule == ScaleRule::given
  virtual FlexResult float_to_flex(const Matrix& x, const Quantizer& quantizer,
                                   const FlexRequest& request) = 0;
};

/// Reduces by warp, by block or as a whole.
class ReduceOperations {
 public:
  virtual ~ReduceOperations() = default;

  /// One result, of the input's type, for each warp, each block or the whole; the last group may be short.
  /// Floats combine in the order of CUB's WarpReduce and BlockReduce.
  virtual Buffer reduce(const Matrix& x, const ReduceRequest& request) = 0;
  /// False for block sizes that this backend was not compiled for.
  virtual bool can_reduce(const ReduceRequest& /*request*/) const { return true; }
};

/// Work that exists to be timed or checked.
class Microbenchmarks {
 public:
  virtual ~Microbenchmarks() = default;

  /// The XOR of a buffer's whole 32-bit words: a plain read, which shows the memory's bandwidth.
  virtual std::uint32_t xor_words(const Buffer& words) = 0;

  /// The f32 sum of each block by one of CUB's algorithms, for timing them. Empty without a GPU, and unless
  /// `threads` is 128, 256, 512 or 1024 and divides the size.
  virtual std::optional<Buffer> cub_block_sums(const Matrix& /*x*/, int /*threads*/,
                                               BlockAlgorithm /*algorithm*/) {
    return {};
  }

  /// The smallest of all 2^32 dividends that `divmod` gets wrong.
  virtual std::optional<std::uint32_t> first_wrong_dividend(const FastDivmod& divmod) = 0;
  /// The wrapping sum of the quotients of 0 to `count` - 1, by `divmod` or by plain division, for timing
  /// them.
  virtual std::uint32_t sum_quotients(const FastDivmod& divmod, std::int32_t count, bool fast) = 0;

  /// The cycles that shared memory takes for each of these warp instructions, in a stream of the same one.
  /// Fails without `BackendCapabilities::times_shared_memory`. @pre as `measure` checks
  virtual std::vector<double> time_shared_access(const Instruction& instruction,
                                                 std::span<const WarpAddresses> warps) = 0;
};

}  // namespace lanescope
