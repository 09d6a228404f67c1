#pragma once

#include "core/checkpoint/weight_matcher.hpp"

namespace lanescope {

/// What undoes the smoothing of one stored tensor.
struct ChannelFolding {
  ChannelFactors factors;
  /// The tensors that hold the inverse factors.
  std::vector<std::string> partner_names;
};

/// SmoothQuant and AWQ multiply a linear layer's input channels by factors, and divide the norm or the linear
/// layer before it by the same. This finds those factors from the two checkpoints. Safe on any thread.
class ChannelScaling {
 public:
  /// Reads the norms. `matcher` must outlive this.
  explicit ChannelScaling(const WeightMatcher& matcher);

  ChannelFolding find_folding(std::size_t index) const;
  /// The norm that feeds this weight, if it differs from its original.
  std::optional<std::size_t> find_changed_norm(std::size_t index) const;

 private:
  const std::string& get_original_name(std::size_t index) const;
  std::optional<std::size_t> find_linear(std::string_view prefix, std::string_view modules) const;
  std::vector<float> get_norm_ratios(std::size_t index) const;
  std::vector<float> find_row_gains(std::size_t producer, std::size_t consumer) const;

  const WeightMatcher& matcher_;
  /// For each norm that differs: its stored gains over its original ones.
  std::unordered_map<std::size_t, std::vector<float>> norm_ratios_;
};

}  // namespace lanescope
