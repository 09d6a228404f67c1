#pragma once

#include <functional>

#include "core/compute/backend.hpp"

namespace lanescope {

/// A backend and its siblings, for jobs that do not depend on each other. While one job waits for a result
/// another uses the cores and the bus, which is most of the gain where jobs are small.
class BackendTeam {
 public:
  explicit BackendTeam(Backend& first);

  /// Calls `work(index, backend)` for each index in [0, count), several at once and each on a backend that no
  /// other is using. The first exception is rethrown.
  void run(std::int64_t count, const std::function<void(std::int64_t, Backend&)>& work);

 private:
  /// Null if it cannot be made.
  Backend* member(std::int64_t position);

  Backend& first_;
  /// Each is made when first needed.
  std::vector<std::optional<std::unique_ptr<Backend>>> siblings_;
};

}  // namespace lanescope
