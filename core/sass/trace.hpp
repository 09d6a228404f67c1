#pragma once

#include <unordered_set>
#include <utility>

#include "core/sass/lanes.hpp"
#include "core/sass/program.hpp"

// What a launch's accesses cost. Loops and blocks mostly repeat the same addresses, so each distinct pattern
// is costed once, and each distinct interval between barriers is checked for races once.

namespace lanescope::sass {

/// cp.async reads through the banks as well as writing through them. The bits of its shared addresses from
/// here on hold the pass in which the lane's source is read, and each pass has wavefronts of its own.
constexpr int kSourcePassShift = std::bit_width(kSharedAddressMask);

/// The addresses of one warp instruction. Global ones are relative to a sector boundary.
struct Pattern {
  static constexpr std::uint32_t kInactive = ~std::uint32_t{0};

  LaneValues addresses{};
  std::uint32_t site = 0;
  /// Wavefronts or sectors.
  int cost = 0;
  int ideal_cost = 0;
  /// The warps that used it in the barrier interval of this number.
  std::uint32_t warps = 0;
  std::int64_t interval = -1;
  std::int64_t use_count = 0;
};

WarpAddresses to_warp_addresses(const LaneValues& addresses);

/// In each phase, a bank serves the global read of one lane in a pass.
/// @param sources the low words of the global addresses; `Pattern::kInactive` where a lane reads nothing
void assign_source_passes(LaneValues& addresses, const LaneValues& sources, std::uint32_t bytes);

struct SharedCost {
  int wavefronts = 0;
  int ideal = 0;
};

SharedCost compute_shared_cost(const AccessSite& site, const WarpAddresses& addresses);

/// A warp of a launch. Blocks count x first.
struct WarpIndex {
  std::int64_t block = 0;
  int warp = 0;

  auto operator<=>(const WarpIndex&) const = default;
};

/// A shared address that the hardware would fault on.
struct BadAddress {
  WarpIndex warp;
  int lane = 0;
  std::uint32_t address = 0;

  auto operator<=>(const BadAddress&) const = default;
};

struct SiteCounts {
  /// Warp instructions, whether or not their predicate holds in any lane.
  std::int64_t executed = 0;
  std::int64_t cost = 0;
  std::int64_t ideal_cost = 0;
  /// The first warp that has an instruction with the largest excess.
  int worst_excess = -1;
  WarpIndex worst_warp;
  /// Set if the counts are not known: an index into `Program::causes`.
  std::optional<std::uint32_t> unknown_cause;
  /// Whether that makes the address unknown, or else the active lanes.
  bool is_address_unknown = false;
  /// Set for a cp.async whose sources share a bank, which the model gives only approximately.
  bool is_estimate = false;
  std::optional<BadAddress> out_of_bounds;
  std::optional<BadAddress> misaligned;

  void merge(const SiteCounts& other);
};

/// Two warps use a byte between the same two barriers, and one of them writes it.
struct Race {
  std::uint32_t address = 0;
  std::array<int, 2> warps{};

  auto operator<=>(const Race&) const = default;
};

/// By the writing site and the other site.
using RaceMap = std::map<std::pair<std::uint32_t, std::uint32_t>, Race>;

/// Adds the races among the patterns of one barrier interval.
void find_races(const Program& program, std::span<const Pattern* const> patterns, RaceMap& races);

/// Of the blocks that one thread runs.
class Trace {
 public:
  /// Past this many distinct patterns in a space, further ones are costed and not kept.
  static constexpr std::size_t kMaxPatterns = 1 << 18;

  Trace(const Program& program, const Launch& launch);

  std::vector<SiteCounts> counts;
  RaceMap races;
  /// Whether `get_shared_patterns` has every shared access that was counted.
  bool has_all_shared_patterns = true;

  std::span<const Pattern> get_shared_patterns() const { return shared_.patterns; }

  /// @param sources for cp.async; see `assign_source_passes`
  /// @pre mask != 0
  void add_shared(std::uint32_t site, const LaneValues& base, const LaneValues& sources, std::uint32_t offset,
                  LaneMask mask, WarpIndex warp);
  void add_global(std::uint32_t site, const LaneValues& low, const LaneValues& high, std::int32_t offset,
                  LaneMask mask, WarpIndex warp);
  /// At each barrier, and at the end of each block. @param is_ordered false if the warps may be out of step
  void end_interval(bool is_ordered);

 private:
  /// A hash set with open addressing, in which 0 is an empty bucket and n is `patterns[n - 1]`.
  struct PatternTable {
    std::vector<Pattern> patterns;
    std::vector<std::uint32_t> buckets = std::vector<std::uint32_t>(1024);
  };

  static std::uint32_t hash_pattern(std::uint32_t site, const LaneValues& addresses);
  Pattern& find_pattern(PatternTable& table, std::uint32_t site, const LaneValues& addresses, WarpIndex warp);
  [[gnu::noinline]] Pattern& add_pattern(PatternTable& table, std::uint32_t site, const LaneValues& addresses,
                                         WarpIndex warp);
  void check_addresses(const Pattern& pattern, WarpIndex warp);
  [[gnu::noinline]] void add_scattered_global(std::uint32_t site, const LaneValues& low,
                                              const LaneValues& high, std::int32_t offset, LaneMask mask,
                                              WarpIndex warp);
  void add_cost(std::uint32_t site, int cost, int ideal_cost, WarpIndex warp);

