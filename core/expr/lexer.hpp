#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace lanescope {

struct Token {
  enum class Kind : std::uint8_t {
    integer,  ///< 8, _8, _-1, 0x10, 8u, and CuTe's M_0|(272&304)=272.
    numeral,  ///< Anything else that starts with a digit: 16b, 128x64xf16, an integer past 64 bits.
    name,
    symbol,
    comment,
    newline,
    end,
  };

  Kind kind = Kind::end;
  /// A view of the source, except that ∘ is "o" and typographic quotes and minus signs are plain.
  std::string_view text;
  Span span;
  std::int64_t value = 0;

  bool is(std::string_view symbol) const { return text == symbol && kind != Kind::comment; }
  bool opens() const { return is("(") || is("[") || is("{") || is("<"); }
  bool closes() const { return is(")") || is("]") || is("}") || is(">"); }
};

/// Splits any text, and never fails. The last token is `end`.
std::vector<Token> tokenize(std::string_view text);

/// For each bracket the index of its partner, and -1 for all other tokens and unmatched brackets.
std::vector<int> match_brackets(const std::vector<Token>& tokens);

}  // namespace lanescope
