#pragma once

#include <cstdint>
#include <functional>

namespace lanescope {

/// Calls `work(begin, end)` for each run of `grain` indices in [0, count), on all cores.
/// The runs do not depend on the number of threads, so results kept per run are reproducible.
/// A single run stays on the calling thread. The first exception is rethrown.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t begin, std::int64_t end)>& work);

int thread_count();

}  // namespace lanescope
