// Compares the portable encoders with CUDA's own conversions on all 2^32 float32 inputs.

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdio>

#include "gpu/fp8.cuh"

namespace lanescope::gpu {
namespace {

using Count = unsigned long long;
constexpr int kThreads = 256;
constexpr Count kInputs = Count{1} << 32;

__device__ bool same(float a, float b) { return to_bits(canonical(a)) == to_bits(canonical(b)); }

/// Checks the code and the value against cuda_fp8.h, and against the paired instruction that kernels use.
template <Fp8 Format>
__device__ bool agrees(Encoded ours, float x) {
  if constexpr (Format == Fp8::none) {
    const __half theirs = __float2half_rn(x);
    return ours.code == __half_as_ushort(theirs) && same(ours.value, __half2float(theirs));
  } else {
    const auto kind = Format == Fp8::e4m3 ? __NV_E4M3 : __NV_E5M2;
    const __nv_fp8_storage_t code = __nv_cvt_float_to_fp8(x, __NV_SATFINITE, kind);
    const bool library =
        ours.code == code && same(ours.value, __half2float(__nv_cvt_fp8_to_halfraw(code, kind)));
    const std::uint16_t pair = encode_pair<Format>(x, 0);
    return library && (!kHasFp8 || (pair == ours.code && same(ours.value, decode_pair<Format>(pair).x)));
  }
}

/// Counts the inputs that agree, so that a kernel that never ran cannot pass.
template <Fp8 Format>
__global__ void compare(Cast cast, Count* agreeing) {
  const float x = from_bits(blockIdx.x * kThreads + threadIdx.x);
  const int count = __syncthreads_count(agrees<Format>(cast(x), x));
  if (threadIdx.x == 0) atomicAdd(agreeing, count);
}

template <Fp8 Format>
bool check(const char* name, const Cast& cast) {
  Count* counter = nullptr;
  Count agreeing = 0;
  cudaMalloc(&counter, sizeof(Count));
  cudaMemset(counter, 0, sizeof(Count));
  compare<Format><<<kInputs / kThreads, kThreads>>>(cast, counter);
  cudaMemcpy(&agreeing, counter, sizeof(Count), cudaMemcpyDeviceToHost);
  cudaFree(counter);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::printf("%s: %s\n", name, cudaGetErrorString(status));
    return false;
  }
  std::printf("%s: %llu of %llu inputs differ\n", name, kInputs - agreeing, kInputs);
  return agreeing == kInputs;
}

}  // namespace
}  // namespace lanescope::gpu

int main() {
  using namespace lanescope;
  const bool e4m3 = gpu::check<gpu::Fp8::e4m3>("e4m3", saturating_cast(kE4m3));
  const bool e5m2 = gpu::check<gpu::Fp8::e5m2>("e5m2", saturating_cast(kE5m2));
  const bool f16 = gpu::check<gpu::Fp8::none>("f16", overflowing_cast(kF16));
  return e4m3 && e5m2 && f16 ? 0 : 1;
}
