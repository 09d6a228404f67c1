#pragma once

#include "core/checkpoint/checkpoint.hpp"

namespace lanescope {

struct VerifyParameters {
  std::string file;
  /// The checkpoint that `file` was quantized from. Without one, no error is measured.
  std::string against;
  OpenOptions open;
  /// If set, counts the elements that have been checked.
  std::shared_ptr<Progress> progress;
};

struct VerificationFinding {
  std::string tensor;
  /// "missing", "not-measured", "scale", "fused-scale", "non-finite", "low-sqnr", or a `Diagnosis::cause`.
  std::string_view kind;
  std::string message;
};

struct WeightMeasurement {
  std::string tensor;
  double sqnr_db = 0;
  /// What rounding to nearest in its format should give.
  double expected_sqnr_db = 0;
};

struct VerificationReport {
  /// Empty if the checkpoint passes.
  std::vector<VerificationFinding> findings;
  /// The quantized weights that were compared with their originals, lowest SQNR first.
  std::vector<WeightMeasurement> measurements;
  std::int64_t tensor_count = 0;
  /// The number of decoded weights in each format.
  std::map<std::string, std::int64_t> weight_counts;
};

/// A weight fails if it is this far below its expected SQNR, or half as far and a usual mistake explains it.
constexpr double kMaxSqnrDeficitDb = 8;

class WeightMatcher;

/// @param checkpoint has its experts split
/// @param matcher null if there is no original
VerificationReport verify_weights(const Checkpoint& checkpoint, const WeightMatcher* matcher,
                                  Progress* progress = nullptr, const std::stop_token& stop = {});

/// The same for files. Fails if a checkpoint does not open. Throws Cancelled once `stop` fires.
VerificationReport verify_checkpoint(const VerifyParameters& parameters, const std::stop_token& stop = {});

}  // namespace lanescope
