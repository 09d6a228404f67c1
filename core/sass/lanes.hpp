#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/arch/target.hpp"

namespace lanescope::sass {

/// A bit for each lane of a warp.
using LaneMask = std::uint32_t;
constexpr LaneMask kAllLanes = ~LaneMask{0};

/// A 32-bit value in each lane.
struct alignas(64) LaneValues : std::array<std::uint32_t, kWarpSize> {};

/// Loading these lets a loop over lanes vectorize, where a shift by the lane does not on the baseline.
inline constexpr LaneValues kLaneBits = [] {
  LaneValues bits{};
  for (int lane = 0; lane < kWarpSize; ++lane) bits[lane] = LaneMask{1} << lane;
  return bits;
}();

/// All ones in the lanes of the mask, and zero in the others.
constexpr std::uint32_t expand_mask(LaneMask mask, int lane) {
  return -static_cast<std::uint32_t>((mask & kLaneBits[lane]) != 0);
}

template <class Predicate>
LaneMask make_mask(const Predicate& predicate) {
  LaneMask mask = 0;
  for (int lane = 0; lane < kWarpSize; ++lane)
    mask |= kLaneBits[lane] & -static_cast<std::uint32_t>(predicate(lane));
  return mask;
}

inline LaneMask get_nonzero_lanes(const LaneValues& values) {
  return make_mask([&](int lane) { return values[lane] != 0; });
}

template <class Visit>
void for_each_lane(LaneMask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

}  // namespace lanescope::sass
