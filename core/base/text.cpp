#include "core/base/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <nlohmann/json.hpp>

namespace lanescope {

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n";
  const auto first = text.find_first_not_of(blank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string sanitize_text(std::string_view text, std::string_view allowed) {
  const auto is_plain = [&](char c) { return (c >= ' ' && c < 0x7F) || allowed.contains(c); };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  const std::string valid = replace_invalid_utf8(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    // UTF-8 sorts as its code points do.
    const std::string_view character =
        rest.substr(0, std::max(std::countl_one(static_cast<unsigned char>(rest[0])), 1));
    const auto is_between = [&](std::string_view first, std::string_view last) {
      return character >= first && character <= last;
    };
    const bool is_control = character < " " || is_between("\x7F", "\xC2\x9F") ||
                            is_between("\xE2\x80\xA8", "\xE2\x80\xAE") ||
                            is_between("\xE2\x81\xA6", "\xE2\x81\xA9");
    result += is_control && !is_plain(rest[0])             ? " "
              : is_between("\xEF\xBF\xBE", "\xEF\xBF\xBF") ? "\uFFFD"
                                                           : character;
    rest.remove_prefix(character.size());
  }
  return result;
}

std::string replace_invalid_utf8(std::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::vector<std::string_view> split_text(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (auto at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, at);
    parts.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
  return parts;
}

bool contains_word(std::string_view words, std::string_view word) {
  if (word.empty()) return false;
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return !word.contains(' ');
  }
  return false;
}

std::string format_integer(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t sign = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string format_count(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", format_integer(number), noun, number == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, units[unit]);
}

std::string percent(double part, double whole) {
  return fmt::format("{:.3g}%", whole > 0 ? 100 * part / whole : 0.0);
}

std::string format_shape(std::span<const std::int64_t> shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::vector<std::int64_t> parse_shape(std::string_view text) {
  constexpr std::string_view separators = "xX×*,; \t()[]";
  std::vector<std::int64_t> shape;
  for (auto at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(&text[at], text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) fail("'{}' is not a shape such as 128x64", text);
    at = text.find_first_not_of(separators, end - text.data());
  }
  return shape;
}

}  // namespace lanescope
