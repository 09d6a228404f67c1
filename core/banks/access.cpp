#include "core/banks/access.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kNone = Access::kNone;

Access start_access(const Tile& tile, const Instruction& instruction) {
  Access access{instruction, std::max(1, instruction.bytes * 8 / tile.type.bits)};
  if (instruction.bytes * 8 < tile.type.bits) {
    access.error_message = fmt::format("{} moves less than one {} element", instruction.name, tile.type.name);
  }
  return access;
}

/// Appends an issue, unless none of its lanes is active.
/// @param element maps a lane and a position in its vector to a 1-D index, or to kNone outside the tile
template <class Element>
void add_warp_instruction(const Tile& tile, Access& access, const WarpInstruction& instruction_index,
                          Element element) {
  if (!access.error_message.empty()) return;
  const std::size_t start = access.elements.size();
  access.elements.resize(start + kWarpSize * access.vector, kNone);
  if (std::ssize(access.elements) > Access::kMaxElements) {
    fail("the access names more than {} elements; check a smaller tile",
         format_integer(Access::kMaxElements));
  }
  const auto lanes = [&](int first, int count) {
    return std::span(access.elements).subspan(start + first * access.vector, count * access.vector);
  };
  for (int lane = 0; lane < access.instruction.lanes(); ++lane) {
    for (int position = 0; position < access.vector; ++position) {
      lanes(lane, 1)[position] = static_cast<std::int32_t>(element(lane, position));
    }
  }

  // A vector, or a whole matrix, is either moved or not.
  const bool matrices = access.instruction.matrices > 0;
  const int group = matrices ? kMatrixRows : 1;
  std::optional<int> present;
  for (int first = 0; first < access.instruction.lanes(); first += group) {
    const auto part = lanes(first, group);
    const std::int32_t inside = std::ranges::max(part);
    if (inside == kNone) continue;
    present = present.value_or(first);
    if (std::ranges::min(part) != kNone) continue;
    access.error_message =
        fmt::format("the {} that holds element {} runs past the edge of the {} tile",
                    matrices ? "matrix of 8 rows by 16 bytes" : "vector",
                    format_coordinate(inside, tile.layout.shape()), format_shape(tile.extents));
  }
  if (!present) {
    access.elements.resize(start);
    return;
  }
  // A matrix instruction has no inactive lanes, so a matrix past the edge repeats one inside.
  for (int first = 0; matrices && first < access.instruction.lanes(); first += group) {
    if (lanes(first, 1)[0] == kNone) std::ranges::copy(lanes(*present, group), lanes(first, group).begin());
  }
  access.warp_instructions.push_back(instruction_index);
}

/// A tile as rows that lie along one mode; all other modes count the rows.
struct Rows {
  Rows(const Tile& tile, int mode)
      : step(tile.index_step(mode)), length(tile.extents[mode]), count(tile.layout.size() / length) {}

  std::int64_t index(std::int64_t row, std::int64_t column) const {
    if (row >= count || column >= length) return kNone;
    return row % step + (row / step * length + column) * step;
  }
  std::int64_t get_row(std::int64_t at) const { return at % step + at / step / length * step; }
  std::int64_t get_column(std::int64_t at) const { return at / step % length; }

  std::int64_t step;
  std::int64_t length;
  std::int64_t count;
};

void add_usual_matrices(const Tile& tile, const Rows& rows, Access& access) {
  const int matrix_row_count = rows.count > kMatrixRows ? std::min(access.instruction.matrices, 2) : 1;
  const int height = kMatrixRows * matrix_row_count;
  const int width = access.instruction.matrices / matrix_row_count * access.vector;
  access.description = fmt::format("{} rows by {} bytes at a time", height, width * tile.type.bits / 8);
  for (std::int64_t row = 0; row < rows.count; row += height) {
    for (std::int64_t column = 0; column < rows.length; column += width) {
      add_warp_instruction(tile, access, {}, [&](int lane, int position) {
        return rows.index(row + lane % height, column + lane / height * access.vector + position);
      });
    }
  }
}

