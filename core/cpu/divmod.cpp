#include <atomic>

#include "core/base/parallel.hpp"
#include "core/base/simd.hpp"
#include "core/cpu/implementation.hpp"

namespace lanescope::cpu {

constexpr std::int64_t kDividendsAtOnce = 1 << 20;

std::optional<std::uint32_t> CpuBackend::first_wrong_dividend(const FastDivmod& divmod) {
  constexpr std::int64_t kAll = std::int64_t{1} << 32;
  std::atomic<std::int64_t> first = kAll;
  parallel_for(kAll, kDividendsAtOnce, [&](std::int64_t begin, std::int64_t /*end*/) {
    if (begin > first) return;
    std::uint32_t position = kDividendsAtOnce;
    vectorized([&position, divmod, start = static_cast<std::uint32_t>(begin)] {
      std::uint32_t minimum = kDividendsAtOnce;
      for (std::uint32_t i = 0; i < kDividendsAtOnce; ++i)
        minimum = min_value(minimum, select(divmod.is_right_for(start + i), ~0U, i));
      position = minimum;
    });
    if (position == kDividendsAtOnce) return;
    for (std::int64_t seen = first;
         begin + position < seen && !first.compare_exchange_weak(seen, begin + position);)
      continue;
  });
  if (first == kAll) return {};
  return static_cast<std::uint32_t>(first);
}

std::uint32_t CpuBackend::sum_quotients(const FastDivmod& divmod, std::int32_t count, bool fast) {
  std::atomic<std::uint32_t> total = 0;
  parallel_for(count, kDividendsAtOnce, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&total, divmod, fast, from = static_cast<std::uint32_t>(begin),
                to = static_cast<std::uint32_t>(end)] {
      std::uint32_t sum = 0;
      if (fast) {
        for (std::uint32_t n = from; n < to; ++n) sum += divmod(n).quotient;
      } else {
        for (std::uint32_t n = from; n < to; ++n) sum += n / divmod.divisor;
      }
      total += sum;
    });
  });
  return total;
}

}  // namespace lanescope::cpu
