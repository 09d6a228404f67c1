#include "gpu/launch.cuh"

namespace lanescope::gpu {
namespace {

__global__ void offsets_kernel(const __grid_constant__ FlatLayout layout, SamplingGrid window,
                               FastDivmod by_columns, std::int64_t* out) {
  const std::int64_t cell = thread_index();
  if (cell >= window.cells()) return;
  const auto [row, column] = by_columns(static_cast<std::uint32_t>(cell));
  out[cell] = layout(window.get_row_range(row).begin, window.get_column_range(column).begin);
}

}  // namespace

void CudaBackend::layout_offsets(const FlatLayout& layout, const SamplingGrid& window,
                                 std::span<std::int64_t> out) {
  validate(window, out);
  if (out.empty()) return;
  const Buffer offsets = device_->allocate(out.size_bytes());
  launch(*device_, offsets_kernel, ceil_div(window.cells(), kThreads), kThreads, layout, window,
         FastDivmod(window.columns), pointer<std::int64_t>(offsets));
  download(offsets, 0, std::as_writable_bytes(out));
}

}  // namespace lanescope::gpu
