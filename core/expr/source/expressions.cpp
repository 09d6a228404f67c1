#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {
namespace {

/// The items of `items[start:stop:step]`.
std::vector<Datum> slice_items(const std::vector<Datum>& items, const std::vector<Datum>& bounds) {
  const std::int64_t size = std::ssize(items);
  const std::int64_t step =
      bounds[2].get_if<None>()
          ? 1
          : std::clamp<std::int64_t>(require_integer(bounds[2]).value, -size - 1, size + 1);
  if (step == 0) fail("the step of a slice is zero");
  const std::int64_t min_index = step > 0 ? 0 : -1;
  const std::int64_t max_index = step > 0 ? size : size - 1;
  const auto get_bound = [&](const Datum& bound, bool is_start) {
    if (bound.get_if<None>()) return is_start == (step > 0) ? min_index : max_index;
    const std::int64_t index = require_integer(bound).value;
    return std::clamp(index < 0 ? index + size : index, min_index, max_index);
  };
  std::vector<Datum> result;
  const std::int64_t stop = get_bound(bounds[1], false);
  for (std::int64_t i = get_bound(bounds[0], true); step > 0 ? i < stop : i > stop; i += step)
    result.push_back(items[i]);
  return result;
}

Datum parse_string_literal(std::string_view text) {
  if (text.size() < 2 || (text[0] != '"' && text[0] != '\'') || text.contains('\\') ||
      (text.size() > 2 && text[1] == text[0]))
    fail("this string is not evaluated");
  return {Text{text.substr(1, text.size() - 2)}};
}

std::vector<Datum> take_values(Arguments arguments) {
  std::vector<Datum> values;
  for (Argument& argument : arguments) values.push_back(std::move(argument.value));
  return values;
}

}  // namespace

UnknownPointer Interpreter::test_condition(const Datum& condition, Span span, bool& truth) {
  if (UnknownPointer cause = find_unknown(condition)) return cause;
  try {
    truth = is_true(condition);
    return nullptr;
  } catch (const Error& error) {
    return std::make_shared<const Unknown>(error.what(), span);
  } catch (const UnknownOperand& operand) {
    return operand.cause;
  }
}

Datum Interpreter::evaluate(const Expression& expression, Scope& scope) {
  constexpr int kMaxEvaluationDepth = 400;
  count_step();
  if (depth_ > kMaxEvaluationDepth) throw StepLimit();
  const int depth = depth_++;
  Datum value;
  try {
    value = evaluate_or_throw(expression, scope);
  } catch (const UnknownOperand& operand) {
    value = {operand.cause};
  } catch (const Error& error) {
    value = make_unknown(error.what(), expression.span);
  }
  depth_ = depth;
  return value;
}

Datum Interpreter::evaluate_or_throw(const Expression& expression, Scope& scope) {
  using Kind = Expression::Kind;
  const std::span operands = expression.operands;
  switch (expression.kind) {
    case Kind::number: return parse_number_literal(expression.text, is_python_);
    case Kind::string: return parse_string_literal(expression.text);
    case Kind::name: return evaluate_name(expression, scope);
    case Kind::attribute: return evaluate_attribute(expression, scope);
    case Kind::call:
    case Kind::construction:
    case Kind::instantiation: return evaluate_call(expression, scope);
    case Kind::subscript: return evaluate_subscript(expression, scope);
    case Kind::unary: return evaluate_unary(expression, scope);
    case Kind::binary: return evaluate_binary(expression, scope);
    case Kind::comparison: return evaluate_comparison(expression, scope);
    case Kind::conditional: return evaluate_conditional(expression, scope);
    case Kind::assignment:
    case Kind::postfix: return evaluate_assignment(expression, scope);
    case Kind::tuple:
    case Kind::list: {
      Datum sequence = make_sequence(take_values(evaluate_arguments(operands, scope)));
      return expression.kind == Kind::list && is_python_ ? memory_.make_list(std::move(sequence)) : sequence;
    }
    case Kind::comprehension: return evaluate_comprehension(expression, scope);
    case Kind::lambda:
      if (!is_python_ && frame_.is_recorded)
        pending_.push_back({expression.definition.get(), &scope, condition_});
      return {Callable{{expression.definition.get()}, &scope}};
    case Kind::pointer_type: return Library::make_pointer(evaluate(operands[0], scope));
    case Kind::unsupported: {
      Datum result = make_unknown(fmt::format("{} is not evaluated", expression.text), expression.span);
      for (const Expression& name : operands) {
        const Variable* variable = find_variable(name.text, scope);
        if (name.kind == Kind::assignment) {
          assign({Kind::name, name.text, name.span}, result, scope, expression.span);
        } else if (variable && is_python_ &&
                   (variable->value.get_if<List>() || variable->value.get_if<Callable>())) {
          invalidate(Datum(variable->value), *result.get_if<UnknownPointer>());
        }
      }
      return result;
    }
    default: fail("this expression is not evaluated");
  }
}

