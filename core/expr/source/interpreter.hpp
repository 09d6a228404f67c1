#pragma once

#include <functional>
#include <span>

#include "core/expr/program.hpp"
#include "core/expr/source/library.hpp"
#include "core/expr/source/memory.hpp"

namespace lanescope::source {

/// Runs the part of a program that can be known without running it. Evaluation never fails: what cannot be
/// evaluated is an Unknown, which spreads to all that depends on it and to nothing else.
///
/// The module runs first. Each function and template then runs by itself, with the user's definitions and its
/// defaults as its parameters, so that the layouts inside it are results too.
class Interpreter : public std::enable_shared_from_this<Interpreter> {
 public:
  Interpreter(std::string text, bool is_python, Definitions definitions,
              std::vector<std::optional<std::int64_t>> answers);

  /// Parses and runs the text.
  Program run();
  /// After `run`: an expression that may use the module's macros and functions, and the names of `program`.
  /// One of `threadIdx` is an IndexFunction.
  Value evaluate_in_module(std::string_view text, const Program& program);
  bool is_python() const { return is_python_; }

 private:
  enum class Flow : std::uint8_t { next, break_loop, continue_loop, return_value, raise };

  /// Thrown when a run has used its steps.
  struct StepLimit {};

  /// One call of a function, or the module.
  struct Frame {
    const Definition* definition = nullptr;
    Datum result;
    /// Set once the function may already have returned, with the journal's size at that time.
    UnknownPointer early_exit;
    std::size_t early_exit_writes = 0;
    /// Set if the innermost loop may have been left or continued.
    UnknownPointer loop_exit;
    /// Whether its assignments are results of the text.
    bool is_recorded = true;
  };

  struct Result {
    Span span;
    Datum value;
    /// The unknown condition that it is under, if any.
    UnknownPointer condition;
    bool is_listed = false;
    bool is_definition = true;
  };

  /// A function or a template that has yet to run by itself.
  struct Pending {
    const Definition* definition;
    Scope* closure;
    UnknownPointer condition;
  };

  // statements.cpp
  Flow execute(const Block& block, Scope& scope);
  Flow execute(const Statement& statement, Scope& scope);
  Flow execute_branch(const Statement& statement, Scope& scope);
  Flow execute_loop(const Statement& statement, Scope& scope);
  Flow execute_iterations(const Statement& statement, Scope& scope, const Datum& iterable,
                          UnknownPointer& cause);
  Flow execute_return(const Statement& statement, Scope& scope);
  void execute_expression(const Statement& statement, Scope& scope);
  void execute_unparsed(const Statement& statement, Scope& scope);
  /// Runs each arm and undoes it, then makes all that any arm wrote unknown. Returns whether a known value
  /// was lost.
  bool run_alternatives(const UnknownPointer& cause, Span span,
                        const std::vector<std::function<Flow()>>& arms);
  /// The same for a body that runs any number of times.
  void run_unknown_loop(const UnknownPointer& cause, Span span, const std::function<Flow()>& body);

  // variables.cpp
  Variable* find_variable(std::string_view name, Scope& scope) const;
  std::optional<Datum> find_definition(const std::string& name, Span span);
  /// Writes the value, or the user's definition instead of an unknown one.
  void store(Variable& variable, Datum value, Span span);
  /// The value that an assignment stores: NAME@LINE replaces it, and a definition of NAME must agree with it.
  Datum apply_definition(Variable& variable, Datum value, Span span);
  void assign(const Expression& target, Datum value, Scope& scope, Span span);
  void assign_item(const Expression& target, const Datum& value, Scope& scope, Span span);
  void unpack(const Expression& target, const Datum& value, Scope& scope, Span span);
  Scope* get_object(const Expression& expression, Scope& scope);
  /// Makes unknown what code that is not followed could change through this value.
  void invalidate(const Datum& value, const UnknownPointer& cause, int depth = 0);
  void invalidate_variable(Variable& variable, const UnknownPointer& cause);
  /// Makes the scope's own data unknown. Its functions, classes and imports stay.
  void invalidate_scope(Scope& scope, const UnknownPointer& cause);
  /// The C++ variable that an expression such as `x` or `x[i].y` is a part of.
  Variable* find_root_variable(const Expression& expression, Scope& scope) const;

  // side_effects.cpp
  class SideEffectSearch;
  /// False only if no call of the function can change a value outside it.
  bool may_have_side_effects(const Datum& function);

  // cpp_declarations.cpp
  void declare_variable(const Statement& statement, Scope& scope);
  Datum make_array(const Statement& statement, const Datum& type, Scope& scope);
  /// `type{arguments}`, `type(arguments)` or a cast.
  Datum construct(const Datum& type, const Arguments& arguments, Span span);
  void bind_cpp_parameter(const Parameter& parameter, const Argument* argument, Variable* referent,
                          Scope& scope);
  void bind_template_parameters(const Definition& definition, const std::vector<Datum>& arguments,
                                Scope& scope, bool is_alone);
  Datum instantiate(const Callable& callable, const std::vector<Datum>& arguments, Span span);
  Datum run_structure(const Definition& definition, Scope& scope);

