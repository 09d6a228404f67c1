#include "gpu/cells.cuh"
#include "gpu/histogram.cuh"
#include "gpu/scaled_matrix.cuh"

namespace lanescope::gpu {
namespace {

struct Prober {
  Prober(const Matrix& x, const Quantizer& quantizer, const Buffer& maxima, const Probe& what)
      : matrix(x, quantizer, maxima),
        probe(what),
        is_short(what.has_fast_path(quantizer)),
        ceiling(quantizer.ceiling()) {}

  ScaledMatrix matrix;
  Probe probe;
  bool is_short;
  float ceiling;

  /// Calls `take` with the readings of a run's elements.
  template <int Width, class Take>
  __device__ void read(Run run, const float (&x)[Width], Take take) const {
    const Quantizer& quantizer = matrix.quantizer;
    const Scale scale = matrix.scale_at(run.first);
    const bool one_scale = Width == 1 || matrix.row_groups_share_scales();
    if (is_short && one_scale && run.count == Width) {
      float scaled[Width];
      if (quantizer.divides()) {
        for (int i = 0; i < Width; ++i) scaled[i] = x[i] / scale.value;
      } else {
        for (int i = 0; i < Width; ++i) scaled[i] = x[i] * scale.inverse;
      }
      Probe::Reading readings[Width];
      float sum = 0;
      for (int i = 0; i < Width; ++i) {
        readings[i] = Probe::read_fast(quantizer, x[i], scaled[i], scale.value, ceiling);
        sum += readings[i].value;
      }
      if (is_finite(sum)) return take(readings);
    }
#pragma unroll 1
    for (std::uint32_t index = run.first; index < run.first + run.count; ++index) {
      const Scale own = one_scale ? scale : matrix.scale_at(index);
      const Probe::Reading reading[] = {probe.read(quantizer(matrix[index], own), own.value)};
      take(reading);
    }
  }
};

/// The matrix as one of `Width` times fewer columns, each the merge of its elements.
template <int Width>
struct ProbedCells {
  using Value = Count;
  Prober prober;

  __device__ Value operator()(std::int64_t row, std::int64_t column) const {
    float x[Width];
    const Run run = prober.matrix.load(row, column, x);
    Value value = 0;
    prober.read(run, x, [&](const auto& readings) {
      const auto merge_all = [&](const Probe& probe) {
        for (const Probe::Reading& reading : readings) value = probe.merged(value, probe.key(reading));
      };
      // The usual merge is spelled as a constant, so that its loop has no branch.
      prober.probe.merge == Probe::Merge::peak ? merge_all(Probe{}) : merge_all(prober.probe);
    });
    return value;
  }

  __device__ Value merged(Value a, Value b) const { return prober.probe.merged(a, b); }

  __device__ void merge_into(Value* cell, Value value) const {
    if (prober.probe.merge == Probe::Merge::energy) {
      atomicAdd(cell, value);
    } else {
      atomicMax(cell, value);
    }
  }
};

__global__ void __launch_bounds__(kStreamThreads, kStreamBlocks)
    histogram_kernel(const __grid_constant__ Prober prober, Count* totals) {
  __shared__ LaneHistogram bins;
  bins.clear();
  prober.matrix.for_each_row_group([&](const Floats& x, Run run) {
    prober.read(run, x, [&](const auto& readings) {
      for (const Probe::Reading& reading : readings) bins.add(prober.probe.bin(reading));
    });
  });
  bins.add_to(totals);
}

}  // namespace

std::vector<std::uint64_t> CudaBackend::probe_cells(const Matrix& x, const Quantizer& quantizer,
                                                    const Buffer* maxima, const Probe& probe,
                                                    const SamplingGrid& window) {
  validate(window);
  validate(x, quantizer, maxima);
  const Buffer table = maxima_for(x, quantizer, maxima);
  const Prober prober(x, quantizer, table, probe);
  if ((window.first_column | window.column_step) % kGroup != 0)
    return download_vector<std::uint64_t>(
        merge_cells(*device_, ProbedCells<1>{prober}, x.rows, x.columns, window));
  SamplingGrid groups = window;
  groups.first_column /= kGroup;
  groups.column_step /= kGroup;
  return download_vector<std::uint64_t>(
      merge_cells(*device_, ProbedCells<kGroup>{prober}, x.rows, ceil_div(x.columns, kGroup), groups));
}

std::vector<std::int64_t> CudaBackend::probe_histogram(const Matrix& x, const Quantizer& quantizer,
                                                       const Buffer* maxima, const Probe& probe) {
  validate(x, quantizer, maxima);
  const Buffer table = maxima_for(x, quantizer, maxima);
  const Buffer totals = device_->zeroed(LaneHistogram::kBins * sizeof(Count));
  // Under one scale the rows mean nothing, and a single one keeps the loads aligned.
  const Matrix shape = quantizer.rule == ScaleRule::per_tensor ? Matrix{x.data, x.type, 1, x.size()} : x;
  launch(*device_, histogram_kernel, stream_grid(*device_, x.size()), kStreamThreads,
         Prober(shape, quantizer, table, probe), pointer<Count>(totals));
  std::vector<std::int64_t> histogram = download_vector<std::int64_t>(totals);
  histogram.resize(Probe::kBins);
  return histogram;
}

}  // namespace lanescope::gpu
