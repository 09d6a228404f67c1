#include "core/expr/operators.hpp"

#include <algorithm>
#include <map>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/expr/derivation.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

using Path = std::vector<std::int64_t>;

/// CuTe prints a few strides with one pair of parentheses too many.
IntTuple fitted(const IntTuple& stride, const IntTuple& shape) {
  if (!stride.is_tuple() || !shape.is_tuple()) return stride;
  if (stride.rank() == 1 && shape.rank() > 1 && stride[0].rank() == shape.rank())
    return fitted(stride[0], shape);
  std::vector<IntTuple> items = stride.items();
  for (int i = 0; i < std::min(stride.rank(), shape.rank()); ++i) items[i] = fitted(items[i], shape[i]);
  return IntTuple(std::move(items));
}

/// Replaces each basis by 0 and lists the strides in order, a plain integer as a basis with no path.
IntTuple split_bases(const Value& stride, std::vector<Basis>& bases) {
  if (const auto* tuple = stride.as<Tuple>()) {
    std::vector<IntTuple> items;
    for (const Value& item : tuple->items) items.push_back(split_bases(item, bases));
    return IntTuple(std::move(items));
  }
  bases.push_back(stride.as<Basis>() ? *stride.as<Basis>() : Basis{to_integer(stride)});
  return bases.back().scale;
}

std::string format_stride(const Value& stride) {
  std::vector<std::string> parts;
  if (const auto* tuple = stride.as<Tuple>()) {
    for (const Value& item : tuple->items) parts.push_back(format_stride(item));
    return fmt::format("({})", fmt::join(parts, ","));
  }
  const auto* basis = stride.as<Basis>();
  if (!basis) return std::to_string(to_integer(stride));
  return fmt::format("{}@{}", basis->scale, fmt::join(basis->path.rbegin(), basis->path.rend(), "@"));
}

void collect_origin(const IntTuple& origin, Path path, std::map<Path, std::int64_t>& entries) {
  if (!origin.is_tuple()) entries[path] = origin.value();
  path.push_back(0);
  for (const IntTuple& item : origin.items()) {
    collect_origin(item, path, entries);
    ++path.back();
  }
}

CoordinateLayout moved(CoordinateLayout tensor, const IntTuple& origin) {
  std::map<Path, std::int64_t> entries;
  collect_origin(origin, {}, entries);
  const IntTuple shape = tensor.components.front().layout.shape();
  for (auto& [path, layout] : tensor.components) {
    if (const auto entry = entries.extract(path)) layout = layout.with_inner(layout.inner(), entry.mapped());
  }
  const Layout still(shape, shape.with_leaves(Path(shape.leaves().size(), 0)));
  for (const auto& [path, start] : entries) {
    if (!path.empty()) tensor.components.push_back({path, ComposedLayout().with_inner(still, start)});
  }
  std::ranges::sort(tensor.components, [](const auto& a, const auto& b) { return a.path < b.path; });
  tensor.text = fmt::format("ArithTuple{} o {}", to_string(origin), tensor.text);
  return tensor;
}

ElementType pointee(const Pointer& pointer, Span span) {
  if (!pointer.type) fail_at(span, "a swizzle of bytes needs the pointer's element type");
  return *pointer.type;
}

/// A swizzle of the address, seen from the pointer: Sw(base + offset) - base.
void swizzle_address(LayoutValue& value, const Pointer& pointer, const Swizzle& bytes, Span span) {
  const int bits = pointee(pointer, span).bits;
  const std::uint64_t misalignment = bytes.bits() == 0 ? 0 : pointer.address.value_or(0) % bytes.size();
  if (misalignment * 8 % bits != 0) fail_at(span, "the address is not aligned to its {}-bit elements", bits);
  const auto base = static_cast<std::int64_t>(misalignment * 8 / bits);
  value.layout = ComposedLayout(bytes.in_units(8, bits), base, value.layout);
  if (base != 0) value.layout = ComposedLayout(Swizzle(), -base, value.layout);
  value.unit = SwizzleUnit::address;
}

std::int64_t power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 || exponent > 63) fail("the exponent {} is outside 0 to 63", exponent);
  std::int64_t result = 1;
  for (; exponent > 0; --exponent) result = checked_mul(result, base);
  return result;
}

}  // namespace

Value join_shape_and_stride(const Value& shape, const Value& stride) {
  std::vector<Basis> bases;
  const IntTuple extents = to_int_tuple(shape);
  const Layout scales(extents, fitted(split_bases(stride, bases), extents));
  std::map<Path, std::vector<Mode>> by_path;
  for (const Basis& basis : bases) {
    if (!basis.path.empty() || basis.scale != 0) by_path[basis.path] = scales.leaves();
  }
  if (by_path.empty() || by_path.rbegin()->first.empty()) return to_value(scales);
  if (by_path.contains({}))
    fail_at(stride.span, "these strides mix plain integers with basis strides such as 1@0");
  CoordinateLayout tensor{{}, to_string(extents) + ":" + format_stride(stride)};
  for (auto& [path, leaves] : by_path) {
    for (std::size_t i = 0; i < leaves.size(); ++i) leaves[i].stride *= bases[i].path == path ? 1 : 0;
    tensor.components.push_back({path, scales.with_leaves(leaves)});
  }
  return {std::move(tensor)};
}

