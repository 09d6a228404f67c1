#pragma once

#include "core/arch/instruction.hpp"
#include "core/banks/tile.hpp"
#include "core/layout/thread_value.hpp"

namespace lanescope {

/// Where one warp instruction stands in an access.
struct WarpInstruction {
  /// -1 where the access does not say which warp issues it.
  std::int64_t warp = -1;
  /// Counts the instructions of one thread within one repetition.
  std::int64_t step = 0;
  /// The 1-D index at which this repetition starts.
  std::int64_t origin = 0;
};

/// Every warp instruction that it takes to move a tile. It names elements and not addresses, so the same
/// access can be analysed in any layout of the tile's shape.
struct Access {
  static constexpr std::int64_t kMaxElements = std::int64_t{1} << 23;
  static constexpr std::int32_t kNone = -1;

  Instruction instruction;
  /// The elements behind one address.
  int vector = 1;
  /// Such as "128 threads, 16x64 tile".
  std::string description;
  /// Why no layout can serve it; empty if one might.
  std::string error_message;
  /// What the user may have meant, in case a vector turns out split.
  std::string hint;
  std::vector<WarpInstruction> warp_instructions;
  /// 1-D indices by instruction, lane and position in the vector; kNone for an inactive lane.
  std::vector<std::int32_t> elements;

  std::span<const std::int32_t> lane(std::size_t instruction_index, int number) const {
    return std::span(elements).subspan((instruction_index * kWarpSize + number) * vector, vector);
  }
};

/// The access of the usual thread-value layout. Vectors lie along the contiguous mode.
/// @param along the mode that consecutive lanes of ld, st and cp.async walk. By default they run along the
///   contiguous one, and on into the next row
Access usual_access(const Tile& tile, const Instruction& instruction, std::optional<int> along = {});

/// What a thread-value layout says of each thread.
enum class ThreadValueSemantics : std::uint8_t {
  /// The elements behind its addresses, a vector at a time. A lone value names the start of a vector.
  addresses,
  /// The elements in its registers, from which the addresses follow.
  registers,
};

/// The map's own tile is repeated until it covers `tile`; lanes that fall outside are inactive.
Access tiled_access(const Tile& tile, const Instruction& instruction, const ThreadValue& map,
                    ThreadValueSemantics names);

/// The access of a layout from (thread, value) to 1-D indices of `tile` itself. It is moved along each mode
/// until every coordinate of that mode has been reached.
Access indexed_access(const Tile& tile, const Instruction& instruction, const ComposedLayout& map);

/// The access in which thread t moves the vector that starts at the offset `offsets[t]` of this tile's
/// layout.
Access make_offset_access(const Tile& tile, const Instruction& instruction,
                          std::span<const std::int64_t> offsets);

/// The byte address that each lane gives in one issue.
WarpAddresses compute_addresses(const Tile& tile, const Access& access, std::size_t instruction_index);

/// Such as "warp 2, step 1, tile at (16,0)".
std::string format_warp_instruction(const Tile& tile, const Access& access, std::size_t instruction_index);

}  // namespace lanescope
