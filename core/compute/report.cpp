#include "core/compute/report.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace lanescope {

double ErrorReport::mse() const { return measured() == 0 ? 0 : noise / static_cast<double>(measured()); }

double ErrorReport::sqnr_db() const {
  return noise == 0 ? std::numeric_limits<double>::infinity() : 10 * std::log10(signal / noise);
}

std::int64_t ErrorReport::subnormal(const Quantizer& quantizer) const {
  const Minifloat format = quantizer.cast.format;
  if (format.exponent_bits == 0) return 0;
  const std::uint32_t negative = quantizer.code_bin(format.sign_bit());
  const std::uint32_t last = quantizer.code_bin((1U << format.mantissa_bits) - 1);
  std::int64_t total = 0;
  for (std::uint32_t bin = 1; bin <= last; ++bin) total += codes[bin] + codes[negative + bin];
  return total;
}

void ErrorReport::join_zeros(Minifloat format) {
  if (format.specials == Specials::sign_nan) codes[0] += std::exchange(codes[format.sign_bit()], 0);
}

void ErrorReport::classify_zeros(const Quantizer& quantizer, std::int64_t zeros) {
  join_zeros(quantizer.cast.format);
  flushed = codes[0] + codes[quantizer.code_bin(quantizer.cast.format.sign_bit())] - zeros;
}

void ErrorReport::merge(const ErrorReport& part) {
  count += part.count;
  nonfinite += part.nonfinite;
  nan_output_count += part.nan_output_count;
  clipped += part.clipped;
  flushed += part.flushed;
  signal += part.signal;
  noise += part.noise;
  max_abs_error = max_value(max_abs_error, part.max_abs_error);
  absmax = max_value(absmax, part.absmax);
  for (std::size_t bin = 0; bin < codes.size(); ++bin) codes[bin] += part.codes[bin];
}

}  // namespace lanescope