/// Lanes walk along the rows, or across them. As in a 2-D thread block, a warp takes part of one long line or
/// several whole short ones, and lanes past the end of a line are inactive.
void add_walk(const Tile& tile, const Rows& rows, bool crosswise, Access& access) {
  const std::int64_t per_row = ceil_div(rows.length, access.vector);
  const std::int64_t length = crosswise ? rows.count : per_row;
  const std::int64_t lines = crosswise ? per_row : rows.count;
  const auto width = std::min<std::int64_t>(kWarpSize, std::bit_ceil<std::uint64_t>(length));
  for (std::int64_t line = 0; line < lines; line += kWarpSize / width) {
    for (std::int64_t start = 0; start < length; start += width) {
      add_warp_instruction(tile, access, {}, [&](int lane, int position) {
        const std::int64_t on_line = start + lane % width;
        const std::int64_t own_line = line + lane / width;
        return crosswise ? rows.index(on_line, own_line * access.vector + position)
                         : rows.index(own_line, on_line * access.vector + position);
      });
    }
  }
}

/// A thread-value layout in the tile's own 1-D indices, by thread and then value.
struct Pattern {
  std::int64_t threads = 0;
  std::int64_t values = 0;
  std::vector<std::int64_t> indices;

  template <class Index>
  static Pattern of(std::int64_t threads, std::int64_t values, Index index) {
    if (threads * values > Access::kMaxElements) {
      fail("the access names more than {} elements", format_integer(Access::kMaxElements));
    }
    Pattern pattern{threads, values};
    for (std::int64_t i = 0; i < threads * values; ++i)
      pattern.indices.push_back(index(i / values, i % values));
    return pattern;
  }
  std::int64_t operator()(std::int64_t thread, std::int64_t value) const {
    return thread < threads ? indices[thread * values + value] : kNone;
  }
};

/// Orders the registers as a compiler would, so that neighbours in memory form vectors, and drops repeats.
Pattern vectors_of_registers(const Rows& rows, const Pattern& registers) {
  const auto position = [&](std::int64_t value) {
    return std::pair(rows.get_row(registers(0, value)), rows.get_column(registers(0, value)));
  };
  std::vector<std::int64_t> order(registers.values);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, position);
  const auto same = [&](std::int64_t a, std::int64_t b) { return position(a) == position(b); };
  order.erase(std::unique(order.begin(), order.end(), same), order.end());
  return Pattern::of(registers.threads, std::ssize(order), [&](std::int64_t thread, std::int64_t value) {
    return registers(thread, order[value]);
  });
}

/// Each matrix fills one 32-bit register of every lane. Row r goes to lanes 4r to 4r + 3, or with `.trans`
/// to half r % 2 of the lanes r / 2 + 4k.
Pattern rows_of_registers(const Tile& tile, const Pattern& registers, Access& access) {
  const Instruction& instruction = access.instruction;
  const int per_register = 32 / tile.type.bits;
  if (per_register == 0 || (instruction.transposed && per_register != 2)) {
    access.error_message = fmt::format("{} cannot move {} elements between memory and these registers",
                                       instruction.name, tile.type.name);
  } else if (registers.values % (per_register * instruction.matrices) != 0) {
    access.error_message =
        fmt::format("{} moves {} values of each thread, but a thread holds {}", instruction.name,
                    per_register * instruction.matrices, registers.values);
  }
  if (!access.error_message.empty()) return {};
  access.hint = instruction.transposed ? "try it without .trans" : "try it with .trans";
  const std::int64_t steps = registers.values / per_register / instruction.matrices;
  return Pattern::of(registers.threads, steps * access.vector, [&](std::int64_t thread, std::int64_t value) {
    const std::int64_t lane = thread % kWarpSize;
    const std::int64_t row = lane % kMatrixRows;
    const std::int64_t position = value % access.vector;
    const std::int64_t matrix = value / access.vector * instruction.matrices + lane / kMatrixRows;
    if (lane >= instruction.lanes()) return kNone;
    if (instruction.transposed)
      return registers(thread - lane + 4 * position + row / 2, 2 * matrix + row % 2);
    return registers(thread - lane + 4 * row + position / per_register,
                     matrix * per_register + position % per_register);
  });
}

/// Makes each thread's values a whole number of vectors, or sets the access's problem.
Pattern in_vectors(const Tile& tile, Pattern pattern, ThreadValueSemantics names, Access& access) {
  const Instruction& instruction = access.instruction;
  const Rows rows(tile, tile.contiguous);
  if (names == ThreadValueSemantics::registers) {
    pattern = instruction.matrices > 0 ? rows_of_registers(tile, pattern, access)
                                       : vectors_of_registers(rows, pattern);
  } else if (pattern.values == 1) {
    pattern = Pattern::of(pattern.threads, access.vector, [&](std::int64_t thread, std::int64_t position) {
      return rows.index(rows.get_row(pattern(thread, 0)), rows.get_column(pattern(thread, 0)) + position);
    });
  }
  if (!access.error_message.empty()) return {};
  if (pattern.values % access.vector != 0) {
    access.error_message = fmt::format("{} moves {} {} elements at a time, but each thread has {}",
                                       instruction.name, access.vector, tile.type.name, pattern.values);
  } else if (instruction.matrices > 0 && pattern.threads < instruction.lanes()) {
    access.error_message =
        fmt::format("{} takes a row from each of {} lanes, but there are only {}", instruction.name,
                    instruction.lanes(), format_count(pattern.threads, "thread"));
  }
  return pattern;
}

