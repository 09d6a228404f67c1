#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {
namespace {

std::string_view get_decorator_name(const Expression& decorator) {
  return decorator.kind == Expression::Kind::call ? decorator.operands[0].text : decorator.text;
}

bool is_decorated(const Definition& definition, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(definition.decorators, [&](const Expression& node) {
    return is_one_of(get_decorator_name(node), names);
  });
}

/// Fails unless every decorator leaves the result of a call as it is.
void check_decorators(const Definition& definition) {
  for (const Expression& decorator : definition.decorators) {
    if (!is_one_of(
            get_decorator_name(decorator),
            {"jit", "kernel", "constexpr_function", "dsl_user_op", "staticmethod", "classmethod", "property",
             "cached_property", "cache", "lru_cache", "dataclass", "aggregate", "no_grad", "override"}))
      fail("the decorator '{}' of {} is not evaluated", get_decorator_name(decorator), definition.name);
  }
}

void collect_attribute_targets(const Expression& target, std::vector<const Expression*>& targets) {
  if (target.kind == Expression::Kind::attribute && target.operands[0].text == "self")
    targets.push_back(&target);
  if (target.kind != Expression::Kind::tuple && target.kind != Expression::Kind::list) return;
  for (const Expression& item : target.operands) collect_attribute_targets(item, targets);
}

/// The `self.x` that a block assigns.
void collect_attribute_targets(const Block& block, std::vector<const Expression*>& targets) {
  for (const Statement& statement : block) {
    for (const Expression& expression : statement.expressions) {
      const bool is_target =
          statement.kind == Statement::Kind::assignment && &expression != statement.expressions.data();
      if (is_target) collect_attribute_targets(expression, targets);
      if (expression.kind == Expression::Kind::assignment && !expression.operands.empty())
        collect_attribute_targets(expression.operands[0], targets);
    }
    for (const Block& inner : statement.blocks) collect_attribute_targets(inner, targets);
  }
}

}  // namespace

void Interpreter::define(const Statement& statement, Scope& scope) {
  const Definition& definition = *statement.definition;
  Variable& variable = memory_.get_or_declare(scope, definition.name);
  if (definition.kind == Definition::Kind::structure && !definition.is_template) {
    Scope& members = memory_.make_scope(Scope::Kind::structure, &scope);
    if (!is_python_) memory_.write(variable, {&members});
    Datum type = run_structure(definition, members);
    if (definition.name.empty()) scope.bases.push_back(&members);
    return memory_.write(variable, std::move(type));
  }
  Callable callable{{}, &scope};
  if (!is_python_ && variable.is_bound) {
    if (variable.value.get_if<Callable>()) callable = *variable.value.get_if<Callable>();
    count_step(std::ssize(callable.definitions));
  }
  callable.definitions.push_back(&definition);
  // An earlier overload or the primary template may be under an unknown condition.
  if (is_python_ || !variable.is_bound || !variable.value.get_unknown())
    memory_.write(variable, {std::move(callable)});
  for (const Parameter& parameter : definition.parameters) {
    if (is_python_ && parameter.default_value)
      default_values_[&parameter] = evaluate(*parameter.default_value, scope);
  }
  if (frame_.is_recorded) pending_.push_back({&definition, &scope, condition_});
}

