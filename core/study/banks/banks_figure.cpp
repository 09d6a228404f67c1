#include "core/study/banks/banks_figure.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/base/containers.hpp"
#include "core/study/layout/layout_grid.hpp"

namespace lanescope {
namespace {

/// The least that is shown around an instruction's elements; views side by side share the columns.
constexpr std::int64_t kContextRows = 16;
constexpr std::int64_t kContextColumns = 64;

/// Where a lane's vector is served.
struct Service {
  int phase = 0;
  /// Within its phase, and within the instruction.
  int wavefront = 0;
  int overall = 0;
  /// The other lanes of its phase that need other words of its banks.
  std::vector<int> conflicting_lanes;
};

/// A pane whose cells belong to lanes. One selection marks a lane's cells in all such panes.
struct LanePane {
  std::shared_ptr<GridPane> grid;
  /// The first lane of each cell that has one, by row * columns + column.
  std::unordered_map<std::int64_t, int> owners;
  std::array<std::vector<Cell>, kWarpSize> cells;
  /// What else there is to say of a cell.
  std::function<Inspection(std::int64_t row, std::int64_t column)> describe;

  void give(int lane, std::int64_t row, std::int64_t column) {
    owners.try_emplace(row * grid->columns + column, lane);
    cells[lane].push_back({0, row, column});
  }
};

std::string format_decimal(std::int64_t number) { return std::to_string(number); }

/// Colours a pane's cells by their lane, which is -1 for none, and numbers the first cell of each lane.
template <class Paint>
void paint_by_lane(LanePane& pane, Paint paint) {
  const auto lanes = std::make_shared<const LanePane>(LanePane{nullptr, pane.owners, pane.cells});
  const auto owner = [lanes, columns = pane.grid->columns](std::int64_t row, std::int64_t column) {
    const auto found = lanes->owners.find(row * columns + column);
    return found == lanes->owners.end() ? -1 : found->second;
  };
  pane.grid->label_length = 2;
  pane.grid->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        return paint(owner(row, column), row, column, theme);
      },
      [=](std::int64_t row, std::int64_t column) {
        const int lane = owner(row, column);
        return lane >= 0 && lanes->cells[lane][0] == Cell{0, row, column} ? format_decimal(lane) : "";
      });
}

/// The aligned run of at least `context` coordinates that holds [low, high].
IndexRange around(std::int64_t low, std::int64_t high, std::int64_t context, std::int64_t extent) {
  return {low / context * context, std::min(ceil_div(high + 1, context) * context, extent)};
}

/// The panes of one view.
class WarpPanes {
 public:
  WarpPanes(WarpView warp_view, bool global, int phase) : view(std::move(warp_view)), global_(global) {
    if (view.addresses && !global) phases_ = compute_phases(view.instruction, *view.addresses);
    if (phase >= 0 && !phases_.empty()) only_ = std::min<int>(phase, static_cast<int>(phases_.size()) - 1);
    int before = 0;
    for (int number = 0; number < std::ssize(phases_); ++number) {
      if (only_ && number != only_) continue;
      for (const BankUse& use : phases_[number].uses) serve(number, use, before);
      before += phases_[number].wavefronts;
    }
    wavefronts_ = before;
  }

  LanePane tile_pane(std::int64_t context_columns) const;
  LanePane lanes_pane() const;
  LanePane wavefronts_pane() const;
  LanePane lines_pane() const;
  void describe_lane(Inspection& inspection, int lane) const;
  std::span<const int> get_conflicting_lanes(int lane) const {
    return services_[lane] ? services_[lane]->conflicting_lanes : std::span<const int>();
  }

  WarpView view;

 private:
  void serve(int phase, const BankUse& use, int before) {
    Service service{phase, use.wavefront, before + use.wavefront};
    for (const BankUse& other : phases_[phase].uses) {
      if (&other == &use || get_bank(other.address) != get_bank(use.address)) continue;
      append_range(service.conflicting_lanes, other.lanes);
    }
    for (const int lane : use.lanes) services_[lane] = service;
  }
  std::int64_t address(int lane) const { return (*view.addresses)[lane]; }
  int last_bank(int lane) const { return get_bank(address(lane) + view.instruction.bytes - 1); }
  LanePane banks_pane(std::int64_t rows, const std::function<std::int64_t(int lane)>& get_row) const;

  bool global_;
  std::vector<Phase> phases_;
  std::optional<int> only_;
  /// For the lanes that are shown.
  std::array<std::optional<Service>, kWarpSize> services_;
  int wavefronts_ = 0;
};

