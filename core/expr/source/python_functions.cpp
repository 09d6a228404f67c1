#include <cmath>
#include <numeric>

#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/library.hpp"

namespace lanescope::source {
namespace {

using Operands = std::vector<Datum>;

struct PythonFunction {
  std::size_t min_count;
  std::size_t max_count;
  Datum (*run)(const Operands&);
};

Datum make_python_int(std::int64_t value) { return {Integer{value}}; }
Datum apply_python(std::string_view operation, const Datum& a, const Datum& b) {
  return apply_binary(operation, a, b, true);
}
Datum truncate_to_int(const Datum& number) { return make_python_int(convert_integer(number, {64}).value); }

Datum round_with(const Datum& number, double (*rounding)(double)) {
  return truncate_to_int(number.get_if<Integer>() ? number : Datum{rounding(to_real(number))});
}

Datum make_finite(double value) {
  if (!std::isfinite(value)) fail("the argument is outside the domain of the function");
  return {value};
}

Datum find_extreme(const Operands& operands, std::string_view comparison) {
  const Operands& items = operands.size() == 1 ? require_items(operands[0]) : operands;
  if (items.empty()) fail("an empty sequence has no minimum or maximum");
  Datum best = require_known(items[0]);
  for (const Datum& item : items) {
    if (is_true(apply_python(comparison, item, best))) best = item;
  }
  return best;
}

Datum fold(const Operands& items, std::string_view operation, Datum result) {
  for (const Datum& item : items) result = apply_python(operation, result, item);
  return result;
}

Datum make_range(const Operands& operands) {
  constexpr std::size_t kMaxItems = 1024;
  const std::int64_t stop = require_integer(operands[operands.size() > 1 ? 1 : 0]).value;
  const Datum step = operands.size() > 2 ? operands[2] : make_python_int(1);
  if (!is_true(step)) fail("the step of a range is zero");
  Operands items;
  for (Datum i = make_python_int(operands.size() > 1 ? require_integer(operands[0]).value : 0);
       require_integer(step).value > 0 ? require_integer(i).value < stop : require_integer(i).value > stop;
       i = apply_python("+", i, step)) {
    if (items.size() == kMaxItems) fail("a range of more than {} items is not evaluated", kMaxItems);
    items.push_back(i);
  }
  return {Sequence{std::move(items)}};
}

Datum zip_items(const Operands& operands) {
  Operands rows;
  for (std::size_t i = 0;
       std::ranges::all_of(operands, [&](const Datum& items) { return i < require_items(items).size(); });
       ++i) {
    Operands row;
    for (const Datum& items : operands) row.push_back(require_items(items)[i]);
    rows.push_back({Sequence{std::move(row)}});
  }
  return make_sequence(std::move(rows));
}

Datum compute_gcd(const Operands& operands) {
  std::int64_t result = 0;
  for (const Datum& operand : operands)
    result = std::gcd(result, require_integer(apply_unary("-", operand, true)).value);
  return make_python_int(result);
}

Datum divide_rounding_up(const Operands& x) {
  return apply_unary("-", apply_python("//", apply_unary("-", x[0], true), x[1]), true);
}

const std::map<std::string_view, PythonFunction>& get_python_functions() {
  constexpr std::size_t kAny = 4096;
  static const std::map<std::string_view, PythonFunction> kFunctions{
      {"int", {1, 1, [](const Operands& x) { return truncate_to_int(x[0]); }}},
      {"float", {1, 1, [](const Operands& x) { return Datum{to_real(x[0])}; }}},
      {"bool", {1, 1, [](const Operands& x) { return make_bool(is_true(x[0])); }}},
      {"abs",
       {1, 1, [](const Operands& x) { return apply_unary(to_real(x[0]) < 0 ? "-" : "+", x[0], true); }}},
      {"round", {1, 1, [](const Operands& x) { return round_with(x[0], std::nearbyint); }}},
      {"pow", {2, 2, [](const Operands& x) { return apply_python("**", x[0], x[1]); }}},
      {"divmod",
       {2, 2,
        [](const Operands& x) {
          return make_sequence({apply_python("//", x[0], x[1]), apply_python("%", x[0], x[1])});
        }}},
      {"min", {1, kAny, [](const Operands& x) { return find_extreme(x, "<"); }}},
      {"max", {1, kAny, [](const Operands& x) { return find_extreme(x, ">"); }}},
      {"sum",
       {1, 2,
        [](const Operands& x) {
          return fold(require_items(x[0]), "+", x.size() > 1 ? x[1] : make_python_int(0));
        }}},
      {"len", {1, 1, [](const Operands& x) { return make_python_int(std::ssize(require_items(x[0]))); }}},
      {"all",
       {1, 1,
        [](const Operands& x) { return make_bool(std::ranges::all_of(require_items(x[0]), is_true)); }}},
      {"any",
       {1, 1,
        [](const Operands& x) { return make_bool(std::ranges::any_of(require_items(x[0]), is_true)); }}},
      {"tuple", {1, 1, [](const Operands& x) { return make_sequence(require_items(x[0])); }}},
      {"list", {1, 1, [](const Operands& x) { return make_sequence(require_items(x[0])); }}},
      {"reversed",
       {1, 1,
        [](const Operands& x) {
          return make_sequence({require_items(x[0]).rbegin(), require_items(x[0]).rend()});
        }}},
      {"sorted",
       {1, 1,
        [](const Operands& x) {
          Operands items = require_items(x[0]);
          std::ranges::stable_sort(
              items, [](const Datum& a, const Datum& b) { return is_true(apply_python("<", a, b)); });
          return make_sequence(std::move(items));
        }}},
      {"range", {1, 3, make_range}},
      {"zip", {1, kAny, zip_items}},
      {"enumerate",
       {1, 1,
        [](const Operands& x) {
          return zip_items({make_range({make_python_int(std::ssize(require_items(x[0])))}), x[0]});
        }}},
      {"bit_length",
       {1, 1,
        [](const Operands& x) {
          return make_python_int(std::bit_width<std::uint64_t>(compute_gcd(x).get_if<Integer>()->value));
        }}},
      {"math.floor", {1, 1, [](const Operands& x) { return round_with(x[0], std::floor); }}},
      {"math.ceil", {1, 1, [](const Operands& x) { return round_with(x[0], std::ceil); }}},
      {"math.trunc", {1, 1, [](const Operands& x) { return truncate_to_int(x[0]); }}},
      {"math.log2", {1, 1, [](const Operands& x) { return make_finite(std::log2(to_real(x[0]))); }}},
      {"math.log",
       {1, 2,
        [](const Operands& x) {
          return make_finite(std::log(to_real(x[0])) / (x.size() > 1 ? std::log(to_real(x[1])) : 1));
        }}},
      {"math.sqrt", {1, 1, [](const Operands& x) { return make_finite(std::sqrt(to_real(x[0]))); }}},
      {"math.pow",
       {2, 2, [](const Operands& x) { return make_finite(std::pow(to_real(x[0]), to_real(x[1]))); }}},
      {"math.isqrt",
       {1, 1,
        [](const Operands& x) {
          return truncate_to_int(make_finite(static_cast<double>(
              std::floor(std::sqrt(static_cast<long double>(require_integer(x[0]).value))))));
        }}},
      {"math.prod",
       {1, 1, [](const Operands& x) { return fold(require_items(x[0]), "*", make_python_int(1)); }}},
      {"math.gcd", {1, kAny, compute_gcd}},
      {"math.lcm",
       {2, 2,
        [](const Operands& x) {
          return is_true(compute_gcd(x))
                     ? compute_gcd({apply_python("*", apply_python("//", x[0], compute_gcd(x)), x[1])})
                     : make_python_int(0);
        }}},
      {"cdiv",
       {2, 2,
        [](const Operands& x) {
          return apply_python("//", apply_python("-", apply_python("+", x[0], x[1]), make_python_int(1)),
                              x[1]);
        }}},
      {"round_up", {2, 2, [](const Operands& x) { return apply_python("*", divide_rounding_up(x), x[1]); }}},
      {"next_power_of_2",
       {1, 1,
        [](const Operands& x) {
          const std::int64_t n = require_integer(x[0]).value;
          return n < 1 ? make_python_int(0)
                       : apply_python("<<", make_python_int(1),
                                      make_python_int(std::bit_width<std::uint64_t>(n - 1)));
        }}},
  };
  return kFunctions;
}

}  // namespace

std::optional<Datum> call_python_function(std::string_view path, const Arguments& arguments) {
  const auto found = get_python_functions().find(path);
  if (found == get_python_functions().end()) return {};
  Operands operands;
  for (const Argument& argument : arguments) {
    // The CuTe DSL's ranges take hints for unrolling.
    if (path == "range" && argument.keyword.starts_with("unroll")) continue;
    if (!argument.keyword.empty()) fail("the argument '{}' of {} is not evaluated", argument.keyword, path);
    if (const UnknownPointer cause = find_unknown(argument.value))
      return make_unknown(cause->reason, cause->span, cause->name);
    operands.push_back(argument.value);
  }
  if (operands.size() < found->second.min_count || operands.size() > found->second.max_count)
    fail("{} with {} arguments is not evaluated", path, operands.size());
  return found->second.run(operands);
}

}  // namespace lanescope::source
