#include "core/expr/source/library.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/expr/operators.hpp"
#include "core/expr/source/arithmetic.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope::source {
namespace {

/// Whether the path is unqualified, or starts with a library's namespace or its customary alias.
bool is_library_path(std::string_view path) {
  const std::string_view head = path.substr(0, path.find('.'));
  return head == path || head.starts_with("sm90_utils") || head.starts_with("sm100_utils") ||
         is_one_of(head, {"cute",
                          "cutlass",
                          "pycute",
                          "std",
                          "gl",
                          "ttgl",
                          "gluon",
                          "tl",
                          "triton",
                          "warp",
                          "warpgroup",
                          "cpasync",
                          "tcgen05",
                          "nvgpu",
                          "GMMA",
                          "UMMA",
                          "SM90",
                          "NVMMASharedLayout",
                          "PaddedSharedLayout",
                          "hopper_helpers",
                          "blackwell_helpers"});
}

bool is_atom_name(std::string_view name) {
  return (name.starts_with("SM") && name.contains('_')) || name.starts_with("MMA_64x") ||
         name.starts_with("Layout_") || name.starts_with("Universal") ||
         name.starts_with("AutoVectorizingCopy") || name == "DefaultCopy";
}

/// Builtins whose result is a number or a tuple.
bool is_query(std::string_view name) {
  return is_one_of(name, {"size",
                          "cosize",
                          "rank",
                          "depth",
                          "shape",
                          "stride",
                          "product_each",
                          "idx2crd",
                          "crd2idx",
                          "min",
                          "max",
                          "ceil_div",
                          "Int",
                          "C",
                          "Int32",
                          "Int64",
                          "make_shape",
                          "make_stride",
                          "make_coord",
                          "make_step",
                          "make_tuple",
                          "Shape",
                          "Stride",
                          "Coord",
                          "Step",
                          "tuple",
                          "value",
                          "type",
                          "const_expr",
                          "constant",
                          "decltype",
                          "sizeof",
                          "print",
                          "ptr",
                          "align",
                          "E",
                          "S",
                          "make_tile",
                          "Tile",
                          "tensor",
                          "make_smem_ptr",
                          "make_gmem_ptr",
                          "make_ptr",
                          "recast_ptr",
                          "source",
                          "destination",
                          "linear",
                          "blocked",
                          "conditional_t"});
}

/// Builtins that give a layout only if they take one.
bool is_generic(std::string_view name) {
  return is_one_of(name, {"get", "layout", "select", "take", "append", "prepend", "group", "flatten", "slice",
                          "slice_", "filter", "reverse"});
}

/// The variables that a layout builtin is unknown by make its result one, too.
Datum make_unknown_result(const Unknown& cause, std::string_view name, const Arguments& arguments) {
  const bool has_layout = std::ranges::any_of(arguments, is_layout_like, &Argument::value);
  const bool may_be_layout =
      Library::makes_layout(name) ||
      ((is_generic(name) || name.starts_with("print") || name == "const_expr") && has_layout);
  return make_unknown(cause.reason, cause.span, cause.name, may_be_layout);
}

Datum call_layout_enum_method(const Symbol& layout, std::string_view name) {
  const bool is_row_major = layout.path.ends_with("ROW_MAJOR");
  if (name.ends_with("mma_major_mode"))
    return {Symbol{is_row_major ? "OperandMajorMode.K" : "OperandMajorMode.MN"}};
  if (is_one_of(name, {"is_k_major_a", "is_k_major_b", "is_n_major_c"})) return make_bool(is_row_major);
  if (is_one_of(name, {"is_m_major_a", "is_n_major_b", "is_m_major_c"})) return make_bool(!is_row_major);
  fail("LayoutEnum's '{}' is not evaluated", name);
}

}  // namespace

bool Library::makes_layout(std::string_view name) {
  name = get_last_parts(name);
  return is_atom_name(name) || name.contains("smem_layout") ||
         (is_builtin(name) && !is_query(name) && !is_generic(name) && !name.starts_with("print"));
}

Datum Library::make_pointer(const Datum& element_type) {
  const auto* symbol = element_type.get_if<Symbol>();
  return from_value(
      {Pointer{symbol && !find_unknown(element_type) ? find_element_type(get_last_parts(symbol->path))
                                                     : std::nullopt}},
      false);
}

