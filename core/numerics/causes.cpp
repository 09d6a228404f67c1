#include "core/numerics/causes.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace lanescope {
namespace {

/// A rectangle of the tensor, with the peak of its elements.
struct Region {
  std::uint64_t key = 0;
  IndexRange rows;
  IndexRange columns;

  std::int64_t size() const { return rows.size() * columns.size(); }

  /// Of equal peaks the smaller region goes first, so that a tie is followed down to an element.
  bool operator<(const Region& other) const {
    return std::tuple(key, other.size(), other.rows.begin, other.columns.begin) <
           std::tuple(other.key, size(), rows.begin, columns.begin);
  }
};

/// A power of 64 that cuts an extent into at most 64 cells. No cell then reaches past the one it came from.
std::int64_t step_for(std::int64_t extent) {
  std::int64_t step = 1;
  while (ceil_div(extent, step) > 64) step *= 64;
  return step;
}

/// The elements with the highest keys from `min_key` up, by splitting whichever region has the highest.
std::vector<MatrixIndex> find_largest(const Trial& trial, const Probe& probe, std::uint64_t min_key,
                                      std::size_t count, Backend& backend) {
  std::vector<MatrixIndex> found;
  std::priority_queue<Region> regions;
  const auto split = [&](IndexRange rows, IndexRange columns) {
    const std::int64_t row_step = step_for(rows.size());
    const std::int64_t column_step = step_for(columns.size());
    const SamplingGrid window{
        rows.begin, columns.begin, ceil_div(rows.size(), row_step), ceil_div(columns.size(), column_step),
        row_step,   column_step};
    const std::vector<std::uint64_t> keys = trial.tensor->cells(trial.quantizer, probe, window, backend);
    for (std::int64_t i = 0; i < window.cells(); ++i) {
      if (keys[i] < min_key) continue;
      regions.push({keys[i], window.get_row_range(i / window.columns).within(rows.end),
                    window.get_column_range(i % window.columns).within(columns.end)});
    }
  };
  if (trial.report.count > 0) split({0, trial.tensor->rows()}, {0, trial.tensor->columns()});
  while (!regions.empty() && found.size() < count) {
    const Region region = regions.top();
    regions.pop();
    if (region.size() == 1) {
      found.push_back({region.rows.begin, region.columns.begin});
    } else {
      split(region.rows, region.columns);
    }
  }
  return found;
}

}  // namespace

std::vector<MatrixIndex> worst_elements(const Trial& trial, std::size_t count, Backend& backend) {
  return find_largest(trial, {Quantity::error, Probe::Merge::measured_peak},
                      Peak::of(0x1p-149F, Mark::none).key, count, backend);
}

std::vector<MatrixIndex> nonfinite_elements(const Trial& trial, std::size_t count, Backend& backend) {
  // Inputs first, as one NaN can turn its whole block into NaN.
  const Quantity quantity = trial.report.nonfinite > 0 ? Quantity::input : Quantity::error;
  if (trial.report.nonfinite + trial.report.nan_output_count == 0) return {};
  return find_largest(trial, {quantity, Probe::Merge::peak}, Peak::of(0, Mark::infinite).key, count, backend);
}

ErrorProfile error_profile(const Trial& trial, bool by_row, Backend& backend) {
  constexpr std::int64_t kMaxRuns = 1 << 16;
  const std::int64_t rows = trial.tensor->rows();
  const std::int64_t columns = trial.tensor->columns();
  ErrorProfile profile{ceil_div(by_row ? rows : columns, kMaxRuns)};
  const SamplingGrid window =
      by_row ? SamplingGrid{0, 0, ceil_div(rows, profile.step), 1, profile.step, columns}
             : SamplingGrid{0, 0, 1, ceil_div(columns, profile.step), rows, profile.step};
  const float range = std::clamp(trial.report.max_abs_error, 0x1p-149F, 0x1p127F);
  for (const std::uint64_t energy : trial.tensor->cells(
           trial.quantizer, {Quantity::error, Probe::Merge::energy, range}, window, backend)) {
    profile.noise.push_back(static_cast<double>(energy) * Probe::kEnergyUnit * range * range);
  }
  return profile;
}

std::vector<SweepPoint> sweep_scale(const Trial& trial, Backend& backend) {
  QuantizeOptions options = trial.options;
  options.scale.reset();
  const Quantizer own = make_quantizer(options, trial.report.absmax);
  // One scale has the format's whole range to move in; a block's is only worth a nudge.
  const double step = trial.is_flexpoint() ? 0.25 : own.is_mx() ? 1 : 0.0625;
  const int below = own.is_mx() ? 2 : 16;
  const int above = trial.is_flexpoint() ? 64 : below;
  std::vector<SweepPoint> points;
  std::vector<Quantizer> quantizers;
  for (int i = -below; i <= above; ++i) {
    Quantizer shifted = own;
    if (trial.is_flexpoint()) {
      shifted.tensor_scale = static_cast<float>(own.tensor_scale * std::exp2(i * step));
    } else {
      shifted.limit = static_cast<float>(own.limit / std::exp2(i * step));
    }
    if (!is_finite(shifted.tensor_scale)) break;
    points.push_back({i * step});
    quantizers.push_back(shifted);
  }
  const std::vector<ErrorReport> reports = trial.tensor->reports(quantizers, backend);
  for (std::size_t i = 0; i < points.size(); ++i) points[i].report = reports[i];
  return points;
}

const SweepPoint& find_best_point(const std::vector<SweepPoint>& sweep) {
  return *std::ranges::min_element(sweep, {}, [](const SweepPoint& point) {
    return std::tuple(point.report.nan_output_count, point.report.noise, std::abs(point.shift));
  });
}

std::vector<Disagreement> disagreements(PiecedTensor& tensor, std::span<const Quantizer> quantizers,
                                        Backend& backend) {
  std::vector<Disagreement> found(quantizers.size() - 1);
  tensor.quantize(quantizers, backend, [&](std::int64_t first, const std::vector<QuantizedMatrix>& results) {
    // Every NaN has the same bits.
    const auto reference = backend.download_vector<std::uint32_t>(results[0].dequantized);
    for (std::size_t other = 0; other < found.size(); ++other) {
      const auto values = backend.download_vector<std::uint32_t>(results[other + 1].dequantized);
      for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        if (values[i] == reference[i]) continue;
        ++found[other].count;
        if (found[other].indices.size() < Disagreement::kMaxListed) found[other].indices.push_back(first + i);
      }
    }
  });
  return found;
}

}  // namespace lanescope
