#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace lanescope {

constexpr int kMaxJsonNesting = 64;
constexpr std::int64_t kMaxJsonValues = 5'000'000;

/// A file's JSON value, which `is_discarded` if the text is not JSON. Fails past the limits, before it takes
/// memory for them.
/// @param what names the text in errors, such as "the index"
nlohmann::json parse_json(std::string_view text, std::string_view what);
/// The same, but it fails unless the text is an object.
nlohmann::json parse_json_object(std::string_view text, std::string_view what);

}  // namespace lanescope