Arguments Interpreter::evaluate_arguments(std::span<const Expression> operands, Scope& scope) {
  Arguments arguments;
  std::optional<Datum> unknown_items;
  for (const Expression& operand : operands) {
    const bool is_keyword = operand.kind == Expression::Kind::keyword;
    const bool is_starred = operand.kind == Expression::Kind::starred;
    Datum value = evaluate(is_keyword || is_starred ? operand.operands[0] : operand, scope);
    const Datum& items = value.get_if<List>() ? value.get_if<List>()->variable->value : value;
    if (!is_starred) {
      arguments.push_back({std::move(value), is_keyword ? operand.text : "", operand.span});
    } else if (items.get_if<Sequence>()) {
      count_step(std::ssize(require_items(items)));
      for (const Datum& item : require_items(items)) arguments.push_back({item, "", operand.span});
    } else {
      unknown_items = items;
    }
  }
  if (!unknown_items) return arguments;
  const auto cause =
      std::make_shared<const Unknown>("a call with unknown arguments may change it", operands[0].span);
  for (const Argument& argument : arguments) invalidate(argument.value, cause);
  require_items(*unknown_items);
  return arguments;
}

Datum Interpreter::evaluate_name(const Expression& expression, Scope& scope) {
  const std::string_view name = expression.text;
  if (const auto macro = module_.unknown_macros.find(name);
      macro != module_.unknown_macros.end() && !definitions_.contains(name)) {
    return make_unknown(
        fmt::format("the macro {} is defined under an #if whose condition is not known", name),
        macro->second.span, std::string(macro->second.macro.empty() ? name : macro->second.macro));
  }
  if (const Variable* variable = find_variable(name, scope)) return variable->value;
  if (name == "::") return {&globals_};
  if (std::optional<Datum> defined = find_definition(std::string(name), expression.span)) {
    Variable& variable = memory_.get_or_declare(globals_, name);
    variable.is_constant = is_python_;
    memory_.write(variable, *defined);
    return std::move(*defined);
  }
  // A member of a base class that is not in the text could have any name, but that is rarely a library's.
  return library_.resolve({std::string(name), expression.span});
}

