#include <algorithm>

#include "core/expr/builtins.hpp"
#include "core/expr/derivation.hpp"
#include "core/expr/operators.hpp"
#include "core/layout/inverse.hpp"
#include "core/layout/recast.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/tiling.hpp"

namespace lanescope {
namespace {

LayoutValue subject(const Call& call) { return to_layout(call.at(0)); }

int small_integer(const Value& value) {
  return static_cast<int>(std::clamp<std::int64_t>(to_integer(value), -1, 1 << 20));
}

Value answer(const IntTuple& result) {
  Value value = to_value(result);
  value.is_answer = true;
  return value;
}

/// Regroups a layout's modes, or a tuple's.
Value reshaped(const Call& call, const std::function<Layout(const Layout&)>& apply) {
  if (is_int_tuple(call.at(0))) {
    // The entries travel as strides, which unlike extents may be 0 or negative.
    const IntTuple tuple = to_int_tuple(call.at(0));
    return to_value(
        apply(Layout(tuple.with_leaves(std::vector<std::int64_t>(tuple.leaves().size(), 1)), tuple))
            .stride());
  }
  return selection(call.name, subject(call),
                   [&](const ComposedLayout& a) { return a.with_inner(apply(a.inner())); });
}

/// For results whose cells correspond to the operand's only through their offsets, or not at all.
Value unlinked(const Call& call, const LayoutValue& a, ComposedLayout result) {
  return derived(call.name, a, std::move(result), {{"A", a.layout}});
}

IntTuple profile(const Call& call) {
  const Value* supplied = call.find(1, "targetprofile");
  return supplied ? to_int_tuple(*supplied) : 1;
}

Builtin division(std::string_view name, std::string_view signature, Grouping grouping) {
  return {name, signature, 2, [grouping](const Call& call) {
            const Tiler tiler = to_tiler(call.at(1, "tiler"));
            return selection(
                call.name, subject(call),
                [&](const ComposedLayout& a) { return a.with_inner(divide(a.inner(), tiler, grouping)); },
                tiler.layout ? std::vector{by_index("B", *tiler.layout)} : std::vector<Derivation::Input>{});
          }};
}

Builtin multiplication(std::string_view name, std::string_view signature, Grouping grouping) {
  return {name, signature, 2, [grouping](const Call& call) {
            const LayoutValue a = subject(call);
            const Tiler tiler = to_tiler(call.at(1, "tiler"));
            return repetition(call.name, a, product(a.layout.inner(), tiler, grouping), tiler.layout);
          }};
}

Builtin interleaving(std::string_view name, std::string_view signature,
                     Layout (*apply)(const Layout&, const Layout&)) {
  return {name, signature, 2, [apply](const Call& call) {
            const LayoutValue a = subject(call);
            const Layout b = to_plain_layout(call.at(1, "tiler"));
            return repetition(call.name, a, apply(a.layout.inner(), b), b);
          }};
}

Builtin inversion(std::string_view name, std::string_view signature,
                  ComposedLayout (*invert)(const ComposedLayout&)) {
  return {name, signature, 1, [invert](const Call& call) {
            const ComposedLayout a = subject(call).layout;
            const ComposedLayout inverse = invert(a);
            return derived(call.name, {}, inverse, {{"A", a, inverse}});
          }};
}

Value recast(const Call& call, bool up) {
  const bool factor_first = call.at(0).as<std::int64_t>() != nullptr;
  LayoutValue a = to_layout(call.at(factor_first ? 1 : 0));
  const std::int64_t factor = to_integer(call.at(factor_first ? 0 : 1));
  const ComposedLayout result = up ? upcast(a.layout, factor) : downcast(a.layout, factor);
  if (a.type) {
    const double bits =
        up ? static_cast<double>(factor) * a.type->bits : a.type->bits / static_cast<double>(factor);
    const auto types = element_types();
    const auto type = std::ranges::find_if(types, [&](const ElementType& t) { return t.bits == bits; });
    a.type = type == types.end() ? std::nullopt : std::optional(*type);
  }
  return unlinked(call, a, result);
}

/// The mode that the further arguments pick, as in size<1,0>(A).
Value picked(const Call& call) {
  Value value = call.at(0);
  for (const std::int64_t mode : call.integers_from(1)) value = get_mode(value, mode);
  return value;
}

IntTuple read_shape(const Value& value) {
  return is_int_tuple(value) ? to_int_tuple(value) : to_layout(value).layout.shape();
}

/// Keeps the entries of a tuple where the projection has a 1, and drops those where it has X or `_`.
Value projected(const Value& value, const Value* projection) {
  if (!projection) return value;
  const IntTuple keep = to_int_tuple(*projection);
  std::vector<Value> retained;
  for (int i = 0; i < keep.rank(); ++i) {
    if (keep[i] != IntTuple::kAll) retained.push_back(get_mode(value, i));
  }
  return make_tuple(std::move(retained));
}

Value run_append(const Call& call) {
  const bool has_mode = call.arguments.size() - call.template_count > 1;
  const Layout mode = has_mode ? to_plain_layout(call.at(1)) : Layout();
  const Value* rank = call.find(has_mode ? 2 : 1, "uptorank");
  LayoutValue a = subject(call);
  const Layout& inner = a.layout.inner();
  a.layout = a.layout.with_inner(rank ? pad_to_rank(inner, small_integer(*rank), mode) : append(inner, mode));
  a.derivation.reset();
  return is_int_tuple(call.at(0)) ? to_value(a.layout.shape()) : Value{a};
}

Value run_tile_to_shape(const Call& call) {
  const LayoutValue a = subject(call);
  const IntTuple shape = to_int_tuple(call.at(1, "trgshape"));
  IntTuple order = 0;
  if (const Value* supplied = call.find(2, "order")) {
    const bool is_tag = supplied->as<Word>() != nullptr;
    const Call tagged{"make_layout", {to_value(IntTuple(std::vector<IntTuple>(shape.rank(), 2))), *supplied}};
    order = is_tag ? to_plain_layout(call_builtin(tagged).value()).stride() : to_int_tuple(*supplied);
    std::vector<std::int64_t> ranks = order.leaves();
    std::ranges::sort(ranks);
    if (std::ranges::adjacent_find(ranks) != ranks.end())
      fail_at(supplied->span, "the order {} repeats an entry", to_string(order));
  }
  return repetition(call.name, a, tile_to_shape(a.layout.inner(), shape, order), {});
}

Value run_local_partition(const Call& call) {
  const Layout all_threads = to_plain_layout(call.at(1));
  const Layout threads = to_plain_layout(projected(call.at(1), call.find(3, "proj")));
  std::int64_t thread = to_integer(call.at(2));
  if (call.find(3, "proj")) {
    // The modes that the projection drops no longer count towards the thread's number.
    std::int64_t retained = 0;
    for (const IndexedMode& mode : by_stride(threads)) {
      if (mode.stride != 0) retained += thread / mode.stride % mode.extent * mode.stride;
    }
    if (thread >= 0 && thread <= all_threads.max_offset()) thread = retained;
  }
  return selection(call.name, subject(call),
                   [&](const ComposedLayout& a) { return local_partition(a, threads, thread); });
}

std::vector<Builtin> queries() {
  return {
      {"size", "size(A, mode…)", kAnyCount,
       [](const Call& call) {
         if (const auto* mma = call.at(0).as<TiledMma>(); mma && call.arguments.size() == 1)
           return answer(mma->threads_vmnk.size());
         if (const auto* copy = call.at(0).as<TiledCopy>(); copy && call.arguments.size() == 1)
           return answer(copy->layout_tv[0].size());
         return answer(read_shape(picked(call)).product());
       }},
      {"cosize", "cosize(A)", kAnyCount,
       [](const Call& call) { return answer(to_layout(picked(call)).layout.inner().cosize()); }},
      {"rank", "rank(A)", kAnyCount,
       [](const Call& call) { return answer(read_shape(picked(call)).rank()); }},
      {"depth", "depth(A)", kAnyCount,
       [](const Call& call) { return answer(read_shape(picked(call)).depth()); }},
      {"shape", "shape(A)", kAnyCount, [](const Call& call) { return answer(read_shape(picked(call))); }},
      {"stride", "stride(A)", kAnyCount,
       [](const Call& call) { return answer(to_plain_layout(picked(call)).stride()); }},
      {"product_each", "product_each(shape)", 1,
       [](const Call& call) { return answer(IntTuple::flat(read_shape(call.at(0)).mode_sizes())); }},
      {"get layout", "get(A, mode…)", kAnyCount, picked},
      {"idx2crd", "idx2crd(index, shape)", 2,
       [](const Call& call) {
         const IntTuple shape = to_layout(call.at(1)).layout.shape();
         check_coordinate(shape, to_integer(call.at(0)));
         return answer(idx2crd(to_integer(call.at(0)), shape));
       }},
      {"crd2idx", "crd2idx(coordinate, shape, stride)", 3,
       [](const Call& call) {
         const Value* stride = call.find(2, "stride");
         return call_layout(stride ? join_shape_and_stride(call.at(1), *stride) : call.at(1), call.at(0));
       }},
  };
}

}  // namespace

std::vector<Builtin> algebra_builtins() {
  std::vector<Builtin> all{
      {"composition compose", "composition(A, B)", 3,
       [](const Call& call) {
         return call.find(2) ? compose_chain(call.arguments) : compose(call.at(0), call.at(1));
       }},
      {"coalesce", "coalesce(A, target_profile)", 2,
       [](const Call& call) {
         const LayoutValue a = subject(call);
         return derived(call.name, a, a.layout.with_inner(coalesce(a.layout.inner(), profile(call))),
                        {by_index("A", a.layout)});
       }},
      {"filter", "filter(A, target_profile)", 2,
       [](const Call& call) {
         const LayoutValue a = subject(call);
         return unlinked(call, a, a.layout.with_inner(filter(a.layout.inner(), profile(call))));
       }},
      {"complement", "complement(A, cotarget)", 2,
       [](const Call& call) {
         const LayoutValue a = subject(call);
         const Value* size = call.find(1, "cotarget");
         return unlinked(
             call, {a.layout, a.type},
             complement(a.layout, size ? to_int_tuple(*size).product() : a.layout.inner().cosize()));
       }},
      inversion("right_inverse", "right_inverse(A)", right_inverse),
      inversion("left_inverse", "left_inverse(A)", left_inverse),
      division("logical_divide", "logical_divide(A, tiler)", Grouping::logical),
      division("zipped_divide", "zipped_divide(A, tiler)", Grouping::zipped),
      division("tiled_divide", "tiled_divide(A, tiler)", Grouping::tiled),
      division("flat_divide", "flat_divide(A, tiler)", Grouping::flat),
      multiplication("logical_product", "logical_product(A, tiler)", Grouping::logical),
      multiplication("zipped_product", "zipped_product(A, tiler)", Grouping::zipped),
      multiplication("tiled_product", "tiled_product(A, tiler)", Grouping::tiled),
      multiplication("flat_product", "flat_product(A, tiler)", Grouping::flat),
      interleaving("blocked_product", "blocked_product(A, tiler)", blocked_product),
      interleaving("raked_product", "raked_product(A, tiler)", raked_product),
      {"tile_to_shape", "tile_to_shape(A, trg_shape, order)", 3, run_tile_to_shape},
      {"upcast", "upcast(A, factor)", 2, [](const Call& call) { return recast(call, true); }},
      {"downcast", "downcast(A, factor)", 2, [](const Call& call) { return recast(call, false); }},
      {"slice slice_", "slice(A, coordinate)", 2,
       [](const Call& call) {
         const bool coordinate_first = is_int_tuple(call.at(0)) && !is_int_tuple(call.at(1));
         if (is_int_tuple(call.at(0)) && is_int_tuple(call.at(1))) {
           const std::size_t coordinate =
               call.name == "slice" &&
                       std::ranges::contains(to_int_tuple(call.at(0)).leaves(), IntTuple::kAll)
                   ? 0
                   : 1;
           return to_value(
               slice(to_layout(call.at(1 - coordinate)).layout, to_int_tuple(call.at(coordinate))).shape());
         }
         return call_layout(call.at(coordinate_first ? 1 : 0), call.at(coordinate_first ? 0 : 1));
       }},
      {"local_tile", "local_tile(A, tiler, coord, proj)", 4,
       [](const Call& call) {
         const Tiler tiler = to_tiler(projected(call.at(1, "tiler"), call.find(3, "proj")));
         const IntTuple position = to_int_tuple(projected(call.at(2, "coord"), call.find(3, "proj")));
         return selection(call.name, subject(call),
                          [&](const ComposedLayout& a) { return local_tile(a, tiler, position); });
       }},
      {"local_partition", "local_partition(A, threads, thread, proj)", 4, run_local_partition},
      {"flatten", "flatten(A)", 1, [](const Call& call) { return reshaped(call, flatten); }},
      {"group group_modes", "group(A, begin, end)", 3,
       [](const Call& call) {
         const int begin = small_integer(call.at(1, "begin"));
         const int end = small_integer(call.at(2, "end"));
         return reshaped(call, [&](const Layout& a) { return group(a, begin, end); });
       }},
      {"select", "select(A, mode…)", kAnyCount,
       [](const Call& call) {
         return reshaped(call, [&](const Layout& a) { return select(a, call.integers_from(1)); });
       }},
      {"take", "take(A, begin, end)", 3,
       [](const Call& call) {
         std::vector<std::int64_t> modes;
         for (int mode = small_integer(call.at(1));
              mode < std::min(small_integer(call.at(2)), Layout::kMaxLeaves); ++mode)
           modes.push_back(mode);
         return reshaped(call, [&](const Layout& a) { return select(a, modes); });
       }},
      {"get_nonswizzle_portion", "get_nonswizzle_portion(A)", 1,
       [](const Call& call) {
         const LayoutValue a = subject(call);
         if (a.layout.has_outer_layout()) throw_type_error(call.at(0), "a layout with at most a swizzle");
         return Value{LayoutValue{a.layout.inner(), a.type}};
       }},
      {"as_position_independent_swizzle_tensor as_position_independent_swizzle_layout", "", 1,
       [](const Call& call) {
         LayoutValue a = subject(call);
         a.unit = SwizzleUnit::elements;
         return Value{a};
       }},
      {"append", "append(A, B, up_to_rank)", 3, run_append},
      {"prepend", "prepend(A, B)", 2,
       [](const Call& call) {
         const LayoutValue a = subject(call);
         const ComposedLayout result =
             a.layout.with_inner(prepend(a.layout.inner(), to_plain_layout(call.at(1))));
         return is_int_tuple(call.at(0)) ? to_value(result.shape()) : unlinked(call, a, result);
       }},
      {"with_shape", "with_shape(A, shape)", kAnyCount,
       [](const Call& call) {
         const Value shape =
             call.find(2) ? make_tuple({call.arguments.begin() + 1, call.arguments.end()}) : call.at(1);
         return compose(call.at(0), {to_layout(shape)});
       }},
  };
  for (Builtin& query : queries()) all.push_back(std::move(query));
  return all;
}

}  // namespace lanescope
