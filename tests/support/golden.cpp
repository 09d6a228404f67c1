#include "tests/support/golden.hpp"

#include <bit>
#include <cstdlib>
#include <fstream>

namespace lanescope::testing {

std::filesystem::path source_directory() {
  const char* moved = std::getenv("LANESCOPE_SOURCE_DIR");
  return moved ? moved : LANESCOPE_SOURCE_DIR;
}

std::vector<nlohmann::json> golden(const std::string& name) {
  std::ifstream file(source_directory() / "tests/data" / (name + ".jsonl"));
  std::vector<nlohmann::json> cases;
  for (std::string line; std::getline(file, line);) cases.push_back(nlohmann::json::parse(line));
  if (cases.empty()) throw std::runtime_error("no golden cases in " + name);
  return cases;
}

std::vector<float> decode_floats(const nlohmann::json& bits) {
  std::vector<float> values;
  for (const std::uint32_t pattern : bits) values.push_back(std::bit_cast<float>(pattern));
  return values;
}

}  // namespace lanescope::testing
