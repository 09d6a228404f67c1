#include "core/layout/triton.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/checked.hpp"
#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

int exact_log2(std::int64_t value, std::string_view what) {
  if (value < 1 || value > std::int64_t{1} << 30 || !std::has_single_bit(static_cast<std::uint64_t>(value))) {
    fail("in Triton {} must be a power of two up to 2^30, not {}", what, value);
  }
  return std::countr_zero(static_cast<std::uint64_t>(value));
}

void check_rank(const Dimensions& list, const Dimensions& shape, std::string_view name) {
  if (list.size() == shape.size()) return;
  fail("{} has {} entries, but the shape {} has {}", name, list.size(), format_shape(shape), shape.size());
}

/// Row-major order: the last dimension first.
Dimensions descending(std::size_t rank) {
  Dimensions order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

void check_order(const Dimensions& order, const Dimensions& shape) {
  check_rank(order, shape, "order");
  if (order.empty() || !std::is_permutation(order.begin(), order.end(), descending(order.size()).begin())) {
    fail("order = [{}] must name each dimension once", fmt::join(order, ", "));
  }
}

/// Hands out the bits of each dimension, lowest first. Bits past the shape are broadcast.
class BasisBuilder {
 public:
  explicit BasisBuilder(const Dimensions& shape) : layout{shape}, covered_(shape.size(), 1) {
    for (const std::int64_t extent : shape) exact_log2(extent, "each extent");
  }

  void add(std::vector<Dimensions>& bases, std::int64_t dimension, std::int64_t count) {
    for (int bit = exact_log2(count, "each count"); bit > 0; --bit) {
      Dimensions& basis = bases.emplace_back(covered_.size(), 0);
      if (covered_[dimension] >= layout.shape[dimension]) continue;
      basis[dimension] = covered_[dimension];
      covered_[dimension] *= 2;
    }
  }

  void broadcast(std::vector<Dimensions>& bases, std::int64_t count) const {
    bases.insert(bases.end(), exact_log2(count, "each count"), Dimensions(covered_.size(), 0));
  }

  /// Repeats the pattern over more registers until it covers the shape.
  LinearLayout finish(const Dimensions& order) {
    for (const std::int64_t dimension : order) {
      add(layout.registers, dimension, layout.shape[dimension] / covered_[dimension]);
    }
    return layout;
  }

  LinearLayout layout;

 private:
  Dimensions covered_;
};

/// mma.sync's fragment: four lanes and `run` registers along `inner`, eight lanes along `outer`.
void add_fragment(BasisBuilder& builder, std::int64_t inner, std::int64_t outer, std::int64_t run,
                  std::int64_t outer_repeats, std::int64_t inner_repeats) {
  builder.add(builder.layout.registers, inner, run);
  builder.add(builder.layout.lanes, inner, 4);
  builder.add(builder.layout.lanes, outer, 8);
  builder.add(builder.layout.registers, outer, outer_repeats);
  builder.add(builder.layout.registers, inner, inner_repeats);
}

Dimensions warp_order(const MmaAttribute& mma, const Dimensions& shape) {
  if (mma.version != 2 && mma.version != 3) fail("nvidia_mma has versions 2 and 3, not {}", mma.version);
  check_rank(mma.warps_per_cta, shape, "warpsPerCTA");
  if (shape.size() < 2 || mma.instruction_shape.size() < 2) fail("nvidia_mma needs at least two dimensions");
  Dimensions order = descending(shape.size());
  if (mma.version == 3) std::swap(order[0], order[1]);
  return order;
}

Layout in_order(const Dimensions& shape, const Dimensions& order) {
  check_order(order, shape);
  Dimensions ranks(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) ranks[order[i]] = static_cast<std::int64_t>(i);
  return Layout::ordered(IntTuple::flat(shape), IntTuple::flat(ranks));
}

std::string format_bases(const std::vector<Dimensions>& bases) {
  std::vector<std::string> items;
  items.reserve(bases.size());
  for (const Dimensions& basis : bases) items.push_back(fmt::format("[{}]", fmt::join(basis, ", ")));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

ThreadValue LinearLayout::thread_value() const {
  const Layout indices = Layout::column_major(IntTuple::flat(shape));
  const auto append = [&](Dimensions& packed, const std::vector<Dimensions>& bases) {
    for (const Dimensions& basis : bases) {
      check_coordinate(indices.shape(), IntTuple::flat(basis));
      packed.push_back(indices.at(IntTuple::flat(basis)));
    }
  };
  Dimensions threads;
  Dimensions values;
  append(threads, lanes);
  append(threads, warps);
  append(values, registers);
  return {threads, values, shape};
}

LinearLayout blocked_layout(const BlockedAttribute& blocked, const Dimensions& shape) {
  check_order(blocked.order, shape);
  BasisBuilder builder(shape);
  const auto spread = [&](std::vector<Dimensions>& bases, const Dimensions& counts, std::string_view name) {
    check_rank(counts, shape, name);
    for (const std::int64_t dimension : blocked.order) builder.add(bases, dimension, counts[dimension]);
  };
  spread(builder.layout.registers, blocked.size_per_thread, "sizePerThread");
  spread(builder.layout.lanes, blocked.threads_per_warp, "threadsPerWarp");
  spread(builder.layout.warps, blocked.warps_per_cta, "warpsPerCTA");
  return builder.finish(blocked.order);
}

LinearLayout mma_layout(const MmaAttribute& mma, const Dimensions& shape) {
  const Dimensions warps = warp_order(mma, shape);
  const Dimensions order = descending(shape.size());
  BasisBuilder builder(shape);
  add_fragment(builder, order[0], order[1], 2, 2, mma.version == 3 ? mma.instruction_shape[1] / 8 : 1);
  for (const std::int64_t dimension : warps)
    builder.add(builder.layout.warps, dimension, mma.warps_per_cta[dimension]);
  return builder.finish(order);
}

LinearLayout dot_operand_layout(const MmaAttribute& parent, std::int64_t operand, std::int64_t k_width,
                                const Dimensions& shape) {
  if (operand != 0 && operand != 1) fail("opIdx must be 0 or 1, not {}", operand);
  const Dimensions warps = warp_order(parent, shape);
  Dimensions order = descending(shape.size());
  if (operand == 1) std::swap(order[0], order[1]);
  BasisBuilder builder(shape);
  add_fragment(builder, order[0], order[1], k_width, operand == 0 ? 2 : 1, 2);
  for (const std::int64_t dimension : warps) {
    if (dimension == order[0]) {
      builder.broadcast(builder.layout.warps, parent.warps_per_cta[dimension]);
    } else {
      builder.add(builder.layout.warps, dimension, parent.warps_per_cta[dimension]);
    }
  }
  return builder.finish(order);
}

LinearLayout sliced_layout(LinearLayout parent, std::size_t dimension) {
  const auto at = static_cast<std::ptrdiff_t>(dimension);
  parent.shape.erase(parent.shape.begin() + at);
  for (auto* bases : {&parent.registers, &parent.lanes, &parent.warps}) {
    for (Dimensions& basis : *bases) basis.erase(basis.begin() + at);
  }
  std::erase(parent.registers, Dimensions(parent.shape.size(), 0));
  return parent;
}

LinearLayout fitted_layout(LinearLayout bases, const Dimensions& shape) {
  Dimensions covered(shape.size(), 1);
  Dimensions order;
  const Dimensions zero(shape.size(), 0);
  for (auto* list : {&bases.registers, &bases.lanes, &bases.warps}) {
    std::vector<Dimensions> retained;
    for (Dimensions basis : *list) {
      check_rank(basis, shape, "a basis");
      const bool was_zero = basis == zero;
      for (std::size_t d = 0; d < shape.size(); ++d) {
        exact_log2(shape[d], "each extent");
        if (basis[d] < 0) fail("a basis must be non-negative, got {}", basis[d]);
        if (basis[d] > 0 && list == &bases.registers) order.push_back(static_cast<std::int64_t>(d));
        basis[d] &= shape[d] - 1;
        while (covered[d] <= basis[d]) covered[d] *= 2;
      }
      if (list != &bases.registers || was_zero || basis != zero) retained.push_back(basis);
    }
    *list = retained;
  }
  const Dimensions rest = descending(shape.size());
  append_range(order, rest);
  for (const std::int64_t d : order) {
    for (; covered[d] < shape[d]; covered[d] *= 2) bases.registers.emplace_back(zero)[d] = covered[d];
  }
  bases.shape = shape;
  return bases;
}

ComposedLayout swizzled_shared_layout(std::int64_t vec, std::int64_t per_phase, std::int64_t max_phase,
                                      const Dimensions& order, const Dimensions& shape) {
  const Layout plain = in_order(shape, order);
  if (shape.size() < 2) return plain;
  const int base = exact_log2(vec, "vec");
  const int column_bits = exact_log2(shape[order[0]], "each extent");
  const int phase_bits = exact_log2(per_phase, "perPhase");
  const int bits = std::min({exact_log2(max_phase, "maxPhase"), column_bits - base,
                             exact_log2(shape[order[1]], "each extent") - phase_bits});
  if (bits <= 0) return plain;
  return {Swizzle(bits, base, column_bits + phase_bits - base), 0, plain};
}

ComposedLayout nvmma_shared_layout(std::int64_t swizzle_bytes, int element_bits, bool transposed,
                                   const Dimensions& shape) {
  if (swizzle_bytes != 0 && swizzle_bytes != 32 && swizzle_bytes != 64 && swizzle_bytes != 128) {
    fail("swizzlingByteWidth must be 0, 32, 64 or 128, not {}", swizzle_bytes);
  }
  if (shape.size() != 2) fail("nvmma_shared needs a shape of two dimensions, not {}", format_shape(shape));
  exact_log2(element_bits, "elementBitWidth");
  // Memory is a sequence of TMA boxes, each at most 256 long and, when swizzled, one swizzle wide.
  const std::size_t inner = transposed ? 0 : 1;
  Dimensions box{std::min<std::int64_t>(shape[0], 256), std::min<std::int64_t>(shape[1], 256)};
  if (swizzle_bytes > 0) box[inner] = std::max<std::int64_t>(swizzle_bytes * 8 / element_bits, 1);
  if (shape[inner] < box[inner] || (swizzle_bytes > 0 && box[1 - inner] < 8)) {
    fail("a {}-byte swizzle needs a tile of at least 8 rows of {} elements", swizzle_bytes, box[inner]);
  }
  for (const std::int64_t extent : shape) exact_log2(extent, "each extent");
  const Layout boxes = Layout::ordered({{box[0], shape[0] / box[0]}, {box[1], shape[1] / box[1]}},
                                       {{transposed ? 0 : 1, 2}, {transposed ? 1 : 0, 3}});
  if (swizzle_bytes == 0) return coalesce(boxes, {1, 1});
  return {Swizzle(exact_log2(swizzle_bytes / 16, "width"), 4, 3).in_units(8, element_bits), 0,
          coalesce(boxes, {1, 1})};
}

ComposedLayout padded_shared_layout(std::vector<Mode> paddings, const Dimensions& order,
                                    const Dimensions& shape) {
  std::ranges::sort(paddings, [](const Mode& a, const Mode& b) { return a.extent < b.extent; });
  const Layout plain = in_order(shape, order);
  std::vector<Mode> leaves;
  std::int64_t interval = 1;
  std::int64_t stride = 1;
  for (const Mode& padding : paddings) {
    exact_log2(padding.extent, "each interval");
    if (padding.stride < 0) fail("padding must be non-negative, got {}", padding.stride);
    leaves.push_back({padding.extent / interval, stride});
    stride = checked_add(checked_mul(stride, leaves.back().extent), padding.stride);
    interval = padding.extent;
  }
  leaves.push_back({ceil_div(plain.size(), interval), stride});
  const Layout padded = Layout::of_leaves(leaves);
  const auto is_power_of_two = [](std::int64_t n) {
    return std::has_single_bit(static_cast<std::uint64_t>(n));
  };
  if (std::ranges::all_of(shape, is_power_of_two)) return composition(padded, plain);
  return {padded, 0, plain};
}

std::string to_string(const LinearLayout& layout) {
  return fmt::format("#ttg.linear<{{register = {}, lane = {}, warp = {}, block = []}}>",
                     format_bases(layout.registers), format_bases(layout.lanes), format_bases(layout.warps));
}

}  // namespace lanescope
