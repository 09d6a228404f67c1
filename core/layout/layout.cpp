#include "core/layout/layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/checked.hpp"

namespace lanescope {
namespace {

/// Gives each leaf of `shape` the value of the part of `order` that covers it.
void spread(const IntTuple& shape, const IntTuple& order, std::vector<std::int64_t>& ranks) {
  if (!order.is_tuple()) {
    ranks.insert(ranks.end(), shape.leaves().size(), order.value());
    return;
  }
  if (order.rank() != shape.rank()) {
    fail("the order {} does not match the shape {}", to_string(order), to_string(shape));
  }
  for (int i = 0; i < shape.rank(); ++i) spread(shape[i], order[i], ranks);
}

/// @param ranks one for each leaf; the lowest is contiguous
Layout compact(const IntTuple& shape, const std::vector<std::int64_t>& ranks) {
  const std::vector<std::int64_t> extents = shape.leaves();
  std::vector<std::size_t> order(extents.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](auto a, auto b) { return ranks[a] < ranks[b]; });
  std::vector<std::int64_t> strides(extents.size());
  std::int64_t step = 1;
  for (const std::size_t i : order) {
    strides[i] = extents[i] == 1 ? 0 : step;
    step = checked_mul(step, std::max<std::int64_t>(extents[i], 1));
  }
  return {shape, shape.with_leaves(strides)};
}

}  // namespace

Layout::Layout(IntTuple shape, IntTuple stride) : shape_(std::move(shape)), stride_(std::move(stride)) {
  const std::vector<std::int64_t> extents = shape_.leaves();
  if (extents.size() > kMaxLeaves) fail("a layout may have at most {} modes in all", kMaxLeaves);
  if (shape_.depth() > kMaxDepth) fail("a layout may nest at most {} deep", kMaxDepth);
  if (!shape_.congruent(stride_)) {
    fail("the shape {} and the stride {} differ in structure", to_string(shape_), to_string(stride_));
  }
  const std::vector<std::int64_t> strides = stride_.leaves();
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] < 1) fail("every extent of the shape {} must be at least 1", to_string(shape_));
    if (strides[i] == IntTuple::kAll) fail("a stride cannot be '_'");
    leaves_.push_back({extents[i], strides[i]});
    if (__builtin_mul_overflow(size_, extents[i], &size_)) {
      fail("the size of {} overflows 64 bits", to_string(shape_));
    }
    std::int64_t reach = 0;
    std::int64_t& end = strides[i] < 0 ? min_offset_ : max_offset_;
    if (__builtin_mul_overflow(extents[i] - 1, strides[i], &reach) ||
        __builtin_add_overflow(end, reach, &end) ||
        __builtin_sub_overflow(max_offset_, min_offset_, &reach) ||
        reach == std::numeric_limits<std::int64_t>::max()) {
      fail("the offsets of {} overflow 64 bits", to_string(*this));
    }
  }
}

Layout Layout::column_major(const IntTuple& shape) { return ordered(shape, 0); }

Layout Layout::row_major(const IntTuple& shape) {
  std::vector<std::int64_t> ranks(shape.leaves().size());
  std::iota(ranks.rbegin(), ranks.rend(), 0);
  return compact(shape, ranks);
}

Layout Layout::ordered(const IntTuple& shape, const IntTuple& order) {
  std::vector<std::int64_t> ranks;
  spread(shape, order, ranks);
  return compact(shape, ranks);
}

Layout Layout::of_leaves(const std::vector<Mode>& leaves) {
  if (leaves.empty()) return {};
  if (leaves.size() == 1) return {leaves[0].extent, leaves[0].stride};
  std::vector<IntTuple> shape;
  std::vector<IntTuple> stride;
  for (const Mode& leaf : leaves) {
    shape.emplace_back(leaf.extent);
    stride.emplace_back(leaf.stride);
  }
  return {IntTuple(std::move(shape)), IntTuple(std::move(stride))};
}

Layout Layout::of_modes(const std::vector<Layout>& modes) {
  std::vector<IntTuple> shape;
  std::vector<IntTuple> stride;
  for (const Layout& mode : modes) {
    shape.push_back(mode.shape_);
    stride.push_back(mode.stride_);
  }
  return {IntTuple(std::move(shape)), IntTuple(std::move(stride))};
}

Layout Layout::with_leaves(const std::vector<Mode>& leaves) const {
  const Layout flat = of_leaves(leaves);
  return {shape_.with_leaves(flat.shape_.leaves()), stride_.with_leaves(flat.stride_.leaves())};
}

std::vector<Layout> Layout::modes() const {
  std::vector<Layout> all;
  all.reserve(rank());
  for (int i = 0; i < rank(); ++i) all.push_back((*this)[i]);
  return all;
}

std::int64_t Layout::operator()(std::int64_t index) const {
  if (leaves_.empty()) return 0;
  std::int64_t offset = 0;
  for (std::size_t i = 0; i + 1 < leaves_.size(); ++i) {
    offset += index % leaves_[i].extent * leaves_[i].stride;
    index /= leaves_[i].extent;
  }
  return checked_add(offset, checked_mul(index, leaves_.back().stride));
}

std::int64_t Layout::at(const IntTuple& coordinate) const {
  if (!coordinate.is_tuple()) return coordinate.value() == IntTuple::kAll ? 0 : (*this)(coordinate.value());
  if (coordinate.rank() != rank()) {
    fail("the coordinate {} does not match the shape {}", to_string(coordinate), to_string(shape_));
  }
  std::int64_t offset = 0;
  for (int i = 0; i < rank(); ++i) offset = checked_add(offset, (*this)[i].at(coordinate[i]));
  return offset;
}

std::vector<IndexedMode> by_stride(const Layout& layout) {
  std::vector<IndexedMode> placed;
  std::int64_t step = 1;
  for (const Mode& leaf : layout.leaves()) {
    if (leaf.extent > 1) placed.push_back({leaf, step});
    step *= leaf.extent;
  }
  std::ranges::stable_sort(
      placed, [](const Mode& a, const Mode& b) { return std::abs(a.stride) < std::abs(b.stride); });
  return placed;
}

std::string format_coordinate(std::int64_t index, const IntTuple& shape) {
  if (shape.rank() == 1) return std::to_string(index);
  return to_string(idx2crd(index, IntTuple::flat(shape.mode_sizes())));
}

std::string to_string(const Layout& layout) {
  return to_string(layout.shape()) + ":" + to_string(layout.stride());
}

}  // namespace lanescope
