#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"
#include "core/expr/source/preprocessor.hpp"

namespace lanescope::source {
namespace {

void set_spans(Expression& expression, Span span) {
  expression.span = span;
  for (Expression& operand : expression.operands) set_spans(operand, span);
}

}  // namespace

Variable* Interpreter::find_variable(std::string_view name, Scope& scope) const {
  for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    // A Python method does not see its class's names.
    if (is_python_ && outer != &scope && outer->kind == Scope::Kind::structure) continue;
    if (Variable* variable = find_member(*outer, name)) return variable;
  }
  return nullptr;
}

std::optional<Datum> Interpreter::find_definition(const std::string& name, Span span) {
  const auto found = definitions_.find(name);
  if (found == definitions_.end() || found->second == kUndefinedMacro ||
      !definitions_in_progress_.insert(name).second)
    return {};
  module_.used_definitions.insert(name);
  Datum value;
  try {
    if (!parsed_definitions_.contains(name)) {
      Expression expression = is_python_ ? parse_python_expression(found->second, module_)
                                         : parse_cpp_expression(tokenize_cpp(found->second), module_);
      set_spans(expression, span);
      parsed_definitions_.emplace(name, std::move(expression));
    }
    value = evaluate(parsed_definitions_.at(name), globals_);
  } catch (const Error& error) {
    value = make_unknown(fmt::format("in the definition of {}, {}", name, error.what()), span, name);
  }
  definitions_in_progress_.erase(name);
  return value;
}

void Interpreter::store(Variable& variable, Datum value, Span span) {
  if (variable.is_aliased) value = make_unknown("its address is taken", span);
  if (const UnknownPointer unknown = find_unknown(value); unknown && variable.scope) {
    // A definition stands for a name's first value. A later one is named with its line.
    const std::string with_line = fmt::format("{}@{}", variable.name, get_line(span.begin));
    std::optional<Datum> defined = find_definition(with_line, span);
    if (!defined && !variable.was_known) defined = find_definition(variable.name, span);
    const bool may_be_layout =
        unknown->may_be_layout || (variable.is_bound && is_layout_like(variable.value));
    if (defined) {
      value = std::move(*defined);
    } else if ((value.get_unknown() && unknown->name.empty()) || may_be_layout != unknown->may_be_layout) {
      value = make_unknown(unknown->reason, unknown->span,
                           !unknown->name.empty() ? unknown->name
                           : variable.was_known   ? with_line
                                                  : variable.name,
                           may_be_layout);
    }
  }
  if (variable.type && !find_unknown(value)) {
    try {
      value = construct({*variable.type}, {{value, "", span}}, span);
    } catch (const Error& error) {
      value = make_unknown(error.what(), span);
    } catch (const UnknownOperand& operand) {
      value = {operand.cause};
    }
  }
  variable.latest_assignment = span.begin;
  variable.max_assignment = std::max(variable.max_assignment, span.begin);
  memory_.write(variable, std::move(value));
}

Datum Interpreter::apply_definition(Variable& variable, Datum value, Span span) {
  if (definitions_.empty() || find_unknown(value)) return value;
  const std::string with_line = fmt::format("{}@{}", variable.name, get_line(span.begin));
  if (std::optional<Datum> defined = find_definition(with_line, span)) return std::move(*defined);
  if (!variable.was_known && !variable.first_assignment) variable.first_assignment = span.begin;
  if (!frame_.is_recorded || variable.first_assignment != span.begin || !definitions_.contains(variable.name))
    return value;
  const bool is_plain =
      value.get_if<Integer>() || value.get_if<Sequence>() || value.get_if<List>() || value.get_if<Symbol>();
  const std::optional<Datum> defined = is_plain ? find_definition(variable.name, span) : std::nullopt;
  try {
    if (!defined || is_true(apply_binary("==", value, *defined, is_python_))) return value;
  } catch (const Error&) {
    // Values that cannot be compared are not known to agree.
  } catch (const UnknownOperand&) {
    return value;
  }
  variable.was_known = true;
  return make_unknown(fmt::format("'{}' is assigned a value other than its definition, {}", variable.name,
                                  definitions_.at(variable.name)),
                      span, with_line);
}

