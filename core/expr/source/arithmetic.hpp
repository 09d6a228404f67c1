#pragma once

#include "core/expr/source/datum.hpp"

// Each language's own arithmetic. Python floors, and has integers of any size, of which 64 bits are followed.
// C++ truncates, promotes and wraps by type; what it leaves undefined is an error.

namespace lanescope::source {

Datum parse_number_literal(std::string_view text, bool is_python);

/// - + ~ and !, which is also Python's `not`.
Datum apply_unary(std::string_view operation, const Datum& operand, bool is_python);
/// Arithmetic, bitwise and comparison operators.
Datum apply_binary(std::string_view operation, const Datum& left, const Datum& right, bool is_python);

bool is_true(const Datum& datum);
bool are_equal(const Datum& left, const Datum& right, int depth = 0);
double to_real(const Datum& datum);

/// For a C++ integer type.
std::optional<IntegerType> find_integer_type(const Symbol& symbol);
/// A number as C++ converts it to this type.
Integer convert_integer(const Datum& datum, IntegerType type);
/// The type that C++ computes in for two operands.
IntegerType get_common_type(IntegerType left, IntegerType right);

}  // namespace lanescope::source
