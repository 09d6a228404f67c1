#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"
#include "core/expr/operators.hpp"

// The ways in which C++, the CuTe DSL and pycute spell integers, tuples, layouts, swizzles and pointers.

namespace lanescope {
namespace {

Value first(const Call& call) { return call.at(0); }
Value last(const Call& call) { return call.at(std::max<std::size_t>(call.arguments.size(), 1) - 1); }

Value make_layout(const Call& call) {
  const Value& shape = call.at(0, "shape");
  const Value* stride = call.find(1, "stride");
  for (const Value& argument : call.arguments) {
    if (!argument.key.empty() && argument.key != "shape" && argument.key != "stride")
      fail_at(argument.span, "{} has no argument named '{}'", call.name, argument.key);
  }
  if (shape.as<LayoutValue>()) return {to_layout(make_tuple(call.arguments))};
  if (call.arguments.size() > (stride ? 2 : 1))
    fail("{0} takes a shape and a stride: write {0}(shape, stride)", call.name);
  const IntTuple extents = to_int_tuple(shape);
  if (!stride || (stride->as<std::int64_t>() && to_int_tuple(*stride) == IntTuple::kAll)) {
    return to_value(Layout::column_major(extents));
  }
  if (const auto* tag = stride->as<Word>()) {
    if (tag->text == "LayoutLeft" || tag->text == "GenColMajor")
      return to_value(Layout::column_major(extents));
    if (tag->text == "LayoutRight" || tag->text == "GenRowMajor") return to_value(Layout::row_major(extents));
  }
  return join_shape_and_stride(shape, *stride);
}

/// As in CuTe, a mode's stride is the size of the modes of lower order, so modes of equal order overlap.
Layout make_ordered_layout(const IntTuple& shape, const IntTuple& order) {
  std::vector<std::pair<std::int64_t, IntTuple>> parts;
  const auto collect = [&](const auto& self, const IntTuple& part, const IntTuple& rank) -> void {
    if (!rank.is_tuple()) return static_cast<void>(parts.emplace_back(rank.value(), part));
    if (rank.rank() != part.rank())
      fail("the order {} does not match the shape {}", to_string(order), to_string(shape));
    for (int i = 0; i < rank.rank(); ++i) self(self, part[i], rank[i]);
  };
  collect(collect, shape, order);
  std::vector<std::int64_t> strides;
  for (const auto& [rank, part] : parts) {
    std::int64_t stride = 1;
    for (const auto& other : parts)
      stride = checked_mul(stride, other.first < rank ? other.second.product() : 1);
    for (const std::int64_t extent : part.leaves())
      strides.push_back(std::exchange(stride, checked_mul(stride, extent)) * (extent == 1 ? 0 : 1));
  }
  return {shape, shape.with_leaves(strides)};
}

Value make_swizzle(const Call& call) {
  const std::int64_t bits = to_integer(call.at(0, "bits b"));
  const Value* shift = call.find(2, "shift s");
  return {Swizzle(bits, to_integer(call.at(1, "base m")), shift ? to_integer(*shift) : bits)};
}

/// Gathers a pointer from whichever of its type, swizzle and inner pointer are among the arguments.
Pointer pointer_from(const Call& call) {
  Pointer pointer;
  for (const Value& argument : call.arguments) {
    const auto* word = argument.as<Word>();
    if (word && word->text.starts_with("align ")) {
      pointer.alignment = parse_shape(word->text.substr(6)).at(0);
    } else if (word && (call.name == "ptr" || call.name == "memref") && &argument == call.arguments.data()) {
      pointer.type = to_element_type(argument);
    } else if (word && find_element_type(word->text)) {
      pointer.type = find_element_type(word->text);
    }
    if (const auto* swizzle = argument.as<Swizzle>()) pointer.swizzle = *swizzle;
    if (const auto* inner = argument.as<Pointer>()) {
      pointer = {inner->type ? inner->type : pointer.type, inner->swizzle ? inner->swizzle : pointer.swizzle,
                 inner->address, inner->alignment};
    }
  }
  return pointer;
}

Value make_tensor(const Call& call) {
  // make_tensor<T>(layout) owns its elements.
  if (call.template_count == 1 && call.arguments.size() == 2 && !call.at(0).as<Pointer>())
    return compose_chain({{Pointer{to_element_type(call.at(1))}}, call.at(0)});
  const Value layout = call.find(2) ? join_shape_and_stride(call.at(1), call.at(2)) : call.at(1, "layout");
  // A name that is not defined here is the user's own pointer.
  return compose_chain({call.at(0).as<Word>() ? Value{Pointer()} : call.at(0), layout});
}

Value identity_strides(const IntTuple& shape, Basis basis) {
  if (!shape.is_tuple()) return basis.path.empty() ? to_value(1) : Value{basis};
  std::vector<Value> items;
  basis.path.push_back(0);
  for (const IntTuple& item : shape.items()) {
    items.push_back(identity_strides(item, basis));
    ++basis.path.back();
  }
  return make_tuple(std::move(items));
}

Builtin of_two_integers(std::string_view name, std::int64_t (*apply)(std::int64_t, std::int64_t)) {
  return {name, "", 2, [apply](const Call& call) {
            return to_value(apply(to_integer(call.at(0)), to_integer(call.at(1))));
          }};
}

}  // namespace

std::vector<Builtin> constructor_builtins() {
  return {
      {"make_layout Layout", "make_layout(shape, stride)", kAnyCount, make_layout},
      {"make_ordered_layout", "make_ordered_layout(shape, order)", 2,
       [](const Call& call) {
         return to_value(
             make_ordered_layout(to_int_tuple(call.at(0, "shape")), to_int_tuple(call.at(1, "order"))));
       }},
      {"make_identity_layout make_identity_tensor", "make_identity_layout(shape)", 1,
       [](const Call& call) {
         return join_shape_and_stride(call.at(0), identity_strides(to_int_tuple(call.at(0)), {}));
       }},
      {"Swizzle swizzle Sw SW sw S make_swizzle", "Swizzle(bits, base, shift)", 3, make_swizzle},
      {"make_composed_layout ComposedLayout", "make_composed_layout(inner, offset, outer)", 3,
       [](const Call& call) {
         if (call.arguments.size() == 2) return compose_chain({call.at(0), to_value(0), call.at(1)});
         return compose_chain({call.at(0, "inner"), call.at(1, "offset"), call.at(2, "outer")});
       }},
      {"make_shape make_stride make_coord make_step make_tuple Shape Stride Coord Step tuple ArithTuple "
       "ArithmeticTuple",
       "make_shape(…)", kAnyCount, [](const Call& call) { return make_tuple(call.arguments); }},
      {"make_tile Tile", "make_tile(…)", kAnyCount,
       [](const Call& call) { return make_tuple(call.arguments, Tuple::Kind::tiler); }},
      {"Int C constant integral_constant Int32 Int64", "", 2, last},
      {"decltype declval print print_layout print_latex value type counting_iter const_expr "
       "ArithmeticTupleIterator",
       "", 1, first},
      {"E", "", kAnyCount, [](const Call& call) { return Value{Basis{1, call.integers_from(0)}}; }},
      {"ScaledBasis", "", kAnyCount,
       [](const Call& call) {
         Value basis = call.at(0);
         const std::vector<std::int64_t> path = call.integers_from(1);
         for (auto index = path.rbegin(); index != path.rend(); ++index)
           basis = arithmetic("@", basis, to_value(*index));
         return basis;
       }},
      {"ptr smem_ptr gmem_ptr rmem_ptr tmem_ptr swizzle_ptr ViewEngine ArrayEngine make_smem_ptr "
       "make_gmem_ptr make_ptr recast_ptr",
       "", kAnyCount, [](const Call& call) { return Value{pointer_from(call)}; }},
      {"smem_ptr_flag_bits", "", 1,
       [](const Call& call) {
         return Value{Pointer{element_type_of_width(static_cast<int>(to_integer(call.at(0))))}};
       }},
      {"align", "", 1,
       [](const Call& call) { return Value{Word{fmt::format("align {}", to_integer(call.at(0)))}}; }},
      {"memref", "", kAnyCount,
       [](const Call& call) { return compose_chain({Value{pointer_from(call)}, last(call)}); }},
      {"composed_layout", "", 1, first},
      {"Tensor make_tensor", "make_tensor(iterator, layout, stride)", 3, make_tensor},
      {"sizeof", "", 1,
       [](const Call& call) { return to_value(ceil_div(to_element_type(call.at(0)).bits, 8)); }},
      {"sizeof_bits sizeof_bits_v", "", 1,
       [](const Call& call) { return to_value(to_element_type(call.at(0)).bits); }},
      {"conditional_t conditional", "", 3,
       [](const Call& call) { return call.at(to_integer(call.at(0)) != 0 ? 1 : 2); }},
      of_two_integers("min", [](std::int64_t a, std::int64_t b) { return std::min(a, b); }),
      of_two_integers("max", [](std::int64_t a, std::int64_t b) { return std::max(a, b); }),
      of_two_integers("ceil_div",
                      [](std::int64_t a, std::int64_t b) {
                        if (a < 0 || b < 1) fail("ceil_div({}, {}) needs positive numbers", a, b);
                        return ceil_div(a, b);
                      }),
  };
}

}  // namespace lanescope
