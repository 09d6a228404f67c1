#pragma once

#include "core/study/banks/banks_report.hpp"

namespace lanescope {

/// One warp instruction in one layout.
struct WarpView {
  std::string title;
  /// Null for bare addresses.
  std::shared_ptr<const Tile> tile;
  Instruction instruction;
  /// Empty if the access is impossible.
  std::optional<WarpAddresses> addresses;
  /// The 1-D indices behind each lane's address.
  std::array<std::vector<std::int32_t>, kWarpSize> elements;
};

/// Above, the part of the tile that the instruction touches; below, its lanes by banks, or in global memory
/// its lines. Two views stand side by side; one has every instruction of every access beside it.
/// @param phase the only phase to show, or -1
Figure banks_figure(std::vector<WarpView> views, std::vector<AccessAnalysis> analyses, bool global,
                    int phase);

}  // namespace lanescope
