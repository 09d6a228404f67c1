#include "core/expr/lexer.hpp"

#include <charconv>
#include <set>

namespace lanescope {
namespace {

using Kind = Token::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }

/// Spellings and what they stand for; "" is white space.
constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
    {" ", ""},      {"\t", ""},     {"\r", ""},     {"\\\n", ""},   {"\\\r\n", ""}, {"\u00A0", ""},
    {"\u202F", ""}, {"\u2009", ""}, {"\u200B", ""}, {"\uFEFF", ""}, {"`", ""},      {"∘", "o"},
    {"◦", "o"},     {"○", "o"},     {"−", "-"},     {"×", "*"},     {"“", "\""},    {"”", "\""},
    {"‘", "\""},    {"’", "\""},    {"'", "\""},    {"：", ":"},    {"，", ","},    {"（", "("},
    {"）", ")"},    {"::", "::"},   {"==", "=="},   {"!=", "!="},   {"**", "**"},   {"//", "/"},
    {"->", "->"}};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> run() {
    while (at_ < text_.size()) next();
    emit(Kind::end, 0);
    return std::move(tokens_);
  }

 private:
  char peek(std::size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n'; }
  std::string_view rest() const { return text_.substr(at_); }

  template <class Predicate>
  std::size_t skip(std::size_t ahead, Predicate accepts) const {
    while (at_ + ahead < text_.size() && accepts(peek(ahead))) ++ahead;
    return ahead;
  }

  Token& emit(Kind kind, std::size_t length) {
    tokens_.push_back({kind, text_.substr(at_, length), {at_, at_ + length}});
    at_ += length;
    return tokens_.back();
  }

  void next() {
    const char c = peek(0);
    const bool sigil = (c == '#' || c == '!') && is_letter(peek(1));
    if (c == '\n') {
      emit(Kind::newline, 1);
    } else if (c == '\x1B' && peek(1) == '[') {
      at_ =
          std::min(text_.size(), at_ + skip(2, [](char part) { return is_digit(part) || part == ';'; }) + 1);
    } else if (rest().starts_with("/*")) {
      emit(Kind::comment, std::min(rest().find("*/", 2), rest().size() - 2) + 2);
    } else if ((c == '#' && !sigil) || (rest().starts_with("//") && !is_floor_division())) {
      emit(Kind::comment, skip(0, [](char part) { return part != '\n'; }));
    } else if (is_digit(c)) {
      number(0, skip(0, is_word));
    } else if (c == '_' && (is_digit(peek(1)) || (peek(1) == '-' && is_digit(peek(2))))) {
      number(1, skip(2, is_word));
    } else if (is_letter(c) || sigil) {
      word();
    } else {
      symbol();
    }
  }

  /// After an operand, `//` divides if the rest of the line is arithmetic, and otherwise starts a comment.
  bool is_floor_division() const {
    if (tokens_.empty()) return false;
    const Token& before = tokens_.back();
    if (before.kind != Kind::integer && before.kind != Kind::name && !before.is(")") && !before.is("]"))
      return false;
    const std::size_t end =
        skip(2, [](char c) { return c != '\n' && c != '#' && c != ';' && c != ',' && c != ':'; });
    std::size_t word_count = 0;
    bool follows_word = false;
    for (std::size_t i = 2; i < end; i = std::max(i + 1, skip(i, is_word))) {
      const std::string_view word = rest().substr(i, skip(i, is_word) - i);
      if (word.empty() && !std::string_view(" \t\r()[]+-*/%<.").contains(peek(i))) return false;
      if (!word.empty() &&
          (follows_word || (!is_digit(word[0]) && !names_.contains(word) && !is_in_arithmetic())))
        return false;
      word_count += word.empty() ? 0 : 1;
      if (peek(i) != ' ') follows_word = !word.empty();
    }
    return word_count > 0 && (!before.is(")") || is_in_arithmetic());
  }

  /// Whether the statement so far has no layout in it, so that a comment after it is unlikely.
  bool is_in_arithmetic() const {
    int depth = 0;
    for (auto token = tokens_.rbegin(); token != tokens_.rend() && token - tokens_.rbegin() < 64 &&
                                        token->kind != Kind::newline && !token->is(";");
         ++token) {
      depth += (token->is(")") ? 1 : 0) - (token->is("(") ? 1 : 0);
      if (depth < 0 || token->is("=")) return true;
      if (token->is(":") || token->is(",") || token->is(">")) return false;
    }
    return tokens_.back().kind != Kind::name;
  }

  void number(std::size_t begin, std::size_t end) {
    std::string_view digits = rest().substr(begin, end - begin);
    const bool hex = digits.starts_with("0x");
    digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1).substr(hex ? 2 : 0);
    Token& token = emit(Kind::integer, end);
    const char* last = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), last, token.value, hex ? 16 : 10);
    if (error != std::errc() || stop != last || token.value == INT64_MIN) token.kind = Kind::numeral;
  }

  void word() {
    const std::size_t length = skip(1, is_word);
    if (rest().starts_with("M_") && peek(length) == '|') {
      const std::size_t equals =
          skip(length, [](char c) { return is_digit(c) || std::string_view("|(&)").find(c) < 4; });
      if (peek(equals) == '=') return number(equals + 1, skip(equals + 1, is_digit));
    }
    Token& token = emit(Kind::name, length);
    if (token.text == "o") token.kind = Kind::symbol;
    names_.insert(token.text);
  }

  void symbol() {
    for (const auto& [spelling, meaning] : kSpellings) {
      if (spelling[0] != peek(0) || !rest().starts_with(spelling)) continue;
      if (meaning.empty()) {
        at_ += spelling.size();
      } else {
        emit(Kind::symbol, spelling.size()).text = meaning;
      }
      return;
    }
    emit(Kind::symbol, skip(1, [](char c) { return (c & 0xC0) == 0x80; }));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
  std::set<std::string_view> names_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) { return Lexer(text).run(); }

std::vector<int> match_brackets(const std::vector<Token>& tokens) {
  constexpr std::string_view kOpen = "([{<";
  constexpr std::string_view kClose = ")]}>";
  std::vector<int> partners(tokens.size(), -1);
  std::vector<int> open;
  for (int i = 0; i < static_cast<int>(tokens.size()); ++i) {
    if (tokens[i].opens()) open.push_back(i);
    if (!tokens[i].closes()) continue;
    // A '<' that is still open here was a shift or a comparison.
    while (!tokens[i].is(">") && !open.empty() && tokens[open.back()].is("<")) open.pop_back();
    if (open.empty() || kOpen.find(tokens[open.back()].text) != kClose.find(tokens[i].text)) continue;
    partners[i] = open.back();
    partners[open.back()] = i;
    open.pop_back();
  }
  return partners;
}

}  // namespace lanescope
