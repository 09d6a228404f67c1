#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/base/text.hpp"
#include "core/expr/program_readers.hpp"

// A line that starts like an expression is code, and any syntax error in it is reported. Any other line is
// prose, such as a log's or a compiler's, and is searched for the layouts that it quotes.

namespace lanescope {
namespace {

using Kind = Token::Kind;

/// In a shorter text, a line that repeats is an entry each time.
constexpr std::size_t kMinLogTokens = 100'000;

bool is_heading(std::string_view key) {
  constexpr std::array kHeadings{"tiledmma", "thrmma", "mmaatom", "tiledcopy", "thrcopy", "copyatom"};
  return std::ranges::contains(kHeadings, key);
}

bool is_block_field(std::string_view key) {
  constexpr std::array kPrefixes{"thr",       "permutationmnk", "shapemnk", "layoutatv",
                                 "layoutbtv", "layoutctv",      "tvlayout", "tiledlayouttv",
                                 "vallayout", "valuetype",      "tilermn"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return key.starts_with(prefix); });
}

/// Names with which a layout can begin in the middle of prose.
bool opens_layout(std::string_view name) {
  constexpr std::array kNames{
      "Layout",   "ComposedLayout", "Tensor",          "Sw",          "S",           "Swizzle",
      "tensor",   "memdesc",        "memref",          "layout",      "ArithTuple",  "raw_ptr",
      "TiledMMA", "TiledCopy",      "composed_layout", "make_layout", "composition", "tile_to_shape",
      "coalesce", "complement",     "filter",          "upcast",      "downcast"};
  return std::ranges::contains(kNames, name) ||
         (is_builtin(name) &&
          (name.ends_with("_divide") || name.ends_with("_product") || name.ends_with("_inverse")));
}

class ProgramReader {
 public:
  ProgramReader(std::string_view text, std::vector<std::optional<std::int64_t>> answers)
      : text_(text),
        reader_(text, std::move(answers)),
        tokens_(reader_.tokens()),
        partners_(match_brackets(tokens_)) {}

  Program run(Variables variables) {
    reader_.variables = std::move(variables);
    if (tokens_.size() >= kMinLogTokens) find_last_lines();
    while (tokens_[at_].kind != Kind::end) {
      if (ends_statement(at_)) {
        ++at_;
      } else if (!skip_repeated_line() && !skip_quoted_source() && !heading()) {
        statement();
      }
    }
    finish_block();
    if (program_.entries.empty() && last_scalar_) add(*last_scalar_);
    program_.unknowns = reader_.unknowns();
    for (auto& [name, value] : reader_.variables)
      program_.other_names.push_back({name, value.span, std::move(value)});
    return std::move(program_);
  }

 private:
  bool ends_line(std::size_t i) const {
    return tokens_[i].kind == Kind::newline || tokens_[i].kind == Kind::end;
  }
  bool ends_statement(std::size_t i) const { return ends_line(i) || tokens_[i].is(";"); }
  Span make_span(std::size_t first, std::size_t end) const {
    return {tokens_[first].span.begin, tokens_[std::max(end, first + 1) - 1].span.end};
  }
  std::string source(Span span) const { return std::string(get_text(span)); }

  std::size_t past_names(std::size_t i) const {
    while (tokens_[i].kind == Kind::name) ++i;
    return i;
  }

  /// The last part of a name such as cute::Layout or !ttg.memdesc that starts at token `i`.
  std::size_t last_of_name(std::size_t i) const {
    while ((tokens_[i + 1].is("::") || tokens_[i + 1].is(".")) && tokens_[i + 2].kind == Kind::name) i += 2;
    return i;
  }

  /// Past the name, `auto x =` or `smem layout:`, if one starts at token `i`.
  std::size_t past_label(std::size_t i) const {
    std::size_t end = past_names(i);
    while (end > i && tokens_[end].is("::") && tokens_[end + 1].kind == Kind::name) end = past_names(end + 1);
    if (end == i || (!tokens_[end].is("=") && !tokens_[end].is(":"))) return i;
    const auto variable = reader_.variables.find(tokens_[i].text);
    const bool is_shape =
        end == i + 1 && variable != reader_.variables.end() && is_int_tuple(variable->second);
    return tokens_[end].is(":") && is_shape ? i : end + 1;
  }

