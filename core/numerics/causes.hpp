#pragma once

#include "core/numerics/trial.hpp"

// Where a trial's error comes from.

namespace lanescope {

struct MatrixIndex {
  std::int64_t row = 0;
  std::int64_t column = 0;
  bool operator==(const MatrixIndex&) const = default;
};

/// Up to `count` measured elements that have an error, the largest first.
std::vector<MatrixIndex> worst_elements(const Trial& trial, std::size_t count, Backend& backend);
/// Up to `count` elements that are, or that decode to, NaN or infinity.
std::vector<MatrixIndex> nonfinite_elements(const Trial& trial, std::size_t count, Backend& backend);

/// The sum of error² over each run of `step` rows, or of columns.
struct ErrorProfile {
  std::int64_t step = 1;
  std::vector<double> noise;
};

/// Each error² is rounded to 2^-30 of the largest, so that every backend gives the same sums.
ErrorProfile error_profile(const Trial& trial, bool by_row, Backend& backend);

struct SweepPoint {
  /// Every scale is the recipe's own times two to this power.
  double shift = 0;
  ErrorReport report;
};

/// The trial at scales around the tensor's own, in equal steps that include 0. MX scales stay powers of two.
std::vector<SweepPoint> sweep_scale(const Trial& trial, Backend& backend);
/// The point that loses the fewest elements to NaN and then has the least error; of equals, the nearest to 0.
const SweepPoint& find_best_point(const std::vector<SweepPoint>& sweep);

/// The elements on which two quantizers give different values.
struct Disagreement {
  static constexpr std::size_t kMaxListed = std::size_t{1} << 20;

  std::int64_t count = 0;
  /// The first kMaxListed, in C order.
  std::vector<std::int64_t> indices;
};

/// One result for each of `quantizers` but the first, which they are compared with.
std::vector<Disagreement> disagreements(PiecedTensor& tensor, std::span<const Quantizer> quantizers,
                                        Backend& backend);

}  // namespace lanescope
