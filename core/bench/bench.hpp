#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/compute/backend.hpp"

namespace lanescope {

struct BenchResult {
  std::string name;
  /// The median time of the whole Backend call, with its input already on the backend.
  double seconds = 0;
  /// What the work must read and write.
  double bytes = 0;
  /// bytes / seconds, as a fraction of a plain read's.
  double bandwidth_fraction = 0;
  /// Whether the result matched a plain scalar computation.
  bool correct = false;
};

/// Times a plain read, and then each case whose name contains `filter`, reporting each as it ends.
/// Fails if no name does.
/// @param wide instead of the headline cases, every recipe and type, and awkward shapes and data
void run_benchmarks(Backend& backend, std::string_view filter, bool wide,
                    const std::function<void(const BenchResult&)>& report);

}  // namespace lanescope
