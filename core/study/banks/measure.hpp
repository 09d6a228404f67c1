#pragma once

#include "core/banks/wavefronts.hpp"
#include "core/compute/backend.hpp"

namespace lanescope {

/// The loop around the instruction costs less than this many cycles, and a wavefront costs one.
constexpr double kCycleTolerance = 0.5;

/// The cycles that a stream of this instruction should take for each one. They are its wavefronts, except:
/// - ld and st take at least a cycle for each phase, even one with no active lane;
/// - cp.async does not merge lanes that write one address, and with under 3 wavefronts takes a cycle more.
int expected_cycles(const Instruction& instruction, const WarpAddresses& addresses);

/// Warp instructions as the GPU ran them, beside the model.
struct Measurement {
  /// For each of them.
  std::vector<double> measured_cycles;
  std::vector<int> expected_cycles;
  /// Those whose two figures are further apart than the tolerance. A cp.async of one wavefront may take 3
  /// cycles as well as 2, as some scattered ones do.
  std::vector<std::size_t> disagreements;
};

/// Fails where the backend cannot measure, and on addresses that would fault.
Measurement measure(Backend& backend, const Instruction& instruction, std::span<const WarpAddresses> warps);

}  // namespace lanescope
