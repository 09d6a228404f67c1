#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {
namespace {

/// Whether values of this type are converted as numbers are.
bool is_arithmetic_type(const Datum& type) {
  const auto* symbol = type.get_if<Symbol>();
  return symbol && symbol->path != "auto" && !get_constant_name(*symbol).empty();
}

bool mentions_parameter(const Expression& expression, const std::vector<Parameter>& parameters) {
  return (expression.kind == Expression::Kind::name &&
          std::ranges::contains(parameters, expression.text, &Parameter::name)) ||
         std::ranges::any_of(expression.operands, [&](const Expression& operand) {
           return mentions_parameter(operand, parameters);
         });
}

}  // namespace

Datum Interpreter::construct(const Datum& type, const Arguments& arguments, Span span) {
  const auto* symbol = require_known(type).get_if<Symbol>();
  if (symbol && symbol->path == "auto" && arguments.size() == 1) return arguments[0].value;
  if (const std::optional<IntegerType> integer_type = symbol ? find_integer_type(*symbol) : std::nullopt;
      integer_type && arguments.size() <= 1)
    return {arguments.empty() ? Integer{0, *integer_type}
                              : convert_integer(arguments[0].value, *integer_type)};
  if (symbol && symbol->path == "double" && arguments.size() == 1) return {to_real(arguments[0].value)};
  if (const auto* members = type.get_if<Scope*>();
      members && (*members)->kind == Scope::Kind::name_space && arguments.size() == 1)
    return {require_integer(arguments[0].value)};  // An enumeration.
  // CuTe's types hold their values, and a cast of a pointer gives the type's own.
  if (arguments.empty() || (type.get_value() && type.get_value()->as<Pointer>())) return type;
  const bool is_static_type =
      type.get_value() || (type.get_if<Integer>() && type.get_if<Integer>()->is_static);
  if (is_static_type && std::ranges::all_of(arguments, is_layout_like, &Argument::value)) return type;
  return make_unknown(
      fmt::format("a conversion to {} is not evaluated", symbol ? symbol->path : describe_datum(type)), span);
}

Datum Interpreter::make_array(const Statement& statement, const Datum& type, Scope& scope) {
  std::vector<std::int64_t> extents;
  for (const Expression& extent : std::span(statement.expressions).subspan(2))
    extents.push_back(require_integer(evaluate(extent, scope)).value);
  const Expression& initializer = statement.expressions[1];
  if (statement.is_constant && extents.size() == 1 && std::ssize(initializer.operands) == extents[0] &&
      initializer.kind == Expression::Kind::list) {
    std::vector<Datum> items;
    for (const Expression& item : initializer.operands)
      items.push_back(construct(type, {{evaluate(item, scope)}}, item.span));
    return make_sequence(std::move(items));
  }
  const auto* symbol = require_known(type).get_if<Symbol>();
  if (!symbol) fail("the size of the array's elements is not known");
  return from_value({LayoutValue{Layout::row_major(IntTuple::flat(extents)),
                                 parse_element_type(get_last_parts(symbol->path))}},
                    false);
}

