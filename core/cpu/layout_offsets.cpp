#include "core/base/parallel.hpp"
#include "core/base/simd.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/implementation.hpp"

namespace lanescope::cpu {
namespace {

/// Offsets pass through every stage in runs that stay in the first-level cache.
constexpr std::int64_t kRun = 1024;

void apply_stage(const FlatLayout& layout, const FlatLayout::Stage stage, std::int64_t* offsets,
                 std::int64_t count) {
  if (stage.outer.begin == stage.outer.end) {
    for (std::int64_t i = 0; i < count; ++i) offsets[i] = stage.swizzle(offsets[i] + stage.offset);
  } else {
    for (std::int64_t i = 0; i < count; ++i) offsets[i] = layout.apply(stage, offsets[i]);
  }
}

}  // namespace

// Before its stages a layout is a row's offset plus a column's, so only rows + columns need division.
void CpuBackend::layout_offsets(const FlatLayout& layout, const SamplingGrid& window,
                                std::span<std::int64_t> out) {
  validate(window, out);
  if (out.empty()) return;
  std::vector<std::int64_t> column_offsets(window.columns);
  parallel_for(window.columns, kChunk, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t c = begin; c < end; ++c)
      column_offsets[c] = layout.apply(layout.column_modes, window.get_column_range(c).begin);
  });
  parallel_for(window.cells(), kChunk, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&] {
      for (std::int64_t cell = begin; cell < end;) {
        const std::int64_t column = cell % window.columns;
        const std::int64_t count = min_value(min_value(end - cell, window.columns - column), kRun);
        const std::int64_t row_offset =
            layout.base + layout.apply(layout.row_modes, window.get_row_range(cell / window.columns).begin);
        std::int64_t* offsets = &out[cell];
        for (std::int64_t i = 0; i < count; ++i) offsets[i] = row_offset + column_offsets[column + i];
        for (int stage = 0; stage < layout.stage_count; ++stage)
          apply_stage(layout, layout.stages[stage], offsets, count);
        cell += count;
      }
    });
  });
}

}  // namespace lanescope::cpu
