#include "core/arch/element_type.hpp"

#include <map>
#include <sstream>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"

namespace lanescope {

std::span<const ElementType> element_types() {
  static const auto types = [] {
    std::vector<ElementType> rows;
    for (const DTypeTraits& row : list_dtype_traits()) {
      if (!row.cpp_name.empty()) rows.push_back({row.name, row.bits, row.cpp_name, row.source_aliases});
    }
    return rows;
  }();
  return types;
}

std::optional<ElementType> find_element_type(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string, ElementType, std::less<>> types;
    for (const ElementType& type : element_types()) {
      std::istringstream names{fmt::format("{} {}", type.name, type.aliases)};
      for (std::string alias; names >> alias;) types.emplace(alias, type);
    }
    return types;
  }();
  name = trim(name);
  name.remove_prefix(name.find_last_of(":.") + 1);
  if (name == "size") return {};
  if (name.ends_with("_t")) name.remove_suffix(2);
  const auto found = kByName.find(to_lower(name));
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

ElementType parse_element_type(std::string_view name) {
  if (const auto type = find_element_type(name)) return *type;
  return find_by_name(element_types(), name, "element type");
}

ElementType element_type_of_width(int bits) {
  for (const ElementType& type : element_types()) {
    if (type.bits == bits) return type;
  }
  fail("elements of {} bits are not supported", bits);
}

}  // namespace lanescope
