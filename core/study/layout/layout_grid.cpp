#include "core/study/layout/layout_grid.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/layout/facts.hpp"

namespace lanescope {
namespace {

/// The sizes of the nested tiles of a mode, innermost first.
std::vector<std::int64_t> tile_sizes(const Layout& mode) {
  std::vector<std::int64_t> sizes;
  std::int64_t size = 1;
  for (const Mode& leaf : mode.leaves()) {
    size *= leaf.extent;
    if (leaf.extent > 1 && size < mode.size()) sizes.push_back(size);
  }
  return sizes;
}

void add_swizzle_rows(Inspection& inspection, const Swizzle& swizzle, std::int64_t input, int width) {
  const std::int64_t output = swizzle(input);
  const BitRow::Field source{swizzle.source_mask(), get_categorical_color(0)};
  const BitRow::Field target{swizzle.target_mask(), get_categorical_color(1)};
  const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  inspection.bit_rows.push_back({"before", bits(input), width, {source, target}, std::to_string(input)});
  inspection.bit_rows.push_back(
      {"xor",
       bits(input ^ output),
       width,
       {{target.mask, source.color}},
       fmt::format("source bits {} {}", swizzle.shift() > 0 ? ">>" : "<<", std::abs(swizzle.shift()))});
  inspection.bit_rows.push_back({"after", bits(output), width, {source, target}, std::to_string(output)});
}

}  // namespace

LayoutGrid::LayoutGrid(const ComposedLayout& layout, int row_mode, int column_mode, std::int64_t slice)
    : plane_{layout} {
  const int rank = layout.rank();
  if (rank <= 1) {
    plane_.column_modes = layout.inner();
    return;
  }
  const bool valid = std::min(row_mode, column_mode) >= 0 && std::max(row_mode, column_mode) < rank &&
                     row_mode != column_mode;
  row_mode_ = valid ? row_mode : 0;
  column_mode_ = valid ? column_mode : 1;
  plane_.row_modes = layout.inner()[row_mode_];
  plane_.column_modes = layout.inner()[column_mode_];
  slice = std::clamp<std::int64_t>(slice, 0, slices() - 1);
  std::int64_t step = 1;
  for (int mode = 0; mode < rank; ++mode) {
    const std::int64_t size = layout.shape()[mode].product();
    if (mode == row_mode_ || mode == column_mode_) {
      (mode == row_mode_ ? row_step_ : column_step_) = step;
    } else {
      base_ += slice % size * step;
      slice /= size;
    }
    step *= size;
  }
  plane_.base = layout.inner()(base_);
}

void LayoutGrid::link(std::vector<Cell>& cells, int pane, std::int64_t index) const {
  const Cell cell{pane, index / row_step_ % plane_.row_modes.size(),
                  index / column_step_ % plane_.column_modes.size()};
  if (index >= 0 && index_at(cell.row, cell.column) == index) cells.push_back(cell);
}

std::shared_ptr<GridPane> LayoutGrid::blank_pane(std::string title) const {
  auto pane = std::make_shared<GridPane>();
  pane->title = std::move(title);
  pane->subtitle = to_string(layout());
  pane->rows = plane_.row_modes.size();
  pane->columns = plane_.column_modes.size();
  pane->row_tiles = tile_sizes(plane_.row_modes);
  pane->column_tiles = tile_sizes(plane_.column_modes);
  if (row_mode_ >= 0) pane->row_axis = fmt::format("mode {}", row_mode_);
  pane->column_axis = fmt::format("mode {}", column_mode_);
  if (slices() > 1)
    pane->column_axis += fmt::format("   from {}", format_coordinate(base_, layout().shape()));
  return pane;
}

OffsetColors::OffsetColors(Coloring by, ElementType element, const ComposedLayout& layout)
    : coloring(by == Coloring::thread || by == Coloring::warp ? Coloring::bank : by), type(element) {
  const OffsetRange range =
      offset_range(layout).value_or(OffsetRange{layout.inner().min_offset(), layout.inner().max_offset()});
  minimum = range.minimum;
  maximum = range.maximum;
}

Color OffsetColors::operator()(std::int64_t offset) const {
  if (coloring == Coloring::bank) return get_shaded_categorical_color(bank(offset));
  if (coloring == Coloring::chunk) return get_categorical_color(bank(offset) / 4);
  const auto low = static_cast<double>(minimum);
  return sequential((static_cast<double>(offset) - low) / std::max(static_cast<double>(maximum) - low, 1.0));
}

Legend OffsetColors::legend() const {
  if (coloring == Coloring::bank)
    return {fmt::format("Bank ({})", type.name), make_color_strip(32, get_shaded_categorical_color), "0",
            "31"};
  if (coloring == Coloring::chunk)
    return {fmt::format("16-byte chunk ({})", type.name), make_color_strip(8, get_categorical_color), "0",
            "7"};
  return sequential_legend("Offset", std::to_string(minimum), std::to_string(maximum));
}

std::shared_ptr<GridPane> offset_pane(std::string title, const LayoutGrid& grid, const OffsetColors& colors) {
  auto pane = grid.blank_pane(std::move(title));
  pane->label_length = static_cast<int>(
      std::max(fmt::formatted_size("{}", colors.minimum), fmt::formatted_size("{}", colors.maximum)));
  pane->legend = [colors](const Theme&) { return colors.legend(); };
  pane->finest = 1.5;
  pane->source = [flat = grid.plane().flat(), colors](const CellRequest& request) {
    std::vector<std::int64_t> offsets(request.window.cells());
    request.backend.layout_offsets(flat, request.window, offsets);
    Cells cells{std::vector<Color>(offsets.size())};
    parallel_for(std::ssize(offsets), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
      std::transform(offsets.begin() + begin, offsets.begin() + end, cells.colors.begin() + begin, colors);
    });
    if (request.needs_labels) {
      for (const std::int64_t offset : offsets) cells.labels.push_back(std::to_string(offset));
    }
    return cells;
  };
  return pane;
}