LanePane WarpPanes::tile_pane(std::int64_t context_columns) const {
  const std::shared_ptr<const Tile> tile = view.tile;
  // Mode 0 runs down and all others across, unless there is only one.
  const std::int64_t height = tile->extents.size() > 1 ? tile->extents[0] : 1;
  const std::int64_t width = tile->layout.size() / height;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  for (const auto& vector : view.elements) {
    for (const std::int32_t index : vector) {
      rows.push_back(index % height);
      columns.push_back(index / height);
    }
  }
  if (rows.empty()) rows = columns = {0};
  const IndexRange row_range = around(std::ranges::min(rows), std::ranges::max(rows), kContextRows, height);
  const IndexRange column_range =
      around(std::ranges::min(columns), std::ranges::max(columns),
             tile->contiguous == 0 && height > 1 ? kContextRows : context_columns, width);
  const auto index_at = [=](std::int64_t row, std::int64_t column) {
    return row_range.begin + row + (column_range.begin + column) * height;
  };

  LanePane pane{std::make_shared<GridPane>()};
  GridPane& grid = *pane.grid;
  grid.title = view.title;
  grid.subtitle = to_string(tile->layout);
  grid.rows = row_range.end - row_range.begin;
  grid.columns = column_range.end - column_range.begin;
  grid.labels_are = "lanes";
  if (grid.rows * grid.columns < tile->layout.size())
    grid.column_axis = "part of " + format_shape(tile->extents);
  grid.row_label = [=](std::int64_t row) { return format_decimal(row_range.begin + row); };
  grid.column_label = [=](std::int64_t column) { return format_decimal(column_range.begin + column); };
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (only_ && !services_[lane]) continue;
    for (const std::int32_t index : view.elements[lane])
      pane.give(lane, index % height - row_range.begin, index / height - column_range.begin);
  }
  const OffsetColors colors(Coloring::bank, tile->type, tile->layout);
  constexpr int kSectorsInLine = kLineBytes / kSectorBytes;
  grid.legend = [colors, global = global_](const Theme&) {
    return global ? Legend{"Sector in its line", make_color_strip(kSectorsInLine, get_categorical_color), "0",
                           "3"}
                  : colors.legend();
  };
  paint_by_lane(pane, [=, global = global_](int lane, std::int64_t row, std::int64_t column,
                                            const Theme& theme) {
    const std::int64_t index = index_at(row, column);
    const Color color = global ? get_categorical_color(tile->address(index) / kSectorBytes % kSectorsInLine)
                               : colors(tile->offsets[index]);
    return lane >= 0 ? color : mix(color, theme.background, 0.78);
  });
  pane.describe = [=](std::int64_t row, std::int64_t column) {
    return inspect_element(tile->layout, index_at(row, column), colors);
  };
  return pane;
}

LanePane WarpPanes::banks_pane(std::int64_t rows, const std::function<std::int64_t(int)>& get_row) const {
  LanePane pane{std::make_shared<GridPane>()};
  pane.grid->rows = std::max<std::int64_t>(rows, 1);
  pane.grid->columns = kBankCount;
  pane.grid->column_axis = "bank";
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (!services_[lane]) continue;
    for (int bank = get_bank(address(lane)); bank <= last_bank(lane); ++bank)
      pane.give(lane, get_row(lane), bank);
  }
  pane.describe = [](std::int64_t /*row*/, std::int64_t bank) {
    return Inspection{fmt::format("bank {}", bank)};
  };
  return pane;
}

LanePane WarpPanes::lanes_pane() const {
  const int width = phase_width(view.instruction, *view.addresses);
  const int first = only_ ? phases_[*only_].first_lane : 0;
  LanePane pane =
      banks_pane(only_ ? width : view.instruction.lanes(), [&](int lane) { return lane - first; });
  GridPane& grid = *pane.grid;
  grid.title = only_ ? fmt::format("Phase {} of {}", *only_ + 1, phases_.size())
                     : fmt::format("{} of {} lanes", format_count(std::ssize(phases_), "phase"), width);
  grid.subtitle = format_count(wavefronts_, "wavefront");
  grid.row_axis = "lane";
  grid.row_tiles = {width};
  grid.is_sparse = true;
  grid.row_label = [first](std::int64_t row) { return format_decimal(first + row); };
  grid.legend = [](const Theme& theme) {
    return Legend{
        .swatches = {{theme.accent, "has its banks to itself"}, {kFaultColor, "collides within its phase"}}};
  };
  paint_by_lane(pane, [services = services_](int lane, std::int64_t, std::int64_t, const Theme& theme) {
    return lane < 0 ? theme.empty : services[lane]->conflicting_lanes.empty() ? theme.accent : kFaultColor;
  });
  return pane;
}

