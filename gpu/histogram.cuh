#pragma once

#include "gpu/launch.cuh"

namespace lanescope::gpu {

/// 256 bins in shared memory, with one copy for each lane. A lane's copy lies in that lane's bank, so a
/// warp's updates never conflict, however the values cluster.
struct LaneHistogram {
  static constexpr int kBins = 256;
  std::uint32_t counts[kBins][kWarpSize];

  __device__ void clear() {
    for (int bin = threadIdx.x / kWarpSize; bin < kBins; bin += blockDim.x / kWarpSize)
      counts[bin][lane_index()] = 0;
    __syncthreads();
  }

  /// Spelled out because the compiler spends three instructions on this address.
  __device__ void add(std::uint32_t bin) {
    const auto own = static_cast<std::uint32_t>(__cvta_generic_to_shared(&counts[0][lane_index()]));
    asm volatile("{ .reg .u32 at; mad.lo.u32 at, %0, 128, %1; red.shared.add.u32 [at], 1; }" ::"r"(bin),
                 "r"(own));
  }

  __device__ void add_to(Count* totals) const {
    __syncthreads();
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) {
      std::uint32_t sum = 0;
      // Each lane starts in its own bank.
      for (int copy = 0; copy < kWarpSize; ++copy) sum += counts[bin][(copy + bin) % kWarpSize];
      if (sum != 0) atomicAdd(&totals[bin], sum);
    }
  }
};

}  // namespace lanescope::gpu
