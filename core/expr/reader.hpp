#pragma once

#include <map>

#include "core/expr/builtins.hpp"
#include "core/expr/lexer.hpp"

namespace lanescope {

/// A `?`, or a run-time `int` in a C++ type: a value that the user must give.
struct Unknown {
  Span span;
  std::int64_t multiple_of = 1;
  bool supplied = false;
};

/// Parses and evaluates expressions. One grammar covers every spelling:
///
///   expression = pair { "o" pair }          pair  = test [ ":" test ]
///   test       = sum [ ("==" | "!=") sum ] [ "?" test ":" test ]
///   sum        = term { ("+" | "-" | "<<") term }
///   term       = unary { ("*" | "/" | "%" | "@") unary }
///   unary      = ("-" | "+") unary | postfix [ "**" unary ]
///   postfix    = primary { "(" list ")" | "[" expression "]" | "{}" | ("." | "::") call }
///   primary    = integer | "?" | call | "(" list ")" | "<" list ">" | "[" list "]" | '"' expression '"'
///   call       = name { ("." | "::") name } [ "<" list ">" ] [ "(" list ")" | "{" list "}" ]
class Reader {
 public:
  static constexpr int kMaxNesting = 100;
  /// How many more `end` tokens follow the first, so that looking ahead needs no bounds check.
  static constexpr std::size_t kLookahead = 8;

  /// @param answers the values of the unknowns, in their order in the text
  Reader(std::string_view text, std::vector<std::optional<std::int64_t>> answers);

  /// The tokens without the comments.
  const std::vector<Token>& tokens() const { return tokens_; }
  const std::vector<Unknown>& unknowns() const { return unknowns_; }

  /// Reads one expression from token `position`, and moves `position` past it.
  Value read(std::size_t& position);

  std::map<std::string, Value, std::less<>> variables;

 private:
  const Token& peek();
  const Token& take();
  bool accept(std::string_view symbol);
  bool accept_shift();
  void skip_newlines();
  Span span_from(std::size_t first) const;
  /// Runs an evaluation, giving its result, or an error that has none, the span from token `first` on.
  template <class Evaluate>
  Value located(std::size_t first, Evaluate evaluate);

  Value expression();
  Value pair();
  Value test();
  Value sum();
  Value term();
  Value unary();
  Value postfix();
  Value primary();
  Value parenthesized();
  Value named();
  Value call(std::size_t first, Call named_call);
  Value pointer();
  Value unknown(Span span, std::int64_t multiple_of);
  /// Reads items up to the partner of the bracket that is the next token.
  std::vector<Value> list(bool* has_comma = nullptr);
  void close(const Token& open);

  std::vector<Token> tokens_;
  std::vector<std::optional<std::int64_t>> answers_;
  std::vector<Unknown> unknowns_;
  std::size_t at_ = 0;
  int brackets_ = 0;
  int nesting_ = 0;
};

/// A keyword or label as `Value::key` holds it.
std::string normalize_keyword(std::string_view name);

}  // namespace lanescope
