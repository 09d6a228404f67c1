#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace lanescope {

/// One worker thread, on which the latest request wins. Each channel has a single pending slot, so a
/// drag never builds a queue. A job that has started always finishes, or a drag would show nothing.
class CoalescingWorker {
 public:
  CoalescingWorker();

  /// Replaces the job that waits on this channel, if any. Jobs must not throw.
  void submit(const void* channel, std::function<void()> job);
  /// Returns once no job is running or pending.
  void wait_until_idle();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<const void*, std::function<void()>>> pending_;
  bool running_ = false;
  std::jthread worker_;
};

}  // namespace lanescope
