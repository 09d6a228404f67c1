#include "core/base/parallel.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/implementation.hpp"
#include "core/cpu/memory.hpp"

namespace lanescope::cpu {
namespace {

/// CUB's BlockReduce, in place. In each warp a lane takes from the lane 1, 2, 4, 8 and 16 above it, if
/// that is valid; only the lanes that lane 0 depends on are worked out. Thread 0 then folds the warps.
template <class T, class Op>
T block_reduce(T* values, int count, Op op) {
  for (int warp = 0; warp < count; warp += kWarpSize) {
    T* lanes = values + warp;
    const int valid = min_value(kWarpSize, count - warp);
    for (int distance = 1; distance < valid; distance *= 2) {
      for (int lane = 0; lane + distance < valid; lane += 2 * distance)
        lanes[lane] = op(lanes[lane], lanes[lane + distance]);
    }
    if (warp > 0) values[0] = op(values[0], lanes[0]);
  }
  return values[0];
}

/// One result for each `group` elements, which `threads` threads first fold with that stride.
template <class T, class Op>
Buffer reduce_groups(const Buffer& input, std::int64_t count, int group, int threads, Op op) {
  const Output<T> results(ceil_div(count, group));
  parallel_for(ceil_div(count, group), ceil_div(kChunk, group), [&](std::int64_t begin, std::int64_t end) {
    const Unaligned<T> in(input);
    T values[1024];
    for (std::int64_t g = begin; g < end; ++g) {
      const std::int64_t first = g * group;
      const int size = static_cast<int>(min_value<std::int64_t>(group, count - first));
      const int valid = min_value(threads, size);
      for (int t = 0; t < valid; ++t) values[t] = in[first + t];
      for (int item = threads; item < size; item += threads) {
        for (int t = 0; t < min_value(threads, size - item); ++t)
          values[t] = op(values[t], in[first + item + t]);
      }
      results.values[g] = reduction_result(block_reduce(values, valid, op));
    }
  });
  return results.buffer;
}

}  // namespace

Buffer CpuBackend::reduce(const Matrix& x, const ReduceRequest& request) {
  validate(x, request);
  const bool whole = request.scope == ReduceScope::device;
  const int group = group_size(request);
  return with_reduce_types(x.type, request.op, [&]<class T>(T, auto op) {
    Buffer level = x.data;
    std::int64_t count = x.size();
    do {
      level = reduce_groups<T>(level, count, group, whole ? kTileThreads : group, op);
      count = ceil_div(count, group);
    } while (whole && count > 1);
    return level;
  });
}

}  // namespace lanescope::cpu
