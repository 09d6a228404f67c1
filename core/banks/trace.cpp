#include "core/banks/trace.hpp"

#include "core/base/text.hpp"

namespace lanescope {
namespace {

std::string broken_vector(const Tile& tile, const Access& access, std::size_t instruction_index) {
  const auto name = [&](std::int64_t index) { return format_coordinate(index, tile.layout.shape()); };
  for (int lane = 0; lane < kWarpSize && access.vector > 1; ++lane) {
    const auto vector = access.lane(instruction_index, lane);
    if (vector[0] == Access::kNone) continue;
    const std::int64_t start = tile.offsets[vector[0]];
    for (int position = 1; position < access.vector; ++position) {
      if (tile.offsets[vector[position]] == start + position) continue;
      return fmt::format(
          "the {}-byte vector of lane {} is split: element {} is at offset {}, but {} is at {}, not {}{}",
          access.instruction.bytes, lane, name(vector[0]), start, name(vector[position]),
          tile.offsets[vector[position]], start + position, access.hint.empty() ? "" : "; " + access.hint);
    }
    if (start % access.vector != 0) {
      return fmt::format(
          "the {}-byte vector of lane {} is misaligned: element {} is at offset {}, not a multiple of {}",
          access.instruction.bytes, lane, name(vector[0]), start, access.vector);
    }
  }
  return {};
}

}  // namespace

Trace build_address_trace(const Tile& tile, const Access& access) {
  Trace trace{access.instruction, access.error_message};
  for (std::size_t instruction_index = 0;
       instruction_index < access.warp_instructions.size() && access.error_message.empty();
       ++instruction_index) {
    std::string reason = broken_vector(tile, access, instruction_index);
    if (!reason.empty()) return {access.instruction, std::move(reason), instruction_index};
    trace.warps.push_back(compute_addresses(tile, access, instruction_index));
  }
  return trace;
}

}  // namespace lanescope
