#include <algorithm>
#include <numeric>

#include "gpu/fp8.cuh"
#include "gpu/groups.cuh"
#include "gpu/histogram.cuh"
#include "gpu/scaled_matrix.cuh"

// One pass gives the whole report. An ordinary group takes a short path that sums in float32; one with
// anything non-finite, or whose squares would leave float32's range, is traced element by element.

namespace lanescope::gpu {
namespace {

enum class ScaleSource : std::uint8_t {
  supplied,
  shuffled,       ///< A block is a few neighbouring lanes' groups, so its maximum needs no earlier pass.
  per_group,      ///< From the table of maxima.
  per_row_group,  ///< The same, where rows or blocks are not whole groups.
};

struct ReportPlan {
  ScaleSource source = ScaleSource::supplied;
  Fp8 conversion = Fp8::none;
  // The quantizer's answers, worked out once.
  bool divides = false;
  bool saturates = true;
  float ceiling = 0;
};

/// What the grid gathers. Each block keeps its own sums, which the host adds in order.
struct Gathered {
  static constexpr int kMaxBlocks = 512;

  Count codes[LaneHistogram::kBins];
  std::uint32_t nonfinite;
  std::uint32_t clipped;
  std::uint32_t zeros;
  std::uint32_t absmax;
  std::uint32_t max_error;
  struct {
    double signal;
    double noise;
  } blocks[kMaxBlocks];
};

/// One thread's part of the report.
struct ErrorAccumulator {
  double signal = 0;
  double noise = 0;
  std::uint32_t nonfinite = 0;
  std::uint32_t clipped = 0;
  /// Measured inputs that are zero. Every other element with the code of zero was flushed.
  std::uint32_t zeros = 0;
  std::uint32_t absmax = 0;
  std::uint32_t max_error = 0;

  __device__ void add(const Quantizer& quantizer, float x, Scale scale, LaneHistogram& codes) {
    const ElementTrace step = quantizer(x, scale);
    nonfinite += !is_finite(x);
    clipped += step.clipped;
    if (is_finite(x)) absmax = max(absmax, magnitude_bits(x));
    if (!step.measured()) return;
    zeros += x == 0;
    signal += static_cast<double>(x) * x;
    noise += static_cast<double>(step.error) * step.error;
    max_error = max(max_error, magnitude_bits(step.error));
    codes.add(quantizer.code_bin(step.encoded.code));
  }

  __device__ void add_to(Gathered& out) const {
    __shared__ ErrorAccumulator warps[kStreamThreads / kWarpSize];
    const ErrorAccumulator own = of_warp();
    if (lane_index() == 0) warps[threadIdx.x / kWarpSize] = own;
    __syncthreads();
    if (threadIdx.x >= kWarpSize) return;
    const ErrorAccumulator block =
        (threadIdx.x < kStreamThreads / kWarpSize ? warps[threadIdx.x] : ErrorAccumulator{}).of_warp();
    if (threadIdx.x != 0) return;
    out.blocks[blockIdx.x] = {block.signal, block.noise};
    atomicAdd(&out.nonfinite, block.nonfinite);
    atomicAdd(&out.clipped, block.clipped);
    atomicAdd(&out.zeros, block.zeros);
    atomicMax(&out.absmax, block.absmax);
    atomicMax(&out.max_error, block.max_error);
  }

  __device__ ErrorAccumulator of_warp() const {
    return {warp_sum(signal), warp_sum(noise),  warp_sum(nonfinite), warp_sum(clipped),
            warp_sum(zeros),  warp_max(absmax), warp_max(max_error)};
  }
};

/// The rounded values of a group, up to their signs, and the bins of their codes.
struct RoundedGroup {
  Floats value;
  std::uint32_t bin[kGroup];

  template <Fp8 Format>
  __device__ void convert(const Floats& scaled) {
    for (int i = 0; i < kGroup; i += 2) {
      const std::uint16_t codes = encode_pair<Format>(scaled[i], scaled[i + 1]);
      const float2 pair = decode_pair<Format>(codes);
      value[i] = pair.x, value[i + 1] = pair.y;
      bin[i] = __byte_perm(codes, 0, 0x4440), bin[i + 1] = __byte_perm(codes, 0, 0x4441);
    }
  }

