#pragma once

#include "core/study/routing/routing_report.hpp"

namespace lanescope {

struct RoutingFigure {
  std::shared_ptr<Figure> figure;
  /// The pane whose rows are the layers; -1 if there is one layer.
  int layer_pane = -1;
};

/// The counts and the ranks' loads, and with `bits` the bit matrix and its partials as well.
RoutingFigure make_routing_figure(const RoutingCounts& counts, const std::optional<BitMatrix>& bits,
                                  const RoutingParameters& parameters);

}  // namespace lanescope
