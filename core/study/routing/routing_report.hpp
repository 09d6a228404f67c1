#pragma once

#include "core/study/routing/routing_study.hpp"

namespace lanescope {

/// What the report and the picture of a routing study show.
struct RoutingCounts {
  LayerTable by_layer;
  /// The layer that is drawn.
  std::int64_t layer = 0;
  /// The tokens of that layer with 0, 1, … experts.
  std::vector<std::int64_t> per_token;
  /// The tokens of each rank in each layer: as placed now, and after rebalancing if that was asked for.
  std::vector<std::vector<double>> rank_loads;
  std::vector<std::vector<double>> rebalanced_loads;
};

/// Adds the verdict, the metrics and the data.
void report_routing(AnalysisResult& analysis, const RoutingCounts& counts,
                    const RoutingParameters& parameters);

Snippet make_popcount_command(const RoutingParameters& parameters, const RoutingOptions& options);

}  // namespace lanescope