Datum Interpreter::evaluate_call(const Expression& expression, Scope& scope) {
  const Expression& callee_node = expression.operands[0];
  const auto argument_nodes = std::span(expression.operands).subspan(1);
  if (expression.kind == Expression::Kind::call && argument_nodes.empty() && !definitions_.empty()) {
    if (std::optional<Datum> defined = find_definition(format_path(expression), expression.span))
      return std::move(*defined);
  }
  Datum callee = evaluate(callee_node, scope);
  // The name of an atom is also that of its template.
  if (expression.kind == Expression::Kind::instantiation && callee.get_value())
    callee = {Symbol{format_path(callee_node), callee_node.span}};
  const auto* symbol = callee.get_if<Symbol>();
  const bool is_unevaluated = symbol && !is_python_ && is_one_of(symbol->path, {"decltype", "sizeof"});
  const std::size_t write_count = memory_.get_journal().size();
  const Arguments arguments = evaluate_arguments(argument_nodes, scope);
  if (is_unevaluated) memory_.undo(write_count);

  if (const auto* callable = callee.get_if<Callable>()) {
    const bool is_function = callable->definitions[0]->kind == Definition::Kind::function;
    if (expression.kind == Expression::Kind::instantiation) {
      Callable bound = *callable;
      for (const Argument& argument : arguments) bound.bound_arguments.push_back(argument.value);
      return is_function ? Datum{std::move(bound)}
                         : instantiate(*callable, bound.bound_arguments, expression.span);
    }
    if (!is_function || callable->definitions.size() > 1)
      return call_unknown(expression, callee, arguments, scope);
    std::vector<Variable*> referents;
    for (const Expression& node : argument_nodes)
      referents.push_back(
          is_python_ || node.kind != Expression::Kind::name ? nullptr : find_variable(node.text, scope));
    return call_function(*callable, &arguments, expression.span, referents);
  }
  if (const auto* type = callee.get_if<Scope*>();
      type && is_python_ && (*type)->kind == Scope::Kind::structure)
    return make_object(**type, &arguments, expression.span);
  if (const auto* method = callee.get_if<Method>();
      method && method->has_receiver && method->bound_arguments[0].get_if<List>())
    return call_list_method(*method->bound_arguments[0].get_if<List>()->variable, method->name, arguments);
  if (!is_python_ && expression.kind != Expression::Kind::instantiation && !callee.get_if<Method>()) {
    const bool is_type = symbol ? !get_constant_name(*symbol).empty() : !callee.get_unknown();
    const bool is_application =
        expression.kind == Expression::Kind::call && !arguments.empty() && is_layout_like(callee);
    if (is_type && !is_application) return construct(callee, arguments, expression.span);
  }
  const std::size_t operation_count = library_.get_operation_count();
  std::optional<Datum> result = library_.call(callee, arguments, expression.kind, expression.span);
  // An operation on layouts takes as long as some hundred steps.
  count_step(100 * static_cast<std::int64_t>(library_.get_operation_count() - operation_count));
  if (!result) return call_unknown(expression, callee, arguments, scope);
  const bool is_list =
      is_python_ && symbol && is_one_of(symbol->path, {"list", "sorted"}) && result->get_if<Sequence>();
  return is_list ? memory_.make_list(std::move(*result)) : std::move(*result);
}

