#include "core/cpu/compare.hpp"

#include <numeric>

#include "core/cpu/square_sum.hpp"
#include "core/cpu/tiles.hpp"

namespace lanescope::cpu {
namespace {

/// For whole tiles of finite values. Any other value makes the noise non-finite.
ErrorReport compare_finite(const float* after, const float* before, int count) {
  constexpr int kSumLanes = 16;
  double signals[kSumLanes] = {};
  double noises[kSumLanes] = {};
  std::uint32_t max_error = 0;
  int flushed = 0;
  for (int first = 0; first < count; first += kTile) {
    const int end = first + kTile;
    for (int i = first; i < end; ++i) {
      flushed += both(before[i] != 0, after[i] == 0);
      max_error = max_value(max_error, magnitude_bits(after[i] - before[i]));
    }
    for (int i = first; i < end; i += kSumLanes) {
      for (int lane = 0; lane < kSumLanes; ++lane) {
        const double input = before[i + lane];
        const double error = after[i + lane] - input;
        signals[lane] += input * input;
        noises[lane] += error * error;
      }
    }
  }
  return {.count = count,
          .flushed = flushed,
          .signal = std::accumulate(signals, signals + kSumLanes, 0.0),
          .noise = std::accumulate(noises, noises + kSumLanes, 0.0),
          .max_abs_error = from_bits(max_error)};
}

ErrorReport compare_in_tiles(const float* after, const float* before, int count) {
  SquareSum signal;
  SquareSum noise;
  int finite = 0;
  int measured = 0;
  int flushed = 0;
  std::uint32_t max_error = 0;
  alignas(64) float inputs[kTile];
  alignas(64) double errors[kTile];
  for (int first = 0; first < count; first += kTile) {
    const int size = min_value(kTile, count - first);
    for (int i = 0; i < size; ++i) {
      const bool counts = both(is_finite(before[first + i]), !is_nan(after[first + i]));
      const float output = select(counts, after[first + i], 0.0F);
      inputs[i] = select(counts, before[first + i], 0.0F);
      errors[i] = double{output} - inputs[i];
      finite += is_finite(before[first + i]);
      measured += counts;
      flushed += both(magnitude_bits(inputs[i]) != 0, magnitude_bits(output) == 0);
      max_error = max_value(max_error, magnitude_bits(output - inputs[i]));
    }
    signal.add(inputs, size);
    noise.add(errors, size);
  }
  return {.count = count,
          .nonfinite = count - finite,
          .nan_output_count = finite - measured,
          .flushed = flushed,
          .signal = signal.total(),
          .noise = noise.total(),
          .max_abs_error = from_bits(max_error)};
}

}  // namespace

ErrorReport compare(const float* after, const float* before, int count) {
  ErrorReport report;
  int done = count / kTile * kTile;
  vectorized([&] { report = compare_finite(after, before, done); });
  if (!std::isfinite(report.noise)) std::tie(report, done) = std::pair(ErrorReport(), 0);
  if (done < count)
    vectorized([&] { report.merge(compare_in_tiles(after + done, before + done, count - done)); });
  return report;
}

}  // namespace lanescope::cpu
