#include "core/routing/placement.hpp"

#include <numeric>
#include <queue>
#include <ranges>

#include "core/base/parallel.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kMaxSlots = 1 << 16;

struct PackedItem {
  /// An expert, or a group.
  std::int64_t id = 0;
  double load = 0;
};

/// Items in bins of equal size. Bin b holds items [b * capacity, (b + 1) * capacity).
class BinPacking {
 public:
  /// Takes the items by falling load, and gives each to the lightest bin that is not full.
  BinPacking(std::vector<PackedItem> unpacked, std::int64_t bin_count)
      : items(unpacked.size()), capacity_(std::ssize(unpacked) / bin_count), loads_(bin_count) {
    if (capacity_ > 1) std::ranges::stable_sort(unpacked, std::greater(), &PackedItem::load);
    using Bin = std::pair<double, std::int64_t>;
    std::priority_queue<Bin, std::vector<Bin>, std::greater<>> open_bins;
    for (std::int64_t bin = 0; bin < bin_count; ++bin) open_bins.emplace(0, bin);
    std::vector<std::int64_t> sizes(bin_count);
    for (const PackedItem& item : unpacked) {
      const std::int64_t bin = open_bins.top().second;
      open_bins.pop();
      items[bin * capacity_ + sizes[bin]++] = item;
      loads_[bin] += item.load;
      if (sizes[bin] < capacity_) open_bins.emplace(loads_[bin], bin);
    }
  }

  double get_largest_load() const { return std::ranges::max(loads_); }

  /// Makes the best swap between the heaviest bin and another, until none helps or the work limit is reached.
  void improve() {
    constexpr std::int64_t kMaxComparisons = 1 << 22;
    const std::int64_t count = std::ssize(items);
    for (std::int64_t work = 0; work < kMaxComparisons && capacity_ > 1; work += capacity_ * count) {
      const std::int64_t heaviest = std::ranges::max_element(loads_) - loads_.begin();
      double best = loads_[heaviest] * (1 - 1e-9);
      std::optional<std::pair<std::int64_t, std::int64_t>> swap;
      for (std::int64_t other = 0; other < count; ++other) {
        const double other_load = loads_[other / capacity_];
        for (std::int64_t own = heaviest * capacity_; own < (heaviest + 1) * capacity_; ++own) {
          const double moved = items[own].load - items[other].load;
          const double larger = std::max(loads_[heaviest] - moved, other_load + moved);
          if (larger < best) std::tie(best, swap) = std::pair(larger, std::pair(own, other));
        }
      }
      if (!swap) return;
      const double moved = items[swap->first].load - items[swap->second].load;
      loads_[heaviest] -= moved;
      loads_[swap->second / capacity_] += moved;
      std::swap(items[swap->first], items[swap->second]);
    }
  }

  std::vector<PackedItem> items;

 private:
  std::int64_t capacity_;
  std::vector<double> loads_;
};

BinPacking pack_copies(std::span<const PackedItem> experts, std::span<const std::int64_t> copy_counts,
                       std::int64_t rank_count) {
  std::vector<PackedItem> copies;
  for (const auto [expert, count] : std::views::zip(experts, copy_counts))
    copies.insert(copies.end(), count, {expert.id, expert.load / static_cast<double>(count)});
  BinPacking packing(std::move(copies), rank_count);
  packing.improve();
  return packing;
}

/// Gives each spare slot to the expert with the highest load per copy, and packs the copies.
BinPacking place_on_node(std::span<const PackedItem> experts, std::int64_t slot_count,
                         std::int64_t rank_count) {
  std::vector<std::int64_t> copy_counts(experts.size(), 1);
  // Of equal loads, the lower index comes first.
  std::priority_queue<std::pair<double, std::int64_t>> by_load;
  for (std::int64_t i = 0; i < std::ssize(experts); ++i) by_load.emplace(experts[i].load, -i);
  for (std::int64_t slot = std::ssize(experts); slot < slot_count; ++slot) {
    const std::int64_t i = -by_load.top().second;
    by_load.pop();
    by_load.emplace(experts[i].load / static_cast<double>(++copy_counts[i]), -i);
  }
  return pack_copies(experts, copy_counts, rank_count);
}

std::vector<std::int64_t> place_groups(std::span<const std::int64_t> counts, const BinPacking& groups,
                                       const RebalanceOptions& options) {
  const std::int64_t group_size = std::ssize(counts) / options.group_count;
  const std::int64_t groups_on_node = options.group_count / options.node_count;
  std::vector<std::int64_t> placement;
  for (std::int64_t node = 0; node < options.node_count; ++node) {
    std::vector<PackedItem> experts;
    for (const PackedItem& group : std::span(groups.items).subspan(node * groups_on_node, groups_on_node)) {
      for (std::int64_t id = group.id * group_size; id < (group.id + 1) * group_size; ++id)
        experts.push_back({id, static_cast<double>(counts[id])});
    }
    const BinPacking packing =
        place_on_node(experts, (std::ssize(counts) + options.redundant_count) / options.node_count,
                      options.rank_count / options.node_count);
    for (const PackedItem& copy : packing.items) placement.push_back(copy.id);
  }
  return placement;
}

