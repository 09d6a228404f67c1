#include "core/expr/language.hpp"

#include "core/expr/source/syntax.hpp"

namespace lanescope {
namespace {

using source::is_one_of;
using SourceTokens = std::vector<source::Token>;

/// The number of lines that only one language would have.
struct LineCounts {
  std::int64_t python = 0;
  std::int64_t python_structure = 0;
  std::int64_t cpp = 0;
  std::int64_t mlir = 0;
  std::int64_t diagnostics = 0;
};

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool contains_module_use(std::string_view line) {
  for (std::size_t dot = line.find('.'); dot != std::string_view::npos && dot + 1 < line.size();
       dot = line.find('.', dot + 1)) {
    std::size_t begin = dot;
    while (begin > 0 && is_name_character(line[begin - 1])) --begin;
    const bool has_sigil = begin > 0 && std::string_view("!#/<\"").contains(line[begin - 1]);
    if (!has_sigil && is_name_character(line[dot + 1]) &&
        is_one_of(line.substr(begin, dot - begin), {"cute", "cutlass", "self", "gl", "ttgl", "gluon", "math",
                                                    "pycute", "warpgroup", "sm90_utils", "sm100_utils"}))
      return true;
  }
  return false;
}

void count_line(std::string_view line, LineCounts& counts) {
  const std::size_t word_start = line.starts_with('#') ? 1 : 0;
  const std::size_t word_end =
      std::ranges::find_if_not(line.substr(word_start), is_name_character) - line.begin();
  const std::string_view word = line.substr(0, word_end);
  const std::string_view rest = trim(line.substr(word_end));
  const std::string_view python_code = trim(line.substr(0, line.find('#')));
  const std::string_view cpp_code = trim(line.substr(0, line.find("//")));
  if (is_diagnostic(line)) {
    ++counts.diagnostics;
  } else if (line.contains("ttg.") || line.contains("triton_gpu.")) {
    for (const std::string_view prefix : {"#ttg.", "!ttg.", "#triton_gpu.", "= ttg.", "!triton_gpu."})
      counts.mlir += line.contains(prefix) ? 1 : 0;
  } else if (is_one_of(word,
                       {"#include", "#define", "#if", "#ifdef", "#ifndef", "#pragma", "#endif", "__shared__",
                        "__global__", "__device__", "__host__", "constexpr", "typedef", "static_assert"}) ||
             (is_one_of(word, {"using", "auto", "template", "static", "const", "struct", "namespace"}) &&
              cpp_code.find_first_of(";{=<") != std::string_view::npos) ||
             ((cpp_code.ends_with(';') || cpp_code.ends_with('{')) && !word.empty() && word[0] != '#' &&
              !rest.empty() && is_name_character(rest[0]) && rest[0] != 'o')) {
    ++counts.cpp;
  } else if ((is_one_of(word, {"def", "class"}) && !rest.empty() && is_name_character(rest[0]) &&
              (word == "def" ? line.contains('(') : python_code.ends_with(':'))) ||
             (word == "import" && !rest.empty()) || (word == "from" && line.contains(" import "))) {
    ++counts.python;
    ++counts.python_structure;
  } else if (!cpp_code.ends_with(';') && !line.starts_with("tensor<") && !line.starts_with("memdesc<") &&
             ((is_one_of(word, {"if", "elif", "else", "for", "while"}) && python_code.ends_with(':')) ||
              word == "return" || contains_module_use(python_code))) {
    ++counts.python;
  }
}

/// The statements that hold `shape:stride`, ` o ` or a printed pointer, which no source has.
std::int64_t count_printed_statements(const SourceTokens& tokens, bool is_python) {
  using Kind = source::Token::Kind;
  std::int64_t count = 0;
  bool is_printed = false;
  // Whether a colon has a meaning of the language's own here.
  bool has_own_colon = false;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const source::Token& token = tokens[i];
    const source::Token& next = tokens[i + 1];
    has_own_colon |=
        token.is("?")
            ? i > 0 && !is_one_of(tokens[i - 1].text, {"(", ",", ":"})
            : is_one_of(token.text, {"if", "elif", "for", "while", "lambda", "def", "case", "class"});
    if (is_python)
      depth += (token.is("[") || token.is("{") ? 1 : 0) - (token.is("]") || token.is("}") ? 1 : 0);
    const auto is_extent = [](const source::Token& one) {
      return one.kind == Kind::number ||
             (one.text.starts_with('_') && one.text.size() > 1 && std::isdigit(one.text[1]) != 0);
    };
    if (i > 0 && token.is(":") && !has_own_colon && depth <= 0)
      is_printed |= (tokens[i - 1].is(")") || is_extent(tokens[i - 1])) && (next.is("(") || is_extent(next));
    if (i > 0 && (token.is("o") || token.is("∘")))
      is_printed |= (tokens[i - 1].is(")") || tokens[i - 1].is(">") || is_extent(tokens[i - 1])) &&
                    (next.is("(") || next.kind == Kind::number || next.kind == Kind::name);
    if (token.kind != Kind::newline && !token.is(";")) continue;
    count += std::exchange(is_printed, false) ? 1 : 0;
    if (is_python || token.is(";")) has_own_colon = false;
  }
  return count;
}

bool has_unparsed_statement(const source::Block& block) {
  return std::ranges::contains(block, source::Statement::Kind::unparsed, &source::Statement::kind);
}

/// For text with no line that is surely Python or C++: short statements, or one expression.
Language detect_short_text(std::string_view text) {
  using Kind = source::Token::Kind;
  const SourceTokens tokens = source::tokenize_python(text);
  bool has_python_operator = false;
  bool has_braces = false;
  bool has_bare_tuple = false;
  bool has_cpp_spelling = false;
  std::vector<bool> is_bare;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const source::Token& token = tokens[i];
    const bool follows_operand =
        i > 0 && (tokens[i - 1].kind == Kind::name || tokens[i - 1].closes() || tokens[i - 1].is(">"));
    has_python_operator |=
        is_one_of(token.text,
                  {"//", "%",   ">>",  "&",      "|",   "^",   "~",   "<=",  ">=",     "if",    "and",
                   "or", "not", "for", "lambda", "int", "len", "abs", "sum", "divmod", "round", "pow",
                   "+=", "-=",  "*=",  "//=",    "%=",  "<<=", ">>=", "&=",  "|=",     "^=",    "**="}) ||
        (token.is("[") && tokens[i + 1].is("-")) || (token.is(",") && is_bare.empty()) ||
        (token.is(":") && is_bare.empty()) || (token.kind == Kind::number && token.text.contains('.'));
    has_braces |= token.is("{") && tokens[i + 1].is("}");
    has_cpp_spelling |=
        (token.is("<") && i > 0 && tokens[i - 1].kind == Kind::name && !token.follows_space) ||
        (token.text.starts_with('_') && token.text.size() > 1 && std::isdigit(token.text[1]) != 0);
    if (token.opens()) is_bare.push_back(token.is("(") && !follows_operand);
    if (token.closes() && !is_bare.empty()) is_bare.pop_back();
    has_bare_tuple |= (token.is(",") && !is_bare.empty() && is_bare.back()) || token.is("_");
  }
  if (count_printed_statements(tokens, true) > 0) return Language::printed;
  source::Module module;
  try {
    const source::Expression whole = source::parse_cpp_expression(source::tokenize_cpp(text), module);
    const bool is_arithmetic = (whole.kind == source::Expression::Kind::binary && whole.text != ",") ||
                               whole.kind == source::Expression::Kind::conditional;
    const bool has_name = std::ranges::contains(tokens, Kind::name, &source::Token::kind);
    if (!has_bare_tuple &&
        (has_braces || (is_arithmetic && has_name && !has_cpp_spelling && !text.contains("//"))))
      return Language::cpp;
  } catch (const Error&) {
    // It is not one C++ expression.
  }
  if (has_cpp_spelling || !has_python_operator) return Language::printed;
  source::parse_python(text, module);
  const bool is_code = std::ranges::all_of(module.statements, [](const source::Statement& statement) {
    return statement.kind != source::Statement::Kind::sequence;
  });
  return is_code && !has_unparsed_statement(module.statements) ? Language::python : Language::printed;
}

}  // namespace

