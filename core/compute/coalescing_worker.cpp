#include "core/compute/coalescing_worker.hpp"

#include <algorithm>
#include <utility>

namespace lanescope {

CoalescingWorker::CoalescingWorker() : worker_([this](const std::stop_token& stop) { work(stop); }) {}

void CoalescingWorker::submit(const void* channel, std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  const auto slot = std::ranges::find_if(pending_, [&](const auto& entry) { return entry.first == channel; });
  if (slot == pending_.end()) {
    pending_.emplace_back(channel, std::move(job));
  } else {
    slot->second = std::move(job);
  }
  changed_.notify_all();
}

void CoalescingWorker::wait_until_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return pending_.empty() && !running_; });
}

void CoalescingWorker::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !pending_.empty(); }) && !stop.stop_requested()) {
    std::function<void()> job = std::move(pending_.front().second);
    pending_.pop_front();
    running_ = true;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    running_ = false;
    changed_.notify_all();
  }
}

}  // namespace lanescope
