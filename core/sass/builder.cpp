#include "core/sass/builder.hpp"

#include "core/base/text.hpp"

namespace lanescope::sass {

using slots::kOne;
using slots::kZero;

void Builder::begin_instruction(std::size_t instruction_index, Slot guard, bool is_guard_negated) {
  current_ = {.is_guard_negated = is_guard_negated,
              .guard = guard,
              .instruction_index = static_cast<std::uint32_t>(instruction_index)};
  first_operation_ = program_.operations.size();
  restart_instruction();
}

void Builder::restart_instruction() {
  program_.operations.resize(first_operation_);
  next_temporary_ = 0;
  assignments_.clear();
}

/// Makes the operation that computes `value` write `destination` itself, if nothing needs the old contents.
bool Builder::write_directly(Slot destination, Slot value) {
  const std::span operations = std::span(program_.operations).subspan(first_operation_);
  const auto producer = std::ranges::find(operations, value, &Operation::result);
  if (value >= slots::kFirstRegister || producer == operations.end()) return false;
  const std::span later(producer + 1, operations.end());
  // Under a guard, the other lanes of the destination keep values that later operations must not see.
  if (current_.guard != kOne && (!later.empty() || assignments_.size() > 1)) return false;
  const auto reads_destination = [&](const Operation& operation) {
    return std::ranges::contains(std::array{operation.guard, operation.a, operation.b, operation.c},
                                 destination);
  };
  if (std::ranges::any_of(later, reads_destination) ||
      std::ranges::contains(assignments_, destination, &Assignment::second))
    return false;
  *producer = add_guard(*producer);
  producer->result = destination;
  for (Operation& operation : later) {
    for (Slot* slot : {&operation.guard, &operation.a, &operation.b, &operation.c})
      *slot = *slot == value ? destination : *slot;
  }
  for (Assignment& assignment : assignments_)
    assignment.second = assignment.second == value ? destination : assignment.second;
  return true;
}

void Builder::finish_instruction() {
  std::vector<Operation>& operations = program_.operations;
  for (std::size_t index = assignments_.size(); index-- > 0;) {
    if (write_directly(assignments_[index].first, assignments_[index].second))
      assignments_.erase(assignments_.begin() + static_cast<std::ptrdiff_t>(index));
  }
  const auto copy_if_overwritten = [&](Slot& slot) {
    if (assignments_.size() > 1 && std::ranges::count(assignments_, slot, &Assignment::first) > 0)
      slot = append({.a = slot});
  };
  copy_if_overwritten(current_.guard);
  for (auto& assignment : assignments_) copy_if_overwritten(assignment.second);
  for (const auto& [destination, value] : assignments_)
    operations.push_back(add_guard({.result = destination, .a = value}));
}

Slot Builder::make_constant(std::uint32_t value) {
  const std::size_t slot = kZero + program_.constants.size();
  if (slot >= slots::kNone) fail("the kernel has more than {} distinct constants", program_.constants.size());
  const auto [entry, is_new] = constant_slots_.try_emplace(value, static_cast<Slot>(slot));
  if (is_new) program_.constants.push_back(value);
  return entry->second;
}

std::optional<std::uint32_t> Builder::get_constant(Slot slot) const {
  return slot >= kZero ? std::optional(program_.constants[slot - kZero]) : std::nullopt;
}

std::uint32_t Builder::add_cause(const std::string& cause) {
  const auto [entry, is_new] = cause_indices_.try_emplace(cause, program_.causes.size());
  if (is_new) program_.causes.push_back(cause);
  return entry->second;
}

Slot Builder::make_unknown(const std::string& cause) {
  return append({.code = Code::unknown, .cause = add_cause(cause)});
}

std::optional<Slot> Builder::simplify(Code code, Slot a, Slot b, Slot c) {
  switch (code) {
    case Code::add:
    case Code::bit_or:
      if ((a == kZero) + (b == kZero) + (c == kZero) == 2)
        return std::min({a, b, c}) < kZero ? std::min({a, b, c}) : std::max({a, b, c});
      return {};
    case Code::multiply_add:
      if (a == kZero || b == kZero) return c;
      if (b == kOne) return compute(Code::add, a, c);
      return {};
    case Code::multiply_high:
    case Code::multiply_high_signed:
    case Code::bit_and: return a == kZero || b == kZero ? std::optional(kZero) : std::nullopt;
    case Code::shift_left:
    case Code::shift_right:
      if (get_constant(b) >= 32U) return kZero;
      [[fallthrough]];
    case Code::shift_right_signed: return a == kZero || b == kZero ? std::optional(a) : std::nullopt;
    case Code::select:
      if (const auto condition = get_constant(a)) return *condition != 0 ? b : c;
      return b == c ? std::optional(b) : std::nullopt;
    default: return {};
  }
}

Slot Builder::compute(Code code, Slot a, Slot b, Slot c, std::uint32_t parameter) {
  if (std::min({a, b, c}) >= kZero)
    return make_constant(evaluate(code, *get_constant(a), *get_constant(b), *get_constant(c), parameter));
  if (const auto simpler = simplify(code, a, b, c)) return *simpler;
  return append({.code = code, .a = a, .b = b, .c = c, .parameter = parameter});
}

Slot Builder::append(Operation operation) {
  if (next_temporary_ == slots::kFirstRegister) throw Unmodelled();
  operation.result = next_temporary_++;
  operation.instruction_index = current_.instruction_index;
  program_.operations.push_back(operation);
  return operation.result;
}

Operation Builder::add_guard(Operation operation) const {
  operation.guard = current_.guard;
  operation.is_guard_negated = current_.is_guard_negated;
  operation.instruction_index = current_.instruction_index;
  return operation;
}

Slot Builder::add_result(Operation operation) { return append(add_guard(operation)); }

std::size_t Builder::add_effect(Operation operation, Slot condition) {
  operation = add_guard(operation);
  if (condition != kOne) {
    operation.guard =
        logical_and(condition, operation.is_guard_negated ? logical_not(operation.guard) : operation.guard);
    operation.is_guard_negated = false;
  }
  program_.operations.push_back(operation);
  return program_.operations.size() - 1;
}

void Builder::assign(Slot destination, Slot value) {
  if (destination < slots::kThreadIndex) assignments_.emplace_back(destination, value);
}

void Builder::assign(WideValue destination, WideValue value) {
  assign(destination.low, value.low);
  assign(destination.high, value.high);
}

Slot Builder::extend(Slot value, Slot bit_count, bool is_signed) {
  const Slot width = select(compare(bit_count, kLess, make_constant(32)), bit_count, make_constant(32));
  const Slot unused = compute(Code::add, negate(width), make_constant(32));
  return compute(is_signed ? Code::shift_right_signed : Code::shift_right,
                 compute(Code::shift_left, value, unused), unused);
}

WideValue Builder::widen(Slot value, bool is_signed) {
  return {value, is_signed ? shift(Code::shift_right_signed, value, 31) : kZero};
}

Sum Builder::add_with_carry(std::span<const Slot> terms) {
  Sum sum{kZero, kZero};
  for (const Slot term : terms) {
    const bool can_wrap = sum.value != kZero && term != kZero;
    sum.value = compute(Code::add, sum.value, term);
    if (can_wrap) sum.carry = compute(Code::add, sum.carry, compare(sum.value, kLess, term));
  }
  return sum;
}

WideValue Builder::add_wide(WideValue a, WideValue b, Slot carry_in, Slot* carry) {
  const Sum low = add_with_carry(std::array{a.low, b.low, carry_in});
  if (!carry) return {low.value, compute(Code::add, a.high, b.high, low.carry)};
  const Sum high = add_with_carry(std::array{a.high, b.high, low.carry});
  *carry = high.carry;
  return {low.value, high.value};
}

// A count of 32 or more shifts every bit out, and so does a negative one, which wraps.

WideValue Builder::shift_wide_left(WideValue value, Slot count) {
  if (const std::uint32_t bit_count = get_constant(count).value_or(0); bit_count > 0 && bit_count < 32)
    return {compute(Code::shift_left, value.low, count),
            compute(Code::shift_left_high, value.high, value.low, kZero, bit_count)};
  const Slot complement = compute(Code::add, negate(count), make_constant(32));
  const Slot high = compute(Code::bit_or, compute(Code::shift_left, value.high, count),
                            compute(Code::shift_right, value.low, complement),
                            compute(Code::shift_left, value.low, negate(complement)));
  return {compute(Code::shift_left, value.low, count), high};
}

WideValue Builder::shift_wide_right(WideValue value, Slot count, bool is_signed) {
  const Code code = is_signed ? Code::shift_right_signed : Code::shift_right;
  const Slot complement = compute(Code::add, negate(count), make_constant(32));
  const Slot near = compute(Code::bit_or, compute(Code::shift_right, value.low, count),
                            compute(Code::shift_left, value.high, complement));
  const Slot low =
      select(compare(count, kLess, make_constant(32)), near, compute(code, value.high, negate(complement)));
  return {low, compute(code, value.high, count)};
}

}  // namespace lanescope::sass
