#include "core/layout/mma_atoms.hpp"

#include <algorithm>
#include <map>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

enum class Family : std::uint8_t { quad_pair, warp, warpgroup, tensor_memory };

/// What an atom's name says about it.
struct Traits {
  Family family = Family::warp;
  std::array<std::int64_t, 3> mnk{};
  int input_bits = 16;
  int output_bits = 32;
  /// Example template arguments.
  std::string arguments;
};

using Table = std::map<std::string, Traits, std::less<>>;

struct Types {
  std::string_view name;
  int input_bits;
  int output_bits;
};

void add_warp_atoms(Table& table) {
  const auto add = [&](std::string_view arch, std::int64_t m, std::int64_t k, const Types& types,
                       std::string_view suffix = "") {
    table[fmt::format("{}_{}x8x{}_{}_TN{}", arch, m, k, types.name, suffix)] = {
        Family::warp, {m, 8, k}, types.input_bits, types.output_bits};
  };
  const Types halves[] = {{"F16F16F16F16", 16, 16}, {"F32F16F16F32", 16, 32}, {"F32BF16BF16F32", 16, 32}};
  for (const Types& types : std::span(halves).first(2)) {
    for (const char* majors : {"TN", "NT", "NN", "TT"}) {
      table[fmt::format("SM70_8x8x4_{}_{}", types.name, majors)] = {
          Family::quad_pair, {8, 8, 4}, 16, types.output_bits};
    }
    add("SM75", 16, 8, types);
  }
  add("SM75", 8, 16, {"S32S8S8S32", 8, 32});
  for (const int k : {8, 16}) {
    for (const Types& types : halves) add("SM80", 16, k, types);
    add("SM80", 16, k / 2, {"F32TF32TF32F32", 32, 32});
  }
  for (const Types& types : {Types{"F64F64F64F64", 64, 64}, Types{"C64C64C64C64", 128, 128}}) {
    add("SM80", 8, 4, types);
    for (const int k : {4, 8, 16}) add("SM90", 16, k, types);
  }
  add("SM80", 8, 4, {"GC64C64C64GC64", 128, 0});
  for (const auto& [m, k_bits] : {std::pair{8, 128}, {16, 128}, {16, 256}}) {
    for (const char* suffix : {"_XORPOPC", "_ANDPOPC"}) add("SM80", m, k_bits, {"S32U1U1S32", 1, 32}, suffix);
    for (const int bits : {8, 4}) {
      for (const std::string_view signs : {"SS", "SU", "US", "UU"}) {
        const std::string name = fmt::format("S32{0}{2}{1}{2}S32", signs[0], signs[1], bits);
        for (const char* suffix : {"", "_SATURATE"}) add("SM80", m, k_bits / bits, {name, bits, 32}, suffix);
      }
    }
  }
  for (const int bits : {16, 32}) {
    for (const char* inputs : {"E4M3E4M3", "E4M3E5M2", "E5M2E4M3", "E5M2E5M2"}) {
      add("SM89", 16, 32, {fmt::format("F{0}{1}F{0}", bits, inputs), 8, bits});
    }
  }
  // Narrower types still take a byte each, except in the instruction for K = 64.
  table["SM120_16x8x32_TN"] = {Family::warp, {16, 8, 32}, 8, 32, "<float_e4m3_t,float_e4m3_t,float>"};
  table["SM120_16x8x32_TN_VS"] = {
      Family::warp, {16, 8, 32}, 8, 32, "<float_e4m3_t,float_e4m3_t,float,float_ue8m0_t,32>"};
  table["SM120_16x8x64_TN_VS"] = {
      Family::warp, {16, 8, 64}, 4, 32, "<float_e2m1_t,float_e2m1_t,float,float_ue4m3_t,16>"};
}