std::vector<std::int64_t> rebalance_layer(std::span<const std::int64_t> counts,
                                          const RebalanceOptions& options) {
  std::vector<std::int64_t> best =
      make_default_placement(std::ssize(counts), std::ssize(counts) + options.redundant_count);
  if (std::ranges::max(counts) == 0) return best;
  std::vector<PackedItem> groups(options.group_count);
  for (std::int64_t id = 0; id < std::ssize(counts); ++id) {
    const std::int64_t group = id / (std::ssize(counts) / options.group_count);
    groups[group] = {group, groups[group].load + static_cast<double>(counts[id])};
  }
  const auto get_largest_load = [&](std::span<const std::int64_t> placement) {
    return std::ranges::max(compute_rank_loads(counts, placement, options.rank_count));
  };
  // The default competes only where it keeps each group within a node.
  double best_load =
      options.node_count == 1 || options.redundant_count == 0 ? get_largest_load(best) : HUGE_VAL;
  BinPacking packing(groups, options.node_count);
  for (int attempt = 0; attempt < (options.node_count == 1 ? 1 : 2); ++attempt, packing.improve()) {
    std::vector<std::int64_t> placement = place_groups(counts, packing, options);
    if (const double load = get_largest_load(placement); load < best_load)
      std::tie(best_load, best) = std::pair(load, std::move(placement));
  }
  return best;
}

}  // namespace

std::vector<double> compute_rank_loads(std::span<const std::int64_t> counts,
                                       std::span<const std::int64_t> placement, std::int64_t rank_count) {
  std::vector<double> copy_counts(counts.size());
  for (const std::int64_t expert : placement) ++copy_counts[expert];
  std::vector<double> loads(rank_count);
  for (std::int64_t slot = 0; slot < std::ssize(placement); ++slot)
    loads[slot * rank_count / std::ssize(placement)] +=
        static_cast<double>(counts[placement[slot]]) / copy_counts[placement[slot]];
  return loads;
}

std::vector<std::int64_t> make_default_placement(std::int64_t expert_count, std::int64_t slot_count) {
  std::vector<std::int64_t> placement(slot_count);
  for (std::int64_t slot = 0; slot < slot_count; ++slot) placement[slot] = slot % expert_count;
  return placement;
}

LayerTable rebalance_experts(const LayerTable& counts, const RebalanceOptions& requested) {
  RebalanceOptions options = requested;
  const std::int64_t expert_count = std::ssize(counts.at(0));
  if (options.rank_count < 1 || options.node_count < 1 || options.group_count < 1 ||
      options.redundant_count < 0)
    fail("ranks, nodes and groups must be positive and redundant experts non-negative, got {}, {}, {} and {}",
         options.rank_count, options.node_count, options.group_count, options.redundant_count);
  if (options.redundant_count > kMaxSlots - expert_count)
    fail("a placement has at most {} slots, got {} experts and {} redundant ones", format_integer(kMaxSlots),
         expert_count, options.redundant_count);
  const std::int64_t slot_count = expert_count + options.redundant_count;
  if (slot_count % options.rank_count != 0) {
    fail(
        "{} and {} redundant ones do not divide among {}; the next number of redundant experts that does is "
        "{}",
        format_count(expert_count, "expert"), options.redundant_count,
        format_count(options.rank_count, "rank"),
        options.redundant_count + options.rank_count - slot_count % options.rank_count);
  }
  if (options.rank_count % options.node_count != 0)
    fail("{} do not divide among {}", format_count(options.rank_count, "rank"),
         format_count(options.node_count, "node"));
  if (expert_count % options.group_count != 0)
    fail("{} do not divide into {}", format_count(expert_count, "expert"),
         format_count(options.group_count, "group"));
  if (options.group_count % options.node_count != 0) options.node_count = options.group_count = 1;
  LayerTable placement(counts.size());
  parallel_for(std::ssize(counts), 1, [&](std::int64_t layer, std::int64_t) {
    placement[layer] = rebalance_layer(counts[layer], options);
  });
  return placement;
}

std::string format_placement(const LayerTable& placement) {
  std::vector<std::string> rows;
  for (const std::vector<std::int64_t>& layer : placement)
    rows.push_back(fmt::format("  [{}]", fmt::join(layer, ", ")));
  return fmt::format("{{\"physical_to_logical_map\": [\n{}\n]}}\n", fmt::join(rows, ",\n"));
}

}  // namespace lanescope
