#include "core/expr/source/python_expression_parser.hpp"

namespace lanescope::source {
namespace {

int get_python_precedence(const Token& token) {
  if (token.kind != Token::Kind::symbol) return 0;
  if (is_one_of(token.text, {"*", "/", "//", "%", "@"})) return 6;
  if (is_one_of(token.text, {"+", "-"})) return 5;
  if (is_one_of(token.text, {"<<", ">>"})) return 4;
  return token.is("&") ? 3 : token.is("^") ? 2 : token.is("|") ? 1 : 0;
}

bool is_python_keyword(const Token& token) {
  return is_one_of(token.text, {"if", "else", "elif", "for", "in", "is", "and", "or", "as", "from", "import",
                                "while", "def", "class", "return", "with", "try", "except", "async"});
}

}  // namespace

Expression PythonExpressionParser::parse_whole_text() {
  Expression expression = parse_expression_list();
  if (peek().kind == Token::Kind::newline) take();
  if (!is_at_end()) throw_unexpected("the end of the expression");
  return expression;
}

bool PythonExpressionParser::is_at_expression() const {
  const Token& token = peek();
  if (token.kind == Token::Kind::symbol)
    return token.opens() || is_one_of(token.text, {"-", "+", "~", "*", "..."});
  return token.kind != Token::Kind::newline && !is_at_end() && !is_python_keyword(token);
}

Expression PythonExpressionParser::parse_expression_list(bool is_target) {
  const std::size_t first = position;
  const auto parse_item = [&] { return is_target && !peek().is("*") ? parse_binary(1) : parse_expression(); };
  std::vector<Expression> items = make_vector(parse_item());
  if (!peek().is(",")) return std::move(items[0]);
  while (accept(",") && is_at_expression()) items.push_back(parse_item());
  return make_node(Expression::Kind::tuple, first, "", std::move(items));
}

Expression PythonExpressionParser::parse_expression() {
  const DepthGuard guard(*this);
  const std::size_t first = position;
  if (accept("*")) return make_node(Expression::Kind::starred, first, "*", make_vector(parse_binary(1)));
  if (accept("yield") || accept("await")) {
    accept("from");
    if (is_at_expression()) parse_expression_list();
    return make_unsupported(first, "yield or await");
  }
  if (accept("lambda")) {
    auto definition =
        std::make_shared<Definition>(Definition{.name = "lambda", .parameters = parse_parameters(":")});
    Expression value = parse_expression();
    definition->body.push_back(
        {Statement::Kind::return_value, value.span, "", make_vector(std::move(value))});
    Expression node = make_node(Expression::Kind::lambda, first, "");
    node.definition = std::move(definition);
    return node;
  }
  Expression value = parse_logical(true);
  if (accept(":="))
    return make_node(Expression::Kind::assignment, first, "=",
                     make_vector(std::move(value), parse_expression()));
  if (!accept("if")) return value;
  Expression condition = parse_logical(true);
  expect("else");
  return make_node(Expression::Kind::conditional, first, "",
                   make_vector(std::move(condition), std::move(value), parse_expression()));
}

Expression PythonExpressionParser::parse_logical(bool is_or) {
  const std::size_t first = position;
  const auto parse_operand = [&] { return is_or ? parse_logical(false) : parse_comparison(); };
  Expression value = parse_operand();
  while (accept(is_or ? "or" : "and"))
    value = make_node(Expression::Kind::binary, first, is_or ? "||" : "&&",
                      make_vector(std::move(value), parse_operand()));
  return value;
}

Expression PythonExpressionParser::parse_comparison() {
  const std::size_t first = position;
  if (accept("not")) {
    const DepthGuard guard(*this);
    return make_node(Expression::Kind::unary, first, "!", make_vector(parse_comparison()));
  }
  std::vector<Expression> chain = make_vector(parse_binary(1));
  while (true) {
    const std::size_t start = position;
    std::string_view operation = peek().text;
    if ((peek().is("not") && peek(1).is("in")) || (peek().is("is") && peek(1).is("not"))) {
      operation = take().is("not") ? "not in" : "is not";
    } else if (!is_one_of(operation, {"<", ">", "<=", ">=", "==", "!=", "in", "is"})) {
      break;
    }
    take();
    chain.push_back(make_node(Expression::Kind::unary, start, operation, make_vector(parse_binary(1))));
  }
  return chain.size() == 1 ? std::move(chain[0])
                           : make_node(Expression::Kind::comparison, first, "", std::move(chain));
}

Expression PythonExpressionParser::parse_binary(int min_precedence) {
  const std::size_t first = position;
  Expression value = parse_unary();
  for (int precedence = 0; (precedence = get_python_precedence(peek())) >= min_precedence;) {
    const std::string_view operation = take().text;
    value = make_node(Expression::Kind::binary, first, operation,
                      make_vector(std::move(value), parse_binary(precedence + 1)));
  }
  return value;
}

Expression PythonExpressionParser::parse_unary() {
  const std::size_t first = position;
  if (peek().is("-") || peek().is("+") || peek().is("~")) {
    const DepthGuard guard(*this);
    const std::string_view operation = take().text;
    return make_node(Expression::Kind::unary, first, operation, make_vector(parse_unary()));
  }
  Expression value = parse_postfix();
  if (!accept("**")) return value;
  const DepthGuard guard(*this);
  return make_node(Expression::Kind::binary, first, "**", make_vector(std::move(value), parse_unary()));
}

Expression PythonExpressionParser::parse_postfix() {
  const std::size_t first = position;
  Expression value = parse_atom();
  while (true) {
    if (accept(".")) {
      const std::string_view name = expect_name();
      value = make_node(Expression::Kind::attribute, first, name, make_vector(std::move(value)));
    } else if (peek().is("(")) {
      std::vector<Expression> operands = parse_arguments();
      operands.insert(operands.begin(), std::move(value));
      value = make_node(Expression::Kind::call, first, "", std::move(operands));
    } else if (accept("[")) {
      std::vector<Expression> items = make_vector(parse_subscript());
      const bool is_tuple = peek().is(",");
      while (accept(",") && !peek().is("]")) items.push_back(parse_subscript());
      expect("]");
      Expression index =
          is_tuple ? make_node(Expression::Kind::tuple, first, "", std::move(items)) : std::move(items[0]);
      value =
          make_node(Expression::Kind::subscript, first, "", make_vector(std::move(value), std::move(index)));
    } else {
      return value;
    }
  }
}

Expression PythonExpressionParser::parse_subscript() {
  const std::size_t first = position;
  const auto parse_bound = [&] {
    return is_at_expression() ? parse_expression() : make_node(Expression::Kind::name, first, "None");
  };
  std::vector<Expression> bounds = make_vector(parse_bound());
  if (!peek().is(":")) return std::move(bounds[0]);
  while (bounds.size() < 3) {
    accept(":");
    bounds.push_back(parse_bound());
  }
  return make_node(Expression::Kind::slice, first, "", std::move(bounds));
}

std::vector<Expression> PythonExpressionParser::parse_arguments() {
  expect("(");
  std::vector<Expression> arguments;
  while (!peek().is(")")) {
    const std::size_t first = position;
    if (accept("**")) {
      parse_expression();
      arguments.push_back(make_node(Expression::Kind::starred, first, "*",
                                    make_vector(make_unsupported(first, "** in a call"))));
    } else if (peek().kind == Token::Kind::name && peek(1).is("=")) {
      position += 2;
      arguments.push_back(
          make_node(Expression::Kind::keyword, first, tokens[first].text, make_vector(parse_expression())));
    } else {
      Expression argument = parse_expression();
      arguments.push_back(peek().is("for") ? parse_comprehension(first, std::move(argument))
                                           : std::move(argument));
    }
    if (!accept(",")) break;
  }
  expect(")");
  return arguments;
}

std::vector<Parameter> PythonExpressionParser::parse_parameters(std::string_view closer) {
  std::vector<Parameter> parameters;
  bool is_keyword_only = false;
  while (!peek().is(closer)) {
    Parameter parameter{.is_keyword_only = is_keyword_only || peek().is("**")};
    parameter.is_variadic = accept("*") || accept("**");
    is_keyword_only |= parameter.is_variadic;
    if (!accept("/") && peek().kind == Token::Kind::name) {
      parameter.span = peek().span;
      parameter.name = take().text;
      if (closer == ")" && accept(":")) parse_expression();
      if (accept("=")) parameter.default_value = parse_expression();
      parameters.push_back(std::move(parameter));
    }
    if (!accept(",")) break;
  }
  expect(closer);
  return parameters;
}

Expression PythonExpressionParser::parse_comprehension(std::size_t first, Expression element) {
  std::vector<Expression> operands = make_vector(std::move(element));
  int loop_count = 0;
  for (; accept("for"); ++loop_count) {
    operands.push_back(parse_expression_list(true));
    expect("in");
    operands.push_back(parse_logical(true));
    while (accept("if")) operands.push_back(parse_logical(true));
  }
  if (contains_since(first, ":=")) return make_unsupported(first, "a comprehension that assigns");
  if (loop_count > 1) return make_unsupported(first, "a comprehension with several loops");
  return make_node(Expression::Kind::comprehension, first, "", std::move(operands));
}

Expression PythonExpressionParser::parse_display(std::string_view closer) {
  const std::size_t first = position++;
  std::vector<Expression> items;
  bool has_comma = false;
  while (!peek().is(closer)) {
    items.push_back(parse_expression());
    if (items.size() == 1 && peek().is("for")) {
      Expression comprehension = parse_comprehension(first, std::move(items[0]));
      expect(closer);
      return comprehension;
    }
    if (!accept(",")) break;
    has_comma = true;
  }
  expect(closer);
  if (closer == ")" && items.size() == 1 && !has_comma) return std::move(items[0]);
  return make_node(closer == ")" ? Expression::Kind::tuple : Expression::Kind::list, first, "",
                   std::move(items));
}

Expression PythonExpressionParser::parse_atom() {
  const std::size_t first = position;
  if (peek().is("(") || peek().is("[")) return parse_display(peek().is("(") ? ")" : "]");
  if (peek().is("{")) {
    skip_brackets();
    return make_unsupported(first, "a dict or a set");
  }
  if (accept("...")) return make_unsupported(first, "an ellipsis");
  if (peek().kind == Token::Kind::string) {
    while (peek().kind == Token::Kind::string) take();
    return position > first + 1 ? make_unsupported(first, "a joined string")
                                : make_node(Expression::Kind::string, first, tokens[first].text);
  }
  const bool is_number = peek().kind == Token::Kind::number;
  if (!is_number && (peek().kind != Token::Kind::name || is_python_keyword(peek())))
    throw_unexpected("a number, a name or a bracket");
  take();
  return make_node(is_number ? Expression::Kind::number : Expression::Kind::name, first, tokens[first].text);
}

Expression parse_python_expression(std::string_view text, Module& module) {
  return PythonExpressionParser(text, module).parse_whole_text();
}

}  // namespace lanescope::source