void add_warpgroup_atoms(Table& table) {
  constexpr Types kTypes[] = {
      {"F16F16F16", 16, 16},  {"F32F16F16", 16, 32},  {"F32BF16BF16", 16, 32}, {"F32TF32TF32", 32, 32},
      {"S32S8S8", 8, 32},     {"S32S8U8", 8, 32},     {"S32U8S8", 8, 32},      {"S32U8U8", 8, 32},
      {"F16E4M3E4M3", 8, 16}, {"F16E4M3E5M2", 8, 16}, {"F16E5M2E4M3", 8, 16},  {"F16E5M2E5M2", 8, 16},
      {"F32E4M3E4M3", 8, 32}, {"F32E4M3E5M2", 8, 32}, {"F32E5M2E4M3", 8, 32},  {"F32E5M2E5M2", 8, 32}};
  for (const Types& types : kTypes) {
    const bool integer = types.name.starts_with('S');
    const std::int64_t k = 256 / types.input_bits;
    for (std::int64_t n = 8; n <= 256; n += integer && n >= 32 ? 16 : 8) {
      for (const char* source : {"SS", "RS"}) {
        const std::string name = fmt::format("SM90_64x{}x{}_{}_{}{}", n, k, types.name, source,
                                             types.input_bits == 16 ? "" : "_TN");
        table[name] = {Family::warpgroup, {64, n, k}, types.input_bits, types.output_bits};
        if (integer) table[name + "_SATURATE"] = table[name];
      }
    }
  }
}

void add_tensor_memory_atoms(Table& table) {
  struct Kind {
    std::string_view name;
    int bits;
    std::string_view types;
  };
  for (const Kind& kind :
       {Kind{"TF32", 32, "tfloat32_t,tfloat32_t,float"}, Kind{"F16BF16", 16, "half_t,half_t,float"},
        Kind{"S8", 8, "int8_t,int8_t,int32_t"}, Kind{"F8F6F4", 8, "float_e4m3_t,float_e4m3_t,float"},
        Kind{"MXF8F6F4", 8, "float_e4m3_t,float_e4m3_t,float,float_ue8m0_t"},
        Kind{"MXF4", 4, "float_e2m1_t,float_e2m1_t,float,float_ue8m0_t"}}) {
    for (const std::string_view form : {"SS", "TS", "2x1SM_SS", "2x1SM_TS"}) {
      if (kind.name.starts_with("MX") && form.ends_with("TS")) continue;
      const std::int64_t m = form.starts_with("2x1") ? 256 : 128;
      table[fmt::format("SM100_MMA_{}_{}", kind.name, form)] = {Family::tensor_memory,
                                                                {m, 128, 256 / kind.bits},
                                                                kind.bits,
                                                                32,
                                                                fmt::format("<{},{},128>", kind.types, m)};
    }
  }
}

const Table& table() {
  static const Table kAtoms = [] {
    Table all;
    add_warp_atoms(all);
    add_warpgroup_atoms(all);
    add_tensor_memory_atoms(all);
    return all;
  }();
  return kAtoms;
}

Layout thread_value(std::vector<Mode> threads, std::vector<Mode> values) {
  for (auto* leaves : {&threads, &values})
    std::erase_if(*leaves, [](const Mode& leaf) { return leaf.extent == 1; });
  return Layout::of_modes({Layout::of_leaves(threads), Layout::of_leaves(values)});
}

/// An operand in registers. A quad of lanes shares a row, with `run` adjacent columns for each lane.
/// Eight quads take eight rows, each warp 16, and further values repeat down and then across.
Layout register_fragment(std::int64_t rows, std::int64_t columns, std::int64_t run, std::int64_t warps = 1) {
  return thread_value({{4, rows * run}, {8, 1}, {warps, 16}},
                      {{run, rows}, {rows / warps / 8, 8}, {columns / (4 * run), 4 * run * rows}});
}

/// An operand in shared or tensor memory, of which each of `threads` sees all of its part of the rows.
Layout memory_fragment(std::int64_t rows, std::int64_t columns, std::int64_t threads, std::int64_t parts) {
  return thread_value({{threads, parts > 1 ? rows / parts : 0}}, {{rows / parts, 1}, {columns, rows}});
}

