#include <unordered_set>

#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {
namespace {

/// A loop of more iterations is treated as one of unknown length.
constexpr std::size_t kMaxIterations = 256;

/// The cause, as that of a value assigned under it.
UnknownPointer make_branch_cause(const Unknown& cause, std::string_view construct) {
  if (cause.reason.starts_with("it is assigned")) return std::make_shared<const Unknown>(cause);
  return std::make_shared<const Unknown>(
      fmt::format("it is assigned in {} whose condition is not known: {}", construct, cause.reason),
      cause.span, cause.name);
}

}  // namespace

Interpreter::Flow Interpreter::execute(const Block& block, Scope& scope) {
  for (const Statement& statement : block) {
    if (const Flow flow = execute(statement, scope); flow != Flow::next) return flow;
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::execute(const Statement& statement, Scope& scope) {
  using Kind = Statement::Kind;
  count_step();
  switch (statement.kind) {
    case Kind::expression: execute_expression(statement, scope); break;
    case Kind::assignment: {
      const Datum value = evaluate(statement.expressions[0], scope);
      for (const Expression& target : std::span(statement.expressions).subspan(1))
        assign(target, value, scope, statement.span);
      break;
    }
    case Kind::declaration: declare_variable(statement, scope); break;
    case Kind::branch: return execute_branch(statement, scope);
    case Kind::alternatives: {
      const Expression* macro = statement.expressions.empty() ? nullptr : statement.expressions.data();
      const auto cause =
          std::make_shared<const Unknown>(std::string(statement.name), macro ? macro->span : statement.span,
                                          std::string(macro ? macro->text : ""));
      for (const Block& block : statement.blocks)
        run_alternatives(cause, statement.span, {[&] { return execute(block, scope); }});
      break;
    }
    case Kind::for_each:
    case Kind::loop: return execute_loop(statement, scope);
    case Kind::scope: return execute(statement.blocks[0], memory_.make_scope(Scope::Kind::block, &scope));
    case Kind::sequence: return execute(statement.blocks[0], scope);
    case Kind::return_value: return execute_return(statement, scope);
    case Kind::break_loop: return Flow::break_loop;
    case Kind::continue_loop: return Flow::continue_loop;
    case Kind::raise: return Flow::raise;
    case Kind::definition: define(statement, scope); break;
    case Kind::name_space: {
      Variable& variable = memory_.get_or_declare(scope, statement.name);
      if (!variable.is_bound || !variable.value.get_if<Scope*>()) {
        Scope& members = memory_.make_scope(Scope::Kind::name_space, &scope);
        members.prefix = variable.name;
        memory_.write(variable, {&members});
      }
      execute(statement.blocks[0], **variable.value.get_if<Scope*>());
      break;
    }
    case Kind::use_names:
      if (const Datum names = evaluate(statement.expressions[0], scope);
          names.get_if<Scope*>() && scope.bases.size() < 8)
        scope.bases.push_back(*names.get_if<Scope*>());
      break;
    case Kind::import:
      if (statement.name == "*") {
        invalidate_scope(scope, std::make_shared<const Unknown>("the import may replace it", statement.span));
        break;
      }
      store(memory_.get_or_declare(scope, statement.name),
            {Symbol{std::string(statement.expressions[0].text), statement.span}}, statement.span);
      break;
    case Kind::outer_name:
      for (const Expression& name : statement.expressions) {
        Variable* outer =
            statement.name == "nonlocal" && scope.parent ? find_variable(name.text, *scope.parent) : nullptr;
        Variable* variable = outer ? outer : &memory_.get_or_declare(globals_, name.text);
        if (scope.kind == Scope::Kind::function) scope.variables[name.text] = variable;
      }
      break;
    case Kind::unparsed: execute_unparsed(statement, scope); break;
  }
  return Flow::next;
}

void Interpreter::execute_expression(const Statement& statement, Scope& scope) {
  const Expression& expression = statement.expressions[0];
  const Datum value = evaluate(expression, scope);
  if (expression.kind == Expression::Kind::assignment || expression.kind == Expression::Kind::postfix) return;
  const bool is_last = &statement == &module_.statements.back();
  const bool is_arithmetic =
      expression.kind == Expression::Kind::binary || expression.kind == Expression::Kind::conditional;
  if (is_last && is_arithmetic && value.get_unknown()) {
    if (IndexFunction function = make_index_function(expression, scope); !function.variables.empty())
      return record("", statement.span, {std::make_shared<const Value>(std::move(function))}, true, false);
  }
  // An unknown call for its effects, such as a copy, is no result, unless the text defines or a library makes
  // it.
  const bool is_effect = expression.kind == Expression::Kind::call &&
                         expression.operands[0].kind != Expression::Kind::call &&
                         !library_.is_function(format_path(expression.operands[0])) &&
                         !find_variable(expression.operands[0].text, scope);
  const bool is_listed =
      value.get_unknown() ? is_layout_like(value) && !is_effect && !frame_.definition : is_layout_like(value);
  const bool is_answer =
      is_last && (value.get_if<Integer>() || value.get_if<Sequence>() || (find_unknown(value) && !is_effect));
  if (is_listed || is_answer)
    record("", statement.span, value,
           is_listed || !find_unknown(value) || expression.kind == Expression::Kind::name, false);
}

Interpreter::Flow Interpreter::execute_return(const Statement& statement, Scope& scope) {
  Datum value = statement.expressions.empty() ? Datum() : evaluate(statement.expressions[0], scope);
  const std::string name(frame_.definition ? frame_.definition->name : "return");
  const UnknownPointer outer = std::exchange(condition_, condition_ ? condition_ : frame_.early_exit);
  if (name != "lambda" && !statement.expressions.empty())
    record(name, statement.span, value, is_layout_like(value));
  condition_ = outer;
  if (!frame_.early_exit || is_layout_like(value)) frame_.result = std::move(value);
  return Flow::return_value;
}

void Interpreter::execute_unparsed(const Statement& statement, Scope& scope) {
  const auto cause = std::make_shared<const Unknown>(
      fmt::format("the statement is not understood: {}", statement.name), statement.span);
  const bool has_layout = std::ranges::any_of(statement.expressions, [&](const Expression& name) {
    const Variable* variable = find_variable(name.text, scope);
    return variable ? is_layout_like(variable->value) : Library::makes_layout(name.text);
  });
  bool has_target = false;
  for (const Expression& name : statement.expressions) {
    Variable* variable = find_variable(name.text, scope);
    if (name.kind == Expression::Kind::assignment) {
      // In C++ it may be a declaration that hides an outer name, or an assignment to that name.
      if (!variable || is_python_ || variable->is_constant)
        variable = &memory_.get_or_declare(scope, name.text);
      store(*variable, make_unknown(cause->reason, cause->span, {}, has_layout), statement.span);
      record(variable->name, statement.span, variable->value, is_layout_like(variable->value));
      has_target = true;
    } else if (name.text == "return" || name.text == "goto") {
      run_alternatives(cause, statement.span, {[] { return Flow::return_value; }});
    } else if (name.text == "break" || name.text == "continue") {
      frame_.loop_exit = cause;
    } else if (variable) {
      invalidate(variable->value, cause);
      const bool is_code = variable->value.get_if<Callable>() || variable->value.get_if<Scope*>() ||
                           variable->value.get_if<Symbol>();
      if (!is_code && (is_python_ || !variable->value.get_value())) invalidate_variable(*variable, cause);
    }
  }
  if (!has_target) record("", statement.span, {cause}, has_layout && !frame_.definition, false);
}

bool Interpreter::run_alternatives(const UnknownPointer& cause, Span span,
                                   const std::vector<std::function<Flow()>>& arms) {
  const Memory::Checkpoint start = memory_.get_checkpoint();
  const UnknownPointer outer_condition = std::exchange(condition_, cause);
  std::vector<Variable*> written;
  std::unordered_map<const Variable*, bool> held_layout;
  bool may_return = false;
  for (const auto& arm : arms) {
    const std::size_t pending_count = pending_.size();
    const Flow flow = arm();
    if (frame_.is_recorded) run_pending(pending_count);
    may_return |= flow == Flow::return_value;
    if (flow == Flow::break_loop || flow == Flow::continue_loop) frame_.loop_exit = cause;
    const auto writes = std::span(memory_.get_journal()).subspan(start.write_count);
    count_step(std::ssize(writes));
    for (const Memory::Write& write : writes) {
      // A write that gave a name the user's definition is no assignment.
      if (flow == Flow::raise || (write.variable->is_constant && is_python_)) continue;
      const auto [known, is_new] = held_layout.try_emplace(write.variable);
      if (is_new) written.push_back(write.variable);
      known->second |= is_layout_like(write.variable->value);
    }
    memory_.undo(start.write_count);
    frame_.early_exit_writes = std::min(frame_.early_exit_writes, start.write_count);
  }
  condition_ = outer_condition;
  bool has_lost_value = false;
  for (Variable* variable : written) {
    if (variable->scope && variable->scope->index >= start.scope_count) continue;
    const bool was_known = variable->is_bound && !variable->value.get_unknown();
    const bool may_be_layout =
        held_layout[variable] || (variable->is_bound && is_layout_like(variable->value));
    store(*variable, make_unknown(cause->reason, cause->span, cause->name, may_be_layout), span);
    has_lost_value |= was_known && variable->value.get_unknown();
    if (variable->scope)
      record(variable->name, {span.end - 1, span.end}, variable->value, is_layout_like(variable->value));
  }
  if (may_return && !frame_.early_exit) {
    frame_.early_exit = cause;
    frame_.early_exit_writes = memory_.get_journal().size();
  }
  return has_lost_value;
}

void Interpreter::run_unknown_loop(const UnknownPointer& cause, Span span,
                                   const std::function<Flow()>& body) {
  const UnknownPointer outer_exit = frame_.loop_exit;
  // A value that one pass loses can open another branch to the next.
  while (run_alternatives(cause, span, {body})) {
  }
  frame_.loop_exit = outer_exit;
}

Interpreter::Flow Interpreter::execute_branch(const Statement& statement, Scope& scope) {
  bool truth = false;
  const UnknownPointer cause =
      test_condition(evaluate(statement.expressions[0], scope), statement.expressions[0].span, truth);
  if (!cause) return execute(statement.blocks[truth ? 0 : 1], scope);
  run_alternatives(make_branch_cause(*cause, "a branch"), statement.span,
                   {[&] { return execute(statement.blocks[0], scope); },
                    [&] { return execute(statement.blocks[1], scope); }});
  return Flow::next;
}

Interpreter::Flow Interpreter::execute_iterations(const Statement& statement, Scope& scope,
                                                  const Datum& iterable, UnknownPointer& cause) {
  const Span span = statement.expressions.back().span;
  const bool is_for_each = statement.kind == Statement::Kind::for_each;
  for (std::size_t count = 0; count <= kMaxIterations; ++count) {
    bool continues = true;
    if (is_for_each) {
      // A list is read as it is now, as the body may change it.
      const Datum& items = iterable.get_if<List>() ? iterable.get_if<List>()->variable->value : iterable;
      cause = find_unknown(items);
      if (!cause && !items.get_if<Sequence>())
        cause = std::make_shared<const Unknown>("a loop over " + describe_datum(items) + " is not evaluated",
                                                span);
      continues = !cause && count < require_items(items).size();
      if (continues)
        assign(statement.expressions[0], require_items(items)[count], scope, statement.expressions[0].span);
    } else if (count > 0 || statement.name != "do") {
      cause = test_condition(evaluate(statement.expressions[0], scope), span, continues);
    }
    if (cause || !continues) return Flow::next;
    const Flow flow = execute(statement.blocks[0], scope);
    if ((cause = std::exchange(frame_.loop_exit, nullptr)) || flow == Flow::break_loop) return Flow::next;
    if (flow == Flow::return_value || flow == Flow::raise) return flow;
    execute(statement.blocks[1], scope);
  }
  cause = std::make_shared<const Unknown>(fmt::format("at most {} iterations are followed", kMaxIterations),
                                          span);
  return Flow::next;
}

Interpreter::Flow Interpreter::execute_loop(const Statement& statement, Scope& scope) {
  const bool is_for_each = statement.kind == Statement::Kind::for_each;
  const Datum iterable = is_for_each ? evaluate(statement.expressions[1], scope) : Datum();
  const Memory::Checkpoint start = memory_.get_checkpoint();
  const UnknownPointer outer_exit = std::exchange(frame_.loop_exit, nullptr);
  UnknownPointer cause;
  const Flow flow = execute_iterations(statement, scope, iterable, cause);
  frame_.loop_exit = outer_exit;
  if (!cause) {
    record_final_values(start, statement.span, false);
    return flow;
  }
  memory_.undo(start.write_count);
  frame_.early_exit_writes = std::min(frame_.early_exit_writes, start.write_count);
  run_unknown_loop(make_branch_cause(*cause, "a loop"), statement.span, [&] {
    bool continues = true;
    if (is_for_each) {
      assign(statement.expressions[0],
             make_unknown("it is the variable of a loop", statement.expressions[0].span), scope,
             statement.expressions[0].span);
    } else {
      test_condition(evaluate(statement.expressions[0], scope), statement.span, continues);
    }
    const Flow body_flow = execute(statement.blocks[0], scope);
    execute(statement.blocks[1], scope);
    return body_flow == Flow::raise ? Flow::next : body_flow;
  });
  return Flow::next;
}

}  // namespace lanescope::source
