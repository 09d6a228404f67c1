#include "core/base/json_text.hpp"

#include "core/base/text.hpp"

namespace lanescope {
namespace {

void check_limits(std::string_view text, std::string_view what) {
  std::int64_t depth = 0;
  std::int64_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (c == '\\') ++i;
    if (quoted) continue;
    const bool opens = c == '[' || c == '{';
    if (c == ']' || c == '}') --depth;
    if (opens && ++depth > kMaxJsonNesting) fail("{} is nested more than {} deep", what, kMaxJsonNesting);
    if ((opens || c == ',') && ++values > kMaxJsonValues)
      fail("{} has more than {} values", what, format_integer(kMaxJsonValues));
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text, std::string_view what) {
  check_limits(text, what);
  return nlohmann::json::parse(text, nullptr, false);
}

nlohmann::json parse_json_object(std::string_view text, std::string_view what) {
  nlohmann::json object = parse_json(text, what);
  if (!object.is_object()) fail("{} is not valid JSON", what);
  return object;
}

}  // namespace lanescope