Datum Interpreter::get_member(Scope& object, const Expression& expression) {
  const std::string_view name = expression.text;
  const std::string path =
      object.prefix.empty() ? std::string(name) : fmt::format("{}.{}", object.prefix, name);
  const Variable* member = find_member(object, name);
  if (!member || (object.kind == Scope::Kind::object && member->scope != &object)) {
    for (const std::string& spelling : {path, format_path(expression)}) {
      std::optional<Datum> defined = find_definition(spelling, expression.span);
      if (!defined) continue;
      Variable& variable = memory_.get_or_declare(object, name);
      variable.is_constant = true;
      memory_.write(variable, *defined);
      return std::move(*defined);
    }
  }
  if (!member) {
    const bool is_library = object.kind == Scope::Kind::name_space || &object == &globals_;
    return is_library ? library_.resolve({path, expression.span})
                      : Datum{Symbol{format_path(expression).empty() ? path : format_path(expression),
                                     expression.span, true}};
  }
  const auto* function = member->value.get_if<Callable>();
  if (!is_python_ || !function || member->scope->kind != Scope::Kind::structure) return member->value;
  const auto has_decorator = [&](std::string_view decorator) {
    return std::ranges::any_of(function->definitions[0]->decorators,
                               [&](const Expression& node) { return node.text.ends_with(decorator); });
  };
  Callable method = *function;
  if (has_decorator("classmethod")) {
    method.bound_arguments = {{object.kind == Scope::Kind::object ? object.bases.at(0) : &object}};
  } else if (object.kind == Scope::Kind::object && !has_decorator("staticmethod")) {
    method.bound_arguments = {{&object}};
  }
  const Arguments none;
  return has_decorator("property") ? call_function(method, &none, expression.span) : Datum{std::move(method)};
}

Datum Interpreter::evaluate_attribute(const Expression& expression, Scope& scope) {
  const Datum base = evaluate(expression.operands[0], scope);
  if (const auto* object = base.get_if<Scope*>()) return get_member(**object, expression);
  const auto* symbol = base.get_if<Symbol>();
  if (!symbol && !base.get_unknown()) return library_.get_attribute(base, expression.text, expression.span);
  const std::string path = format_path(expression);
  if (std::optional<Datum> defined = find_definition(path, expression.span)) return std::move(*defined);
  if (const Unknown* unknown = base.get_unknown()) {
    // The attribute is easier to supply than the object.
    const bool is_layout =
        unknown->may_be_layout && is_one_of(expression.text, {"layout", "outer", "inner", "type"});
    return make_unknown(unknown->reason, unknown->span,
                        path.empty() || unknown->may_be_layout ? unknown->name : path, is_layout);
  }
  if (!get_constant_name(*symbol).empty())
    return library_.get_attribute(base, expression.text, expression.span);
  Symbol member{fmt::format("{}.{}", symbol->path, expression.text), expression.span, symbol->is_free};
  if (std::optional<Datum> defined = find_definition(member.path, expression.span))
    return std::move(*defined);
  return library_.resolve(std::move(member));
}

Datum Interpreter::evaluate_unary(const Expression& expression, Scope& scope) {
  const Datum operand = evaluate(expression.operands[0], scope);
  if (expression.text == "&") {
    Variable* variable = find_root_variable(expression.operands[0], scope);
    if (variable && !variable->is_constant && !variable->value.get_value()) {
      variable->is_aliased = true;
      store(*variable, {}, expression.span);
    }
    return Library::make_pointer({});
  }
  if (expression.text == "*") fail("a value in memory is not known");
  if (UnknownPointer cause = find_unknown(operand)) return {std::move(cause)};
  return apply_unary(expression.text, operand, is_python_);
}

Datum Interpreter::evaluate_maybe(const UnknownPointer& cause, std::span<const Expression> operands,
                                  Scope& scope) {
  bool may_be_layout = false;
  for (const Expression& operand : operands) {
    run_alternatives(cause, operand.span, {[&] {
                       may_be_layout |= is_layout_like(evaluate(operand, scope));
                       return Flow::next;
                     }});
  }
  return make_unknown(cause->reason, cause->span, cause->name, may_be_layout);
}

Datum Interpreter::combine(std::string_view operation, const Datum& left, const Datum& right) {
  if (std::optional<Datum> result = Library::apply_operator(operation, left, right))
    return std::move(*result);
  for (const Datum* operand : {&left, &right}) {
    if (operand->get_if<Integer>()) continue;
    // Arithmetic gives no layout.
    if (const UnknownPointer cause = find_unknown(*operand))
      return cause->may_be_layout ? make_unknown(cause->reason, cause->span, cause->name) : Datum{cause};
  }
  Datum result = apply_binary(operation, left, right, is_python_);
  if (const auto* sequence = result.get_if<Sequence>()) count_step(std::ssize(sequence->items));
  const bool is_list = result.get_if<Sequence>() && (left.get_if<List>() || right.get_if<List>());
  return is_list ? memory_.make_list(std::move(result)) : result;
}

