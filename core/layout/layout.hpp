#pragma once

#include "core/layout/int_tuple.hpp"

namespace lanescope {

/// One leaf of a layout.
struct Mode {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  bool operator==(const Mode&) const = default;
};

/// CuTe's `shape:stride`. Its size and all its offsets fit in 64 bits; the constructor checks.
class Layout {
 public:
  static constexpr int kMaxLeaves = 256;
  static constexpr int kMaxDepth = 32;

  /// `1:0`.
  Layout() : Layout(1, 0) {}
  Layout(IntTuple shape, IntTuple stride);

  static Layout column_major(const IntTuple& shape);
  static Layout row_major(const IntTuple& shape);
  /// Compact, with strides that rise in the order of `order`'s values.
  static Layout ordered(const IntTuple& shape, const IntTuple& order);
  /// `1:0` for no modes, `n:d` for one, and a flat tuple for more.
  static Layout of_leaves(const std::vector<Mode>& leaves);
  /// The layout whose top-level modes these are.
  static Layout of_modes(const std::vector<Layout>& modes);

  const IntTuple& shape() const { return shape_; }
  const IntTuple& stride() const { return stride_; }
  const std::vector<Mode>& leaves() const { return leaves_; }
  Layout with_leaves(const std::vector<Mode>& leaves) const;

  int rank() const { return shape_.rank(); }
  Layout operator[](int mode) const { return {shape_[mode], stride_[mode]}; }
  std::vector<Layout> modes() const;

  std::int64_t size() const { return size_; }
  std::int64_t min_offset() const { return min_offset_; }
  std::int64_t max_offset() const { return max_offset_; }
  /// As CuTe's: the span of the offsets, with negative strides counted by their magnitude.
  std::int64_t cosize() const { return max_offset_ - min_offset_ + 1; }

  /// The offset of a 1-D index. Past the size the last mode extends, and division truncates.
  std::int64_t operator()(std::int64_t index) const;
  /// The offset of a coordinate at any level of nesting (CuTe's crd2idx). `_` counts as 0.
  std::int64_t at(const IntTuple& coordinate) const;

  bool operator==(const Layout& other) const { return shape_ == other.shape_ && stride_ == other.stride_; }

 private:
  IntTuple shape_;
  IntTuple stride_;
  std::vector<Mode> leaves_;
  std::int64_t size_ = 1;
  std::int64_t min_offset_ = 0;
  std::int64_t max_offset_ = 0;
};

/// A leaf, with the step in the 1-D index that moves along it.
struct IndexedMode : Mode {
  std::int64_t index_step = 1;
};

/// The leaves of extent above 1, by rising magnitude of stride.
std::vector<IndexedMode> by_stride(const Layout& layout);

/// The coordinate of an index with one integer for each top-level mode, such as "(3,5)".
std::string format_coordinate(std::int64_t index, const IntTuple& shape);

std::string to_string(const Layout& layout);

}  // namespace lanescope
