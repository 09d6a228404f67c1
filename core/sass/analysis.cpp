#include "core/sass/analysis.hpp"

#include <cmath>
#include <list>
#include <mutex>
#include <numbers>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/sass/executor.hpp"

namespace lanescope::sass {
namespace {

/// The grid without the axes whose index no address depends on, as the blocks along those repeat.
Dimensions get_distinct_grid(const Program& program, const Launch& launch) {
  Dimensions grid{1, 1, 1};
  for (const Operation& operation : program.operations) {
    for (const Slot slot : {operation.a, operation.b, operation.c}) {
      if (slot == slots::kClusterRank) return launch.grid;
      if (slot >= slots::kBlockIndex && slot < slots::kBlockIndex + 3)
        grid[slot - slots::kBlockIndex] = launch.grid[slot - slots::kBlockIndex];
    }
  }
  return grid;
}

/// Runs blocks in an order of which every prefix is spread over the grid, so that stopping gives a sample.
class GridRunner {
 public:
  GridRunner(const KernelAnalysis& analysis, Program program, std::int64_t max_steps)
      : analysis_(analysis),
        program_(std::move(program)),
        max_steps_(max_steps),
        grid_(get_distinct_grid(program_, analysis.launch)) {
    // The multiples of the golden ratio are the most evenly spread.
    stride_ = std::llround(static_cast<double>(distinct_block_count) * (std::numbers::phi - 1));
    while (std::gcd(stride_, distinct_block_count) != 1) ++stride_;
  }

 private:
  const KernelAnalysis& analysis_;
  const Program program_;
  const std::int64_t max_steps_;
  const Dimensions grid_;

 public:
  const std::int64_t distinct_block_count = grid_[0] * grid_[1] * grid_[2];
  std::int64_t finished_block_count = 0;
  std::atomic<std::int64_t> step_count = 0;
  /// One for each thread that took part.
  std::vector<std::unique_ptr<Executor>> executors;

  /// The batches depend only on the steps so far, so the sample is the same on any number of threads.
  void run(Progress* progress) {
    constexpr std::int64_t kStepsPerTask = 1 << 17;
    // Starting a warp takes about as long as this many steps.
    constexpr std::int64_t kStepsPerWarp = 8;
    const std::int64_t start_steps = kStepsPerWarp * (analysis_.launch.get_thread_count() / kWarpSize + 1);
    if (progress) progress->element_count = 0;
    for (std::int64_t batch_size = 1, block_steps = 1; batch_size > 0;) {
      parallel_for(batch_size, std::max<std::int64_t>(kStepsPerTask / block_steps, 1),
                   [&](std::int64_t begin, std::int64_t end) {
                     run_blocks(finished_block_count + begin, finished_block_count + end);
                     if (progress) progress->element_count += end - begin;
                   });
      finished_block_count += batch_size;
      block_steps = step_count / finished_block_count + start_steps;
      const std::int64_t affordable = std::min(max_steps_ / block_steps, distinct_block_count);
      if (progress) progress->total_element_count = affordable;
      batch_size = std::min(affordable - finished_block_count, 64 * finished_block_count);
    }
  }

 private:
  void run_blocks(std::int64_t begin, std::int64_t end) {
    std::unique_ptr<Executor> executor;
    if (const std::scoped_lock lock(mutex_); !executors.empty()) {
      executor = std::move(executors.back());
      executors.pop_back();
    }
    if (!executor)
      executor = std::make_unique<Executor>(program_, *analysis_.listing, analysis_.launch, max_steps_);
    const Dimensions& full = analysis_.launch.grid;
    for (std::int64_t order = begin; order < end; ++order) {
      const auto index =
          static_cast<std::int64_t>(static_cast<__int128_t>(order) * stride_ % distinct_block_count);
      step_count +=
          executor->run_block(index % grid_[0] + full[0] * (index / grid_[0] % grid_[1] +
                                                            full[1] * (index / grid_[0] / grid_[1])));
    }
    const std::scoped_lock lock(mutex_);
    executors.push_back(std::move(executor));
  }