  const Program& program_;
  const Launch& launch_;
  PatternTable shared_;
  PatternTable global_;
  /// For each site, the bucket's value that it last found. A loop mostly finds it again.
  std::vector<std::uint32_t> last_pattern_numbers_;
  /// Stands for a pattern that the table has no capacity for.
  Pattern overflow_;
  std::int64_t interval_ = 0;
  /// Indices of the shared patterns of this interval.
  std::vector<std::uint32_t> interval_patterns_;
  std::unordered_set<std::uint64_t> checked_intervals_;
};

// These are inline so that the executor compiles them for the processor's vector instructions.

inline std::uint32_t Trace::hash_pattern(std::uint32_t site, const LaneValues& addresses) {
  std::uint32_t sum = site * 0x9e3779b1U;
  for (std::uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t mixed = (addresses[lane] + lane * 0x632be5abU) * 0x85ebca6bU;
    sum += mixed ^ mixed >> 15;
  }
  return (sum ^ sum >> 16) * 0xc2b2ae35U >> 10;
}

inline Pattern& Trace::find_pattern(PatternTable& table, std::uint32_t site, const LaneValues& addresses,
                                    WarpIndex warp) {
  const auto matches = [&](const Pattern& pattern) {
    std::uint32_t difference = pattern.site ^ site;
    for (int lane = 0; lane < kWarpSize; ++lane) difference |= pattern.addresses[lane] ^ addresses[lane];
    return difference == 0;
  };
  std::uint32_t& number = last_pattern_numbers_[site];
  if (number != 0 && matches(table.patterns[number - 1])) return table.patterns[number - 1];
  for (std::size_t bucket = hash_pattern(site, addresses);; ++bucket) {
    number = table.buckets[bucket & (table.buckets.size() - 1)];
    if (number == 0) return add_pattern(table, site, addresses, warp);
    if (matches(table.patterns[number - 1])) return table.patterns[number - 1];
  }
}

inline void Trace::add_cost(std::uint32_t site, int cost, int ideal_cost, WarpIndex warp) {
  SiteCounts& total = counts[site];
  total.cost += cost;
  total.ideal_cost += ideal_cost;
  const int excess = cost - ideal_cost;
  if (excess > total.worst_excess || (excess == total.worst_excess && warp < total.worst_warp)) {
    total.worst_excess = excess;
    total.worst_warp = warp;
  }
}

inline void Trace::add_shared(std::uint32_t site, const LaneValues& base, const LaneValues& sources,
                              std::uint32_t offset, LaneMask mask, WarpIndex warp) {
  LaneValues addresses;
  for (int lane = 0; lane < kWarpSize; ++lane)
    addresses[lane] = ((base[lane] + offset) & kSharedAddressMask) | ~expand_mask(mask, lane);
  const bool is_checked = program_.sites[site].is_checked;
  if (!is_checked) {
    // Mostly each phase reads consecutive bytes, which are in different banks.
    const std::uint32_t bytes = program_.sites[site].instruction.bytes;
    const std::uint32_t phase_mask = (kBankRowBytes >> std::countr_zero(bytes)) - 1;
    std::uint32_t gaps = 0;
    for (std::uint32_t lane = 1; lane < kWarpSize; ++lane)
      gaps |= (sources[lane] - sources[lane - 1] - bytes) & -std::uint32_t{(lane & phase_mask) != 0};
    if (gaps != 0) assign_source_passes(addresses, sources, bytes);
  }
  Pattern& pattern = find_pattern(shared_, site, addresses, warp);
  ++pattern.use_count;
  if (is_checked && std::exchange(pattern.interval, interval_) != interval_ && &pattern != &overflow_) {
    pattern.warps = 0;
    interval_patterns_.push_back(static_cast<std::uint32_t>(&pattern - shared_.patterns.data()));
  }
  pattern.warps |= 1U << warp.warp;
  add_cost(site, pattern.cost, pattern.ideal_cost, warp);
}

inline void Trace::add_global(std::uint32_t site, const LaneValues& low, const LaneValues& high,
                              std::int32_t offset, LaneMask mask, WarpIndex warp) {
  // Addresses within 2^30 of the first lane's become offsets from a sector boundary that far below it.
  constexpr std::uint32_t kBias = 1U << 30;
  const int first = std::countr_zero(mask);
  const std::uint64_t origin =
      (std::uint64_t{high[first]} << 32 | low[first]) - kBias - ((low[first] + offset) % kSectorBytes);
  const auto origin_low = static_cast<std::uint32_t>(origin);
  const auto origin_high = static_cast<std::uint32_t>(origin >> 32);
  LaneValues addresses;
  std::uint32_t overflow = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t distance = low[lane] - origin_low;
    overflow |=
        ((high[lane] - origin_high - (low[lane] < origin_low)) | distance >> 31) & expand_mask(mask, lane);
    addresses[lane] = distance | ~expand_mask(mask, lane);
  }
  if (overflow != 0) return add_scattered_global(site, low, high, offset, mask, warp);
  const Pattern& pattern = find_pattern(global_, site, addresses, warp);
  add_cost(site, pattern.cost, pattern.ideal_cost, warp);
}

/// The 64-bit addresses of the lanes in the mask.
WarpAddresses make_global_addresses(const LaneValues& low, const LaneValues& high, std::int32_t offset,
                                    LaneMask mask);

}  // namespace lanescope::sass
