#pragma once

#include "core/banks/trace.hpp"
#include "core/banks/wavefronts.hpp"

namespace lanescope {

/// What an access costs in shared memory.
struct Conflicts {
  /// Why it is impossible. If not empty, there are no costs.
  std::string reason;
  /// Of each issue.
  std::vector<Cost> costs;
  /// The first issue with the most wavefronts, among those with a conflict if there are any.
  std::size_t worst = 0;
  /// Over all issues.
  std::int64_t wavefronts = 0;
  std::int64_t ideal = 0;

  bool possible() const { return reason.empty(); }
  bool conflict_free() const { return possible() && wavefronts == ideal; }
  Cost worst_cost() const { return costs.empty() ? Cost() : costs[worst]; }
};

Conflicts count_conflicts(const Trace& trace);

}  // namespace lanescope
