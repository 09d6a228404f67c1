#pragma once

#include <atomic>
#include <cstdint>

namespace lanescope {

/// Counters that long work raises and another thread displays.
struct Progress {
  /// An element counts once for each recipe, or comparison, that has evaluated it.
  std::atomic<std::int64_t> element_count = 0;
  /// What `element_count` will reach; 0 if that is not known.
  std::atomic<std::int64_t> total_element_count = 0;
};

}  // namespace lanescope
