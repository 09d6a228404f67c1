#pragma once

#include "core/banks/phase_set.hpp"

namespace lanescope {

/// A layout of the tile's shape that is injective and keeps every access's vectors whole.
struct Candidate {
  /// From the simplest.
  enum class Kind : std::uint8_t {
    plain,
    swizzle,
    /// Rows cut into slabs, so that a swizzle mode of TMA applies.
    slabs,
    padding,
    /// A chain of swizzles.
    general_xor,
    /// The tile's own layout, where it is none of the above.
    unchanged,
  };

  ComposedLayout layout;
  Kind kind = Kind::plain;
  Score score;
  /// The memory that it spans.
  std::int64_t bytes = 0;
  /// Elements after each row.
  std::int64_t padding = 0;
  /// 32, 64 or 128 if TMA and wgmma support it in that swizzle mode; otherwise 0.
  int hardware_mode = 0;
};

struct Solution {
  /// By wavefronts, then memory, then simplicity. Either all are conflict-free, or none is and they are the
  /// best of each kind. Empty if no layout in the tile's order of elements keeps the vectors whole.
  std::vector<Candidate> candidates;
  /// A sentence on why the first works, or why none does.
  std::string why;
};

/// Tries every Swizzle<B,M,S>, the swizzle modes of TMA, and every row padding up to a row of banks; where no
/// swizzle is enough, also every XOR map of whole words. Fails if the tile is not injective.
/// @post the first candidate has no more wavefronts than the tile's own layout
Solution solve(const Tile& tile, std::span<const Access> accesses);

/// Such as "Sw<3,3,3>" or "rows padded by 8".
std::string format_summary(const Candidate& candidate);

}  // namespace lanescope
