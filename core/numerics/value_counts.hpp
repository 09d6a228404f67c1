#pragma once

#include <span>
#include <vector>

#include "core/compute/report.hpp"
#include "core/compute/requests.hpp"
#include "core/element/probe.hpp"

namespace lanescope {

/// The distinct values of a 16-bit tensor, and how often each occurs. Under one scale an element's error
/// follows from its value alone, so these answer for any format and scale without another reading of the
/// tensor.
class ValueCounts {
 public:
  /// Counts by the bits of the value.
  using Table = std::vector<std::int64_t>;
  /// Adds 16-bit values of any alignment to a table, which starts empty.
  static void count(std::span<const std::byte> values, Table& table);

  /// @pre type is f16 or bf16
  ValueCounts(const Table& table, Scalar type);

  /// As the Backend's `finite_absmax`, `error_report` and `probe_histogram`.
  /// @pre quantizer.rule == ScaleRule::given
  float finite_absmax() const { return absmax_; }
  ErrorReport report(const Quantizer& quantizer) const;
  std::vector<std::int64_t> histogram(const Quantizer& quantizer, const Probe& probe) const;

 private:
  std::vector<std::pair<float, std::int64_t>> counts_;
  float absmax_ = 0;
};

}  // namespace lanescope
