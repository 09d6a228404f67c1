#include "gpu/fp8.cuh"
#include "gpu/groups.cuh"
#include "gpu/scaled_matrix.cuh"

namespace lanescope::gpu {
namespace {

struct FlexPlan {
  Fp8 conversion = Fp8::none;
  FastDivmod by_tile;
  /// Each of these three is null if not asked for.
  const std::uint8_t* mask = nullptr;
  void* codes = nullptr;
  /// The XOR of each tile.
  std::uint32_t* tiles = nullptr;
  std::uint32_t* absmax = nullptr;
};

template <Fp8 Format>
__device__ uint2 convert_group(const Floats& x, const Quantizer& quantizer, float inverse) {
  std::uint32_t pairs[kGroup / 2];
  // The conversion saturates by itself, so all that is left of `clip` is that NaN becomes the limit.
  const auto bounded = [&](float value) {
    return quantizer.saturate ? fminf(value * inverse, quantizer.limit) : value * inverse;
  };
  for (int i = 0; i < kGroup; i += 2) pairs[i / 2] = encode_pair<Format>(bounded(x[i]), bounded(x[i + 1]));
  return {pairs[0] | pairs[1] << 16, pairs[2] | pairs[3] << 16};
}

__device__ void store_group(const Floats& x, std::uint32_t group, const ScaledMatrix& matrix,
                            const FlexPlan& plan) {
  const Quantizer& quantizer = matrix.quantizer;
  uint2* narrow = static_cast<uint2*>(plan.codes) + group;
  if (kHasFp8 && plan.conversion != Fp8::none) {
    *narrow = plan.conversion == Fp8::e4m3 ? convert_group<Fp8::e4m3>(x, quantizer, matrix.supplied.inverse)
                                           : convert_group<Fp8::e5m2>(x, quantizer, matrix.supplied.inverse);
    return;
  }
  std::uint32_t pairs[kGroup / 2] = {};
  for (int i = 0; i < kGroup; ++i) {
    const std::uint32_t code =
        quantizer.trace(x[i], x[i] * matrix.supplied.inverse, matrix.supplied.value).encoded.code;
    pairs[i / 2] |= (quantizer.stored_code(code) & 0xFFFF) << 16 * (i % 2);
  }
  if (quantizer.code_bytes() == 1) {
    constexpr unsigned kEvenBytes = 0x6420;
    *narrow = {__byte_perm(pairs[0], pairs[1], kEvenBytes), __byte_perm(pairs[2], pairs[3], kEvenBytes)};
  } else {
    static_cast<uint4*>(plan.codes)[group] = {pairs[0], pairs[1], pairs[2], pairs[3]};
  }
}

__device__ void xor_into_tile(const FlexPlan& plan, std::uint32_t index, std::uint32_t bits) {
  if (bits != 0) atomicXor(&plan.tiles[plan.by_tile(index).quotient], bits);
}

/// Joins as many elements as are sure to share a tile before each atomic.
__device__ void xor_group(const Floats& x, std::uint32_t group, const FlexPlan& plan) {
  if (plan.by_tile.divisor % kGroup != 0) {
    for (int i = 0; i < kGroup; ++i) xor_into_tile(plan, group * kGroup + i, to_bits(x[i]));
    return;
  }
  std::uint32_t bits = 0;
  for (const float value : x) bits ^= to_bits(value);
  if (plan.by_tile.divisor % (kGroup * kWarpSize) == 0) {
    bits = warp_xor(bits);
    if (lane_index() != 0) return;
  }
  xor_into_tile(plan, group * kGroup, bits);
}

template <class T>
__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    flex_kernel(const __grid_constant__ ScaledMatrix matrix, const __grid_constant__ FlexPlan plan) {
  const T* data = static_cast<const T*>(matrix.data);
  std::uint32_t absmax = 0;
  for_each_group(data, matrix.size, [&](Floats& x, std::uint32_t group, bool valid) {
    if (valid && plan.codes) store_group(x, group, matrix, plan);
    if (valid && plan.mask) {
      const Count bytes = __ldg(reinterpret_cast<const Count*>(plan.mask) + group);
      for (int i = 0; i < kGroup; ++i) x[i] = (bytes >> 8 * i & 0xFF) != 0 ? x[i] : 0;
    }
    absmax = max(absmax, largest_magnitude(x));
    if (plan.tiles) xor_group(x, group, plan);
  });
  for_each_leftover(matrix.size, [&](std::uint32_t index) {
    const float x = to_float(data[index]);
    if (plan.codes)
      store_code(matrix.quantizer, plan.codes, index, matrix.quantizer(x, matrix.supplied).encoded.code);
    if (plan.mask && plan.mask[index] == 0) return;
    absmax = max(absmax, magnitude_bits(x));
    if (plan.tiles) xor_into_tile(plan, index, to_bits(x));
  });
  absmax = warp_max(absmax);
  if (lane_index() == 0) atomicMax(plan.absmax, absmax);
}

__global__ void sum_tiles_kernel(const std::uint32_t* tiles, std::int64_t count, std::uint32_t* checksum) {
  std::uint32_t sum = 0;
  for (std::int64_t tile = thread_index(); tile < count; tile += grid_size()) sum += tiles[tile];
  sum = warp_sum(sum);
  if (lane_index() == 0) atomicAdd(checksum, sum);
}

}  // namespace

FlexResult CudaBackend::float_to_flex(const Matrix& x, const Quantizer& quantizer,
                                      const FlexRequest& request) {
  validate(x, quantizer, request);
  const std::int64_t tile = min_value(request.tile, Matrix::kMaxElements);
  const std::int64_t tiles = tile > 0 ? ceil_div(x.size(), tile) : 0;
  const Buffer codes = device_->allocate(request.write_codes ? x.size() * quantizer.code_bytes() : 0);
  // The abs-max, the checksum and then the tiles, cleared together.
  const Buffer scratch = device_->zeroed((2 + tiles) * sizeof(std::uint32_t));
  std::uint32_t* words = pointer<std::uint32_t>(scratch);
  const FlexPlan plan{fp8_conversion(quantizer),
                      FastDivmod(max_value<std::int64_t>(tile, 1)),
                      request.mask ? pointer<std::uint8_t>(*request.mask) : nullptr,
                      pointer<void>(codes),
                      tiles > 0 ? words + 2 : nullptr,
                      words};
  with_float_type(x.type, [&]<class T>(T) {
    launch(*device_, flex_kernel<T>, stream_grid(*device_, x.size()), kStreamThreads,
           ScaledMatrix(x, quantizer, {}), plan);
  });
  launch(*device_, sum_tiles_kernel, grid_for(*device_, tiles, kThreads, 2), kThreads, plan.tiles, tiles,
         words + 1);
  std::uint32_t results[2];
  download(scratch, 0, std::as_writable_bytes(std::span(results)));
  return {codes, results[1], canonical(from_bits(results[0]))};
}

}  // namespace lanescope::gpu
