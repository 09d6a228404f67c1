#include <algorithm>

#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/fit.hpp"

namespace lanescope {
namespace {

/// The variables in the order of the dimensions, by the conventions of their names.
std::vector<std::string> order_variables(const IndexFunction& function) {
  std::vector<std::string> order = function.variables;
  if (function.has_order || order.size() == 1) return order;
  const std::vector<std::vector<std::string_view>> conventions{{"stage", "row", "r", "col", "c"},
                                                               {"i", "j", "k"},
                                                               {"m", "n", "k"},
                                                               {"z", "y", "x"},
                                                               {"c0", "c1", "c2", "c3"}};
  for (const auto& convention : conventions) {
    const auto get_rank = [&](const std::string& variable) {
      // As in "threadIdx.x", "tx" and "smem_row".
      const std::string name = to_lower(variable);
      return std::ranges::find_if(convention, [&](std::string_view part) {
        return part.size() > 2 ? name.contains(part)
                               : name == part || (convention[0] == "z" && name.ends_with(part) &&
                                                  (name.size() == 2 || name.contains('.')));
      });
    };
    std::ranges::sort(order, {}, get_rank);
    if (get_rank(order.back()) != convention.end() &&
        std::ranges::adjacent_find(order, {}, get_rank) == order.end())
      return order;
  }
  fail(
      "the names {} do not say which dimension each indexes. Call them row and col, write a function with "
      "them as its "
      "parameters, or give those that are constants with --define",
      fmt::join(function.variables, ", "));
}

}  // namespace

Value fit_index_function(const IndexFunction& function, Dimensions shape, std::vector<std::string>& order) {
  if (shape.empty()) shape = parse_shape(function.shape);
  if (shape.size() != function.variables.size()) {
    fail("an index expression of {} needs a shape of {}, such as --shape {}; give any constant with --define",
         fmt::join(function.variables, ", "), format_count(std::ssize(function.variables), "dimension"),
         format_shape(Dimensions(function.variables.size(), 32)));
  }
  order = order_variables(function);
  const std::int64_t size = IntTuple::flat(shape).product();
  if (size < 1 || size > kEnumerationLimit)
    fail("an index expression takes 1 to {} elements, not {}", format_integer(kEnumerationLimit),
         format_integer(size));
  std::vector<std::size_t> positions;
  for (const std::string& variable : order)
    positions.push_back(std::ranges::find(function.variables, variable) - function.variables.begin());
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> values(shape.size());
  for (std::int64_t index = 0; index < size; ++index) {
    for (std::int64_t rest = index, mode = 0; mode < std::ssize(shape); rest /= shape[mode++])
      values[positions[mode]] = rest % shape[mode];
    offsets.push_back(function.evaluate(values));
  }
  const std::optional<ComposedLayout> layout = fit_layout(shape, offsets);
  if (!layout)
    fail("on {}, the index expression equals no CuTe layout with XOR swizzles", format_shape(shape));
  return to_value(*layout);
}

}  // namespace lanescope