  __device__ void round(const Floats& scaled, const Quantizer& quantizer, float ceiling) {
    for (int i = 0; i < kGroup; ++i) {
      const Encoded rounded = quantizer.cast.round_capped(scaled[i], ceiling);
      value[i] = rounded.value, bin[i] = rounded.code;
    }
    if (quantizer.code_bytes() == 1) return;
    for (std::uint32_t& code : bin) code = quantizer.code_bin(code);
  }
};

/// Whether a sum of squares led by this magnitude keeps its precision in float32.
__device__ bool squares_safely(std::uint32_t magnitude) {
  constexpr std::uint32_t kSmallest = (127 - 50) << 23;
  return magnitude - 1 >= kSmallest;
}

/// The short path. Returns false, having added nothing, if the group is not ordinary.
__device__ bool add_group(const Floats& x, std::uint32_t amax, Scale scale, const Quantizer& quantizer,
                          const ReportPlan& plan, ErrorAccumulator& accumulator, LaneHistogram& codes) {
  Floats scaled;
  float scaled_amax = 0;
  if (plan.divides) {
    for (int i = 0; i < kGroup; ++i) scaled[i] = x[i] / scale.value;
    scaled_amax = from_bits(largest_magnitude(scaled));
  } else {
    for (int i = 0; i < kGroup; ++i) scaled[i] = x[i] * scale.inverse;
    scaled_amax = from_bits(amax) * scale.inverse;
  }
  // Counting in floats takes fewer instructions.
  float clipped = 0;
  if (scaled_amax >= from_bits(quantizer.clipped_from)) {
    if (!plan.saturates) return false;
    for (const float value : scaled)
      clipped += fabsf(value) >= from_bits(quantizer.clipped_from) ? 1.0F : 0.0F;
  }

  RoundedGroup rounded;
  if (kHasFp8 && plan.conversion == Fp8::e4m3) {
    rounded.convert<Fp8::e4m3>(scaled);
  } else if (kHasFp8 && plan.conversion != Fp8::none) {
    rounded.convert<Fp8::e5m2>(scaled);
  } else {
    rounded.round(scaled, quantizer, plan.ceiling);
  }

  float signal = 0;
  float noise = 0;
  float max_error = 0;
  float zeros = 0;
  for (int i = 0; i < kGroup; ++i) {
    const float error = fabsf(rounded.value[i]) * scale.value - fabsf(x[i]);
    signal = fmaf(x[i], x[i], signal);
    noise = fmaf(error, error, noise);
    max_error = fmaxf(max_error, fabsf(error));
    zeros += x[i] == 0 ? 1.0F : 0.0F;
  }
  if (!is_finite(signal + noise) || !squares_safely(amax) || !squares_safely(to_bits(max_error)))
    return false;

  accumulator.signal += signal;
  accumulator.noise += noise;
  accumulator.clipped += static_cast<std::uint32_t>(clipped);
  accumulator.zeros += static_cast<std::uint32_t>(zeros);
  accumulator.absmax = max(accumulator.absmax, amax);
  accumulator.max_error = max(accumulator.max_error, to_bits(max_error));
  for (const std::uint32_t bin : rounded.bin) codes.add(bin);
  return true;
}

__device__ Scale shuffled_scale(const Floats& x, std::uint32_t amax, const Quantizer& quantizer) {
  amax = group_amax(x, amax, quantizer);
  const int lanes = static_cast<int>(quantizer.block_columns) / kGroup;
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= lanes) break;
    amax = max(amax, __shfl_xor_sync(kAllLanes, amax, distance));
  }
  return quantizer.scale_for(amax);
}

/// The most used recipes get kernels in which their choices are constants. The code is the same.
enum class Path : std::uint8_t { general, tensor_fp8, mx };

Path path_for(const Quantizer& quantizer, const ReportPlan& plan) {
  if (plan.source == ScaleSource::supplied && plan.conversion != Fp8::none) return Path::tensor_fp8;
  const bool plain_cast =
      quantizer.cast.keep == ~kSignBit && quantizer.cast.ties_away == 0 && quantizer.code_bytes() == 1;
  const bool mx = quantizer.is_mx() && quantizer.block_columns == 32 && plan.source == ScaleSource::shuffled;
  return mx && plain_cast && plan.saturates ? Path::mx : Path::general;
}

/// Tells the compiler what `path_for` found.
template <Path Known>
__device__ void assume(Quantizer& quantizer, ReportPlan& plan) {
  if constexpr (Known == Path::tensor_fp8) {
    quantizer.rule = ScaleRule::per_tensor;
    plan = {ScaleSource::supplied, plan.conversion == Fp8::e4m3 ? Fp8::e4m3 : Fp8::e5m2, false, true,
            plan.ceiling};
  } else if constexpr (Known == Path::mx) {
    __builtin_assume(quantizer.rule >= ScaleRule::mx_floor);
    __builtin_assume(quantizer.cast.format.exponent_bits + quantizer.cast.format.mantissa_bits < 8);
    quantizer.block_columns = 32;
    quantizer.cast.keep = ~0U;
    quantizer.cast.ties_away = 0;
    plan = {ScaleSource::shuffled, plan.conversion, false, true, plan.ceiling};
  }
}