Datum Interpreter::call_unknown(const Expression& expression, const Datum& callee, const Arguments& arguments,
                                Scope& scope) {
  const Expression& callee_node = expression.operands[0];
  const Expression& named =
      callee_node.kind == Expression::Kind::instantiation ? callee_node.operands[0] : callee_node;
  const std::string path = format_path(named);
  const std::string name = path.empty() ? std::string(named.text) : path;
  const auto effect =
      std::make_shared<const Unknown>(fmt::format("the call of '{}' may change it", name), expression.span);
  const bool is_pure = expression.kind != Expression::Kind::call ||
                       is_one_of(named.text, {"print", "printf", "isinstance", "len", "str", "repr",
                                              "hasattr", "getattr", "type"});
  if (is_python_ && is_one_of(path, {"exec", "globals"})) invalidate_scope(globals_, effect);
  if (path == "setattr" && !arguments.empty() && arguments[0].value.get_if<Scope*>())
    invalidate_scope(**arguments[0].value.get_if<Scope*>(), effect);
  for (std::size_t i = 0; i < arguments.size() && !is_pure; ++i) {
    invalidate(arguments[i].value, effect);
    // C++ may pass a variable by reference.
    Variable* variable = is_python_ ? nullptr : find_root_variable(expression.operands[i + 1], scope);
    if (variable && !variable->value.get_if<Sequence>()) invalidate_variable(*variable, effect);
  }
  if (is_python_ && named.kind == Expression::Kind::attribute && !format_path(named.operands[0]).empty() &&
      named.operands[0].kind != Expression::Kind::call)
    invalidate(evaluate(named.operands[0], scope), effect);
  if (is_python_ && named.kind == Expression::Kind::attribute &&
      format_path(named.operands[0]) == "super()") {
    if (const Variable* self = find_variable("self", scope)) invalidate(self->value, effect);
  }
  if (const auto* overloads = callee.get_if<Callable>(); overloads && !is_pure) {
    for (const Definition* overload : overloads->definitions)
      invalidate({Callable{{overload}, overloads->closure}}, effect);
  }

  const std::string lower = to_lower(named.text);
  const bool may_be_layout = lower.contains("layout") || lower.contains("swizzle") ||
                             is_layout_like(callee) || Library::makes_layout(named.text) ||
                             std::ranges::any_of(arguments, is_layout_like, &Argument::value);
  if (const Unknown* unknown = callee.get_unknown())
    return make_unknown(unknown->reason, unknown->span, unknown->name, may_be_layout);
  if (may_be_layout && !suggestions_.contains(named.text)) {
    const std::optional<std::string> similar = similar_builtin(named.text);
    suggestions_[named.text] =
        similar && *similar != named.text ? fmt::format(" (did you mean {}?)", *similar) : "";
  }
  return make_unknown(callee.get_if<Callable>()
                          ? fmt::format("which overload or deduction of '{}' applies is not evaluated", name)
                          : fmt::format("unknown operation or atom '{}'{}", name,
                                        may_be_layout ? suggestions_[named.text] : ""),
                      callee_node.span, arguments.empty() && is_python_ && !path.empty() ? path + "()" : "",
                      may_be_layout);
}

Datum Interpreter::call_list_method(Variable& list, std::string_view name, const Arguments& arguments) {
  const auto* sequence = list.value.get_if<Sequence>();
  std::vector<Datum> items = sequence ? sequence->items : std::vector<Datum>();
  count_step(std::ssize(items));
  if (sequence && name == "copy") return memory_.make_list(list.value);
  if (sequence && name == "append" && arguments.size() == 1 && items.size() < 4096) {
    items.push_back(arguments[0].value);
  } else if (sequence && name == "reverse") {
    std::ranges::reverse(items);
  } else {
    const Datum cause = sequence
                            ? make_unknown(fmt::format("the method '{}' of a list is not evaluated", name),
                                           arguments.empty() ? Span() : arguments[0].span)
                            : list.value;
    memory_.write(list, cause);
    return cause;
  }
  memory_.write(list, {Sequence{std::move(items)}});
  return {};
}

void Interpreter::bind_python_parameters(const Callable& callable, const Arguments* arguments, Scope& scope) {
  const Definition& definition = *callable.definitions[0];
  std::vector<Datum> positional = callable.bound_arguments;
  std::map<std::string_view, Datum> by_keyword;
  for (const Argument& argument : arguments ? *arguments : Arguments()) {
    argument.keyword.empty() ? positional.push_back(argument.value)
                             : static_cast<void>(by_keyword[argument.keyword] = argument.value);
  }
  auto next = positional.begin();
  for (const Parameter& parameter : definition.parameters) {
    const Datum free{Symbol{std::string(parameter.name), parameter.span, true}};
    std::optional<Datum> value;
    if (parameter.is_variadic) {
      value = parameter.is_keyword_only || !arguments
                  ? free
                  : Datum{Sequence{{std::exchange(next, positional.end()), positional.end()}}};
      if (parameter.is_keyword_only) by_keyword.clear();
    } else if (!parameter.is_keyword_only && next != positional.end()) {
      value = *next++;
    } else if (const auto keyword = by_keyword.extract(parameter.name)) {
      value = keyword.mapped();
    } else if (parameter.default_value && (arguments || !definitions_.contains(parameter.name))) {
      value = default_values_.contains(&parameter) ? default_values_[&parameter]
                                                   : evaluate(*parameter.default_value, *callable.closure);
    } else if (arguments) {
      fail("the call of {} has no argument for '{}'", definition.name, parameter.name);
    }
    store(memory_.declare(scope, parameter.name), value.value_or(free), parameter.span);
  }
  if (arguments && (next != positional.end() || !by_keyword.empty()))
    fail("{} has no parameter for an argument of this call", definition.name);
}

