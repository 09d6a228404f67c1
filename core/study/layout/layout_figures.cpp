#include "core/study/layout/layout_figures.hpp"

#include <algorithm>

#include "core/layout/facts.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kMaxLinks = 256;
/// Hovering an operand searches the result only up to this size.
constexpr std::int64_t kMaxSearched = 1 << 16;

/// Wide panes read best one above the other, and tall ones side by side.
void add_pair(Figure& figure, const std::shared_ptr<GridPane>& first,
              const std::shared_ptr<GridPane>& second) {
  figure.add(first);
  if (first->columns > 2 * first->rows) figure.add_row();
  figure.add(second);
}

std::vector<std::int64_t> found_at(const ComposedLayout& layout, std::int64_t offset) {
  return indices_at(layout, offset, kMaxLinks).value_or(std::vector<std::int64_t>());
}

/// The indices of the result that came from one index of an operand.
std::vector<std::int64_t> results_from(const Derivation::Input& input, std::int64_t index,
                                       const ComposedLayout& result) {
  if (!input.source_layout) return found_at(result, input.layout(index));
  if (input.source_layout->size() == result.size()) return found_at(*input.source_layout, index);
  std::vector<std::int64_t> found;
  for (std::int64_t i = 0; i < std::min(result.size(), kMaxSearched) && found.size() < kMaxLinks; ++i) {
    if ((*input.source_layout)(i) == index) found.push_back(i);
  }
  return found;
}

std::string format_nested(std::span<const CoordinateLayout::Component> parts, std::size_t depth,
                          std::int64_t index) {
  if (parts.front().path.size() <= depth) return std::to_string(parts.front().layout(index));
  std::vector<std::string> items;
  while (!parts.empty()) {
    const std::int64_t position = parts.front().path[depth];
    const auto count =
        std::ranges::count_if(parts, [&](const auto& part) { return part.path[depth] == position; });
    items.resize(std::max<std::size_t>(items.size(), std::min<std::int64_t>(position, Layout::kMaxLeaves)),
                 "0");
    items.push_back(format_nested(parts.first(count), depth + 1, index));
    parts = parts.subspan(count);
  }
  return fmt::format("({})", fmt::join(items, ","));
}

std::vector<std::string> bit_names(const BitGroups& groups, std::vector<std::int64_t>& group_indices) {
  std::vector<std::string> names;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (int bit = 0; bit < groups[group].second; ++bit)
      names.push_back(fmt::format("{}{}", groups[group].first, bit));
    group_indices.resize(names.size(), static_cast<std::int64_t>(group));
  }
  if (names.empty()) fail("a layout of one element has no bits to show");
  return names;
}

}  // namespace

Figure offsets_figure(const LayoutGrid& grid, const LayoutGrid& inner_grid, const OffsetColors& colors) {
  Figure figure;
  const ComposedLayout& layout = grid.layout();
  const bool swizzled = std::ranges::any_of(
      layout.stages(), [](const Stage& stage) { return stage.swizzle() && !stage.is_shift(); });
  if (swizzled) {
    add_pair(figure, offset_pane("Before the swizzle", inner_grid, colors),
             offset_pane("After the swizzle", grid, colors));
  } else {
    figure.add(offset_pane("Offsets", grid, colors));
  }
  figure.inspect = [grid, colors, last = figure.pane_count() - 1](const Cell& cell) {
    const std::int64_t index = grid.index_at(cell.row, cell.column);
    Inspection inspection = inspect_element(grid.layout(), index, colors);
    for (const std::int64_t alias : found_at(grid.layout(), grid.layout()(index)))
      grid.link(inspection.links, last, alias);
    grid.link(inspection.links, 0, index);
    return inspection;
  };
  return figure;
}

Figure operation_figure(const LayoutGrid& result, const Derivation& derivation, const OffsetColors& colors) {
  Figure figure;
  std::vector<LayoutGrid> grids;
  const bool is_inverse = derivation.operation.ends_with("inverse");
  const OffsetColors by_offset(Coloring::offset, colors.type,
                               is_inverse ? result.layout() : derivation.inputs[0].layout);
  OffsetColors shared = colors;
  shared.minimum = std::min(colors.minimum, by_offset.minimum);
  shared.maximum = std::max(colors.maximum, by_offset.maximum);
  for (const Derivation::Input& input : derivation.inputs) {
    grids.emplace_back(input.layout);
    // B's values are indices, not addresses, so banks mean nothing there.
    auto pane =
        offset_pane(input.label, grids.back(),
                    input.label == "A" ? shared : OffsetColors(Coloring::offset, colors.type, input.layout));
    pane->camera = static_cast<int>(grids.size());
    figure.add(pane, input.label == "A" ? 3 : 2);
  }
  // Wide layouts need a row of their own.
  const auto is_wide = [](const LayoutGrid& grid) {
    return grid.plane().column_modes.size() > 2 * grid.plane().row_modes.size();
  };
  if (grids.size() > 1 || is_wide(grids[0]) || is_wide(result)) figure.add_row(1.3);
  const int last = figure.add(offset_pane(derivation.operation, result, is_inverse ? by_offset : shared), 3);
  grids.push_back(result);
  figure.inspect = [grids, derivation, shared, last](const Cell& cell) {
    const ComposedLayout& layout = grids.back().layout();
    const std::int64_t index = grids[cell.pane].index_at(cell.row, cell.column);
    Inspection inspection = inspect_element(grids[cell.pane].layout(), index, shared);
    if (cell.pane != last) {
      for (const std::int64_t i : results_from(derivation.inputs[cell.pane], index, layout))
        grids.back().link(inspection.links, last, i);
      return inspection;
    }
    for (int pane = 0; pane < last; ++pane) {
      const Derivation::Input& input = derivation.inputs[pane];
      const auto sources = input.source_layout ? std::vector{(*input.source_layout)(index)}
                                               : found_at(input.layout, layout(index));
      for (const std::int64_t source : sources) grids[pane].link(inspection.links, pane, source);
      if (!sources.empty())
        inspection.lines.emplace_back("in " + input.label,
                                      format_coordinate(sources[0], input.layout.shape()));
    }
    return inspection;
  };
  return figure;
}

