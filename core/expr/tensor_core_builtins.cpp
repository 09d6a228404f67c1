#include <algorithm>

#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/tiling.hpp"

// The helpers of CUTLASS and the CuTe DSL that choose an MMA, a copy or a shared-memory atom.

namespace lanescope {
namespace {

const std::string& get_word(const Value& value) {
  return require<Word>(value, "a type or an enumerator").text;
}

/// For a Major, an OperandMajorMode or a LayoutEnum.
bool is_mn_major(const Value& mode) {
  const std::string& word = get_word(mode);
  if (word != "K" && word != "MN" && word != "ROW_MAJOR" && word != "COL_MAJOR")
    throw_type_error(mode, "K or MN");
  return word == "MN" || word == "COL_MAJOR";
}

/// As in an atom's name, such as "BF16". A float32 input is TF32.
std::string get_ptx_type(const Value& type, bool is_input) {
  std::string name(to_element_type(type).name);
  if (name[0] == 'i') name[0] = to_lower(get_word(type))[0] == 'u' ? 'u' : 's';
  if (is_input && name == "f32") name = "tf32";
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

Value get_named_atom(const std::string& name, std::vector<Value> arguments = {}) {
  std::optional<Value> atom = named_atom({name, std::move(arguments)});
  if (!atom) fail("there is no atom {}", name);
  return std::move(*atom);
}

/// The widest swizzle, up to `max_bytes`, whose rows divide the contiguous extent: "K_SW128", "MN_INTER" and
/// so on.
std::string choose_atom_kind(bool mn_major, const Value& type, std::int64_t extent, int max_bytes = 128) {
  const int bits = to_element_type(type).bits;
  for (int bytes = max_bytes; bytes >= 16; bytes /= 2) {
    if (extent % (bytes * 8 / bits) == 0)
      return fmt::format("{}_{}", mn_major ? "MN" : "K", bytes == 16 ? "INTER" : fmt::format("SW{}", bytes));
  }
  fail("{} elements of {} bits are no multiple of 16 bytes", extent, bits);
}

LayoutValue make_shared_atom(const std::string& kind, const Value& type) {
  return to_layout(get_named_atom("Layout_" + kind + "_Atom", {type}));
}

Value select_shared_atom(const Call& call) {
  const bool mn_major = is_mn_major(call.at(0));
  const bool is_narrow =
      call.name == "rs_smem_selector" && mn_major && to_element_type(call.at(1)).bits >= 32;
  const std::int64_t extent = to_int_tuple(call.at(mn_major ? 2 : 3)).mode_sizes().at(0);
  return {make_shared_atom(choose_atom_kind(mn_major, call.at(1), extent, is_narrow ? 32 : 128), call.at(1))};
}

std::string get_wgmma_name(const Value& a, const Value& b, const Value& c, std::int64_t n,
                           bool a_in_registers) {
  const int bits = to_element_type(a).bits;
  return fmt::format("SM90_64x{}x{}_{}{}{}_{}{}", n, 256 / bits, get_ptx_type(c, false),
                     get_ptx_type(a, true), get_ptx_type(b, true), a_in_registers ? "RS" : "SS",
                     bits == 16 ? "" : "_TN");
}

/// The widest wgmma whose N divides the tile's. A macro adds the multiples of 8 to the usual eight widths.
Value select_wgmma(const Call& call) {
  const std::int64_t tile_n =
      to_int_tuple(call.at(3)).mode_sizes().at(std::min(1, to_int_tuple(call.at(3)).rank() - 1));
  const auto choose = [&](bool is_extended) {
    for (std::int64_t n = 256; n >= 8; n -= 8) {
      const bool is_usual = std::has_single_bit(static_cast<std::uint64_t>(n)) || n == 96 || n == 192;
      std::string name = get_wgmma_name(call.at(0), call.at(1), call.at(2), n, call.name.starts_with("rs"));
      if (tile_n % n == 0 && (is_usual || is_extended) && find_mma_atom(name)) return name;
    }
    fail("no wgmma of these types divides an N of {}", tile_n);
  };
  const Value* is_extended = call.find(kAnyCount, "extended");
  if (!is_extended && choose(true) != choose(false)) {
    fail(
        "for an N of {} the choice depends on a macro: --define CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED=1, or "
        "=undefined",
        tile_n);
  }
  return get_named_atom(choose(is_extended && to_integer(*is_extended) != 0));
}

Value make_warp_mma(const Call& call) {
  const std::string input = get_ptx_type(call.at(0, "abdtype"), true);
  const std::string output = get_ptx_type(call.at(1, "accdtype"), false);
  return get_named_atom(fmt::format("SM{0}_{1}_{2}{3}{3}{2}_TN", input[0] == 'E' ? 89 : 80,
                                    format_shape(to_integers(call.at(2, "shapemnk"))), output, input));
}

bool is_word(const Value* value, std::string_view word) { return value && get_word(*value) == word; }

Value make_warpgroup_mma(const Call& call, std::size_t type_count) {
  const std::vector<std::int64_t> shape = to_integers(call.at(type_count, "instructionshape"));
  if (shape.size() != 3 || shape[0] != 64)
    fail("the shape of a wgmma is (64, N, K), not {}", format_shape(shape));
  return get_named_atom(get_wgmma_name(
      call.at(0, "abdtype adtype"), call.at(type_count - 2, "abdtype bdtype"),
      call.at(type_count - 1, "accdtype"), shape[1], is_word(call.find(type_count + 1, "asrc"), "RMEM")));
}

Value make_trivial_wgmma(const Call& call) {
  const std::vector<std::int64_t> tile = to_integers(call.at(6, "tilermn"));
  if (tile.size() != 2 || tile[0] != 64) fail("the tile of a wgmma is (64, N), not {}", format_shape(tile));
  const Value atom =
      get_named_atom(get_wgmma_name(call.at(0, "adtype"), call.at(1, "bdtype"), call.at(4, "accdtype"),
                                    tile[1], is_word(call.find(7, "asource"), "RMEM")));
  return {make_tiled_mma(atom.as<TiledMma>()->atom, to_plain_layout(call.at(5, "atomlayoutmnk")))};
}

Value make_trivial_tcgen05_mma(const Call& call) {
  // One form gives A's and B's types, and an older one their common type.
  const std::size_t first = find_element_type(get_word(call.at(1, "bdtype aleadingmode"))) ? 2 : 1;
  const Value& a = call.at(0, "adtype abdtype");
  const std::string input = get_ptx_type(a, true);
  const std::vector<std::int64_t> tile = to_integers(call.at(first + 4, "mmatilermn"));
  if (tile.size() != 2) fail("the tile of a tcgen05 MMA is (M, N), not {}", format_shape(tile));
  const std::string name = fmt::format("SM100_MMA_{}_{}{}",
                                       input == "TF32"         ? "TF32"
                                       : input.ends_with("16") ? "F16BF16"
                                       : input[0] == 'E'       ? "F8F6F4"
                                                               : "S8",
                                       is_word(&call.at(first + 3, "ctagroup"), "TWO") ? "2x1SM_" : "",
                                       is_word(call.find(first + 5, "asource"), "TMEM") ? "TS" : "SS");
  Value mma = get_named_atom(
      name, {a, call.at(first - 1, "bdtype abdtype"), call.at(first + 2, "accdtype"), {tile[0]}, {tile[1]}});
  std::get<TiledMma>(mma.data).atom.is_mn_major = {is_mn_major(call.at(first, "aleadingmode")),
                                                   is_mn_major(call.at(first + 1, "bleadingmode"))};
  return mma;
}

/// The atom tiled to (rows, columns, stages), with the contiguous mode first.
LayoutValue make_staged_layout(bool mn_major, const Value& type, std::int64_t rows, std::int64_t columns,
                               std::int64_t stages, bool is_tcgen05) {
  std::string kind = choose_atom_kind(mn_major, type, mn_major ? rows : columns);
  if (is_tcgen05 && kind == "MN_SW128" && to_element_type(type).bits == 32) kind += "_32B";
  LayoutValue result = make_shared_atom(kind, type);
  result.layout = result.layout.with_inner(tile_to_shape(result.layout.inner(), {rows, columns, stages},
                                                         mn_major ? IntTuple{1, 0, 2} : IntTuple{0, 1, 2}));
  return result;
}

std::vector<std::int64_t> get_extents(const Value& tile, std::size_t count) {
  std::vector<std::int64_t> extents = to_int_tuple(tile).mode_sizes();
  if (extents.size() != count)
    fail_at(tile.span, "expected a tile of {} extents, but this has {}", count, extents.size());
  return extents;
}

/// Divides (M, K, …) into ((the MMA's m, k), M / m, K / k, …).
Value divide_by_mma(LayoutValue tile, const IntTuple& mma_shape) {
  tile.layout = tile.layout.with_inner(
      divide(tile.layout.inner(), Tiler::of(IntTuple::flat(mma_shape.mode_sizes())), Grouping::tiled));
  return {std::move(tile)};
}

Value make_operand_layout(const Call& call) {
  const int operand = call.name.ends_with('a') ? 0 : 1;
  const std::vector<std::int64_t> mnk = get_extents(call.at(1, "mmatilermnk"), 3);
  const Value& type = call.at(2, "adtype bdtype");
  const std::int64_t stages = to_integer(call.at(3, "numstages"));
  if (call.name.starts_with("sm90"))
    return {make_staged_layout(is_mn_major(call.at(0, "alayout blayout")), type, mnk[operand], mnk[2], stages,
                               false)};
  const auto& mma = require<TiledMma>(call.at(0, "tiledmma"), "a tiled MMA");
  const IntTuple shape =
      mma.partition(operand == 0 ? Operand::a : Operand::b, Layout::column_major({mnk[operand], mnk[2]}), 0)
          .shape();
  if (shape[0].rank() != 2) fail("{} is not a tcgen05 MMA", mma.atom.name);
  const Value* k_major = call.find(kAnyCount, "iskmajor");
  return divide_by_mma(
      make_staged_layout(k_major ? to_integer(*k_major) == 0 : mma.atom.is_mn_major.at(operand), type,
                         shape[0][0].product() * shape[1].product(),
                         shape[0][1].product() * shape[2].product(), stages, true),
      shape[0]);
}

Value make_epilogue_layout(const Call& call) {
  const std::vector<std::int64_t> tile = get_extents(call.at(2, "epitile"), 2);
  return {make_staged_layout(is_mn_major(call.at(1, "epilayout")), call.at(0, "epidtype"), tile[0], tile[1],
                             to_integer(call.at(3, "epistage")), call.name.starts_with("sm100"))};
}

Value run_tile_to_mma_shape(const Call& call) {
  LayoutValue atom = to_layout(call.at(0, "atom"));
  const IntTuple shape = to_int_tuple(call.at(1, "mmatileshape"));
  if (shape.rank() < 3 || shape[0].rank() != 2)
    fail("expected a shape such as ((128,16),1,4), but this is {}", to_string(shape));
  std::vector<IntTuple> modes{IntTuple{shape[0][0], shape[1]}, IntTuple{shape[0][1], shape[2]}};
  modes.insert(modes.end(), shape.items().begin() + 3, shape.items().end());
  const Value* order = call.find(2, "order");
  atom.layout = atom.layout.with_inner(
      tile_to_shape(atom.layout.inner(), IntTuple(modes), order ? to_int_tuple(*order) : 0));
  atom.derivation.reset();
  return divide_by_mma(std::move(atom), shape[0]);
}

Value make_matrix_copy(const Call& call) {
  const Value* transpose = call.find(0, "transpose");
  const Value* count = call.find(1, "nummatrices");
  const bool is_transposed = transpose && to_integer(*transpose) != 0;
  const bool is_load = call.name.starts_with("Ld");
  return get_named_atom(
      fmt::format("SM{}_U{}x{}_{}SM_{}", is_load ? 75 : 90, is_transposed ? 16 : 32,
                  std::clamp<std::int64_t>(count ? to_integer(*count) : 1, 0, 8) * (is_transposed ? 2 : 1),
                  is_load ? "LD" : "ST", is_transposed ? 'T' : 'N'));
}

Value make_copy_atom(const Call& call) {
  CopyAtom atom = require<CopyAtom>(call.at(0, "op"), "a copy operation");
  if (const Value* bits = call.find(kAnyCount, "numbitspercopy");
      bits && atom.source.size() == 1 && to_integer(*bits) > 0)
    atom.source = atom.destination = atom.reference = Layout({1, to_integer(*bits)}, {0, 1});
  return {atom.on_elements(to_element_type(call.at(1, "copyinternaltype")).bits)};
}

Value make_vector_copy(const Call& call) {
  Value copy = get_named_atom("DefaultCopy");
  std::get<CopyAtom>(copy.data).name = call.name;
  return copy;
}

}  // namespace

std::vector<Builtin> tensor_core_builtins() {
  return {
      {"ss_smem_selector rs_smem_selector", "ss_smem_selector(major, type, block_mn, block_k)", 5,
       select_shared_atom},
      {"ss_op_selector rs_op_selector", "", kAnyCount, select_wgmma},
      {"tile_to_mma_shape", "tile_to_mma_shape(atom, mma_tile_shape, order)", 3, run_tile_to_mma_shape},
      {"make_copy_atom", "make_copy_atom(op, copy_internal_type, num_bits_per_copy)", 3, make_copy_atom},
      {"CopyUniversalOp CopyG2SOp", "CopyG2SOp(cache_mode)", 1, make_vector_copy},
      {"LdMatrix8x8x16bOp StMatrix8x8x16bOp", "LdMatrix8x8x16bOp(transpose, num_matrices)", 2,
       make_matrix_copy},
      {"MmaUniversalOp", "", 1,
       [](const Call& call) { return get_named_atom("UniversalFMA", {call.at(0)}); }},
      {"warp.MmaF16BF16Op warp.MmaFP8Op", "warp.MmaF16BF16Op(ab_dtype, acc_dtype, shape_mnk)", 3,
       make_warp_mma},
      {"warpgroup.MmaF16BF16Op", "", kAnyCount, [](const Call& call) { return make_warpgroup_mma(call, 2); }},
      {"warpgroup.MmaF8Op warpgroup.MmaI8Op", "", kAnyCount,
       [](const Call& call) { return make_warpgroup_mma(call, 3); }},
      {"make_smem_layout_atom", "make_smem_layout_atom(kind, element_type)", 2,
       [](const Call& call) {
         return Value{make_shared_atom(get_word(call.at(0, "kind")), call.at(1, "elementtype"))};
       }},
      {"sm90.get_smem_layout_atom", "sm90_utils.get_smem_layout_atom(layout, element_type, major_mode_size)",
       3,
       [](const Call& call) {
         return Value{Word{"SmemLayoutAtomKind." +
                           choose_atom_kind(is_mn_major(call.at(0, "layout")), call.at(1, "elementtype"),
                                            to_integer(call.at(2, "majormodesize")))}};
       }},
      {"sm90.make_trivial_tiled_mma", "", kAnyCount, make_trivial_wgmma},
      {"sm100.make_trivial_tiled_mma", "", kAnyCount, make_trivial_tcgen05_mma},
      {"sm90.make_smem_layout_a sm90.make_smem_layout_b sm100.make_smem_layout_a sm100.make_smem_layout_b",
       "sm90_utils.make_smem_layout_a(a_layout or b_layout or tiled_mma, mma_tiler_mnk, a_dtype or b_dtype, "
       "num_stages, is_k_major)",
       5, make_operand_layout},
      {"sm90.make_smem_layout_epi sm100.make_smem_layout_epi",
       "sm90_utils.make_smem_layout_epi(epi_dtype, epi_layout, epi_tile, epi_stage)", 4,
       make_epilogue_layout},
  };
}

}  // namespace lanescope
