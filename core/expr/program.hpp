#pragma once

#include "core/expr/language.hpp"
#include "core/expr/reader.hpp"

namespace lanescope {

namespace source {
class Interpreter;
}

constexpr std::size_t kMaxProgramBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxEntries = 10'000;

/// A result, or a failure, of one statement.
struct Entry {
  /// Its variable or the label that a log gave it; may be empty.
  std::string name;
  Span span;
  std::variant<Value, Error> analysis;
  /// Whether it is `name = …`.
  bool is_definition = false;
  /// In source, the line that its statement starts on.
  std::int64_t line = 0;
  /// Set if it is in a branch whose condition is not known: the error for taking it as the text's result.
  std::optional<Error> condition;

  /// Throws the entry's error if it has one.
  const Value& value() const;
};

/// A load or store of shared memory in a Triton module.
struct MemoryOperation {
  /// Such as "local_load".
  std::string name;
  std::int64_t line = 0;
  /// The types of its shared memory and of its registers.
  Entry tile;
  Entry registers;
  /// Whether the module's target has stmatrix, or is not stated.
  bool has_matrix_stores = true;
};

/// Everything found in a text: statements of source code, or the layouts among the lines of a log.
struct Program {
  Language language = Language::printed;
  std::vector<Entry> entries;
  /// Lines, and parts of lines, of a log that hold no layout.
  std::vector<Span> skipped;
  std::vector<Unknown> unknowns;
  /// The last value of each name that is not a layout.
  std::vector<Entry> other_names;
  /// The user's values, as text by name.
  std::map<std::string, std::string, std::less<>> definitions;
  /// The names of the definitions that nothing in the text reads.
  std::vector<std::string> unused_definitions;
  std::vector<MemoryOperation> memory_operations;
  /// Set for Python and C++.
  std::shared_ptr<source::Interpreter> interpreter;

  /// For "" the last entry; else the last of this name, that of "name@line", or that of this 1-based number.
  const Entry& pick(std::string_view which = "") const;
  /// The last entry of each name.
  std::map<std::string, const Entry*> list_names() const;
  /// An expression that may use the text's names. Spans in its errors are in `text`.
  Value evaluate(std::string_view text) const;
};

struct ReadOptions {
  Language language = Language::automatic;
  /// Each is NAME=VALUE, with the value in the text's language; a lone NAME is 1.
  std::vector<std::string> definitions;
  /// The values of the text's `?`s and run-time integers, in order.
  std::vector<std::optional<std::int64_t>> answers;
};

/// Fails only on text past the limits; other failures are kept in their entries.
Program read_source(std::string_view text, const ReadOptions& options);
/// The same, with the language detected.
Program read_program(std::string_view text, std::vector<std::optional<std::int64_t>> answers = {});

/// The last layout in the text, with offsets in elements. Fails if a statement that it depends on does, and
/// in printed layouts if any does.
ComposedLayout parse_layout(std::string_view text);

/// "line 2, column 7", for an offset into the text.
std::string format_position(std::string_view text, std::size_t offset);

}  // namespace lanescope
