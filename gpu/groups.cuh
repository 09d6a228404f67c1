#pragma once

#include "gpu/launch.cuh"

// Streaming a tensor at the memory's full rate, in groups of eight elements for each thread.

namespace lanescope::gpu {

constexpr int kGroup = 8;
/// Two such blocks on a multiprocessor leave each thread 64 registers.
constexpr int kStreamThreads = 512;
constexpr int kStreamBlocks = 2;

using Floats = float[kGroup];

/// A group as 16-byte loads bring it.
template <class T>
struct PackedGroup {
  static constexpr int kLoads = kGroup * sizeof(T) / sizeof(uint4);
  uint4 part[kLoads] = {};

  __device__ void load(const T* data, std::uint32_t group) {
    for (int i = 0; i < kLoads; ++i)
      part[i] = __ldg(reinterpret_cast<const uint4*>(data) + group * kLoads + i);
  }

  __device__ void widen(Floats& x) const {
    for (int i = 0; i < kGroup; ++i) {
      const int index = i * sizeof(T) / 4;
      const uint4& four = part[index / 4];
      const std::uint32_t word = index % 4 == 0   ? four.x
                                 : index % 4 == 1 ? four.y
                                 : index % 4 == 2 ? four.z
                                                  : four.w;
      if constexpr (std::is_same_v<T, float>) {
        x[i] = from_bits(word);
      } else if constexpr (std::is_same_v<T, Bfloat16>) {
        x[i] = from_bits(i % 2 == 0 ? word << 16 : word & 0xFFFF0000);
      } else {
        x[i] = to_float(Half{static_cast<std::uint16_t>(word >> 16 * (i % 2))});
      }
    }
  }
};

/// Calls `visit(x, group, valid)` for each whole group of the `size` elements. A warp stays together on
/// 32 consecutive groups, and those past the end are zeros that are not `valid`.
/// Each thread keeps its next 32 bytes in flight while it works.
template <class T, class Visit>
__device__ void for_each_group(const T* data, std::uint32_t size, Visit visit) {
  constexpr int kBatch = sizeof(float) / sizeof(T);
  const std::uint32_t groups = size / kGroup;
  const std::uint32_t stride = gridDim.x * kStreamThreads * kBatch;
  PackedGroup<T> next[kBatch];
  const auto fetch = [&](std::uint32_t first) {
    for (int i = 0; i < kBatch; ++i) {
      next[i] = {};
      if (first + i * kStreamThreads < groups) next[i].load(data, first + i * kStreamThreads);
    }
  };
  std::uint32_t first = blockIdx.x * kStreamThreads * kBatch;
  fetch(first + threadIdx.x);
  for (; first < groups; first += stride) {
    PackedGroup<T> current[kBatch];
    for (int i = 0; i < kBatch; ++i) current[i] = next[i];
    fetch(first + stride + threadIdx.x);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const std::uint32_t group = first + i * kStreamThreads + threadIdx.x;
      Floats x;
      current[i].widen(x);
      visit(x, group, group < groups);
    }
  }
}

/// Calls `visit(index)`, on one thread each, for the elements after the last whole group.
template <class Visit>
__device__ void for_each_leftover(std::uint32_t size, Visit visit) {
  if (blockIdx.x == 0 && threadIdx.x < size % kGroup) visit(size - 1 - threadIdx.x);
}

inline std::int64_t stream_grid(const Device& device, std::int64_t size) {
  return grid_for(device, ceil_div(size, kGroup), kStreamThreads, kStreamBlocks);
}

/// Whether every group lies within one block.
inline bool groups_share_scales(const Matrix& x, const Quantizer& quantizer) {
  return quantizer.rule == ScaleRule::per_tensor ||
         (x.columns % kGroup == 0 && quantizer.block_columns % kGroup == 0);
}

/// The bits of the largest magnitude; 0x7FFFFFFF if there is a NaN.
__device__ inline std::uint32_t largest_magnitude(const Floats& x) {
#if __CUDA_ARCH__ >= 800
  float largest = fabsf(x[0]);
  for (int i = 1; i < kGroup; ++i) asm("max.NaN.f32 %0, %0, %1;" : "+f"(largest) : "f"(fabsf(x[i])));
  return to_bits(largest);
#else
  std::uint32_t largest = 0;
  for (const float value : x) largest = max(largest, magnitude_bits(value));
  return largest > kInfinityBits ? ~kSignBit : largest;
#endif
}

/// The maximum of `amax_bits`, given the group's `largest_magnitude`.
__device__ inline std::uint32_t group_amax(const Floats& x, std::uint32_t largest,
                                           const Quantizer& quantizer) {
  if (quantizer.is_mx() || largest < kInfinityBits) return largest;
  largest = 0;
  for (const float value : x) largest = max(largest, quantizer.amax_bits(value));
  return largest;
}

}  // namespace lanescope::gpu