/// For each mode, the distances by which a pattern is moved along it.
using Shifts = std::vector<std::vector<std::int64_t>>;

void add_repetitions(const Tile& tile, const Pattern& pattern, const Shifts& shifts, Access& access) {
  if (!access.error_message.empty()) return;
  std::vector<Rows> modes;
  std::int64_t repetitions = 1;
  for (int mode = 0; mode < std::ssize(shifts); ++mode) {
    modes.emplace_back(tile, mode);
    repetitions *= std::ssize(shifts[mode]);
  }
  if (repetitions * std::ssize(pattern.indices) > Access::kMaxElements) {
    fail("the access names more than {} elements; check a smaller tile",
         format_integer(Access::kMaxElements));
  }
  for (std::int64_t repetition = 0; repetition < repetitions; ++repetition) {
    std::int64_t origin = 0;
    for (std::int64_t rest = repetition, mode = 0; mode < std::ssize(shifts);
         rest /= std::ssize(shifts[mode++])) {
      origin += shifts[mode][rest % std::ssize(shifts[mode])] * modes[mode].step;
    }
    const auto moved = [&](std::int64_t index) {
      const auto fits = [&](const Rows& mode) {
        return mode.get_column(index) + mode.get_column(origin) < mode.length;
      };
      return index != kNone && std::ranges::all_of(modes, fits) ? index + origin : kNone;
    };
    for (std::int64_t warp = 0; warp * kWarpSize < pattern.threads; ++warp) {
      for (std::int64_t step = 0; step < pattern.values / access.vector; ++step) {
        add_warp_instruction(tile, access, {warp, step, origin}, [&](int lane, int position) {
          return moved(pattern(warp * kWarpSize + lane, step * access.vector + position));
        });
      }
    }
  }
}

/// Moves the coordinates that the pattern uses to the first that is not yet covered, until none is left.
std::vector<std::int64_t> covering_shifts(const Rows& mode, const Pattern& pattern, int lanes) {
  std::vector<std::int64_t> used;
  for (std::int64_t i = 0; i < std::ssize(pattern.indices); ++i) {
    const bool counts = pattern.indices[i] != kNone && i / pattern.values % kWarpSize < lanes;
    if (counts) used.push_back(mode.get_column(pattern.indices[i]));
  }
  if (used.empty()) return {0};
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  std::vector<std::int64_t> shifts;
  std::vector<bool> covered(2 * mode.length);
  for (std::int64_t at = used[0];
       at < mode.length && std::ssize(shifts) * std::ssize(used) <= Access::kMaxElements; ++at) {
    if (covered[at]) continue;
    shifts.push_back(at - used[0]);
    for (const std::int64_t coordinate : used) covered[coordinate + shifts.back()] = true;
  }
  return shifts;
}

}  // namespace

Access usual_access(const Tile& tile, const Instruction& instruction, std::optional<int> along) {
  Access access = start_access(tile, instruction);
  const Rows rows(tile, tile.contiguous);
  if (instruction.matrices > 0 && rows.count > 1) {
    add_usual_matrices(tile, rows, access);
    return access;
  }
  access.description = tile.extents.size() == 1               ? "lanes on consecutive elements"
                       : along.value_or(tile.contiguous) == 0 ? "lanes down a column"
                                                              : "lanes along a row";
  if (along && instruction.matrices == 0) {
    add_walk(tile, rows, *along != tile.contiguous, access);
    return access;
  }
  const std::int64_t vectors = ceil_div(tile.layout.size(), access.vector);
  for (std::int64_t first = 0; first < vectors; first += instruction.lanes()) {
    add_warp_instruction(tile, access, {}, [&](int lane, int position) {
      const std::int64_t index = (first + lane) * access.vector + position;
      return rows.index(index / rows.length, index % rows.length);
    });
  }
  return access;
}

