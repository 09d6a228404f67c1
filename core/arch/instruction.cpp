#include "core/arch/instruction.hpp"

#include <algorithm>
#include <charconv>

#include "core/arch/element_type.hpp"
#include "core/base/text.hpp"

namespace lanescope {
namespace {

using enum Instruction::Kind;

constexpr Instruction kInstructions[] = {
    {"ld.b8", load, 1},
    {"ld.b16", load, 2},
    {"ld.b32", load, 4},
    {"ld.b64", load, 8},
    {"ld.b128", load, 16},
    {"st.b8", store, 1},
    {"st.b16", store, 2},
    {"st.b32", store, 4},
    {"st.b64", store, 8},
    {"st.b128", store, 16},
    {"cp.async.4", async_copy, 4},
    {"cp.async.8", async_copy, 8},
    {"cp.async.16", async_copy, 16},
    {"ldmatrix.x1", load_matrix, 16, 1},
    {"ldmatrix.x2", load_matrix, 16, 2},
    {"ldmatrix.x4", load_matrix, 16, 4},
    {"ldmatrix.x1.trans", load_matrix, 16, 1, true},
    {"ldmatrix.x2.trans", load_matrix, 16, 2, true},
    {"ldmatrix.x4.trans", load_matrix, 16, 4, true},
    {"stmatrix.x1", store_matrix, 16, 1},
    {"stmatrix.x2", store_matrix, 16, 2},
    {"stmatrix.x4", store_matrix, 16, 4},
    {"stmatrix.x1.trans", store_matrix, 16, 1, true},
    {"stmatrix.x2.trans", store_matrix, 16, 2, true},
    {"stmatrix.x4.trans", store_matrix, 16, 4, true},
};

/// Qualifiers of PTX that do not change which banks are used.
constexpr std::string_view kNeutral = " shared shared::cta global volatile sync aligned m8n8 ca cg nc ";

/// The table's spelling of a PTX instruction.
std::string short_name(const std::string& ptx) {
  std::vector<std::string> retained;
  int count = 1;
  for (const std::string_view part : split_text(ptx, ". \t")) {
    const std::optional<ElementType> type = find_element_type(part);
    if (part == "v2" || part == "v4") {
      count = part[1] - '0';
    } else if (type && !retained.empty()) {
      if (!retained[0].ends_with("matrix") || type->bits != 16)
        retained.push_back(fmt::format("b{}", count * type->bits));
    } else if (!kNeutral.contains(fmt::format(" {} ", part))) {
      retained.emplace_back(part);
    }
  }
  if (retained.size() == 3 && retained[1] == "trans") std::swap(retained[1], retained[2]);
  return fmt::format("{}", fmt::join(retained, "."));
}

}  // namespace

std::span<const Instruction> instructions() { return kInstructions; }

Instruction parse_instruction(std::string_view name) {
  const auto* found = std::ranges::find(kInstructions, short_name(to_lower(name)), &Instruction::name);
  return found != std::end(kInstructions) ? *found : find_by_name(kInstructions, name, "instruction");
}

WarpAddresses parse_addresses(std::string_view text) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 62;
  const std::vector<std::string_view> words = split_text(text, ",; \t\r\n[]{}()");
  if (words.empty() || words.size() > kWarpSize) {
    fail("a warp gives 1 to {} addresses, not {}", kWarpSize, words.size());
  }
  WarpAddresses addresses;
  addresses.fill(kInactiveLane);
  for (std::size_t lane = 0; lane < words.size(); ++lane) {
    const bool hex = words[lane].starts_with("0x");
    const std::string_view digits = words[lane].substr(hex ? 2 : 0);
    const char* end = digits.data() + digits.size();
    const auto read = std::from_chars(digits.data(), end, addresses[lane], hex ? 16 : 10);
    if (read.ec != std::errc() || read.ptr != end || addresses[lane] < kInactiveLane ||
        addresses[lane] > kLargest) {
      fail("lane {}: '{}' is not a byte address, or -1 for an inactive lane", lane, words[lane]);
    }
  }
  return addresses;
}

}  // namespace lanescope
