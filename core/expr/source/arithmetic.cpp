#include "core/expr/source/arithmetic.hpp"

#include <charconv>
#include <cmath>

#include "core/base/containers.hpp"
#include "core/base/text.hpp"

namespace lanescope::source {
namespace {

__extension__ using Wide = __int128;

Wide to_wide(const Integer& integer) {
  return integer.type.is_unsigned ? Wide{static_cast<std::uint64_t>(integer.value)} : Wide{integer.value};
}

Integer wrap(Wide value, IntegerType type) {
  if (type.bits == 1) return {value != 0 ? 1 : 0, type};
  const int spare_bits = type.bits == 0 ? 0 : 64 - type.bits;
  const std::uint64_t shifted = static_cast<std::uint64_t>(value) << spare_bits;
  return {type.is_unsigned ? static_cast<std::int64_t>(shifted >> spare_bits)
                           : static_cast<std::int64_t>(shifted) >> spare_bits,
          type};
}

Integer make_checked(Wide value, IntegerType type) {
  const Integer result = wrap(value, type);
  if (!type.is_unsigned && result.value != value)
    fail("the result overflows {} bits", type.bits == 0 ? 64 : type.bits);
  return result;
}

IntegerType promote(IntegerType type, bool is_python) {
  return is_python ? IntegerType() : type.bits < 32 ? IntegerType{32} : type;
}

template <class T>
std::optional<bool> compare_numbers(std::string_view operation, T a, T b) {
  if (operation == "==" || operation == "!=") return (a == b) == (operation == "==");
  if (operation == "<" || operation == "<=") return operation == "<" ? a < b : a <= b;
  if (operation == ">" || operation == ">=") return operation == ">" ? a > b : a >= b;
  return {};
}

Datum apply_to_reals(std::string_view operation, double a, double b, bool is_python) {
  if (const auto result = compare_numbers(operation, a, b)) return make_bool(*result);
  if (is_one_of(operation, {"/", "//", "%"}) && b == 0) fail("division by zero");
  if (operation == "+" || operation == "-") return {operation == "+" ? a + b : a - b};
  if (operation == "*" || operation == "/") return {operation == "*" ? a * b : a / b};
  if (operation == "**" && std::isfinite(std::pow(a, b))) return {std::pow(a, b)};
  if (!is_python || (operation != "//" && operation != "%")) fail("{} {} {} has no value", a, operation, b);
  double remainder = std::fmod(a, b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
  return {operation == "%" ? remainder : std::round((a - remainder) / b)};
}

Integer shift(bool is_left, const Integer& left, Wide count, bool is_python) {
  const IntegerType type = promote(left.type, is_python);
  if (count < 0 || (!is_python && count >= type.bits))
    fail("the shift count {} is out of range", static_cast<std::int64_t>(count));
  const int positions = static_cast<int>(std::min<Wide>(count, 63));
  if (!is_left) return wrap(to_wide(left) >> positions, type);
  if (is_python && count > 63 && left.value != 0) fail("the result overflows 64 bits");
  return is_python ? make_checked(to_wide(left) << positions, type) : wrap(to_wide(left) << positions, type);
}

Datum apply_to_integers(std::string_view operation, const Integer& left, const Integer& right,
                        bool is_python) {
  if (operation == "<<" || operation == ">>")
    return {shift(operation == "<<", left, to_wide(right), is_python)};
  const IntegerType type = is_python ? IntegerType() : get_common_type(left.type, right.type);
  const Wide a = to_wide(wrap(to_wide(left), type));
  const Wide b = to_wide(wrap(to_wide(right), type));
  switch (operation.size() == 1 ? operation[0] : 0) {
    case '+': return {make_checked(a + b, type)};
    case '-': return {make_checked(a - b, type)};
    case '*':
      return {make_checked(
          type.is_unsigned ? Wide{static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)} : a * b,
          type)};
    case '&': return {wrap(a & b, type)};
    case '|': return {wrap(a | b, type)};
    case '^': return {wrap(a ^ b, type)};
    default: break;
  }
  if (const auto result = compare_numbers(operation, a, b)) return make_bool(*result);
  if (is_python && (operation == "/" || (operation == "**" && b < 0))) {
    if (std::max({a, -a, b, -b}) > Wide{1} << 53)
      fail("a float division of integers past 2^53 is not evaluated");
    return apply_to_reals(operation, static_cast<double>(a), static_cast<double>(b), true);
  }
  if (operation == "**") {
    Integer result{1};
    for (Wide count = b > 64 ? 64 + b % 2 : b; count > 0; --count)
      result = make_checked(result.value * a, type);
    return {result};
  }
  if (!is_one_of(operation, {"/", "//", "%"})) fail("the operator {} does not take integers", operation);
  if (b == 0) fail("division by zero");
  const Wide quotient = a / b - (is_python && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return {make_checked(operation == "%" ? a - quotient * b : quotient, type)};
}

Datum apply_to_sequences(std::string_view operation, const Datum& left, const Datum& right) {
  if (operation == "*" && left.get_if<Integer>()) return apply_to_sequences(operation, right, left);
  std::vector<Datum> items = require_items(left);
  if (operation == "+") {
    append_range(items, require_items(right));
  } else if (operation == "*" && require_integer(right).value <= 4096 / std::max(std::ssize(items), 1L)) {
    items.clear();
    for (std::int64_t i = 0; i < require_integer(right).value; ++i) append_range(items, require_items(left));
  } else {
    fail("the operator {} on a tuple of this size is not evaluated", operation);
  }
  return make_sequence(std::move(items));
}

bool is_number(const Datum& datum) { return datum.get_if<Integer>() || datum.get_if<double>(); }
bool is_container(const Datum& datum) { return datum.get_if<Sequence>() || datum.get_if<List>(); }

}  // namespace

Datum parse_number_literal(std::string_view text, bool is_python) {
  std::string digits = to_lower(text);
  std::erase(digits, is_python ? '_' : '\'');
  int base = digits.starts_with("0x")                ? 16
             : digits.starts_with("0b")              ? 2
             : is_python && digits.starts_with("0o") ? 8
                                                     : 10;
  const char* end = digits.data() + digits.size();
  if (base == 10 && digits.find_first_of(".e") != std::string::npos) {
    double real = 0;
    const auto result = std::from_chars(digits.data(), end, real);
    if (result.ec != std::errc() || result.ptr != end) fail("the number '{:.40}' is not evaluated", text);
    return {real};
  }
  const char* begin = digits.data() + (base == 10 ? 0 : 2);
  if (!is_python && base == 10 && digits.size() > 1 && digits[0] == '0') base = 8;
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(begin, end, value, base);
  const std::string_view suffix(stop, end);
  const bool is_valid =
      error == std::errc() &&
      (is_python ? suffix.empty() : suffix.find_first_not_of("ulz") == std::string_view::npos);
  const bool is_unsigned = suffix.contains('u');
  // A literal has the first type that holds it, and a decimal one is unsigned only by its suffix.
  for (const IntegerType type : {IntegerType{32}, {32, true}, {64}, {64, true}}) {
    const bool is_allowed =
        (type.bits == 64 || (!is_python && suffix.find_first_of("lz") == std::string_view::npos)) &&
        (type.is_unsigned ? !is_python && (is_unsigned || base != 10) : !is_unsigned);
    if (is_valid && is_allowed && to_wide(wrap(value, type)) == value)
      return {wrap(value, is_python ? IntegerType() : type)};
  }
  fail("'{:.40}' is not an integer that fits in 64 bits", text);
}

IntegerType get_common_type(IntegerType left, IntegerType right) {
  left = promote(left, false);
  right = promote(right, false);
  if (left.bits != right.bits) return left.bits > right.bits ? left : right;
  return {left.bits, left.is_unsigned || right.is_unsigned};
}

std::optional<IntegerType> find_integer_type(const Symbol& symbol) {
  const std::string name = get_constant_name(symbol);
  if (name == "bool") return kBoolType;
  // CUDA's vector types, such as int2, have an integer's width and not its arithmetic.
  const std::string_view spelling = get_last_parts(symbol.path);
  if (!spelling.ends_with("_t") && spelling != "uint") return {};
  for (const std::uint8_t bits : {8, 16, 32, 64}) {
    if (name.ends_with(fmt::format("i{}", bits))) return IntegerType{bits, name.starts_with("unsigned")};
  }
  return {};
}

Integer convert_integer(const Datum& datum, IntegerType type) {
  const auto* real = datum.get_if<double>();
  if (!real) return wrap(to_wide(require_integer(datum)), type);
  if (type.bits == 1) return {*real != 0 ? 1 : 0, type};
  const Wide whole = std::abs(*real) < 0x1p64 ? static_cast<Wide>(*real) : Wide{1} << 64;
  if (to_wide(wrap(whole, type)) != whole) fail("{} does not fit in its integer type", *real);
  return wrap(whole, type);
}

double to_real(const Datum& datum) {
  return datum.get_if<double>() ? *datum.get_if<double>()
                                : static_cast<double>(to_wide(require_integer(datum)));
}

bool is_true(const Datum& datum) {
  if (is_number(require_known(datum))) return to_real(datum) != 0;
  if (is_container(datum)) return !require_items(datum).empty();
  if (const auto* text = datum.get_if<Text>()) return !text->value.empty();
  if (!datum.get_if<None>()) fail("the truth of {} is not evaluated", describe_datum(datum));
  return false;
}

bool are_equal(const Datum& left, const Datum& right, int depth) {
  if (is_number(require_known(left)) && is_number(require_known(right))) {
    return left.get_if<Integer>() && right.get_if<Integer>()
               ? to_wide(*left.get_if<Integer>()) == to_wide(*right.get_if<Integer>())
               : to_real(left) == to_real(right);
  }
  const bool has_none = left.get_if<None>() || require_known(right).get_if<None>();
  if (!has_none &&
      (left.get_value() || right.get_value() || left.get_if<Scope*>() || right.get_if<Scope*>() || depth > 4))
    fail("a comparison of {} with {} is not evaluated", describe_datum(left), describe_datum(right));
  if (left.data.index() != right.data.index()) return false;
  if (const auto* symbol = left.get_if<Symbol>())
    return get_constant_name(*symbol) == get_constant_name(*right.get_if<Symbol>());
  if (const auto* text = left.get_if<Text>()) return text->value == right.get_if<Text>()->value;
  return has_none ||
         std::ranges::equal(require_items(left), require_items(right),
                            [&](const Datum& a, const Datum& b) { return are_equal(a, b, depth + 1); });
}

Datum apply_unary(std::string_view operation, const Datum& operand, bool is_python) {
  if (operation == "!") return make_bool(!is_true(operand));
  if (const auto* real = operand.get_if<double>(); real && operation != "~")
    return {operation == "-" ? -*real : *real};
  const Integer& integer = require_integer(operand);
  const Wide value = to_wide(integer);
  Integer result = make_checked(operation == "-"   ? -value
                                : operation == "~" ? ~value
                                                   : value,
                                promote(integer.type, is_python));
  result.is_static = integer.is_static;
  return {result};
}

Datum apply_binary(std::string_view operation, const Datum& left, const Datum& right, bool is_python) {
  const auto* a = left.get_if<Integer>();
  const auto* b = right.get_if<Integer>();
  if (a && b && !operation.contains('i')) {
    Datum result = apply_to_integers(operation, *a, *b, is_python);
    if (auto* integer = std::get_if<Integer>(&result.data)) integer->is_static = a->is_static && b->is_static;
    return result;
  }
  if (operation.ends_with("in")) {
    const bool is_found =
        std::ranges::any_of(require_items(right), [&](const Datum& item) { return are_equal(left, item); });
    return make_bool(is_found == (operation == "in"));
  }
  require_known(left);
  require_known(right);
  if (operation.starts_with("is")) {
    const auto is_singleton = [](const Datum& datum) {
      return datum.get_if<None>() || datum.get_if<Symbol>() ||
             (datum.get_if<Integer>() && datum.get_if<Integer>()->type.bits == 1);
    };
    if (!is_singleton(left) && !is_singleton(right))
      fail("the identity of {} is not evaluated", describe_datum(left));
    return make_bool((is_singleton(left) && is_singleton(right) && are_equal(left, right)) ==
                     (operation == "is"));
  }
  if (is_number(left) && is_number(right))
    return apply_to_reals(operation, to_real(left), to_real(right), is_python);
  if (operation == "==" || operation == "!=") return make_bool(are_equal(left, right) == (operation == "=="));
  if (is_python && (is_container(left) || is_container(right)))
    return apply_to_sequences(operation, left, right);
  fail("the operator {} on {} and {} is not evaluated", operation, describe_datum(left),
       describe_datum(right));
}

}  // namespace lanescope::source
