#include "core/expr/reader.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/expr/operators.hpp"

namespace lanescope {
namespace {

using Kind = Token::Kind;

bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

[[noreturn]] void unexpected(const Token& token, std::string_view expected) {
  if (token.kind == Kind::end || token.kind == Kind::newline) {
    fail_at(token.span, "the text ends where {} should be", expected);
  }
  fail_at(token.span, "expected {}, but found '{}'", expected, token.text);
}

/// Names that stand for a value without being called.
std::optional<Value> constant(const std::string& name) {
  if (among(name, {"_", "X", "Underscore", "None"})) return Value{IntTuple::kAll};
  if (among(name, {"true", "True", "false", "False"})) return to_value(to_lower(name) == "true" ? 1 : 0);
  if (name == "smem_ptr_flag") return Value{Pointer{element_type_of_width(1)}};
  return {};
}

}  // namespace

std::string normalize_keyword(std::string_view name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char c) { return c == '_' || c == ' '; });
  return key;
}

Reader::Reader(std::string_view text, std::vector<std::optional<std::int64_t>> answers)
    : tokens_(tokenize(text)), answers_(std::move(answers)) {
  std::erase_if(tokens_, [](const Token& token) { return token.kind == Kind::comment; });
  tokens_.resize(tokens_.size() + kLookahead, Token(tokens_.back()));
}

Value Reader::read(std::size_t& position) {
  at_ = position;
  brackets_ = nesting_ = 0;
  const std::size_t known = unknowns_.size();
  // An unknown that was not given stands in as a number so that all are found, but nothing may come of it.
  const auto ask = [&] {
    const auto missing = std::find_if(unknowns_.begin() + static_cast<std::ptrdiff_t>(known), unknowns_.end(),
                                      [](const Unknown& one) { return !one.supplied; });
    if (missing != unknowns_.end())
      fail_at(missing->span, "this value is only known at run time, and must be given");
  };
  Value value;
  try {
    value = expression();
  } catch (const Error&) {
    ask();
    throw;
  }
  ask();
  position = at_;
  return value;
}

const Token& Reader::peek() {
  if (brackets_ > 0) skip_newlines();
  return tokens_[at_];
}

const Token& Reader::take() {
  const Token& token = peek();
  if (token.kind != Kind::end) ++at_;
  return token;
}

bool Reader::accept(std::string_view symbol) {
  if (!peek().is(symbol)) return false;
  take();
  return true;
}

bool Reader::accept_shift() {
  if (!peek().is("<") || !tokens_[at_ + 1].is("<")) return false;
  at_ += 2;
  return true;
}

void Reader::skip_newlines() {
  while (tokens_[at_].kind == Kind::newline) ++at_;
}

Span Reader::span_from(std::size_t first) const {
  std::size_t last = std::max(at_, first + 1) - 1;
  while (first < last && tokens_[first].kind == Kind::newline) ++first;
  while (last > first && tokens_[last].kind == Kind::newline) --last;
  return {tokens_[first].span.begin, tokens_[last].span.end};
}

template <class Evaluate>
Value Reader::located(std::size_t first, Evaluate evaluate) {
  try {
    Value value = evaluate();
    value.span = span_from(first);
    value.key.clear();
    return value;
  } catch (Error& error) {
    if (!error.span || *error.span == Span{}) error.span = span_from(first);
    throw;
  }
}

Value Reader::expression() {
  const std::size_t first = at_;
  std::vector<Value> parts{pair()};
  while (true) {
    if (tokens_[at_].kind == Kind::newline && tokens_[at_ + 1].is("o")) ++at_;
    if (!accept("o")) break;
    if (parts.size() > 4 * FlatLayout::kMaxStages) fail_at(span_from(first), "too many parts are composed");
    skip_newlines();
    parts.push_back(pair());
  }
  return parts.size() == 1 ? std::move(parts[0]) : located(first, [&] { return compose_chain(parts); });
}

Value Reader::pair() {
  const std::size_t first = at_;
  Value shape = test();
  // print_tensor ends its heading with a colon, after the stride.
  if (shape.as<LayoutValue>() || !accept(":")) return shape;
  skip_newlines();
  const Value stride = test();
  return located(first, [&] { return join_shape_and_stride(shape, stride); });
}