Inspection inspect_element(const ComposedLayout& layout, std::int64_t index, const OffsetColors& colors) {
  const std::int64_t offset = layout(index);
  const std::string coordinate = format_coordinate(index, layout.shape());
  Inspection inspection{fmt::format("{} -> offset {}", coordinate, offset)};
  if (layout.shape().depth() > 1)
    inspection.lines.emplace_back("nested", to_string(idx2crd(index, layout.shape())));
  inspection.lines.emplace_back("1-D index", std::to_string(index));
  inspection.lines.emplace_back(
      "byte",
      fmt::format("{:.19g} ({})", static_cast<long double>(offset) * colors.type.bits / 8, colors.type.name));
  inspection.lines.emplace_back(
      "bank", fmt::format("{}, in 16-byte chunk {}", colors.bank(offset), colors.bank(offset) / 4));

  auto width = static_cast<int>(std::bit_width(
      static_cast<std::uint64_t>(std::max({colors.maximum, std::abs(offset), std::int64_t{1}}))));
  for (const Stage& stage : layout.stages()) {
    if (const Swizzle* swizzle = stage.swizzle())
      width = std::max(width, std::countr_zero(static_cast<std::uint64_t>(swizzle->size())));
  }
  std::int64_t value = layout.inner()(index);
  for (const Stage& stage : layout.stages()) {
    if (stage.swizzle() && stage.swizzle()->bits() > 0)
      add_swizzle_rows(inspection, *stage.swizzle(), value + stage.offset, width);
    value = stage(value);
  }
  if (inspection.bit_rows.empty())
    inspection.bit_rows.push_back({"offset", static_cast<std::uint64_t>(offset), width});
  return inspection;
}

}  // namespace lanescope
