#pragma once

#include <array>
#include <cstdint>

#include "core/element/quantize.hpp"

namespace lanescope {

/// What quantizing a tensor does to it. Elements that are NaN or infinite are in `count` and `nonfinite`
/// only.
struct ErrorReport {
  std::int64_t count = 0;
  std::int64_t nonfinite = 0;
  /// Finite elements that decode to NaN, as in an MX block that holds one. They are in no sum either.
  std::int64_t nan_output_count = 0;
  std::int64_t clipped = 0;
  std::int64_t flushed = 0;
  /// The sums of x^2 and of error^2.
  double signal = 0;
  double noise = 0;
  float max_abs_error = 0;
  /// The largest finite magnitude.
  float absmax = 0;
  /// Measured elements by `Quantizer::code_bin`.
  std::array<std::int64_t, 256> codes{};

  std::int64_t measured() const { return count - nonfinite - nan_output_count; }
  /// 0 when nothing was measured.
  double mse() const;
  /// Infinite when there is no error.
  double sqnr_db() const;
  /// The elements whose code is subnormal; 0 for integer formats.
  std::int64_t subnormal(const Quantizer& quantizer) const;

  /// Counts -0 as 0 in a format that has no -0, for codes from `Cast::round_capped`.
  void join_zeros(Minifloat format);
  /// Joins the zeros, and sets `flushed`: what has the code of zero, less the `zeros` that were measured
  /// inputs.
  void classify_zeros(const Quantizer& quantizer, std::int64_t zeros);
  /// Adds the report of another part of the same tensor.
  void merge(const ErrorReport& part);
};

}  // namespace lanescope
