#include <algorithm>

#include "core/base/text.hpp"
#include "core/sass/executor.hpp"

// The executor's blocks and divergent lanes. As on the GPU, lanes that have diverged join again only at a
// convergence barrier, a warp synchronization or a block's barrier.

namespace lanescope::sass {
namespace {

Dimensions split_index(std::int64_t index, const Dimensions& extents) {
  return {index % extents[0], index / extents[0] % extents[1], index / extents[0] / extents[1]};
}

}  // namespace

Executor::Executor(const Program& program, const Listing& listing, const Launch& launch,
                   std::int64_t max_block_steps)
    : trace(program, launch),
      is_buffer_written(launch.buffers.size()),
      program_(program),
      listing_(listing),
      launch_(launch),
      max_block_steps_(max_block_steps),
      warps_((launch.get_thread_count() + kWarpSize - 1) / kWarpSize),
      memory_(launch) {
  const std::size_t slot_count = slots::kZero + program.constants.size();
  std::vector<bool> is_used(slot_count);
  for (const Operation& operation : program.operations) {
    for (const Slot slot : {operation.guard, operation.result, operation.a, operation.b, operation.c}) {
      if (slot != slots::kNone) is_used[slot] = true;
    }
  }
  for (Warp& warp : warps_) {
    warp.index = static_cast<int>(&warp - warps_.data());
    warp.values = std::make_unique_for_overwrite<LaneValues[]>(slot_count);
    warp.known.assign(slot_count, kAllLanes);
    warp.causes.resize(slot_count);
    for (std::size_t slot = 0; slot < slot_count; ++slot) {
      if (is_used[slot])
        warp.values[slot].fill(slot >= slots::kZero ? program.constants[slot - slots::kZero] : 0);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Dimensions thread = split_index(warp.index * kWarpSize + lane, launch.block);
      for (int axis = 0; axis < 3; ++axis) warp.values[slots::kThreadIndex + axis][lane] = thread[axis];
      warp.values[slots::kLaneIndex][lane] = lane;
    }
  }
}

void Executor::start_block(std::int64_t block_index) {
  block_index_ = block_index;
  step_count_ = 0;
  memory_.reset();
  memory_.is_shared_unordered = !program_.unmodelled_synchronization.empty();
  const Dimensions block = split_index(block_index, launch_.grid);
  std::int64_t cluster_rank = 0;
  for (int axis = 3; axis-- > 0;)
    cluster_rank = cluster_rank * launch_.cluster[axis] + block[axis] % launch_.cluster[axis];
  for (Warp& warp : warps_) {
    std::fill_n(warp.known.begin(), slots::kThreadIndex, 0);
    std::fill_n(warp.causes.begin(), slots::kThreadIndex, 0);
    for (int axis = 0; axis < 3; ++axis) warp.values[slots::kBlockIndex + axis].fill(block[axis]);
    warp.values[slots::kClusterRank].fill(cluster_rank);
    warp.resident = kAllLanes >> std::max(0, (warp.index + 1) * kWarpSize - launch_.get_thread_count());
    warp.groups.assign(1, {0, warp.resident});
  }
}

std::int64_t Executor::run_block(std::int64_t block_index) {
  start_block(block_index);
  for (bool has_resident_warp = true; std::exchange(has_resident_warp, false);) {
    for (Warp& warp : warps_) {
      run_warp(warp);
      has_resident_warp |= warp.resident != 0;
      // The warp runs again only after all others have reached the barrier.
      for (Group& group : warp.groups) group.state = Group::State::converging;
    }
    trace.end_interval(!memory_.is_shared_unordered);
  }
  return step_count_;
}

std::optional<Executor::Group> Executor::take_next_group(Warp& warp) {
  using State = Group::State;
  std::vector<Group>& groups = warp.groups;
  const auto is_waiting_with = [](const Group& group, const Group& other) {
    return other.state == State::converging && other.position == group.position;
  };
  const auto get_arrived_lanes = [&](const Group& group) {
    LaneMask arrived = 0;
    for (const Group& other : groups) arrived |= is_waiting_with(group, other) ? other.mask : 0;
    return arrived;
  };
  // Lanes that wait for ones which never come, such as those that skipped a branch, go last.
  const auto get_priority = [&](const Group& group) {
    const bool is_blocked =
        group.state == State::converging && (group.expected & warp.resident & ~get_arrived_lanes(group)) != 0;
    return std::tuple(group.state == State::at_barrier, is_blocked, group.position);
  };
  const auto next = std::ranges::min_element(groups, {}, get_priority);
  if (next == groups.end() || next->state == State::at_barrier) return {};
  Group group = *next;
  if (group.state == State::converging) {
    group.mask = get_arrived_lanes(group);
    std::erase_if(groups, [&](const Group& other) { return is_waiting_with(group, other); });
  } else {
    groups.erase(next);
  }
  return group;
}

void Executor::skip_branch(Warp& warp, std::uint32_t branch_index, LaneMask mask) {
  const auto [entry, is_new] = branch_effects_.try_emplace(branch_index);
  if (is_new) entry->second = find_branch_effects(program_, branch_index);
  const BranchEffects& effects = entry->second;
  if (effects.unsupported_cause) throw Error(program_.causes[*effects.unsupported_cause]);
  const std::uint32_t cause = warp.causes[program_.operations[branch_index].guard];
  for (const Slot slot : effects.written_slots) {
    warp.known[slot] &= ~mask;
    warp.causes[slot] = cause;
  }
  for (const std::uint32_t site : effects.sites) mark_site_unknown(site, cause, false);
  if (effects.writes_shared) memory_.invalidate_shared();
  if (effects.writes_local)
    for_each_lane(mask, [&](int lane) { memory_.invalidate_local(warp.index * kWarpSize + lane); });
  if (effects.has_barrier) {
    unknown_barrier_cause = cause;
    memory_.is_shared_unordered = true;
  }
}

void Executor::fail_step_limit(const Operation& operation) const {
  fail("block {} is still in the loop at {} after {} steps; check the arguments, or raise --max-steps",
       block_index_, listing_.format_location(operation.instruction_index), format_integer(max_block_steps_));
}

}  // namespace lanescope::sass
