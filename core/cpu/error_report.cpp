#include "core/base/parallel.hpp"
#include "core/cpu/square_sum.hpp"
#include "core/cpu/tiles.hpp"

namespace lanescope::cpu {
namespace {

/// The report of one chunk, tile by tile.
class ErrorAccumulator {
 public:
  explicit ErrorAccumulator(const Matrix& x)
      : source_(x.data), width_(static_cast<std::int64_t>(get_byte_size(x.type))) {}

  /// The short path, for a tile of finite numbers and a quantizer that saturates to 8 bits or fewer.
  /// Returns false, having added nothing, for any other.
  bool add_fast(const auto& tile, const Quantizer& quantizer) {
    if (!quantizer.saturates() || quantizer.code_bytes() > 1) return false;
    const float ceiling = quantizer.ceiling();
    alignas(64) float inputs[kTile];
    alignas(64) float errors[kTile];
    alignas(64) std::uint32_t bins[kTile];
    Counts counts;
    std::uint32_t largest_scaled = 0;
    for (int i = 0; i < tile.count; ++i) {
      const auto [input, scaled, scale] = tile[i];
      const Encoded rounded = quantizer.cast.round_capped(scaled, ceiling);
      inputs[i] = input;
      errors[i] = rounded.value * scale - std::abs(input);
      bins[i] = rounded.code;
      largest_scaled = max_value(largest_scaled, magnitude_bits(scaled));
      counts.add(magnitude_bits(input), errors[i], magnitude_bits(input) == 0);
    }
    if (largest_scaled >= kInfinityBits) return false;
    if (largest_scaled >= quantizer.clipped_from) {
      for (int i = 0; i < tile.count; ++i)
        counts.clipped += magnitude_bits(tile[i].scaled) >= quantizer.clipped_from;
    }
    add(counts, inputs, errors, bins, tile.first, tile.count);
    return true;
  }

  void add_any(const ScaledTile& tile, const Quantizer& quantizer) {
    constexpr std::uint32_t kNoBin = 256;
    alignas(64) float inputs[kTile];
    alignas(64) float errors[kTile];
    alignas(64) std::uint32_t bins[kTile];
    Counts counts;
    std::uint32_t finite = 0;
    std::uint32_t measured = 0;
    for (int i = 0; i < tile.count; ++i) {
      const ElementTrace step = tile.trace(quantizer, i);
      inputs[i] = select(step.measured(), step.input, 0.0F);
      errors[i] = select(step.measured(), step.error, 0.0F);
      bins[i] = select(step.measured(), quantizer.code_bin(step.encoded.code), kNoBin);
      finite += is_finite(step.input);
      measured += step.measured();
      counts.add(select(is_finite(step.input), magnitude_bits(step.input), 0U), errors[i],
                 both(step.measured(), magnitude_bits(step.input) == 0));
      counts.clipped += step.clipped;
    }
    report_.nonfinite += tile.count - finite;
    report_.nan_output_count += finite - measured;
    add(counts, inputs, errors, bins, tile.first, tile.count);
  }

  ErrorReport report(const Quantizer& quantizer) const {
    ErrorReport whole = report_;
    whole.signal = signal_.total();
    whole.noise = noise_.total();
    codes_.add_to(whole.codes);
    whole.classify_zeros(quantizer, zeros_);
    return whole;
  }

 private:
  /// What a tile's loop keeps in vector registers.
  struct Counts {
    std::uint32_t absmax = 0;
    std::uint32_t max_error = 0;
    std::uint32_t clipped = 0;
    std::uint32_t zeros = 0;

    void add(std::uint32_t magnitude, float error, bool is_zero) {
      absmax = max_value(absmax, magnitude);
      max_error = max_value(max_error, magnitude_bits(error));
      zeros += is_zero;
    }
  };

  void add(Counts counts, const float* inputs, const float* errors, const std::uint32_t* bins,
           std::int64_t first, int count) {
    signal_.add(inputs, count);
    noise_.add(errors, count);
    // Counting needs no memory, so a later tile arrives meanwhile. Asked for all at once, it would stall the
    // core.
    constexpr int kLine = 16;
    int done = 0;
    for (; done + kLine <= count; done += kLine) {
      source_.prefetch((first + done + std::int64_t{2} * kTile) * width_);
      codes_.add(bins + done, kLine);
    }
    codes_.add(bins + done, count - done);
    report_.count += count;
    report_.clipped += counts.clipped;
    zeros_ += counts.zeros;
    report_.absmax = max_value(report_.absmax, from_bits(counts.absmax));
    report_.max_abs_error = max_value(report_.max_abs_error, from_bits(counts.max_error));
  }

  Unaligned<std::byte> source_;
  std::int64_t width_;
  ErrorReport report_;
  std::int64_t zeros_ = 0;
  SquareSum signal_;
  SquareSum noise_;
  BinCounts codes_;
};

/// Float32 elements under one scale, which need no copy.
struct TileInPlace {
  Unaligned<float> values;
  Scale scale;
  std::int64_t first = 0;
  int count = 0;

  ScaledElement operator[](int i) const {
    const float input = values[first + i];
    return {input, input * scale.inverse, scale.value};
  }
};

/// Adds whole tiles for as long as they are ordinary, and returns the index that it came to.
std::int64_t add_in_place(ErrorAccumulator& accumulator, const Matrix& x, const Quantizer& quantizer,
                          IndexRange indices) {
  vectorized([&] {
    const Quantizer local = quantizer;
    TileInPlace tile{Unaligned<float>(x.data), local.scale_for(0), indices.begin, kTile};
    while (tile.first + kTile <= indices.end && accumulator.add_fast(tile, local)) tile.first += kTile;
    indices.begin = tile.first;
  });
  return indices.begin;
}

}  // namespace

ErrorReport CpuBackend::error_report(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  const ScaledMatrix matrix(*this, x, quantizer, maxima);
  constexpr std::int64_t kGrain = 2 * kChunk;
  std::vector<ErrorReport> parts(ceil_div(x.size(), kGrain));
  parallel_for(x.size(), kGrain, [&](std::int64_t begin, std::int64_t end) {
    ErrorAccumulator accumulator(x);
    const bool in_place = x.type == Scalar::f32 && quantizer.rule == ScaleRule::per_tensor;
    const std::int64_t rest = in_place ? add_in_place(accumulator, x, quantizer, {begin, end}) : begin;
    matrix.for_each_tile({rest, end}, [&](const ScaledTile& tile, const Quantizer& local) {
      if (!accumulator.add_fast(tile, local)) accumulator.add_any(tile, local);
    });
    parts[begin / kGrain] = accumulator.report(quantizer);
  });
  ErrorReport report;
  for (const ErrorReport& part : parts) report.merge(part);
  return report;
}

}  // namespace lanescope::cpu
