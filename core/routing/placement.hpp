#pragma once

#include "core/routing/routing.hpp"

// A placement gives the logical expert in each physical slot. The ranks own equal runs of consecutive slots,
// and the copies of an expert share its tokens equally.

namespace lanescope {

struct RebalanceOptions {
  std::int64_t rank_count = 8;
  /// The slots beyond one for each expert.
  std::int64_t redundant_count = 0;
  /// Each group of consecutive experts stays within a node, unless the nodes do not divide the groups.
  std::int64_t node_count = 1;
  std::int64_t group_count = 1;
};

/// The tokens of each rank in one layer. Where the ranks do not divide the slots, their runs differ by one.
std::vector<double> compute_rank_loads(std::span<const std::int64_t> counts,
                                       std::span<const std::int64_t> placement, std::int64_t rank_count);

/// Slot p holds expert p % expert_count, as in a server with no placement of its own.
std::vector<std::int64_t> make_default_placement(std::int64_t expert_count, std::int64_t slot_count);

/// Replicates and packs as DeepSeek's EPLB does, and then swaps slots for as long as that lowers a layer's
/// largest load. Fails on counts that do not divide.
LayerTable rebalance_experts(const LayerTable& counts, const RebalanceOptions& options);

/// The JSON that SGLang's --init-expert-location loads.
std::string format_placement(const LayerTable& placement);

}  // namespace lanescope