Value Reader::test() {
  const std::size_t first = at_;
  Value value = sum();
  if (peek().is("==") || peek().is("!=")) {
    const std::string_view operation = take().text;
    const Value other = sum();
    value = located(first, [&] { return arithmetic(operation, value, other); });
  }
  if (!accept("?")) return value;
  if (++nesting_ > kMaxNesting) fail_at(peek().span, "expressions may nest at most {} deep", kMaxNesting);
  const Value if_true = test();
  if (!accept(":")) unexpected(peek(), "the ':' of a condition");
  const Value if_false = test();
  --nesting_;
  return located(first, [&] { return to_integer(value) != 0 ? if_true : if_false; });
}

Value Reader::sum() {
  const std::size_t first = at_;
  const auto additions = [&] {
    Value value = term();
    while (peek().is("+") || peek().is("-")) {
      const std::string_view operation = take().text;
      const Value other = term();
      value = located(first, [&] { return arithmetic(operation, value, other); });
    }
    return value;
  };
  Value value = additions();
  while (accept_shift()) {
    const Value positions = additions();
    value = located(first, [&] { return arithmetic("<<", value, positions); });
  }
  return value;
}

Value Reader::term() {
  const std::size_t first = at_;
  Value value = unary();
  while (peek().kind == Kind::symbol && among(peek().text, {"*", "/", "%", "@"})) {
    const std::string_view operation = take().text;
    if (operation == "*" && value.as<Word>() && (peek().closes() || peek().is(","))) break;  // half_t*
    const Value other = unary();
    value = located(first, [&] { return arithmetic(operation, value, other); });
  }
  return value;
}

Value Reader::unary() {
  const std::size_t first = at_;
  if (++nesting_ > kMaxNesting) fail_at(peek().span, "expressions may nest at most {} deep", kMaxNesting);
  Value value;
  if (peek().is("-") || peek().is("+")) {
    const Value sign = to_value(take().is("-") ? -1 : 1);
    const Value operand = unary();
    value = located(first, [&] { return arithmetic("*", operand, sign); });
  } else if (value = postfix(); accept("**")) {
    const Value exponent = unary();
    value = located(first, [&] { return arithmetic("**", value, exponent); });
  }
  --nesting_;
  return value;
}

Value Reader::postfix() {
  const std::size_t first = at_;
  Value value = primary();
  while (true) {
    const Token& next = peek();
    const bool adjacent = at_ > 0 && tokens_[at_ - 1].span.end == next.span.begin;
    if ((next.is("{") && tokens_[at_ + 1].is("}")) || (next.is("(") && tokens_[at_ + 1].is(")"))) {
      at_ += 2;
    } else if (next.is("(") && adjacent &&
               (value.as<LayoutValue>() || value.as<Swizzle>() || value.as<CoordinateLayout>())) {
      const std::vector<Value> items = list();
      value = located(first,
                      [&] { return call_layout(value, items.size() == 1 ? items[0] : make_tuple(items)); });
    } else if (next.is("[") && adjacent) {
      const Value index = make_tuple(list());
      value = located(first, [&] { return get_mode(value, to_integer(index)); });
    } else if ((next.is(".") || next.is("::")) && adjacent && tokens_[at_ + 1].kind == Kind::name) {
      take();
      value = call(first, {std::string(take().text), {value}});
    } else if (value.as<Swizzle>() && next.kind == Kind::name && next.text.starts_with('_') && adjacent) {
      Pointer swizzled = *pointer().as<Pointer>();
      swizzled.swizzle = *value.as<Swizzle>();
      value = {swizzled, span_from(first)};
    } else {
      return value;
    }
  }
}

Value Reader::primary() {
  const Token& token = peek();
  const std::size_t first = at_;
  if (token.kind == Kind::integer) return {take().value, token.span};
  if (token.kind == Kind::name) return named();
  if (token.is("(")) return parenthesized();
  if (token.is("<") || token.is("[")) {
    std::vector<Value> items = list();
    return located(first, [&] {
      return make_tuple(std::move(items), token.is("<") ? Tuple::Kind::tiler : Tuple::Kind::list);
    });
  }
  if (accept("\"")) {
    Value value = expression();
    if (!accept("\"")) unexpected(peek(), "the closing quote");
    return value;
  }
  if (accept("?")) {
    const Call attributes{"?", peek().is("{") ? list() : std::vector<Value>{}};
    const Value* divisor = attributes.find(kAnyCount, "div");
    return unknown(span_from(first), divisor ? std::max<std::int64_t>(to_integer(*divisor), 1) : 1);
  }
  if (token.kind != Kind::numeral) unexpected(token, "a number, a name or a bracket");
  take();
  if (token.text.ends_with('b'))
    return {Word{fmt::format("b{}", token.text.substr(0, token.text.size() - 1))}, token.span};
  if (!token.text.contains('x') || token.text.starts_with("0x")) {
    fail_at(token.span, "'{}' is not an integer that fits in 64 bits", token.text);
  }
  if (token.text.ends_with('x') && peek().kind == Kind::name) unary();  // 128x64x!tt.ptr<f16>
  return {Word{std::string(token.text)}, token.span};
}