std::optional<Symbol> Library::get_type(const Datum& value) {
  if (value.get_if<double>()) return Symbol{"double"};
  const auto* integer = value.get_if<Integer>();
  if (!integer || integer->is_static) return {};
  return Symbol{integer->type.bits == 1
                    ? "bool"
                    : fmt::format("{}int{}_t", integer->type.is_unsigned ? "u" : "", integer->type.bits)};
}

std::optional<Datum> Library::apply_operator(std::string_view operation, const Datum& left,
                                             const Datum& right) {
  const Pointer* pointer = left.get_value() ? left.get_value()->as<Pointer>() : nullptr;
  if (pointer && !pointer->swizzle && (operation == "+" || operation == "-") && !right.get_value())
    return from_value({Pointer{pointer->type}}, false);
  const bool has_basis = (left.get_value() && left.get_value()->as<Basis>()) ||
                         (right.get_value() && right.get_value()->as<Basis>());
  if (operation != "@" && !has_basis) return {};
  return from_value(arithmetic(operation, to_value(left, {}), to_value(right, {})), false);
}

Datum Library::resolve(Symbol symbol) const {
  if (symbol.is_free || !is_library_path(symbol.path)) return {std::move(symbol)};
  const std::string_view name = get_last_parts(symbol.path);
  if (name == (is_python_ ? "True" : "true") || name == (is_python_ ? "False" : "false"))
    return make_bool((name[0] | 0x20) == 't');
  if (name == "_" || (is_python_ ? name == "None" : name == "X" || name == "Underscore")) return {};
  if (is_python_ && name == "__name__") return {Text{"__main__"}};
  if (is_python_)
    return is_atom_name(name) && find_mma_atom(name)
               ? from_value(named_atom({std::string(name)}).value(), true)
               : Datum{std::move(symbol)};

  constexpr Named<int> kConstants[] = {{"NumThreadsPerWarp", 32},
                                       {"NumThreadsPerWarpGroup", 128},
                                       {"NumWarpsPerWarpGroup", 4},
                                       {"NumThreadsPerHalfWarp", 16},
                                       {"NumThreadsPerQuad", 4},
                                       {"warpSize", 32},
                                       {"true_type", 1},
                                       {"false_type", 0}};
  if (const auto* constant = std::ranges::find(kConstants, name, &Named<int>::name);
      constant != std::end(kConstants))
    return {Integer{constant->value, {32}, name.ends_with("_type")}};
  if (name.size() > 1 && name[0] == '_') {
    const bool is_negative = name[1] == 'm';
    std::int32_t value = 0;
    const auto [end, error] =
        std::from_chars(name.data() + (is_negative ? 2 : 1), name.data() + name.size(), value);
    if (error == std::errc() && end == name.data() + name.size())
      return {Integer{is_negative ? -value : value, {32}, true}};
  }
  // CUDA's vectors of four ints, which elsewhere name 4-bit integers.
  if (name == "int4" || name == "uint4") return {Symbol{"float4", symbol.span}};
  if (name == "smem_ptr_flag") return from_value({Pointer{element_type_of_width(1)}}, false);
  if (is_atom_name(name)) {
    try {
      if (std::optional<Value> atom = named_atom({std::string(name)}))
        return from_value(std::move(*atom), false);
    } catch (const Error&) {
      // It is a template, whose arguments follow.
    }
  }
  return {std::move(symbol)};
}

std::string Library::find_builtin_name(const Symbol& symbol) const {
  if (symbol.is_free || !is_library_path(symbol.path)) return {};
  const std::string_view name = get_last_parts(symbol.path);
  const bool is_hopper = symbol.path.contains("sm90") || symbol.path.contains("hopper_helpers");
  const bool is_blackwell = symbol.path.contains("sm100") || symbol.path.contains("blackwell_helpers");
  const std::string qualified = is_hopper || is_blackwell
                                    ? fmt::format("{}.{}", is_hopper ? "sm90" : "sm100", name)
                                    : std::string(get_last_parts(symbol.path, 2));
  if (is_python_ && is_builtin(qualified)) return qualified;
  // Triton's and the standard library's functions of these names are not CuTe's.
  const std::string_view head = std::string_view(symbol.path).substr(0, symbol.path.find('.'));
  const bool is_triton = is_one_of(head, {"gl", "ttgl", "gluon", "tl", "triton"});
  if ((is_triton && !name.ends_with("Layout") && !name.ends_with("_for")) ||
      (head == "std" && !is_one_of(name, {"get", "tuple", "make_tuple"})) ||
      (is_python_ && is_one_of(symbol.path, {"type", "filter", "slice", "value", "tensor"})))
    return {};
  return is_builtin(name) || is_atom_name(name) ? std::string(name) : "";
}