  bool starts_code(std::size_t i, bool assigned) const {
    const Token& token = tokens_[i];
    if (token.is("("))
      return assigned || tokens_[i + 1].kind != Kind::name || is_followed_by_stride(i) || stands_alone(i);
    if (token.is("\"")) return tokens_[i + 1].is("(") || tokens_[i + 1].kind == Kind::integer;
    if (token.is("?") || token.is("-")) return token.is("?") || assigned;
    if (token.kind == Kind::integer || token.kind == Kind::numeral) {
      const bool is_time =
          tokens_[i + 1].is(":") && !ends_line(i + 2) && tokens_[i + 3].is(":") && !ends_line(i + 4);
      return !is_time && (assigned || ends_statement(i + 1) || tokens_[i + 1].is(":") ||
                          tokens_[i + 1].is("o") || tokens_[i + 1].is("*"));
    }
    if (token.is("[") && partners_[i] >= 0 && tokens_[partners_[i] + 1].is(":") &&
        tokens_[partners_[i] + 2].is("["))
      return true;
    if (token.kind != Kind::name) return assigned && token.opens();
    if (token.is("typename") || reader_.variables.contains(token.text)) return true;
    const std::size_t last = last_of_name(i);
    const Token& next = tokens_[last + 1];
    if (next.is("[")) return tokens_[last + 2].kind == Kind::numeral;
    const bool is_call =
        next.opens() && (next.span.begin == tokens_[last].span.end ||
                         (is_builtin(tokens_[last].text) && !is_followed_by_stride(last + 1)));
    // Such as `gemm.cu(12): error` or `block(0,0) sA: …`: an unknown call with words after it.
    if (const int close = partners_[last + 1];
        is_call && close > 0 && !is_builtin(tokens_[last].text) &&
        tokens_[close + (tokens_[close + 1].is(":") ? 2 : 1)].kind == Kind::name &&
        !similar_builtin(tokens_[last].text))
      return false;
    return is_call || next.is("o") || assigned || is_atom_name(tokens_[last].text);
  }

  static bool is_atom_name(std::string_view name) {
    return name.starts_with("SM") || name.starts_with("SW_") || name.starts_with("Layout_");
  }
  bool stands_alone(std::size_t i) const { return partners_[i] < 0 || ends_statement(partners_[i] + 1); }
  bool is_followed_by_stride(std::size_t i) const {
    return partners_[i] >= 0 && tokens_[partners_[i] + 1].is(":") && tokens_[partners_[i] + 2].is("(");
  }

  bool starts_quoted_layout(std::size_t i) const {
    const Token& token = tokens_[i];
    if (token.is("("))
      return is_followed_by_stride(i) ||
             (tokens_[i + 1].is("Swizzle") && partners_[i] >= 0 && tokens_[partners_[i] + 1].is("o"));
    if (token.kind == Kind::integer) return token.text.starts_with('_') && tokens_[i + 1].is(":");
    if (token.kind != Kind::name || (i > 0 && (tokens_[i - 1].is("::") || tokens_[i - 1].is("."))))
      return false;
    const std::size_t last = last_of_name(i);
    const Token& next = tokens_[last + 1];
    if (next.is("[")) return tokens_[last + 2].kind == Kind::numeral && tokens_[last + 2].text.ends_with('b');
    if (token.text.starts_with("SW_")) return true;
    return (next.is("<") || next.is("(")) && next.span.begin == tokens_[last].span.end &&
           opens_layout(tokens_[last].text);
  }

  /// Past a statement that failed: to the end of the line on which its brackets close.
  std::size_t past_statement(std::size_t i) const {
    for (; !ends_statement(i); ++i) {
      if (!tokens_[i].opens()) continue;
      if (partners_[i] >= 0) i = partners_[i];
      if (partners_[i] < 0 && !tokens_[i].is("<")) return tokens_.size() - 1 - Reader::kLookahead;
    }
    return i;
  }

  void add(Entry entry) {
    if (program_.entries.size() >= kMaxEntries)
      fail("the text holds more than {} layouts", format_integer(kMaxEntries));
    program_.entries.push_back(std::move(entry));
  }

  std::size_t find_line_end(std::size_t i) const {
    while (!ends_line(i)) ++i;
    return i;
  }
  std::string_view get_text(Span span) const { return text_.substr(span.begin, span.end - span.begin); }

