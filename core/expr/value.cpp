#include "core/expr/value.hpp"

#include <algorithm>
#include <array>

namespace lanescope {
namespace {

constexpr std::size_t kMaxParts = 4096;
constexpr int kMaxNesting = 64;

std::size_t count_parts(const Value& value, int depth) {
  if (depth > kMaxNesting) fail("tuples may nest at most {} deep", kMaxNesting);
  const auto* attribute = value.as<Attribute>();
  const auto* tuple = value.as<Tuple>();
  if (!attribute && !tuple) return 1;
  std::size_t parts = 1;
  for (const Value& item : tuple ? tuple->items : attribute->arguments) parts += count_parts(item, depth + 1);
  return parts;
}

}  // namespace

std::string describe(const Value& value) {
  constexpr std::array<std::string_view, std::variant_size_v<Value::Data>> kKinds{"an integer",
                                                                                  "a name",
                                                                                  "a tuple",
                                                                                  "a basis stride",
                                                                                  "a swizzle",
                                                                                  "a pointer",
                                                                                  "a layout",
                                                                                  "a coordinate tensor",
                                                                                  "a Triton attribute",
                                                                                  "a thread-value layout",
                                                                                  "a tiled MMA",
                                                                                  "a tiled copy",
                                                                                  "a copy atom",
                                                                                  "an index expression"};
  if (const auto* number = value.as<std::int64_t>(); number && *number == IntTuple::kAll) return "'_'";
  if (const auto* layout = value.as<LayoutValue>(); layout && !layout->layout.is_plain())
    return "a composed layout";
  return std::string(kKinds.at(value.data.index()));
}

void throw_type_error(const Value& value, std::string_view expected) {
  if (const auto* word = value.as<Word>()) {
    fail_at(value.span, "unknown name '{}' where {} should be; define it on an earlier line", word->text,
            expected);
  }
  fail_at(value.span, "expected {}, but this is {}", expected, describe(value));
}

Value make_tuple(std::vector<Value> items, Tuple::Kind kind) {
  Value tuple{Tuple{std::move(items), kind}};
  if (count_parts(tuple, 0) > kMaxParts) fail("a tuple may have at most {} parts", kMaxParts);
  return tuple;
}

Value to_value(const IntTuple& tuple) {
  if (!tuple.is_tuple()) return {tuple.value()};
  std::vector<Value> items;
  for (const IntTuple& item : tuple.items()) items.push_back(to_value(item));
  return {Tuple{std::move(items)}};
}

Value to_value(ComposedLayout layout) { return {LayoutValue{std::move(layout)}}; }

Value to_value(Fragment fragment) { return {std::make_shared<const Fragment>(std::move(fragment))}; }

bool is_int_tuple(const Value& value) {
  const auto* tuple = value.as<Tuple>();
  return tuple ? std::ranges::all_of(tuple->items, is_int_tuple) : value.as<std::int64_t>() != nullptr;
}

std::int64_t to_integer(const Value& value) {
  if (const auto* tuple = value.as<Tuple>(); tuple && tuple->items.size() == 1)
    return to_integer(tuple->items[0]);
  const auto* number = value.as<std::int64_t>();
  if (!number || *number == IntTuple::kAll) throw_type_error(value, "an integer");
  return *number;
}

IntTuple to_int_tuple(const Value& value) {
  if (const auto* number = value.as<std::int64_t>()) return *number;
  const auto* tuple = value.as<Tuple>();
  if (!tuple) throw_type_error(value, "an integer or a tuple");
  std::vector<IntTuple> items;
  for (const Value& item : tuple->items) items.push_back(to_int_tuple(item));
  return IntTuple(std::move(items));
}

std::vector<std::int64_t> to_integers(const Value& value) {
  const auto* tuple = value.as<Tuple>();
  if (!tuple) return {to_integer(value)};
  std::vector<std::int64_t> numbers;
  for (const Value& item : tuple->items) numbers.push_back(to_integer(item));
  return numbers;
}

LayoutValue to_layout(const Value& value) {
  if (const auto* layout = value.as<LayoutValue>()) return *layout;
  if (const auto* swizzle = value.as<Swizzle>())
    return {ComposedLayout(*swizzle, 0, Layout(swizzle->size(), 1))};
  if (const auto* fragment = value.as<std::shared_ptr<const Fragment>>();
      fragment && (*fragment)->map.layout()) {
    return {*(*fragment)->map.layout(), (*fragment)->type};
  }
  if (value.as<CoordinateLayout>())
    fail_at(value.span, "the algebra does not take a coordinate tensor, which this is");
  if (is_int_tuple(value)) return {Layout::column_major(to_int_tuple(value))};
  const auto* tuple = value.as<Tuple>();
  if (!tuple) throw_type_error(value, "a layout");
  std::vector<Layout> modes;
  for (const Value& item : tuple->items) {
    if (item.as<Word>()) throw_type_error(item, "an integer or a layout");
    modes.push_back(to_plain_layout(item));
  }
  for (const Value& item : tuple->items) {
    if (is_int_tuple(item))
      fail_at(item.span, "this tuple mixes layouts and integers; give each part a stride");
  }
  return {Layout::of_modes(modes)};
}

Layout to_plain_layout(const Value& value) {
  const ComposedLayout layout = to_layout(value).layout;
  if (!layout.is_plain()) throw_type_error(value, "a layout with no swizzle or offset");
  return layout.inner();
}

Tiler to_tiler(const Value& value) {
  if (const auto* number = value.as<std::int64_t>()) return Tiler::of(*number);
  const auto* tuple = value.as<Tuple>();
  if (!tuple) return to_plain_layout(value);
  std::vector<Tiler> modes;
  for (const Value& item : tuple->items) modes.push_back(to_tiler(item));
  return Tiler(std::move(modes));
}

ElementType to_element_type(const Value& value) {
  const auto* word = value.as<Word>();
  if (!word) throw_type_error(value, "an element type");
  try {
    return parse_element_type(word->text);
  } catch (const Error& error) {
    throw Error(error.what(), value.span);
  }
}

}  // namespace lanescope
