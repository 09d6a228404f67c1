#pragma once

#include "core/banks/trace.hpp"

// What an access touches in global memory.

namespace lanescope {

/// The distinct sectors, lines and bytes of one warp instruction, or their sums over several.
struct Footprint {
  std::int64_t sectors = 0;
  std::int64_t lines = 0;
  std::int64_t used_bytes = 0;
  /// The fewest sectors that could hold the used bytes.
  std::int64_t ideal_sectors = 0;

  bool coalesced() const { return sectors == ideal_sectors; }
  /// The used fraction of the bytes that are fetched.
  double sector_fraction() const { return get_fraction(sectors * kSectorBytes); }
  double line_fraction() const { return get_fraction(lines * kLineBytes); }

 private:
  double get_fraction(std::int64_t bytes) const {
    return bytes > 0 ? static_cast<double>(used_bytes) / static_cast<double>(bytes) : 1;
  }
};

/// @pre the addresses are aligned
Footprint compute_footprint(const Instruction& instruction, const WarpAddresses& addresses);

/// Such as "uncoalesced: 32 sectors (ideal: 4), in 32 lines; 12.5% of their bytes are used".
std::string format_verdict(const Footprint& footprint);

struct Traffic {
  /// Why the access is impossible. If not empty, there are no footprints.
  std::string reason;
  /// Of each issue.
  std::vector<Footprint> footprints;
  /// The first issue with the most needless sectors.
  std::size_t worst = 0;
  Footprint total;
};

Traffic count_traffic(const Trace& trace);

}  // namespace lanescope
