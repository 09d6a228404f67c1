#pragma once

#include "gpu/launch.cuh"

// Merging the elements of each cell of a window, for cells of any size. A thread merges a slice of one
// column, neighbours in the same cell join by shuffles, and one atomic for each run updates the cell.

namespace lanescope::gpu {

struct CellPlan {
  SamplingGrid window;
  /// The part of the data that the window covers.
  IndexRange rows;
  IndexRange columns;
  std::int64_t first_cell_row = 0;
  IndexDivmod by_columns;
  IndexDivmod by_slices;
  IndexDivmod by_column_step;
  std::int64_t items = 0;
  int slice_rows = 64;
};

template <class Source>
__global__ void __launch_bounds__(kThreads)
    merge_cells_kernel(const __grid_constant__ Source source, const __grid_constant__ CellPlan plan,
                       typename Source::Value* cells) {
  using Value = typename Source::Value;
  const SamplingGrid& window = plan.window;
  for (std::int64_t item = thread_index(); item - lane_index() < plan.items; item += grid_size()) {
    const auto [strip, position] = plan.by_columns(item);
    const auto [cell_row, slice] = plan.by_slices(strip);
    const std::int64_t column = plan.columns.begin + position;
    const auto [cell_column, inside] = plan.by_column_step(column - window.first_column);
    const bool valid = item < plan.items;

    Value value = 0;
    if (valid) {
      const IndexRange rows = window.get_row_range(plan.first_cell_row + cell_row).within(plan.rows.end);
      const std::int64_t begin = rows.begin + slice * plan.slice_rows;
      const std::int64_t end = min_value(begin + plan.slice_rows, rows.end);
      for (std::int64_t row = begin; row < end; ++row) value = source.merged(value, source(row, column));
    }
    const int run = min_value<std::int64_t>(min_value(window.column_step - inside, plan.columns.end - column),
                                            kWarpSize - lane_index());
    for (int distance = 1; distance < kWarpSize && distance < window.column_step; distance *= 2) {
      const Value other = __shfl_down_sync(kAllLanes, value, distance);
      if (distance < run) value = source.merged(value, other);
    }
    if (valid && value != 0 && (lane_index() == 0 || inside == 0 || position == 0)) {
      source.merge_into(&cells[(plan.first_cell_row + cell_row) * window.columns + cell_column], value);
    }
  }
}

/// Starts the merge over data of `rows` x `columns`. The source gives an unsigned `Value` for each
/// (row, column), `merged` for two of them with 0 as its identity, and `merge_into` as the same atomically.
template <class Source>
Buffer merge_cells(Device& device, const Source& source, std::int64_t rows, std::int64_t columns,
                   const SamplingGrid& window) {
  using Value = typename Source::Value;
  Buffer cells = device.zeroed(window.cells() * sizeof(Value));
  CellPlan plan{window, window.all_rows().within(rows), window.all_columns().within(columns)};
  if (plan.rows.size() == 0 || plan.columns.size() == 0) return cells;
  plan.first_cell_row = (plan.rows.begin - window.first_row) / window.row_step;
  const std::int64_t cell_rows =
      ceil_div(plan.rows.end - window.first_row, window.row_step) - plan.first_cell_row;
  // Shorter slices give a small matrix enough threads to fill the GPU.
  const std::int64_t threads = std::int64_t{device.multiprocessors()} * 4096;
  while (plan.slice_rows > 4 && plan.rows.size() * plan.columns.size() < threads * plan.slice_rows)
    plan.slice_rows /= 2;
  const std::int64_t slices = ceil_div(min_value(window.row_step, plan.rows.size()), plan.slice_rows);
  plan.by_columns = IndexDivmod(plan.columns.size());
  plan.by_slices = IndexDivmod(slices);
  plan.by_column_step = IndexDivmod(window.column_step);
  plan.items = cell_rows * slices * plan.columns.size();
  launch(device, merge_cells_kernel<Source>, grid_for(device, plan.items, kThreads, 64), kThreads, source,
         plan, pointer<Value>(cells));
  return cells;
}

}  // namespace lanescope::gpu
