#pragma once

#include "core/base/progress.hpp"
#include "core/sass/fix_search.hpp"

namespace lanescope::sass {

/// A step is one operation of the address computation, for one warp.
constexpr std::int64_t kDefaultMaxSteps = std::int64_t{1} << 29;

/// Of a whole launch.
struct KernelAnalysis {
  std::shared_ptr<const Listing> listing;
  Launch launch;
  Program program;
  /// For each of the program's sites. If the blocks were sampled, they are scaled to the grid.
  std::vector<SiteCounts> counts;
  /// Less than the grid's if they were sampled.
  std::int64_t covered_block_count = 0;
  std::int64_t step_count = 0;
  RaceMap races;
  /// Why races may be missing; empty if every shared access was checked.
  std::string unchecked_races_reason;
  std::vector<Fix> fixes;
  /// Why no fix was searched for; empty if one was.
  std::string no_fix_reason;
  /// The arguments whose supplied contents were not used, because the kernel writes to them.
  std::vector<std::size_t> overwritten_arguments;

  bool is_sampled() const { return covered_block_count < launch.get_block_count(); }
};

/// @param max_steps the budget, past which blocks are sampled. One block that exceeds it is an error
KernelAnalysis analyze_launch(std::shared_ptr<const Listing> listing, Launch launch,
                              std::int64_t max_steps = kDefaultMaxSteps, Progress* progress = nullptr);

/// The addresses of one site in one block: for each warp, each time that it has an active lane, up to a
/// limit.
std::vector<std::vector<WarpAddresses>> record_site(const KernelAnalysis& analysis, std::uint32_t site,
                                                    std::int64_t block_index);

}  // namespace lanescope::sass