Datum Interpreter::call_function(const Callable& callable, const Arguments* arguments, Span span,
                                 const std::vector<Variable*>& referents) {
  const Definition& definition = *callable.definitions[0];
  const Memory::Checkpoint start = memory_.get_checkpoint();
  Scope& scope = memory_.make_scope(Scope::Kind::function, callable.closure);
  count_step(10);
  if (depth_ > 200) throw StepLimit();
  if (is_python_) {
    if (arguments) check_decorators(definition);
    bind_python_parameters(callable, arguments, scope);
  } else {
    if (arguments && definition.captures_by_value) fail("a lambda that captures by value is not evaluated");
    bind_template_parameters(definition, callable.bound_arguments, scope, !arguments);
    for (std::size_t i = 0; i < definition.parameters.size(); ++i) {
      const bool is_supplied = arguments && i < arguments->size();
      bind_cpp_parameter(definition.parameters[i], is_supplied ? &(*arguments)[i] : nullptr,
                         i < referents.size() ? referents[i] : nullptr, scope);
    }
  }
  // The results of a call count if the module itself surely makes it.
  const bool is_module_call = frame_.is_recorded && !condition_ && definitions_.empty() &&
                              (!frame_.definition || called_.contains(frame_.definition));
  if (arguments && is_module_call && is_python_) called_.insert(&definition);
  const bool is_recorded = arguments ? is_module_call && is_python_ : frame_.is_recorded;
  const Frame caller = std::exchange(frame_, {.definition = &definition, .is_recorded = is_recorded});
  const int depth = std::exchange(depth_, depth_ + 4);
  const std::size_t pending_count = pending_.size();
  if (definition.is_generator && arguments) {
    // Its body runs later, or in part.
    frame_.early_exit = std::make_shared<const Unknown>("a generator is not evaluated", span);
    frame_.early_exit_writes = memory_.get_journal().size();
  }
  const Flow flow = execute(definition.body, scope);
  if (!arguments) run_pending(pending_count);
  depth_ = depth;
  const Frame callee = std::exchange(frame_, caller);
  if (arguments && !callee.early_exit) record_final_values(start, span, true);
  if (const UnknownPointer& cause = callee.early_exit) {
    // What the function wrote after it may have returned, it may not have written.
    std::vector<Variable*> written;
    for (const Memory::Write& write : std::span(memory_.get_journal()).subspan(callee.early_exit_writes))
      written.push_back(write.variable);
    for (Variable* variable : written) {
      if (arguments && (!variable->scope || variable->scope->index < scope.index))
        invalidate_variable(*variable, cause);
    }
    return make_unknown(cause->reason, cause->span, cause->name, is_layout_like(callee.result));
  }
  if (flow == Flow::raise) fail("{} raises an exception", definition.name);
  if (flow != Flow::return_value) return {};
  if (!definition.return_type || !arguments || find_unknown(callee.result) || is_layout_like(callee.result))
    return callee.result;
  return construct(evaluate(*definition.return_type, scope), {{callee.result, "", span}}, span);
}