void Interpreter::declare_variable(const Statement& statement, Scope& scope) {
  const Expression& initializer = statement.expressions[1];
  if (Variable* referent = statement.is_reference && !statement.is_constant
                               ? find_root_variable(initializer, scope)
                               : nullptr) {
    // The referent can change through this name from now on.
    if (!referent->is_constant && !referent->value.get_value()) {
      referent->is_aliased = true;
      store(*referent, {}, statement.span);
    }
  }
  const Datum type = evaluate(statement.expressions[0], scope);
  const bool is_array = statement.expressions.size() > 2;
  const bool is_member = scope.kind == Scope::Kind::structure && !statement.is_static && !statement.is_alias;
  Datum value;
  try {
    if (is_array) {
      value = make_array(statement, type, scope);
    } else if (initializer.kind == Expression::Kind::unsupported && initializer.text.empty()) {
      value = find_unknown(type) || is_layout_like(type) || type.get_if<Sequence>() || type.get_if<Scope*>()
                  ? require_known(type)
                  : make_unknown(fmt::format("'{}' has no initializer", statement.name), statement.span);
    } else if (initializer.kind == Expression::Kind::list) {
      const Arguments arguments = evaluate_arguments(initializer.operands, scope);
      std::optional<Datum> made =
          type.get_if<Symbol>() && find_unknown(type)
              ? library_.call(type, arguments, Expression::Kind::construction, statement.span)
              : std::nullopt;
      value = made ? *made : construct(type, arguments, statement.span);
    } else {
      value = evaluate(initializer, scope);
      if (statement.is_reference && statement.is_constant) {
        const Variable* referent = find_root_variable(initializer, scope);
        if (referent && !referent->is_constant && value.get_if<Integer>())
          fail("a reference to a variable is not evaluated");
      }
      // A number takes the declared type; a class template's arguments are deduced.
      if ((value.get_if<Integer>() || value.get_if<double>()) && !is_arithmetic_type(type))
        value = construct(type, {{value}}, statement.span);
    }
    const bool is_persistent =
        is_member || (statement.is_static && !statement.is_constant) || (statement.is_shared && !is_array);
    if (is_persistent && !is_array && !is_layout_like(value))
      value = make_unknown(fmt::format("'{}' is set at run time", statement.name), statement.span);
  } catch (const Error& error) {
    value = make_unknown(error.what(), statement.span);
  } catch (const UnknownOperand& operand) {
    value = {operand.cause};
  }
  if (const Unknown* unknown = value.get_unknown(); unknown && statement.is_shared && is_array)
    value = make_unknown(unknown->reason, unknown->span, unknown->name, true);

  Variable& variable = memory_.declare(scope, statement.name);
  variable.is_constant = statement.is_constant;
  const auto* integer = value.get_if<Integer>();
  if (is_arithmetic_type(type) && !is_array) {
    variable.type = *type.get_if<Symbol>();
  } else if (!statement.is_alias && (value.get_if<double>() || (integer && !integer->is_static))) {
    variable.type = Library::get_type(value);
  }
  if (variable.type && !variable.is_constant &&
      (&scope == &globals_ || scope.kind == Scope::Kind::name_space))
    mutable_globals_.push_back(&variable);
  // `auto x = unknown; x = 3.5;` has a type that is not known.
  variable.is_aliased = statement.is_reference && !statement.is_constant && !is_layout_like(value) &&
                        !value.get_if<Scope*>() && !find_unknown(value);
  store(variable, apply_definition(variable, std::move(value), statement.span), statement.span);
  record(std::string(statement.name), statement.span, variable.value,
         is_layout_like(variable.value) &&
             (!is_array || statement.is_shared || is_member || &scope == &globals_));
}

void Interpreter::bind_cpp_parameter(const Parameter& parameter, const Argument* argument, Variable* referent,
                                     Scope& scope) {
  if (referent && parameter.is_reference && !parameter.is_constant) {
    scope.variables[parameter.name] = referent;
    return;
  }
  Datum type = parameter.type ? evaluate(*parameter.type, scope) : Datum();
  Variable* deduced = parameter.type && parameter.type->kind == Expression::Kind::name
                          ? find_member(scope, parameter.type->text)
                          : nullptr;
  if (argument && deduced && find_unknown(deduced->value) && !find_unknown(argument->value)) {
    const std::optional<Symbol> number_type = Library::get_type(argument->value);
    memory_.write(*deduced, type = number_type ? Datum{*number_type} : argument->value);
  }
  Variable& variable = memory_.declare(scope, parameter.name);
  variable.is_constant = parameter.is_constant;
  Datum value{Symbol{std::string(parameter.name), parameter.span, true}};
  if (is_arithmetic_type(type)) variable.type = *type.get_if<Symbol>();
  if (argument && !parameter.is_variadic) {
    value = argument->value;
    if (value.get_if<Integer>() && find_unknown(type)) value = {find_unknown(type)};
    if (!variable.type) variable.type = Library::get_type(value);
  } else if (parameter.default_value && !definitions_.contains(parameter.name)) {
    value = evaluate(*parameter.default_value, scope);
  } else if (!definitions_.contains(parameter.name) &&
             (type.get_value() || type.get_if<Sequence>() || type.get_if<Integer>())) {
    value = type;
  }
  store(variable, std::move(value), parameter.span);
}

