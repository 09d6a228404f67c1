#include "core/banks/wavefronts.hpp"

#include <algorithm>
#include <bit>

#include "core/base/containers.hpp"
#include "core/base/text.hpp"

namespace lanescope {
namespace {

/// An aligned vector covers whole banks, so it can be counted as one unit of this many bytes.
int unit_bytes(int bytes) { return std::max(bytes, kBankBytes); }

bool pairs_up(const WarpAddresses& addresses, int partner_bit) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const std::int64_t own = addresses[lane];
    const std::int64_t other = addresses[lane ^ partner_bit];
    if (own != kInactiveLane && other != kInactiveLane && own != other) return false;
  }
  return true;
}

}  // namespace

int phase_width(const Instruction& instruction, const WarpAddresses& addresses) {
  const int width = kBankRowBytes / unit_bytes(instruction.bytes);
  const bool can_pair = instruction.kind == Instruction::Kind::load && width < kWarpSize;
  return can_pair && (pairs_up(addresses, 1) || pairs_up(addresses, 2)) ? 2 * width : width;
}

int phase_wavefronts(std::span<const std::int64_t> addresses, int bytes) {
  const std::int64_t unit_mask = -std::int64_t{unit_bytes(bytes)};
  std::array<std::uint8_t, kBankCount> depth{};
  std::int64_t units[kBankCount][kWarpSize];
  int most = 0;
  for (const std::int64_t address : addresses) {
    if (address == kInactiveLane) continue;
    const std::int64_t unit = address & unit_mask;
    const int bank = get_bank(unit);
    std::int64_t* end = units[bank] + depth[bank];
    if (std::find(units[bank], end, unit) != end) continue;
    *end = unit;
    most = std::max<int>(most, ++depth[bank]);
  }
  return most;
}

Cost cost_of(const Instruction& instruction, const WarpAddresses& addresses) {
  const int width = phase_width(instruction, addresses);
  Cost cost;
  for (int first = 0; first < instruction.lanes(); first += width) {
    const int wavefronts = phase_wavefronts(std::span(addresses).subspan(first, width), instruction.bytes);
    cost.wavefronts += wavefronts;
    cost.ideal += wavefronts > 0 ? 1 : 0;
    cost.ways = std::max(cost.ways, wavefronts);
  }
  return cost;
}

std::string misalignment(const Instruction& instruction, const WarpAddresses& addresses) {
  for (int lane = 0; lane < instruction.lanes(); ++lane) {
    if (addresses[lane] != kInactiveLane && addresses[lane] % instruction.bytes != 0) {
      return fmt::format("lane {} gives byte address {}, but {} needs a multiple of {}", lane,
                         addresses[lane], instruction.name, instruction.bytes);
    }
  }
  return {};
}

std::vector<Phase> compute_phases(const Instruction& instruction, const WarpAddresses& addresses) {
  const int width = phase_width(instruction, addresses);
  std::vector<Phase> phases;
  for (int first = 0; first < instruction.lanes(); first += width) {
    Phase phase{first, width};
    std::array<int, kBankCount> depth{};
    for (int lane = first; lane < first + width; ++lane) {
      if (addresses[lane] == kInactiveLane) continue;
      const std::int64_t unit = addresses[lane] - addresses[lane] % unit_bytes(instruction.bytes);
      auto use = std::ranges::find(phase.uses, unit, &BankUse::address);
      if (use == phase.uses.end()) use = phase.uses.insert(use, {unit, depth[get_bank(unit)]++});
      use->lanes.push_back(lane);
    }
    phase.wavefronts = std::ranges::max(depth);
    if (phase.wavefronts > 0) phases.push_back(std::move(phase));
  }
  return phases;
}

std::string format_verdict(const Cost& cost) {
  if (cost.conflict_free())
    return fmt::format("conflict-free: {}", format_count(cost.wavefronts, "wavefront"));
  return fmt::format("{}-way conflict: {} wavefronts (ideal: {})", cost.ways, cost.wavefronts, cost.ideal);
}

std::string format_collision(const Instruction& instruction, const WarpAddresses& addresses) {
  if (cost_of(instruction, addresses).conflict_free()) return {};
  const Phase phase = std::ranges::max(compute_phases(instruction, addresses), {}, &Phase::wavefronts);
  const int bank = get_bank(std::ranges::max_element(phase.uses, {}, &BankUse::wavefront)->address);
  std::vector<int> lanes;
  for (const BankUse& use : phase.uses) {
    if (get_bank(use.address) == bank) append_range(lanes, use.lanes);
  }
  const int last = bank + unit_bytes(instruction.bytes) / kBankBytes - 1;
  return fmt::format(
      "lanes {} need {} different words from {}", format_lanes(lanes), phase.wavefronts,
      last == bank ? fmt::format("bank {}", bank) : fmt::format("each of banks {}-{}", bank, last));
}

std::string format_lanes(std::vector<int> lanes) {
  std::ranges::sort(lanes);
  std::vector<std::string> runs;
  for (std::size_t i = 0; i < lanes.size();) {
    const int step = i + 1 < lanes.size() ? lanes[i + 1] - lanes[i] : 0;
    std::size_t end = i + 1;
    while (end < lanes.size() && lanes[end] - lanes[end - 1] == step) ++end;
    if (step == 1 && end - i > 2) {
      runs.push_back(fmt::format("{}-{}", lanes[i], lanes[end - 1]));
    } else if (end - i > 4) {
      runs.push_back(fmt::format("{}, {}, ..., {}", lanes[i], lanes[i + 1], lanes[end - 1]));
    } else {
      runs.push_back(std::to_string(lanes[i]));
      end = i + 1;
    }
    i = end;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace lanescope
