#pragma once

#include <functional>

#include "core/expr/value.hpp"

namespace lanescope {

/// A call, however it was spelled: `upcast<2>(A)`, `upcast(A, 2)` and `A.upcast(2)` give the same arguments.
struct Call {
  std::string name;
  /// Those in parentheses, then those in angle brackets.
  std::vector<Value> arguments;
  std::size_t template_count = 0;

  /// The argument passed by one of the keywords (separated by spaces), or else at this position.
  const Value* find(std::size_t position, std::string_view keywords = "") const;
  /// The same, or an error.
  const Value& at(std::size_t position, std::string_view keywords = "") const;
  /// The integers from this position on, with tuples and lists unpacked.
  std::vector<std::int64_t> integers_from(std::size_t position) const;
};

struct Builtin {
  /// Separated by spaces; the first is the usual one.
  std::string_view names;
  /// For completion and errors. Empty for spellings that users paste but do not type.
  std::string_view signature;
  std::size_t max_arguments;
  std::function<Value(const Call&)> run;
};

constexpr std::size_t kAnyCount = 4096;

std::vector<Builtin> algebra_builtins();
std::vector<Builtin> constructor_builtins();
std::vector<Builtin> atom_builtins();
std::vector<Builtin> triton_builtins();
std::vector<Builtin> partition_builtins();
std::vector<Builtin> tensor_core_builtins();

/// Evaluates a function, type or atom. Empty if there is none of this name.
std::optional<Value> call_builtin(const Call& call);
bool is_builtin(std::string_view name);
/// The builtin whose name is a letter or two from this one, if any.
std::optional<std::string> similar_builtin(std::string_view name);
/// The signatures of the operations that users type.
std::vector<std::string> builtin_signatures();

/// The atom that a call names, with its template arguments.
std::optional<Value> named_atom(const Call& call);
/// Builds the value of a printed TiledMMA, TiledCopy or atom from its fields.
Value printed_block(const Call& fields);
/// A Triton attribute as a layout of this shape; the shape may be empty if the attribute has its own.
Value shaped_attribute(const Attribute& attribute, Dimensions shape, std::optional<ElementType> type);
/// The layout that equals an index function on this shape, or an error if there is none.
/// @param order set to the variables, in the order of the dimensions
Value fit_index_function(const IndexFunction& function, Dimensions shape, std::vector<std::string>& order);

}  // namespace lanescope