LanePane WarpPanes::wavefronts_pane() const {
  LanePane pane = banks_pane(wavefronts_, [&](int lane) { return services_[lane]->overall; });
  pane.grid->title = "As served";
  pane.grid->row_axis = "wavefront";
  pane.grid->row_label = [](std::int64_t row) { return format_decimal(row + 1); };
  pane.grid->legend = [](const Theme& theme) {
    return Legend{
        .swatches = {{theme.accent, "a phase's first"}, {kFaultColor, "extra"}, {theme.empty, "bank idle"}}};
  };
  paint_by_lane(pane, [services = services_](int lane, std::int64_t, std::int64_t, const Theme& theme) {
    return lane < 0 ? theme.empty : services[lane]->wavefront == 0 ? theme.accent : kFaultColor;
  });
  return pane;
}

LanePane WarpPanes::lines_pane() const {
  std::vector<std::int64_t> lines;
  std::vector<std::int64_t> sectors;
  for (const std::int64_t at : *view.addresses) {
    if (at == kInactiveLane) continue;
    lines.push_back(at / kLineBytes);
    sectors.push_back(at / kSectorBytes);
  }
  std::ranges::sort(lines);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (lines.empty()) lines = {0};
  const int unit = std::min(view.instruction.bytes, kBankBytes);
  const auto byte_at = [=](std::int64_t row, std::int64_t column) {
    return lines[row] * kLineBytes + column * unit;
  };
  const auto wasted = [](const Theme& theme) { return mix(kFaultColor, theme.background, 0.5); };

  LanePane pane{std::make_shared<GridPane>()};
  GridPane& grid = *pane.grid;
  const Footprint footprint = compute_footprint(view.instruction, *view.addresses);
  grid.title = fmt::format("{} in {}", format_count(footprint.sectors, "sector"),
                           format_count(footprint.lines, "line"));
  grid.subtitle = fmt::format("{} used", percent(footprint.sector_fraction(), 1));
  grid.rows = std::ssize(lines);
  grid.columns = kLineBytes / unit;
  grid.row_axis = "line";
  grid.column_axis = "byte";
  grid.column_tiles = {kSectorBytes / unit};
  grid.is_sparse = true;
  grid.row_label = [=](std::int64_t row) { return format_decimal(lines[row]); };
  grid.column_label = [=](std::int64_t column) { return format_decimal(column * unit); };
  grid.legend = [=](const Theme& theme) {
    return Legend{.swatches = {{theme.accent, "used"},
                               {wasted(theme), "moved for nothing"},
                               {theme.empty, "not moved"}}};
  };
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int byte = 0; byte < view.instruction.bytes && address(lane) != kInactiveLane; byte += unit) {
      pane.give(lane, std::ranges::find(lines, address(lane) / kLineBytes) - lines.begin(),
                (address(lane) % kLineBytes + byte) / unit);
    }
  }
  paint_by_lane(pane, [=](int lane, std::int64_t row, std::int64_t column, const Theme& theme) {
    if (lane >= 0) return theme.accent;
    return std::ranges::count(sectors, byte_at(row, column) / kSectorBytes) > 0 ? wasted(theme) : theme.empty;
  });
  pane.describe = [=](std::int64_t row, std::int64_t column) {
    return Inspection{
        fmt::format("byte {}, sector {}", byte_at(row, column), byte_at(row, column) / kSectorBytes)};
  };
  return pane;
}

void WarpPanes::describe_lane(Inspection& inspection, int lane) const {
  const auto line = [&](std::string label, std::string value) {
    inspection.lines.emplace_back(std::move(label), std::move(value));
  };
  line("lane", view.addresses ? fmt::format("{}, {} from address {}", lane,
                                            format_count(view.instruction.bytes, "byte"), address(lane))
                              : format_decimal(lane));
  if (const auto& vector = view.elements[lane]; vector.size() > 1) {
    line("vector", fmt::format("{} to {}", format_coordinate(vector.front(), view.tile->layout.shape()),
                               format_coordinate(vector.back(), view.tile->layout.shape())));
  } else if (!vector.empty()) {
    line("element", format_coordinate(vector.front(), view.tile->layout.shape()));
  }
  if (const auto& service = services_[lane]) {
    line("served in", fmt::format("phase {}, wavefront {} of {}", service->phase + 1, service->wavefront + 1,
                                  phases_[service->phase].wavefronts));
    line("collides with", service->conflicting_lanes.empty()
                              ? "no lane"
                              : "lanes " + format_lanes(service->conflicting_lanes));
  }
}