bool is_diagnostic(std::string_view line) {
  for (const std::string_view marker : {": error", ": note:", ": warning", "required from", "[with "}) {
    const std::size_t index = line.find(marker);
    if (index == std::string_view::npos || line.starts_with('#') || line.starts_with("//") ||
        line.starts_with('*'))
      continue;
    if (marker[0] == '[' || std::ranges::count(line.substr(0, index), '"') == 0) return true;
  }
  return line.starts_with("Traceback (");
}

Language parse_language(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  const std::string_view usual = lower.empty()                             ? "auto"
                                 : is_one_of(lower, {"c++", "cuda", "cu"}) ? "cpp"
                                 : lower == "py"                           ? "python"
                                 : lower == "ttgir"                        ? "mlir"
                                 : lower == "log"                          ? "printed"
                                                                           : std::string_view(lower);
  return find_by_name(kLanguages, usual, "language").value;
}

std::string_view describe_language(Language language) {
  constexpr std::array kDescriptions{"any language", "Python", "C++ or CUDA", "MLIR", "printed layouts"};
  return kDescriptions.at(static_cast<std::size_t>(language));
}

Language detect_language(std::string_view text) {
  // Source may quote a layout in a line that is cut short, and a log may quote source.
  constexpr std::int64_t kSourceLinesPerPrintedLine = 10;
  constexpr std::size_t kMaxShortText = 1 << 16;
  LineCounts counts;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    count_line(trim(line.starts_with("\uFEFF") ? line.substr(3) : line), counts);
  }
  const std::int64_t source_lines = std::max(counts.python, counts.cpp);
  if (counts.diagnostics * kSourceLinesPerPrintedLine > source_lines + counts.mlir) return Language::printed;
  if (counts.mlir > 0 && counts.python_structure == 0 && counts.cpp <= counts.mlir * 4) return Language::mlir;
  if (source_lines == 0) return text.size() <= kMaxShortText ? detect_short_text(text) : Language::printed;
  const bool is_python = counts.python > counts.cpp;
  const std::int64_t printed_lines = count_printed_statements(
      is_python ? source::tokenize_python(text) : source::tokenize_cpp(text), is_python);
  return printed_lines * kSourceLinesPerPrintedLine > source_lines ? Language::printed
         : is_python                                               ? Language::python
                                                                   : Language::cpp;
}

}  // namespace lanescope