bool Interpreter::may_be_stream(const Expression& expression, Scope& scope) const {
  if (expression.kind == Expression::Kind::binary)
    return expression.text == ">>" && may_be_stream(expression.operands[0], scope);
  const Variable* variable = find_root_variable(expression, scope);
  return (!variable || !variable->type) && !format_path(expression).contains("Idx.");
}

Datum Interpreter::evaluate_binary(const Expression& expression, Scope& scope) {
  const std::span operands = expression.operands;
  Datum left = evaluate(operands[0], scope);
  if (expression.text == ",") return evaluate(operands[1], scope);
  if (expression.text == ">>" && !is_python_ && find_unknown(left) && may_be_stream(operands[0], scope)) {
    if (Variable* variable = find_root_variable(operands[1], scope))
      invalidate_variable(*variable,
                          std::make_shared<const Unknown>("a stream may be read into it", expression.span));
  }
  if (expression.text != "&&" && expression.text != "||")
    return combine(expression.text, left, evaluate(operands[1], scope));
  bool truth = false;
  if (const UnknownPointer cause = test_condition(left, operands[0].span, truth)) {
    // In C++ the result is a bool, which `unknown && false` decides.
    const std::size_t write_count = memory_.get_journal().size();
    const Datum right = is_python_ ? Datum{cause} : evaluate(operands[1], scope);
    const bool has_no_effect = memory_.get_journal().size() == write_count;
    memory_.undo(write_count);
    if (has_no_effect && !is_python_)
      return !test_condition(right, operands[1].span, truth) && truth == (expression.text == "||")
                 ? make_bool(truth)
                 : Datum{cause};
    return evaluate_maybe(cause, operands.subspan(1), scope);
  }
  if (truth != (expression.text == "||")) left = evaluate(operands[1], scope);
  return is_python_ ? left : make_bool(is_true(left));
}

Datum Interpreter::evaluate_comparison(const Expression& expression, Scope& scope) {
  Datum left = evaluate(expression.operands[0], scope);
  for (std::size_t i = 1; i < expression.operands.size(); ++i) {
    Datum right = evaluate(expression.operands[i].operands[0], scope);
    const Datum result = combine(expression.operands[i].text, left, right);
    if (result.get_unknown() || !is_true(result)) return result;
    left = std::move(right);
  }
  return make_bool(true);
}

Datum Interpreter::evaluate_conditional(const Expression& expression, Scope& scope) {
  const std::span operands = expression.operands;
  bool truth = false;
  if (const UnknownPointer cause = test_condition(evaluate(operands[0], scope), operands[0].span, truth))
    return evaluate_maybe(cause, operands.subspan(1), scope);
  Datum value = evaluate(operands[truth ? 1 : 2], scope);
  const auto* integer = value.get_if<Integer>();
  if (is_python_ || !integer) return value;
  // The result has the common type of both arms.
  const std::size_t write_count = memory_.get_journal().size();
  const bool is_recorded = std::exchange(frame_.is_recorded, false);
  const Datum other = depth_ < 100 && operands[truth ? 2 : 1].kind != Expression::Kind::call
                          ? evaluate(operands[truth ? 2 : 1], scope)
                          : Datum();
  frame_.is_recorded = is_recorded;
  memory_.undo(write_count);
  if (other.get_if<double>()) return {to_real(value)};
  const auto* other_integer = other.get_if<Integer>();
  if (!other_integer && integer->value < 0) fail("the type of the other arm of this condition is not known");
  if (!other_integer || (integer->type.bits == 1 && other_integer->type.bits == 1)) return value;
  return {convert_integer(value, get_common_type(integer->type, other_integer->type))};
}

