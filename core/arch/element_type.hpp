#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace lanescope {

/// The type of a layout's elements, of which only the width matters.
struct ElementType {
  std::string_view name;
  int bits = 0;
  /// CuTe's name for it in C++.
  std::string_view cpp_name;
  /// Other names, in lower case and separated by spaces.
  std::string_view aliases;
};

std::span<const ElementType> element_types();

/// By its name or any alias, such as "half_t", "cutlass.Float16" or "torch.bfloat16".
std::optional<ElementType> find_element_type(std::string_view name);
/// The same, or an error that lists the types.
ElementType parse_element_type(std::string_view name);
/// The usual type of this width.
ElementType element_type_of_width(int bits);

}  // namespace lanescope
