#include "core/expr/source/python_expression_parser.hpp"

namespace lanescope::source {
namespace {

/// The statements of Python's grammar. An excerpt may start at any indentation.
class PythonParser : public PythonExpressionParser {
 public:
  using PythonExpressionParser::PythonExpressionParser;

  /// The lines that are indented further than `indentation`.
  Block parse_block(int indentation) {
    Block block;
    while (!is_at_end() && peek().indentation > indentation) parse_line(block);
    return block;
  }

 private:
  using Kind = Statement::Kind;

  void parse_line(Block& block) {
    const std::size_t first = position;
    const std::size_t statement_count = block.size();
    try {
      const DepthGuard guard(*this);
      if (std::optional<Statement> compound = parse_compound()) {
        compound->span = get_span_from(first);
        return block.push_back(std::move(*compound));
      }
      parse_simple_statements(block);
    } catch (const Error& error) {
      // The line and its indented lines are one statement that may assign any name in them.
      block.resize(statement_count);
      position = first;
      bool has_block = false;
      do {
        while (!is_at_end() && take().kind != Token::Kind::newline) {
        }
        has_block |= position >= 2 && tokens[position - 2].is(":");
      } while (has_block && !is_at_end() && peek().indentation > tokens[first].indentation);
      block.push_back(make_unparsed(first, error.what()));
    }
  }

  void parse_simple_statements(Block& block) {
    do {
      const std::size_t first = position;
      block.push_back(parse_simple());
      block.back().span = get_span_from(first);
    } while (accept(";") && peek().kind != Token::Kind::newline);
    if (peek().kind != Token::Kind::newline) throw_unexpected("the end of the line or an operator");
    take();
  }

  Block parse_suite(int indentation) {
    expect(":");
    Block block;
    if (peek().kind != Token::Kind::newline) {
      parse_simple_statements(block);
      return block;
    }
    take();
    return parse_block(indentation);
  }

  bool accept_clause(std::string_view keyword, int indentation) {
    return peek().indentation == indentation && accept(keyword);
  }

  std::optional<Statement> parse_compound() {
    const int indentation = peek().indentation;
    accept("async");
    if (accept("if")) return parse_branch(indentation);
    if (peek().is("for") || peek().is("while")) return parse_loop(indentation);
    if (peek().is("@") || peek().is("def") || peek().is("class")) return parse_definition(indentation);
    if (accept("try")) return parse_try(indentation);
    if (accept("with")) return parse_with(indentation);
    if (!is_one_of(peek().text, {"else", "elif", "except", "finally"})) return {};
    if (take(); !peek().is(":")) parse_expression();
    return Statement{Kind::alternatives,
                     {},
                     "the start of this statement is not in the text",
                     {},
                     make_vector(parse_suite(indentation))};
  }

  Statement parse_branch(int indentation) {
    const DepthGuard guard(*this);
    const std::size_t first = position;
    Statement branch{Kind::branch, {}, "", make_vector(parse_expression())};
    branch.blocks.push_back(parse_suite(indentation));
    branch.blocks.push_back(accept_clause("elif", indentation)   ? make_vector(parse_branch(indentation))
                            : accept_clause("else", indentation) ? parse_suite(indentation)
                                                                 : Block());
    branch.span = get_span_from(first);
    return branch;
  }

  Statement parse_loop(int indentation) {
    const std::size_t first = position;
    Statement loop{take().is("for") ? Kind::for_each : Kind::loop};
    if (loop.kind == Kind::for_each) {
      loop.expressions.push_back(parse_expression_list(true));
      expect("in");
    }
    loop.expressions.push_back(parse_expression_list());
    loop.blocks = make_vector(parse_suite(indentation), Block());
    loop.span = get_span_from(first);
    if (!accept_clause("else", indentation)) return loop;
    Statement otherwise{Kind::alternatives,
                        {},
                        "the else of a loop is not followed",
                        {},
                        make_vector(parse_suite(indentation))};
    otherwise.span = get_span_from(first);
    return {Kind::sequence, {}, "", {}, make_vector(make_vector(std::move(loop), std::move(otherwise)))};
  }

  Statement parse_try(int indentation) {
    Statement statement{Kind::alternatives,
                        {},
                        "an exception may interrupt this block",
                        {},
                        make_vector(parse_suite(indentation))};
    while (accept_clause("except", indentation) || accept_clause("else", indentation) ||
           accept_clause("finally", indentation)) {
      if (!peek().is(":")) parse_expression();
      if (accept("as")) expect_name();
      statement.blocks.push_back(parse_suite(indentation));
    }
    return statement;
  }

  Statement parse_with(int indentation) {
    Block block;
    do {
      const std::size_t first = position;
      parse_expression();
      Statement item{Kind::assignment, get_span_from(first), "",
                     make_vector(make_unsupported(first, "a context manager"))};
      if (accept("as")) item.expressions.push_back(parse_expression());
      block.push_back(std::move(item));
    } while (accept(","));
    for (Statement& statement : parse_suite(indentation)) block.push_back(std::move(statement));
    return {Kind::sequence, {}, "", {}, make_vector(std::move(block))};
  }

