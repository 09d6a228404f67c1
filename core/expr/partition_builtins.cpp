#include "core/expr/builtins.hpp"
#include "core/expr/derivation.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/inverse.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/tiling.hpp"

// One thread's part of a tensor, under a tiled copy or MMA.

namespace lanescope {
namespace {

std::int64_t get_thread(const Call& call) {
  const Value& sliced = call.at(0);
  if (!sliced.thread)
    fail_at(sliced.span, "{} needs one thread's slice: write get_slice(thread).{}(tensor)", call.name,
            call.name);
  return *sliced.thread;
}

Builtin make_copy_partition(std::string_view name, std::string_view signature, bool is_source) {
  return {name, signature, 2, [is_source](const Call& call) {
            const auto& copy = require<TiledCopy>(call.at(0), "a tiled copy");
            return selection(call.name, to_layout(call.at(1)), [&](const ComposedLayout& a) {
              return copy.partition(is_source, a, get_thread(call));
            });
          }};
}

Builtin make_mma_partition(std::string_view name, std::string_view signature, Operand which) {
  return {name, signature, 2, [which](const Call& call) {
            const auto& mma = require<TiledMma>(call.at(0), "a tiled MMA");
            return selection(call.name, to_layout(call.at(1)), [&](const ComposedLayout& a) {
              return mma.partition(which, a, get_thread(call));
            });
          }};
}

IntTuple get_partition_shape(const Call& call, Operand which) {
  const Layout whole = Layout::column_major(to_layout(call.at(1)).layout.shape());
  return require<TiledMma>(call.at(0), "a tiled MMA").partition(which, whole, 0).shape();
}

Builtin make_shape_partition(std::string_view name, Operand which) {
  return {name, "", 2, [which](const Call& call) { return to_value(get_partition_shape(call, which)); }};
}

}  // namespace

std::vector<Builtin> partition_builtins() {
  return {
      {"get_slice get_thread_slice", "get_slice(tiled, thread)", 2,
       [](const Call& call) {
         Value sliced = call.at(0);
         if (!sliced.as<TiledMma>()) require<TiledCopy>(sliced, "a tiled copy or MMA");
         sliced.thread = to_integer(call.at(1));
         return sliced;
       }},
      make_copy_partition("partition_S", "partition_S(slice, tensor)", true),
      make_copy_partition("partition_D", "partition_D(slice, tensor)", false),
      make_mma_partition("partition_A", "partition_A(slice, tensor)", Operand::a),
      make_mma_partition("partition_B", "partition_B(slice, tensor)", Operand::b),
      make_mma_partition("partition_C", "partition_C(slice, tensor)", Operand::c),
      make_shape_partition("partition_shape_A", Operand::a),
      make_shape_partition("partition_shape_B", Operand::b),
      make_shape_partition("partition_shape_C", Operand::c),
      {"partition_fragment_C", "", 2,
       [](const Call& call) {
         const auto& atom = require<TiledMma>(call.at(0), "a tiled MMA").atom;
         if (atom.name.starts_with("SM100"))
           fail("the accumulator of {} is in tensor memory, which is not supported", atom.name);
         return Value{LayoutValue{.layout = Layout::column_major(get_partition_shape(call, Operand::c)),
                                  .is_tensor = true}};
       }},
      {"tile_size", "", 2,
       [](const Call& call) {
         const std::int64_t axis = to_integer(call.at(1));
         if (axis < 0 || axis > 2) fail("an MMA has the axes 0, 1 and 2, not {}", axis);
         return to_value(require<TiledMma>(call.at(0), "a tiled MMA").tile_size(static_cast<int>(axis)));
       }},
      {"make_layout_tv", "make_layout_tv(thr_layout, val_layout)", 2,
       [](const Call& call) {
         const TiledCopy copy = make_tiled_copy({}, to_plain_layout(call.at(0, "thrlayout")),
                                                to_plain_layout(call.at(1, "vallayout")));
         return make_tuple({to_value(IntTuple::flat(copy.tile())), to_value(copy.layout_tv)});
       }},
  };
}

}  // namespace lanescope
