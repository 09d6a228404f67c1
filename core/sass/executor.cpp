#include "core/sass/executor.hpp"

#include <algorithm>

#include "core/base/simd.hpp"

// The hot loop. warp_scheduler.cpp has blocks, divergence and barriers, and lane_by_lane.cpp the operations
// that do not vectorize. Only inline functions can be compiled into `cpu::vectorized` in position-independent
// code.

namespace lanescope::sass {

template <bool kIsVectorized, class Function>
void Executor::run_lanewise(Warp& warp, const Operation& operation, Lanes lanes, const Function& function) {
  const LaneValues& a = warp.values[operation.a];
  const LaneValues& b = warp.values[operation.b];
  const LaneValues& c = warp.values[operation.c];
  const LaneMask known_b = warp.known[operation.b];
  const LaneMask known_c = warp.known[operation.c];
  LaneMask known = warp.known[operation.a] & known_b & known_c;
  if constexpr (kIsVectorized) {
    // Most operations: the whole warp runs, and all is known.
    if ((lanes.running & known) == warp.resident) {
      const std::uint32_t parameter = operation.parameter;
      warp.known[operation.result] = lanes.running;
      LaneValues result;
      for (int lane = 0; lane < kWarpSize; ++lane)
        result[lane] = function(a[lane], b[lane], c[lane], parameter);
      write_values(warp, operation.result, warp.resident, result);
      return;
    }
  }
  // The compiler writes a 16-bit value by keeping the rest of a register that it may never have written.
  if (operation.code == Code::permute_bytes && warp.causes[operation.c] == Program::kUnwrittenCause)
    known = warp.known[operation.a] & known_b;
  if (operation.code == Code::select && (lanes.running & ~known) != 0) {
    const LaneMask is_first = get_nonzero_lanes(a);
    known = (warp.known[operation.a] & ((is_first & known_b) | (~is_first & known_c))) |
            (known_b & known_c & make_mask([&](int lane) { return b[lane] == c[lane]; }));
  }
  if (const LaneMask computed = known & lanes.running; computed != 0) {
    const std::uint32_t parameter = operation.parameter;
    LaneValues result;
    if constexpr (kIsVectorized) {
      for (int lane = 0; lane < kWarpSize; ++lane)
        result[lane] = function(a[lane], b[lane], c[lane], parameter);
    } else {
      const int first = std::countr_zero(computed);
      result.fill(function(a[first], b[first], c[first], parameter));
      const LaneMask others = make_mask([&](int lane) {
        return ((a[lane] ^ a[first]) | (b[lane] ^ b[first]) | (c[lane] ^ c[first])) != 0;
      });
      for_each_lane(computed & others,
                    [&](int lane) { result[lane] = function(a[lane], b[lane], c[lane], parameter); });
    }
    write_values(warp, operation.result, lanes.running, result);
  }
  write_known(warp, operation, lanes, known);
}

void Executor::mark_site_unknown(std::uint32_t site, std::uint32_t cause, bool is_address_unknown) {
  SiteCounts& counts = trace.counts[site];
  if (counts.unknown_cause && counts.unknown_cause <= cause) return;
  counts.unknown_cause = cause;
  counts.is_address_unknown = is_address_unknown;
}

inline void Executor::run_access(Warp& warp, const Operation& operation, Lanes lanes) {
  const std::uint32_t site = operation.parameter;
  ++trace.counts[site].executed;
  // A matrix instruction takes addresses from its first lanes only.
  const LaneMask addressing = kAllLanes >> (kWarpSize - program_.sites[site].instruction.lanes());
  const LaneMask mask = lanes.running & addressing;
  if (lanes.uncertain != 0) return mark_site_unknown(site, warp.causes[operation.guard], false);
  for (const Slot slot : {operation.a, operation.b}) {
    if ((mask & ~warp.known[slot]) != 0) return mark_site_unknown(site, warp.causes[slot], true);
  }
  if (mask == 0) return;
  const std::uint32_t offset = warp.values[operation.c][0];
  if (program_.sites[site].space == Space::shared) {
    trace.add_shared(site, warp.values[operation.a], warp.values[operation.b], offset, mask,
                     {block_index_, warp.index});
  } else {
    trace.add_global(site, warp.values[operation.a], warp.values[operation.b], to_signed(offset), mask,
                     {block_index_, warp.index});
  }
  if (observe_access || !launch_.buffers.empty()) inspect_access(warp, operation, mask);
}

inline void Executor::run_group(Warp& warp, Group group) {
  const std::span<const Operation> operations = program_.operations;
  const auto park = [&](Group::State state, LaneMask mask, LaneMask expected) {
    warp.groups.push_back({group.position, mask, state, expected});
    group.mask &= ~mask;
  };
  // A local, which stays in a register.
  std::int64_t step_count = step_count_;
  while (group.position < operations.size() && group.mask != 0) {
    const Operation& operation = operations[group.position++];
    ++step_count;
    Lanes lanes{group.mask};
    if (operation.guard != slots::kOne) {
      const LaneMask known = warp.known[operation.guard];
      const LaneMask holds =
          get_nonzero_lanes(warp.values[operation.guard]) ^ -LaneMask{operation.is_guard_negated};
      lanes = {group.mask & known & holds, group.mask & ~known};
    }
    switch (operation.code) {
#define LANESCOPE_CASE(name, expression)                                                                \
  case Code::name:                                                                                      \
    run_lanewise<true>(warp, operation, lanes,                                                          \
                       []([[maybe_unused]] std::uint32_t a, [[maybe_unused]] std::uint32_t b,           \
                          [[maybe_unused]] std::uint32_t c,                                             \
                          [[maybe_unused]] std::uint32_t p) -> std::uint32_t { return (expression); }); \
    break;
      LANESCOPE_VECTOR_OPERATIONS(LANESCOPE_CASE)
#undef LANESCOPE_CASE
      case Code::unknown: write_known(warp, operation, lanes, 0); break;
      case Code::access: run_access(warp, operation, lanes); break;
      case Code::shuffle:
      case Code::ballot:
      case Code::reduce:
      case Code::get_resident_lanes:
      case Code::leave_barrier: run_cross_lane(warp, operation, lanes); break;
      case Code::load_constant:
      case Code::load: run_load(warp, operation, lanes); break;
      case Code::store: run_store(warp, operation, lanes); break;
      case Code::invalidate_shared: memory_.invalidate_shared(); break;
      case Code::branch:
        if (step_count > max_block_steps_) fail_step_limit(operation);
        if (lanes.uncertain != 0) {
          skip_branch(warp, group.position - 1, lanes.uncertain);
          warp.groups.push_back({operation.cause, lanes.uncertain});
          group.mask &= ~lanes.uncertain;
        }
        if (lanes.running == group.mask) {
          group.position = operation.parameter;
        } else if (lanes.running != 0) {
          warp.groups.push_back({operation.parameter, lanes.running});
          group.mask &= ~lanes.running;
        }
        break;
      case Code::converge: {
        const int first = std::countr_zero(group.mask);
        const LaneMask expected =
            (warp.known[operation.a] >> first & 1) != 0 ? warp.values[operation.a][first] : 0;
        if ((expected & warp.resident & ~group.mask) != 0 && lanes.running != 0)
          park(Group::State::converging, lanes.running, expected);
        break;
      }
      case Code::barrier:
        if (lanes.uncertain != 0) {
          unknown_barrier_cause = warp.causes[operation.guard];
          memory_.is_shared_unordered = true;
        }
        if (lanes.running != 0) park(Group::State::at_barrier, lanes.running, 0);
        break;
      case Code::trap:
        warp.resident &= ~lanes.running;
        group.mask &= ~lanes.running;
        break;
      case Code::unsupported:
        if ((lanes.running | lanes.uncertain) != 0) throw Error(program_.causes[operation.cause]);
        break;
      default:
        run_lanewise<false>(warp, operation, lanes,
                            [&](std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t p) {
                              return evaluate(operation.code, a, b, c, p);
                            });
    }
  }
  step_count_ = step_count;
  warp.resident &= ~group.mask;
}

void Executor::run_warp(Warp& warp) {
  cpu::vectorized([&] {
    while (const std::optional<Group> group = take_next_group(warp)) run_group(warp, *group);
  });
}

}  // namespace lanescope::sass
