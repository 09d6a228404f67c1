#include "core/study/routing/routing_figure.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/scene/bar_pane.hpp"
#include "core/scene/grid_pane.hpp"

namespace lanescope {
namespace {

/// The counts last drawn, which the inspector reads on another thread without the backend.
struct DrawnCounts {
  SamplingGrid window;
  std::vector<std::int64_t> counts;
};

class CountGrid {
 public:
  /// @param block the rows of the bit matrix in each row of the grid
  CountGrid(BitMatrix bits, std::int64_t block) : bits_(std::move(bits)), block_(block) {}

  /// Colours each cell by the fraction of its bits that are set, up to `full`.
  Cells cells(const CellRequest& request, double full) {
    SamplingGrid window = request.window;
    window.first_row *= block_;
    window.row_step *= block_;
    const auto drawn =
        std::make_shared<const DrawnCounts>(DrawnCounts{window, request.backend.count_bits(bits_, window)});
    Cells result;
    result.colors.reserve(drawn->counts.size());
    for (std::int64_t r = 0; r < window.rows; ++r) {
      const auto area =
          static_cast<double>(std::min(window.row_step, bits_.rows - window.first_row - r * window.row_step) *
                              window.column_step);
      for (const std::int64_t count : std::span(drawn->counts).subspan(r * window.columns, window.columns)) {
        result.colors.push_back(count == 0
                                    ? request.theme.empty
                                    : density(static_cast<double>(count) / area / full, request.theme));
        if (request.needs_labels) result.labels.push_back(count == 0 ? "" : std::to_string(count));
      }
    }
    const std::lock_guard lock(mutex_);
    drawn_ = drawn;
    return result;
  }

  void describe(Inspection& inspection, const Cell& cell, std::int64_t first_token) const {
    const std::lock_guard lock(mutex_);
    if (!drawn_) return;
    const SamplingGrid& window = drawn_->window;
    const std::int64_t r = (cell.row * block_ - window.first_row) / window.row_step;
    const std::int64_t c = (cell.column - window.first_column) / window.column_step;
    if (cell.row * block_ < window.first_row || cell.column < window.first_column || r >= window.rows ||
        c >= window.columns)
      return;
    const auto run = [](std::int64_t first, std::int64_t count) {
      return count == 1 ? std::to_string(first) : fmt::format("{} to {}", first, first + count - 1);
    };
    const std::int64_t row = window.first_row + r * window.row_step;
    const std::int64_t column = window.first_column + c * window.column_step;
    inspection.lines.emplace_back("tokens",
                                  run(first_token + row, std::min(window.row_step, bits_.rows - row)));
    if (window.column_step > 1)
      inspection.lines.emplace_back("experts",
                                    run(column, std::min(window.column_step, bits_.columns - column)));
    inspection.lines.emplace_back("bits set here", format_integer(drawn_->counts[r * window.columns + c]));
  }