Scope* Interpreter::get_object(const Expression& expression, Scope& scope) {
  const Datum base = evaluate(expression, scope);
  if (const auto* object = base.get_if<Scope*>()) return *object;
  const std::string path = format_path(expression);
  if (!base.get_if<Symbol>() || path.empty() || expression.kind == Expression::Kind::call) return nullptr;
  // An object from outside the text, such as `self` in an excerpt, is known by what is assigned to it.
  Scope& object = memory_.make_scope(Scope::Kind::object, nullptr);
  object.prefix = path;
  object.index = 0;
  object.has_unknown_base = true;
  const bool is_recorded = std::exchange(frame_.is_recorded, false);
  assign(expression, {&object}, scope, expression.span);
  frame_.is_recorded = is_recorded;
  return &object;
}

Variable* Interpreter::find_root_variable(const Expression& expression, Scope& scope) const {
  if (expression.kind == Expression::Kind::name) return find_variable(expression.text, scope);
  if (expression.kind == Expression::Kind::attribute &&
      expression.operands[0].kind == Expression::Kind::name) {
    const Variable* owner = find_variable(expression.operands[0].text, scope);
    const Scope* members = expression.operands[0].text == "::"      ? &globals_
                           : owner && owner->value.get_if<Scope*>() ? *owner->value.get_if<Scope*>()
                                                                    : nullptr;
    if (members) return find_member(*members, expression.text);
  }
  // `get<0>(shape) = 4` assigns a part of its argument.
  if (expression.kind == Expression::Kind::call && expression.operands.size() == 2 &&
      expression.operands[0].kind == Expression::Kind::instantiation)
    return find_root_variable(expression.operands[1], scope);
  const bool is_part =
      expression.kind == Expression::Kind::attribute || expression.kind == Expression::Kind::subscript;
  return is_part ? find_root_variable(expression.operands[0], scope) : nullptr;
}

void Interpreter::assign(const Expression& target, Datum value, Scope& scope, Span span) {
  using Kind = Expression::Kind;
  Variable* variable = nullptr;
  if (target.kind == Kind::tuple || target.kind == Kind::list) return unpack(target, value, scope, span);
  if (target.kind == Kind::name) {
    variable = is_python_ ? nullptr : find_variable(target.text, scope);
    if (!variable) variable = &memory_.get_or_declare(scope, target.text);
    if (is_python_) variable->is_constant = false;
  } else if (Scope* object = target.kind == Kind::attribute && is_python_
                                 ? get_object(target.operands[0], scope)
                                 : nullptr) {
    variable = &memory_.get_or_declare(*object, target.text);
    variable->is_constant = false;
  } else {
    return assign_item(target, value, scope, span);
  }
  store(*variable, apply_definition(*variable, std::move(value), span), span);
  record(format_path(target), span, variable->value, is_layout_like(variable->value));
}

void Interpreter::assign_item(const Expression& target, const Datum& value, Scope& scope, Span span) {
  std::vector<Datum> operands;
  for (const Expression& operand : target.operands) operands.push_back(evaluate(operand, scope));
  const auto cause = std::make_shared<const Unknown>("this assignment is not evaluated", span);
  if (!is_python_) {
    // Writing an element leaves the layout of an array or a tensor as it is.
    Variable* variable = find_root_variable(target, scope);
    if (variable && (!variable->value.get_value() || target.kind == Expression::Kind::call))
      invalidate_variable(*variable, cause);
    // Such as std::tie(a, b).
    for (const Expression& operand :
         std::span(target.operands)
             .first(target.kind == Expression::Kind::call ? target.operands.size() : 0)) {
      if (Variable* tied = find_root_variable(operand, scope)) invalidate_variable(*tied, cause);
    }
    if (target.kind == Expression::Kind::conditional) {
      for (const Expression& arm : std::span(target.operands).subspan(1)) assign(arm, {cause}, scope, span);
    }
    return;
  }
  if (is_layout_like(value) && (operands.empty() || !is_layout_like(operands[0])))
    record(text_.substr(target.span.begin, std::min<std::size_t>(target.span.end - target.span.begin, 80)),
           span, value, !value.get_unknown() || !frame_.definition);
  const List* list = target.kind == Expression::Kind::subscript ? operands[0].get_if<List>() : nullptr;
  if (!list) return;
  const auto* items = list->variable->value.get_if<Sequence>();
  const auto* index = operands[1].get_if<Integer>();
  if (!items || !index || index->value >= std::ssize(items->items) ||
      index->value < -std::ssize(items->items) || value.get_if<List>())
    return memory_.write(*list->variable, {cause});
  Sequence changed = *items;
  count_step(std::ssize(changed.items));
  changed.items[index->value < 0 ? index->value + std::ssize(changed.items) : index->value] = value;
  memory_.write(*list->variable, {std::move(changed)});
}

