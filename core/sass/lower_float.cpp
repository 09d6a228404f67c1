#include <charconv>

#include "core/base/text.hpp"
#include "core/element/bits.hpp"
#include "core/sass/decoder.hpp"

// The float32 instructions whose results are defined exactly. Integer division and resampling need them.

namespace lanescope::sass {
namespace {

/// The rounding bits of a `Conversion`.
std::uint32_t get_rounding(const Decoder& d) {
  return d.find_modifier("RN RM RP RZ").value_or(d.find_modifier("ROUND FLOOR CEIL TRUNC").value_or(0));
}

void assign_float(Decoder& d, Slot destination, Slot value) {
  d.build.assign(destination, d.has_modifier("FTZ") ? d.build.compute(Code::flush_subnormal, value) : value);
}

void lower_float_multiply(Decoder& d) {
  d.allow_modifiers("FTZ RN RM RP RZ");
  const Slot destination = d.take_destination();
  const Slot a = d.take_float();
  assign_float(d, destination,
               d.build.compute(Code::float_multiply, a, d.take_float(), slots::kZero, get_rounding(d)));
}

void lower_float_multiply_add(Decoder& d) {
  d.allow_modifiers("FTZ RN");
  const Slot destination = d.take_destination();
  const Slot a = d.take_float();
  const Slot b = d.get_mnemonic().ends_with("FADD") ? d.build.make_constant(to_bits(1.0F)) : d.take_float();
  assign_float(d, destination, d.build.compute(Code::float_multiply_add, a, b, d.take_float()));
}

void lower_float_compare(Decoder& d) {
  const std::array destinations{d.take_destination(), d.take_destination()};
  const Slot a = d.take_float();
  const Slot condition =
      d.build.compute(Code::float_compare, a, d.take_float(), slots::kZero, get_comparison(d));
  const Slot operand = d.take_predicate();
  if (destinations[1] != slots::kOne)
    d.build.assign(destinations[1], combine_predicate(d, d.build.logical_not(condition), operand));
  d.build.assign(destinations[0], combine_predicate(d, condition, operand));
}

void lower_float_select(Decoder& d) {
  d.allow_modifiers("FTZ");
  const Slot destination = d.take_destination();
  const Slot a = d.take_float();
  const Slot b = d.take_float();
  Slot condition = d.take_predicate();
  if (d.get_mnemonic().ends_with("MNMX")) {
    const auto test = [&](Slot left, std::uint32_t orders, Slot right) {
      return d.build.compute(Code::float_compare, left, right, slots::kZero, orders);
    };
    const Slot is_less = test(a, kLess, b);
    const Slot is_better = d.build.select(condition, is_less, test(a, kGreater, b));
    condition = d.build.logical_or(is_better, test(b, kUnordered, b));
  }
  d.build.assign(destination, d.build.select(condition, a, b));
}

void lower_integer_to_float(Decoder& d) {
  d.allow_modifiers("F32 U8 S8 U16 S16 U32 S32 U64 S64 RN RM RP RZ");
  const Slot destination = d.take_destination();
  const int type = d.find_modifier("U8 S8 U16 S16 U32 S32 U64 S64").value_or(5);
  const bool is_signed = type % 2 == 1;
  const WideValue value =
      type >= 6
          ? d.take_wide()
          : d.build.widen(d.build.extend(d.take_integer(), d.build.make_constant(8 << type / 2), is_signed),
                          is_signed);
  d.build.assign(destination, d.build.compute(Code::integer_to_float, value.low, value.high, slots::kZero,
                                              get_rounding(d) | (is_signed ? kSigned : 0)));
}

void lower_float_to_integer(Decoder& d) {
  d.allow_modifiers("FTZ NTZ F32 U32 S32 U64 S64 FLOOR CEIL TRUNC");
  const WideValue destination = d.take_wide_destination();
  const Slot value = d.take_float();
  const bool is_wide = d.find_modifier("U64 S64").has_value();
  const std::uint32_t conversion =
      get_rounding(d) | (d.find_modifier("U32 U64") ? 0 : kSigned) | (is_wide ? kWide : 0);
  d.build.assign(destination.low,
                 d.build.compute(Code::float_to_integer, value, slots::kZero, slots::kZero, conversion));
  if (is_wide)
    d.build.assign(destination.high, d.build.compute(Code::float_to_integer, value, slots::kZero,
                                                     slots::kZero, conversion | kHighWord));
}

void lower_float_round(Decoder& d) {
  d.allow_modifiers("FTZ FLOOR CEIL TRUNC");
  const Slot destination = d.take_destination();
  d.build.assign(destination, d.build.compute(Code::float_round, d.take_float(), slots::kZero, slots::kZero,
                                              get_rounding(d)));
}

/// Whether the reciprocal goes, at most through moves and scalings, into an integer addition. That is the
/// compiler's division, which corrects the last bit of the estimate, so its quotient does not depend on that
/// bit.
bool is_integer_division(const Decoder& d) {
  constexpr std::size_t kMaxDistance = 256;
  const std::vector<MachineInstruction>& instructions = d.listing.instructions;
  std::string_view estimate = d.instruction.operands[0];
  for (std::size_t index = d.index + 1; index < std::min(instructions.size(), d.index + kMaxDistance);
       ++index) {
    const MachineInstruction& user = instructions[index];
    if (user.operands.empty() ||
        std::find(user.operands.begin() + 1, user.operands.end(), estimate) == user.operands.end())
      continue;
    if (!contains_word("FMUL UFMUL MOV UMOV R2UR IMAD.MOV.U32 IMAD.U32", user.opcode))
      return user.opcode.contains("IADD");
    estimate = user.operands[0];
  }
  return false;
}

void lower_reciprocal(Decoder& d) {
  d.allow_modifiers("RCP");
  const Slot destination = d.take_destination();
  if (!is_integer_division(d)) throw Unmodelled();
  d.build.assign(destination, d.build.compute(Code::float_reciprocal, d.take_float()));
}

/// `HFMA2 d, -RZ, RZ, high, low` is how the compiler loads a constant through the half-precision unit.
void lower_half_constant(Decoder& d) {
  d.allow_modifiers("MMA");
  const Slot destination = d.take_destination();
  if (d.take() != "-RZ" || d.take() != "RZ") throw Unmodelled();
  std::uint32_t bits = 0;
  for (int half = 0; half < 2; ++half) {
    const auto value = d.build.get_constant(d.take_float());
    if (!value) throw Unmodelled();
    bits = bits << 16 | std::bit_cast<std::uint16_t>(static_cast<_Float16>(from_bits(*value)));
  }
  d.build.assign(destination, d.build.make_constant(bits));
}

}  // namespace

std::span<const Lowering> list_float_lowerings() {
  static constexpr Lowering kLowerings[] = {
      {"FMUL", lower_float_multiply},       {"FADD FFMA", lower_float_multiply_add},
      {"FSETP", lower_float_compare},       {"FSEL FMNMX", lower_float_select},
      {"I2F I2FP", lower_integer_to_float}, {"F2I", lower_float_to_integer},
      {"FRND", lower_float_round},          {"MUFU", lower_reciprocal},
      {"HFMA2", lower_half_constant}};
  return kLowerings;
}

}  // namespace lanescope::sass
