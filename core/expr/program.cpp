#include "core/expr/program.hpp"

#include <algorithm>
#include <charconv>

#include "core/expr/program_readers.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope {
namespace {

source::Definitions parse_definitions(const std::vector<std::string>& texts) {
  source::Definitions definitions;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.find('=');
    std::string name(trim(text.substr(0, equals)));
    for (std::size_t scope = 0; (scope = name.find("::")) != std::string::npos;) name.replace(scope, 2, ".");
    const std::string_view value = equals == std::string_view::npos ? "1" : trim(text.substr(equals + 1));
    if (name.empty() || value.empty()) fail("the definition '{}' is not NAME=VALUE", text);
    definitions[name] = value;
  }
  return definitions;
}

std::optional<std::size_t> parse_count(std::string_view text) {
  std::size_t number = 0;
  const char* end = text.data() + text.size();
  return !text.empty() && std::from_chars(text.data(), end, number).ptr == end ? std::optional(number)
                                                                               : std::nullopt;
}

/// The value of the last entry of a program of printed layouts, none of whose entries may fail.
Value get_checked_value(const Program& program) {
  for (const Entry& entry : program.entries) {
    if (!program.interpreter) entry.value();
  }
  return program.pick().value();
}

}  // namespace

const Value& Entry::value() const {
  if (const auto* error = std::get_if<Error>(&analysis)) throw Error(*error);
  return std::get<Value>(analysis);
}

std::map<std::string, const Entry*> Program::list_names() const {
  std::map<std::string, const Entry*> names;
  for (const auto* list : {&entries, &other_names}) {
    for (const Entry& entry : *list) names[entry.name] = &entry;
  }
  names.erase("");
  return names;
}

const Entry& Program::pick(std::string_view which) const {
  if (which.empty()) {
    if (entries.empty()) {
      throw Error("no layout found; write one as shape:stride, such as (8,64):(64,1)",
                  skipped.empty() ? std::nullopt : std::optional(skipped.front()));
    }
    if (entries.back().condition) throw Error(*entries.back().condition);
    return entries.back();
  }
  if (const auto number = parse_count(which); number && *number >= 1 && *number <= entries.size())
    return entries[*number - 1];
  const std::size_t at = interpreter ? which.rfind('@') : std::string_view::npos;
  const std::string_view name = which.substr(0, at);
  const std::optional<std::size_t> line =
      at == std::string_view::npos ? std::nullopt : parse_count(which.substr(at + 1));
  const Entry* found = nullptr;
  for (const Entry& entry : entries) {
    // The entry that ends a branch is on the branch's last line, after the one inside it.
    if (entry.name == name && (!line || (std::cmp_equal(entry.line, *line) && !found))) found = &entry;
  }
  if (const auto other = std::ranges::find(other_names, name, &Entry::name); other != other_names.end()) {
    if (line ? std::cmp_equal(other->line, *line) && !found : !found || interpreter) found = &*other;
  }
  if (!found)
    fail("the text has no layout named '{}'; it holds {}", which,
         format_count(std::ssize(entries), "layout"));
  if (!line && found->condition && std::ranges::count(entries, name, &Entry::name) > 1)
    throw Error(*found->condition);
  return *found;
}

Value Program::evaluate(std::string_view text) const {
  const Language own = text.contains("threadIdx") ? Language::cpp : detect_language(text);
  if (own == Language::python || own == Language::cpp) {
    const bool is_python = own == Language::python;
    if (interpreter && interpreter->is_python() == is_python && !text.contains(';') &&
        !trim(text).contains('\n'))
      return interpreter->evaluate_in_module(text, *this);
    if (text.contains(';') || trim(text).contains('\n')) return read_source(text, {own}).pick().value();
    return std::make_shared<source::Interpreter>("", is_python, definitions, ReadOptions().answers)
        ->evaluate_in_module(text, *this);
  }
  const std::map<std::string, const Entry*> names = list_names();
  Variables variables;
  for (const Token& token : tokenize(text)) {
    const auto entry = names.find(std::string(token.text));
    if (entry == names.end()) continue;
    if (const auto* error = std::get_if<Error>(&entry->second->analysis))
      throw Error(error->what(), token.span);
    variables.emplace(token.text, entry->second->value());
  }
  return get_checked_value(read_printed_program(text, {}, std::move(variables)));
}

Program read_source(std::string_view text, const ReadOptions& options) {
  if (text.size() > kMaxProgramBytes) fail("the text is longer than {}", format_bytes(kMaxProgramBytes));
  const Language language =
      options.language == Language::automatic ? detect_language(text) : options.language;
  source::Definitions definitions = parse_definitions(options.definitions);
  if (language == Language::python || language == Language::cpp)
    return std::make_shared<source::Interpreter>(std::string(text), language == Language::python, definitions,
                                                 options.answers)
        ->run();
  Variables variables;
  std::vector<std::string> unused;
  for (const auto& [name, value] : definitions) {
    if (language == Language::mlir || !text.contains(name)) {
      unused.push_back(name);
      continue;
    }
    try {
      variables[name] = get_checked_value(read_printed_program(value, {}));
    } catch (const Error& error) {
      fail("in the definition of {}: {}", name, error.what());
    }
  }
  Program program = language == Language::mlir
                        ? read_mlir_program(text)
                        : read_printed_program(text, options.answers, std::move(variables));
  program.unused_definitions = std::move(unused);
  program.definitions = std::move(definitions);
  return program;
}

Program read_program(std::string_view text, std::vector<std::optional<std::int64_t>> answers) {
  return read_source(text, {.answers = std::move(answers)});
}

ComposedLayout parse_layout(std::string_view text) {
  const Value value = get_checked_value(read_program(text));
  std::vector<std::string> order;
  return to_layout(value.as<IndexFunction>() ? fit_index_function(*value.as<IndexFunction>(), {}, order)
                                             : value)
      .layout;
}

std::string format_position(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto column = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, column + 1);
}

}  // namespace lanescope
