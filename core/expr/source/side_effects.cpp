#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {

/// A Python function changes nothing outside itself unless it declares an outer name, or can reach a list or
/// an object through the names that it mentions.
class Interpreter::SideEffectSearch {
 public:
  explicit SideEffectSearch(Interpreter& interpreter) : interpreter_(interpreter) {}

  bool search(const Datum& value) {
    const auto search_item = [&](const Datum& item) { return search(item); };
    if (const auto* sequence = value.get_if<Sequence>())
      return std::ranges::any_of(sequence->items, search_item);
    if (const auto* callable = value.get_if<Callable>())
      return std::ranges::any_of(callable->bound_arguments, search_item) ||
             search(*callable->definitions[0], *callable->closure);
    return value.get_if<List>() || value.get_if<Scope*>() || value.get_if<Method>();
  }

 private:
  bool search(const Definition& definition, Scope& closure) {
    constexpr std::size_t kMaxFunctions = 64;
    if (!visited_.emplace(&definition, &closure).second) return false;
    const auto has_mutable_default = [&](const Parameter& parameter) {
      const auto value = interpreter_.default_values_.find(&parameter);
      return value != interpreter_.default_values_.end()
                 ? search(value->second)
                 : parameter.default_value && search(*parameter.default_value, closure);
    };
    return visited_.size() > kMaxFunctions ||
           std::ranges::any_of(definition.parameters, has_mutable_default) ||
           search(definition.body, closure);
  }

  bool search(const Block& block, Scope& closure) {
    return std::ranges::any_of(block, [&](const Statement& statement) {
      return statement.kind == Statement::Kind::outer_name ||
             (statement.definition && search(*statement.definition, closure)) ||
             std::ranges::any_of(statement.expressions,
                                 [&](const Expression& node) { return search(node, closure); }) ||
             std::ranges::any_of(statement.blocks,
                                 [&](const Block& inner) { return search(inner, closure); });
    });
  }

  bool search(const Expression& expression, Scope& closure) {
    if (expression.operands.empty() && !expression.definition) {
      interpreter_.count_step();
      const Variable* variable = interpreter_.find_variable(expression.text, closure);
      return variable && search(variable->value);
    }
    return (expression.definition && search(*expression.definition, closure)) ||
           std::ranges::any_of(expression.operands,
                               [&](const Expression& operand) { return search(operand, closure); });
  }

  Interpreter& interpreter_;
  std::set<std::pair<const Definition*, const Scope*>> visited_;
};

bool Interpreter::may_have_side_effects(const Datum& function) {
  return !is_python_ || SideEffectSearch(*this).search(function);
}

}  // namespace lanescope::source