  std::int64_t stride_ = 1;
  std::mutex mutex_;
};

/// Drops the buffers that the kernel writes, as what a load then gives depends on the order of blocks.
bool drop_written_buffers(KernelAnalysis& analysis, const GridRunner& runner) {
  std::vector<SuppliedBuffer>& buffers = analysis.launch.buffers;
  const std::size_t count = buffers.size();
  for (std::size_t index = count; index-- > 0;) {
    if (std::ranges::none_of(runner.executors,
                             [&](const auto& executor) { return bool(executor->is_buffer_written[index]); }))
      continue;
    analysis.overwritten_arguments.push_back(buffers[index].argument_index);
    buffers.erase(buffers.begin() + static_cast<std::ptrdiff_t>(index));
  }
  return buffers.size() < count;
}

/// Shared addresses seldom depend on the block, although global ones do. Sliced apart, they run for one
/// block.
std::vector<Program> split_program(const Program& program, const Launch& launch, const Program& whole) {
  Program shared = slice_program(program, Space::shared);
  if (get_distinct_grid(shared, launch) == get_distinct_grid(whole, launch)) return {whole};
  return {std::move(shared), slice_program(program, Space::global)};
}

void check_shared_accesses(KernelAnalysis& analysis, const GridRunner& runner) {
  const Program& program = analysis.program;
  for (const auto& executor : runner.executors) {
    for (const auto& [sites, race] : executor->trace.races) {
      Race& stored = analysis.races.try_emplace(sites, race).first->second;
      stored = std::min(stored, race);
    }
    if (executor->unknown_barrier_cause)
      analysis.unchecked_races_reason =
          "whether a barrier runs is not known: " + program.causes[*executor->unknown_barrier_cause];
    if (!executor->trace.has_all_shared_patterns) {
      analysis.no_fix_reason = analysis.unchecked_races_reason =
          fmt::format("the launch has more than {} distinct patterns of shared addresses",
                      format_integer(Trace::kMaxPatterns));
    }
  }
  for (std::size_t site = 0; site < program.sites.size(); ++site) {
    const SiteCounts& counts = analysis.counts[site];
    if (program.sites[site].space == Space::shared && program.sites[site].is_checked &&
        counts.unknown_cause && analysis.unchecked_races_reason.empty())
      analysis.unchecked_races_reason =
          fmt::format("the shared access at {} depends on data",
                      analysis.listing->format_location(program.sites[site].instruction_index));
    if (counts.out_of_bounds || counts.misaligned)
      analysis.no_fix_reason = "a shared access is out of bounds or misaligned";
  }
  for (const std::size_t index : program.uncounted_instructions) {
    const std::string& opcode = analysis.listing->instructions[index].opcode;
    if (opcode.starts_with('U') || opcode.contains("GMMA"))
      analysis.no_fix_reason = fmt::format("{} needs the layout in shared memory that its descriptor gives",
                                           split_text(opcode, ".")[0]);
  }
}

std::int64_t scale_to_grid(std::int64_t count, const Launch& launch, const GridRunner& runner) {
  const __int128_t scaled =
      static_cast<__int128_t>(count) * launch.get_block_count() / runner.finished_block_count;
  // The limit leaves capacity for the sum over all sites.
  if (scaled > __int128_t{1} << 50)
    fail("the launch of {} blocks has a count above 2^50", format_integer(launch.get_block_count()));
  return static_cast<std::int64_t>(scaled);
}

void add_counts(KernelAnalysis& analysis, const GridRunner& runner) {
  for (std::size_t site = 0; site < analysis.counts.size(); ++site) {
    SiteCounts counts;
    for (const auto& executor : runner.executors) counts.merge(executor->trace.counts[site]);
    for (std::int64_t* count : {&counts.executed, &counts.cost, &counts.ideal_cost})
      *count = scale_to_grid(*count, analysis.launch, runner);
    analysis.counts[site].merge(counts);
  }
  analysis.step_count += runner.step_count;
  analysis.covered_block_count =
      std::min(analysis.covered_block_count,
               analysis.launch.get_block_count() / runner.distinct_block_count * runner.finished_block_count);
}

void add_shared_patterns(const KernelAnalysis& analysis, const GridRunner& runner,
                         std::vector<PatternUse>& patterns) {
  for (const auto& executor : runner.executors) {
    for (const Pattern& pattern : executor->trace.get_shared_patterns()) {
      if (analysis.program.sites[pattern.site].is_counted && !analysis.counts[pattern.site].unknown_cause)
        patterns.push_back({&pattern, scale_to_grid(pattern.use_count, analysis.launch, runner)});
    }
  }
}

}  // namespace

KernelAnalysis analyze_launch(std::shared_ptr<const Listing> listing, Launch launch, std::int64_t max_steps,
                              Progress* progress) {
  KernelAnalysis analysis{std::move(listing), std::move(launch)};
  // The last has the global accesses.
  std::list<GridRunner> runners;
  do {
    runners.clear();
    const Program program = compile_program(*analysis.listing, analysis.launch);
    analysis.program = slice_program(program);
    for (Program& part : split_program(program, analysis.launch, analysis.program))
      runners.emplace_back(analysis, std::move(part), max_steps).run(progress);
  } while (drop_written_buffers(analysis, runners.back()));
  analysis.unchecked_races_reason = analysis.program.unmodelled_synchronization;
  analysis.counts.resize(analysis.program.sites.size());
  analysis.covered_block_count = analysis.launch.get_block_count();
  for (const GridRunner& runner : runners) add_counts(analysis, runner);
  std::vector<PatternUse> patterns;
  for (const GridRunner& runner : runners) {
    check_shared_accesses(analysis, runner);
    add_shared_patterns(analysis, runner, patterns);
  }
  if (analysis.no_fix_reason.empty())
    analysis.fixes = find_fixes(analysis.program, *analysis.listing, patterns);
  return analysis;
}

std::vector<std::vector<WarpAddresses>> record_site(const KernelAnalysis& analysis, std::uint32_t site,
                                                    std::int64_t block_index) {
  constexpr std::size_t kMaxIterations = 4096;
  std::vector<std::vector<WarpAddresses>> warps((analysis.launch.get_thread_count() + kWarpSize - 1) /
                                                kWarpSize);
  Executor executor(analysis.program, *analysis.listing, analysis.launch,
                    std::max(analysis.step_count, kDefaultMaxSteps));
  executor.observe_access = [&](std::uint32_t accessed_site, int warp, const WarpAddresses& addresses) {
    if (accessed_site == site && warps[warp].size() < kMaxIterations) warps[warp].push_back(addresses);
  };
  executor.run_block(block_index);
  return warps;
}

}  // namespace lanescope::sass
