#include "core/banks/sectors.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lanescope {

Footprint compute_footprint(const Instruction& instruction, const WarpAddresses& addresses) {
  WarpAddresses sorted = addresses;
  std::ranges::sort(sorted);
  const auto distinct = [&](int bytes) {
    std::int64_t count = 0;
    std::int64_t last = -1;
    for (const std::int64_t address : sorted) {
      if (address != kInactiveLane && std::exchange(last, address / bytes) != address / bytes) ++count;
    }
    return count;
  };
  const std::int64_t used = distinct(instruction.bytes) * instruction.bytes;
  return {distinct(kSectorBytes), distinct(kLineBytes), used, ceil_div(used, kSectorBytes)};
}

std::string format_verdict(const Footprint& footprint) {
  const std::string sectors =
      footprint.coalesced()
          ? "coalesced: " + format_count(footprint.sectors, "sector")
          : fmt::format("uncoalesced: {} sectors (ideal: {}),", footprint.sectors, footprint.ideal_sectors);
  return fmt::format("{} in {}; {} of the sectors' bytes are used", sectors,
                     format_count(footprint.lines, "line"), percent(footprint.sector_fraction(), 1));
}

Traffic count_traffic(const Trace& trace) {
  if (trace.instruction.matrices > 0)
    return {fmt::format("{} works on shared memory only", trace.instruction.name)};
  Traffic traffic{trace.reason};
  const auto waste = [](const Footprint& one) {
    return std::pair(one.sectors - one.ideal_sectors, one.lines);
  };
  for (std::size_t instruction_index = 0; instruction_index < trace.warps.size(); ++instruction_index) {
    const Footprint one = compute_footprint(trace.instruction, trace.warps[instruction_index]);
    traffic.footprints.push_back(one);
    traffic.total.sectors += one.sectors;
    traffic.total.lines += one.lines;
    traffic.total.used_bytes += one.used_bytes;
    traffic.total.ideal_sectors += one.ideal_sectors;
    if (waste(one) > waste(traffic.footprints[traffic.worst])) traffic.worst = instruction_index;
  }
  return traffic;
}

}  // namespace lanescope