Figure memory_figure(const LayoutGrid& grid, const OffsetColors& colors) {
  const ComposedLayout& layout = grid.layout();
  const std::int64_t width = std::min(1024 / colors.type.bits, 128);
  const std::int64_t start = colors.minimum & -width;
  auto pane = std::make_shared<GridPane>();
  pane->title = "Memory";
  pane->subtitle = fmt::format("{} bytes a row", width * colors.type.bits / 8);
  pane->camera = 1;
  pane->rows = (colors.maximum - start) / width + 1;
  pane->columns = width;
  pane->row_axis = "offset";
  pane->column_axis = "offset in the row";
  pane->row_label = [=](std::int64_t row) { return std::to_string(start + row * width); };
  pane->label_lines = layout.rank() == 2 ? 2 : 1;
  pane->label_length = static_cast<int>(
      std::to_string(layout.rank() == 2
                         ? std::max(grid.plane().row_modes.size(), grid.plane().column_modes.size()) - 1
                         : layout.size() - 1)
          .size());
  pane->finest = 4;

  // The first two indices at an offset: from a table where that is small, and otherwise by search.
  using Holders = std::array<std::int64_t, 2>;
  auto table = std::make_shared<std::map<std::int64_t, Holders>>();
  const bool tabulated = layout.size() <= kMaxSearched;
  if (!tabulated && layout.has_outer_layout())
    fail("the memory view of a layout inside a layout is limited to {} elements",
         format_integer(kMaxSearched));
  for (std::int64_t index = 0; tabulated && index < layout.size(); ++index) {
    const auto [entry, is_new] = table->try_emplace(layout(index), Holders{index, -1});
    if (!is_new) entry->second[1] = index;
  }
  const auto holders = [=](std::int64_t row, std::int64_t column) -> Holders {
    const std::int64_t offset = start + row * width + column;
    if (tabulated) return table->contains(offset) ? table->at(offset) : Holders{-1, -1};
    std::vector<std::int64_t> found = indices_at(layout, offset, 2).value_or(std::vector<std::int64_t>());
    found.resize(2, -1);
    return {found[0], found[1]};
  };
  const std::int64_t first_size = layout.rank() > 1 ? layout.shape()[0].product() : 1;
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        const Holders found = holders(row, column);
        return found[0] < 0    ? theme.empty
               : found[1] >= 0 ? kFaultColor
                               : get_categorical_color(found[0] % first_size);
      },
      [=, two_lines = layout.rank() == 2](std::int64_t row, std::int64_t column) -> std::string {
        const std::int64_t index = holders(row, column)[0];
        return index < 0   ? ""
               : two_lines ? fmt::format("{}\n{}", index % first_size, index / first_size)
                           : std::to_string(index);
      });
  pane->legend = [](const Theme& theme) {
    return Legend{"Mode 0, modulo 8",
                  make_color_strip(8, get_categorical_color),
                  "0",
                  "7",
                  {{theme.empty, "hole"}, {kFaultColor, "alias"}}};
  };

  Figure figure;
  add_pair(figure, offset_pane("Offsets", grid, colors), pane);
  figure.inspect = [=](const Cell& cell) {
    const std::int64_t offset = cell.pane == 0 ? grid.layout()(grid.index_at(cell.row, cell.column))
                                               : start + cell.row * width + cell.column;
    const std::vector<std::int64_t> found = found_at(grid.layout(), offset);
    if (cell.pane == 1 && found.empty()) return Inspection{fmt::format("offset {} is a hole", offset)};
    Inspection inspection = inspect_element(
        grid.layout(), cell.pane == 0 ? grid.index_at(cell.row, cell.column) : found[0], colors);
    if (found.size() > 1)
      inspection.lines.emplace_back("aliases", fmt::format("{}{} coordinates", found.size(),
                                                           found.size() == kMaxLinks ? " or more" : ""));
    for (const std::int64_t index : found) grid.link(inspection.links, 0, index);
    inspection.links.push_back({1, (offset - start) / width, (offset - start) % width});
    return inspection;
  };
  return figure;
}

