#include "core/expr/source/preprocessor.hpp"

#include <span>

#include "core/base/containers.hpp"
#include "core/expr/source/arithmetic.hpp"

namespace lanescope::source {
namespace {

using Tokens = std::vector<Token>;

struct Macro {
  bool is_function = false;
  std::vector<std::string_view> parameters;
  Tokens body;
};

/// One #if to #endif.
struct Conditional {
  int outer_region = 0;
  bool is_outer_active = true;
  /// A branch with a true condition has been seen.
  bool is_decided = false;
  /// The first unknown condition, which makes the later branches unknown too.
  std::optional<Region> unknown;
};

class Preprocessor {
 public:
  Preprocessor(const Definitions& definitions, Module& module) : definitions_(definitions), module_(module) {}

  PreprocessedText run(const Tokens& tokens) {
    Tokens pending;
    const auto flush = [&] {
      for (Token& token : expand(std::exchange(pending, {}), 0)) {
        token.region = region_;
        result_.tokens.push_back(token);
      }
    };
    for (auto line = tokens.begin(); line->kind != Token::Kind::end;) {
      const auto end = std::ranges::find(line, tokens.end(), Token::Kind::newline, &Token::kind);
      if (line->is("#")) {
        flush();
        if (end - line > 1) run_directive({line + 1, end}, {end + 1, tokens.end()});
      } else if (is_active_) {
        pending.insert(pending.end(), line, end);
      }
      line = end + 1;
    }
    flush();
    result_.tokens.push_back(tokens.back());
    for (const auto& macro : macros_) module_.defined_macros.insert(macro.first);
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kMaxExpandedTokens = 8 << 20;
  static constexpr int kMaxExpansionDepth = 64;

  void run_directive(std::span<const Token> line, std::span<const Token> following) {
    const std::string_view directive = line[0].text;
    if (is_one_of(directive, {"if", "ifdef", "ifndef"})) conditionals_.push_back({region_, is_active_});
    if (directive == "endif" && !conditionals_.empty()) {
      std::tie(region_, is_active_) =
          std::pair(conditionals_.back().outer_region, conditionals_.back().is_outer_active);
      conditionals_.pop_back();
    } else if (directive.starts_with("if") || directive.starts_with("el")) {
      // An excerpt may start inside a conditional.
      if (conditionals_.empty()) conditionals_.push_back({0, true, false, Region{0, line[0].span}});
      start_branch(conditionals_.back(), line, following);
    } else if (is_active_ && line.size() > 1 && (directive == "define" || directive == "undef")) {
      const std::string_view name = line[1].text;
      macros_.erase(name);
      undefined_.erase(name);
      module_.unknown_macros.erase(name);
      if (region_ != 0) {
        module_.unknown_macros[name] = result_.regions[region_];
      } else if (directive == "undef") {
        undefined_.insert(name);
      } else {
        macros_[name] = parse_macro(line.subspan(2));
      }
    }
  }

  static Macro parse_macro(std::span<const Token> rest) {
    Macro macro{!rest.empty() && rest[0].is("(") && !rest[0].follows_space};
    auto token = rest.begin();
    for (; macro.is_function && token != rest.end(); ++token) {
      if (token->is(")")) return {true, macro.parameters, {token + 1, rest.end()}};
      if (token->kind == Token::Kind::name || token->is("..."))
        macro.parameters.push_back(token->is("...") ? "__VA_ARGS__" : token->text);
    }
    macro.body.assign(token, rest.end());
    return macro;
  }

  void start_branch(Conditional& conditional, std::span<const Token> line, std::span<const Token> following) {
    region_ = conditional.outer_region;
    is_active_ = conditional.is_outer_active && !conditional.is_decided;
    if (!is_active_) return;
    Region region{region_, {line.front().span.begin, line.back().span.end}};
    std::optional<bool> condition = true;
    if (line[0].text.ends_with("def") && line.size() > 1) {
      region.macro = line[1].text;
      condition = is_defined(region.macro);
      const bool is_negated = line[0].text.ends_with("ndef");
      const bool is_default =
          is_negated && following.size() > 2 && following[1].is("define") && following[2].is(region.macro);
      if (!condition && is_default && !module_.unknown_macros.contains(region.macro)) condition = false;
      if (condition) condition = *condition != is_negated;
    } else if (!line[0].is("else")) {
      condition = evaluate_condition(line.subspan(1), region.macro);
    }
    is_active_ = condition.value_or(true);
    conditional.is_decided = condition.value_or(false);
    if (!condition && !conditional.unknown) conditional.unknown = region;
    if (!is_active_ || !conditional.unknown) return;
    region_ = static_cast<int>(result_.regions.size());
    result_.regions.push_back(*conditional.unknown);
  }

  const std::string* find_definition(std::string_view name) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) return nullptr;
    module_.used_definitions.emplace(name);
    return &found->second;
  }

