#pragma once

#include "core/banks/solver.hpp"

// The solver's results in words.

namespace lanescope {

/// What a search learned besides its candidates.
struct SearchDiagnostics {
  /// Why an access is impossible even with the elements packed and unswizzled.
  std::string failure_reason;
  int vector_bytes = 0;
  std::optional<ForcedConflict> forced;
  bool xor_exhausted = false;
};

/// @param dense the tile with its elements packed and unswizzled
std::string why_it_works(const Tile& tile, const Tile& dense, std::span<const Access> accesses,
                         const Candidate& best);

std::string why_none(const Tile& tile, std::span<const Access> accesses, const SearchDiagnostics& diagnostics,
                     const Candidate* best);

}  // namespace lanescope
