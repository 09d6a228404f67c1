#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace lanescope::bench {

/// The median duration of a call that has been warmed up.
template <class Call>
double measure_seconds(const Call& call) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kFewest = 7;
  constexpr std::size_t kMost = 101;
  std::vector<double> times;
  const auto deadline = Clock::now() + std::chrono::milliseconds(250);
  while (times.size() < kFewest || (times.size() < kMost && Clock::now() < deadline)) {
    const auto start = Clock::now();
    call();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace lanescope::bench
