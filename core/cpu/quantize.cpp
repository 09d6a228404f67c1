#include <algorithm>
#include <mutex>

#include "core/base/parallel.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/tiles.hpp"

namespace lanescope::cpu {
namespace {

/// Writes a tile's codes to their position in `codes`, and its dequantized values to `values[kTile]`.
void encode(const ScaledTile& tile, const Quantizer& quantizer, std::uint8_t* codes, float* values) {
  alignas(64) std::uint32_t wide[kTile];
  const int count = tile.count;
  for (int i = 0; i < count; ++i) {
    const ElementTrace step = tile.trace(quantizer, i);
    wide[i] = quantizer.stored_code(step.encoded.code);
    values[i] = canonical(step.dequantized);
  }
  std::uint8_t* out = codes + tile.first * quantizer.code_bytes();
  if (quantizer.code_bytes() == 1) {
    std::copy_n(wide, count, out);
  } else {
    std::uint16_t narrow[kTile];
    std::copy_n(wide, count, narrow);
    std::memcpy(out, narrow, count * sizeof(std::uint16_t));
  }
}

/// The abs-max and the checksum of a run of whole checksum tiles.
class FlexStatistics {
 public:
  explicit FlexStatistics(const FlexRequest& request) : request_(request) {}

  void add(const ScaledTile& tile) {
    const int count = tile.count;
    alignas(64) std::uint32_t bits[kTile];
    std::memcpy(bits, tile.input, count * sizeof(float));
    if (request_.mask) {
      const Unaligned<std::uint8_t> mask(*request_.mask);
      for (int i = 0; i < count; ++i) bits[i] = select(mask[tile.first + i] != 0, bits[i], 0U);
    }
    std::uint32_t largest = absmax_;
    for (int i = 0; i < count; ++i) largest = max_value(largest, bits[i] & ~kSignBit);
    absmax_ = largest;
    for (int i = 0; request_.tile > 0 && i < count;) {
      const std::int64_t left = request_.tile - (tile.first + i) % request_.tile;
      const int end = i + static_cast<int>(min_value<std::int64_t>(left, count - i));
      const bool closes = end - i == left;
      std::uint32_t parity = open_;
      for (; i < end; ++i) parity ^= bits[i];
      closed_ += closes ? parity : 0;
      open_ = closes ? 0 : parity;
    }
  }

  std::uint32_t absmax() const { return absmax_; }
  std::uint32_t checksum() const { return closed_ + open_; }

 private:
  const FlexRequest& request_;
  std::uint32_t absmax_ = 0;
  /// The sum of the finished checksum tiles, and the XOR of the unfinished one so far.
  std::uint32_t closed_ = 0;
  std::uint32_t open_ = 0;
};

}  // namespace

QuantizedMatrix CpuBackend::quantize(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  const ScaledMatrix matrix(*this, x, quantizer, maxima);
  const Output<std::uint8_t> codes(x.size() * quantizer.code_bytes());
  const Output<float> dequantized(x.size());
  parallel_for(x.size(), kChunk, [&](std::int64_t begin, std::int64_t end) {
    matrix.for_each_tile({begin, end}, [&](const ScaledTile& tile, const Quantizer& local) {
      encode(tile, local, codes.values, dequantized.values + tile.first);
    });
  });
  return {codes.buffer, dequantized.buffer};
}

FlexResult CpuBackend::float_to_flex(const Matrix& x, const Quantizer& quantizer,
                                     const FlexRequest& request) {
  validate(x, quantizer, request);
  const ScaledMatrix matrix(*this, x, quantizer, nullptr);
  const Output<std::uint8_t> codes(request.write_codes ? x.size() * quantizer.code_bytes() : 0);
  const std::int64_t grain = request.tile > 0 ? request.tile * ceil_div(kChunk, request.tile) : kChunk;
  std::uint32_t checksum = 0;
  std::uint32_t absmax = 0;
  std::mutex mutex;
  parallel_for(x.size(), grain, [&](std::int64_t begin, std::int64_t end) {
    FlexStatistics statistics(request);
    matrix.for_each_tile({begin, end}, [&](const ScaledTile& tile, const Quantizer& local) {
      statistics.add(tile);
      alignas(64) float unused[kTile];
      if (request.write_codes) encode(tile, local, codes.values, unused);
    });
    const std::scoped_lock lock(mutex);
    checksum += statistics.checksum();
    absmax = max_value(absmax, statistics.absmax());
  });
  return {codes.buffer, checksum, canonical(from_bits(absmax))};
}

}  // namespace lanescope::cpu
