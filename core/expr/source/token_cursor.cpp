#include "core/expr/source/token_cursor.hpp"

namespace lanescope::source {

TokenCursor::DepthGuard::DepthGuard(TokenCursor& cursor) : depth_(cursor.depth_) {
  if (depth_ >= kMaxDepth) fail_at(cursor.peek().span, "code may nest at most {} deep", kMaxDepth);
  ++depth_;
}

TokenCursor::TokenCursor(std::vector<Token> source_tokens, Module& parsed_module)
    : tokens(std::move(source_tokens)),
      module(parsed_module),
      bracket_ends_(tokens.size(), tokens.size() - 1) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].opens()) open.push_back(i);
    if (!tokens[i].closes() || open.empty()) continue;
    bracket_ends_[open.back()] = i + 1;
    open.pop_back();
  }
}

const Token& TokenCursor::take() { return is_at_end() ? peek() : tokens[position++]; }

bool TokenCursor::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  ++position;
  return true;
}

void TokenCursor::expect(std::string_view spelling) {
  if (!accept(spelling)) throw_unexpected(fmt::format("'{}'", spelling));
}

std::string_view TokenCursor::expect_name() {
  if (peek().kind != Token::Kind::name) throw_unexpected("a name");
  return take().text;
}

void TokenCursor::throw_unexpected(std::string_view expected) const {
  if (is_at_end() || peek().kind == Token::Kind::newline)
    fail_at(peek().span, "the line ends where {} should be", expected);
  fail_at(peek().span, "expected {}, but found '{:.40}'", expected, peek().text);
}

void TokenCursor::skip_brackets() { position = bracket_ends_[position]; }

Span TokenCursor::get_span_from(std::size_t first) const {
  std::size_t last = std::max(position, first + 1) - 1;
  while (last > first && tokens[last].kind == Token::Kind::newline) --last;
  return {tokens[first].span.begin, std::max(tokens[first].span.end, tokens[last].span.end)};
}

Expression TokenCursor::make_node(Expression::Kind kind, std::size_t first, std::string_view text,
                                  std::vector<Expression> operands) const {
  Expression node{kind, text, get_span_from(first), std::move(operands)};
  for (const Expression& operand : node.operands) node.height = std::max(node.height, operand.height + 1);
  if (node.height > 2 * kMaxDepth)
    fail_at(node.span, "an expression may chain at most {} operations", 2 * kMaxDepth);
  return node;
}

Expression TokenCursor::make_unsupported(std::size_t first, std::string_view name) const {
  Expression node = make_node(Expression::Kind::unsupported, first, name);
  std::set<std::string_view> seen;
  for (std::size_t i = first; i < position; ++i) {
    if (tokens[i].kind == Token::Kind::name && seen.insert(tokens[i].text).second)
      node.operands.push_back({Expression::Kind::name, tokens[i].text, tokens[i].span});
    if (tokens[i].is(":=") && i > first)
      node.operands.push_back({Expression::Kind::assignment, tokens[i - 1].text, tokens[i - 1].span});
  }
  return node;
}

bool TokenCursor::contains_since(std::size_t first, std::string_view spelling) const {
  return std::ranges::any_of(std::span(tokens).subspan(first, position - first),
                             [&](const Token& token) { return token.is(spelling); });
}

Statement TokenCursor::make_unparsed(std::size_t first, std::string cause) {
  Statement statement{Statement::Kind::unparsed, get_span_from(first), store(std::move(cause)),
                      make_unsupported(first, "").operands};
  // The name before an `=` is its target, which is marked by the text of the assignment node around it.
  for (std::size_t i = first; i + 1 < position; ++i) {
    if (tokens[i].kind != Token::Kind::name || !tokens[i + 1].is("=")) continue;
    statement.expressions.push_back(make_node(Expression::Kind::assignment, first, tokens[i].text));
    break;
  }
  return statement;
}

std::string format_path(const Expression& expression) {
  if (expression.kind == Expression::Kind::name) return std::string(expression.text);
  const bool is_call = expression.kind == Expression::Kind::call && expression.operands.size() == 1;
  if (!is_call && expression.kind != Expression::Kind::attribute) return {};
  const std::string base = format_path(expression.operands[0]);
  return base.empty() ? base : is_call ? base + "()" : fmt::format("{}.{}", base, expression.text);
}

}  // namespace lanescope::source