Access tiled_access(const Tile& tile, const Instruction& instruction, const ThreadValue& map,
                    ThreadValueSemantics names) {
  std::vector<std::int64_t> box = map.tile();
  if (box.size() == 1 && names == ThreadValueSemantics::addresses && map.layout() &&
      box[0] > tile.extents[0]) {
    return indexed_access(tile, instruction, *map.layout());
  }
  while (box.size() > tile.extents.size() && box.back() == 1) box.pop_back();
  box.resize(std::max(box.size(), tile.extents.size()), 1);
  if (!std::ranges::equal(box, tile.extents, std::less_equal())) {
    fail("the access covers a {} tile, which does not fit in the {} layout", format_shape(map.tile()),
         format_shape(tile.extents));
  }
  Access access = start_access(tile, instruction);
  access.description =
      fmt::format("{}, {} tile", format_count(map.threads(), "thread"), format_shape(map.tile()));
  Shifts shifts(box.size());
  std::vector<Mode> leaves;
  for (int mode = 0; mode < std::ssize(box); ++mode) {
    for (std::int64_t at = 0; at < tile.extents[mode]; at += box[mode]) shifts[mode].push_back(at);
    leaves.push_back({box[mode], tile.index_step(mode)});
  }
  const Layout in_tile = Layout::of_leaves(leaves);
  const Pattern pattern =
      Pattern::of(map.threads(), map.values(),
                  [&](std::int64_t thread, std::int64_t value) { return in_tile(map(thread, value)); });
  add_repetitions(tile, in_vectors(tile, pattern, names, access), shifts, access);
  return access;
}

Access indexed_access(const Tile& tile, const Instruction& instruction, const ComposedLayout& map) {
  const ThreadValue named(map, tile.extents);
  Access access = start_access(tile, instruction);
  access.description = fmt::format("{} of {} each", format_count(named.threads(), "thread"),
                                   format_count(named.values(), "value"));
  if (map.size() < tile.layout.size() && tile.extents.size() > 1) {
    access.hint = fmt::format(
        "the indices were read as column-major in the whole {} tile; for a smaller one write "
        "thread_value(layout, (rows,columns))",
        format_shape(tile.extents));
  }
  const Pattern pattern = in_vectors(tile, Pattern::of(named.threads(), named.values(), std::cref(named)),
                                     ThreadValueSemantics::addresses, access);
  Shifts shifts;
  for (int mode = 0; mode < std::ssize(tile.extents); ++mode) {
    shifts.push_back(covering_shifts(Rows(tile, mode), pattern, instruction.lanes()));
  }
  add_repetitions(tile, pattern, shifts, access);
  return access;
}

Access make_offset_access(const Tile& tile, const Instruction& instruction,
                          std::span<const std::int64_t> offsets) {
  std::unordered_map<std::int64_t, std::int64_t> indices;
  for (std::int64_t index = 0; index < std::ssize(tile.offsets); ++index)
    indices.emplace(tile.offsets[index], index);
  const auto find_index = [&](std::int64_t offset) {
    return indices.contains(offset) ? indices[offset] : kNone;
  };
  Access access = start_access(tile, instruction);
  for (std::int64_t first = 0; first < std::ssize(offsets); first += kWarpSize) {
    add_warp_instruction(tile, access, {first / kWarpSize}, [&](int lane, int position) {
      if (first + lane >= std::ssize(offsets)) return kNone;
      if (find_index(offsets[first + lane]) == kNone)
        fail("thread {} has the offset {}, which is no element of the tile", first + lane,
             offsets[first + lane]);
      return find_index(offsets[first + lane] + position);
    });
  }
  return access;
}

WarpAddresses compute_addresses(const Tile& tile, const Access& access, std::size_t instruction_index) {
  WarpAddresses addresses;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const std::int32_t first = access.lane(instruction_index, lane)[0];
    addresses[lane] = first == kNone ? kInactiveLane : tile.address(first);
  }
  return addresses;
}

std::string format_warp_instruction(const Tile& tile, const Access& access, std::size_t instruction_index) {
  const WarpInstruction& which = access.warp_instructions[instruction_index];
  if (which.warp >= 0) {
    return fmt::format("warp {}, step {}, tile at {}", which.warp, which.step,
                       format_coordinate(which.origin, tile.layout.shape()));
  }
  return fmt::format("starting at {}",
                     format_coordinate(access.lane(instruction_index, 0)[0], tile.layout.shape()));
}

}  // namespace lanescope
