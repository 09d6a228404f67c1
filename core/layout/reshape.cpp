#include "core/layout/reshape.hpp"

#include "core/base/error.hpp"

namespace lanescope {
namespace {

void push_merged(std::vector<Mode>& leaves, const Mode& next) {
  std::int64_t reach = 0;
  if (!leaves.empty() && !__builtin_mul_overflow(leaves.back().extent, leaves.back().stride, &reach) &&
      reach == next.stride) {
    leaves.back().extent *= next.extent;
  } else {
    leaves.push_back(next);
  }
}

std::vector<Mode> merged_leaves(const Layout& layout) {
  std::vector<Mode> leaves;
  for (const Mode& leaf : layout.leaves()) {
    if (leaf.extent > 1) push_merged(leaves, leaf);
  }
  return leaves;
}

void collect_retained(const Layout& layout, const IntTuple& coordinate, std::vector<Layout>& retained) {
  if (coordinate == IntTuple::kAll) retained.push_back(layout);
  if (!coordinate.is_tuple()) return;
  for (int i = 0; i < coordinate.rank(); ++i) collect_retained(layout[i], coordinate[i], retained);
}

}  // namespace

Layout coalesce(const Layout& layout) { return Layout::of_leaves(merged_leaves(layout)); }

Layout coalesce(const Layout& layout, const IntTuple& profile) {
  if (!profile.is_tuple()) return coalesce(layout);
  if (profile.rank() > layout.rank()) {
    fail("the profile {} has more modes than {}", to_string(profile), to_string(layout));
  }
  std::vector<Layout> modes = layout.modes();
  for (int i = 0; i < profile.rank(); ++i) modes[i] = coalesce(modes[i], profile[i]);
  return Layout::of_modes(modes);
}

std::vector<Mode> extending_leaves(const Layout& layout) {
  if (layout.leaves().empty()) return {Mode{}};
  std::vector<Mode> leaves = merged_leaves(layout);
  if (layout.leaves().back().extent == 1) push_merged(leaves, layout.leaves().back());
  return leaves;
}

Layout filter(const Layout& layout, const IntTuple& profile) {
  std::vector<Mode> leaves = layout.leaves();
  for (Mode& leaf : leaves) {
    if (leaf.stride == 0) leaf.extent = 1;
  }
  return coalesce(layout.with_leaves(leaves), profile);
}

Layout flatten(const Layout& layout) {
  if (!layout.shape().is_tuple()) return layout;
  return {IntTuple::flat(layout.shape().leaves()), IntTuple::flat(layout.stride().leaves())};
}

Layout group(const Layout& layout, int begin, int end) {
  if (begin < 0 || begin >= end || end > layout.rank()) {
    fail("cannot group modes [{}, {}) of a layout of rank {}", begin, end, layout.rank());
  }
  std::vector<Layout> modes = layout.modes();
  modes[begin] = Layout::of_modes({modes.begin() + begin, modes.begin() + end});
  modes.erase(modes.begin() + begin + 1, modes.begin() + end);
  return Layout::of_modes(modes);
}

Layout select(const Layout& layout, const std::vector<std::int64_t>& modes) {
  std::vector<Layout> picked;
  for (const std::int64_t mode : modes) {
    if (mode < 0 || mode >= layout.rank()) fail("{} has no mode {}", to_string(layout), mode);
    picked.push_back(layout[static_cast<int>(mode)]);
  }
  return Layout::of_modes(picked);
}

Layout append(const Layout& layout, const Layout& mode) {
  return pad_to_rank(layout, layout.rank() + 1, mode);
}

Layout prepend(const Layout& layout, const Layout& mode) {
  std::vector<Layout> modes = layout.modes();
  modes.insert(modes.begin(), mode);
  return Layout::of_modes(modes);
}

Layout pad_to_rank(const Layout& layout, int rank, const Layout& mode) {
  if (rank < layout.rank() || rank > Layout::kMaxLeaves) {
    fail("cannot extend a layout of rank {} to rank {}", layout.rank(), rank);
  }
  if (rank == layout.rank()) return layout;
  std::vector<Layout> modes = layout.modes();
  modes.resize(rank, mode);
  return Layout::of_modes(modes);
}

Layout zip(const Layout& a, const Layout& b) {
  std::vector<Layout> modes = a.modes();
  for (int i = 0; i < a.rank(); ++i) modes[i] = Layout::of_modes({a[i], b[i]});
  return Layout::of_modes(modes);
}

void check_coordinate(const IntTuple& shape, const IntTuple& coordinate) {
  if (coordinate == IntTuple::kAll) return;
  if (!coordinate.is_tuple()) {
    if (coordinate.value() >= 0 && coordinate.value() < shape.product()) return;
    fail("the coordinate {} is outside its mode, of size {}", coordinate.value(), shape.product());
  }
  if (coordinate.rank() != shape.rank()) {
    fail("the coordinate {} does not match the shape {}", to_string(coordinate), to_string(shape));
  }
  for (int i = 0; i < shape.rank(); ++i) check_coordinate(shape[i], coordinate[i]);
}

ComposedLayout slice(const ComposedLayout& layout, const IntTuple& coordinate) {
  if (coordinate == IntTuple::kAll) return layout;
  check_coordinate(layout.shape(), coordinate);
  std::vector<Layout> retained;
  collect_retained(layout.inner(), coordinate, retained);
  return layout.with_inner(retained.empty() ? Layout() : Layout::of_modes(retained),
                           layout.inner().at(coordinate));
}

}  // namespace lanescope
