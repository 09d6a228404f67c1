#include "core/expr/source/cpp_parser.hpp"

namespace lanescope::source {

void CppParser::parse_specifiers(Statement& declaration) {
  while (true) {
    const std::string_view word = peek().kind == Token::Kind::name ? peek().text : "";
    const bool is_library_macro =
        (word.starts_with("CUTE_") || word.starts_with("CUTLASS_")) && peek(1).kind == Token::Kind::name;
    if (peek().is("[") && peek(1).is("[")) {
      skip_brackets();
    } else if (is_one_of(word, {"alignas", "__align__", "__attribute__", "__launch_bounds__",
                                "__cluster_dims__", "__maxnreg__", "CUTE_ALIGNAS"}) &&
               peek(1).is("(")) {
      take();
      skip_brackets();
    } else if (is_library_macro ||
               is_one_of(word,
                         {"static",       "const",        "constexpr",        "consteval",  "inline",
                          "extern",       "volatile",     "typedef",          "explicit",   "virtual",
                          "mutable",      "register",     "__shared__",       "__device__", "__host__",
                          "__global__",   "__constant__", "__forceinline__",  "__inline__", "__noinline__",
                          "__restrict__", "__restrict",   "__grid_constant__"})) {
      declaration.is_constant |= word == "const" || word == "constexpr";
      declaration.is_static |= word == "static";
      declaration.is_shared |= word == "__shared__";
      declaration.is_alias |= word == "typedef";
      take();
    } else {
      return;
    }
  }
}

Statement CppParser::make_definition(Definition definition) {
  const std::string_view name = definition.name;
  variable_names.erase(name);
  return {.kind = Kind::definition,
          .name = name,
          .definition = std::make_shared<Definition>(std::move(definition))};
}

std::vector<Parameter> CppParser::parse_parameters(std::string_view closer) {
  take();
  std::vector<Parameter> parameters;
  while (!peek().is(closer)) {
    const std::size_t first = position;
    Parameter parameter;
    Statement flags;
    parse_specifiers(flags);
    if (accept("template") && peek().is("<")) parse_parameters(">");
    const bool is_type =
        (peek().is("class") || peek().is("typename")) && !peek(2).is("::") && !peek(2).is("<");
    is_type ? static_cast<void>(take()) : static_cast<void>(parameter.type = parse_name(true));
    for (parse_specifiers(flags); is_one_of(peek().text, {"*", "&", "&&", "..."}); parse_specifiers(flags)) {
      parameter.is_variadic |= peek().is("...");
      parameter.is_reference |= peek().text[0] == '&';
      if (take().is("*") && parameter.type)
        parameter.type =
            make_node(Expression::Kind::pointer_type, first, "", make_vector(std::move(*parameter.type)));
    }
    parameter.span = peek().span;
    if (peek().kind == Token::Kind::name) parameter.name = take().text;
    if (peek().is("(")) skip_brackets();
    for (; peek().is("["); skip_brackets()) parameter.type = make_unsupported(first, "an array parameter");
    if (accept("=")) parameter.default_value = parse_assignment(closer == ">");
    parameter.is_constant = flags.is_constant || closer == ">";
    if (parameter.type) variable_names.insert(parameter.name);
    parameters.push_back(std::move(parameter));
    if (!accept(",")) break;
  }
  expect(closer);
  return parameters;
}

Statement CppParser::parse_template() {
  take();
  if (!peek().is("<")) throw_unexpected("template parameters");
  Definition header{.is_template = true, .template_parameters = parse_parameters(">")};
  if (peek().is("template")) return parse_template();
  std::optional<Statement> statement = try_declaration(header);
  if (!statement) throw_unexpected("a declaration");
  if (statement->kind != Kind::declaration) return std::move(*statement);
  header.kind = Definition::Kind::value;
  header.name = statement->name;
  header.span = statement->span;
  header.body.push_back(std::move(*statement));
  return make_definition(std::move(header));
}

Statement CppParser::parse_using() {
  const std::size_t first = position++;
  Statement statement{accept("namespace") ? Kind::use_names : Kind::declaration};
  statement.is_alias = statement.is_constant = true;
  if (peek(1).is("=")) {
    statement.name = expect_name();
    take();
    variable_names.erase(statement.name);
  }
  Expression value = parse_assignment();
  if (statement.name.empty()) statement.name = value.text;
  if (statement.kind == Kind::declaration)
    statement.expressions.push_back(make_node(Expression::Kind::name, first, "auto"));
  statement.expressions.push_back(std::move(value));
  expect_terminator();
  statement.span = get_span_from(first);
  return statement;
}

Statement CppParser::parse_namespace() {
  const bool is_inline = accept("inline");
  if (peek(2).is("=")) return parse_using();
  take();
  std::vector<std::string_view> names;
  while (peek().kind == Token::Kind::name) {
    names.push_back(take().text);
    accept("::");
  }
  Statement statement{Kind::sequence, {}, "", {}, make_vector(parse_braces())};
  for (auto name = names.rbegin(); name != names.rend() && !is_inline && name - names.rbegin() < kMaxDepth;
       ++name)
    statement = {Kind::name_space, {}, *name, {}, make_vector(make_vector(std::move(statement)))};
  return statement;
}

Statement CppParser::parse_enum() {
  const bool is_scoped = accept("class") || accept("struct");
  const std::string_view name = peek().kind == Token::Kind::name ? take().text : "";
  const Expression type =
      accept(":") ? parse_name(true) : make_node(Expression::Kind::name, position, "int32_t");
  expect("{");
  Block members;
  while (!peek().is("}")) {
    const std::size_t first = position;
    Statement member{
        .kind = Kind::declaration, .name = expect_name(), .is_constant = true, .is_static = true};
    Expression value = make_node(Expression::Kind::number, first, members.empty() ? "0" : "1");
    if (accept("=")) {
      value = parse_assignment();
    } else if (!members.empty()) {
      value = make_node(
          Expression::Kind::binary, first, "+",
          make_vector(make_node(Expression::Kind::name, first, members.back().name), std::move(value)));
    }
    member.expressions = make_vector(type, std::move(value));
    member.span = get_span_from(first);
    variable_names.insert(member.name);
    members.push_back(std::move(member));
    if (!accept(",")) break;
  }
  expect("}");
  expect_terminator();
  return {is_scoped ? Kind::name_space : Kind::sequence,
          {},
          is_scoped ? name : "",
          {},
          make_vector(std::move(members))};
}

Statement CppParser::parse_structure(Definition definition) {
  Statement flags;
  parse_specifiers(flags);
  definition.kind = Definition::Kind::structure;
  definition.span = peek().span;
  if (peek().kind == Token::Kind::name) definition.name = take().text;
  if (peek().is("<")) definition.specialization = parse_list(">");
  accept("final");
  if (accept(";")) return {Kind::sequence, {}, "", {}, make_vector(Block())};
  while (accept(":") || accept(",")) {
    while (accept("public") || accept("private") || accept("protected") || accept("virtual")) {
    }
    definition.bases.push_back(parse_name(true));
  }
  definition.body = parse_braces();
  // Variables of this type may follow.
  const std::size_t first = position;
  while (!is_at_end() && !peek().is("}") && !accept(";"))
    peek().opens() ? skip_brackets() : static_cast<void>(take());
  if (position <= first + 1 || definition.is_template) return make_definition(std::move(definition));
  return {Kind::sequence,
          {},
          "",
          {},
          make_vector(make_vector(make_definition(std::move(definition)),
                                  make_unparsed(first, "a variable after a class is not evaluated")))};
}

std::optional<Statement> CppParser::try_function(Definition definition) {
  const std::size_t first = position;
  skip_brackets();
  while (accept("const") || accept("noexcept") || accept("override") || accept("final")) {
  }
  if (accept("->")) definition.return_type = parse_name(true);
  const bool has_initializers = accept(":");
  while (has_initializers && peek().kind == Token::Kind::name) {
    parse_name(true);
    if (peek().opens()) skip_brackets();
    accept(",");
  }
  const std::size_t body = std::exchange(position, first);
  if (!tokens[body].is("{")) return {};
  definition.parameters = parse_parameters(")");
  position = body;
  definition.body = parse_braces();
  return make_definition(std::move(definition));
}

Statement CppParser::parse_declarator(Statement declaration, Expression type) {
  const std::size_t first = position;
  for (parse_specifiers(declaration); is_one_of(peek().text, {"*", "&", "&&"});
       parse_specifiers(declaration)) {
    declaration.is_reference |= !peek().is("*");
    if (take().is("*"))
      type = make_node(Expression::Kind::pointer_type, first, "", make_vector(std::move(type)));
  }
  declaration.name = expect_name();
  if (!declaration.is_alias) variable_names.insert(declaration.name);
  std::vector<Expression> extents;
  while (accept("[")) {
    extents.push_back(peek().is("]")
                          ? make_node(Expression::Kind::unsupported, first, "an array of no stated size")
                          : parse_expression());
    expect("]");
  }
  parse_specifiers(declaration);
  Expression value = make_node(Expression::Kind::unsupported, first, "");
  if (accept("=")) {
    value = parse_assignment();
  } else if (peek().is("(") || peek().is("{")) {
    value = make_node(Expression::Kind::list, first, "", parse_list(peek().is("(") ? ")" : "}"));
  } else if (declaration.is_alias && extents.empty()) {
    value = std::exchange(type, make_node(Expression::Kind::name, first, "auto"));
  }
  declaration.expressions = make_vector(std::move(type), std::move(value));
  for (Expression& extent : extents) declaration.expressions.push_back(std::move(extent));
  return declaration;
}

Statement CppParser::parse_structured_binding(Statement whole, const Expression& type) {
  const std::size_t first = position++;
  whole.name = "(structured binding)";
  Block declarations;
  do {
    Statement& part = declarations.emplace_back(whole);
    part.name = expect_name();
    part.span = get_span_from(first);
    variable_names.insert(part.name);
    Expression index =
        make_node(Expression::Kind::number, first, store(std::to_string(declarations.size() - 1)));
    part.expressions = make_vector(
        type, make_node(Expression::Kind::subscript, first, "",
                        make_vector(make_node(Expression::Kind::name, first, whole.name), std::move(index))));
  } while (accept(","));
  expect("]");
  expect("=");
  whole.expressions = make_vector(type, parse_assignment());
  whole.span = get_span_from(first);
  expect_terminator();
  declarations.insert(declarations.begin(), std::move(whole));
  return {Kind::sequence, {}, "", {}, make_vector(std::move(declarations))};
}

std::optional<Statement> CppParser::try_declaration(Definition header) {
  const std::size_t first = position;
  if (peek().is("using")) return parse_using();
  Statement flags{Kind::declaration};
  parse_specifiers(flags);
  if (accept("enum")) return parse_enum();
  const bool is_elaborated = peek(1).kind == Token::Kind::name &&
                             (peek(2).is("*") || (peek(2).kind == Token::Kind::name && !peek(2).is("final")));
  if (!is_elaborated && (accept("struct") || accept("class") || accept("union")))
    return parse_structure(std::move(header));
  const auto reject = [&] {
    position = first;
    return std::nullopt;
  };
  if (peek().kind != Token::Kind::name && !peek().is("::")) return reject();
  if (variable_names.contains(peek().text) && peek(1).kind != Token::Kind::name && !peek(1).is("::") &&
      position == first)
    return reject();
  Expression type = parse_name(true);
  parse_specifiers(flags);
  // Of three names in a row the first is a macro of a header, such as an export or an inlining attribute.
  while (peek().kind == Token::Kind::name && type.kind == Expression::Kind::name && !peek().is("operator") &&
         (is_fundamental_type(peek()) || peek(1).kind == Token::Kind::name)) {
    type = parse_name(true);
    parse_specifiers(flags);
  }
  const std::size_t declarator = position;
  while (is_one_of(peek().text, {"*", "&", "&&", "const", "__restrict__"})) take();
  if (type.text == "auto" && peek().is("[")) {
    flags.is_reference = position > declarator;
    return parse_structured_binding(std::move(flags), type);
  }
  const bool is_constructor = position == declarator && peek().is("(");
  if (!is_constructor && peek().kind != Token::Kind::name) return reject();

  header.span = peek().span;
  if (accept("operator")) {
    if (peek().is("(")) skip_brackets();
    while (!is_at_end() && !peek().is("(") && !peek().is(";")) take();
    header.name = "operator";
  } else if (!is_constructor) {
    header.name = take().text;
    while (accept("::")) header.name = store(fmt::format("{}::{}", header.name, expect_name()));
    if (header.is_template && peek().is("<")) header.specialization = parse_list(">");
  }
  if (peek().is("(")) {
    if (!is_constructor)
      header.return_type = position > declarator + 1 && tokens[declarator].is("*")
                               ? make_unsupported(declarator, "a pointer")
                               : type;
    if (std::optional<Statement> function = try_function(header)) return function;
    if (is_constructor) return reject();
    // A prototype declares no value.
    if (type.text == "void" || header.is_template || peek(1).is(")") || is_fundamental_type(peek(1)) ||
        peek(1).is("const")) {
      while (!is_at_end() && !accept(";")) peek().opens() ? skip_brackets() : static_cast<void>(take());
      return Statement{Kind::sequence, {}, "", {}, make_vector(Block())};
    }
  }
  position = declarator;
  Block declarations;
  do {
    const std::size_t start = declarations.empty() ? first : position;
    declarations.push_back(parse_declarator(flags, type));
    declarations.back().span = get_span_from(start);
  } while (accept(","));
  expect_terminator();
  if (declarations.size() == 1) return std::move(declarations[0]);
  return Statement{Kind::sequence, {}, "", {}, make_vector(std::move(declarations))};
}

}  // namespace lanescope::source
