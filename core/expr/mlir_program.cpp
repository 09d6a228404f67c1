#include <unordered_map>

#include "core/expr/program_readers.hpp"

// MLIR is read a line at a time: an alias defines an attribute, and an operation has types, each of which is
// an entry.

namespace lanescope {
namespace {

/// The length of the text up to the partner of its first `<`, or all of it.
std::size_t find_type_end(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '<') ++depth;
    if (text[i] == '>' && i > 0 && text[i - 1] != '-' && --depth == 0) return i + 1;
  }
  return text.size();
}

class MlirReader {
 public:
  explicit MlirReader(std::string_view text) : text_(text) {}

  Program run() {
    for (std::size_t begin = 0; begin < text_.size(); ++line_) {
      std::string_view line = text_.substr(begin, text_.find('\n', begin) - begin);
      // An attribute may go on for several lines.
      if (const std::string_view code = trim(line);
          (code.starts_with('#') || code.starts_with('!') || code.starts_with("tensor<")) &&
          code.contains('<'))
        line = text_.substr(begin,
                            std::max(line.size(), find_type_end(text_.substr(begin, kMaxAttributeBytes))));
      begin += line.size() + 1;
      read_line(trim(line.substr(0, line.contains('\n') ? line.size() : line.find("//"))));
      line_ += std::ranges::count(line, '\n');
    }
    for (auto& [name, value] : aliases_) program_.other_names.push_back({name, value.span, std::move(value)});
    return std::move(program_);
  }

 private:
  static constexpr std::size_t kMaxAttributeBytes = 1 << 14;

  /// @param prefix is read before the part, as "memdesc" is for a type that is printed without its name
  Entry evaluate(std::string_view part, std::string name, std::string_view prefix = "") {
    const auto begin = static_cast<std::size_t>(part.data() - text_.data());
    Entry entry{.name = std::move(name), .span = {begin, begin + part.size()}, .line = line_};
    const std::string text = fmt::format("{}{}", prefix, part);
    try {
      Reader reader(text, {});
      for (const Token& token : reader.tokens()) {
        if (const auto alias = aliases_.find(token.text); alias != aliases_.end())
          reader.variables.insert(*alias);
        if (const auto failure = failed_aliases_.find(std::string(token.text));
            failure != failed_aliases_.end())
          fail("{}", failure->second);
      }
      std::size_t position = 0;
      Value value = reader.read(position);
      const Token& next = reader.tokens()[position];
      if (next.kind != Token::Kind::end) fail("expected the end of the attribute, but found '{}'", next.text);
      value.span = entry.span;
      entry.analysis = std::move(value);
    } catch (const Error& error) {
      entry.analysis = Error(error.what(), entry.span);
    }
    return entry;
  }

  void add(Entry entry) {
    if (program_.entries.size() >= kMaxEntries)
      fail("the text holds more than {} layouts", format_integer(kMaxEntries));
    program_.entries.push_back(std::move(entry));
  }

  void read_alias(const std::string& name, std::string_view definition) {
    // Locations and memory spaces are no layouts.
    if (!definition.contains('<')) return;
    // A file of several modules repeats its aliases.
    if (std::exchange(alias_texts_[name], definition) == definition) return;
    types_.clear();
    aliases_.erase(name);
    failed_aliases_.erase(name);
    Entry entry = evaluate(definition, name);
    entry.span.begin = text_.rfind(name, entry.span.begin);
    if (const auto* value = std::get_if<Value>(&entry.analysis)) {
      aliases_[name] = *value;
    } else {
      failed_aliases_[name] = std::get<Error>(entry.analysis).what();
    }
    add(std::move(entry));
  }

  Entry read_type(std::string_view type, std::string_view prefix) {
    const auto [known, is_new] = types_.try_emplace(type, program_.entries.size());
    if (is_new) add(evaluate(type, "", prefix));
    return program_.entries[known->second];
  }

  void read_line(std::string_view line) {
    if (line.starts_with('#') || line.starts_with('!')) {
      const std::size_t end = std::min(line.find_first_of(" =<"), line.size());
      if (trim(line.substr(end)).starts_with('='))
        return read_alias(std::string(line.substr(0, end)), trim(line.substr(line.find('=') + 1)));
      if (line.starts_with('#') && line.contains('<')) return add(evaluate(line, ""));
    }
    if (line.starts_with("module"))
      has_matrix_stores_ = !line.contains("\"cuda:7") && !line.contains("\"cuda:8");
    std::string_view operation;
    for (const std::string_view name :
         {"local_load", "local_store", "local_alloc", "async_copy_global_to_local"}) {
      if (const std::size_t index = line.find(name);
          index != std::string_view::npos && index > 0 && line[index - 1] == '.')
        operation = name;
    }
    std::string_view tile;
    std::string_view registers;
    for (std::size_t open = line.find('<'); open != std::string_view::npos; open = line.find('<', open + 1)) {
      const std::string_view before = line.substr(0, open);
      const bool is_tensor = before.ends_with("tensor");
      const bool is_bare = operation.starts_with("async") && before.ends_with("-> ");
      if (!is_tensor && !before.ends_with("memdesc") && !is_bare) continue;
      const std::size_t begin = before.find_last_not_of("!._abcdefghijklmnopqrstuvwxyz") + 1;
      const std::string_view type = line.substr(begin, find_type_end(line.substr(begin)));
      open = begin + type.size() - 1;
      // A tensor without an encoding has no layout.
      if (!type.contains('#')) continue;
      if (!types_.contains(type)) read_type(type, is_bare ? "memdesc" : "");
      if ((is_tensor ? registers : tile).empty()) (is_tensor ? registers : tile) = type;
    }
    // An allocation without an operand stores nothing.
    if (operation.empty() || (operation == "local_alloc" && !line.contains("tensor<"))) return;
    const auto get_entry = [&](std::string_view type) {
      return type.empty() ? Entry{.analysis = Error("its line has no types with both layouts")}
                          : read_type(type, "");
    };
    program_.memory_operations.push_back(
        {std::string(operation), line_, get_entry(tile), get_entry(registers), has_matrix_stores_});
  }

  std::string_view text_;
  std::int64_t line_ = 1;
  bool has_matrix_stores_ = true;
  Program program_{.language = Language::mlir};
  Variables aliases_;
  std::map<std::string, std::string> failed_aliases_;
  std::map<std::string, std::string_view> alias_texts_;
  /// The index of each type's entry, under the present aliases.
  std::unordered_map<std::string_view, std::size_t> types_;
};

}  // namespace

Program read_mlir_program(std::string_view text) { return MlirReader(text).run(); }

}  // namespace lanescope
