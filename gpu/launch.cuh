#pragma once

#include "gpu/implementation.hpp"

// Launching kernels, and the warp operations that they share.

namespace lanescope::gpu {

constexpr unsigned kAllLanes = 0xFFFFFFFF;
constexpr int kThreads = 256;

/// The type that CUDA's 64-bit atomics take.
using Count = unsigned long long;

/// Launches on the device's stream; a grid of no blocks does nothing.
template <class... Parameters, class... Arguments>
void launch(const Device& device, void (*kernel)(Parameters...), std::int64_t blocks, int threads,
            const Arguments&... arguments) {
  if (blocks == 0) return;
  kernel<<<static_cast<unsigned>(blocks), threads, 0, device.stream()>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

/// The blocks for a grid-stride loop over `items`: at most `per_multiprocessor` on each.
inline std::int64_t grid_for(const Device& device, std::int64_t items, int threads, int per_multiprocessor) {
  return min_value<std::int64_t>(ceil_div(items, threads), device.multiprocessors() * per_multiprocessor);
}

__device__ inline std::int64_t thread_index() { return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::int64_t grid_size() { return std::int64_t{gridDim.x} * blockDim.x; }
__device__ inline unsigned lane_index() { return threadIdx.x % kWarpSize; }

/// Gives every lane the result of the whole warp, combined in a fixed order.
template <class T, class Op>
__device__ T warp_all_reduce(T value, Op op) {
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    value = op(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

template <class T>
__device__ T warp_sum(T value) {
  return warp_all_reduce(value, [](T a, T b) { return a + b; });
}

__device__ inline std::uint32_t warp_max(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kAllLanes, value);
#else
  return warp_all_reduce(value, [](std::uint32_t a, std::uint32_t b) { return max(a, b); });
#endif
}

__device__ inline std::uint32_t warp_xor(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_xor_sync(kAllLanes, value);
#else
  return warp_all_reduce(value, [](std::uint32_t a, std::uint32_t b) { return a ^ b; });
#endif
}

}  // namespace lanescope::gpu