Value Reader::parenthesized() {
  const std::size_t first = at_;
  const Token& inside = tokens_[first + 1];
  bool has_comma = false;
  std::vector<Value> items = list(&has_comma);
  if (items.size() == 1 && !has_comma) {
    if (items[0].as<Word>() && peek().kind == Kind::integer)
      return {Word{"enumerator"}, take().span};  // (Major)0
    // Arithmetic has an operator after its first operand; a bare integer may only have a sign or brackets.
    int depth = 0;
    bool has_operator = false;
    for (std::size_t i = first + (inside.is("-") || inside.is("+") ? 2 : 1); i + 1 < at_; ++i) {
      const bool shift = tokens_[i].is("<") && tokens_[i + 1].is("<");
      has_operator |=
          depth == 0 && (shift || among(tokens_[i].text, {"+", "-", "*", "/", "%", "**", "==", "!=", "?"}));
      depth += (tokens_[i].opens() ? 1 : 0) - (tokens_[i].closes() ? 1 : 0);
    }
    const bool is_entry = items[0].as<Tuple>() || items[0].as<Basis>() || items[0].as<Word>() ||
                          (items[0].as<std::int64_t>() && (!has_operator || inside.is("?")));
    if (!is_entry) return located(first, [&] { return items[0]; });
  }
  return located(first, [&] { return make_tuple(std::move(items)); });
}

Value Reader::named() {
  while (among(peek().text, {"typename", "const", "struct", "unsigned", "long"}) &&
         tokens_[at_ + 1].kind == Kind::name)
    take();
  const std::size_t first = at_;
  if (tokens_[at_ + 1].is("[") && tokens_[at_ + 2].kind == Kind::numeral) return pointer();
  std::string name(take().text);
  const bool is_attribute = name.starts_with('#');
  bool is_enumerator = false;
  while ((tokens_[at_].is("::") || tokens_[at_].is(".")) && tokens_[at_ + 1].kind != Kind::end &&
         !variables.contains(name)) {
    take();
    if (peek().kind == Kind::integer) return {take().value, span_from(first)};  // cute::_8
    if (peek().kind != Kind::name) unexpected(peek(), "a name");
    is_enumerator = name == "Major";
    name = fmt::format("{}{}", is_attribute ? "#" : "", take().text);
  }
  accept("const");
  if (is_enumerator) return {Word{name}, span_from(first)};
  const bool has_template = peek().is("<") && !tokens_[at_ + 1].is("<");
  if (const auto found = variables.find(name); found != variables.end() && !has_template) {
    return located(first, [&] { return found->second; });
  }
  if (const auto value = constant(name)) return located(first, [&] { return *value; });
  if (name.starts_with("SW_")) {
    // pycute's SW_3_3_3. The minus of a negative shift ends the name early.
    std::ranges::replace(name, '_', ' ');
    return located(first, [&] {
      Call numbers{"Swizzle"};
      for (const std::int64_t number : parse_shape(name.substr(2))) numbers.arguments.push_back({number});
      if (name.ends_with(' ')) numbers.arguments.push_back(unary());
      return call_builtin(numbers).value();
    });
  }
  return call(first, {name});
}

