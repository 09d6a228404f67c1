#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

// Python and C++ as tokens. Neither tokenizer fails: a character that starts no token is a symbol.

namespace lanescope::source {

struct Token {
  enum class Kind : std::uint8_t { name, number, string, symbol, newline, end };

  Kind kind = Kind::end;
  /// Whether white space or a comment precedes it.
  bool follows_space = false;
  /// For the first token of a Python line, its column.
  int indentation = 0;
  /// In C++, the innermost preprocessor branch with an unknown condition; 0 outside all.
  int region = 0;
  std::string_view text;
  Span span;

  bool is(std::string_view spelling) const { return text == spelling && kind != Kind::string; }
  bool opens() const { return is("(") || is("[") || is("{"); }
  bool closes() const { return is(")") || is("]") || is("}"); }
};

/// One `newline` ends each logical line. The last token is `end`.
std::vector<Token> tokenize_python(std::string_view text);
/// One `newline` ends each line, for the preprocessor. `>` is always a token of its own. The last token is
/// `end`.
std::vector<Token> tokenize_cpp(std::string_view text);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

}  // namespace lanescope::source
