#include "core/study/banks/measure.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace lanescope {

int expected_cycles(const Instruction& instruction, const WarpAddresses& addresses) {
  const Cost cost = cost_of(instruction, addresses);
  if (cost.ideal == 0) return 0;
  if (instruction.kind != Instruction::Kind::async_copy) {
    return std::max(cost.wavefronts, instruction.lanes() / phase_width(instruction, addresses));
  }
  // Giving each lane its own row of banks keeps its bank and parts it from every other lane.
  WarpAddresses parted = addresses;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (parted[lane] != kInactiveLane) parted[lane] = parted[lane] % kBankRowBytes + lane * kBankRowBytes;
  }
  const int wavefronts = cost_of(instruction, parted).wavefronts;
  return wavefronts < 3 ? wavefronts + 1 : wavefronts;
}

Measurement measure(Backend& backend, const Instruction& instruction, std::span<const WarpAddresses> warps) {
  Measurement result;
  for (const WarpAddresses& addresses : warps) {
    if (const std::string alignment_error = misalignment(instruction, addresses); !alignment_error.empty())
      fail("cannot measure: {}", alignment_error);
    if (instruction.matrices > 0 && std::ranges::min(std::span(addresses).first(instruction.lanes())) < 0) {
      fail("cannot measure: {} needs an address from each of its first {} lanes", instruction.name,
           instruction.lanes());
    }
    result.expected_cycles.push_back(expected_cycles(instruction, addresses));
  }
  result.measured_cycles = backend.time_shared_access(instruction, warps);
  for (std::size_t i = 0; i < warps.size(); ++i) {
    const int fewest = result.expected_cycles[i];
    const int most = instruction.kind == Instruction::Kind::async_copy && fewest == 2 ? 3 : fewest;
    if (result.measured_cycles[i] < fewest - kCycleTolerance ||
        result.measured_cycles[i] > most + kCycleTolerance)
      result.disagreements.push_back(i);
  }
  return result;
}

}  // namespace lanescope
