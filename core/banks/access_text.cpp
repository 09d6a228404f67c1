#include "core/banks/access_text.hpp"

#include "core/banks/trace.hpp"
#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"

namespace lanescope {
namespace {

Access make_access(const Tile& tile, const Instruction& instruction, const Value& value) {
  if (const auto* attribute = value.as<Attribute>()) {
    if (attribute->kind.ends_with("shared")) throw_type_error(value, "a register layout");
    return make_access(tile, instruction, shaped_attribute(*attribute, tile.extents, tile.type));
  }
  if (const auto* copy = value.as<TiledCopy>()) {
    if (copy->atom.element_bits != tile.type.bits) {
      fail("the copy moves {}-bit elements, but the tile holds {}", copy->atom.element_bits, tile.type.name);
    }
    return tiled_access(tile, instruction, instruction.reads() ? copy->source() : copy->destination(),
                        ThreadValueSemantics::addresses);
  }
  if (const auto* shared = value.as<std::shared_ptr<const Fragment>>()) {
    const Fragment& fragment = **shared;
    return tiled_access(tile, instruction, fragment.map,
                        fragment.bases || fragment.is_operand ? ThreadValueSemantics::registers
                                                              : ThreadValueSemantics::addresses);
  }
  if (value.as<TiledMma>())
    fail("say which operand of the MMA: operand_a(mma), operand_b(mma) or operand_c(mma)");
  if (value.as<CopyAtom>())
    fail("a copy atom has no tile; use make_tiled_copy(atom, thr_layout, val_layout)");
  return indexed_access(tile, instruction, to_layout(value).layout);
}

/// A block has 32 threads along x unless the text or a definition gives blockDim, and as many along y as fit.
Access make_thread_access(const Tile& tile, const Instruction& instruction, const IndexFunction& function,
                          const Program& program, std::int64_t base_offset) {
  constexpr std::int64_t kMaxThreads = 1024;
  for (const std::string& variable : function.variables) {
    if (variable != "threadIdx.x" && variable != "threadIdx.y")
      fail("'{0}' has no value; write a number for it, or use --define {0}=VALUE", variable);
  }
  const auto find_extent = [&](const std::string& name) {
    const auto extent = program.definitions.find(name);
    return extent == program.definitions.end() ? std::nullopt
                                               : std::optional(parse_shape(extent->second).at(0));
  };
  const std::int64_t width = find_extent("blockDim.x").value_or(kWarpSize);
  const std::optional<std::int64_t> height =
      std::ranges::contains(function.variables, "threadIdx.y") ? find_extent("blockDim.y") : 1;
  if (width < 1 || width > kMaxThreads || height.value_or(1) < 1 || height.value_or(1) > kMaxThreads / width)
    fail("a block has 1 to {} threads", kMaxThreads);
  std::vector<std::int64_t> offsets;
  for (std::int64_t y = 0; y < height.value_or(kMaxThreads / width); ++y) {
    try {
      for (std::int64_t x = 0; x < width; ++x) {
        std::vector<std::int64_t> values;
        for (const std::string& variable : function.variables)
          values.push_back(variable.ends_with('x') ? x : y);
        offsets.push_back(base_offset + function.evaluate(values));
        if (!height && y > 0 && !std::ranges::contains(tile.offsets, offsets.back()))
          fail("the row is outside the tile");
      }
    } catch (const Error&) {
      if (height || y == 0) throw;
      offsets.resize(y * width);
      break;
    }
  }
  Access access = make_offset_access(tile, instruction, offsets);
  access.description = fmt::format("a block of {}x{} threads", width, std::ssize(offsets) / width);
  return access;
}

Access read_map(const Tile& tile, const Instruction& instruction, std::string_view text,
                const Program& program, std::int64_t base_offset) {
  const std::string word = to_lower(trim(text));
  if (word.empty()) return usual_access(tile, instruction);
  if (word == "row" || word == "column") {
    if (instruction.matrices > 0) fail("'{}' is for ld, st and cp.async; a matrix is always 8 rows", word);
    if (tile.extents.size() < 2) fail("a layout with one mode has no rows or columns");
    return usual_access(tile, instruction, word == "row" ? 1 : 0);
  }
  const Value value = program.evaluate(text);
  if (const auto* function = value.as<IndexFunction>())
    return make_thread_access(tile, instruction, *function, program, base_offset);
  return make_access(tile, instruction, value);
}

}  // namespace

Access make_module_access(const Tile& tile, const MemoryOperation& operation) {
  const Value& registers = operation.registers.value();
  const bool is_load = operation.name == "local_load";
  std::vector<std::string> candidates;
  for (const char* shape : {".x4", ".x4.trans", ".x2", ".x2.trans", ".x1", ".x1.trans"})
    candidates.push_back((is_load ? "ldmatrix" : "stmatrix") + std::string(shape));
  if (operation.name.starts_with("async") || (!is_load && !operation.has_matrix_stores)) candidates.clear();
  // Of two instructions that move as much, the plain vector comes first.
  for (int bytes = 1; bytes <= 16; bytes *= 2) {
    candidates.insert(candidates.begin(), operation.name.starts_with("async") && bytes >= 4
                                              ? fmt::format("cp.async.{}", bytes)
                                              : fmt::format("{}.b{}", is_load ? "ld" : "st", 8 * bytes));
  }
  const auto get_thread_bytes = [](const std::string& name) {
    const Instruction instruction = parse_instruction(name);
    return instruction.matrices > 0 ? 4 * instruction.matrices : instruction.bytes;
  };
  std::ranges::stable_sort(candidates, std::greater(), get_thread_bytes);
  Access access;
  for (const std::string& name : candidates) {
    access = make_access(tile, parse_instruction(name), registers);
    if (build_address_trace(tile, access).reason.empty()) break;
  }
  return access;
}

Access read_access(const Tile& tile, std::string_view text, const Program& program,
                   std::int64_t base_offset) {
  const std::size_t cut = std::min(text.find('='), text.size());
  const std::size_t start = std::min(cut + 1, text.size());
  std::optional<Instruction> instruction;
  try {
    instruction = parse_instruction(text.substr(0, cut));
    return read_map(tile, *instruction, text.substr(start), program, base_offset);
  } catch (const Error& error) {
    if (!instruction) throw Error(error.what(), Span{0, cut});
    const Span inside = error.span.value_or(Span{0, text.size() - start});
    throw Error(error.what(), Span{start + inside.begin, start + inside.end});
  }
}

}  // namespace lanescope
