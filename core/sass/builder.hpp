#pragma once

#include <unordered_map>

#include "core/sass/program.hpp"

namespace lanescope::sass {

/// Thrown for an instruction, a modifier or an operand whose meaning is not modelled.
struct Unmodelled {};

struct WideValue {
  Slot low = slots::kZero;
  Slot high = slots::kZero;
};

struct Sum {
  Slot value;
  /// How many times it wrapped.
  Slot carry;
};

/// Appends the operations of one machine instruction at a time, folding constants. Its results go to
/// temporaries, and to their registers only in `finish_instruction`, so a result may overwrite an operand.
class Builder {
 public:
  explicit Builder(Program& program) : program_(program) {}

  void begin_instruction(std::size_t instruction_index, Slot guard, bool is_guard_negated);
  /// Forgets all that was added since `begin_instruction`.
  void restart_instruction();
  void finish_instruction();
  /// Lets an instruction of many parts use the temporaries again.
  void release_temporaries() { next_temporary_ = 0; }

  Slot make_constant(std::uint32_t value);
  std::optional<std::uint32_t> get_constant(Slot slot) const;
  std::uint32_t add_cause(const std::string& cause);
  Slot make_unknown(const std::string& cause);

  /// An operation of a single lane.
  Slot compute(Code code, Slot a, Slot b = slots::kZero, Slot c = slots::kZero, std::uint32_t parameter = 0);
  /// Any other operation with a result. It has the instruction's guard.
  Slot add_result(Operation operation);
  /// An operation with no result, under the instruction's guard and `condition`. Returns its index.
  std::size_t add_effect(Operation operation, Slot condition = slots::kOne);
  /// Does nothing if `destination` is a constant, as RZ and PT are.
  void assign(Slot destination, Slot value);
  void assign(WideValue destination, WideValue value);

  Slot invert(Slot value) { return compute(Code::bit_xor, value, make_constant(~0U)); }
  Slot negate(Slot value) { return compute(Code::multiply_add, value, make_constant(~0U)); }
  Slot mask(Slot value, std::uint32_t bits) { return compute(Code::bit_and, value, make_constant(bits)); }
  Slot shift(Code code, Slot value, std::uint32_t count) {
    return compute(code, value, make_constant(count));
  }
  Slot select(Slot condition, Slot if_true, Slot if_false) {
    return compute(Code::select, condition, if_true, if_false);
  }
  Slot compare(Slot a, std::uint32_t orders, Slot b, bool is_signed = false) {
    return compute(is_signed ? Code::compare_signed : Code::compare, a, b, slots::kZero, orders);
  }
  // Predicate logic goes through `select`, which may be known although an operand is not.
  Slot logical_not(Slot predicate) { return compute(Code::bit_xor, predicate, slots::kOne); }
  Slot logical_and(Slot a, Slot b) { return select(b, a, slots::kZero); }
  Slot logical_or(Slot a, Slot b) { return select(b, slots::kOne, a); }

  /// The low `bit_count` bits, extended with zeros or with their sign.
  Slot extend(Slot value, Slot bit_count, bool is_signed);
  WideValue widen(Slot value, bool is_signed);
  Sum add_with_carry(std::span<const Slot> terms);
  /// The carry out of the high word goes to `carry`, if that is given.
  WideValue add_wide(WideValue a, WideValue b, Slot carry_in = slots::kZero, Slot* carry = nullptr);
  /// @pre count <= 64
  WideValue shift_wide_left(WideValue value, Slot count);
  WideValue shift_wide_right(WideValue value, Slot count, bool is_signed);

 private:
  /// A destination and its value.
  using Assignment = std::pair<Slot, Slot>;

  bool write_directly(Slot destination, Slot value);
  std::optional<Slot> simplify(Code code, Slot a, Slot b, Slot c);
  Slot append(Operation operation);
  Operation add_guard(Operation operation) const;

  Program& program_;
  std::unordered_map<std::uint32_t, Slot> constant_slots_{{0, slots::kZero}, {1, slots::kOne}};
  std::unordered_map<std::string, std::uint32_t> cause_indices_;
  /// Holds the instruction's index and its guard.
  Operation current_;
  std::size_t first_operation_ = 0;
  Slot next_temporary_ = 0;
  std::vector<Assignment> assignments_;
};

}  // namespace lanescope::sass
