#include "core/base/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace lanescope {

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count <= 0) return;
  if (count <= grain) return work(0, count);
  tbb::parallel_for(std::int64_t{0}, count, grain,
                    [&](std::int64_t begin) { work(begin, std::min(begin + grain, count)); });
}

int thread_count() { return tbb::info::default_concurrency(); }

}  // namespace lanescope