/// A column for each access and a row for each of its instructions.
LanePane overview_pane(std::vector<AccessAnalysis> all) {
  const auto analyses = std::make_shared<const std::vector<AccessAnalysis>>(std::move(all));
  LanePane pane{std::make_shared<GridPane>()};
  GridPane& grid = *pane.grid;
  grid.title = "Overview";
  grid.columns = std::ssize(*analyses);
  for (const AccessAnalysis& access_analysis : *analyses)
    grid.rows = std::max(grid.rows, std::ssize(access_analysis.excess));
  grid.stretch = true;
  grid.merges_by = "worst";
  grid.column_label = [](std::int64_t column) { return fmt::format("access {}", column + 1); };
  grid.legend = [](const Theme& theme) {
    return Legend{.swatches = {{theme.accent, "ideal"}, {kFaultColor, "worse"}}};
  };
  grid.source = [analyses](const CellRequest& request) {
    const SamplingGrid& window = request.window;
    Cells cells;
    for (std::int64_t cell = 0; cell < window.cells(); ++cell) {
      const std::vector<double>& excess =
          analyses->at(window.get_column_range(cell % window.columns).begin).excess;
      const IndexRange instruction_range = window.get_row_range(cell / window.columns);
      double worst = 0;
      for (std::int64_t i = instruction_range.begin; i < std::min(instruction_range.end, std::ssize(excess));
           ++i)
        worst = std::max(worst, excess[i]);
      cells.colors.push_back(worst == 0   ? request.theme.empty
                             : worst == 1 ? request.theme.accent
                                          : kFaultColor);
    }
    return cells;
  };
  pane.describe = [analyses](std::int64_t instruction_index, std::int64_t access) {
    const AccessAnalysis& access_analysis = analyses->at(access);
    if (instruction_index >= std::ssize(access_analysis.excess))
      return Inspection{std::string(access_analysis.instruction.name)};
    return Inspection{fmt::format("{}, instruction {}", access_analysis.instruction.name, instruction_index),
                      {{"predicted", fmt::format("{:.3g} times the ideal cost",
                                                 access_analysis.excess[instruction_index])}}};
  };
  return pane;
}

}  // namespace

Figure banks_figure(std::vector<WarpView> views, std::vector<AccessAnalysis> analyses, bool global,
                    int phase) {
  struct Parts {
    std::vector<WarpPanes> warps;
    std::vector<LanePane> panes;
    /// The view of each pane.
    std::vector<std::size_t> warp_indices;
  };
  const auto parts = std::make_shared<Parts>();
  for (WarpView& view : views) parts->warps.emplace_back(std::move(view), global, phase);
  Figure figure;
  const auto add = [&](LanePane pane, std::size_t warp, double weight = 1) {
    pane.grid->camera = figure.pane_count();
    figure.add(pane.grid, weight);
    parts->panes.push_back(std::move(pane));
    parts->warp_indices.push_back(warp);
  };
  const bool alone = views.size() == 1;
  if (parts->warps[0].view.tile) {
    figure.add_row(1);
    for (std::size_t i = 0; i < views.size(); ++i)
      add(parts->warps[i].tile_pane(kContextColumns / std::ssize(views)), i);
    const bool any_possible =
        std::ranges::any_of(analyses, [](const AccessAnalysis& one) { return one.reason.empty(); });
    if (alone && any_possible) add(overview_pane(std::move(analyses)), 0, 0.2);
  }
  if (std::ranges::any_of(parts->warps,
                          [](const WarpPanes& warp) { return warp.view.addresses.has_value(); }))
    figure.add_row(1.55);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const WarpPanes& warp = parts->warps[i];
    if (!warp.view.addresses) continue;
    LanePane pane = global ? warp.lines_pane() : warp.lanes_pane();
    if (!alone) pane.grid->title = fmt::format("{}: {}", warp.view.title, pane.grid->title);
    add(std::move(pane), i);
    if (alone && !global) add(warp.wavefronts_pane(), i);
  }

  figure.inspect = [parts](const Cell& cell) {
    const LanePane& pane = parts->panes.at(cell.pane);
    Inspection inspection = pane.describe(cell.row, cell.column);
    const auto owner = pane.owners.find(cell.row * pane.grid->columns + cell.column);
    if (owner == pane.owners.end()) return inspection;
    parts->warps[parts->warp_indices[cell.pane]].describe_lane(inspection, owner->second);
    for (int number = 0; number < std::ssize(parts->panes); ++number) {
      const auto& cells = parts->panes[number].cells;
      for (const Cell& own : cells[owner->second]) inspection.links.push_back({number, own.row, own.column});
      for (const int conflicting_lane :
           parts->warps[parts->warp_indices[number]].get_conflicting_lanes(owner->second)) {
        if (!cells[conflicting_lane].empty())
          inspection.links.push_back(
              {number, cells[conflicting_lane][0].row, cells[conflicting_lane][0].column});
      }
    }
    return inspection;
  };
  return figure;
}

}  // namespace lanescope