Datum Library::ask_run_time_value(Span span) {
  auto asked = std::ranges::find(run_time_values_, span, &lanescope::Unknown::span);
  const auto index = static_cast<std::size_t>(asked - run_time_values_.begin());
  const std::optional<std::int64_t> answer = index < answers_.size() ? answers_[index] : std::nullopt;
  if (asked == run_time_values_.end() && index < kAnyCount)
    run_time_values_.push_back({span, 1, answer.has_value()});
  return answer ? Datum{Integer{*answer, {64}}}
                : make_unknown("this value is only known at run time, and must be given", span);
}

Datum Library::call_builtin_by_name(const std::string& name, const Arguments& arguments,
                                    std::size_t template_count, Span span) {
  Call call{name, {}, template_count};
  const bool is_pointer = is_one_of(name, {"make_smem_ptr", "make_gmem_ptr", "make_ptr"});
  const bool is_tuple_type = !is_python_ && is_one_of(name, {"Shape", "Stride", "tuple"});
  std::size_t supplied_count = 0;
  UnknownPointer cause;
  for (const Argument& argument : std::span(arguments).subspan(
           is_tuple_type && template_count > 0 ? arguments.size() - template_count : 0)) {
    Datum value = argument.value;
    if (is_one_of(argument.keyword, {"loc", "ip"}) || (!argument.keyword.empty() && value.get_if<None>()))
      continue;
    // Shape<int, int>{4, 8} gives its run-time values itself.
    if (is_tuple_type && value.get_if<Symbol>() && find_integer_type(*value.get_if<Symbol>()))
      value = supplied_count < arguments.size() - template_count ? arguments[supplied_count++].value
                                                                 : ask_run_time_value(argument.span);
    // A layout does not depend on where a pointer points. A pointer that the text does not define is a plain
    // one.
    const bool is_address = (is_pointer && (name == "make_ptr" ? &argument != arguments.data()
                                                               : arguments.size() - template_count == 1)) ||
                            (name == "make_tensor" && &argument == arguments.data() &&
                             value.get_if<Symbol>() && template_count == 0);
    if (is_address && find_unknown(value)) value = make_pointer({});
    if (!cause) cause = find_unknown_inside(value);
    if (cause) continue;
    try {
      call.arguments.push_back(to_value(value, argument.span));
      call.arguments.back().key = normalize_keyword(argument.keyword);
    } catch (const UnknownOperand& operand) {
      cause = operand.cause;
    } catch (const Error& error) {
      cause = std::make_shared<const Unknown>(error.what(), argument.span);
    }
  }
  if (cause) return make_unknown_result(*cause, name, arguments);
  if (name.ends_with("op_selector") && has_extended_shapes)
    call.arguments.push_back({std::int64_t{*has_extended_shapes}, span, "extended"});
  ++operation_count_;
  try {
    if (name.starts_with("slice") && call.arguments.size() == 2) {
      const std::size_t layout = is_python_ == (name == "slice_") && is_python_ ? 0 : 1;
      if (call.arguments[layout].as<LayoutValue>())
        return apply_layout(call.arguments[layout], call.arguments[1 - layout]);
    }
    if (name == "layout" && !call.arguments.empty() && call.arguments[0].as<LayoutValue>())
      call.arguments[0] = remove_offset(call.arguments[0]);
    std::optional<Value> result = call_builtin(call);
    if (!result) fail("unknown operation or atom '{}'", name);
    result->span = span;
    return from_value(std::move(*result), is_python_);
  } catch (const Error& error) {
    return make_unknown_result({error.what(), error.span && *error.span != Span() ? *error.span : span}, name,
                               arguments);
  }
}

Datum Library::apply_layout(const Value& layout, const Value& coordinate) {
  ++operation_count_;
  Value result = call_layout(layout, coordinate);
  const bool is_tensor = layout.as<LayoutValue>() && layout.as<LayoutValue>()->is_tensor;
  if (result.as<LayoutValue>())
    return from_value(is_tensor ? std::move(result) : remove_offset(std::move(result)), is_python_);
  if (is_tensor && !returns_offsets) fail("an element of a tensor is only known at run time");
  return from_value(std::move(result), is_python_);
}

