#include "core/numerics/value_counts.hpp"

#include <cstring>
#include <mutex>
#include <ranges>

#include "core/base/parallel.hpp"

namespace lanescope {

void ValueCounts::count(std::span<const std::byte> values, Table& table) {
  // A run is long enough to repay clearing and adding its own table.
  constexpr std::int64_t kRun = 1 << 20;
  table.resize(1 << 16);
  std::mutex mutex;
  parallel_for(std::ssize(values) / 2, kRun, [&](std::int64_t begin, std::int64_t end) {
    // Neighbours go to different copies, so that equal ones wait less on each other.
    std::vector<std::array<std::uint32_t, 2>> part(table.size());
    const auto add = [&part, data = values.data()](std::int64_t index, int copy) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, data + 2 * index, 2);
      ++part[bits][copy];
    };
    for (; begin + 8 <= end; begin += 8) {
      for (int i = 0; i < 8; ++i) add(begin + i, i % 2);
    }
    for (; begin < end; ++begin) add(begin, 0);
    const std::scoped_lock lock(mutex);
    for (auto&& [total, copies] : std::views::zip(table, part)) total += copies[0] + copies[1];
  });
}

ValueCounts::ValueCounts(const Table& table, Scalar type) {
  for (const auto [index, count] : std::views::enumerate(table)) {
    if (count == 0) continue;
    const auto bits = static_cast<std::uint16_t>(index);
    const float value = type == Scalar::f16 ? to_float(Half{bits}) : to_float(Bfloat16{bits});
    counts_.emplace_back(value, count);
    if (is_finite(value)) absmax_ = max_value(absmax_, std::abs(value));
  }
}

ErrorReport ValueCounts::report(const Quantizer& quantizer) const {
  const Scale scale = quantizer.scale_for(0);
  ErrorReport report{.absmax = absmax_};
  for (const auto& [value, count] : counts_) {
    report.count += count;
    if (!is_finite(value)) {
      report.nonfinite += count;
      continue;
    }
    const ElementTrace step = quantizer(value, scale);
    report.clipped += step.clipped ? count : 0;
    report.flushed += step.flushed ? count : 0;
    if (!step.measured()) {
      report.nan_output_count += count;
      continue;
    }
    report.signal += static_cast<double>(count) * value * value;
    report.noise += static_cast<double>(count) * step.error * step.error;
    report.max_abs_error = max_value(report.max_abs_error, std::abs(step.error));
    report.codes[quantizer.code_bin(step.encoded.code)] += count;
  }
  return report;
}

std::vector<std::int64_t> ValueCounts::histogram(const Quantizer& quantizer, const Probe& probe) const {
  const Scale scale = quantizer.scale_for(0);
  std::vector<std::int64_t> bins(Probe::kBins);
  for (const auto& [value, count] : counts_) {
    const Probe::Reading reading = probe.read(quantizer(value, scale), scale.value);
    if (reading.measured) bins[probe.bin(reading)] += count;
  }
  return bins;
}

}  // namespace lanescope
