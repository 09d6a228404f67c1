#include "core/base/text.hpp"
#include "core/sass/decoder.hpp"

// Integer and predicate instructions. The uniform forms, such as UIADD3, have the same operands.

namespace lanescope::sass {
namespace {

using slots::kOne;
using slots::kZero;

bool is_signed_operation(const Decoder& d) { return !d.find_modifier("U32 U64 U16x2"); }
bool is_wide_operation(const Decoder& d) { return d.find_modifier("64 S64 U64").has_value(); }

void lower_move(Decoder& d) {
  d.allow_modifiers("32 64 CLEAR");
  if (d.has_modifier("64")) {
    const WideValue destination = d.take_wide_destination();
    return d.build.assign(destination, d.take_wide());
  }
  const Slot destination = d.take_destination();
  d.build.assign(destination, d.take_integer());
  if (d.has_operand() && d.take_immediate() != 0xf) throw Unmodelled();
}

/// Adds the terms of an operand. `-x` is `~x + 1`, whose carry is the one that a subtraction needs.
void append_addend(Decoder& d, std::string_view text, std::vector<Slot>& terms,
                   const std::function<Slot(Slot)>& transform = std::identity()) {
  const bool is_negated = text.starts_with('-') && !Decoder::parse_immediate(text);
  const bool is_inverted = is_negated || text.starts_with('~');
  const Slot value = transform(d.read_integer(text.substr(is_inverted ? 1 : 0)));
  terms.push_back(is_inverted ? d.build.invert(value) : value);
  if (is_negated) terms.push_back(kOne);
}

/// Takes the carries that come in, and assigns the sum. Two carries that go out count up to two wraps.
void assign_sum(Decoder& d, Slot destination, const std::vector<Slot>& carries, std::vector<Slot> terms) {
  while (d.has_operand()) terms.push_back(d.take_predicate());
  if (carries.empty()) {
    std::erase(terms, kZero);
    terms.resize(std::max<std::size_t>(terms.size() | 1, 1), kZero);
    Slot sum = terms[0];
    for (std::size_t index = 1; index < terms.size(); index += 2)
      sum = d.build.compute(Code::add, sum, terms[index], terms[index + 1]);
    return d.build.assign(destination, sum);
  }
  const Sum sum = d.build.add_with_carry(terms);
  d.build.assign(destination, sum.value);
  const bool wraps_at_most_once = terms.size() - std::ranges::count(terms, kZero) <= 2;
  d.build.assign(carries[0], wraps_at_most_once ? sum.carry : d.build.compare(sum.carry, kGreater, kZero));
  if (carries.size() > 1) d.build.assign(carries[1], d.build.compare(sum.carry, kGreater, kOne));
}

void lower_add(Decoder& d) {
  if (d.has_modifier("64")) {
    d.allow_modifiers("64");
    const WideValue destination = d.take_wide_destination();
    if (!d.take_predicate_destinations().empty()) throw Unmodelled();
    WideValue sum;
    while (d.has_operand()) sum = d.build.add_wide(sum, d.take_wide());
    return d.build.assign(destination, sum);
  }
  d.allow_modifiers("X U32 S32");
  const Slot destination = d.take_destination();
  const std::vector<Slot> carries = d.take_predicate_destinations();
  std::vector<Slot> terms;
  while (d.has_operand() && !d.is_predicate_next()) append_addend(d, d.take(), terms);
  assign_sum(d, destination, carries, terms);
}

/// `LEA d, a, b, n` is (a << n) + b, and `LEA.HI d, a, b, c, n` takes the high word of c:a << n.
void lower_shift_add(Decoder& d) {
  d.allow_modifiers("HI X SX32");
  const Slot destination = d.take_destination();
  const std::vector<Slot> carries = d.take_predicate_destinations();
  const std::string_view shifted = d.take();
  std::vector<Slot> terms;
  append_addend(d, d.take(), terms);
  const bool is_high = d.has_modifier("HI");
  const Slot high = is_high && !d.has_modifier("SX32") ? d.take_integer() : kZero;
  const Slot count = d.take_integer();
  append_addend(d, shifted, terms, [&](Slot low) {
    if (!is_high) return d.build.compute(Code::shift_left, low, count);
    return d.build
        .shift_wide_left(d.has_modifier("SX32") ? d.build.widen(low, true) : WideValue{low, high}, count)
        .high;
  });
  assign_sum(d, destination, carries, terms);
}

void lower_multiply_add(Decoder& d) {
  d.allow_modifiers("MOV SHL IADD U32 X WIDE HI");
  const WideValue destination = d.take_wide_destination();
  const std::vector<Slot> carries = d.take_predicate_destinations();
  const Slot a = d.take_integer();
  const Slot b = d.take_integer();
  if (!d.find_modifier("WIDE HI")) {
    if (!carries.empty()) throw Unmodelled();
    const Slot result = d.build.compute(Code::multiply_add, a, b, d.has_operand() ? d.take_integer() : kZero);
    return d.build.assign(destination.low, d.build.compute(Code::add, result, d.take_optional_predicate()));
  }
  const WideValue addend = d.has_operand() ? d.take_wide() : WideValue();
  const WideValue product{
      d.build.compute(Code::multiply_add, a, b),
      d.build.compute(is_signed_operation(d) ? Code::multiply_high_signed : Code::multiply_high, a, b)};
  Slot carry = kZero;
  const WideValue sum =
      d.build.add_wide(product, addend, d.take_optional_predicate(), carries.empty() ? nullptr : &carry);
  if (!carries.empty()) d.build.assign(carries[0], carry);
  if (d.has_modifier("HI")) return d.build.assign(destination.low, sum.high);
  d.build.assign(destination, sum);
}

void lower_logic(Decoder& d) {
  d.allow_modifiers("LUT");
  const std::vector<Slot> predicates = d.take_predicate_destinations(1);
  const Slot destination = d.take_destination();
  const Slot a = d.take_integer();
  const Slot b = d.take_integer();
  const Slot c = d.take_integer();
  const std::uint32_t table = d.take_immediate();
  const Slot result = table == 0xc0   ? d.build.compute(Code::bit_and, a, b)
                      : table == 0xfc ? d.build.compute(Code::bit_or, a, b)
                      : table == 0x3c ? d.build.compute(Code::bit_xor, a, b)
                                      : d.build.compute(Code::lookup_bits, a, b, c, table);
  d.build.assign(destination, result);
  if (!predicates.empty())
    d.build.assign(predicates[0],
                   d.build.logical_or(d.build.compare(result, kGreater, kZero), d.take_optional_predicate()));
}

Slot expand_truth_table(Builder& build, std::span<const Slot> inputs, std::uint32_t table) {
  if (inputs.empty()) return (table & 1) != 0 ? kOne : kZero;
  const int half = 1 << (inputs.size() - 1);
  const Slot if_false = expand_truth_table(build, inputs.subspan(1), table);
  // An input that the table ignores must not make the result unknown.
  if (((table ^ table >> half) & ((1 << half) - 1)) == 0) return if_false;
  return build.select(inputs[0], expand_truth_table(build, inputs.subspan(1), table >> half), if_false);
}

void lower_predicate_logic(Decoder& d) {
  d.allow_modifiers("LUT");
  const std::array destinations{d.take_destination(), d.take_destination()};
  std::array<Slot, 3> inputs{};
  for (Slot& input : inputs) {
    const std::string_view text = d.peek();
    input = text.ends_with(".SIGN")
                ? d.build.shift(Code::shift_right, d.read_word(d.take().substr(0, text.size() - 5), 0), 31)
                : d.take_predicate();
  }
  for (const Slot destination : destinations)
    d.build.assign(destination, expand_truth_table(d.build, inputs, d.take_immediate()));
}

void lower_funnel_shift(Decoder& d) {
  d.allow_modifiers("L R W U32 S32 U64 S64 HI");
  const Slot destination = d.take_destination();
  const Slot low = d.take_integer();
  Slot count = d.take_integer();
  const WideValue value{low, d.take_integer()};
  const std::uint32_t width = is_wide_operation(d) ? 64 : 32;
  const Slot limit = d.build.make_constant(width);
  count = d.has_modifier("W") ? d.build.mask(count, width - 1)
                              : d.build.select(d.build.compare(count, kLess, limit), count, limit);
  const WideValue result = d.has_modifier("L")
                               ? d.build.shift_wide_left(value, count)
                               : d.build.shift_wide_right(value, count, is_signed_operation(d));
  d.build.assign(destination, d.has_modifier("HI") ? result.high : result.low);
}

WideValue take_operand(Decoder& d) {
  return is_wide_operation(d) ? d.take_wide() : WideValue{d.take_integer()};
}

/// The high words decide, unless they are equal.
Slot compare_operands(Decoder& d, WideValue a, std::uint32_t orders, WideValue b) {
  if (!is_wide_operation(d)) return d.build.compare(a.low, orders, b.low, is_signed_operation(d));
  const Slot by_low = d.build.compare(a.low, orders, b.low);
  const Slot by_high = d.build.compare(a.high, orders, b.high, is_signed_operation(d));
  return d.build.select(d.build.compare(a.high, kEqual, b.high), by_low, by_high);
}

void lower_compare(Decoder& d) {
  d.allow_modifiers("F LT EQ LE GT NE GE T U32 S32 U64 S64 AND OR XOR EX");
  const std::array destinations{d.take_destination(), d.take_destination()};
  const WideValue a = take_operand(d);
  const WideValue b = take_operand(d);
  const Slot operand = d.take_predicate();
  Slot condition = compare_operands(d, a, get_comparison(d), b);
  if (d.has_modifier("EX")) {
    const Slot by_low = d.take_predicate();
    condition = d.build.select(d.build.compare(a.low, kEqual, b.low), by_low, condition);
  }
  if (destinations[1] != kOne)
    d.build.assign(destinations[1], combine_predicate(d, d.build.logical_not(condition), operand));
  d.build.assign(destinations[0], combine_predicate(d, condition, operand));
}

void lower_select(Decoder& d) {
  d.allow_modifiers("64");
  const WideValue destination = d.take_wide_destination();
  const WideValue a = take_operand(d);
  const WideValue b = take_operand(d);
  const Slot condition = d.take_predicate();
  d.build.assign(destination.low, d.build.select(condition, a.low, b.low));
  if (is_wide_operation(d)) d.build.assign(destination.high, d.build.select(condition, a.high, b.high));
}

/// The last predicate chooses the minimum. VIADDMNMX first adds two operands, and VIMNMX3 has three. With
/// 16x2, each half of the registers is an operation of its own.
void lower_minimum(Decoder& d) {
  d.allow_modifiers("U32 S32 U64 S64 U16x2 S16x2 RELU");
  const bool has_leading_predicate = !d.take_predicate_destinations().empty();
  const WideValue destination = d.take_wide_destination();
  if (has_leading_predicate || !d.take_predicate_destinations().empty()) throw Unmodelled();
  std::vector<WideValue> inputs;
  while (!d.is_predicate_next()) inputs.push_back(take_operand(d));
  const Slot is_minimum = d.take_predicate();
  if (inputs.size() < 2) throw Unmodelled();
  const auto fold = [&](std::uint32_t first_bit, std::uint32_t bit_count) {
    const auto extract = [&](Slot value, std::uint32_t shift) {
      return d.build.extend(d.build.shift(Code::shift_right, value, shift), d.build.make_constant(bit_count),
                            is_signed_operation(d));
    };
    WideValue result{extract(inputs[0].low, first_bit), inputs[0].high};
    for (std::size_t index = 1; index < inputs.size(); ++index) {
      const WideValue next{extract(inputs[index].low, first_bit), inputs[index].high};
      if (index == 1 && d.get_mnemonic().ends_with("ADDMNMX")) {
        result.low = extract(d.build.compute(Code::add, result.low, next.low), 0);
      } else {
        const Slot is_first = d.build.compare(compare_operands(d, result, kLess, next), kEqual, is_minimum);
        const Slot high = d.build.select(is_first, result.high, next.high);
        result = {d.build.select(is_first, result.low, next.low), high};
      }
    }
    if (d.has_modifier("RELU"))
      result.low = d.build.select(d.build.compare(result.low, kLess, kZero, true), kZero, result.low);
    return result;
  };
  if (is_wide_operation(d)) return d.build.assign(destination, fold(0, 32));
  if (!d.find_modifier("U16x2 S16x2")) return d.build.assign(destination.low, fold(0, 32).low);
  const Slot low_half = fold(0, 16).low;
  d.build.assign(destination.low, d.build.compute(Code::permute_bytes, low_half,
                                                  d.build.make_constant(0x5410), fold(16, 16).low));
}

void lower_unary(Decoder& d) {
  const std::string_view name = d.get_mnemonic();
  d.allow_modifiers(name.ends_with("FLO") ? "U32 SH" : "");
  const Slot destination = d.take_destination();
  Slot value = d.take_integer();
  if (name.ends_with("IABS")) {
    const Slot negated = d.build.negate(value);
    value = d.build.select(d.build.compare(value, kLess, kZero, true), negated, value);
  } else if (name.ends_with("FLO")) {
    if (is_signed_operation(d))
      value = d.build.compute(Code::bit_xor, value, d.build.widen(value, true).high);
    const Slot index = d.build.compute(Code::find_leading_one, value);
    value =
        d.has_modifier("SH")
            ? d.build.select(value, d.build.compute(Code::bit_xor, index, d.build.make_constant(31)), index)
            : index;
  } else {
    value = d.build.compute(name.ends_with("POPC") ? Code::count_bits : Code::reverse_bits, value);
  }
  d.build.assign(destination, value);
}

void lower_sign_extend(Decoder& d) {
  d.allow_modifiers("U32 W");
  const Slot destination = d.take_destination();
  const Slot value = d.take_integer();
  const Slot width = d.take_integer();
  d.build.assign(destination, d.build.extend(value, d.has_modifier("W") ? d.build.mask(width, 31) : width,
                                             is_signed_operation(d)));
}

void lower_bit_mask(Decoder& d) {
  d.allow_modifiers("");
  const Slot destination = d.take_destination();
  const Slot position = d.take_integer();
  d.build.assign(
      destination,
      d.build.compute(Code::shift_left, d.build.extend(d.build.make_constant(~0U), d.take_integer(), false),
                      position));
}

void lower_permute(Decoder& d) {
  d.allow_modifiers("");
  const Slot destination = d.take_destination();
  const Slot low = d.take_integer();
  const Slot selector = d.take_integer();
  d.build.assign(destination, d.build.compute(Code::permute_bytes, low, selector, d.take_integer()));
}

Slot get_first_predicate(std::string_view file) {
  if (file != "PR" && file != "UPR") throw Unmodelled();
  return file == "PR" ? slots::kFirstPredicate : slots::kFirstUniformPredicate;
}

/// `P2R d, PR, a, mask` is `a` with the predicates of the mask in one of its bytes.
void lower_pack_predicates(Decoder& d) {
  d.allow_modifiers("B0 B1 B2 B3");
  const Slot destination = d.take_destination();
  const Slot first = get_first_predicate(d.take());
  const Slot other_bits = d.take_integer();
  const std::uint32_t mask = d.take_immediate() & 0xff;
  const int shift = 8 * d.find_modifier("B0 B1 B2 B3").value_or(0);
  Slot result = d.build.mask(other_bits, ~(mask << shift));
  for (int bit = 0; bit < 7; ++bit) {
    if ((mask >> bit & 1) != 0)
      result = d.build.compute(Code::bit_or, result,
                               d.build.shift(Code::shift_left, d.build.mask(first + bit, 1), bit + shift));
  }
  d.build.assign(destination, result);
}

void lower_unpack_predicates(Decoder& d) {
  const Slot first = get_first_predicate(d.take());
  const std::vector<std::string_view> parts = split_text(d.take(), ".");
  if (parts.empty() || (parts.size() > 1 && !contains_word("B0 B1 B2 B3", parts[1]))) throw Unmodelled();
  const Slot value = d.read_integer(parts[0]);
  const int shift = parts.size() > 1 ? 8 * (parts[1][1] - '0') : 0;
  const std::uint32_t mask = d.has_operand() ? d.take_immediate() : 0xff;
  for (int bit = 0; bit < 7; ++bit) {
    if ((mask >> bit & 1) != 0)
      d.build.assign(first + bit, d.build.mask(d.build.shift(Code::shift_right, value, bit + shift), 1));
  }
}

}  // namespace

std::span<const Lowering> list_integer_lowerings() {
  static constexpr Lowering kLowerings[] = {{"MOV MOV32I BMOV", lower_move},
                                            {"IADD3 IADD VIADD", lower_add},
                                            {"LEA", lower_shift_add},
                                            {"IMAD IMUL", lower_multiply_add},
                                            {"LOP3", lower_logic},
                                            {"PLOP3", lower_predicate_logic},
                                            {"SHF", lower_funnel_shift},
                                            {"ISETP", lower_compare},
                                            {"SEL", lower_select},
                                            {"IMNMX VIMNMX VIMNMX3 VIADDMNMX", lower_minimum},
                                            {"IABS FLO POPC BREV", lower_unary},
                                            {"SGXT", lower_sign_extend},
                                            {"BMSK", lower_bit_mask},
                                            {"PRMT", lower_permute},
                                            {"P2R UP2UR", lower_pack_predicates},
                                            {"R2P UR2UP", lower_unpack_predicates}};
  return kLowerings;
}

}  // namespace lanescope::sass