  // expressions.cpp
  Datum evaluate(const Expression& expression, Scope& scope);
  Datum evaluate_or_throw(const Expression& expression, Scope& scope);
  Datum evaluate_name(const Expression& expression, Scope& scope);
  Datum evaluate_attribute(const Expression& expression, Scope& scope);
  Datum get_member(Scope& object, const Expression& expression);
  Datum evaluate_unary(const Expression& expression, Scope& scope);
  /// Whether the left operand of `>>` may be an input stream, which assigns the right one.
  bool may_be_stream(const Expression& expression, Scope& scope) const;
  Datum evaluate_binary(const Expression& expression, Scope& scope);
  Datum combine(std::string_view operation, const Datum& left, const Datum& right);
  Datum evaluate_comparison(const Expression& expression, Scope& scope);
  Datum evaluate_conditional(const Expression& expression, Scope& scope);
  Datum evaluate_assignment(const Expression& expression, Scope& scope);
  Datum evaluate_subscript(const Expression& expression, Scope& scope);
  Datum evaluate_comprehension(const Expression& expression, Scope& scope);
  /// Evaluates operands that may or may not be reached. The result is unknown.
  Datum evaluate_maybe(const UnknownPointer& cause, std::span<const Expression> operands, Scope& scope);
  /// Unpacks starred items; throws UnknownOperand, after all are evaluated, if their number is unknown.
  Arguments evaluate_arguments(std::span<const Expression> operands, Scope& scope);
  /// Null if the condition is known, and then sets `truth`.
  static UnknownPointer test_condition(const Datum& condition, Span span, bool& truth);

  // calls.cpp
  void define(const Statement& statement, Scope& scope);
  Datum evaluate_call(const Expression& expression, Scope& scope);
  Datum call_unknown(const Expression& expression, const Datum& callee, const Arguments& arguments,
                     Scope& scope);
  /// @param arguments null to run the function by itself
  Datum call_function(const Callable& callable, const Arguments* arguments, Span span,
                      const std::vector<Variable*>& referents = {});
  void bind_python_parameters(const Callable& callable, const Arguments* arguments, Scope& scope);
  Datum make_object(Scope& type, const Arguments* arguments, Span span);
  Datum call_list_method(Variable& list, std::string_view name, const Arguments& arguments);
  void run_alone(const Pending& pending);
  void run_pending(std::size_t first);

  // results.cpp
  void record(const std::string& name, Span span, const Datum& value, bool is_listed,
              bool is_definition = true);
  /// After a loop or a call, records the older variables whose last result in the text is not their value.
  void record_final_values(const Memory::Checkpoint& start, Span span, bool is_call);
  Error make_error(const std::string& name, const Unknown& unknown) const;
  Entry make_entry(const std::string& name, const Result& result) const;
  Program make_program();
  std::int64_t get_line(std::size_t offset) const;
  /// Runs a statement of the module, or a function by itself, with a new allowance of steps.
  void run_limited(Span span, const std::function<void()>& work);
  void count_step(std::int64_t count = 1);

  // index_functions.cpp
  /// The expression as a function of the names in it that have no value.
  IndexFunction make_index_function(const Expression& expression, Scope& scope);
  /// Makes an index function that leaves the interpreter keep it alive. One that is stored in it must not.
  void share_ownership(Value& value) const;
  void record_index_function(const Definition& definition, Scope& closure);
  /// Runs `evaluate_at` on the coordinate, and leaves the memory as it was.
  std::int64_t evaluate_index(std::span<const std::int64_t> coordinate,
                              const std::function<Datum(const std::vector<Datum>&)>& evaluate_at);

  const std::string text_;
  const bool is_python_;
  const Definitions definitions_;
  std::vector<std::size_t> line_starts_;
  Module module_;
  Memory memory_;
  Scope& globals_;
  Library library_;
  Frame frame_;
  /// The innermost unknown condition that the code being run is under.
  UnknownPointer condition_;
  int depth_ = 0;
  std::int64_t steps_left_ = 0;
  std::int64_t total_steps_left_;
  std::vector<Pending> pending_;
  /// The C++ numbers outside any function that are not constant.
  std::vector<Variable*> mutable_globals_;
  /// Functions that the module itself calls, whose results then stand.
  std::set<const Definition*> called_;
  /// Python evaluates defaults where the function is defined.
  std::map<const Parameter*, Datum> default_values_;
  std::set<std::string> definitions_in_progress_;
  std::map<std::string, Expression> parsed_definitions_;
  std::deque<Expression> parsed_texts_;
  /// For each unknown function, the advice that names a similar one.
  std::map<std::string_view, std::string> suggestions_;
  /// By position and name, so that a statement which runs again replaces its result.
  std::map<std::pair<std::size_t, std::string>, Result> results_;
};

}  // namespace lanescope::source
