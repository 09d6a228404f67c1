#include "core/routing/placement.hpp"

#include <set>

#include "core/base/random.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

double get_largest_load(std::span<const std::int64_t> counts, std::span<const std::int64_t> placement,
                        std::int64_t rank_count) {
  return std::ranges::max(compute_rank_loads(counts, placement, rank_count));
}

/// The example in the README of DeepSeek's EPLB, with its answer.
TEST(Placement, IsAtLeastAsBalancedAsEplbOnItsExample) {
  const LayerTable counts{{90, 132, 40, 61, 104, 165, 39, 4, 73, 56, 183, 86},
                          {20, 107, 104, 64, 19, 197, 187, 157, 172, 86, 16, 27}};
  const LayerTable eplb{{5, 6, 5, 7, 8, 4, 3, 4, 10, 9, 10, 2, 0, 1, 11, 1},
                        {7, 10, 6, 8, 6, 11, 8, 9, 2, 4, 5, 1, 5, 0, 3, 1}};
  const LayerTable placement = rebalance_experts(counts, {8, 4, 2, 4});
  EXPECT_EQ(get_largest_load(counts[0], eplb[0], 8), 156);
  for (const int layer : {0, 1})
    EXPECT_LE(get_largest_load(counts[layer], placement[layer], 8),
              get_largest_load(counts[layer], eplb[layer], 8));
}

TEST(Placement, HoldsEveryExpertAndKeepsEachGroupWithinANode) {
  for_all(200, [] {
    RebalanceOptions options{.node_count = draw(1, 3)};
    options.rank_count = options.node_count * draw(1, 4);
    options.group_count = options.node_count * draw(1, 3);
    const std::int64_t group_size = draw(1, 8);
    std::vector<std::int64_t> counts(options.group_count * group_size);
    options.redundant_count =
        (std::ssize(counts) / options.rank_count + draw(1, 3)) * options.rank_count - std::ssize(counts);
    const std::int64_t seed = draw(0, 1000);
    for (std::size_t i = 0; i < counts.size(); ++i)
      counts[i] = 1000 / static_cast<std::int64_t>(1 + random_word(seed, i) % 50);
    const std::vector<std::int64_t> placement = rebalance_experts({counts}, options).front();
    RC_ASSERT(std::ssize(placement) == std::ssize(counts) + options.redundant_count);
    RC_ASSERT(std::set(placement.begin(), placement.end()).size() == counts.size());
    std::set<std::pair<std::int64_t, std::int64_t>> groups_with_nodes;
    for (std::int64_t slot = 0; slot < std::ssize(placement); ++slot)
      groups_with_nodes.emplace(placement[slot] / group_size,
                                slot * options.node_count / std::ssize(placement));
    RC_ASSERT(std::ssize(groups_with_nodes) == options.group_count);
  });
}

TEST(Placement, SwapsImproveOnGreedyPackingAndADenseLayerKeepsTheDefault) {
  // Greedy packing gives 8 + 5 + 4 and 7 + 6 + 0.
  const LayerTable counts{{8, 7, 6, 5, 4, 0}, {0, 0, 0, 0, 0, 0}};
  EXPECT_EQ(get_largest_load(counts[0], rebalance_experts(counts, {2})[0], 2), 15);
  EXPECT_THAT(rebalance_experts(counts, {2, 2})[1], ElementsAre(0, 1, 2, 3, 4, 5, 0, 1));
  EXPECT_THAT(capture_error_message([&] { rebalance_experts(counts, {4, 1}); }), HasSubstr("that does is 2"));
}

}  // namespace
}  // namespace lanescope::testing
