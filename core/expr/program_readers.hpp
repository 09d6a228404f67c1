#pragma once

#include "core/expr/program.hpp"

// The readers behind `read_source`, other than the interpreter of Python and C++.

namespace lanescope {

using Variables = std::map<std::string, Value, std::less<>>;

/// @param variables names that are defined before the text
Program read_printed_program(std::string_view text, std::vector<std::optional<std::int64_t>> answers,
                             Variables variables = {});
Program read_mlir_program(std::string_view text);

}  // namespace lanescope
