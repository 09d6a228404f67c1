#include "core/expr/builtins.hpp"
#include "core/layout/recast.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kByKeyword = kAnyCount;

std::optional<ElementType> type_of_width(int bits) {
  return bits == 0 ? std::nullopt : std::optional(element_type_of_width(bits));
}

Fragment get_operand(const Value& value, Operand which) {
  const auto& mma = require<TiledMma>(value, "a tiled MMA or an MMA atom");
  return {mma.operand(which), type_of_width(mma.atom.element_bits.at(static_cast<std::size_t>(which))),
          std::nullopt, true};
}

Value tiled_mma(const Call& call) {
  const Value* atoms = call.find(1, "atomlayoutmnk");
  const Value* permutation = call.find(2, "permutationmnk");
  return {make_tiled_mma(require<TiledMma>(call.at(0), "an MMA atom").atom,
                         atoms ? to_plain_layout(*atoms) : Layout(),
                         permutation ? to_tiler(*permutation) : Tiler())};
}

const CopyAtom& typed_atom(const Call& call) {
  const auto& atom = require<CopyAtom>(call.at(0, "atom"), "a copy atom");
  if (atom.element_bits == 1) {
    fail_at(call.at(0).span, "the atom needs its element type, as in Copy_Atom<{}, half_t>", atom.name);
  }
  return atom;
}

Builtin copy_for(std::string_view name, std::string_view signature, Operand which) {
  return {name, signature, 2, [which](const Call& call) {
            return Value{make_tiled_copy(typed_atom(call), get_operand(call.at(1), which).map)};
          }};
}

Builtin operand(std::string_view names, std::string_view signature, Operand which) {
  return {names, signature, 1,
          [which](const Call& call) { return to_value(get_operand(call.at(0), which)); }};
}

Builtin copy_side(std::string_view names, std::string_view signature, bool source) {
  return {names, signature, 1, [source](const Call& call) {
            const auto& copy = require<TiledCopy>(call.at(0), "a tiled copy");
            return to_value(
                Fragment{source ? copy.source() : copy.destination(), type_of_width(copy.atom.element_bits)});
          }};
}

Value printed_mma(const Call& fields) {
  MmaAtom atom{"MMA_Atom"};
  const std::vector<std::int64_t> mnk = to_int_tuple(fields.at(kByKeyword, "shapemnk")).mode_sizes();
  if (mnk.size() != 3) fail("Shape_MNK must have three entries, got {}", mnk.size());
  atom.shape_mnk = {mnk[0], mnk[1], mnk[2]};
  atom.thread_ids = to_plain_layout(fields.at(kByKeyword, "thrid"));
  atom.operands = {to_plain_layout(fields.at(kByKeyword, "layoutatv tvlayouta")),
                   to_plain_layout(fields.at(kByKeyword, "layoutbtv tvlayoutb")),
                   to_plain_layout(fields.at(kByKeyword, "layoutctv tvlayoutc"))};
  const Value* permutation = fields.find(kByKeyword, "permutationmnk");
  TiledMma mma = make_tiled_mma(std::move(atom), {}, permutation ? to_tiler(*permutation) : Tiler());
  if (const Value* threads = fields.find(kByKeyword, "thrlayoutvmnk"))
    mma.threads_vmnk = to_plain_layout(*threads);
  if (mma.threads_vmnk.rank() != 4)
    fail("ThrLayoutVMNK must have four modes, got {}", mma.threads_vmnk.rank());
  return {std::move(mma)};
}

Value printed_copy(const Call& fields) {
  CopyAtom atom{"Copy_Atom", to_plain_layout(fields.at(kByKeyword, "vallayoutsrc tvlayoutsrc")),
                to_plain_layout(fields.at(kByKeyword, "vallayoutdst tvlayoutdst"))};
  // In a copy of tensor memory, all the threads of a warp name the same elements on one side.
  for (const Layout& side : {atom.source, atom.destination}) {
    if (side[0].size() == 32 && side[0].cosize() == 1)
      fail("copies of tensor memory (tcgen05) are not supported");
  }
  // The CuTe DSL prints no reference. It is the side in registers, which is the side with the shorter runs.
  const auto run = [](const Layout& side) { return side[1].leaves().front().extent; };
  const Value* reference = fields.find(kByKeyword, "vallayoutref");
  atom.reference = reference                                  ? to_plain_layout(*reference)
                   : run(atom.source) < run(atom.destination) ? atom.source
                                                              : atom.destination;
  atom.element_bits = to_element_type(fields.at(kByKeyword, "valuetype")).bits;
  const Value* layout = fields.find(kByKeyword, "tiledlayouttv tvlayouttiled");
  if (!layout) return {std::move(atom)};
  return {TiledCopy{std::move(atom), to_plain_layout(*layout), to_tiler(fields.at(kByKeyword, "tilermn"))}};
}

}  // namespace

