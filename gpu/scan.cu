#include "gpu/groups.cuh"

// Passes that read a whole buffer for one word.

namespace lanescope::gpu {
namespace {

__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    xor_kernel(const float* words, std::uint32_t size, std::uint32_t* result) {
  std::uint32_t bits = 0;
  for_each_group(words, size, [&](const Floats& x, std::uint32_t, bool) {
    for (const float word : x) bits ^= to_bits(word);
  });
  for_each_leftover(size, [&](std::uint32_t index) { bits ^= to_bits(words[index]); });
  bits = warp_xor(bits);
  if (lane_index() == 0) atomicXor(result, bits);
}

template <class T>
__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    absmax_kernel(const T* data, std::uint32_t size, std::uint32_t* result) {
  std::uint32_t largest = 0;
  const auto add = [&](float x) { largest = max(largest, Quantizer{}.amax_bits(x)); };
  for_each_group(data, size, [&](const Floats& x, std::uint32_t, bool) {
    for (const float value : x) add(value);
  });
  for_each_leftover(size, [&](std::uint32_t index) { add(to_float(data[index])); });
  largest = warp_max(largest);
  if (lane_index() == 0) atomicMax(result, largest);
}

}  // namespace

cudaError_t find_kernels() {
  cudaFuncAttributes attributes;
  const cudaError_t status = cudaFuncGetAttributes(&attributes, xor_kernel);
  cudaGetLastError();
  return status;
}

std::uint32_t CudaBackend::xor_words(const Buffer& words) {
  const Buffer result = device_->zeroed(sizeof(std::uint32_t));
  const auto count = static_cast<std::int64_t>(words.bytes / 4);
  for (std::int64_t first = 0; first < count; first += Matrix::kMaxElements) {
    const std::int64_t size = min_value(count - first, Matrix::kMaxElements);
    launch(*device_, xor_kernel, stream_grid(*device_, size), kStreamThreads, pointer<float>(words) + first,
           size, pointer<std::uint32_t>(result));
  }
  return download_vector<std::uint32_t>(result)[0];
}

float CudaBackend::finite_absmax(const Matrix& x) {
  validate_floats(x);
  const Buffer result = device_->zeroed(sizeof(float));
  with_float_type(x.type, [&]<class T>(T) {
    launch(*device_, absmax_kernel<T>, stream_grid(*device_, x.size()), kStreamThreads, pointer<T>(x.data),
           x.size(), pointer<std::uint32_t>(result));
  });
  return download_vector<float>(result)[0];
}

}  // namespace lanescope::gpu
