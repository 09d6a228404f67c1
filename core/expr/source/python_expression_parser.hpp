#pragma once

#include "core/expr/source/token_cursor.hpp"

namespace lanescope::source {

/// The expressions of Python's grammar.
class PythonExpressionParser : protected TokenCursor {
 public:
  PythonExpressionParser(std::string_view text, Module& parsed_module)
      : TokenCursor(tokenize_python(text), parsed_module) {}

  Expression parse_whole_text();

 protected:
  /// Items with commas between them are a tuple. @param is_target stops before `in`
  Expression parse_expression_list(bool is_target = false);
  Expression parse_expression();
  /// Up to `closer`, which it takes.
  std::vector<Parameter> parse_parameters(std::string_view closer);
  std::vector<Expression> parse_arguments();

 private:
  Expression parse_logical(bool is_or);
  Expression parse_comparison();
  Expression parse_binary(int min_precedence);
  Expression parse_unary();
  Expression parse_postfix();
  Expression parse_subscript();
  Expression parse_atom();
  Expression parse_display(std::string_view closer);
  Expression parse_comprehension(std::size_t first, Expression element);
  bool is_at_expression() const;
};

}  // namespace lanescope::source