std::optional<Value> named_atom(const Call& call) {
  AtomArguments arguments;
  for (const Value& argument : call.arguments) {
    if (const auto* number = argument.as<std::int64_t>()) arguments.integers.push_back(*number);
    const auto* word = argument.as<Word>();
    if (const auto type = word ? find_element_type(word->text) : std::nullopt)
      arguments.type_bits.push_back(type->bits);
  }
  if (call.name == "UniversalFMA" && !arguments.type_bits.empty())
    return Value{make_tiled_mma(make_fma_atom(arguments.type_bits))};
  if (auto mma = find_mma_atom(call.name, arguments)) return Value{make_tiled_mma(std::move(*mma))};
  if (auto copy = find_copy_atom(call.name, arguments)) return Value{std::move(*copy)};
  const bool in_bits = call.name.ends_with("_Bits");
  const std::string name = call.name.substr(0, call.name.size() - (in_bits ? 5 : 0));
  if (!name.starts_with("Layout_") || !find_shared_atom(name, 1)) return {};
  if (!in_bits && call.arguments.empty()) fail("{0} needs its element type, as in {0}<half_t>", name);
  const ElementType type = in_bits ? element_type_of_width(1) : to_element_type(call.at(0));
  const SharedAtom atom = find_shared_atom(name, type.bits).value();
  return Value{LayoutValue{ComposedLayout(atom.byte_swizzle.in_units(8, type.bits), 0, atom.layout), type,
                           SwizzleUnit::bytes}};
}

Value printed_block(const Call& fields) {
  return fields.name.contains("copy") ? printed_copy(fields) : printed_mma(fields);
}

std::vector<Builtin> atom_builtins() {
  return {
      {"MMA_Atom MMA_Traits Copy_Traits make_mma_atom", "", 1, [](const Call& call) { return call.at(0); }},
      {"make_tiled_mma TiledMMA", "make_tiled_mma(atom, atom_layout_mnk, permutation_mnk)", 3, tiled_mma},
      {"Copy_Atom", "Copy_Atom(atom, type)", 2,
       [](const Call& call) {
         return Value{
             require<CopyAtom>(call.at(0), "a copy atom").on_elements(to_element_type(call.at(1)).bits)};
       }},
      {"make_tiled_copy make_tiled_copy_tv", "make_tiled_copy(atom, thr_layout, val_layout)", 3,
       [](const Call& call) {
         const Value* values = call.find(2, "vallayout");
         return Value{make_tiled_copy(typed_atom(call), to_plain_layout(call.at(1, "thrlayout")),
                                      values ? to_plain_layout(*values) : Layout())};
       }},
      {"TiledCopy cute.make_tiled_copy", "", 3,
       [](const Call& call) {
         return Value{TiledCopy{typed_atom(call), to_plain_layout(call.at(1)), to_tiler(call.at(2))}};
       }},
      copy_for("make_tiled_copy_A", "make_tiled_copy_A(atom, mma)", Operand::a),
      copy_for("make_tiled_copy_B", "make_tiled_copy_B(atom, mma)", Operand::b),
      copy_for("make_tiled_copy_C", "make_tiled_copy_C(atom, mma)", Operand::c),
      operand("operand_a get_layoutA_TV tv_layout_A_tiled", "operand_a(mma)", Operand::a),
      operand("operand_b get_layoutB_TV tv_layout_B_tiled", "operand_b(mma)", Operand::b),
      operand("operand_c get_layoutC_TV tv_layout_C_tiled", "operand_c(mma)", Operand::c),
      copy_side("source get_layoutS_TV layout_src_tv_tiled", "source(copy)", true),
      copy_side("destination get_layoutD_TV layout_dst_tv_tiled", "destination(copy)", false),
      {"thread_value", "thread_value(layout, tile)", 2,
       [](const Call& call) {
         const LayoutValue value = to_layout(call.at(0));
         return to_value(Fragment{{value.layout, to_int_tuple(call.at(1, "tile")).mode_sizes()}, value.type});
       }},
  };
}

}  // namespace lanescope
