#pragma once

#include "core/expr/source/datum.hpp"

namespace lanescope::source {

/// Owns the scopes and variables of a run, and keeps a journal of writes so that they can be undone. That is
/// how a branch on an unknown condition is run to find what it may assign.
class Memory {
 public:
  struct Write {
    Variable* variable;
    Datum old_value;
    bool was_bound;
    bool was_known;
  };

  /// A point that `release` returns to.
  struct Checkpoint {
    std::size_t write_count;
    std::size_t scope_count;
    std::size_t variable_count;
  };

  Scope& make_scope(Scope::Kind kind, Scope* parent);
  /// A new, unbound variable that hides any other of its name in the scope.
  Variable& declare(Scope& scope, std::string_view name);
  /// The scope's own variable of this name, which is declared if there is none.
  Variable& get_or_declare(Scope& scope, std::string_view name);
  Datum make_list(Datum sequence);

  void write(Variable& variable, Datum value);
  const std::vector<Write>& get_journal() const { return journal_; }
  /// Undoes all writes but the first `write_count`.
  void undo(std::size_t write_count);

  Checkpoint get_checkpoint() const { return {journal_.size(), scopes_.size(), variables_.size()}; }
  /// Undoes the later writes, and frees the later scopes and variables.
  void release(const Checkpoint& checkpoint);

 private:
  std::deque<Scope> scopes_;
  std::deque<Variable> variables_;
  std::vector<Write> journal_;
  /// What each variable's declaration replaced in its scope.
  std::vector<std::tuple<Scope*, std::string_view, Variable*>> declarations_;
};

/// A bound variable of the scope or of its bases.
Variable* find_member(const Scope& scope, std::string_view name, int depth = 0);

}  // namespace lanescope::source