template <class T, Path Known>
__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    report_kernel(const __grid_constant__ ScaledMatrix matrix, ReportPlan plan, Gathered* out) {
  __shared__ LaneHistogram codes;
  codes.clear();
  Quantizer quantizer = matrix.quantizer;
  assume<Known>(quantizer, plan);
  const T* data = static_cast<const T*>(matrix.data);
  ErrorAccumulator accumulator;
  for_each_group(data, matrix.size, [&](const Floats& x, std::uint32_t group, bool valid) {
    const std::uint32_t amax = largest_magnitude(x);
    Scale scale = matrix.supplied;
    if (plan.source == ScaleSource::shuffled) scale = shuffled_scale(x, amax, quantizer);
    if (!valid) return;
    if (plan.source == ScaleSource::per_group) scale = matrix.scale_at(group * kGroup);
    if (add_group(x, amax, scale, quantizer, plan, accumulator, codes)) return;
#pragma unroll 1
    for (std::uint32_t index = group * kGroup; index < (group + 1) * kGroup; ++index) {
      accumulator.add(quantizer, to_float(data[index]), scale, codes);
    }
  });
  for_each_leftover(matrix.size, [&](std::uint32_t index) {
    accumulator.add(quantizer, to_float(data[index]), matrix.scale_at(index), codes);
  });
  codes.add_to(out->codes);
  accumulator.add_to(*out);
}

__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    ragged_report_kernel(const __grid_constant__ ScaledMatrix matrix, ReportPlan plan, Gathered* out) {
  __shared__ LaneHistogram codes;
  codes.clear();
  ErrorAccumulator accumulator;
  matrix.for_each_row_group([&](const Floats& x, Run run) {
    if (run.count == kGroup && matrix.row_groups_share_scales() &&
        add_group(x, largest_magnitude(x), matrix.scale_at(run.first), matrix.quantizer, plan, accumulator,
                  codes))
      return;
#pragma unroll 1
    for (std::uint32_t index = run.first; index < run.first + run.count; ++index)
      accumulator.add(matrix.quantizer, matrix[index], matrix.scale_at(index), codes);
  });
  codes.add_to(out->codes);
  accumulator.add_to(*out);
}

ScaleSource scale_source(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  if (quantizer.rule == ScaleRule::per_tensor) return ScaleSource::supplied;
  const std::int64_t width = quantizer.block_columns;
  if (!groups_share_scales(x, quantizer)) return ScaleSource::per_row_group;
  const bool within_warp =
      quantizer.block_rows == 1 && x.columns % width == 0 && kGroup * kWarpSize % width == 0;
  return within_warp && !maxima ? ScaleSource::shuffled : ScaleSource::per_group;
}

}  // namespace

ErrorReport CudaBackend::error_report(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) {
  validate(x, quantizer, maxima);
  const ReportPlan plan{scale_source(x, quantizer, maxima), fp8_conversion(quantizer), quantizer.divides(),
                        quantizer.saturates(), quantizer.ceiling()};
  const Buffer table = plan.source == ScaleSource::shuffled ? Buffer{} : maxima_for(x, quantizer, maxima);
  const Buffer result = device_->zeroed(sizeof(Gathered));
  const std::int64_t blocks = min_value<std::int64_t>(stream_grid(*device_, x.size()), Gathered::kMaxBlocks);
  with_float_type(x.type, [&]<class T>(T) {
    const Path path = path_for(quantizer, plan);
    const auto kernel = plan.source == ScaleSource::per_row_group ? ragged_report_kernel
                        : path == Path::tensor_fp8                ? report_kernel<T, Path::tensor_fp8>
                        : path == Path::mx                        ? report_kernel<T, Path::mx>
                                                                  : report_kernel<T, Path::general>;
    launch(*device_, kernel, blocks, kStreamThreads, ScaledMatrix(x, quantizer, table), plan,
           pointer<Gathered>(result));
  });
  const Gathered gathered = download_vector<Gathered>(result)[0];

  ErrorReport report;
  report.count = x.size();
  report.nonfinite = gathered.nonfinite;
  report.clipped = gathered.clipped;
  report.absmax = from_bits(gathered.absmax);
  report.max_abs_error = from_bits(gathered.max_error);
  for (const auto& block : gathered.blocks) {
    report.signal += block.signal;
    report.noise += block.noise;
  }
  std::copy(std::begin(gathered.codes), std::end(gathered.codes), report.codes.begin());
  report.classify_zeros(quantizer, gathered.zeros);
  report.nan_output_count =
      report.count - report.nonfinite - std::reduce(report.codes.begin(), report.codes.end());
  return report;
}

}  // namespace lanescope::gpu
