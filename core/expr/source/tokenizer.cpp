#include <cctype>

#include "core/base/text.hpp"
#include "core/expr/source/token.hpp"

namespace lanescope::source {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0;
}
bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

/// What the two languages share: white space, names, numbers and the longest operator.
class Tokenizer {
 public:
  Tokenizer(std::string_view text, bool is_python) : text_(text), is_python_(is_python) {}

  std::vector<Token> run() {
    while (position_ < text_.size()) {
      if (!skip_space() && !skip_comment()) read_token();
    }
    if (!tokens_.empty() && tokens_.back().kind != Token::Kind::newline) emit(Token::Kind::newline, 0);
    emit(Token::Kind::end, 0);
    return std::move(tokens_);
  }

 private:
  std::string_view get_rest() const { return text_.substr(position_); }
  char peek(std::size_t ahead) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }

  void emit(Token::Kind kind, std::size_t length) {
    const std::string_view text = get_rest().substr(0, length);
    tokens_.push_back(
        {kind, std::exchange(follows_space_, false), column_, 0, text, {position_, position_ + text.size()}});
    position_ += text.size();
  }

  bool skip_space() {
    const char c = peek(0);
    std::size_t length = c == ' ' || c == '\t' || c == '\f' || (c == '\r' && peek(1) == '\n') ? 1 : 0;
    // Web pages and editors add no-break spaces and byte order marks.
    for (const std::string_view space : {"\\\n", "\\\r\n", "\u00A0", "\uFEFF", "\u200B"}) {
      if (c == space[0] && get_rest().starts_with(space)) length = space.size();
    }
    if (length == 0) return false;
    if (c != '\xEF' && c != '\xE2') column_ = c == '\t' ? column_ / 8 * 8 + 8 : column_ + 1;
    position_ += length;
    return follows_space_ = true;
  }

  bool skip_comment() {
    const std::string_view rest = get_rest();
    std::size_t length = 0;
    if (!is_python_ && rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else if (rest.starts_with("```") || rest.starts_with(is_python_ ? "#" : "//")) {
      length = std::min(rest.find_first_of("\r\n"), rest.size());
      // In C++ a backslash continues a comment.
      while (!is_python_ && length < rest.size() && rest[length - 1] == '\\')
        length =
            std::min(rest.find_first_of("\r\n", length + (rest.substr(length).starts_with("\r\n") ? 2 : 1)),
                     rest.size());
    }
    position_ += length;
    follows_space_ |= length > 0;
    return length > 0;
  }

  void read_token() {
    const char c = peek(0);
    if (c == '\n' || c == '\r') {
      const bool ends_line = depth_ == 0 && !tokens_.empty() && tokens_.back().kind != Token::Kind::newline;
      ends_line ? emit(Token::Kind::newline, 1) : static_cast<void>(++position_);
      column_ = 0;
      follows_space_ = true;
    } else if (is_decimal_digit(c) || (c == '.' && is_decimal_digit(peek(1)))) {
      read_number();
    } else if (is_word_character(c) || c == '"' || c == '\'') {
      read_name_or_string();
    } else {
      read_symbol();
    }
  }

  void read_number() {
    const bool is_hexadecimal = peek(1) == 'x' || peek(1) == 'X';
    std::size_t length = 1;
    for (;; ++length) {
      const char c = peek(length);
      const bool is_exponent_sign =
          (c == '+' || c == '-') && (peek(length - 1) | 0x20) == (is_hexadecimal ? 'p' : 'e');
      const bool is_separator = !is_python_ && c == '\'' && is_word_character(peek(length + 1));
      if ((!is_word_character(c) || c < 0) && c != '.' && !is_exponent_sign && !is_separator) break;
    }
    emit(Token::Kind::number, length);
  }

  void read_name_or_string() {
    std::size_t length = 0;
    while (is_word_character(peek(length)) && !get_rest().substr(length).starts_with("\u00A0")) ++length;
    const char quote = peek(length);
    const std::string prefix = length <= 3 ? to_lower(get_rest().substr(0, length)) : "none";
    const bool is_prefix = is_python_
                               ? is_one_of(prefix, {"", "r", "b", "f", "u", "t", "rb", "br", "rf", "fr"})
                               : is_one_of(prefix, {"", "l", "u", "u8", "r", "lr", "ur", "u8r"});
    if ((quote != '"' && quote != '\'') || !is_prefix) return emit(Token::Kind::name, length);
    const std::string_view rest = get_rest();
    if (!is_python_ && prefix.ends_with('r')) {
      const std::string closer = fmt::format(
          "){}\"", rest.substr(length + 1, std::min<std::size_t>(rest.substr(length + 1, 17).find('('), 16)));
      return emit(Token::Kind::string, std::min(rest.find(closer, length), rest.size()) + closer.size());
    }
    const std::string closer(is_python_ && peek(length + 1) == quote && peek(length + 2) == quote ? 3 : 1,
                             quote);
    for (length += closer.size(); length < rest.size() && !rest.substr(length).starts_with(closer);
         ++length) {
      if (rest[length] == '\n' && closer.size() == 1) return emit(Token::Kind::symbol, length);
      if (rest[length] == '\\') length += rest.substr(length + 1).starts_with("\r\n") ? 2 : 1;
    }
    emit(Token::Kind::string, length + closer.size());
  }

  void read_symbol() {
    const std::string_view rest = get_rest();
    const auto is_operator = [&](std::string_view text) {
      return is_one_of(text, {"<<=", "...", "->", "<<",
                              "<=", "==", "!=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}) ||
             (is_python_ ? is_one_of(text, {"**=", "//=", ">>=", "**", "//", ">>", ">=", ":=", "@="})
                         : is_one_of(text, {"::", "++", "--", "&&", "||", "##"}));
    };
    const bool may_be_long = !std::string_view("()[]{},;").contains(rest[0]);
    emit(Token::Kind::symbol, !may_be_long                     ? 1
                              : is_operator(rest.substr(0, 3)) ? 3
                              : is_operator(rest.substr(0, 2)) ? 2
                                                               : 1);
    if (is_python_)
      depth_ = std::max(depth_ + (tokens_.back().opens() ? 1 : 0) - (tokens_.back().closes() ? 1 : 0), 0);
  }

  std::string_view text_;
  bool is_python_;
  std::size_t position_ = 0;
  int column_ = 0;
  /// The open brackets, inside which Python's lines continue.
  int depth_ = 0;
  bool follows_space_ = false;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize_python(std::string_view text) { return Tokenizer(text, true).run(); }
std::vector<Token> tokenize_cpp(std::string_view text) { return Tokenizer(text, false).run(); }

}  // namespace lanescope::source