  void find_last_lines() {
    for (std::size_t i = 0; tokens_[i].kind != Kind::end;
         i = tokens_[i].kind == Kind::newline ? i + 1 : find_line_end(i))
      last_lines_[get_text(make_span(i, find_line_end(i)))] = i;
  }

  /// A log repeats its lines. Of those that are no definition, only the last is read.
  bool skip_repeated_line() {
    if (block_ || last_lines_.empty() || (at_ > 0 && tokens_[at_ - 1].kind != Kind::newline)) return false;
    const std::size_t end = find_line_end(at_);
    if (end - at_ < 8 || last_lines_.at(get_text(make_span(at_, end))) == at_) return false;
    for (std::size_t i = at_; i < end; ++i) {
      const bool is_open = tokens_[i].is("(") && (partners_[i] < 0 || std::cmp_greater(partners_[i], end));
      if (is_open || (tokens_[i].is("=") && i <= at_ + 3)) return false;
    }
    // Until its last line, its label has no value.
    if (const std::size_t label_end = past_label(at_); label_end > at_)
      reader_.variables.erase(source(make_span(at_, label_end - 1)));
    at_ = end;
    return true;
  }

  /// A compiler quotes a statement under its diagnostic, without the declarations that it needs.
  bool skip_quoted_source() {
    if (at_ == 0 || tokens_[at_ - 1].kind != Kind::newline) return false;
    const std::size_t end = find_line_end(at_);
    if (!tokens_[end - 1].is(";") && !tokens_[end - 1].is("{")) return false;
    const std::string_view before = text_.substr(0, tokens_[at_ - 1].span.begin);
    if (!is_diagnostic(before.substr(before.rfind('\n') + 1))) return false;
    program_.skipped.push_back(make_span(at_, end));
    at_ = end;
    return true;
  }

  bool heading() {
    const std::size_t end = past_names(at_);
    const std::size_t begin = end > at_ ? at_ : end;
    const std::size_t after_label = past_label(at_);
    const std::size_t first = after_label > at_ && !ends_line(after_label) ? after_label : begin;
    const std::size_t last = past_names(first);
    if (last == first || last > first + 2 || !ends_line(last)) return false;
    const std::string key = normalize_keyword(source(make_span(first, last)));
    if (!is_heading(key) || reader_.variables.contains(tokens_[first].text)) return false;
    // Headings nest, as in ThrMMA, TiledMMA, MMA_Atom; a block ends with its atom's fields.
    if (block_ && block_->find(kAnyCount, "thrid")) finish_block();
    if (!block_) {
      block_ = Call{key};
      block_entry_ = {first > at_ ? source(make_span(at_, first - 1)) : source(make_span(first, last)),
                      make_span(at_, last)};
    }
    at_ = last;
    return true;
  }

  void finish_block() {
    if (!block_) return;
    try {
      block_entry_.analysis = printed_block(*block_);
    } catch (const Error& error) {
      block_entry_.analysis = Error(error.what(), error.span.value_or(block_entry_.span));
    }
    add(block_entry_);
    block_.reset();
  }

  void statement() {
    const std::size_t first = at_;
    std::size_t begin = past_label(first);
    const bool assigned = begin > first && tokens_[begin - 1].is("=");
    Entry entry{begin == first ? "" : source(make_span(assigned ? begin - 2 : first, begin - 1))};
    const bool is_field = block_ && is_block_field(normalize_keyword(entry.name));
    if (!is_field) finish_block();
    while (assigned && tokens_[begin].kind == Kind::newline) ++begin;
    // An MLIR alias of something other than an attribute, such as #loc, holds no layout.
    const bool is_other_alias = entry.name.starts_with('#') && !tokens_[begin].text.starts_with('#');
    if (is_other_alias || (!is_field && !starts_code(begin, assigned))) return prose();

    at_ = begin;
    try {
      entry.analysis = reader_.read(at_);
      if ((tokens_[at_].is(":") || tokens_[at_].is(".")) && ends_line(at_ + 1)) ++at_;
      if (tokens_[at_].is(",") && (ends_line(at_ + 1) || past_label(at_ + 1) > at_ + 1)) ++at_;
      if (!ends_statement(at_) && past_label(at_) == at_) {
        fail_at(tokens_[at_].span, "expected the end of the line or an operator, but found '{}'",
                tokens_[at_].text);
      }
    } catch (const Error& error) {
      entry.analysis = error;
      at_ = std::max(past_statement(begin), begin + (tokens_[begin].kind == Kind::end ? 0 : 1));
    }
    entry.span = make_span(first, at_);
    record(std::move(entry), assigned, is_field);
  }

