#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace lanescope {

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
/// Empty unless the whole text is a decimal integer of 64 bits.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The parts between any of the separators, without empty ones.
std::vector<std::string_view> split_text(std::string_view text, std::string_view separators);
/// Whether `word` is one of the space-separated `words`.
bool contains_word(std::string_view words, std::string_view word);

/// Text that cannot control a terminal or break XML. Control characters other than those in `allowed`, and
/// bidirectional overrides, become spaces; invalid UTF-8, U+FFFE and U+FFFF become U+FFFD.
std::string sanitize_text(std::string_view text, std::string_view allowed = "");
/// The same bytes if they are valid UTF-8; otherwise each invalid sequence is U+FFFD.
std::string replace_invalid_utf8(std::string_view text);

/// "1,234,567".
std::string format_integer(std::int64_t number);
/// "1 row", "2,048 rows".
std::string format_count(std::int64_t number, std::string_view noun);
/// "1.5 MiB".
std::string format_bytes(double bytes);
/// "12.5%", with enough digits that a small share does not read as zero.
std::string percent(double part, double whole);
/// "128x64"; a shape of no dimensions is "scalar".
std::string format_shape(std::span<const std::int64_t> shape);
/// Reads "128x64", "128, 64", "(128,64)" or "[128 64]".
std::vector<std::int64_t> parse_shape(std::string_view text);

/// The `name` of each row of a table.
template <class Table>
std::vector<std::string> get_names(const Table& table) {
  std::vector<std::string> names;
  names.reserve(std::size(table));
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

/// The row of a table whose `name` matches in any letter case; otherwise an error that lists the names.
template <class Table>
const auto& find_by_name(const Table& table, std::string_view name, std::string_view what) {
  const std::string requested = to_lower(trim(name));
  for (const auto& row : table) {
    if (row.name == requested) return row;
  }
  fail("unknown {} '{}'; the choices are {}", what, name, fmt::join(get_names(table), ", "));
}

/// The row of a table with this `value`. @pre there is one
template <class Table, class Value>
const auto& find_by_value(const Table& table, Value value) {
  return *std::ranges::find_if(table, [&](const auto& row) { return row.value == value; });
}

/// A table row that names a value.
template <class T>
struct Named {
  std::string_view name;
  T value;
};

}  // namespace lanescope
