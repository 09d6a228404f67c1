#include "core/expr/source/memory.hpp"

namespace lanescope::source {

Scope& Memory::make_scope(Scope::Kind kind, Scope* parent) {
  return scopes_.emplace_back(kind, parent, scopes_.size());
}

Variable& Memory::declare(Scope& scope, std::string_view name) {
  Variable& variable = variables_.emplace_back();
  variable.name = scope.prefix.empty() ? std::string(name) : fmt::format("{}.{}", scope.prefix, name);
  variable.scope = &scope;
  declarations_.emplace_back(&scope, name, std::exchange(scope.variables[name], &variable));
  return variable;
}

Variable& Memory::get_or_declare(Scope& scope, std::string_view name) {
  const auto found = scope.variables.find(name);
  return found != scope.variables.end() ? *found->second : declare(scope, name);
}

Datum Memory::make_list(Datum sequence) {
  declarations_.emplace_back();
  return {List{&variables_.emplace_back(std::move(sequence), true, true)}};
}

void Memory::write(Variable& variable, Datum value) {
  const bool is_known = !value.get_unknown() && !(value.get_if<Symbol>() && find_unknown(value));
  journal_.push_back(
      {&variable, std::exchange(variable.value, std::move(value)), variable.is_bound, variable.was_known});
  variable.is_bound = true;
  variable.was_known |= is_known;
}

void Memory::undo(std::size_t write_count) {
  for (; journal_.size() > write_count; journal_.pop_back()) {
    auto& [variable, old_value, was_bound, was_known] = journal_.back();
    variable->value = std::move(old_value);
    variable->is_bound = was_bound;
    variable->was_known = was_known;
  }
}

void Memory::release(const Checkpoint& checkpoint) {
  undo(checkpoint.write_count);
  for (; variables_.size() > checkpoint.variable_count; variables_.pop_back(), declarations_.pop_back()) {
    const auto& [scope, name, hidden] = declarations_.back();
    if (scope == nullptr) continue;
    hidden ? static_cast<void>(scope->variables[name] = hidden)
           : static_cast<void>(scope->variables.erase(name));
  }
  scopes_.resize(checkpoint.scope_count);
}

Variable* find_member(const Scope& scope, std::string_view name, int depth) {
  constexpr int kMaxBaseDepth = 6;
  if (const auto found = scope.variables.find(name);
      found != scope.variables.end() && found->second->is_bound)
    return found->second;
  for (const Scope* base : scope.bases) {
    if (Variable* inherited = depth < kMaxBaseDepth ? find_member(*base, name, depth + 1) : nullptr)
      return inherited;
  }
  return nullptr;
}

}  // namespace lanescope::source
