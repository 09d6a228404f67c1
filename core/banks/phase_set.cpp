#include "core/banks/phase_set.hpp"

#include <algorithm>
#include <map>

namespace lanescope {
namespace {

int exact_log2(std::int64_t power) { return std::countr_zero(static_cast<std::uint64_t>(power)); }

}  // namespace

PhaseSet::PhaseSet(const Tile& tile, std::span<const Access> accesses)
    : bits_(tile.type.bits),
      width_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(tile.maximum)))) {
  for (std::size_t number = 0; number < accesses.size(); ++number) {
    const Access& access = accesses[number];
    for (std::size_t instruction_index = 0; instruction_index < access.warp_instructions.size();
         ++instruction_index) {
      const int width = phase_width(access.instruction, compute_addresses(tile, access, instruction_index));
      for (int first = 0; first < access.instruction.lanes(); first += width) {
        Group group{number, access.instruction.bytes};
        for (int lane = first; lane < first + width; ++lane) {
          const std::int32_t index = access.lane(instruction_index, lane)[0];
          if (index == Access::kNone || std::ranges::contains(group.offsets, tile.offsets[index])) continue;
          group.offsets.push_back(tile.offsets[index]);
        }
        if (!group.offsets.empty()) groups_.push_back(std::move(group));
      }
    }
  }
  ideal_ = std::ssize(groups_);
}

PhaseSet PhaseSet::merged_for_xor() const {
  PhaseSet merged = *this;
  std::map<std::pair<std::size_t, std::vector<std::int64_t>>, Group> classes;
  for (Group& group : merged.groups_) {
    const std::int64_t first = group.offsets.front();
    for (std::int64_t& offset : group.offsets) offset ^= first;
    const auto [known, is_new] = classes.try_emplace({group.access, group.offsets}, group);
    if (!is_new) known->second.count += group.count;
  }
  merged.groups_.clear();
  for (auto& [key, group] : classes) merged.groups_.push_back(std::move(group));
  return merged;
}

std::vector<std::vector<std::uint32_t>> PhaseSet::get_competing_words(const Group& group,
                                                                      int vector_bytes) const {
  const int unit = std::max(group.bytes, kBankBytes);
  std::vector<std::vector<std::uint32_t>> by_position(vector_bytes / unit);
  for (const std::int64_t offset : group.offsets) {
    const std::int64_t address = offset * bits_ / 8;
    std::vector<std::uint32_t>& vectors = by_position[address % vector_bytes / unit];
    const auto vector = static_cast<std::uint32_t>(address / vector_bytes);
    if (!std::ranges::contains(vectors, vector)) vectors.push_back(vector);
  }
  return by_position;
}

XorProblem PhaseSet::xor_problem(int vector_bytes) const {
  XorProblem problem{exact_log2(vector_bytes * 8 / bits_), exact_log2(kBankRowBytes * 8 / bits_), width_};
  const std::size_t slots = kBankRowBytes / vector_bytes;
  std::vector<bool> seen(std::size_t{1} << std::max(width_ - problem.low, 0));
  for (const Group& group : groups_) {
    for (const std::vector<std::uint32_t>& vectors : get_competing_words(group, vector_bytes)) {
      // More competing words than slots must conflict; they conflict least if each run of `slots` does not.
      for (std::size_t i = 0; i < vectors.size(); ++i) {
        for (std::size_t other = i - i % slots; other < i; ++other) seen[vectors[i] ^ vectors[other]] = true;
      }
    }
  }
  for (std::uint32_t difference = 1; difference < seen.size(); ++difference) {
    if (seen[difference]) problem.differences.push_back(difference);
  }
  return problem;
}

std::optional<ForcedConflict> PhaseSet::forced_conflict(int vector_bytes) const {
  const int slots = kBankRowBytes / vector_bytes;
  ForcedConflict worst;
  for (const Group& group : groups_) {
    for (const std::vector<std::uint32_t>& vectors : get_competing_words(group, vector_bytes)) {
      if (std::ssize(vectors) > worst.words) worst = {group.access, static_cast<int>(vectors.size()), slots};
    }
  }
  return worst.words > slots ? std::optional(worst) : std::nullopt;
}

}  // namespace lanescope
