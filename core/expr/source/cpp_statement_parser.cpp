#include "core/expr/source/cpp_parser.hpp"

namespace lanescope::source {

CppParser::CppParser(PreprocessedText text, const Definitions& definitions, Module& parsed_module)
    : CppExpressionParser(std::move(text.tokens), parsed_module), regions_(std::move(text.regions)) {
  for (const auto& definition : definitions) variable_names.insert(definition.first);
}

Block CppParser::parse_module() {
  Block block;
  // An excerpt may close braces that it did not open.
  do {
    for (Statement& statement : parse_statements(0)) block.push_back(std::move(statement));
  } while (accept("}"));
  return block;
}

bool CppParser::is_inside(int region, int outer) const {
  while (region > outer) region = regions_[region].parent;
  return region == outer;
}

Statement CppParser::make_conditional(int region, Block block, Span span) {
  const Region& cause = regions_[region];
  Expression macro{Expression::Kind::name, cause.macro, cause.span};
  return {Kind::alternatives, span, "the condition of this #if is not known", make_vector(std::move(macro)),
          make_vector(std::move(block))};
}

Block CppParser::parse_statements(int region) {
  Block block;
  while (!is_at_end() && !peek().is("}") && is_inside(peek().region, region)) {
    if (peek().region == region) {
      block.push_back(parse_statement_or_skip(region));
      continue;
    }
    const DepthGuard guard(*this);
    const std::size_t first = position;
    int inner = peek().region;
    while (regions_[inner].parent != region) inner = regions_[inner].parent;
    Block statements = parse_statements(inner);
    block.push_back(make_conditional(inner, std::move(statements), get_span_from(first)));
  }
  return block;
}

Block CppParser::parse_braces() {
  const int region = peek().region;
  expect("{");
  Block block = parse_statements(region);
  // The branches of an #if may each open the brace that one line after them closes.
  while (!is_at_end() && !accept("}")) {
    for (Statement& statement : parse_statements(peek().region)) block.push_back(std::move(statement));
  }
  return block;
}

Statement CppParser::parse_statement_or_skip(int region) {
  const std::size_t first = position;
  Statement statement;
  try {
    statement = parse_statement();
  } catch (const Error& error) {
    position = first;
    for (bool is_complete = false; !is_complete && !is_at_end() && !(peek().is("}") && position > first);) {
      const bool is_block = peek().is("{");
      is_complete = peek().is(";");
      peek().opens() ? skip_brackets() : static_cast<void>(take());
      is_complete |= is_block && (peek().kind != Token::Kind::symbol || peek().is("{")) && !peek().is("else");
    }
    statement = make_unparsed(first, error.what());
  }
  statement.span = get_span_from(first);
  // An #if inside a statement, other than around whole statements of a block, makes the statement unknown.
  int depth = 0;
  for (std::size_t i = first; i < position; ++i) {
    const bool is_block = statement.kind != Kind::declaration && statement.kind != Kind::expression;
    if (depth == 0 && tokens[i].region != region && statement.kind != Kind::definition) {
      const Span span = statement.span;
      return make_conditional(std::max(tokens[i].region, region), make_vector(std::move(statement)), span);
    }
    if (is_block) depth += (tokens[i].is("{") ? 1 : 0) - (tokens[i].is("}") ? 1 : 0);
  }
  return statement;
}

void CppParser::expect_terminator() {
  if (!is_at_end()) expect(";");
}

Block CppParser::parse_body() {
  return make_vector(Statement{
      Kind::scope,
      peek().span,
      "",
      {},
      make_vector(peek().is("{") ? parse_braces() : make_vector(parse_statement_or_skip(peek().region)))});
}

Statement CppParser::parse_statement() {
  const DepthGuard guard(*this);
  const std::size_t first = position;
  const auto make_empty = [] { return Statement{Kind::sequence, {}, "", {}, make_vector(Block())}; };
  // Such as CUTLASS_PRAGMA_UNROLL, and labels.
  if (peek().kind == Token::Kind::name &&
      (peek().text.contains("_UNROLL") || peek().text.contains("_PRAGMA_")) &&
      peek(1).kind == Token::Kind::name)
    take();
  if (is_one_of(peek().text, {"public", "private", "protected", "default"}) && peek(1).is(":")) {
    position += 2;
    return make_empty();
  }
  if (accept(";")) return make_empty();
  if (peek().is("{")) return std::move(parse_body()[0]);
  if (accept("if")) return parse_if();
  if (accept("else"))
    return {Kind::alternatives,
            {},
            "the start of this statement is not in the text",
            {},
            make_vector(parse_body())};
  if (accept("for")) return parse_for();
  if (peek().is("while") || peek().is("do")) return parse_other_loop();
  if (accept("break") || accept("continue")) {
    expect_terminator();
    return {tokens[first].is("break") ? Kind::break_loop : Kind::continue_loop};
  }
  if (accept("return")) {
    Statement statement{Kind::return_value,
                        {},
                        "",
                        peek().is(";") ? std::vector<Expression>() : make_vector(parse_expression())};
    expect_terminator();
    return statement;
  }
  if (peek().is("static_assert") || peek().is("assert") || peek().text.starts_with("CUTE_STATIC_ASSERT")) {
    if (take(); peek().is("(")) skip_brackets();
    return make_empty();
  }
  if (is_one_of(peek().text, {"switch", "goto", "try", "asm", "throw", "friend"}))
    fail("'{}' is not evaluated", peek().text);
  if (peek().is("template")) return parse_template();
  if (peek().is("namespace") || (peek().is("inline") && peek(1).is("namespace"))) return parse_namespace();
  if (peek().is("extern") && peek(1).kind == Token::Kind::string) {
    position += 2;
    return peek().is("{") ? Statement{Kind::sequence, {}, "", {}, make_vector(parse_braces())}
                          : parse_statement();
  }
  if (std::optional<Statement> declaration = try_declaration({})) return std::move(*declaration);
  Statement statement{Kind::expression, {}, "", make_vector(parse_expression())};
  expect_terminator();
  return statement;
}

Statement CppParser::parse_if() {
  accept("constexpr");
  expect("(");
  Statement branch{Kind::branch, {}, "", make_vector(parse_expression())};
  expect(")");
  branch.blocks.push_back(parse_body());
  branch.blocks.push_back(accept("else") ? parse_body() : Block());
  return branch;
}

Statement CppParser::parse_for() {
  const std::size_t first = position;
  expect("(");
  Block block = make_vector(parse_statement());
  block[0].span = get_span_from(first);
  Statement loop{
      Kind::loop,
      {},
      "",
      make_vector(peek().is(";") ? make_node(Expression::Kind::name, first, "true") : parse_expression())};
  expect(";");
  Block step;
  if (!peek().is(")")) step.push_back({Kind::expression, peek().span, "", make_vector(parse_expression())});
  expect(")");
  loop.blocks = make_vector(parse_body(), std::move(step));
  loop.span = get_span_from(first);
  block.push_back(std::move(loop));
  return {Kind::scope, {}, "", {}, make_vector(std::move(block))};
}

Statement CppParser::parse_other_loop() {
  // A `do` loop is marked by its name, and skips the first test.
  Statement loop{Kind::loop, {}, peek().is("do") ? "do" : ""};
  if (accept("do")) loop.blocks.push_back(parse_body());
  expect("while");
  expect("(");
  loop.expressions.push_back(parse_expression());
  expect(")");
  if (loop.blocks.empty()) loop.blocks.push_back(parse_body());
  loop.blocks.emplace_back();
  return loop;
}

Expression CppParser::parse_lambda() {
  const std::size_t first = position;
  auto definition = std::make_shared<Definition>(Definition{.name = "lambda", .span = peek().span});
  skip_brackets();
  definition->captures_by_value =
      position - first > 2 && !(position - first == 3 && tokens[first + 1].is("&"));
  if (peek().is("(")) definition->parameters = parse_parameters(")");
  while (accept("mutable") || accept("constexpr") || accept("__device__") || accept("noexcept")) {
  }
  if (accept("->")) definition->return_type = parse_name(true);
  definition->body = parse_braces();
  Expression node = make_node(Expression::Kind::lambda, first, "");
  node.definition = std::move(definition);
  return node;
}

void parse_cpp(std::string_view text, const Definitions& definitions, Module& module) {
  module.statements = CppParser(preprocess(text, definitions, module), definitions, module).parse_module();
}

}  // namespace lanescope::source
