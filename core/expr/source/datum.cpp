#include "core/expr/source/datum.hpp"

#include <cmath>

#include "core/base/text.hpp"

namespace lanescope::source {
namespace {

constexpr int kMaxDatumDepth = 64;

std::size_t count_items(const std::vector<Datum>& items, int depth) {
  if (depth > kMaxDatumDepth) fail("tuples may nest at most {} deep", kMaxDatumDepth);
  std::size_t count = items.size();
  for (const Datum& item : items) {
    if (const auto* sequence = item.get_if<Sequence>()) count += count_items(sequence->items, depth + 1);
  }
  return count;
}

/// Fails on a list that holds itself, and on one that repeats another until it is large.
Value convert_to_value(const Datum& datum, Span span, int depth, std::size_t& part_count) {
  constexpr std::size_t kMaxParts = 4096;
  if (depth > kMaxDatumDepth || ++part_count > kMaxParts)
    fail("a tuple may have at most {} parts", kMaxParts);
  Value value;
  if (const Value* known = require_known(datum).get_value()) {
    value = *known;
  } else if (const auto* integer = datum.get_if<Integer>()) {
    if (integer->value == IntTuple::kAll || (integer->type.is_unsigned && integer->value < 0))
      fail("an integer is past 63 bits");
    value.data = integer->value;
  } else if (const auto* real = datum.get_if<double>()) {
    if (*real != std::floor(*real) || std::abs(*real) > 0x1p53)
      fail("expected an integer, but this is {}", *real);
    value.data = static_cast<std::int64_t>(*real);
  } else if (datum.get_if<None>()) {
    value.data = IntTuple::kAll;
  } else if (const auto* symbol = datum.get_if<Symbol>()) {
    value.data = Word{std::string(get_last_parts(symbol->path))};
  } else if (datum.get_if<Sequence>() || datum.get_if<List>()) {
    std::vector<Value> items;
    for (const Datum& item : require_items(datum))
      items.push_back(convert_to_value(item, span, depth + 1, part_count));
    value.data = Tuple{std::move(items)};
  } else {
    fail("a layout cannot be made of {}", describe_datum(datum));
  }
  value.span = span;
  value.key.clear();
  return value;
}

}  // namespace

Datum make_unknown(std::string reason, Span span, std::string name, bool may_be_layout) {
  return {std::make_shared<const Unknown>(std::move(reason), span, std::move(name), may_be_layout)};
}

Datum make_bool(bool value) { return {Integer{value ? 1 : 0, kBoolType}}; }

Datum make_sequence(std::vector<Datum> items) {
  constexpr std::size_t kMaxItems = 4096;
  if (count_items(items, 0) > kMaxItems) fail("a tuple may have at most {} parts", kMaxItems);
  return {Sequence{std::move(items)}};
}

std::string_view get_last_parts(std::string_view path, int count) {
  std::size_t begin = path.size() + 1;
  for (; count > 0 && begin > 1; --count) begin = path.rfind('.', begin - 2) + 1;
  return path.substr(begin <= 1 ? 0 : begin);
}

std::string get_constant_name(const Symbol& symbol) {
  if (symbol.is_free) return {};
  const std::string_view name = get_last_parts(symbol.path);
  const std::string_view qualified = get_last_parts(symbol.path, 2);
  const std::string_view owner =
      qualified.substr(0, qualified.size() - std::min(qualified.size(), name.size() + 1));
  if (is_one_of(owner, {"Major", "OperandMajorMode", "LayoutEnum", "OperandSource", "SmemLayoutAtomKind",
                        "CtaGroup", "LoadCacheMode", "ScaleIn"}) ||
      (owner == "arch" && name.starts_with("Sm")) || (owner == "layout" && name.ends_with("Major")))
    return std::string(qualified);
  if (is_one_of(name, {"LayoutLeft", "LayoutRight", "GenColMajor", "GenRowMajor", "void", "auto"}))
    return std::string(name);
  // Short aliases, such as "f8" and "half", are also common names of variables and attributes.
  const std::string_view head = std::string_view(symbol.path).substr(0, symbol.path.find('.'));
  if (!owner.empty() && !is_one_of(head, {"cutlass", "cute", "std", "gl", "ttgl", "tl", "triton", "torch",
                                          "np", "numpy", "jnp"}))
    return {};
  const std::optional<ElementType> type = find_element_type(name);
  if (!type || (owner.empty() && name.size() < 3)) return {};
  // CUDA's vectors share a width with an integer, and are not one.
  if (type->name[0] == 'i' && type->bits >= 32 && (name.ends_with('2') || name.ends_with('4')) &&
      !name.ends_with("32") && !name.ends_with("64"))
    return std::string(name);
  const bool is_unsigned = to_lower(name).starts_with('u') || name == "size_t";
  return fmt::format("{}{}", is_unsigned ? "unsigned " : "", name == "bool" ? name : type->name);
}

UnknownPointer find_unknown(const Datum& datum) {
  if (const auto* unknown = datum.get_if<UnknownPointer>()) return *unknown;
  const auto* symbol = datum.get_if<Symbol>();
  if (!symbol || !get_constant_name(*symbol).empty()) return nullptr;
  return std::make_shared<const Unknown>(fmt::format("'{}' has no value", symbol->path), symbol->span,
                                         symbol->path);
}

UnknownPointer find_unknown_inside(const Datum& datum, int depth) {
  const auto* list = datum.get_if<List>();
  const Datum& contents = list ? list->variable->value : datum;
  if (const auto* sequence = contents.get_if<Sequence>(); sequence && depth < 2) {
    for (const Datum& item : sequence->items) {
      if (UnknownPointer unknown = find_unknown_inside(item, depth + 1)) return unknown;
    }
  }
  return find_unknown(contents);
}

const Datum& require_known(const Datum& datum) {
  if (UnknownPointer cause = find_unknown(datum)) throw UnknownOperand{std::move(cause)};
  return datum;
}

const Integer& require_integer(const Datum& datum) {
  if (!require_known(datum).get_if<Integer>())
    fail("expected an integer, but this is {}", describe_datum(datum));
  return *datum.get_if<Integer>();
}

const std::vector<Datum>& require_items(const Datum& datum) {
  const auto* list = datum.get_if<List>();
  const auto* sequence = require_known(list ? list->variable->value : datum).get_if<Sequence>();
  if (!sequence) fail("expected a tuple or a list, but this is {}", describe_datum(datum));
  return sequence->items;
}

bool is_layout_like(const Datum& datum) {
  if (const Unknown* unknown = datum.get_unknown()) return unknown->may_be_layout;
  const Value* value = datum.get_value();
  return value && !value->as<Pointer>() && !value->as<Basis>();
}

std::string describe_datum(const Datum& datum) {
  constexpr std::array kDescriptions{"None",       "an unknown value", "an integer", "a float",
                                     "a string",   "a name",           "a tuple",    "a list",
                                     "a function", "a method",         "an object"};
  return datum.get_value() ? describe(*datum.get_value()) : kDescriptions.at(datum.data.index());
}

Value to_value(const Datum& datum, Span span) {
  std::size_t part_count = 0;
  return convert_to_value(datum, span, 0, part_count);
}

Datum from_value(Value value, bool is_python) {
  if (const auto* number = value.as<std::int64_t>()) {
    if (*number == IntTuple::kAll) return {};
    const auto bits = static_cast<std::uint8_t>(is_python                              ? 0
                                                : std::in_range<std::int32_t>(*number) ? 32
                                                                                       : 64);
    return {Integer{*number, {bits}, !is_python}};
  }
  if (const auto* word = value.as<Word>()) return {Symbol{word->text, value.span}};
  const auto* tuple = value.as<Tuple>();
  if (!tuple) return {std::make_shared<const Value>(std::move(value))};
  std::vector<Datum> items;
  for (const Value& item : tuple->items) items.push_back(from_value(item, is_python));
  return {Sequence{std::move(items)}};
}

}  // namespace lanescope::source
