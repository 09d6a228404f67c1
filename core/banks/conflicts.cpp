#include "core/banks/conflicts.hpp"

#include <tuple>

namespace lanescope {

Conflicts count_conflicts(const Trace& trace) {
  Conflicts conflicts{trace.reason};
  const auto get_severity_rank = [](const Cost& cost) {
    return std::tuple(!cost.conflict_free(), cost.wavefronts, cost.ways);
  };
  for (std::size_t instruction_index = 0; instruction_index < trace.warps.size(); ++instruction_index) {
    const Cost cost = cost_of(trace.instruction, trace.warps[instruction_index]);
    conflicts.costs.push_back(cost);
    conflicts.wavefronts += cost.wavefronts;
    conflicts.ideal += cost.ideal;
    if (get_severity_rank(cost) > get_severity_rank(conflicts.worst_cost()))
      conflicts.worst = instruction_index;
  }
  return conflicts;
}

}  // namespace lanescope
