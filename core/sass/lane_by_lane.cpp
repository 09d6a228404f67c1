#include <algorithm>

#include "core/sass/executor.hpp"

// The executor's operations that reach across lanes, or into memory.

namespace lanescope::sass {
namespace {

std::uint32_t reduce_pair(Reduction reduction, std::uint32_t a, std::uint32_t b) {
  switch (reduction) {
    case Reduction::sum: return a + b;
    case Reduction::minimum: return std::min(a, b);
    case Reduction::maximum: return std::max(a, b);
    case Reduction::bit_and: return a & b;
    case Reduction::bit_or: return a | b;
    default: return a ^ b;
  }
}

std::uint64_t get_lane_address(const LaneValues* values, const Operation& operation, int lane) {
  return (std::uint64_t{values[operation.b][lane]} << 32 | values[operation.a][lane]) +
         to_signed(operation.parameter);
}

}  // namespace

void Executor::run_cross_lane(Warp& warp, const Operation& operation, Lanes lanes) {
  LaneValues& a = warp.values[operation.a];
  if (operation.code == Code::leave_barrier) {
    // Only the lanes that the barrier holds have that barrier in this register.
    const LaneMask members = lanes.running == 0 ? 0 : a[std::countr_zero(lanes.running)];
    for_each_lane(members, [&](int lane) { a[lane] &= ~lanes.running; });
    for (Group& group : warp.groups) {
      if (group.state == Group::State::converging && program_.operations[group.position - 1].a == operation.a)
        group.expected &= ~lanes.running;
    }
    return;
  }
  const LaneMask known_inputs = lanes.running & warp.known[operation.a];
  LaneMask known = known_inputs == lanes.running && lanes.uncertain == 0 ? kAllLanes : 0;
  LaneValues result;
  if (operation.code == Code::shuffle) {
    const LaneValues& source = warp.values[operation.b];
    known = known_inputs == 0 ? 0 : warp.known[operation.b] & make_mask([&](int lane) {
                                      return (known_inputs >> source[lane] % kWarpSize & 1) != 0;
                                    });
    for (int lane = 0; lane < kWarpSize; ++lane) result[lane] = a[source[lane] % kWarpSize];
  } else if (operation.code == Code::reduce) {
    std::optional<std::uint32_t> total;
    for_each_lane(lanes.running, [&](int lane) {
      total = total ? reduce_pair(static_cast<Reduction>(operation.parameter), *total, a[lane]) : a[lane];
    });
    result.fill(total.value_or(0));
  } else {
    result.fill(operation.code == Code::ballot ? get_nonzero_lanes(a) & lanes.running : warp.resident);
  }
  write_values(warp, operation.result, lanes.running, result);
  write_known(warp, operation, lanes, known);
}

void Executor::run_load(Warp& warp, const Operation& operation, Lanes lanes) {
  LaneValues result{};
  LaneMask known = 0;
  for_each_lane(lanes.running & warp.known[operation.a] & warp.known[operation.b], [&](int lane) {
    const std::optional<std::uint32_t> value =
        operation.code == Code::load_constant
            ? launch_.read_constant(static_cast<int>(operation.parameter), warp.values[operation.a][lane],
                                    operation.size)
            : memory_.load(operation.space, get_lane_address(warp.values.get(), operation, lane),
                           operation.size, warp.index * kWarpSize + lane);
    result[lane] = value.value_or(0);
    if (value) known |= kLaneBits[lane];
  });
  write_values(warp, operation.result, lanes.running, result);
  write_known(warp, operation, lanes, known);
}

void Executor::run_store(Warp& warp, const Operation& operation, Lanes lanes) {
  const LaneMask has_address = warp.known[operation.a] & warp.known[operation.b];
  const LaneMask has_value = lanes.running & warp.known[operation.c];
  for_each_lane((lanes.running | lanes.uncertain) & has_address, [&](int lane) {
    memory_.store(
        operation.space, get_lane_address(warp.values.get(), operation, lane), operation.size,
        warp.index * kWarpSize + lane,
        (has_value >> lane & 1) != 0 ? std::optional(warp.values[operation.c][lane]) : std::nullopt);
  });
  for_each_lane((lanes.running | lanes.uncertain) & ~has_address, [&](int lane) {
    if (operation.space != Space::local) memory_.invalidate_shared();
    if (operation.space != Space::shared) memory_.invalidate_local(warp.index * kWarpSize + lane);
  });
}

void Executor::inspect_access(Warp& warp, const Operation& operation, LaneMask mask) {
  WarpAddresses addresses = make_global_addresses(warp.values[operation.a], warp.values[operation.b],
                                                  to_signed(warp.values[operation.c][0]), mask);
  const AccessSite& site = program_.sites[operation.parameter];
  if (site.space == Space::shared)
    for_each_lane(mask, [&](int lane) { addresses[lane] &= kSharedAddressMask; });
  if (observe_access) observe_access(operation.parameter, warp.index, addresses);
  if (site.space == Space::shared || site.instruction.reads()) return;
  for (std::size_t index = 0; index < launch_.buffers.size(); ++index) {
    const SuppliedBuffer& buffer = launch_.buffers[index];
    for_each_lane(mask, [&](int lane) {
      if (addresses[lane] - buffer.address < buffer.contents.data.size()) is_buffer_written[index] = true;
    });
  }
}

}  // namespace lanescope::sass
