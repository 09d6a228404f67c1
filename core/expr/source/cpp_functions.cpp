#include <numeric>

#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/library.hpp"

namespace lanescope::source {
namespace {

Datum apply_cpp(std::string_view operation, const Datum& a, const Datum& b) {
  return apply_binary(operation, a, b, false);
}

Datum make_static(Datum number) {
  std::get<Integer>(number.data).is_static = true;
  return number;
}

int get_type_bits(const Datum& type) {
  if (const auto* integer = type.get_if<Integer>(); integer && !integer->is_static)
    return std::max<int>(integer->type.bits, 8);
  const auto* symbol = require_known(type).get_if<Symbol>();
  if (!symbol) fail("the size of {} is not evaluated", describe_datum(type));
  return parse_element_type(get_last_parts(symbol->path)).bits;
}

Datum apply_integer_function(std::string_view name, const Datum& a, const Datum& b) {
  const IntegerType type = get_common_type(require_integer(a).type, require_integer(b).type);
  const Datum one{Integer{1, {32}, true}};
  if (name.ends_with("min") || name.ends_with("max"))
    return {convert_integer(is_true(apply_cpp("<", a, b)) == name.ends_with("min") ? a : b, type)};
  if (name == "ceil_div" || name == "round_up") {
    const Datum quotient = apply_cpp("/", apply_cpp("-", apply_cpp("+", a, b), one), b);
    return name == "ceil_div" ? quotient : apply_cpp("*", quotient, b);
  }
  if (std::min(require_integer(a).value, require_integer(b).value) < 0)
    fail("{} of a negative number is not evaluated", name);
  const Datum divisor{Integer{std::gcd(require_integer(a).value, require_integer(b).value), type}};
  return name == "gcd" ? divisor : apply_cpp("*", apply_cpp("/", a, divisor), b);
}

bool is_integer_function(std::string_view name) {
  return is_one_of(name, {"min", "max", "const_min", "const_max", "ceil_div", "round_up", "gcd", "lcm"});
}

}  // namespace

bool is_cpp_function(std::string_view name) {
  return is_integer_function(name) || is_one_of(name, {"decltype",
                                                       "declval",
                                                       "static_cast",
                                                       "reinterpret_cast",
                                                       "const_cast",
                                                       "sizeof",
                                                       "sizeof_bits",
                                                       "sizeof_bits_v",
                                                       "conditional_t",
                                                       "conditional",
                                                       "conditional_return",
                                                       "is_same",
                                                       "is_same_v",
                                                       "Int",
                                                       "C",
                                                       "bool_constant",
                                                       "integral_constant",
                                                       "constant",
                                                       "remove_cv_t",
                                                       "remove_cvref_t",
                                                       "remove_reference_t",
                                                       "decay_t",
                                                       "uint_bit_t",
                                                       "uint_byte_t"});
}

std::optional<Datum> call_cpp_function(std::string_view name, const Arguments& arguments) {
  if (!is_cpp_function(name) || arguments.empty()) return {};
  const Datum& first = arguments[0].value;
  const Datum& last = arguments.back().value;
  if (is_integer_function(name)) {
    if (!first.get_if<Integer>() && !find_unknown(first)) return {};
    Datum result = first;
    bool is_static = require_integer(first).is_static;
    for (const Argument& argument : std::span(arguments).subspan(1)) {
      if (argument.value.get_if<Symbol>() && &argument == &arguments.back() && !find_unknown(last))
        fail("{} with a template argument is not evaluated", name);
      result = apply_integer_function(name, result, argument.value);
      is_static &= require_integer(argument.value).is_static;
    }
    return is_static ? make_static(result) : result;
  }
  if (name.starts_with("conditional") && arguments.size() == 3) {
    // conditional_return<c>(a, b) has its template argument last.
    const std::size_t shift = name == "conditional_return" ? 0 : 1;
    const UnknownPointer cause = find_unknown(shift == 0 ? last : first);
    if (cause)
      return make_unknown(cause->reason, cause->span, cause->name,
                          std::ranges::any_of(arguments, is_layout_like, &Argument::value));
    return arguments[shift + (is_true(shift == 0 ? last : first) ? 0 : 1)].value;
  }
  if (name.ends_with("_cast") && arguments.size() == 2) {
    const auto* symbol = require_known(last).get_if<Symbol>();
    if (const auto type = symbol ? find_integer_type(*symbol) : std::nullopt)
      return Datum{convert_integer(first, *type)};
    if (symbol && symbol->path == "double") return Datum{to_real(first)};
    if (!last.get_value() || !last.get_value()->as<Pointer>())
      fail("a cast to {} is not evaluated", symbol ? symbol->path : describe_datum(last));
    return last;
  }
  if (name.starts_with("is_same") && arguments.size() == 2)
    return make_static(make_bool(are_equal(first, last)));
  if (name.ends_with("constant") || ((name == "Int" || name == "C") && arguments.size() == 1))
    return make_static({name == "Int" ? convert_integer(last, {32}) : require_integer(last)});
  if (arguments.size() != 1) fail("{} with {} arguments is not evaluated", name, arguments.size());
  if (name == "sizeof") return Datum{Integer{(get_type_bits(first) + 7) / 8, {64, true}}};
  if (name.starts_with("sizeof_bits")) return Datum{Integer{get_type_bits(first), {32}, true}};
  if (name.starts_with("uint_b"))
    return Datum{Symbol{
        fmt::format("uint{}_t", require_integer(first).value % 4096 * (name == "uint_byte_t" ? 8 : 1))}};
  const std::optional<Symbol> type = name == "decltype" ? Library::get_type(first) : std::nullopt;
  return type ? Datum{*type} : first;
}

}  // namespace lanescope::source
