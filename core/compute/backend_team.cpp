#include "core/compute/backend_team.hpp"

#include <atomic>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"

namespace lanescope {

// Four fill the bus to a GPU, and each more takes milliseconds to start.
BackendTeam::BackendTeam(Backend& first)
    : first_(first), siblings_(min_value(thread_count(), first.capabilities.max_worker_count) - 1) {}

Backend* BackendTeam::member(std::int64_t position) {
  if (position == 0) return &first_;
  auto& sibling = siblings_[position - 1];
  try {
    if (!sibling) sibling = first_.sibling();
  } catch (const Error&) {
    // The others do its share.
    sibling = nullptr;
  }
  return sibling->get();
}

void BackendTeam::run(std::int64_t count, const std::function<void(std::int64_t, Backend&)>& work) {
  std::atomic<std::int64_t> next = 0;
  parallel_for(min_value(count, std::ssize(siblings_) + 1), 1, [&](std::int64_t position, std::int64_t) {
    Backend* backend = next < count ? member(position) : nullptr;
    if (!backend) return;
    for (std::int64_t index = next++; index < count; index = next++) work(index, *backend);
  });
}

}  // namespace lanescope
