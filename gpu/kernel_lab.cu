#include <cub/block/block_reduce.cuh>

#include "gpu/launch.cuh"

namespace lanescope::gpu {
namespace {

constexpr Count kDividends = Count{1} << 32;

__global__ void verify_kernel(FastDivmod divmod, Count* first_wrong) {
  for (Count n = thread_index(); n < kDividends; n += grid_size()) {
    if (divmod.is_right_for(static_cast<std::uint32_t>(n))) continue;
    if (n < *first_wrong) atomicMin(first_wrong, n);
    return;
  }
}

template <bool Fast>
__global__ void quotient_kernel(FastDivmod divmod, std::uint32_t count, std::uint32_t* total) {
  std::uint32_t sum = 0;
  const auto stride = static_cast<std::uint32_t>(grid_size());
#pragma unroll 8
  for (auto n = static_cast<std::uint32_t>(thread_index()); n < count; n += stride) {
    sum += Fast ? divmod(n).quotient : n / divmod.divisor;
  }
  sum = warp_sum(sum);
  if (lane_index() == 0) atomicAdd(total, sum);
}

template <int Threads, cub::BlockReduceAlgorithm Algorithm>
__global__ void __launch_bounds__(Threads)
    block_sum_kernel(const float* __restrict__ in, float* __restrict__ out) {
  using BlockReduce = cub::BlockReduce<float, Threads, Algorithm>;
  __shared__ typename BlockReduce::TempStorage storage;
  const float sum = BlockReduce(storage).Sum(in[thread_index()]);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

using SumKernel = void (*)(const float*, float*);

template <int Threads>
SumKernel sum_kernel(BlockAlgorithm algorithm) {
  if (algorithm == BlockAlgorithm::raking) return block_sum_kernel<Threads, cub::BLOCK_REDUCE_RAKING>;
  if (algorithm == BlockAlgorithm::raking_commutative)
    return block_sum_kernel<Threads, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
  return block_sum_kernel<Threads, cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
}

}  // namespace

std::optional<std::uint32_t> CudaBackend::first_wrong_dividend(const FastDivmod& divmod) {
  const Buffer first = upload_vector(std::vector{kDividends});
  launch(*device_, verify_kernel, grid_for(*device_, kDividends, kThreads, 8), kThreads, divmod,
         pointer<Count>(first));
  const Count found = download_vector<Count>(first)[0];
  if (found == kDividends) return {};
  return static_cast<std::uint32_t>(found);
}

std::uint32_t CudaBackend::sum_quotients(const FastDivmod& divmod, std::int32_t count, bool fast) {
  const Buffer total = device_->zeroed(sizeof(std::uint32_t));
  launch(*device_, fast ? quotient_kernel<true> : quotient_kernel<false>,
         grid_for(*device_, max_value(count, 0), kThreads, 8), kThreads, divmod,
         static_cast<std::uint32_t>(count), pointer<std::uint32_t>(total));
  return download_vector<std::uint32_t>(total)[0];
}

std::optional<Buffer> CudaBackend::cub_block_sums(const Matrix& x, int threads, BlockAlgorithm algorithm) {
  validate_floats(x);
  const SumKernel kernel = threads == 128    ? sum_kernel<128>(algorithm)
                           : threads == 256  ? sum_kernel<256>(algorithm)
                           : threads == 512  ? sum_kernel<512>(algorithm)
                           : threads == 1024 ? sum_kernel<1024>(algorithm)
                                             : nullptr;
  if (!kernel || x.type != Scalar::f32 || x.size() % threads != 0) return {};
  const Buffer sums = device_->allocate(x.size() / threads * sizeof(float));
  launch(*device_, kernel, x.size() / threads, threads, pointer<float>(x.data), pointer<float>(sums));
  device_->wait();
  return sums;
}

}  // namespace lanescope::gpu