Datum Interpreter::make_object(Scope& type, const Arguments* arguments, Span span) {
  if (arguments) check_decorators(*type.definition);
  Scope& object = memory_.make_scope(Scope::Kind::object, nullptr);
  object.prefix = "self";
  object.bases = {&type};
  const auto call_method = [&](std::string_view name, const Arguments* method_arguments) {
    const Variable* method = find_member(type, name);
    if (!method || !method->value.get_if<Callable>()) return false;
    Callable bound = *method->value.get_if<Callable>();
    bound.bound_arguments = {{&object}};
    call_function(bound, method_arguments, span);
    return true;
  };
  if (call_method("__init__", arguments)) return {&object};
  if (arguments && type.has_unknown_base)
    fail("a base class of {} is not in the text", type.definition->name);
  if (arguments && !arguments->empty()) {
    if (!is_decorated(*type.definition, {"dataclass"}) || !type.bases.empty())
      fail("the constructor of {} is not in the text", type.definition->name);
    std::vector<std::string_view> fields;
    for (const Statement& statement : type.definition->body) {
      if (!statement.name.empty() && statement.kind != Statement::Kind::definition)
        fields.push_back(statement.name);
    }
    if (arguments->size() > fields.size()) fail("{} has {} fields", type.definition->name, fields.size());
    for (std::size_t i = 0; i < arguments->size(); ++i) {
      const Argument& argument = (*arguments)[i];
      store(memory_.get_or_declare(object, argument.keyword.empty() ? fields[i] : argument.keyword),
            argument.value, span);
    }
  }
  call_method("__post_init__", nullptr);
  return {&object};
}

void Interpreter::run_alone(const Pending& pending) {
  const Definition& definition = *pending.definition;
  Scope& closure = *pending.closure;
  if (definition.kind != Definition::Kind::function) {
    Scope& members = memory_.make_scope(Scope::Kind::structure, &closure);
    bind_template_parameters(definition, {}, members, true);
    const std::size_t pending_count = pending_.size();
    run_structure(definition, members);
    return run_pending(pending_count);
  }
  // Any other function may have run before it.
  const bool was_recorded = std::exchange(frame_.is_recorded, false);
  const auto cause = std::make_shared<const Unknown>("another function may assign it", definition.span);
  count_step(std::ssize(mutable_globals_) + std::ssize(module_.outer_names));
  for (Variable* variable : mutable_globals_) invalidate_variable(*variable, cause);
  for (const std::string_view name : module_.outer_names) {
    if (Variable* variable = find_variable(name, closure)) invalidate_variable(*variable, cause);
  }
  frame_.is_recorded = was_recorded;
  Callable callable{{&definition}, &closure};
  if (is_python_ && closure.kind == Scope::Kind::structure && !is_decorated(definition, {"staticmethod"})) {
    Scope* self = &memory_.make_scope(Scope::Kind::object, nullptr);
    self->prefix = "self";
    self->bases = {&closure};
    if (definition.name != "__init__") {
      const bool is_recorded = std::exchange(frame_.is_recorded, false);
      self = *make_object(closure, nullptr, definition.span).get_if<Scope*>();
      // Any other method may have run since.
      std::vector<const Expression*> targets;
      for (const Statement& member : closure.definition->body) {
        if (member.definition && member.name != "__init__" && member.name != "__post_init__" &&
            member.definition.get() != &definition)
          collect_attribute_targets(member.definition->body, targets);
      }
      for (const Expression* target : targets) {
        Variable& field = memory_.get_or_declare(*self, target->text);
        field.was_known = false;
        store(field,
              make_unknown(fmt::format("'{}' is assigned in another method", field.name), target->span),
              target->span);
      }
      frame_.is_recorded = is_recorded;
    }
    callable.bound_arguments = {{is_decorated(definition, {"classmethod"}) ? &closure : self}};
  }
  call_function(callable, nullptr, definition.span);
}

void Interpreter::run_pending(std::size_t first) {
  const std::vector<Pending> batch(
      pending_.begin() + static_cast<std::ptrdiff_t>(std::min(first, pending_.size())), pending_.end());
  pending_.resize(pending_.size() - batch.size());
  for (const Pending& pending : batch) {
    if (called_.contains(pending.definition)) continue;
    const std::size_t write_count = memory_.get_journal().size();
    const UnknownPointer outer_condition = std::exchange(condition_, pending.condition);
    run_limited(pending.definition->span, [&] { run_alone(pending); });
    condition_ = outer_condition;
    memory_.undo(write_count);
    if (pending.closure == &globals_ && !pending.condition)
      record_index_function(*pending.definition, globals_);
  }
}

}  // namespace lanescope::source
