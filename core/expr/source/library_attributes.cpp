#include "core/base/text.hpp"
#include "core/expr/operators.hpp"
#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/library.hpp"

namespace lanescope::source {
namespace {

Datum get_type_attribute(const Symbol& type, std::string_view name, Span span, bool is_python) {
  const std::string constant = get_constant_name(type);
  if (constant.starts_with("arch.Sm") && name == "kMinComputeCapability")
    return parse_number_literal(get_last_parts(type.path).substr(2), false);
  if (constant.starts_with("LayoutEnum.")) return {Method{{{type}}, std::string(name)}};
  if (!is_python && name == "type") return {type};
  const std::optional<ElementType> element = find_element_type(get_last_parts(type.path));
  if (element && is_python && (name == "width" || name == "primitive_bitwidth"))
    return {Integer{constant == "bool" ? 1 : element->bits}};
  if (element && is_python && name == "itemsize" && element->bits >= 8) return {Integer{element->bits / 8}};
  return make_unknown(fmt::format("'{}' of {} is not evaluated", name, type.path), span);
}

}  // namespace

Value Library::remove_offset(Value value) {
  auto& layout = std::get<LayoutValue>(value.data);
  layout.is_tensor = false;
  const std::vector<Stage>& stages = layout.layout.stages();
  if (std::ranges::all_of(stages, &Stage::is_shift) || layout.unit == SwizzleUnit::address) {
    if (!stages.empty()) layout = {layout.layout.inner(), layout.type};
  } else if (std::ranges::any_of(stages, [](const Stage& stage) { return stage.offset != 0; })) {
    fail(
        "how CuTe splits an offset between a swizzled layout and its pointer is not evaluated; slice a "
        "tensor");
  }
  return value;
}

Datum Library::get_value_attribute(const Value& value, std::string_view name, Span span) {
  const LayoutValue layout = to_layout(value);
  const std::vector<Stage>& stages = layout.layout.stages();
  if (name == "layout") return from_value(remove_offset({layout}), is_python_);
  if (name == "element_type" && layout.type)
    return {Symbol{fmt::format("cutlass.{}", layout.type->name), span}};
  if ((name == "data" || name == "iterator") && layout.unit == SwizzleUnit::elements &&
      (stages.empty() || stages.back().offset == 0 || stages.back().is_shift()))
    return from_value({Pointer{layout.type}}, is_python_);
  if (stages.size() <= 1 && !layout.is_tensor && (stages.empty() || stages[0].swizzle())) {
    if (name == "outer" || name == "layout_b")
      return from_value({LayoutValue{layout.layout.inner(), layout.type}}, is_python_);
    if (name == "offset") return from_value({stages.empty() ? 0 : stages[0].offset}, is_python_);
    const Swizzle swizzle = stages.empty() ? Swizzle() : *stages[0].swizzle();
    if (name == "inner" || name == "layout_a")
      return from_value({layout.unit == SwizzleUnit::elements
                             ? swizzle
                             : swizzle.in_units(layout.type.value_or(element_type_of_width(8)).bits, 8)},
                        is_python_);
  }
  return make_unknown(fmt::format("'{}' of this layout is not evaluated", name), span, {},
                      name != "element_type" && name != "data" && name != "iterator");
}

Datum Library::get_attribute(const Datum& base, std::string_view name, Span span) {
  if (const auto* symbol = base.get_if<Symbol>()) return get_type_attribute(*symbol, name, span, is_python_);
  if (name == "value" || (!is_python_ && name == "type")) return base;
  const Value* value = base.get_value();
  if (value && is_python_) {
    if (is_one_of(name, {"layout", "outer", "inner", "offset", "iterator", "element_type"}) &&
        value->as<LayoutValue>())
      return get_value_attribute(*value, name, span);
    if (name == "shape" || name == "stride" || name.ends_with("_tiled") ||
        (name == "size" && !value->as<LayoutValue>()))
      return call_builtin_by_name(std::string(name), {{base, "", span}}, 0, span);
  }
  if (value && !is_python_ && name == "rank")
    return call_builtin_by_name("rank", {{base, "", span}}, 0, span);
  return {Method{{base}, std::string(name)}};
}

Datum Library::get_item(const Value& base, const Datum& index, Span span) {
  const auto* layout = base.as<LayoutValue>();
  if (!layout) fail("a subscript of {} is not evaluated", describe(base));
  if (layout->is_tensor)
    return call(from_value(base, is_python_), {{index, "", span}}, Expression::Kind::call, span).value();
  if (is_python_) return from_value(get_mode(base, require_integer(index).value), true);
  if (!returns_offsets) fail("an element of an array is only known at run time");
  // One subscript of a C array takes its first mode.
  std::vector<IntTuple> coordinate(layout->layout.rank(), IntTuple::kAll);
  coordinate[0] = require_integer(index).value;
  const IntTuple whole = layout->layout.shape().is_tuple() ? IntTuple(coordinate) : coordinate[0];
  return from_value(call_layout(base, to_value(whole)), false);
}

}  // namespace lanescope::source