Datum Interpreter::evaluate_assignment(const Expression& expression, Scope& scope) {
  const Expression& target = expression.operands[0];
  const bool is_postfix = expression.kind == Expression::Kind::postfix;
  // Python reads the target first, and C++ the right side.
  Datum old_value = expression.text != "=" && is_python_ ? evaluate(target, scope) : Datum();
  Datum value = is_postfix ? Datum{Integer{1, {32}}} : evaluate(expression.operands[1], scope);
  if (expression.text != "=") {
    if (!is_python_) old_value = evaluate(target, scope);
    try {
      value = combine(expression.text.substr(0, expression.text.size() - 1), old_value, value);
    } catch (const Error& error) {
      value = make_unknown(error.what(), expression.span);
    } catch (const UnknownOperand& operand) {
      value = {operand.cause};
    }
    if (const auto* list = old_value.get_if<List>()) {
      memory_.write(*list->variable, value.get_if<List>() ? value.get_if<List>()->variable->value : value);
      return old_value;
    }
  }
  assign(target, value, scope, expression.span);
  return is_postfix                              ? old_value
         : target.kind == Expression::Kind::name ? evaluate_name(target, scope)
                                                 : value;
}

Datum Interpreter::evaluate_subscript(const Expression& expression, Scope& scope) {
  const Datum base = evaluate(expression.operands[0], scope);
  const Expression& index = expression.operands[1];
  if (index.kind == Expression::Kind::slice) {
    const std::vector<Datum> bounds = take_values(evaluate_arguments(index.operands, scope));
    Datum items{Sequence{slice_items(require_items(base), bounds)}};
    return base.get_if<List>() ? memory_.make_list(std::move(items)) : items;
  }
  const Datum position = evaluate(index, scope);
  if (base.get_value()) return library_.get_item(*base.get_value(), position, expression.span);
  if (const UnknownPointer cause = find_unknown(base)) {
    // A subscript with None slices a tensor; any other reads an element.
    const auto* parts = position.get_if<Sequence>();
    const bool is_slice =
        parts && std::ranges::any_of(parts->items, [](const Datum& part) { return part.get_if<None>(); });
    return make_unknown(cause->reason, cause->span, cause->name, cause->may_be_layout && is_slice);
  }
  const std::vector<Datum>& items = require_items(base);
  if (const UnknownPointer cause = find_unknown(position))
    return make_unknown(cause->reason, cause->span, cause->name, std::ranges::any_of(items, is_layout_like));
  const std::int64_t i = require_integer(position).value;
  if (i >= std::ssize(items) || i < (is_python_ ? -std::ssize(items) : 0))
    fail("the index {} is outside {} items", i, items.size());
  return items[i < 0 ? i + std::ssize(items) : i];
}

Datum Interpreter::evaluate_comprehension(const Expression& expression, Scope& scope) {
  const std::span operands = expression.operands;
  const Datum iterable = evaluate(operands[2], scope);
  Scope& inner = memory_.make_scope(Scope::Kind::block, &scope);
  const auto bind_item = [&](const Datum& input) {
    const bool is_recorded = std::exchange(frame_.is_recorded, false);
    assign(operands[1], input, inner, expression.span);
    frame_.is_recorded = is_recorded;
  };
  if (const UnknownPointer cause = find_unknown(iterable)) {
    bind_item({cause});
    evaluate_maybe(cause, operands.first(1), inner);
  }
  const std::vector<Datum> inputs = require_items(iterable);
  std::vector<Datum> items;
  for (const Datum& input : inputs) {
    bind_item(input);
    if (std::ranges::all_of(operands.subspan(3),
                            [&](const Expression& test) { return is_true(evaluate(test, inner)); }))
      items.push_back(evaluate(operands[0], inner));
  }
  return memory_.make_list(make_sequence(std::move(items)));
}

}  // namespace lanescope::source
