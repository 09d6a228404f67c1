#pragma once

#include "core/arch/instruction.hpp"
#include "core/sass/lane_operations.hpp"
#include "core/sass/launch.hpp"
#include "core/sass/listing.hpp"

// A kernel's address computation for one launch, as simple operations on 32-bit values. Each machine
// instruction becomes a few of them. A predicate is a value that is 0 or 1, and a uniform register has a copy
// in each lane.

namespace lanescope::sass {

/// Names a value of each lane: a temporary, a register or a constant.
using Slot = std::uint16_t;

namespace slots {
/// Temporaries come first. They last for one machine instruction.
constexpr Slot kFirstRegister = 96;
constexpr Slot kFirstUniformRegister = kFirstRegister + 256;
constexpr Slot kFirstPredicate = kFirstUniformRegister + 256;
constexpr Slot kFirstUniformPredicate = kFirstPredicate + 8;
/// B0 to B15, each of which holds the lanes that are to reconverge.
constexpr Slot kFirstConvergenceBarrier = kFirstUniformPredicate + 8;
/// The slots from here on are never written. The two indices have x, y and z.
constexpr Slot kThreadIndex = kFirstConvergenceBarrier + 16;
constexpr Slot kBlockIndex = kThreadIndex + 3;
constexpr Slot kClusterRank = kBlockIndex + 3;
constexpr Slot kLaneIndex = kClusterRank + 1;
/// The constants of `Program`, which start with these two.
constexpr Slot kZero = kLaneIndex + 1;
constexpr Slot kOne = kZero + 1;
constexpr Slot kNone = 0xffff;
}  // namespace slots

enum class Space : std::uint8_t { shared, global, local, generic };

struct Operation {
  Code code = Code::move;
  Space space = Space::global;
  /// The bytes of a load or a store.
  std::uint8_t size = 0;
  bool is_guard_negated = false;
  /// It runs in the lanes where this is not zero.
  Slot guard = slots::kOne;
  Slot result = slots::kNone;
  Slot a = slots::kZero;
  Slot b = slots::kZero;
  Slot c = slots::kZero;
  /// `Code` says what it means. For a branch, the index of its target.
  std::uint32_t parameter = 0;
  /// An index into `Program::causes`, for a result that is not known. For a branch, the index at which both
  /// paths have joined.
  std::uint32_t cause = 0;
  /// In the listing.
  std::uint32_t instruction_index = 0;
};

/// The shared or the global side of a machine instruction that accesses memory.
struct AccessSite {
  std::size_t instruction_index = 0;
  Space space = Space::shared;
  Instruction instruction;
  bool is_atomic = false;
  /// Whether lanes with one address share a wavefront, as they do in all but most atomics.
  bool merges_lanes = true;
  /// A compare-and-swap takes two wavefronts for each that another atomic takes.
  bool is_compare_and_swap = false;
  /// The wavefronts of cp.async depend on its global addresses too, and its hazards do not. So it has a
  /// shared site that is only counted, and one that is only checked.
  bool is_counted = true;
  bool is_checked = true;
};

struct Program {
  static constexpr std::uint32_t kUnwrittenCause = 0;

  /// A branch to the index past the last one is an exit.
  std::vector<Operation> operations;
  /// The value of each slot from `slots::kZero` on.
  std::vector<std::uint32_t> constants{0, 1};
  /// Why a value is not known, each as a clause for the user.
  std::vector<std::string> causes{"a register is read before it is written"};
  std::vector<AccessSite> sites;
  /// The instructions that move data with no address in each lane, and the calls that are not followed.
  std::vector<std::size_t> uncounted_instructions;
  /// Whether it calls separately compiled device functions, whose accesses and barriers are not seen.
  bool has_hidden_code = false;
  /// Why the order of warps is not modelled; empty if every barrier is one for the whole block.
  std::string unmodelled_synchronization;
};

/// Inlines calls. The program has all of the kernel's operations until it is sliced.
Program compile_program(const Listing& listing, const Launch& launch);

}  // namespace lanescope::sass
