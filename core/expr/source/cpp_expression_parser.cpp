#include "core/expr/source/cpp_expression_parser.hpp"

#include <span>

namespace lanescope::source {
namespace {

int get_cpp_precedence(std::string_view operation) {
  if (is_one_of(operation, {"*", "/", "%"})) return 10;
  if (is_one_of(operation, {"+", "-"})) return 9;
  if (is_one_of(operation, {"<<", ">>"})) return 8;
  if (is_one_of(operation, {"<", "<=", ">", ">="})) return 7;
  if (is_one_of(operation, {"==", "!="})) return 6;
  return operation == "&"    ? 5
         : operation == "^"  ? 4
         : operation == "|"  ? 3
         : operation == "&&" ? 2
         : operation == "||" ? 1
                             : 0;
}

bool is_operand_start(const Token& token) {
  return token.kind == Token::Kind::number ||
         (token.kind == Token::Kind::name && !is_one_of(token.text, {"and", "or", "const"}));
}

}  // namespace

bool is_fundamental_type(const Token& token) {
  return is_one_of(token.text, {"int", "unsigned", "signed", "long", "short", "char", "bool", "float",
                                "double", "void", "auto"});
}

Expression CppExpressionParser::parse_whole_text() {
  Expression expression = parse_expression();
  if (!is_at_end()) throw_unexpected("the end of the expression");
  return expression;
}

Expression CppExpressionParser::parse_expression() {
  const std::size_t first = position;
  Expression value = parse_assignment();
  while (accept(","))
    value =
        make_node(Expression::Kind::binary, first, ",", make_vector(std::move(value), parse_assignment()));
  return value;
}

std::pair<std::string_view, std::size_t> CppExpressionParser::peek_operator(bool in_template) const {
  const auto is_joined = [&](std::size_t ahead, std::string_view text) {
    return peek(ahead).is(text) && !peek(ahead).follows_space;
  };
  if (peek().is("and") || peek().is("or")) return {peek().is("or") ? "||" : "&&", 1};
  if (!peek().is(">")) return {peek().kind == Token::Kind::symbol ? peek().text : "", 1};
  if (is_joined(1, "=")) return {">=", 2};
  if (in_template) return {};
  if (!is_joined(1, ">")) return {">", 1};
  return is_joined(2, "=") ? std::pair(">>=", 3) : std::pair(">>", 2);
}

Expression CppExpressionParser::parse_assignment(bool in_template) {
  const DepthGuard guard(*this);
  const std::size_t first = position;
  Expression value = parse_binary(1, in_template);
  if (accept("?")) {
    Expression if_true = parse_expression();
    expect(":");
    return make_node(Expression::Kind::conditional, first, "",
                     make_vector(std::move(value), std::move(if_true), parse_assignment(in_template)));
  }
  const auto [operation, length] = peek_operator(in_template);
  if (in_template || !operation.ends_with('=')) return value;
  position += length;
  return make_node(Expression::Kind::assignment, first, operation,
                   make_vector(std::move(value), parse_assignment()));
}

Expression CppExpressionParser::parse_binary(int min_precedence, bool in_template) {
  const std::size_t first = position;
  Expression value = parse_type_suffix(first, parse_unary());
  while (true) {
    const auto [operation, length] = peek_operator(in_template);
    const int precedence = get_cpp_precedence(operation);
    if (precedence < min_precedence) return value;
    position += length;
    value = make_node(Expression::Kind::binary, first, operation,
                      make_vector(std::move(value), parse_binary(precedence + 1, in_template)));
  }
}

Expression CppExpressionParser::parse_type_suffix(std::size_t first, Expression type) {
  std::size_t length = 0;
  bool is_pointer = false;
  for (; length < 8 &&
         is_one_of(peek(length).text, {"const", "volatile", "*", "&", "&&", "...", "__restrict__"});
       ++length)
    is_pointer |= peek(length).is("*");
  if (length == 0 || !is_one_of(peek(length).text, {")", ">", ",", ";", ""})) return type;
  position += length;
  if (tokens[position - 1].is("..."))
    return make_node(Expression::Kind::starred, first, "*",
                     make_vector(make_unsupported(first, "a parameter pack")));
  return is_pointer ? make_node(Expression::Kind::pointer_type, first, "", make_vector(std::move(type)))
                    : type;
}

Expression CppExpressionParser::parse_unary() {
  const std::size_t first = position;
  if (peek().kind != Token::Kind::string &&
      is_one_of(peek().text, {"-", "+", "~", "!", "not", "*", "&", "++", "--"})) {
    const DepthGuard guard(*this);
    const std::string_view operation = take().is("not") ? "!" : tokens[first].text;
    Expression operand = parse_unary();
    if (operation.size() == 1)
      return make_node(Expression::Kind::unary, first, operation, make_vector(std::move(operand)));
    return make_node(Expression::Kind::assignment, first, operation == "++" ? "+=" : "-=",
                     make_vector(std::move(operand), make_node(Expression::Kind::number, first, "1")));
  }
  return parse_postfix();
}

std::vector<Expression> CppExpressionParser::parse_list(std::string_view closer) {
  take();
  std::vector<Expression> items;
  while (!peek().is(closer)) {
    items.push_back(parse_assignment(closer == ">"));
    if (!accept(",")) break;
  }
  expect(closer);
  return items;
}

std::optional<std::vector<Expression>> CppExpressionParser::try_template_arguments(bool is_type) {
  const std::size_t first = position;
  if (!peek().is("<") || comparisons_.contains(first)) return {};
  try {
    std::vector<Expression> arguments = parse_list(">");
    if (is_type || !is_operand_start(peek())) return arguments;
  } catch (const Error&) {
    comparisons_.insert(first);
  }
  position = first;
  return {};
}

Expression CppExpressionParser::parse_member(std::size_t first, Expression object, bool is_type) {
  // `size<0>(x)` is CuTe's function even where a variable is named `size`.
  const bool is_variable = object.kind == Expression::Kind::name && variable_names.contains(object.text) &&
                           !(peek(2).is(">") && peek(3).is("("));
  std::optional<std::vector<Expression>> operands =
      is_variable ? std::nullopt : try_template_arguments(is_type);
  if (!operands) return object;
  operands->insert(operands->begin(), std::move(object));
  return make_node(Expression::Kind::instantiation, first, "", std::move(*operands));
}

Expression CppExpressionParser::parse_fundamental_type() {
  const std::size_t first = position;
  std::set<std::string_view> words;
  while (is_fundamental_type(peek()) || peek().is("const")) words.insert(take().text);
  std::string_view name = tokens[first].text;
  if (!words.contains("double") && !is_one_of(name, {"bool", "float", "void", "auto"})) {
    const int bits = words.contains("long")    ? 64
                     : words.contains("short") ? 16
                     : words.contains("char")  ? 8
                                               : 32;
    name = store(fmt::format("{}int{}_t", words.contains("unsigned") ? "u" : "", bits));
  }
  return make_node(Expression::Kind::name, first, words.size() > 1 && name == "long" ? "long double" : name);
}

Expression CppExpressionParser::parse_name(bool is_type) {
  const std::size_t first = position;
  while (accept("typename") || accept("const") || accept("volatile") || accept("struct")) {
  }
  if (is_fundamental_type(peek())) return parse_fundamental_type();
  const bool is_global = accept("::");
  const std::string_view name = expect_name();
  Expression value = make_node(Expression::Kind::name, first, name);
  if (is_global)
    value = make_node(Expression::Kind::attribute, first, name,
                      make_vector(make_node(Expression::Kind::name, first, "::")));
  if (name == "decltype" && peek().is("(")) {
    std::vector<Expression> operands = parse_list(")");
    operands.insert(operands.begin(), std::move(value));
    value = make_node(Expression::Kind::call, first, "", std::move(operands));
  } else {
    value = parse_member(first, std::move(value), is_type);
  }
  while (peek().is("::") && peek(1).kind == Token::Kind::name) {
    take();
    accept("template");
    const std::string_view member = expect_name();
    value = parse_member(
        first, make_node(Expression::Kind::attribute, first, member, make_vector(std::move(value))), is_type);
  }
  return value;
}

Expression CppExpressionParser::parse_postfix() {
  const std::size_t first = position;
  Expression value = parse_primary();
  while (true) {
    const bool is_type = value.kind == Expression::Kind::name ||
                         value.kind == Expression::Kind::instantiation ||
                         value.kind == Expression::Kind::attribute || value.kind == Expression::Kind::call;
    if (accept(".") || accept("->")) {
      accept("template");
      const std::string_view name = expect_name();
      value = make_node(Expression::Kind::attribute, first, name, make_vector(std::move(value)));
      if (peek(2).is(">") || tokens[position - 2].is("template"))
        value = parse_member(first, std::move(value), false);
    } else if (peek().is("(") || (peek().is("{") && is_type)) {
      const bool is_call = peek().is("(");
      std::vector<Expression> operands = parse_list(is_call ? ")" : "}");
      operands.insert(operands.begin(), std::move(value));
      value = make_node(is_call ? Expression::Kind::call : Expression::Kind::construction, first, "",
                        std::move(operands));
    } else if (accept("[")) {
      Expression index = parse_expression();
      expect("]");
      value =
          make_node(Expression::Kind::subscript, first, "", make_vector(std::move(value), std::move(index)));
    } else if (accept("++") || accept("--")) {
      value = make_node(Expression::Kind::postfix, first,
                        tokens[position - 1].is("++") ? "+=" : "-=", make_vector(std::move(value)));
    } else {
      return value;
    }
  }
}

Expression CppExpressionParser::parse_lambda() { throw_unexpected("an expression"); }

Expression CppExpressionParser::parse_primary() {
  const std::size_t first = position;
  if (peek().kind == Token::Kind::number)
    return make_node(Expression::Kind::number, position++, tokens[first].text);
  if (peek().kind == Token::Kind::string) {
    while (peek().kind == Token::Kind::string) take();
    return make_unsupported(first, "a string or a character");
  }
  if (peek().is("[")) return parse_lambda();
  if (peek().is("{")) return make_node(Expression::Kind::list, first, "", parse_list("}"));
  if (!accept("(")) return parse_name(false);
  const bool is_fundamental =
      is_fundamental_type(peek()) && (peek(1).is(")") || is_fundamental_type(peek(1)));
  std::vector<Expression> items = make_vector(parse_assignment());
  while (accept(",")) items.push_back(parse_assignment());
  expect(")");
  // Text after the last `;` is no C++ statement, so `(4,8)` there is a tuple as CuTe prints one.
  if (items.size() > 1 &&
      !std::ranges::contains(std::span(tokens).subspan(position), std::string_view(";"), &Token::text))
    return make_node(Expression::Kind::tuple, first, "", std::move(items));
  Expression inner = std::move(items[0]);
  for (Expression& item : std::span(items).subspan(1))
    inner = make_node(Expression::Kind::binary, first, ",", make_vector(std::move(inner), std::move(item)));
  if (!is_fundamental && inner.kind != Expression::Kind::pointer_type && !is_operand_start(peek()))
    return inner;
  const DepthGuard guard(*this);
  return make_node(Expression::Kind::construction, first, "", make_vector(std::move(inner), parse_unary()));
}

Expression parse_cpp_expression(std::vector<Token> tokens, Module& module) {
  std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::newline; });
  return CppExpressionParser(std::move(tokens), module).parse_whole_text();
}

}  // namespace lanescope::source
