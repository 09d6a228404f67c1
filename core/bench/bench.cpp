#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/bench/cases.hpp"

namespace lanescope {
namespace bench {
namespace {

BenchResult plain_read(Backend& backend, std::int64_t count) {
  const Resident words(backend, random_words(count));
  return measure(
      4.0 * static_cast<double>(count), [&] { return backend.xor_words(words.buffer); },
      [&](std::uint32_t bits) {
        return bits == std::accumulate(words.host.begin(), words.host.end(), 0U, std::bit_xor());
      });
}

}  // namespace

bool holds_everywhere(std::int64_t count, std::int64_t grain,
                      const std::function<bool(std::int64_t, std::int64_t)>& holds) {
  std::atomic<bool> all = true;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    if (!holds(begin, end)) all = false;
  });
  return all;
}

}  // namespace bench

void run_benchmarks(Backend& backend, std::string_view filter, bool wide,
                    const std::function<void(const BenchResult&)>& report) {
  const bool large = !backend.capabilities.shares_host_memory;
  const std::int64_t read_words = std::int64_t{1} << (large ? 28 : 26);
  std::vector<bench::Case> cases{{"plain read, " + format_bytes(4.0 * static_cast<double>(read_words)),
                                  [=](Backend& on) { return bench::plain_read(on, read_words); }}};
  bench::add_bit_cases(cases, {large, wide});
  bench::add_tensor_cases(cases, {large, wide});
  if (!wide) bench::add_layout_cases(cases);

  const auto matches = [&](const bench::Case& one) { return one.name.contains(filter); };
  if (std::ranges::none_of(cases, matches)) {
    fail("no benchmark's name contains '{}'; the names are: {}", filter, fmt::join(get_names(cases), "; "));
  }
  double bandwidth = 0;
  for (const bench::Case& one : cases) {
    const bool first = &one == &cases.front();
    if (!first && !matches(one)) continue;
    BenchResult result = one.run(backend);
    if (first) bandwidth = result.bytes / result.seconds;
    result.name = one.name;
    result.bandwidth_fraction = result.bytes / result.seconds / bandwidth;
    report(result);
  }
}

}  // namespace lanescope
