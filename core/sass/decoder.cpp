#include "core/sass/decoder.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/element/bits.hpp"

namespace lanescope::sass {
namespace {

bool remove_prefix(std::string_view& text, char prefix) {
  const bool is_present = text.starts_with(prefix);
  text.remove_prefix(is_present ? 1 : 0);
  return is_present;
}

template <class T>
T require_value(std::optional<T> value) {
  if (!value) throw Unmodelled();
  return *value;
}

}  // namespace

Decoder::Decoder(const Listing& code, std::size_t instruction_index, const Launch& parameters,
                 Program& output, Builder& builder)
    : listing(code),
      index(instruction_index),
      instruction(code.instructions[instruction_index]),
      launch(parameters),
      program(output),
      build(builder),
      modifiers_(split_text(instruction.opcode, ".")) {
  if (modifiers_.empty()) return;
  mnemonic_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
}

bool Decoder::has_modifier(std::string_view modifier) const {
  return std::ranges::contains(modifiers_, modifier);
}

std::optional<int> Decoder::find_modifier(std::string_view choices) const {
  for (const std::string_view modifier : modifiers_) {
    if (!contains_word(choices, modifier)) continue;
    const std::vector<std::string_view> words = split_text(choices, " ");
    return static_cast<int>(std::ranges::find(words, modifier) - words.begin());
  }
  return {};
}

void Decoder::allow_modifiers(std::string_view allowed) const {
  if (!std::ranges::all_of(modifiers_,
                           [&](std::string_view modifier) { return contains_word(allowed, modifier); }))
    throw Unmodelled();
}

std::string Decoder::describe() const {
  return fmt::format("{} at {}", instruction.opcode, listing.format_location(index));
}

std::string_view Decoder::peek() const {
  return has_operand() ? std::string_view(instruction.operands[next_operand_]) : "";
}

std::string_view Decoder::take() {
  if (!has_operand()) throw Unmodelled();
  return instruction.operands[next_operand_++];
}

bool Decoder::is_predicate_next() const {
  std::string_view text = peek();
  remove_prefix(text, '!');
  remove_prefix(text, 'U');
  return text.starts_with('P') && text != "PR";
}

std::optional<Slot> Decoder::parse_register(std::string_view text) {
  if (text == "RZ" || text == "URZ" || text == "SRZ") return slots::kZero;
  if (text == "PT" || text == "UPT") return slots::kOne;
  struct File {
    std::string_view prefix;
    Slot first;
    int count;
  };
  constexpr File kFiles[] = {{"R", slots::kFirstRegister, 255},
                             {"UR", slots::kFirstUniformRegister, 255},
                             {"P", slots::kFirstPredicate, 7},
                             {"UP", slots::kFirstUniformPredicate, 7},
                             {"B", slots::kFirstConvergenceBarrier, 16}};
  for (const File& file : kFiles) {
    if (!text.starts_with(file.prefix)) continue;
    const std::int64_t number = parse_integer(text.substr(file.prefix.size())).value_or(-1);
    if (number >= 0 && number < file.count) return static_cast<Slot>(file.first + number);
  }
  return {};
}

std::optional<std::int64_t> Decoder::parse_immediate(std::string_view text) {
  const bool is_negative = remove_prefix(text, '-');
  std::uint64_t value = 0;
  if (text.size() < 3 || !text.starts_with("0x") ||
      std::from_chars(text.data() + 2, text.data() + text.size(), value, 16).ptr != text.data() + text.size())
    return {};
  return static_cast<std::int64_t>(is_negative ? -value : value);
}

Slot Decoder::offset_register(Slot first, int offset) {
  if (first >= slots::kZero) return slots::kZero;
  if (offset > 0 && first + offset >= slots::kFirstPredicate) throw Unmodelled();
  return static_cast<Slot>(first + offset);
}

Slot Decoder::take_destination() { return require_value(parse_register(take())); }

WideValue Decoder::take_wide_destination() {
  const Slot first = take_destination();
  return {first, offset_register(first, 1)};
}

std::vector<Slot> Decoder::take_predicate_destinations(std::size_t limit) {
  std::vector<Slot> predicates;
  for (; limit > 0 && is_predicate_next() && !peek().starts_with('!'); --limit) {
    if (const Slot slot = take_destination(); slot != slots::kOne) predicates.push_back(slot);
  }
  return predicates;
}

Slot Decoder::read_word(std::string_view text, int word_index, int size) {
  if (const auto slot = parse_register(text)) return offset_register(*slot, word_index);
  if (const auto value = parse_immediate(text))
    return build.make_constant(static_cast<std::uint32_t>(*value >> 32 * std::min(word_index, 1)));
  const std::size_t bank_end = text.find("][");
  if (!text.starts_with("c[") || bank_end == std::string_view::npos) throw Unmodelled();
  const auto bank = static_cast<int>(require_value(parse_immediate(text.substr(2, bank_end - 2))));
  const Address address = parse_address(text.substr(bank_end + 1), false);
  const std::uint32_t offset = address.offset + 4U * word_index;
  if (address.base.low == slots::kZero) {
    const auto value = launch.read_constant(bank, offset, size);
    return value ? build.make_constant(*value)
                 : build.make_unknown(launch.explain_unknown_constant(bank, offset));
  }
  return build.add_result({.code = Code::load_constant,
                           .size = static_cast<std::uint8_t>(size),
                           .a = build.compute(Code::add, address.base.low, build.make_constant(offset)),
                           .parameter = static_cast<std::uint32_t>(bank),
                           .cause = build.add_cause(launch.explain_unknown_constant(bank, offset))});
}

Slot Decoder::read_integer(std::string_view text) {
  if (remove_prefix(text, '-')) return build.negate(read_word(text, 0));
  if (remove_prefix(text, '~')) return build.invert(read_word(text, 0));
  return read_word(text, 0);
}

WideValue Decoder::take_wide() {
  std::string_view text = take();
  const bool is_negated = remove_prefix(text, '-');
  const bool is_inverted = remove_prefix(text, '~') || is_negated;
  if (text.ends_with(".64")) text.remove_suffix(3);
  WideValue value{read_word(text, 0), read_word(text, 1)};
  if (is_inverted) value = {build.invert(value.low), build.invert(value.high)};
  return is_negated ? build.add_wide(value, {slots::kOne}) : value;
}

Slot Decoder::take_float() {
  constexpr std::uint32_t kSign = 0x80000000;
  std::string_view text = take();
  const bool is_negated = remove_prefix(text, '-');
  remove_prefix(text, '+');
  const bool is_absolute = text.ends_with('|') && remove_prefix(text, '|') && !text.empty();
  if (is_absolute) text.remove_suffix(1);
  float number = NAN;
  const bool is_number =
      text == "QNAN" ||
      (!text.empty() &&
       std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size());
  Slot value = is_number ? build.make_constant(to_bits(number)) : read_word(text, 0);
  if (is_absolute) value = build.mask(value, ~kSign);
  if (is_negated) value = build.compute(Code::bit_xor, value, build.make_constant(kSign));
  return has_modifier("FTZ") ? build.compute(Code::flush_subnormal, value) : value;
}

Slot Decoder::take_predicate() {
  if (!is_predicate_next()) throw Unmodelled();
  std::string_view text = take();
  const bool is_negated = remove_prefix(text, '!');
  const Slot slot = require_value(parse_register(text));
  return is_negated ? build.logical_not(slot) : slot;
}

std::uint32_t Decoder::take_immediate() {
  return static_cast<std::uint32_t>(require_value(parse_immediate(take())));
}

Address Decoder::take_address(bool is_wide) { return parse_address(take(), is_wide); }

Address Decoder::parse_address(std::string_view text, bool is_wide) {
  const std::size_t begin = text.rfind('[');
  if (begin == std::string_view::npos || !text.ends_with(']')) throw Unmodelled();
  Address address;
  for (const std::string_view term : split_text(text.substr(begin), "[+]")) {
    if (const auto offset = parse_immediate(term)) {
      address.offset = static_cast<std::int32_t>(*offset);
      continue;
    }
    const std::string_view suffix = term.substr(std::min(term.find('.'), term.size()));
    const Slot slot = require_value(parse_register(term.substr(0, term.size() - suffix.size())));
    WideValue value{slot};
    if (suffix == ".64" || (suffix.empty() && is_wide)) {
      value.high = offset_register(slot, 1);
    } else if (suffix.starts_with(".X")) {
      value.low = build.compute(Code::multiply_add, slot,
                                build.make_constant(require_value(parse_integer(suffix.substr(2)))));
    } else if (!suffix.empty() && suffix != ".U32") {
      throw Unmodelled();
    }
    address.base = is_wide ? build.add_wide(address.base, value)
                           : WideValue{build.compute(Code::add, address.base.low, value.low)};
  }
  return address;
}

Slot combine_predicate(Decoder& decoder, Slot condition, Slot operand) {
  switch (require_value(decoder.find_modifier("AND OR XOR"))) {
    case 0: return decoder.build.logical_and(condition, operand);
    case 1: return decoder.build.logical_or(condition, operand);
    default: return decoder.build.compute(Code::bit_xor, condition, operand);
  }
}

std::uint32_t get_comparison(const Decoder& decoder) {
  // The index of each name is its set of `Order` bits.
  return require_value(decoder.find_modifier("F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU T"));
}

}  // namespace lanescope::sass