Value compose(const Value& a, const Value& b) {
  if (a.as<Swizzle>()) return compose_chain({a, b});
  const LayoutValue left = to_layout(a);
  const auto* composed = b.as<LayoutValue>();
  if (b.as<Swizzle>() || (composed && !composed->layout.is_plain())) {
    const ComposedLayout right =
        composed ? composed->layout
                 : ComposedLayout(*b.as<Swizzle>(), 0, Layout::column_major(left.layout.shape()));
    return derived("composition", left, ComposedLayout(left.layout, 0, right),
                   {{"A", left.layout, right}, by_index("B", right)});
  }
  const Tiler tiler = to_tiler(b);
  return selection(
      "composition", left,
      [&](const ComposedLayout& x) { return x.with_inner(composition(x.inner(), tiler)); },
      tiler.layout ? std::vector{by_index("B", *tiler.layout)} : std::vector<Derivation::Input>{});
}

Value compose_chain(const std::vector<Value>& parts) {
  if (parts.size() == 1) return parts[0];
  if (const auto* tensor = parts.back().as<CoordinateLayout>();
      tensor && parts.size() == 2 && is_int_tuple(parts[0])) {
    return {moved(*tensor, to_int_tuple(parts[0]))};
  }
  Value right = parts.back();
  std::int64_t offset = 0;
  bool has_offset = false;
  std::optional<int> byte_swizzle_bits;
  for (auto part = parts.rbegin() + 1; part != parts.rend(); ++part) {
    if (part->as<std::int64_t>()) {
      offset = checked_add(offset, to_integer(*part));
      has_offset = true;
      continue;
    }
    if (!has_offset && !part->as<Pointer>() && !part->as<Swizzle>()) {
      right = compose(*part, right);
      continue;
    }
    LayoutValue value = to_layout(right);
    value.derivation.reset();
    if (const auto* pointer = part->as<Pointer>()) {
      if (offset != 0) value.layout = ComposedLayout(Swizzle(), offset, value.layout);
      if (pointer->type) value.type = pointer->type;
      std::tie(value.is_tensor, value.address, value.alignment) =
          std::tuple(true, pointer->address, pointer->alignment);
      if (pointer->swizzle) swizzle_address(value, *pointer, *pointer->swizzle, part->span);
      if (part + 1 != parts.rend() && part[1].as<Swizzle>())
        byte_swizzle_bits = pointee(*pointer, part->span).bits;
      // A pointer between a swizzle and a layout is only a flag.
      value.is_tensor &= !byte_swizzle_bits;
    } else if (const auto* swizzle = part->as<Swizzle>()) {
      const Swizzle on_elements = byte_swizzle_bits ? swizzle->in_units(8, *byte_swizzle_bits) : *swizzle;
      value.layout = ComposedLayout(on_elements, offset, value.layout);
      if (std::exchange(byte_swizzle_bits, std::nullopt)) value.unit = SwizzleUnit::bytes;
    } else {
      value.layout = ComposedLayout(to_layout(*part).layout, offset, value.layout);
    }
    offset = 0;
    has_offset = false;
    right = {std::move(value), right.span};
  }
  if (!has_offset) return right;
  LayoutValue value = to_layout(right);
  if (offset != 0) value.layout = ComposedLayout(Swizzle(), offset, value.layout);
  return {std::move(value)};
}

Value arithmetic(std::string_view operation, const Value& a, const Value& b) {
  if (operation == "@" || a.as<Basis>() || b.as<Basis>()) {
    if (operation == "*" && !a.as<Basis>()) return arithmetic(operation, b, a);
    Basis basis = a.as<Basis>() ? *a.as<Basis>() : Basis{to_integer(a)};
    if (operation == "*") {
      basis.scale = checked_mul(basis.scale, to_integer(b));
    } else if (operation == "@" && basis.path.size() < Layout::kMaxDepth && to_integer(b) >= 0) {
      basis.path.insert(basis.path.begin(), to_integer(b));
    } else {
      fail("a basis stride is written like 4@0, and can only be multiplied");
    }
    return {std::move(basis)};
  }
  const std::int64_t x = to_integer(a);
  const std::int64_t y = to_integer(b);
  if (operation == "+") return {checked_add(x, y)};
  if (operation == "-") return {checked_add(x, -y)};
  if (operation == "*") return {checked_mul(x, y)};
  if (operation == "**") return {power(x, y)};
  if (operation == "<<") return {checked_mul(x, power(2, y))};
  if (operation == "==" || operation == "!=") return {std::int64_t{(x == y) == (operation == "==") ? 1 : 0}};
  if (y == 0) fail_at(b.span, "division by zero");
  return {operation == "/" ? x / y : x % y};
}

Value call_layout(const Value& a, const Value& coordinate) {
  if (const auto* swizzle = a.as<Swizzle>()) return {(*swizzle)(to_integer(coordinate)), {}, {}, true};
  const LayoutValue value = to_layout(a);
  const IntTuple position = to_int_tuple(coordinate);
  const std::vector<std::int64_t> entries = position.leaves();
  if (std::ranges::contains(entries, IntTuple::kAll)) {
    return selection("slice", value, [&](const ComposedLayout& x) { return slice(x, position); });
  }
  check_coordinate(value.layout.shape(), position);
  return {value.layout.at(position), {}, {}, true};
}

Value get_mode(const Value& a, std::int64_t index) {
  const auto* tuple = a.as<Tuple>();
  if (a.as<std::int64_t>() && index == 0) return a;
  const std::int64_t rank =
      tuple ? static_cast<std::int64_t>(tuple->items.size()) : to_layout(a).layout.rank();
  if (index < 0 || index >= rank) fail("there is no mode {}: the rank is {}", index, rank);
  if (tuple) return tuple->items[index];
  return selection("mode", to_layout(a), [&](const ComposedLayout& x) { return x[static_cast<int>(index)]; });
}

}  // namespace lanescope
