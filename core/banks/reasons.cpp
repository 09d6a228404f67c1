#include "core/banks/reasons.hpp"

#include <algorithm>

#include "core/banks/arrangements.hpp"
#include "core/base/text.hpp"

namespace lanescope {
namespace {

using Kind = Candidate::Kind;

std::string format_bit_mask(std::uint64_t mask) {
  const int low = std::countr_zero(mask);
  const int count = std::popcount(mask);
  return count == 1 ? fmt::format("bit {}", low) : fmt::format("bits {}-{}", low, low + count - 1);
}

const Access& find_widest(std::span<const Access> accesses) {
  return *std::ranges::max_element(accesses, {}, &Access::vector);
}

/// The worst collision in a layout, such as "ld.b32 lanes 0-7 need 8 different words from bank 0".
std::string worst_collision(const Tile& tile, std::span<const Access> accesses) {
  std::string text;
  int ways = 1;
  for (const Access& access : accesses) {
    const Conflicts conflicts = count_conflicts(build_address_trace(tile, access));
    if (conflicts.worst_cost().ways <= ways) continue;
    ways = conflicts.worst_cost().ways;
    text =
        fmt::format("{} {}", access.instruction.name,
                    format_collision(access.instruction, compute_addresses(tile, access, conflicts.worst)));
  }
  return text;
}

std::string remedy(const Tile& tile, const Candidate& best) {
  if (best.kind == Kind::padding) {
    const std::int64_t pitch = (row_length(tile) + best.padding) * tile.type.bits / 8;
    return fmt::format("Padding makes a row {} bytes, so each starts {} further round the banks", pitch,
                       format_count(pitch % kBankRowBytes, "byte"));
  }
  if (best.kind == Kind::unchanged) return "The layout's own arrangement spreads each phase over the banks";
  std::vector<std::string> moves;
  for (const Stage& stage : best.layout.stages()) {
    moves.push_back(fmt::format("{} into {}", format_bit_mask(stage.swizzle()->source_mask()),
                                format_bit_mask(stage.swizzle()->target_mask())));
  }
  return fmt::format("{} XORs offset {}, so the bits that tell lanes apart now choose their banks",
                     best.kind == Kind::general_xor ? "The chain" : format_summary(best),
                     fmt::join(moves, " and "));
}

}  // namespace

std::string why_it_works(const Tile& tile, const Tile& dense, std::span<const Access> accesses,
                         const Candidate& best) {
  if (best.kind == Kind::plain) {
    return "No swizzle or padding is needed: the lanes of every phase already fall in different banks.";
  }
  const std::string collision = worst_collision(dense, accesses);
  const Access& widest = find_widest(accesses);
  return fmt::format(
      "{}{}; in the plain layout, {}.", remedy(tile, best),
      widest.vector > 1 ? fmt::format(" and {}-byte vectors stay whole", widest.instruction.bytes) : "",
      collision.empty() ? "the vectors are not aligned" : collision);
}

std::string why_none(const Tile& tile, std::span<const Access> accesses, const SearchDiagnostics& diagnostics,
                     const Candidate* best) {
  if (best == nullptr) {
    return fmt::format(
        "No swizzle or padding makes every access possible: in the plain layout of {} elements, {}.",
        tile.type.name, diagnostics.failure_reason);
  }
  if (const auto& forced = diagnostics.forced) {
    return fmt::format(
        "No swizzle or padding is enough: {} keeps {}-byte vectors whole, and one phase of {} needs the same "
        "part "
        "of {} "
        "different vectors, for which the banks have only {} slots; that forces a {}-way conflict unless "
        "the "
        "wider access is narrowed or the lanes spread along its vectors.",
        find_widest(accesses).instruction.name, diagnostics.vector_bytes,
        accesses[forced->access].instruction.name, forced->words, forced->banks,
        ceil_div(forced->words, forced->banks));
  }
  return fmt::format(
      "No swizzle or padding separates the lanes of every phase at once, and {}; the best leaves a "
      "{}-way conflict.",
      diagnostics.xor_exhausted ? "no XOR map of whole words does either"
                                : "a bounded search found no XOR map that does",
      best->score.ways);
}

}  // namespace lanescope
