#pragma once

#include <stop_token>

#include "core/base/progress.hpp"
#include "core/compute/report.hpp"
#include "core/numerics/scaled_codes.hpp"

namespace lanescope {

/// The error of `stored` against `original`, over at most their first `element_limit` elements. The sums do
/// not depend on the number of threads. Throws Cancelled once `stop` fires. @pre both have the same size
ErrorReport compare_tensors(const Tensor& stored, const Tensor& original, const std::stop_token& stop = {},
                            Progress* progress = nullptr, std::int64_t element_limit = std::int64_t{1} << 62);

/// A factor for each row and each column of a matrix. An empty list stands for ones.
struct ChannelFactors {
  std::vector<float> rows;
  std::vector<float> columns;

  bool is_identity() const { return rows.empty() && columns.empty(); }
};

/// `tensor[r, c] * factors.rows[r] * factors.columns[c]`.
Tensor scale_channels(const Tensor& tensor, ChannelFactors factors);

/// How finely a format rounds: near x, its values are max(relative_step·|x|, absolute_step·amax) apart, where
/// amax is the largest magnitude in the block of x.
struct Precision {
  double relative_step = 0;
  double absolute_step = 0;
  BlockShape block;
};

Precision make_uniform_precision(double level_count, BlockShape block);
Precision make_float_precision(Minifloat format, BlockShape block);

/// The SQNR in dB that rounding `original` to nearest should give, if it is divided by `factors` before and
/// multiplied by them after. Past `element_limit` elements it samples evenly spaced rows of blocks.
double estimate_sqnr_db(const Tensor& original, const Precision& precision, const ChannelFactors& factors,
                        std::int64_t element_limit);

}  // namespace lanescope
