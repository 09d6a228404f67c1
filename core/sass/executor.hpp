#pragma once

#include <unordered_map>

#include "core/sass/memory.hpp"
#include "core/sass/slice.hpp"
#include "core/sass/trace.hpp"

namespace lanescope::sass {

/// Runs blocks of a program one after another, a warp at a time. Each lane's value is known or unknown.
class Executor {
 public:
  /// @param max_block_steps the operations after which a block fails, as it would in an endless loop
  Executor(const Program& program, const Listing& listing, const Launch& launch,
           std::int64_t max_block_steps);

  /// Returns the number of operations that it ran.
  std::int64_t run_block(std::int64_t block_index);

  Trace trace;
  /// Set if a barrier is behind a branch that is not known: an index into `Program::causes`.
  std::optional<std::uint32_t> unknown_barrier_cause;
  /// For each of the launch's buffers.
  std::vector<bool> is_buffer_written;
  /// If set, it is called for each access that has an active lane.
  std::function<void(std::uint32_t site, int warp, const WarpAddresses& addresses)> observe_access;

 private:
  /// Lanes that run together.
  struct Group {
    enum class State : std::uint8_t { ready, converging, at_barrier };

    /// The index of their next operation.
    std::uint32_t position = 0;
    LaneMask mask = 0;
    State state = State::ready;
    /// The lanes that a converging group waits for.
    LaneMask expected = 0;
  };

  struct Warp {
    int index = 0;
    /// By slot. Only those that the program uses are initialized.
    std::unique_ptr<LaneValues[]> values;
    std::vector<LaneMask> known;
    /// Why a lane of the slot is unknown.
    std::vector<std::uint32_t> causes;
    /// The lanes that have not exited.
    LaneMask resident = 0;
    /// All but the one that is running.
    std::vector<Group> groups;
  };

  /// The lanes of a group in which an operation's guard holds, and those in which it is not known.
  struct Lanes {
    LaneMask running = 0;
    LaneMask uncertain = 0;
  };

  void start_block(std::int64_t block_index);
  /// Until its lanes have exited, or are all at a barrier.
  void run_warp(Warp& warp);
  [[gnu::noinline]] std::optional<Group> take_next_group(Warp& warp);
  inline void run_group(Warp& warp, Group group);

  template <bool kIsVectorized, class Function>
  void run_lanewise(Warp& warp, const Operation& operation, Lanes lanes, const Function& function);
  inline void run_access(Warp& warp, const Operation& operation, Lanes lanes);
  [[gnu::noinline]] void run_cross_lane(Warp& warp, const Operation& operation, Lanes lanes);
  [[gnu::noinline]] void run_load(Warp& warp, const Operation& operation, Lanes lanes);
  [[gnu::noinline]] void run_store(Warp& warp, const Operation& operation, Lanes lanes);
  [[gnu::noinline]] void inspect_access(Warp& warp, const Operation& operation, LaneMask mask);
  /// Takes lanes whose path is not known to the branch's join, with all that they may have changed unknown.
  [[gnu::noinline]] void skip_branch(Warp& warp, std::uint32_t branch_index, LaneMask mask);
  [[noreturn]] [[gnu::noinline]] void fail_step_limit(const Operation& operation) const;
  void mark_site_unknown(std::uint32_t site, std::uint32_t cause, bool is_address_unknown);

  static void write_values(Warp& warp, Slot slot, LaneMask mask, const LaneValues& values);
  /// Records which lanes of the result are known, and for the others why not.
  static void write_known(Warp& warp, const Operation& operation, Lanes lanes, LaneMask known);

  const Program& program_;
  const Listing& listing_;
  const Launch& launch_;
  const std::int64_t max_block_steps_;
  std::vector<Warp> warps_;
  Memory memory_;
  std::int64_t block_index_ = 0;
  std::int64_t step_count_ = 0;
  std::unordered_map<std::uint32_t, BranchEffects> branch_effects_;
};

inline void Executor::write_values(Warp& warp, Slot slot, LaneMask mask, const LaneValues& values) {
  LaneValues& result = warp.values[slot];
  if (mask == warp.resident || slot < slots::kFirstRegister) {
    for (int lane = 0; lane < kWarpSize; ++lane) result[lane] = values[lane];
  } else {
    for (int lane = 0; lane < kWarpSize; ++lane)
      result[lane] ^= (result[lane] ^ values[lane]) & expand_mask(mask, lane);
  }
}

inline void Executor::write_known(Warp& warp, const Operation& operation, Lanes lanes, LaneMask known) {
  const LaneMask unknown = lanes.running & ~known;
  if (lanes.uncertain != 0) {
    warp.causes[operation.result] = warp.causes[operation.guard];
  } else if (unknown != 0) {
    std::uint32_t cause = operation.cause;
    for (const Slot slot : {operation.c, operation.b, operation.a}) {
      if ((unknown & ~warp.known[slot]) != 0) cause = warp.causes[slot];
    }
    warp.causes[operation.result] = cause;
  }
  LaneMask& result = warp.known[operation.result];
  const LaneMask unchanged =
      operation.result < slots::kFirstRegister ? 0 : result & ~(lanes.running | lanes.uncertain);
  result = unchanged | (known & lanes.running);
}

}  // namespace lanescope::sass
