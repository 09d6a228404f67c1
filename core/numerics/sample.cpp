#include "core/numerics/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/random.hpp"

namespace lanescope {
namespace {

/// Box and Muller's transform.
float gaussian(std::uint64_t word) {
  return std::sqrt(-2 * std::log(unit_interval(word))) *
         std::cos(2 * std::numbers::pi_v<float> * unit_interval(word >> 32));
}

float value_at(const Sample& sample, std::int64_t index) {
  const float bulk = sample.spread * gaussian(random_word(sample.seed, index));
  if (sample.distribution == Distribution::gaussian) return bulk;
  if (sample.distribution == Distribution::heavy_tailed) {
    // Student's t with 4 degrees of freedom, whose chi-squared is -2 ln(u v).
    const std::uint64_t word = random_word(~sample.seed, index);
    return bulk / std::sqrt(-std::log(unit_interval(word) * unit_interval(word >> 32)) / 2);
  }
  // One column in 48 is 4 to 24 times as large, the same ones for every seed, as in a model's activations.
  const std::uint64_t channel = random_word(0, index % sample.columns);
  return channel % 48 == 0 ? bulk * (4 + 20 * unit_interval(channel >> 32)) : bulk;
}

}  // namespace

Tensor sample_tensor(const Sample& sample) {
  if (sample.rows < 1 || sample.columns < 1 || sample.rows > Sample::kMaxElements / sample.columns)
    fail("a sample has 1 to {} elements, not {}x{}", format_integer(Sample::kMaxElements), sample.rows,
         sample.columns);
  const auto compute = [sample](std::int64_t first, std::span<float> out) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i) out[i] = value_at(sample, first + i);
    if (!sample.nonfinite) return;
    constexpr float kFaults[] = {NAN, INFINITY, NAN, -INFINITY, NAN};
    for (std::size_t i = 0; i < std::size(kFaults); ++i) {
      const auto position =
          static_cast<std::int64_t>(random_word(sample.seed + 1, i) % (sample.rows * sample.columns));
      if (position >= first && position - first < std::ssize(out)) out[position - first] = kFaults[i];
    }
  };
  return computed_tensor(fmt::format("{} sample", find_by_value(kDistributions, sample.distribution).name),
                         {sample.rows, sample.columns}, {}, compute);
}

}  // namespace lanescope