Value Reader::call(std::size_t first, Call named_call) {
  const Span name_span = tokens_[at_ - 1].span;
  const std::string name = named_call.name;
  const bool has_template = peek().is("<") && !tokens_[at_ + 1].is("<");
  std::vector<Value> templates = has_template ? list() : std::vector<Value>{};
  if (name == "raw_ptr") return pointer();
  const bool has_call = peek().is("(") || (peek().is("{") && !tokens_[at_ + 1].is("}"));
  std::vector<Value> supplied = has_call ? list() : std::vector<Value>{};
  if (among(name, {"tuple", "Shape", "Stride"})) {
    std::size_t next = 0;  // Shape<int, int>{4, 8} gives its run-time values itself.
    for (Value& item : templates) {
      const auto* word = item.as<Word>();
      if (!word ||
          !among(word->text, {"int", "long", "int32_t", "int64_t", "uint32_t", "uint64_t", "size_t"}))
        continue;
      item = next < supplied.size() ? supplied[next++] : unknown(item.span, 1);
    }
    if (has_template) supplied.clear();
  }
  const bool is_bare = !has_template && !has_call && named_call.arguments.empty();
  if (is_bare && is_builtin(name)) return {Word{name}, span_from(first)};
  named_call.template_count = templates.size();
  for (auto* part : {&supplied, &templates})
    std::move(part->begin(), part->end(), std::back_inserter(named_call.arguments));
  return located(first, [&]() -> Value {
    if (auto value = call_builtin(named_call)) return std::move(*value);
    if (is_bare) return {Word{name}};
    const auto similar = similar_builtin(name);
    fail_at(name_span, "unknown operation or atom '{}'{}", name,
            similar ? fmt::format("; did you mean {}?", *similar) : "");
  });
}

Value Reader::pointer() {
  // smem_ptr[16b](0x7f3a00), or the CuTe DSL's raw_ptr(0x0: f16, smem, align<16>, S<3,4,3>).
  const std::size_t first = at_;
  Pointer result;
  if (!peek().is("(")) {
    take();
    if (!peek().is("[")) unexpected(peek(), "the width of the pointer's elements, such as [16b]");
    result.type = to_element_type(Call{"a pointer", list()}.at(0));
  }
  if (!peek().is("(")) return {result, span_from(first)};
  const Token& open = take();
  if (peek().kind == Kind::integer) result.address = static_cast<std::uint64_t>(peek().value);
  for (int depth = 0;
       (depth > 0 || !peek().is(")")) && peek().kind != Kind::newline && peek().kind != Kind::end;) {
    if (peek().is("S") && tokens_[at_ + 1].is("<")) {
      const Value swizzle = unary();
      if (swizzle.as<Swizzle>()) result.swizzle = *swizzle.as<Swizzle>();
      continue;
    }
    const Token& part = take();
    depth += (part.is("(") ? 1 : 0) - (part.is(")") ? 1 : 0);
    if (!result.type && part.kind == Kind::name) result.type = find_element_type(part.text);
  }
  close(open);
  return {result, span_from(first)};
}

Value Reader::unknown(Span span, std::int64_t multiple_of) {
  const std::size_t index = unknowns_.size();
  const std::optional<std::int64_t> answer = index < answers_.size() ? answers_[index] : std::nullopt;
  unknowns_.push_back({span, multiple_of, answer.has_value()});
  if (answer && *answer % multiple_of != 0)
    fail_at(span, "this value must be a multiple of {}, not {}", multiple_of, *answer);
  return {answer.value_or(multiple_of), span};
}

std::vector<Value> Reader::list(bool* has_comma) {
  const Token& open = take();
  if (++brackets_ > kMaxNesting) fail_at(open.span, "brackets may nest at most {} deep", kMaxNesting);
  std::vector<Value> items;
  while (!peek().closes() && peek().kind != Kind::end) {
    if (items.size() >= kAnyCount) fail_at(open.span, "a list may have at most {} items", kAnyCount);
    if (peek().is("{")) {
      for (Value& field : list()) items.push_back(std::move(field));  // Triton's {key = value, …}
    } else if (peek().is("i64") && open.is("{")) {
      take();  // ?{i64 div=8}
      continue;
    } else {
      std::string key;
      if (peek().kind == Kind::name && tokens_[at_ + 1].is("=")) {
        key = normalize_keyword(take().text);
        take();
      }
      items.push_back(expression());
      items.back().key = key;
    }
    if (accept(",")) {
      if (has_comma) *has_comma = true;
    } else if (!peek().is("{")) {
      break;
    }
  }
  close(open);
  --brackets_;
  return items;
}

void Reader::close(const Token& open) {
  const std::string_view partner =
      std::string_view(")]}>").substr(std::string_view("([{<").find(open.text), 1);
  if (accept(partner)) return;
  if (peek().kind == Kind::end || peek().kind == Kind::newline)
    fail_at(open.span, "this '{}' is not closed", open.text);
  unexpected(peek(), fmt::format("',' or '{}'", partner));
}

}  // namespace lanescope