Figure comparison_figure(const LayoutGrid& a, const LayoutGrid& b, const OffsetColors& colors) {
  const auto differs = [a, b](std::int64_t index) {
    return index >= a.layout().size() || a.layout()(index) != b.layout()(index);
  };
  auto second = offset_pane("Compared with", b, OffsetColors(colors.coloring, colors.type, b.layout()));
  second->finest = 4;
  second->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        return differs(b.index_at(row, column)) ? kFaultColor : theme.empty;
      },
      [b](std::int64_t row, std::int64_t column) {
        return std::to_string(b.layout()(b.index_at(row, column)));
      });
  second->legend = [](const Theme& theme) {
    return Legend{
        "At the same 1-D index", {}, "", "", {{theme.empty, "same offset"}, {kFaultColor, "differs"}}};
  };
  Figure figure;
  add_pair(figure, offset_pane("Offsets", a, colors), second);
  figure.inspect = [=](const Cell& cell) {
    const LayoutGrid& here = cell.pane == 0 ? a : b;
    const LayoutGrid& there = cell.pane == 0 ? b : a;
    const std::int64_t index = here.index_at(cell.row, cell.column);
    Inspection inspection = inspect_element(here.layout(), index, colors);
    inspection.lines.emplace_back("the other", index < there.layout().size()
                                                   ? fmt::format("offset {}", there.layout()(index))
                                                   : "has no such index");
    there.link(inspection.links, 1 - cell.pane, index);
    return inspection;
  };
  return figure;
}

std::string coordinate_at(const CoordinateLayout& tensor, std::int64_t index) {
  return format_nested(tensor.components, 0, index);
}

Figure coordinate_figure(const CoordinateLayout& tensor, const LayoutGrid& grid) {
  auto pane = grid.blank_pane("Coordinates");
  pane->subtitle = tensor.text;
  pane->finest = 4;
  pane->label_length = static_cast<int>(coordinate_at(tensor, grid.layout().size() - 1).size());
  pane->source = sample_cells(
      [grid](std::int64_t row, std::int64_t column, const Theme&) {
        return get_categorical_color(grid.layout()(grid.index_at(row, column)));
      },
      [=](std::int64_t row, std::int64_t column) {
        return coordinate_at(tensor, grid.index_at(row, column));
      });
  pane->legend = [](const Theme&) {
    return Legend{"First entry, modulo 8", make_color_strip(8, get_categorical_color), "0", "7"};
  };
  Figure figure;
  figure.add(pane);
  figure.inspect = [=](const Cell& cell) {
    const std::int64_t index = grid.index_at(cell.row, cell.column);
    return Inspection{fmt::format("{} -> {}", format_coordinate(index, grid.layout().shape()),
                                  coordinate_at(tensor, index))};
  };
  return figure;
}

Figure bit_matrix_figure(const std::vector<std::int64_t>& images, const BitGroups& inputs,
                         const BitGroups& outputs) {
  std::vector<std::int64_t> input_group;
  std::vector<std::int64_t> output_group;
  const std::vector<std::string> input_names = bit_names(inputs, input_group);
  const std::vector<std::string> output_names = bit_names(outputs, output_group);
  const auto is_set = [images](std::int64_t row, std::int64_t column) {
    return (images[column] >> row & 1) != 0;
  };
  auto pane = std::make_shared<GridPane>();
  pane->title = "Bit matrix";
  pane->subtitle = "each output bit is the XOR of the input bits in its row";
  pane->rows = std::ssize(output_names);
  pane->columns = std::ssize(input_names);
  pane->row_axis = "output bit";
  pane->column_axis = "input bit";
  pane->row_label = [output_names](std::int64_t row) { return output_names[row]; };
  pane->column_label = [input_names](std::int64_t column) { return input_names[column]; };
  pane->label_length = 1;
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        return is_set(row, column) ? get_categorical_color(input_group[column]) : theme.empty;
      },
      [=](std::int64_t row, std::int64_t column) { return is_set(row, column) ? "1" : ""; });
  pane->legend = [inputs](const Theme&) {
    Legend legend{"Input"};
    for (const auto& group : inputs)
      legend.swatches.push_back(
          {get_categorical_color(std::ssize(legend.swatches)), group.first.substr(0, group.first.find('.'))});
    return legend;
  };
  Figure figure;
  figure.add(pane);
  figure.inspect = [=](const Cell& cell) {
    Inspection inspection;
    std::vector<std::string> terms;
    for (std::int64_t column = 0; column < std::ssize(input_names); ++column) {
      if (!is_set(cell.row, column)) continue;
      terms.push_back(input_names[column]);
      inspection.links.push_back({0, cell.row, column});
    }
    inspection.title = fmt::format("{} = {}", output_names[cell.row],
                                   terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " ^ ")));
    return inspection;
  };
  return figure;
}

}  // namespace lanescope