void fill_quad_pair(MmaAtom& atom) {
  const Layout by_row({8, 4}, {1, 8});
  const Layout by_column({{4, 2}, 4}, {{8, 4}, 1});
  const std::string_view majors = std::string_view(atom.name).substr(atom.name.size() - 2);
  atom.thread_ids = Layout({4, 2}, {1, 16});
  atom.operands = {majors[0] == 'T' ? by_row : by_column, majors[1] == 'N' ? by_row : by_column,
                   atom.element_bits[2] == 16 ? Layout({8, 8}, {1, 8})
                                              : Layout({{2, 2, 2}, {2, 2, 2}}, {{1, 16, 4}, {8, 2, 32}})};
}

void fill_tensor_memory(MmaAtom& atom, const AtomArguments& arguments) {
  const std::int64_t pair = atom.name.contains("2x1SM") ? 2 : 1;
  auto& [m, n, k] = atom.shape_mnk;
  if (arguments.integers.size() < 2) fail("{} needs its M and N among its template arguments", atom.name);
  m = arguments.integers[0];
  n = arguments.integers[1];
  if ((m != 64 * pair && m != 128 * pair) || n < 8 || n > 256 || n % (8 * pair) != 0) {
    fail("{} needs M of {} or {}, and N a multiple of {} up to 256", atom.name, 64 * pair, 128 * pair,
         8 * pair);
  }
  atom.thread_ids = Layout::column_major(pair);
  atom.operands = {memory_fragment(m, k, pair, pair), memory_fragment(n, k, pair, pair),
                   memory_fragment(m, n, pair, pair)};
}

}  // namespace

std::optional<MmaAtom> find_mma_atom(std::string_view name, const AtomArguments& arguments) {
  if (!name.starts_with("SM") && !name.starts_with("MMA_64x")) return {};
  // Compiler errors name wgmma atoms SM90::GMMA::MMA_64x…, and users' source SM90_64x….
  const auto found =
      table().find(name.starts_with("MMA_") ? "SM90" + std::string(name.substr(3)) : std::string(name));
  if (found == table().end()) return {};
  const Traits& traits = found->second;
  MmaAtom atom{found->first, traits.mnk};
  atom.element_bits = {traits.input_bits, traits.input_bits, traits.output_bits};
  const auto [m, n, k] = traits.mnk;
  const std::int64_t run = std::max(32 / traits.input_bits, 1);
  switch (traits.family) {
    case Family::quad_pair: fill_quad_pair(atom); break;
    case Family::tensor_memory: fill_tensor_memory(atom, arguments); break;
    case Family::warp:
      atom.thread_ids = Layout(32, 1);
      atom.operands = {register_fragment(m, k, run), register_fragment(n, k, run),
                       register_fragment(m, n, 2)};
      break;
    case Family::warpgroup:
      atom.thread_ids = Layout(128, 1);
      atom.operands = {name.contains("_RS") ? register_fragment(m, k, run, 4) : memory_fragment(m, k, 128, 1),
                       memory_fragment(n, k, 128, 1), register_fragment(m, n, 2, 4)};
      break;
  }
  return atom;
}

std::vector<AtomEntry> mma_catalogue() {
  constexpr std::array kKinds{"mma.sync (quad pair)", "mma.sync", "wgmma", "tcgen05.mma"};
  std::vector<const Table::value_type*> rows;
  for (const auto& row : table()) rows.push_back(&row);
  std::ranges::stable_sort(rows, [](const auto* a, const auto* b) {
    return std::pair(std::stoi(a->first.substr(2)), a->second.mnk) <
           std::pair(std::stoi(b->first.substr(2)), b->second.mnk);
  });
  std::vector<AtomEntry> entries;
  entries.reserve(rows.size());
  for (const auto* row : rows) {
    entries.push_back(
        {row->first + row->second.arguments, kKinds.at(static_cast<std::size_t>(row->second.family))});
  }
  return entries;
}

}  // namespace lanescope