  std::optional<bool> is_defined(std::string_view name) {
    if (macros_.contains(name) || undefined_.contains(name)) return macros_.contains(name);
    if (const std::string* value = find_definition(name)) return *value != kUndefinedMacro;
    return name == "__cplusplus" ? std::optional(true) : std::nullopt;
  }

  std::optional<bool> evaluate_condition(std::span<const Token> line, std::string_view& unknown_macro) {
    Tokens tokens;
    for (std::size_t i = 0; i < line.size(); ++i) {
      Token token = line[i];
      const std::size_t operand = i + (i + 1 < line.size() && line[i + 1].is("(") ? 2 : 1);
      if (token.is("defined") && operand < line.size()) {
        const std::optional<bool> defined = is_defined(line[operand].text);
        token = defined ? Token{.kind = Token::Kind::number, .text = *defined ? "1" : "0"} : line[operand];
        i = operand + (operand - i - 1);
      }
      tokens.push_back(token);
    }
    Tokens resolved;
    for (const Token& token : expand(std::move(tokens), 0)) {
      const bool is_name = token.kind == Token::Kind::name;
      const std::string* value = is_name ? find_definition(token.text) : nullptr;
      if (is_name && is_defined(token.text) == false) {
        resolved.push_back({.kind = Token::Kind::number, .text = "0"});
      } else if (value) {
        for (const Token& part : tokenize_cpp(*value)) {
          if (!part.text.empty() && part.kind != Token::Kind::newline) resolved.push_back(part);
        }
      } else {
        resolved.push_back(token);
        if (is_name && unknown_macro.empty()) unknown_macro = token.text;
      }
    }
    resolved.emplace_back();
    try {
      const std::optional<Integer> value =
          evaluate_constant(parse_cpp_expression(std::move(resolved), module_));
      return value ? std::optional(value->value != 0) : std::nullopt;
    } catch (const Error&) {
      return {};
    }
  }

  /// A condition's integers have 64 bits. Empty if it depends on a name.
  static std::optional<Integer> evaluate_constant(const Expression& node) {
    const auto widen = [](const Datum& datum) {
      const auto* integer = datum.get_if<Integer>();
      return integer ? std::optional(
                           Integer{integer->value, {64, integer->type.is_unsigned && integer->type.bits > 1}})
                     : std::nullopt;
    };
    if (node.kind == Expression::Kind::number) return widen(parse_number_literal(node.text, false));
    if (node.text == "true" || node.text == "false") return Integer{node.text == "true" ? 1 : 0, {64}};
    std::vector<std::optional<Integer>> operands;
    for (const Expression& operand : node.operands) operands.push_back(evaluate_constant(operand));
    if (node.kind == Expression::Kind::binary && (node.text == "&&" || node.text == "||")) {
      const bool decisive = node.text == "||";
      for (const auto& operand : operands) {
        if (operand && (operand->value != 0) == decisive) return Integer{decisive ? 1 : 0, {64}};
      }
      return operands[0] && operands[1] ? std::optional(Integer{decisive ? 0 : 1, {64}}) : std::nullopt;
    }
    if (operands.empty() || std::ranges::any_of(operands, [](const auto& operand) { return !operand; }))
      return {};
    if (node.kind == Expression::Kind::conditional) return operands[operands[0]->value != 0 ? 1 : 2];
    if (node.kind == Expression::Kind::unary) return widen(apply_unary(node.text, {*operands[0]}, false));
    if (node.kind != Expression::Kind::binary) return {};
    return widen(apply_binary(node.text, {*operands[0]}, {*operands[1]}, false));
  }

