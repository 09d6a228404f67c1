#include "gpu/cells.cuh"
#include "gpu/groups.cuh"
#include "gpu/scaled_matrix.cuh"

namespace lanescope::gpu {
namespace {

/// The matrix as one of `Width` times fewer columns, each the largest of its elements.
template <int Width>
struct BlockMaximum {
  using Value = std::uint32_t;
  ScaledMatrix matrix;

  __device__ Value operator()(std::int64_t row, std::int64_t column) const {
    float x[Width];
    matrix.load(row, column, x);
    Value largest = 0;
    for (const float value : x) largest = max(largest, matrix.quantizer.amax_bits(value));
    return largest;
  }
  __device__ static Value merged(Value a, Value b) { return max(a, b); }
  __device__ static void merge_into(Value* cell, Value value) { atomicMax(cell, value); }
};

/// The same where every group lies within one block. Neighbouring lanes of a block share one atomic.
template <class T>
__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    maxima_kernel(const __grid_constant__ ScaledMatrix matrix, std::uint32_t* maxima) {
  for_each_group(static_cast<const T*>(matrix.data), matrix.size,
                 [&](const Floats& x, std::uint32_t group, bool valid) {
                   std::uint32_t amax = group_amax(x, largest_magnitude(x), matrix.quantizer);
                   const std::uint32_t block = matrix.get_block_index(group * kGroup);
                   for (int distance = 1; distance < kWarpSize; distance *= 2) {
                     const std::uint32_t other = __shfl_down_sync(kAllLanes, amax, distance);
                     if (__shfl_down_sync(kAllLanes, block, distance) == block) amax = max(amax, other);
                   }
                   const bool first = __shfl_up_sync(kAllLanes, block, 1) != block || lane_index() == 0;
                   if (valid && first) atomicMax(&maxima[block], amax);
                 });
}

__global__ void quantize_kernel(const __grid_constant__ ScaledMatrix matrix, void* codes,
                                float* dequantized) {
  const Quantizer& quantizer = matrix.quantizer;
  for (std::uint32_t index = thread_index(); index < matrix.size; index += grid_size()) {
    const ElementTrace step = quantizer(matrix[index], matrix.scale_at(index));
    store_code(quantizer, codes, index, step.encoded.code);
    dequantized[index] = canonical(step.dequantized);
  }
}

}  // namespace

Buffer CudaBackend::launch_block_maxima(const Matrix& x, const Quantizer& quantizer) {
  if (x.size() % kGroup == 0 && groups_share_scales(x, quantizer)) {
    Buffer maxima = device_->zeroed(block_count(x, quantizer) * sizeof(std::uint32_t));
    with_float_type(x.type, [&]<class T>(T) {
      launch(*device_, maxima_kernel<T>, stream_grid(*device_, x.size()), kStreamThreads,
             ScaledMatrix(x, quantizer, {}), pointer<std::uint32_t>(maxima));
    });
    return maxima;
  }
  const auto step = [](std::int64_t block) { return min_value(block, Matrix::kMaxElements); };
  SamplingGrid blocks{.rows = ceil_div(x.rows, quantizer.block_rows),
                      .columns = ceil_div(x.columns, quantizer.block_columns),
                      .row_step = step(quantizer.block_rows),
                      .column_step = step(quantizer.block_columns)};
  const ScaledMatrix matrix(x, quantizer, {});
  if (blocks.column_step % kGroup != 0)
    return merge_cells(*device_, BlockMaximum<1>{matrix}, x.rows, x.columns, blocks);
  blocks.column_step /= kGroup;
  return merge_cells(*device_, BlockMaximum<kGroup>{matrix}, x.rows, ceil_div(x.columns, kGroup), blocks);
}

Buffer CudaBackend::maxima_for(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  if (quantizer.rule == ScaleRule::per_tensor) return {};
  return maxima ? *maxima : launch_block_maxima(x, quantizer);
}

Buffer CudaBackend::block_maxima(const Matrix& x, const Quantizer& quantizer) {
  validate(x, quantizer);
  Buffer maxima = launch_block_maxima(x, quantizer);
  device_->wait();
  return maxima;
}

QuantizedMatrix CudaBackend::quantize(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  validate(x, quantizer, maxima);
  const Buffer table = maxima_for(x, quantizer, maxima);
  QuantizedMatrix result{device_->allocate(x.size() * quantizer.code_bytes()),
                         device_->allocate(x.size() * sizeof(float))};
  launch(*device_, quantize_kernel, grid_for(*device_, x.size(), kThreads, 64), kThreads,
         ScaledMatrix(x, quantizer, table), pointer<void>(result.codes), pointer<float>(result.dequantized));
  device_->wait();
  return result;
}

}  // namespace lanescope::gpu
