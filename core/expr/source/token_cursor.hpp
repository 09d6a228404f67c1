#pragma once

#include "core/expr/source/syntax.hpp"

namespace lanescope::source {

/// The position in the tokens, and the helpers that both parsers build on.
class TokenCursor {
 protected:
  static constexpr int kMaxDepth = 100;

  /// Bounds the recursion of a parser for as long as it exists.
  class DepthGuard {
   public:
    explicit DepthGuard(TokenCursor& cursor);
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { --depth_; }

   private:
    int& depth_;
  };

  TokenCursor(std::vector<Token> source_tokens, Module& parsed_module);

  const Token& peek(std::size_t ahead = 0) const {
    return tokens[std::min(position + ahead, tokens.size() - 1)];
  }
  bool is_at_end() const { return peek().kind == Token::Kind::end; }
  const Token& take();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  std::string_view expect_name();
  [[noreturn]] void throw_unexpected(std::string_view expected) const;
  /// Moves past the bracket at the position, and its contents.
  void skip_brackets();

  bool contains_since(std::size_t first, std::string_view spelling) const;
  Span get_span_from(std::size_t first) const;
  std::string_view store(std::string text) { return module.strings.emplace_back(std::move(text)); }

  /// A node that spans from token `first` to the position.
  Expression make_node(Expression::Kind kind, std::size_t first, std::string_view text,
                       std::vector<Expression> operands = {}) const;
  /// A node for the construct `name` in tokens [first, position), with the names in it as operands. The
  /// target of a `:=` is an assignment.
  Expression make_unsupported(std::size_t first, std::string_view name) const;
  Statement make_unparsed(std::size_t first, std::string cause);

  std::vector<Token> tokens;
  std::size_t position = 0;
  Module& module;

 private:
  /// For an opening bracket, the index past its partner.
  std::vector<std::size_t> bracket_ends_;
  int depth_ = 0;
};

/// A vector that takes its items by move, which an initializer list cannot.
template <class T, class... Rest>
std::vector<T> make_vector(T first, Rest... rest) {
  std::vector<T> items;
  items.reserve(1 + sizeof...(rest));
  items.push_back(std::move(first));
  (items.push_back(std::move(rest)), ...);
  return items;
}

}  // namespace lanescope::source
