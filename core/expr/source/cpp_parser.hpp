#pragma once

#include "core/expr/source/cpp_expression_parser.hpp"
#include "core/expr/source/preprocessor.hpp"

namespace lanescope::source {

/// The statements and declarations of C++'s grammar. Any may stand at any level, as an excerpt may start
/// inside a function or a class.
class CppParser : public CppExpressionParser {
 public:
  CppParser(PreprocessedText text, const Definitions& definitions, Module& parsed_module);

  Block parse_module();

 private:
  using Kind = Statement::Kind;

  // Statements.
  /// Up to a `}`, or to the first token outside `region`.
  Block parse_statements(int region);
  Block parse_braces();
  Statement parse_statement_or_skip(int region);
  Statement parse_statement();
  Statement parse_if();
  Statement parse_for();
  Statement parse_other_loop();
  Block parse_body();
  Statement make_conditional(int region, Block block, Span span);
  bool is_inside(int region, int outer) const;
  /// A `;`, which the last statement of an excerpt may lack.
  void expect_terminator();
  Expression parse_lambda() override;

  // Declarations.
  /// Null, with the position unchanged, if no declaration starts here.
  /// From the `[` of `auto [a, b] = value;`, as a declaration of the whole and one of each part.
  Statement parse_structured_binding(Statement whole, const Expression& type);
  std::optional<Statement> try_declaration(Definition header);
  Statement parse_template();
  Statement parse_using();
  Statement parse_namespace();
  Statement parse_enum();
  Statement parse_structure(Definition definition);
  std::optional<Statement> try_function(Definition definition);
  Statement parse_declarator(Statement declaration, Expression type);
  /// Takes `static`, `const`, `__shared__`, attributes and the like, and sets their flags.
  void parse_specifiers(Statement& declaration);
  std::vector<Parameter> parse_parameters(std::string_view closer);
  Statement make_definition(Definition definition);

  std::vector<Region> regions_;
};

}  // namespace lanescope::source
