#include "app/progress_display.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

std::string format_progress(const Progress& progress) {
  const std::int64_t count = progress.element_count;
  const std::int64_t total = progress.total_element_count;
  if (total > 0)
    return fmt::format("{:.0f}%",
                       std::min(100 * static_cast<double>(count) / static_cast<double>(total), 100.0));
  return count > 0 ? format_count(count, "element") + " evaluated" : "working";
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::shared_ptr<const Progress> progress) {
  using namespace std::chrono_literals;
  if (::isatty(STDERR_FILENO) == 0) return;
  thread_ = std::jthread([progress = std::move(progress)](const std::stop_token& stop) {
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    bool is_visible = false;
    while (!stopped.wait_for(lock, stop, is_visible ? 200ms : 500ms, [&] { return stop.stop_requested(); })) {
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      std::fputs(fmt::format("\r{:.1f} s  {}\033[K", elapsed.count(), format_progress(*progress)).c_str(),
                 stderr);
      is_visible = true;
    }
    if (is_visible) std::fputs("\r\033[K", stderr);
  });
}

}  // namespace lanescope