  /// The arguments of the call whose `(` is at `index`, which moves to its `)`.
  static std::optional<std::vector<Tokens>> read_arguments(const Tokens& tokens, std::size_t& index,
                                                           const Macro& macro) {
    std::vector<Tokens> arguments(1);
    const bool is_variadic = !macro.parameters.empty() && macro.parameters.back() == "__VA_ARGS__";
    for (int depth = 0; ++index < tokens.size();) {
      const Token& token = tokens[index];
      depth += (token.is("(") ? 1 : 0) - (token.is(")") ? 1 : 0);
      if (depth < 0) {
        arguments.resize(std::max(arguments.size(), macro.parameters.size()));
        return arguments;
      }
      if (depth == 0 && token.is(",") && (!is_variadic || arguments.size() < macro.parameters.size())) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(token);
      }
    }
    return {};
  }

  Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments, Span span, int depth) {
    Tokens result;
    for (std::size_t i = 0; i < macro.body.size(); ++i) {
      Token token = macro.body[i];
      token.span = span;
      if (token.is("##") || token.is("#")) continue;
      const bool is_pasted = i > 0 && macro.body[i - 1].is("##");
      const bool is_raw = is_pasted || (i + 1 < macro.body.size() && macro.body[i + 1].is("##"));
      const auto parameter = std::ranges::find(macro.parameters, token.text);
      Tokens part{token};
      if (i > 0 && macro.body[i - 1].is("#")) {
        part[0].kind = Token::Kind::string;
      } else if (parameter != macro.parameters.end()) {
        const Tokens& argument = arguments[parameter - macro.parameters.begin()];
        part = is_raw ? argument : expand(argument, depth + 1);
      }
      if (is_pasted && !result.empty() && !part.empty() && !result.back().is(",")) {
        token_count_ += result.back().text.size();
        result.back().text =
            module_.strings.emplace_back(fmt::format("{}{}", result.back().text, part[0].text));
        part.erase(part.begin());
      }
      append_range(result, part);
      if ((token_count_ += part.size() + 1) > kMaxExpandedTokens)
        fail_at(span, "macros expand to more than {} tokens", kMaxExpandedTokens);
    }
    return result;
  }

  Tokens expand(Tokens tokens, int depth) {
    if (macros_.empty() || tokens.empty()) return tokens;
    if (depth > kMaxExpansionDepth)
      fail_at(tokens[0].span, "macros may nest at most {} deep", kMaxExpansionDepth);
    Tokens result;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      const auto macro = token.kind == Token::Kind::name ? macros_.find(token.text) : macros_.end();
      const bool is_called = i + 1 < tokens.size() && tokens[i + 1].is("(");
      if (macro == macros_.end() || std::ranges::contains(expanding_, token.text) ||
          (macro->second.is_function && !is_called)) {
        result.push_back(token);
        continue;
      }
      const auto arguments =
          macro->second.is_function ? read_arguments(tokens, ++i, macro->second) : std::vector<Tokens>();
      if (!arguments) fail_at(token.span, "the arguments of the macro {:.40} are not closed", token.text);
      Tokens body = substitute(macro->second, *arguments, {token.span.begin, tokens[i].span.end}, depth);
      expanding_.push_back(token.text);
      append_range(result, expand(std::move(body), depth + 1));
      expanding_.pop_back();
    }
    return result;
  }

  const Definitions& definitions_;
  Module& module_;
  PreprocessedText result_{{}, {Region()}};
  std::map<std::string_view, Macro> macros_;
  std::set<std::string_view> undefined_;
  std::vector<Conditional> conditionals_;
  std::vector<std::string_view> expanding_;
  std::size_t token_count_ = 0;
  int region_ = 0;
  bool is_active_ = true;
};

}  // namespace

PreprocessedText preprocess(std::string_view text, const Definitions& definitions, Module& module) {
  return Preprocessor(definitions, module).run(tokenize_cpp(text));
}

}  // namespace lanescope::source
