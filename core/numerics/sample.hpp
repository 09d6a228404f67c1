#pragma once

#include "core/base/text.hpp"
#include "core/io/tensor.hpp"

namespace lanescope {

enum class Distribution : std::uint8_t { gaussian, heavy_tailed, outlier_channels };

inline constexpr Named<Distribution> kDistributions[] = {{"outlier-channels", Distribution::outlier_channels},
                                                         {"gaussian", Distribution::gaussian},
                                                         {"heavy-tailed", Distribution::heavy_tailed}};

/// A synthetic float32 tensor. The same fields give the same values on any number of threads.
struct Sample {
  static constexpr std::int64_t kMaxElements = std::int64_t{1} << 26;

  Distribution distribution = Distribution::outlier_channels;
  std::int64_t rows = 512;
  std::int64_t columns = 1024;
  /// Adds a few NaN and infinities.
  bool nonfinite = false;
  std::uint64_t seed = 1;
  /// The standard deviation of the Gaussian bulk.
  float spread = 1;

  bool operator==(const Sample&) const = default;
};

/// Its values are worked out as they are read.
Tensor sample_tensor(const Sample& sample);

}  // namespace lanescope
