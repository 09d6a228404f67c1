#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <vector>

namespace lanescope::testing {

/// The checkout: $LANESCOPE_SOURCE_DIR, or else where the tests were built.
std::filesystem::path source_directory();

/// The cases of tests/data/NAME.jsonl.
std::vector<nlohmann::json> golden(const std::string& name);

/// The float32 values of a list of bit patterns.
std::vector<float> decode_floats(const nlohmann::json& bits);

}  // namespace lanescope::testing
