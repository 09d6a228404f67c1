#pragma once

#include <string>
#include <vector>

#include "core/arch/instruction.hpp"

// The cost of one warp instruction in shared memory.

namespace lanescope {

constexpr int get_bank(std::int64_t address) { return static_cast<int>(address / kBankBytes % kBankCount); }

struct Cost {
  int wavefronts = 0;
  /// The number of phases with an active lane.
  int ideal = 0;
  /// The wavefronts of the worst phase.
  int ways = 0;

  bool conflict_free() const { return wavefronts == ideal; }
};

/// The consecutive lanes that are served together. It depends only on which addresses are equal.
int phase_width(const Instruction& instruction, const WarpAddresses& addresses);

/// The most distinct words that these vectors of `bytes` need from one bank.
/// @pre at most 32 addresses, each inactive or a multiple of `bytes`
int phase_wavefronts(std::span<const std::int64_t> addresses, int bytes);

/// @pre misalignment(instruction, addresses) is empty
Cost cost_of(const Instruction& instruction, const WarpAddresses& addresses);

/// Why the hardware would fault on these addresses; empty if it would not.
std::string misalignment(const Instruction& instruction, const WarpAddresses& addresses);

/// A vector that a phase needs, and the lanes that share it.
struct BankUse {
  /// Of its first whole word.
  std::int64_t address = 0;
  /// Which of the phase's wavefronts could serve it: the number of earlier vectors in its banks.
  int wavefront = 0;
  std::vector<int> lanes;
};

struct Phase {
  int first_lane = 0;
  int lanes = 0;
  int wavefronts = 0;
  std::vector<BankUse> uses;
};

/// The phases that have an active lane, in full.
std::vector<Phase> compute_phases(const Instruction& instruction, const WarpAddresses& addresses);

/// Such as "8-way conflict: 32 wavefronts (ideal: 4)".
std::string format_verdict(const Cost& cost);
/// Of the worst phase, such as "lanes 0-7 need 8 different words from each of banks 0-3"; empty without a
/// conflict.
std::string format_collision(const Instruction& instruction, const WarpAddresses& addresses);
/// "0-3, 8, 9".
std::string format_lanes(std::vector<int> lanes);

}  // namespace lanescope
