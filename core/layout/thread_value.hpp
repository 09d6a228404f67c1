#pragma once

#include <optional>

#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// Which thread holds which element: maps (thread, value) to a column-major index in a tile.
class ThreadValue {
 public:
  static constexpr std::int64_t kMaxSize = std::int64_t{1} << 22;

  /// @param layout mode 0 counts threads, and the other modes values
  ThreadValue(ComposedLayout layout, std::vector<std::int64_t> tile);
  /// Linear over F2: the index is the XOR of the bases of the set thread and value bits.
  ThreadValue(const std::vector<std::int64_t>& thread_bases, const std::vector<std::int64_t>& value_bases,
              std::vector<std::int64_t> tile);

  const std::vector<std::int64_t>& tile() const { return tile_; }
  std::int64_t tile_size() const { return IntTuple::flat(tile_).product(); }
  std::int64_t threads() const { return threads_; }
  std::int64_t values() const { return static_cast<std::int64_t>(indices_.size()) / threads_; }
  std::int64_t operator()(std::int64_t thread, std::int64_t value) const {
    return indices_[thread + threads_ * value];
  }

  /// The same map in CuTe's terms, unless it is a linear one that mixes bits.
  const std::optional<ComposedLayout>& layout() const { return layout_; }

 private:
  void check() const;

  std::optional<ComposedLayout> layout_;
  std::vector<std::int64_t> tile_;
  std::int64_t threads_ = 1;
  std::vector<std::int64_t> indices_;
};

}  // namespace lanescope
