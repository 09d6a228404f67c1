#include "core/study/layout/thread_figure.hpp"

#include <algorithm>
#include <numeric>

#include "core/scene/grid_pane.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kMaxListed = 64;

std::string listed(std::vector<std::string> items, std::int64_t total, std::string_view separator) {
  if (total > std::ssize(items))
    items.push_back(fmt::format("and {} more", format_integer(total - std::ssize(items))));
  return fmt::format("{}", fmt::join(items, separator));
}

/// Mode 0 runs down and all others across, except that a tile of one mode is a row.
std::int64_t get_tile_row_count(const ThreadValue& map) { return map.tile().size() > 1 ? map.tile()[0] : 1; }

std::shared_ptr<GridPane> thread_pane(const std::shared_ptr<const ThreadTile>& tile, bool by_warp,
                                      std::optional<std::int64_t> only) {
  const ThreadValue& map = tile->map;
  const std::int64_t threads = map.threads();
  auto pane = std::make_shared<GridPane>();
  pane->title = tile->title;
  pane->subtitle = map.layout() ? to_string(*map.layout()) : "";
  const std::int64_t rows = pane->rows = get_tile_row_count(map);
  pane->columns = map.tile_size() / rows;
  pane->label_lines = 2;
  pane->label_length = 1 + static_cast<int>(std::to_string(std::max(threads, map.values()) - 1).size());
  pane->finest = 2;
  // Of several threads that hold an element, a cell shows the chosen one, or else the first.
  const auto get_displayed_index = [=](std::int64_t row, std::int64_t column) -> std::int64_t {
    const auto holders = tile->holders(row + rows * column);
    const auto chosen =
        only ? std::ranges::find_if(holders, [&](std::int32_t h) { return h % threads == *only; })
             : holders.end();
    return chosen != holders.end() ? *chosen : holders.empty() ? -1 : holders.front();
  };
  // As an operand in shared memory is.
  const auto is_shared = [=](std::int64_t row, std::int64_t column) {
    return threads > 1 && std::ssize(tile->holders(row + rows * column)) == threads;
  };
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        const std::int64_t holder = get_displayed_index(row, column);
        if (holder < 0 || is_shared(row, column)) return holder < 0 ? theme.empty : theme.rule;
        const std::int64_t thread = holder % threads;
        const Color color =
            by_warp ? get_categorical_color(thread / kWarpSize) : get_shaded_categorical_color(thread);
        return only && thread != *only ? mix(color, theme.empty, 0.85) : color;
      },
      [=](std::int64_t row, std::int64_t column) {
        const std::int64_t holder = get_displayed_index(row, column);
        if (is_shared(row, column)) return fmt::format("all\nV{}", holder / threads);
        return holder < 0 || (only && holder % threads != *only)
                   ? ""
                   : fmt::format("T{}\nV{}", holder % threads, holder / threads);
      });
  pane->legend = [=](const Theme& theme) {
    if (is_shared(0, 0)) return Legend{"", {}, "", "", {{theme.rule, "all threads"}}};
    const int count = static_cast<int>(by_warp ? std::min<std::int64_t>(ceil_div(threads, kWarpSize), 8)
                                               : std::min<std::int64_t>(threads, kWarpSize));
    return Legend{by_warp ? "Warp" : "Lane",
                  make_color_strip(count, by_warp ? get_categorical_color : get_shaded_categorical_color),
                  "0", std::to_string(count - 1)};
  };
  return pane;
}

}  // namespace

ThreadTile::ThreadTile(std::string name, ThreadValue thread_value)
    : title(std::move(name)),
      map(std::move(thread_value)),
      starts_(map.tile_size() + 1),
      holders_(map.threads() * map.values()) {
  const std::int64_t threads = map.threads();
  const std::int64_t values = map.values();
  for (std::int64_t i = 0; i < threads * values; ++i) ++starts_[map(i, 0)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::int64_t thread = threads; thread-- > 0;) {
    for (std::int64_t value = values; value-- > 0;)
      holders_[--starts_[map(thread, value)]] = static_cast<std::int32_t>(thread + threads * value);
  }
}

std::span<const std::int32_t> ThreadTile::holders(std::int64_t index) const {
  return std::span(holders_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
}

std::string ThreadTile::format_holders(std::int64_t index) const {
  const auto all = holders(index);
  std::vector<std::string> items;
  for (const std::int32_t holder : all.first(std::min<std::size_t>(all.size(), 4))) {
    items.push_back(fmt::format("thread {}, value {}", holder % map.threads(), holder / map.threads()));
  }
  return all.empty() ? "no thread" : listed(items, std::ssize(all), "; ");
}

std::string ThreadTile::format_holdings(std::int64_t thread) const {
  if (thread < 0 || thread >= map.threads())
    fail("there is no thread {}: the threads are 0 to {}", thread, map.threads() - 1);
  std::vector<std::string> items;
  for (std::int64_t value = 0; value < std::min(map.values(), kMaxListed); ++value) {
    items.push_back(format_coordinate(map(thread, value), IntTuple::flat(map.tile())));
  }
  return listed(items, map.values(), " ");
}

Figure thread_figure(const ThreadTiles& tiles, Coloring coloring, std::optional<std::int64_t> only) {
  Figure figure;
  for (const auto& tile : tiles) {
    auto pane = thread_pane(tile, coloring == Coloring::warp, only);
    pane->camera = tiles.size() == 3 ? figure.pane_count() : 0;
    const bool is_wide = pane->columns > 2 * pane->rows;
    // An MMA's three operands share a row, unless the accumulator is wide.
    const bool own_row =
        tiles.size() == 3 ? figure.pane_count() == 2 && is_wide : figure.pane_count() == 1 && is_wide;
    if (own_row) figure.add_row(tiles.size() == 3 ? 1.7 : 1);
    figure.add(pane, std::clamp<double>(static_cast<double>(pane->columns), 11, 48));
  }
  figure.inspect = [tiles](const Cell& cell) {
    const ThreadTile& tile = *tiles[cell.pane];
    const std::int64_t index = cell.row + get_tile_row_count(tile.map) * cell.column;
    Inspection inspection{fmt::format("{}: {}", format_coordinate(index, IntTuple::flat(tile.map.tile())),
                                      tile.format_holders(index))};
    if (tile.holders(index).empty()) return inspection;
    const std::int64_t thread = tile.holders(index).front() % tile.map.threads();
    inspection.lines = {{"warp", fmt::format("{}, lane {}", thread / kWarpSize, thread % kWarpSize)},
                        {"it holds", elided(tile.format_holdings(thread), 1, 56 * kCharacterWidth)}};
    for (int pane = 0; pane < std::ssize(tiles); ++pane) {
      const ThreadValue& map = tiles[pane]->map;
      // Every thread sees all of an operand in shared memory, which outlines would only hide.
      if (thread >= map.threads() || map.values() >= map.tile_size() || map.values() > 512) continue;
      for (std::int64_t value = 0; value < map.values(); ++value) {
        inspection.links.push_back({pane, map(thread, value) % get_tile_row_count(map),
                                    map(thread, value) / get_tile_row_count(map)});
      }
    }
    return inspection;
  };
  return figure;
}

}  // namespace lanescope
