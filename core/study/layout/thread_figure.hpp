#pragma once

#include "core/layout/thread_value.hpp"
#include "core/study/layout/layout_study.hpp"

namespace lanescope {

/// A thread-value layout with its inverse.
class ThreadTile {
 public:
  ThreadTile(std::string name, ThreadValue thread_value);

  std::string title;
  ThreadValue map;

  /// Such as "thread 6, value 3", for a column-major index in the tile.
  std::string format_holders(std::int64_t index) const;
  /// The coordinates of a thread's values, in order.
  std::string format_holdings(std::int64_t thread) const;
  /// Each `thread + threads * value` that maps to an index of the tile, by thread.
  std::span<const std::int32_t> holders(std::int64_t index) const;

 private:
  std::vector<std::int32_t> starts_;
  std::vector<std::int32_t> holders_;
};

using ThreadTiles = std::vector<std::shared_ptr<const ThreadTile>>;

/// Each tile, coloured by thread or warp. With `only`, the cells of all other threads fade.
Figure thread_figure(const ThreadTiles& tiles, Coloring coloring, std::optional<std::int64_t> only);

}  // namespace lanescope
