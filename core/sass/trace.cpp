#include "core/sass/trace.hpp"

#include <algorithm>

#include "core/banks/sectors.hpp"
#include "core/banks/wavefronts.hpp"

namespace lanescope::sass {
namespace {

template <class T>
void keep_minimum(std::optional<T>& minimum, const std::optional<T>& other) {
  if (other && (!minimum || *other < *minimum)) minimum = other;
}

/// The finalizer of SplitMix64.
std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

}  // namespace

WarpAddresses to_warp_addresses(const LaneValues& addresses) {
  WarpAddresses result;
  for (int lane = 0; lane < kWarpSize; ++lane)
    result[lane] = addresses[lane] == Pattern::kInactive ? kInactiveLane : addresses[lane];
  return result;
}

WarpAddresses make_global_addresses(const LaneValues& low, const LaneValues& high, std::int32_t offset,
                                    LaneMask mask) {
  WarpAddresses addresses;
  addresses.fill(kInactiveLane);
  for_each_lane(mask, [&](int lane) {
    addresses[lane] = ((std::uint64_t{high[lane]} << 32 | low[lane]) + offset) & INT64_MAX;
  });
  return addresses;
}

void assign_source_passes(LaneValues& addresses, const LaneValues& sources, std::uint32_t bytes) {
  const int phase_width = std::min<int>(kBankRowBytes / bytes, kWarpSize);
  for (int first = 0; first < kWarpSize; first += phase_width) {
    std::array<std::uint32_t, kBankCount> lanes_by_bank{};
    for (int lane = first; lane < first + phase_width; ++lane) {
      if (addresses[lane] != Pattern::kInactive && sources[lane] != Pattern::kInactive)
        addresses[lane] |= lanes_by_bank[get_bank(sources[lane])]++ << kSourcePassShift;
    }
  }
}

SharedCost compute_shared_cost(const AccessSite& site, const WarpAddresses& addresses) {
  if (const std::int64_t last_pass = std::ranges::max(addresses) >> kSourcePassShift; last_pass > 0) {
    SharedCost total;
    for (std::int64_t pass = 0; pass <= last_pass; ++pass) {
      WarpAddresses members = addresses;
      for (std::int64_t& address : members)
        address = address >> kSourcePassShift == pass ? address & kSharedAddressMask : kInactiveLane;
      const SharedCost cost = compute_shared_cost(site, members);
      total = {total.wavefronts + cost.wavefronts, total.ideal + cost.ideal};
    }
    return total;
  }
  if (site.merges_lanes) {
    const Cost cost = cost_of(site.instruction, addresses);
    return {cost.wavefronts, cost.ideal};
  }
  // Each lane takes its turn at its bank. No layout separates the lanes that share an address, so they are
  // ideal.
  const int width = phase_width(site.instruction, addresses);
  SharedCost cost;
  for (const std::int64_t* phase = addresses.data(); phase < addresses.data() + kWarpSize; phase += width) {
    std::array<int, kBankCount> lanes_by_bank{};
    std::ptrdiff_t most_at_one_address = 0;
    for (const std::int64_t address : std::span(phase, width)) {
      if (address == kInactiveLane) continue;
      ++lanes_by_bank[get_bank(address)];
      most_at_one_address = std::max(most_at_one_address, std::count(phase, phase + width, address));
    }
    cost.wavefronts += std::ranges::max(lanes_by_bank);
    cost.ideal += static_cast<int>(most_at_one_address);
  }
  return site.is_compare_and_swap ? SharedCost{2 * cost.wavefronts, 2 * cost.ideal} : cost;
}

void SiteCounts::merge(const SiteCounts& other) {
  executed += other.executed;
  cost += other.cost;
  ideal_cost += other.ideal_cost;
  if (std::pair(-other.worst_excess, other.worst_warp) < std::pair(-worst_excess, worst_warp))
    std::tie(worst_excess, worst_warp) = std::pair(other.worst_excess, other.worst_warp);
  if (other.unknown_cause && (!unknown_cause || other.unknown_cause < unknown_cause))
    std::tie(unknown_cause, is_address_unknown) = std::pair(other.unknown_cause, other.is_address_unknown);
  is_estimate |= other.is_estimate;
  keep_minimum(out_of_bounds, other.out_of_bounds);
  keep_minimum(misaligned, other.misaligned);
}

Trace::Trace(const Program& program, const Launch& launch)
    : counts(program.sites.size()),
      program_(program),
      launch_(launch),
      last_pattern_numbers_(program.sites.size()) {}

Pattern& Trace::add_pattern(PatternTable& table, std::uint32_t site, const LaneValues& addresses,
                            WarpIndex warp) {
  const AccessSite& access = program_.sites[site];
  const bool is_full = table.patterns.size() == kMaxPatterns;
  Pattern& pattern = is_full ? overflow_ : table.patterns.emplace_back();
  pattern = {addresses, site};
  if (access.space == Space::shared) {
    const WarpAddresses warp_addresses = to_warp_addresses(addresses);
    const SharedCost cost = compute_shared_cost(access, warp_addresses);
    counts[site].is_estimate |= std::ranges::max(warp_addresses) > kSharedAddressMask;
    pattern.cost = cost.wavefronts;
    pattern.ideal_cost = cost.ideal;
    if (access.is_checked) check_addresses(pattern, warp);
    has_all_shared_patterns &= !is_full;
  } else {
    const Footprint footprint = compute_footprint(access.instruction, to_warp_addresses(addresses));
    pattern.cost = static_cast<int>(footprint.sectors);
    pattern.ideal_cost = static_cast<int>(footprint.ideal_sectors);
  }
  if (is_full) return pattern;
  std::size_t first_new = table.patterns.size() - 1;
  if (2 * table.patterns.size() > table.buckets.size()) {
    table.buckets.assign(4 * table.buckets.size(), 0);
    first_new = 0;
  }
  for (std::size_t index = first_new; index < table.patterns.size(); ++index) {
    std::size_t bucket = hash_pattern(table.patterns[index].site, table.patterns[index].addresses);
    while (table.buckets[bucket & (table.buckets.size() - 1)] != 0) ++bucket;
    table.buckets[bucket & (table.buckets.size() - 1)] = static_cast<std::uint32_t>(index + 1);
  }
  return pattern;
}

void Trace::check_addresses(const Pattern& pattern, WarpIndex warp) {
  const std::uint32_t bytes = program_.sites[pattern.site].instruction.bytes;
  SiteCounts& site = counts[pattern.site];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t address = pattern.addresses[lane];
    if (address == Pattern::kInactive) continue;
    const bool is_in_bounds =
        address + bytes <= launch_.kernel.reserved_shared_end ||
        (address >= launch_.kernel.shared_begin && address + bytes <= launch_.get_shared_end());
    if (!is_in_bounds) keep_minimum(site.out_of_bounds, std::optional(BadAddress{warp, lane, address}));
    if (address % bytes != 0) keep_minimum(site.misaligned, std::optional(BadAddress{warp, lane, address}));
  }
}

void Trace::add_scattered_global(std::uint32_t site, const LaneValues& low, const LaneValues& high,
                                 std::int32_t offset, LaneMask mask, WarpIndex warp) {
  const Footprint footprint =
      compute_footprint(program_.sites[site].instruction, make_global_addresses(low, high, offset, mask));
  add_cost(site, static_cast<int>(footprint.sectors), static_cast<int>(footprint.ideal_sectors), warp);
}

void Trace::end_interval(bool is_ordered) {
  constexpr std::size_t kMaxCheckedIntervals = 1 << 20;
  std::uint64_t hash = 0;
  for (const std::uint32_t index : interval_patterns_)
    hash += mix_bits(std::uint64_t{index} << 32 | shared_.patterns[index].warps);
  if (is_ordered && checked_intervals_.insert(hash).second) {
    std::vector<const Pattern*> patterns;
    for (const std::uint32_t index : interval_patterns_) patterns.push_back(&shared_.patterns[index]);
    find_races(program_, patterns, races);
    if (checked_intervals_.size() == kMaxCheckedIntervals) checked_intervals_.clear();
  }
  interval_patterns_.clear();
  ++interval_;
}

}  // namespace lanescope::sass
