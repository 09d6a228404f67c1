#pragma once

#include "core/banks/access_text.hpp"
#include "core/banks/conflicts.hpp"
#include "core/expr/program.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {

inline Tile make_tile(std::string_view layout, std::string_view type) {
  return {parse_layout(layout), parse_element_type(type)};
}

inline std::vector<Access> parse_accesses(const Tile& tile, const std::vector<std::string>& texts) {
  std::vector<Access> accesses;
  for (const std::string& text : texts) accesses.push_back(read_access(tile, text));
  return accesses;
}

inline Conflicts analyze_access(std::string_view layout, std::string_view type, std::string_view access) {
  const Tile tile = make_tile(layout, type);
  return count_conflicts(build_address_trace(tile, read_access(tile, access)));
}

}  // namespace lanescope::testing
