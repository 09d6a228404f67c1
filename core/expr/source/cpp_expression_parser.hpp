#pragma once

#include "core/expr/source/token_cursor.hpp"

namespace lanescope::source {

/// The expressions and types of C++'s grammar. A type is an expression too, as CuTe computes with types.
class CppExpressionParser : protected TokenCursor {
 public:
  CppExpressionParser(std::vector<Token> source_tokens, Module& parsed_module)
      : TokenCursor(std::move(source_tokens), parsed_module) {}
  virtual ~CppExpressionParser() = default;

  Expression parse_whole_text();

 protected:
  /// With the comma operator.
  Expression parse_expression();
  /// @param in_template whether a `>` ends it
  Expression parse_assignment(bool in_template = false);
  /// A fundamental type, or a name with its scopes and template arguments.
  Expression parse_name(bool is_type);
  /// The items up to `closer`, from the opening bracket on.
  std::vector<Expression> parse_list(std::string_view closer);
  /// Null, with the position unchanged, if no template argument list starts here.
  std::optional<std::vector<Expression>> try_template_arguments(bool is_type);

  /// The lambda that starts at the position.
  virtual Expression parse_lambda();

  /// Declared variables, after which `<` compares.
  std::set<std::string_view> variable_names;

 private:
  /// The binary operator at the position, with its number of tokens.
  std::pair<std::string_view, std::size_t> peek_operator(bool in_template) const;
  Expression parse_binary(int min_precedence, bool in_template);
  Expression parse_unary();
  Expression parse_postfix();
  Expression parse_primary();
  Expression parse_fundamental_type();
  Expression parse_member(std::size_t first, Expression object, bool is_type);
  /// Takes the `const`, `*` and `&` that end a type.
  Expression parse_type_suffix(std::size_t first, Expression type);

  /// Positions of `<` that did not start template arguments, so that none is tried twice.
  std::set<std::size_t> comparisons_;
};

bool is_fundamental_type(const Token& token);

}  // namespace lanescope::source
