#pragma once

#include "core/checkpoint/channel_scaling.hpp"

namespace lanescope {

/// A weight beside its original.
struct ComparedWeight {
  const Weight& stored;
  /// In the stored weight's shape.
  Tensor original;
  ChannelFolding folding;
  /// As `WeightMatcher::get_head_count`.
  std::int64_t head_count = 0;
};

struct Diagnosis {
  /// A short identifier, such as "nibble-order".
  std::string_view cause;
  std::string description;
  /// With the cause undone.
  double sqnr_db = 0;
};

/// Decodes the start of the weight as each usual mistake would have written it. Gives the mistake with the
/// highest SQNR, if that is at least `minimum_sqnr_db` and clearly above the weight's own.
std::optional<Diagnosis> diagnose_weight(const ComparedWeight& weight, double minimum_sqnr_db);

}  // namespace lanescope