  Statement parse_definition(int indentation) {
    auto definition = std::make_shared<Definition>();
    while (accept("@")) {
      definition->decorators.push_back(parse_expression());
      take();
    }
    accept("async");
    const bool is_class = accept("class");
    if (!is_class) expect("def");
    definition->span = peek().span;
    definition->name = expect_name();
    if (peek().is("[")) skip_brackets();
    if (is_class) {
      definition->kind = Definition::Kind::structure;
      if (peek().is("(")) definition->bases = parse_arguments();
    } else {
      expect("(");
      definition->parameters = parse_parameters(")");
      if (accept("->")) parse_expression();
    }
    const std::size_t body = position;
    definition->body = parse_suite(indentation);
    definition->is_generator = !is_class && contains_since(body, "yield");
    return {.kind = Kind::definition, .name = definition->name, .definition = definition};
  }

  std::string parse_dotted_name() {
    std::string path;
    while (peek().is(".") || peek().is("...")) path += take().text;
    if (!peek().is("import")) path += expect_name();
    while (accept(".")) path += fmt::format(".{}", expect_name());
    return path;
  }

  Statement parse_import() {
    const std::size_t first = position;
    const std::string package = accept("from") ? parse_dotted_name() + "." : "";
    expect("import");
    Block imports;
    const auto add_import = [&](std::string_view name, std::string_view path) {
      imports.push_back(
          {Kind::import, get_span_from(first), name,
           make_vector(make_node(Expression::Kind::name, first, store(package + std::string(path))))});
    };
    if (accept("*")) {
      if (package == "math.") {
        for (const char* name :
             {"ceil", "floor", "gcd", "isqrt", "lcm", "log", "log2", "pow", "prod", "sqrt", "trunc"})
          add_import(name, name);
      } else if (!package.starts_with("cutlass.") && package != "pycute.") {
        add_import("*", "*");
      }
      return {Kind::sequence, {}, "", {}, make_vector(std::move(imports))};
    }
    const bool is_parenthesized = accept("(");
    do {
      if (peek().is(")")) break;
      std::string path = parse_dotted_name();
      const bool has_alias = accept("as");
      if (!has_alias) path = path.substr(0, path.find('.'));
      const std::string_view name = has_alias ? expect_name() : store(path);
      add_import(name, path);
    } while (accept(","));
    if (is_parenthesized) expect(")");
    return {Kind::sequence, {}, "", {}, make_vector(std::move(imports))};
  }

  Statement parse_simple() {
    const std::size_t first = position;
    const auto has_operand = [&] { return peek().kind != Token::Kind::newline && !peek().is(";"); };
    if (peek().is("import") || peek().is("from")) return parse_import();
    if (accept("break")) return {Kind::break_loop};
    if (accept("continue")) return {Kind::continue_loop};
    if (accept("return"))
      return {Kind::return_value,
              {},
              "",
              has_operand() ? make_vector(parse_expression_list()) : std::vector<Expression>()};
    if (accept("global") || accept("nonlocal")) {
      Statement statement{Kind::outer_name, {}, tokens[first].text};
      do statement.expressions.push_back(parse_expression());
      while (accept(","));
      for (const Expression& name : statement.expressions) module.outer_names.insert(name.text);
      return statement;
    }
    if (accept("pass") || accept("assert") || accept("raise")) {
      while (has_operand() && !is_at_end()) take();
      return {tokens[first].is("raise") ? Kind::raise : Kind::sequence, {}, "", {}, make_vector(Block())};
    }
    if (accept("del")) {
      Statement statement{
          Kind::assignment, {}, "", make_vector(make_node(Expression::Kind::unsupported, first, "del"))};
      statement.expressions.push_back(parse_expression_list());
      return statement;
    }
    return parse_assignment();
  }

  Statement parse_assignment() {
    const std::size_t first = position;
    std::vector<Expression> parts = make_vector(parse_expression_list());
    const bool is_annotated = accept(":");
    if (is_annotated) parse_expression();
    if (const std::string_view operation = peek().text;
        peek().kind == Token::Kind::symbol && operation.size() > 1 && operation.ends_with('=')) {
      take();
      parts.push_back(parse_expression_list());
      return {Kind::expression,
              {},
              "",
              make_vector(make_node(Expression::Kind::assignment, first, operation, std::move(parts)))};
    }
    while (accept("=")) parts.push_back(parse_expression_list());
    // `name` marks an annotated name, which in a dataclass is a field.
    const std::string_view name =
        is_annotated && parts[0].kind == Expression::Kind::name ? parts[0].text : "";
    if (parts.size() == 1 && is_annotated) return {Kind::sequence, {}, name, {}, make_vector(Block())};
    if (parts.size() == 1) return {Kind::expression, {}, "", std::move(parts)};
    std::ranges::rotate(parts, parts.end() - 1);
    return {Kind::assignment, {}, name, std::move(parts)};
  }
};

}  // namespace

void parse_python(std::string_view text, Module& module) {
  module.statements = PythonParser(text, module).parse_block(-1);
}

}  // namespace lanescope::source
