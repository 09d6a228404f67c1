#pragma once

#include "core/expr/reader.hpp"
#include "core/expr/source/datum.hpp"

namespace lanescope::source {

/// The names that source takes from libraries: the language's own, and CuTe's and Gluon's, which are the
/// builtins.
class Library {
 public:
  /// Decides which wgmma shapes CuTe's selectors choose from.
  static constexpr std::string_view kExtendedShapesMacro = "CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED";

  /// @param answers the values of the run-time integers in C++ types, in order
  Library(bool is_python, std::vector<std::optional<std::int64_t>> answers)
      : is_python_(is_python), answers_(std::move(answers)) {}

  /// The value of a library's constant, such as `_8` or `True`; otherwise the symbol.
  Datum resolve(Symbol symbol) const;
  /// Null if the callee is not a library's. @param kind a call, a construction or an instantiation
  std::optional<Datum> call(const Datum& callee, const Arguments& arguments, Expression::Kind kind,
                            Span span);
  Datum get_attribute(const Datum& base, std::string_view name, Span span);
  Datum get_item(const Value& base, const Datum& index, Span span);

  /// Arithmetic on a pointer; null for other operands.
  static std::optional<Datum> apply_operator(std::string_view operation, const Datum& left,
                                             const Datum& right);
  static Datum make_pointer(const Datum& element_type);
  /// The C++ type of a number that is not static.
  static std::optional<Symbol> get_type(const Datum& value);
  /// Whether a call of this name gives a layout or an atom.
  static bool makes_layout(std::string_view name);
  bool is_function(const std::string& path) const { return !find_builtin_name({path}).empty(); }

  const std::vector<lanescope::Unknown>& get_run_time_values() const { return run_time_values_; }
  std::size_t get_operation_count() const { return operation_count_; }

  /// Empty if the macro is neither defined nor known to be undefined.
  std::optional<bool> has_extended_shapes;
  /// In an access, an element of an array or a tensor stands for its offset. Elsewhere it is data, and
  /// unknown.
  bool returns_offsets = false;

 private:
  /// The layout without the offset that slicing left in it.
  static Value remove_offset(Value value);
  /// Empty unless the symbol names a builtin or an atom, in a namespace that has it.
  std::string find_builtin_name(const Symbol& symbol) const;
  Datum call_builtin_by_name(const std::string& name, const Arguments& arguments, std::size_t template_count,
                             Span span);
  Datum apply_layout(const Value& layout, const Value& coordinate);
  Datum get_value_attribute(const Value& value, std::string_view name, Span span);
  Datum ask_run_time_value(Span span);

  bool is_python_;
  std::vector<std::optional<std::int64_t>> answers_;
  std::vector<lanescope::Unknown> run_time_values_;
  std::size_t operation_count_ = 0;
};

/// Python's built-ins and `math`; null for any other path.
std::optional<Datum> call_python_function(std::string_view path, const Arguments& arguments);
/// The integer functions and type traits of the C++ standard library, CUTLASS and CuTe; null for any other
/// name.
std::optional<Datum> call_cpp_function(std::string_view name, const Arguments& arguments);
bool is_cpp_function(std::string_view name);

}  // namespace lanescope::source
