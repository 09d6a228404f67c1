#include "core/compute/coalescing_worker.hpp"

#include <latch>

#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

TEST(CoalescingWorker, FinishesTheRunningJobAndThenOnlyTheLatestOfEachChannel) {
  std::vector<int> ran;
  std::latch started(1);
  std::latch release(1);
  CoalescingWorker worker;
  worker.submit(&ran, [&] {
    started.count_down();
    release.wait();
    ran.push_back(0);
  });
  started.wait();
  for (const int job : {1, 2, 3}) worker.submit(&ran, [&, job] { ran.push_back(job); });
  worker.submit(&worker, [&] { ran.push_back(9); });
  release.count_down();
  worker.wait_until_idle();
  EXPECT_THAT(ran, ElementsAre(0, 3, 9));
}

}  // namespace
}  // namespace lanescope::testing