 private:
  BitMatrix bits_;
  std::int64_t block_;
  mutable std::mutex mutex_;
  std::shared_ptr<const DrawnCounts> drawn_;
};

Legend density_legend(std::string title, std::string low, std::string high, const Theme& theme) {
  return {std::move(title),
          make_color_strip(64, [&](int i) { return density(i / 63.0, theme); }),
          std::move(low),
          std::move(high),
          {{theme.empty, "none"}}};
}

std::shared_ptr<GridPane> count_pane(const std::shared_ptr<CountGrid>& grid, std::int64_t rows,
                                     std::int64_t columns, double full) {
  auto pane = std::make_shared<GridPane>();
  pane->rows = rows;
  pane->columns = columns;
  pane->column_axis = "expert";
  pane->stretch = true;
  pane->finest = 1.5;
  pane->merges_by = "count";
  pane->source = [grid, full](const CellRequest& request) { return grid->cells(request, full); };
  pane->legend = [full](const Theme& theme) {
    return density_legend("Bits set", "few", "≥ " + percent(full, 1), theme);
  };
  return pane;
}

std::shared_ptr<GridPane> make_layer_pane(const LayerTable& by_layer, std::int64_t selected_layer) {
  std::int64_t most = 1;
  for (const auto& totals : by_layer) most = std::max(most, std::ranges::max(totals));
  auto pane = std::make_shared<GridPane>();
  pane->title = "Layers";
  pane->decorate = [row = static_cast<double>(selected_layer)](Scene& scene, const Viewport& view,
                                                               const Theme& theme) {
    for (const double y : {view.get_y(row), view.get_y(row + 1) - 1.5})
      scene.add(Box{{view.area.x, y, view.area.width, 1.5}, theme.text});
  };
  pane->rows = std::ssize(by_layer);
  pane->columns = std::ssize(by_layer[0]);
  pane->row_axis = "layer";
  pane->column_axis = "expert";
  pane->stretch = true;
  pane->camera = 3;
  pane->merges_by = "largest";
  pane->label_length = static_cast<int>(std::to_string(most).size());
  pane->source = [by_layer, most](const CellRequest& request) {
    const SamplingGrid& window = request.window;
    std::vector<std::int64_t> largest(window.cells());
    for (std::int64_t row = 0;
         row < std::min(window.rows * window.row_step, std::ssize(by_layer) - window.first_row); ++row) {
      const auto totals = std::span(by_layer[window.first_row + row]).subspan(window.first_column);
      for (std::int64_t column = 0;
           column < std::min(window.columns * window.column_step, std::ssize(totals)); ++column) {
        std::int64_t& cell = largest[row / window.row_step * window.columns + column / window.column_step];
        cell = std::max(cell, totals[column]);
      }
    }
    Cells cells;
    for (const std::int64_t count : largest) {
      cells.colors.push_back(
          count == 0 ? request.theme.empty
                     : density(static_cast<double>(count) / static_cast<double>(most), request.theme));
      if (request.needs_labels) cells.labels.push_back(std::to_string(count));
    }
    return cells;
  };
  pane->legend = [most](const Theme& theme) {
    return density_legend("Tokens", "1", format_integer(most), theme);
  };
  return pane;
}

std::shared_ptr<BarPane> per_token_pane(std::vector<std::int64_t> per_token) {
  per_token.resize(std::max<std::size_t>(per_token.size() + 1, 6));
  auto pane = std::make_shared<BarPane>(std::move(per_token));
  pane->title = "Bits per token";
  pane->camera = 4;
  pane->legend = [](const Theme&) { return Legend{"Tokens, by bits set"}; };
  return pane;
}

/// @param top the height of the axis, which the panes before and after rebalancing share
std::shared_ptr<BarPane> make_rank_pane(std::string title, const std::vector<double>& loads, double top) {
  std::vector<std::int64_t> heights;
  for (const double load : loads) heights.push_back(std::llround(load));
  auto pane = std::make_shared<BarPane>(heights);
  pane->title = std::move(title);
  pane->column_axis = "rank";
  pane->camera = 5;
  pane->minimum_top = top;
  pane->reference = std::accumulate(loads.begin(), loads.end(), 0.0) / static_cast<double>(loads.size());
  pane->legend = [](const Theme& theme) {
    return Legend{"", {}, "", "", {{theme.accent, "tokens"}, {theme.text, "mean"}}};
  };
  return pane;
}

Inspection inspect_rank(const std::vector<double>& loads, std::int64_t rank) {
  const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / static_cast<double>(loads.size());
  return {fmt::format("rank {}: {}", rank, format_count(std::llround(loads[rank]), "token")),
          {{"load", fmt::format("{:.2f}x the mean", mean > 0 ? loads[rank] / mean : 0)}}};
}

}  // namespace

RoutingFigure make_routing_figure(const RoutingCounts& counts, const std::optional<BitMatrix>& bits,
                                  const RoutingParameters& parameters) {
  const std::vector<std::int64_t>& totals = counts.by_layer[counts.layer];
  const auto experts = std::ssize(totals);
  const double sum = static_cast<double>(std::accumulate(totals.begin(), totals.end(), std::int64_t{0}));
  const double mean = sum / static_cast<double>(experts);
  std::vector<std::int64_t> order(experts);
  std::ranges::iota(order, 0);
  if (parameters.sorted)
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) { return totals[a] > totals[b]; });
  std::vector<std::int64_t> heights;
  for (const std::int64_t expert : order) heights.push_back(totals[expert]);

  auto histogram = std::make_shared<BarPane>(heights);
  histogram->title = counts.by_layer.size() > 1 ? fmt::format("Tokens per expert in layer {}", counts.layer)
                                                : "Tokens per expert";
  histogram->column_axis = parameters.sorted ? "tokens by expert, busiest first" : "tokens by expert";
  histogram->column_label = [order](std::int64_t bar) { return std::to_string(order[bar]); };
  histogram->reference = mean;
  histogram->color = [heights, mean](std::int64_t bar, const Theme& theme) {
    return static_cast<double>(heights[bar]) > 2 * mean ? kFaultColor : theme.accent;
  };
  histogram->legend = [](const Theme& theme) {
    return Legend{
        "",
        {},
        "",
        "",
        {{kFaultColor, "hot: over twice the mean"}, {theme.accent, "others"}, {theme.text, "mean"}}};
  };
  Figure figure;
  figure.add_row(2);
  figure.add(histogram, 4.5);
  const int per_token = bits ? figure.add(per_token_pane(counts.per_token)) : -1;

  std::vector<std::shared_ptr<CountGrid>> grids;
  if (bits) {
    const double busiest = static_cast<double>(std::ranges::max(totals)) / static_cast<double>(bits->rows);
    figure.add_row(3);
    for (const std::int64_t block : {std::int64_t{1}, std::min(parameters.block, bits->rows)}) {
      const bool is_matrix = grids.empty();
      grids.push_back(std::make_shared<CountGrid>(*bits, block));
      auto pane = count_pane(grids.back(), ceil_div(bits->rows, block), experts,
                             std::clamp(1.25 * busiest, 1e-9, 1.0));
      pane->title = is_matrix ? "Bit matrix" : "Partials";
      pane->row_axis = is_matrix ? "token" : fmt::format("block of {}", parameters.block);
      pane->row_label = [first = is_matrix ? parameters.first_token : 0](std::int64_t row) {
        return std::to_string(first + row);
      };
      pane->label_length = static_cast<int>(std::to_string(block).size());
      if (is_matrix) {
        // Merged, the bit matrix would only repeat the partials, so it starts on its first tokens.
        pane->home = {std::max(static_cast<double>(bits->rows) /
                                   static_cast<double>(std::max<std::int64_t>(experts, 32)),
                               1.0),
                      {0, 0}};
        pane->column_tiles = {32};
        pane->is_sparse = true;
      }
      pane->camera = static_cast<int>(grids.size());
      figure.add(pane);
    }
  }
  figure.add_row(2);
  const int layers =
      counts.by_layer.size() == 1 ? -1 : figure.add(make_layer_pane(counts.by_layer, counts.layer), 2);
  const std::vector<double>& loads = counts.rank_loads[counts.layer];
  const int ranks = figure.add(make_rank_pane("Load by rank", loads, 0));
  if (!counts.rebalanced_loads.empty())
    figure.add(
        make_rank_pane("After rebalancing", counts.rebalanced_loads[counts.layer], std::ranges::max(loads)));
  figure.inspect = [=, first_token = parameters.first_token](const Cell& cell) {
    if (cell.pane >= ranks)
      return inspect_rank(cell.pane == ranks ? loads : counts.rebalanced_loads[counts.layer], cell.column);
    if (cell.pane == per_token) {
      const std::int64_t tokens =
          cell.column < std::ssize(counts.per_token) ? counts.per_token[cell.column] : 0;
      return Inspection{
          fmt::format("{} with {}", format_count(tokens, "token"), format_count(cell.column, "expert"))};
    }
    if (cell.pane == layers) {
      return Inspection{fmt::format("layer {}, expert {}: {}", cell.row, cell.column,
                                    format_count(counts.by_layer[cell.row][cell.column], "token"))};
    }
    const std::int64_t expert = cell.pane == 0 ? order[cell.column] : cell.column;
    const auto total = static_cast<double>(totals[expert]);
    Inspection inspection{fmt::format("expert {}: {}", expert, format_count(totals[expert], "token")),
                          {{"load", fmt::format("{:.2f}x the mean, {} of all", mean > 0 ? total / mean : 0,
                                                percent(total, sum))},
                           {"stored in", fmt::format("bit {} of word {}", expert % 32, expert / 32)}}};
    if (cell.pane > 0) grids[cell.pane - 2]->describe(inspection, cell, first_token);
    inspection.links.push_back({0, 0, std::ranges::find(order, expert) - order.begin()});
    return inspection;
  };
  return {std::make_shared<Figure>(std::move(figure)), layers};
}

}  // namespace lanescope
