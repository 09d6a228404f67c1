#pragma once

#include "core/expr/source/syntax.hpp"

namespace lanescope::source {

/// The value of a definition which says that a macro is not defined.
inline constexpr std::string_view kUndefinedMacro = "undefined";

struct PreprocessedText {
  /// Without directives and newlines, and with macros expanded.
  std::vector<Token> tokens;
  /// By `Token::region`; the first is a placeholder.
  std::vector<Region> regions;
};

/// Follows #define, #undef and #if. Headers are not read, so a condition on a macro that neither the text nor
/// `definitions` defines is unknown, and all its branches are kept, each as a region. The exception is
/// `#ifndef X` followed by `#define X`, which is an include guard or a default.
PreprocessedText preprocess(std::string_view text, const Definitions& definitions, Module& module);

}  // namespace lanescope::source
