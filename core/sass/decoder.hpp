#pragma once

#include "core/sass/builder.hpp"

// Reads the modifiers and operands of one machine instruction. Every function throws Unmodelled for text that
// it does not understand, and the instruction's results are then unknown.

namespace lanescope::sass {

/// The sum of a memory operand, such as `desc[UR4][R2.64+0x8]`.
struct Address {
  WideValue base;
  std::int32_t offset = 0;
};

class Decoder {
 public:
  Decoder(const Listing& code, std::size_t instruction_index, const Launch& parameters, Program& output,
          Builder& builder);

  const Listing& listing;
  const std::size_t index;
  const MachineInstruction& instruction;
  const Launch& launch;
  Program& program;
  Builder& build;

  /// "IADD3" of "IADD3.X".
  std::string_view get_mnemonic() const { return mnemonic_; }
  bool has_modifier(std::string_view modifier) const;
  /// The index among the space-separated `choices` of the first modifier that is one of them.
  std::optional<int> find_modifier(std::string_view choices) const;
  /// Throws unless each modifier is one of the space-separated `allowed`.
  void allow_modifiers(std::string_view allowed) const;
  /// "LDG.E at line 12".
  std::string describe() const;

  bool has_operand() const { return next_operand_ < instruction.operands.size(); }
  /// The next operand; empty if there is none.
  std::string_view peek() const;
  std::string_view take();
  bool is_predicate_next() const;
  void rewind() { next_operand_ = 0; }

  // Each of these takes the next operand.
  /// The first of the registers or the predicate that it names, or a constant for RZ and PT.
  Slot take_destination();
  WideValue take_wide_destination();
  /// The predicates that come next, up to `limit`, without those that are PT.
  std::vector<Slot> take_predicate_destinations(std::size_t limit = 2);
  Slot take_integer() { return read_integer(take()); }
  WideValue take_wide();
  Slot take_float();
  Slot take_predicate();
  /// `take_predicate`, or 0 if no predicate comes next.
  Slot take_optional_predicate() { return is_predicate_next() ? take_predicate() : slots::kZero; }
  std::uint32_t take_immediate();
  /// @param is_wide whether a register without a suffix is a pair
  Address take_address(bool is_wide);

  /// An integer operand, with its `-` or `~`.
  Slot read_integer(std::string_view text);
  /// @param word_index counts 32-bit words from the operand's start
  Slot read_word(std::string_view text, int word_index, int size = 4);
  /// The slot of register `offset` from `first`; RZ for any offset from RZ.
  static Slot offset_register(Slot first, int offset);
  /// Empty unless the text is a register, a predicate or a convergence barrier.
  static std::optional<Slot> parse_register(std::string_view text);
  static std::optional<std::int64_t> parse_immediate(std::string_view text);

 private:
  Address parse_address(std::string_view text, bool is_wide);

  std::string_view mnemonic_;
  std::vector<std::string_view> modifiers_;
  std::size_t next_operand_ = 0;
};

struct Lowering {
  /// Separated by spaces.
  std::string_view mnemonics;
  void (*lower)(Decoder& decoder);
};

std::span<const Lowering> list_integer_lowerings();
std::span<const Lowering> list_float_lowerings();
std::span<const Lowering> list_warp_lowerings();
std::span<const Lowering> list_memory_lowerings();
/// Makes unknown all that an instruction without a lowering may write.
void lower_unmodelled(Decoder& decoder);

/// `condition` combined with the next operand by the instruction's AND, OR or XOR.
Slot combine_predicate(Decoder& decoder, Slot condition, Slot operand);
/// The `Order` bits of the instruction's comparison.
std::uint32_t get_comparison(const Decoder& decoder);

}  // namespace lanescope::sass