  void record(Entry entry, bool assigned, bool is_field) {
    auto* value = std::get_if<Value>(&entry.analysis);
    entry.is_definition = assigned;
    if (assigned && !value) reader_.variables.erase(entry.name);
    if (!value) return add(std::move(entry));
    if (is_field) {
      value->key = normalize_keyword(entry.name);
      block_->arguments.push_back(*value);
      block_entry_.span.end = entry.span.end;
      return;
    }
    if (!entry.name.empty() && (assigned || !is_int_tuple(*value))) reader_.variables[entry.name] = *value;
    const bool is_scalar = value->as<Word>() || value->as<Pointer>() ||
                           (value->as<std::int64_t>() && (!value->is_answer || assigned));
    if (!is_scalar || (value->as<Word>() && is_atom_name(value->as<Word>()->text)))
      return add(std::move(entry));
    if (!assigned && !program_.entries.empty()) program_.skipped.push_back(entry.span);
    last_scalar_ = std::move(entry);
  }

  void prose() {
    // A line such as `a, b = …` or `n += 1` may be source, which would assign these names.
    for (std::size_t i = at_;
         !ends_line(i) && i < at_ + 16 && !reader_.variables.empty() && !tokens_[i].opens(); ++i) {
      for (std::size_t name = at_; tokens_[i].is("=") && name < i; ++name)
        reader_.variables.erase(std::string(tokens_[name].text));
    }
    std::size_t unread = at_;
    const auto skip_to = [&](std::size_t end) {
      if (end > unread) program_.skipped.push_back(make_span(unread, end));
    };
    while (!ends_line(at_)) {
      const std::size_t first = at_;
      if (!starts_quoted_layout(first)) {
        ++at_;
        continue;
      }
      const bool is_labelled =
          first >= unread + 2 && tokens_[first - 2].kind == Kind::name && past_label(first - 2) == first;
      Entry entry{is_labelled ? std::string(tokens_[first - 2].text) : ""};
      try {
        entry.analysis = reader_.read(at_);
      } catch (const Error& error) {
        // Templates that a compiler quotes with their parameters' names are not layouts of the user's.
        const std::size_t bracket = tokens_[first].kind == Kind::name ? last_of_name(first) + 1 : first;
        at_ = std::max<std::size_t>(bracket, std::max(partners_[bracket], 0)) + 1;
        if (tokens_[bracket].is("<") &&
            (reader_.unknowns().empty() ||
             reader_.unknowns().back().span.begin < tokens_[first].span.begin) &&
            !tokens_[at_].is("o")) {
          continue;
        }
        while (!ends_line(at_) && (tokens_[at_].is(":") || tokens_[at_].is("o") ||
                                   tokens_[at_].kind == Kind::integer || tokens_[at_].is("("))) {
          at_ = std::max<std::size_t>(at_, std::max(partners_[at_], 0)) + 1;
        }
        entry.analysis = error;
      }
      skip_to(is_labelled ? first - 2 : first);
      unread = at_;
      entry.span = make_span(first, at_);
      if (quoted_.insert(entry.name + source(entry.span)).second) add(std::move(entry));
    }
    skip_to(at_);
  }

  std::string_view text_;
  Reader reader_;
  const std::vector<Token>& tokens_;
  std::vector<int> partners_;
  std::size_t at_ = 0;
  Program program_;
  std::optional<Call> block_;
  Entry block_entry_;
  std::optional<Entry> last_scalar_;
  std::unordered_set<std::string> quoted_;
  /// In a long text, the first token of the last line of each content.
  std::unordered_map<std::string_view, std::size_t> last_lines_;
};

}  // namespace

Program read_printed_program(std::string_view text, std::vector<std::optional<std::int64_t>> answers,
                             Variables variables) {
  return ProgramReader(text, std::move(answers)).run(std::move(variables));
}

}  // namespace lanescope