void Interpreter::bind_template_parameters(const Definition& definition, const std::vector<Datum>& arguments,
                                           Scope& scope, bool is_alone) {
  for (std::size_t i = 0; i < definition.template_parameters.size(); ++i) {
    const Parameter& parameter = definition.template_parameters[i];
    Datum value{Symbol{std::string(parameter.name), parameter.span, true}};
    if (i < arguments.size() && !parameter.is_variadic) {
      value = arguments[i];
    } else if (parameter.default_value && !(is_alone && definitions_.contains(parameter.name))) {
      value = evaluate(*parameter.default_value, scope);
    }
    const Datum type = parameter.type ? evaluate(*parameter.type, scope) : Datum();
    Variable& variable = memory_.declare(scope, parameter.name);
    variable.is_constant = true;
    // In an instantiation the user's definitions do not stand for parameters that are yet to be deduced.
    variable.was_known = !is_alone && i >= arguments.size();
    if (is_arithmetic_type(type)) variable.type = *type.get_if<Symbol>();
    store(variable, std::move(value), parameter.span);
  }
}

Datum Interpreter::instantiate(const Callable& callable, const std::vector<Datum>& arguments, Span span) {
  const Definition* chosen = callable.definitions[0];
  if (!chosen->specialization.empty()) fail("the primary template of {} is not in the text", chosen->name);
  count_step(10);
  Scope* scope = &memory_.make_scope(Scope::Kind::structure, callable.closure);
  bind_template_parameters(*chosen, arguments, *scope, false);
  std::vector<Datum> complete;
  for (const Parameter& parameter : chosen->template_parameters)
    complete.push_back(scope->variables.at(parameter.name)->value);
  for (const Definition* candidate : std::span(callable.definitions).subspan(1)) {
    const std::vector<Parameter>& parameters = candidate->template_parameters;
    if (candidate->specialization.empty() || candidate->specialization.size() != complete.size())
      fail("the specializations of {} are not evaluated", chosen->name);
    std::vector<Datum> deduced(parameters.size());
    bool matches = true;
    for (std::size_t i = 0; i < complete.size() && matches; ++i) {
      const Expression& pattern = candidate->specialization[i];
      const auto parameter = static_cast<std::size_t>(
          std::ranges::find(parameters, pattern.text, &Parameter::name) - parameters.begin());
      if (pattern.kind == Expression::Kind::name && parameter < parameters.size()) {
        matches = deduced[parameter].get_if<None>() || are_equal(deduced[parameter], complete[i]);
        deduced[parameter] = complete[i];
      } else if (mentions_parameter(pattern, parameters)) {
        fail("a partial specialization of {} is not evaluated", chosen->name);
      } else {
        matches = are_equal(evaluate(pattern, *callable.closure), complete[i]);
      }
    }
    if (!matches) continue;
    if (chosen != callable.definitions[0]) fail("several specializations of {} match", chosen->name);
    chosen = candidate;
    scope = &memory_.make_scope(Scope::Kind::structure, callable.closure);
    bind_template_parameters(*chosen, deduced, *scope, false);
  }
  const bool is_recorded = std::exchange(frame_.is_recorded, false);
  Datum result = run_structure(*chosen, *scope);
  frame_.is_recorded = is_recorded;
  if (chosen->kind == Definition::Kind::structure) return result;
  const Variable* value = find_member(*scope, chosen->name);
  return value ? value->value
               : make_unknown(fmt::format("the template {} is not evaluated", chosen->name), span);
}

Datum Interpreter::run_structure(const Definition& definition, Scope& scope) {
  scope.definition = &definition;
  for (const Expression& node : definition.bases) {
    if (node.kind == Expression::Kind::keyword || node.text == "object") continue;
    const Datum base = evaluate(node, scope);
    if (base.get_if<Scope*>() && *base.get_if<Scope*>() != &scope && scope.bases.size() < 8) {
      scope.bases.push_back(*base.get_if<Scope*>());
      scope.has_unknown_base |= scope.bases.back()->has_unknown_base;
    } else {
      scope.has_unknown_base = true;
    }
  }
  execute(definition.body, scope);
  return {&scope};
}

}  // namespace lanescope::source