void Interpreter::unpack(const Expression& target, const Datum& value, Scope& scope, Span span) {
  const std::vector<Expression>& names = target.operands;
  const auto star = static_cast<std::size_t>(
      std::ranges::find(names, Expression::Kind::starred, &Expression::kind) - names.begin());
  std::vector<Datum> items;
  try {
    items = require_items(value);
    if (star < names.size() && items.size() + 1 >= names.size()) {
      const auto begin = items.begin() + static_cast<std::ptrdiff_t>(star);
      const auto end = items.end() - static_cast<std::ptrdiff_t>(names.size() - star - 1);
      const Datum rest = memory_.make_list({Sequence{{begin, end}}});
      items.insert(items.erase(begin, end), rest);
    }
    if (items.size() != names.size())
      fail("{} values are unpacked into {} names", items.size(), names.size());
  } catch (const Error& error) {
    items.assign(names.size(), make_unknown(error.what(), span));
  } catch (const UnknownOperand& operand) {
    items.assign(names.size(), {operand.cause});
  }
  for (std::size_t i = 0; i < names.size(); ++i)
    assign(i == star ? names[i].operands[0] : names[i], items[i], scope, span);
}

void Interpreter::invalidate_variable(Variable& variable, const UnknownPointer& cause) {
  const auto* integer = variable.value.get_if<Integer>();
  if (!variable.is_bound || variable.is_constant || variable.value.get_unknown() ||
      (integer && integer->is_static))
    return;
  if (!is_python_ && !integer && !variable.value.get_if<double>() && !variable.value.get_if<Sequence>())
    return;
  // A definition may say again what the value is.
  variable.was_known &= !is_python_ || !variable.scope || variable.scope->kind != Scope::Kind::object;
  store(variable, {cause}, cause->span);
  if (variable.scope) record(variable.name, cause->span, variable.value, false);
}

void Interpreter::invalidate_scope(Scope& scope, const UnknownPointer& cause) {
  std::vector<Variable*> variables;
  for (const auto& variable : scope.variables) variables.push_back(variable.second);
  count_step(std::ssize(variables));
  for (Variable* variable : variables) {
    const Datum& value = variable->value;
    if (!value.get_if<Callable>() && !value.get_if<Symbol>() && !value.get_if<Scope*>())
      invalidate_variable(*variable, cause);
  }
}

void Interpreter::invalidate(const Datum& value, const UnknownPointer& cause, int depth) {
  count_step();
  if (depth > 4) return;
  if (const auto* sequence = value.get_if<Sequence>()) {
    for (const Datum& item : sequence->items) invalidate(item, cause, depth + 1);
  } else if (const auto* list = value.get_if<List>()) {
    const Datum items = list->variable->value;
    memory_.write(*list->variable, {cause});
    invalidate(items, cause, depth + 1);
  } else if (const auto* object = value.get_if<Scope*>(); object && (*object)->kind == Scope::Kind::object) {
    std::vector<Variable*> fields;
    for (const auto& field : (*object)->variables) fields.push_back(field.second);
    for (Variable* field : fields) invalidate_variable(*field, cause);
  } else if (const auto* callable = value.get_if<Callable>();
             callable && callable->definitions[0]->kind == Definition::Kind::function &&
             may_have_side_effects(value)) {
    // The function may be called any number of times, with any arguments.
    const bool is_recorded = std::exchange(frame_.is_recorded, false);
    const Callable function = *callable;
    const Arguments arguments(function.definitions[0]->parameters.size() -
                                  std::min(function.definitions[0]->parameters.size(),
                                           is_python_ ? function.bound_arguments.size() : 0),
                              {{cause}});
    run_unknown_loop(cause, cause->span, [&] {
      call_function(function, &arguments, cause->span);
      return Flow::next;
    });
    frame_.is_recorded = is_recorded;
  }
}

}  // namespace lanescope::source
