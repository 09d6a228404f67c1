#pragma once

#include <unordered_map>

#include "core/expr/source/syntax.hpp"
#include "core/expr/value.hpp"

// What an expression of Python or C++ evaluates to.

namespace lanescope::source {

struct Datum;
struct Scope;
struct Variable;

/// A value that is not known, with the first cause.
struct Unknown {
  std::string reason;
  Span span;
  /// The definition that would supply it; empty until it is assigned to a name.
  std::string name;
  /// Whether it stands where a layout is made, so that it counts as a result of the text.
  bool may_be_layout = false;
};
using UnknownPointer = std::shared_ptr<const Unknown>;

struct None {};

struct IntegerType {
  /// 1 for bool; 0 for Python's int, which is evaluated within 64 bits.
  std::uint8_t bits = 0;
  bool is_unsigned = false;
};
constexpr IntegerType kBoolType{1, true};

struct Integer {
  /// For uint64_t, its bits.
  std::int64_t value = 0;
  IntegerType type;
  /// CuTe's `Int<N>`, whose value is a part of its type.
  bool is_static = false;
};

struct Text {
  std::string_view value;
};

/// A name that the text does not define, such as "cute.make_layout", "cutlass.Float16" or "head_dim".
struct Symbol {
  std::string path;
  Span span;
  /// A parameter or an attribute that has no value, and so names nothing in a library.
  bool is_free = false;
};

struct Sequence {
  std::vector<Datum> items;
};

/// Python's list. Its variable holds a Sequence, and is shared by every name for the list.
struct List {
  Variable* variable;
};

/// A function, a class or a template, with the scope that defines it.
struct Callable {
  /// C++ has one for each overload or specialization.
  std::vector<const Definition*> definitions;
  Scope* closure = nullptr;
  /// Python's `self`, or the template arguments in C++.
  std::vector<Datum> bound_arguments;
};

/// A method of a library's value.
struct Method {
  /// The value, and then any template arguments.
  std::vector<Datum> bound_arguments;
  std::string name;
  bool has_receiver = true;
};

using ValuePointer = std::shared_ptr<const Value>;

struct Datum {
  /// A Scope is an object, a class or a namespace.
  std::variant<None, UnknownPointer, Integer, double, Text, Symbol, Sequence, List, Callable, Method, Scope*,
               ValuePointer>
      data;

  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&data);
  }
  const Unknown* get_unknown() const {
    return get_if<UnknownPointer>() ? get_if<UnknownPointer>()->get() : nullptr;
  }
  const Value* get_value() const { return get_if<ValuePointer>() ? get_if<ValuePointer>()->get() : nullptr; }
};

struct Variable {
  Datum value;
  bool is_bound = false;
  /// Whether it has held a known value. A user's definition then no longer stands for it.
  bool was_known = false;
  /// The offset of the first statement that assigned it.
  std::optional<std::size_t> first_assignment;
  /// The offsets of the statement that assigned it most recently, and of the last in the text that has.
  std::size_t latest_assignment = 0;
  std::size_t max_assignment = 0;
  bool is_constant = false;
  /// Its address has been taken, so no assignment makes it known.
  bool is_aliased = false;
  /// The C++ type that assignments convert to.
  std::optional<Symbol> type;
  /// As the text writes it, such as "self.tile".
  std::string name;
  const Scope* scope = nullptr;
};

struct Scope {
  enum class Kind : std::uint8_t { block, function, structure, object, name_space };

  Kind kind = Kind::block;
  Scope* parent = nullptr;
  /// In the order of creation.
  std::size_t index = 0;
  /// What its members' names start with, such as "self".
  std::string prefix;
  std::unordered_map<std::string_view, Variable*> variables;
  /// Base classes, an object's class, or the namespaces in use.
  std::vector<Scope*> bases;
  const Definition* definition = nullptr;
  /// A base class is not in the text.
  bool has_unknown_base = false;
};

struct Argument {
  Datum value;
  std::string_view keyword;
  Span span;
};
using Arguments = std::vector<Argument>;

/// Thrown where a value is needed and the operand is unknown.
struct UnknownOperand {
  UnknownPointer cause;
};

Datum make_unknown(std::string reason, Span span, std::string name = {}, bool may_be_layout = false);
Datum make_bool(bool value);
/// Fails if the tuple has too many parts, as one built by doubling soon does.
Datum make_sequence(std::vector<Datum> items);

/// The cause, if the datum is unknown or a name without a value.
UnknownPointer find_unknown(const Datum& datum);
/// The same, also for any item inside it.
UnknownPointer find_unknown_inside(const Datum& datum, int depth = 0);
/// Throws UnknownOperand unless it is known.
const Datum& require_known(const Datum& datum);
const Integer& require_integer(const Datum& datum);
/// The items of a tuple or a list.
const std::vector<Datum>& require_items(const Datum& datum);
/// Whether it is a layout, a tensor, an atom or a tiled operation, or may be one.
bool is_layout_like(const Datum& datum);
/// Such as "a tuple".
std::string describe_datum(const Datum& datum);

/// The last `count` parts of a path.
std::string_view get_last_parts(std::string_view path, int count = 1);
/// For a type, a tag or an enumerator of a library, one spelling for all its aliases; otherwise empty.
std::string get_constant_name(const Symbol& symbol);

/// The datum as the builtins take it. Throws UnknownOperand if any part is unknown.
Value to_value(const Datum& datum, Span span);
Datum from_value(Value value, bool is_python);

}  // namespace lanescope::source
