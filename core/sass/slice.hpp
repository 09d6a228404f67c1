#pragma once

#include "core/sass/program.hpp"

namespace lanescope::sass {

/// Removes each operation that no access and no barrier depends on. A branch whose paths hold nothing else
/// becomes a jump to where they join. Every other branch gets that index as its `cause`.
/// @param space if given, the accesses of other spaces are removed too
Program slice_program(Program program, std::optional<Space> space = {});

/// All that lanes may do between a branch and its join.
struct BranchEffects {
  std::vector<Slot> written_slots;
  std::vector<std::uint32_t> sites;
  bool writes_shared = false;
  bool writes_local = false;
  bool has_barrier = false;
  /// The cause of an `unsupported` operation among them.
  std::optional<std::uint32_t> unsupported_cause;
};

BranchEffects find_branch_effects(const Program& program, std::size_t branch_index);

}  // namespace lanescope::sass
