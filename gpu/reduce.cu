#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "gpu/launch.cuh"

namespace lanescope::gpu {
namespace {

/// Any operation, chosen at run time. Only the sums that must keep up with memory get kernels of their own.
struct AnyOp {
  ReduceOp op;

  template <class T>
  __device__ T operator()(T a, T b) const {
    if (op == ReduceOp::min) return Combine<ReduceOp::min>{}(a, b);
    if (op == ReduceOp::max) return Combine<ReduceOp::max>{}(a, b);
    if (op == ReduceOp::absmax) return Combine<ReduceOp::absmax>{}(a, b);
    return Combine<ReduceOp::sum>{}(a, b);
  }
};

/// The groups that a warp loads before it reduces any.
constexpr int kWarpBatch = 8;

template <class T, class Op>
__global__ void __launch_bounds__(kThreads)
    warp_kernel(const T* __restrict__ in, int count, Op op, T* __restrict__ out) {
  using WarpReduce = cub::WarpReduce<T>;
  __shared__ typename WarpReduce::TempStorage storage[kThreads / kWarpSize];
  WarpReduce reducer(storage[threadIdx.x / kWarpSize]);
  const int lane = lane_index();
  const int first = (blockIdx.x * kThreads + threadIdx.x - lane) * kWarpBatch;
  if (first + kWarpBatch * kWarpSize <= count) {
    struct alignas(16) Batch {
      T values[kWarpBatch];
    } batch;
    for (int i = 0; i < kWarpBatch; ++i) batch.values[i] = in[first + i * kWarpSize + lane];
#pragma unroll
    for (T& value : batch.values) value = reduction_result(reducer.Reduce(value, op));
    if (lane == 0) *reinterpret_cast<Batch*>(out + first / kWarpSize) = batch;
    return;
  }
  for (int start = first; start < count; start += kWarpSize) {
    const int valid = min(count - start, kWarpSize);
    const T result = reducer.Reduce(lane < valid ? in[start + lane] : T{}, op, valid);
    if (lane == 0) out[start / kWarpSize] = reduction_result(result);
  }
}

/// Each thread folds `Items` values that lie `Threads` apart, and BlockReduce joins the threads.
template <class T, class Op, int Threads, int Items>
__global__ void __launch_bounds__(Threads)
    block_kernel(const T* __restrict__ in, int count, Op op, T* __restrict__ out) {
  using BlockReduce = cub::BlockReduce<T, Threads, cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
  __shared__ typename BlockReduce::TempStorage storage;
  const int thread = threadIdx.x;
  const int size = min(count - static_cast<int>(blockIdx.x) * Threads * Items, Threads * Items);
  in += blockIdx.x * Threads * Items;
  T value{};
  if (size == Threads * Items) {
    T items[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) items[i] = in[i * Threads + thread];
    value = items[0];
#pragma unroll
    for (int i = 1; i < Items; ++i) value = op(value, items[i]);
  } else if (thread < size) {
    value = in[thread];
    for (int i = thread + Threads; i < size; i += Threads) value = op(value, in[i]);
  }
  const T result = BlockReduce(storage).Reduce(value, op, min(size, Threads));
  if (thread == 0) out[blockIdx.x] = reduction_result(result);
}

/// Null for a size that is not compiled in.
template <class T>
auto kernel_for_block(int threads) -> void (*)(const T*, int, AnyOp, T*) {
  switch (threads) {
    case 32: return block_kernel<T, AnyOp, 32, 1>;
    case 100: return block_kernel<T, AnyOp, 100, 1>;
    case 128: return block_kernel<T, AnyOp, 128, 1>;
    case 256: return block_kernel<T, AnyOp, 256, 1>;
    case 1024: return block_kernel<T, AnyOp, 1024, 1>;
    default: return nullptr;
  }
}

template <class T, class Op>
Buffer reduce_once(Device& device, const Buffer& input, std::int64_t count, const ReduceRequest& request,
                   Op op) {
  const std::int64_t groups = ceil_div(count, group_size(request));
  Buffer results = device.allocate(groups * sizeof(T));
  const T* in = pointer<T>(input);
  T* out = pointer<T>(results);
  if (request.scope == ReduceScope::warp) {
    launch(device, warp_kernel<T, Op>, ceil_div(count, kThreads * kWarpBatch), kThreads, in, count, op, out);
  } else if (request.scope == ReduceScope::block) {
    launch(device, kernel_for_block<T>(request.threads), groups, request.threads, in, count,
           AnyOp{request.op}, out);
  } else {
    launch(device, block_kernel<T, Op, kTileThreads, kTileItems>, groups, kTileThreads, in, count, op, out);
  }
  return results;
}

}  // namespace

bool CudaBackend::can_reduce(const ReduceRequest& request) const {
  return request.scope != ReduceScope::block || kernel_for_block<float>(request.threads) != nullptr;
}

Buffer CudaBackend::reduce(const Matrix& x, const ReduceRequest& request) {
  validate(x, request);
  if (!can_reduce(request))
    fail_with("the GPU reduces blocks of 32, 100, 128, 256 or 1024 threads; other sizes run on the CPU");
  Buffer level = x.data;
  with_reduce_types(x.type, request.op, [&]<class T, ReduceOp Op>(T, Combine<Op> op) {
    std::int64_t count = x.size();
    do {
      if constexpr (Op == ReduceOp::sum) {
        level = reduce_once<T>(*device_, level, count, request, op);
      } else {
        level = reduce_once<T>(*device_, level, count, request, AnyOp{Op});
      }
      count = ceil_div(count, group_size(request));
    } while (request.scope == ReduceScope::device && count > 1);
  });
  device_->wait();
  return level;
}

}  // namespace lanescope::gpu