std::optional<Datum> Library::call(const Datum& callee, const Arguments& arguments, Expression::Kind kind,
                                   Span span) {
  if (const Value* layout = callee.get_value()) {
    if (!layout->as<LayoutValue>() && !layout->as<Swizzle>()) return {};
    std::vector<Datum> items;
    for (const Argument& argument : arguments) items.push_back(argument.value);
    const Datum coordinate = items.size() == 1 ? items[0] : Datum{Sequence{items}};
    const bool is_slice = std::ranges::any_of(
        items, [](const Datum& item) { return item.get_if<None>() || item.get_if<Sequence>(); });
    try {
      return apply_layout(*layout, to_value(coordinate, span));
    } catch (const UnknownOperand& operand) {
      return make_unknown(operand.cause->reason, operand.cause->span, operand.cause->name, is_slice);
    } catch (const Error& error) {
      return make_unknown(error.what(), span, {}, is_slice);
    }
  }
  const auto* method = callee.get_if<Method>();
  const auto* symbol = callee.get_if<Symbol>();
  if (!method && (!symbol || symbol->is_free)) return {};
  std::string name = method ? method->name : find_builtin_name(*symbol);
  Arguments all = arguments;
  std::size_t template_count = 0;
  if (method) {
    const auto templates = std::span(method->bound_arguments).subspan(method->has_receiver ? 1 : 0);
    if (method->has_receiver) all.insert(all.begin(), {method->bound_arguments[0], "", span});
    for (const Datum& argument : templates) all.push_back({argument, "", span});
    template_count = templates.size();
    if (method->has_receiver && all[0].value.get_if<Symbol>())
      return call_layout_enum_method(*all[0].value.get_if<Symbol>(), name);
  }
  const std::string_view last = symbol ? get_last_parts(symbol->path) : name;
  const bool is_library = !symbol || is_library_path(symbol->path);

  if (is_python_) {
    const bool is_qualified = symbol && symbol->path.contains('.');
    if (is_library &&
        is_one_of(last, {"const_expr", "constexpr", "Constexpr", "Int32", "Int64", "Boolean"}) &&
        all.size() == 1)
      return all[0].value;
    const bool is_helper =
        is_library && is_qualified &&
        is_one_of(last, {"range", "range_constexpr", "static_range", "cdiv", "round_up", "next_power_of_2"});
    if (std::optional<Datum> result =
            call_python_function(!symbol     ? (name == "bit_length" ? last : "")
                                 : is_helper ? (last.contains("range") ? "range" : last)
                                             : symbol->path,
                                 all))
      return result;
  } else if (is_library && (is_cpp_function(last) || !name.empty())) {
    // A function's template arguments wait for its call, and a tuple type's for its values.
    const bool is_function =
        std::islower(static_cast<unsigned char>(last[0])) != 0 && !last.ends_with("_t") &&
        !last.ends_with("_v") && !last.ends_with("constant") && !last.ends_with("_ptr_flag_bits") &&
        !is_one_of(last, {"tuple", "sizeof_bits", "conditional", "is_same", "smem_ptr", "gmem_ptr"});
    if (kind == Expression::Kind::instantiation && is_function) {
      Method bound = method ? *method : Method{{}, std::string(last), false};
      for (const Argument& argument : arguments) bound.bound_arguments.push_back(argument.value);
      return Datum{std::move(bound)};
    }
    if (kind == Expression::Kind::instantiation) template_count = all.size();
    if (std::optional<Datum> result = call_cpp_function(last, all)) return result;
  }
  if (name.empty()) return {};
  if (method && method->has_receiver && arguments.empty() && template_count == 0 &&
      all[0].value.get_value() && is_one_of(name, {"layout", "data", "layout_a", "layout_b", "offset"}))
    return get_value_attribute(*all[0].value.get_value(), name, span);
  if (!is_builtin(name) && !is_atom_name(name)) return {};
  const bool prints = name.starts_with("print");
  return prints && all.size() != 1 ? Datum() : call_builtin_by_name(name, all, template_count, span);
}

}  // namespace lanescope::source
