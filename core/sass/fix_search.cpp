#include "core/sass/fix_search.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/containers.hpp"

namespace lanescope::sass {
namespace {

std::set<SourceLine> list_source_lines(const SharedArray& array, const Program& program,
                                       const Listing& listing) {
  std::set<SourceLine> lines;
  for (const std::uint32_t site : array.sites)
    lines.insert(listing.instructions[program.sites[site].instruction_index].source);
  return lines;
}

/// Joins neighbours for which `are_one` holds. @param arrays sorted by `begin`
template <class Predicate>
std::vector<SharedArray> join_arrays(const std::vector<SharedArray>& arrays, const Predicate& are_one) {
  std::vector<SharedArray> joined;
  for (const SharedArray& array : arrays) {
    if (joined.empty() || !are_one(joined.back(), array)) {
      joined.push_back(array);
    } else {
      joined.back().end = std::max(joined.back().end, array.end);
      append_range(joined.back().sites, array.sites);
    }
  }
  return joined;
}

/// Sites whose ranges overlap use one array. So do neighbours with the same source lines, which are the parts
/// of an unrolled loop.
std::vector<SharedArray> find_arrays(const Program& program, const Listing& listing,
                                     std::span<const PatternUse> patterns) {
  std::vector<SharedArray> arrays(program.sites.size(), {Pattern::kInactive});
  for (const auto [pattern, count] : patterns) {
    SharedArray& array = arrays[pattern->site];
    array.sites = {pattern->site};
    for (const std::uint32_t address : pattern->addresses) {
      if (address == Pattern::kInactive) continue;
      array.begin = std::min(array.begin, address & kSharedAddressMask);
      array.end = std::max(array.end,
                           (address & kSharedAddressMask) + program.sites[pattern->site].instruction.bytes);
    }
  }
  std::erase_if(arrays, [](const SharedArray& array) { return array.sites.empty(); });
  std::ranges::stable_sort(arrays, {}, &SharedArray::begin);
  arrays = join_arrays(arrays, [](const SharedArray& a, const SharedArray& b) { return b.begin < a.end; });
  return join_arrays(arrays, [&](const SharedArray& a, const SharedArray& b) {
    return list_source_lines(a, program, listing) == list_source_lines(b, program, listing);
  });
}

class ArraySearch {
 public:
  ArraySearch(const Program& program, const Listing& listing, SharedArray array,
              std::span<const PatternUse> patterns)
      : program_(program), array_(std::move(array)) {
    for (const std::uint32_t site : array_.sites)
      array_.vector_bytes =
          std::max<std::uint32_t>(array_.vector_bytes, program.sites[site].instruction.bytes);
    array_.begin -= array_.begin % array_.vector_bytes;
    std::ranges::sort(array_.sites);
    // Sites of one kind with the same addresses, and the copies that each thread's trace has, cost the same.
    std::map<std::tuple<Instruction::Kind, int, int, bool, bool, LaneValues>, std::size_t> indices;
    for (const auto [pattern, count] : patterns) {
      if (!std::ranges::binary_search(array_.sites, pattern->site)) continue;
      const AccessSite& site = program.sites[pattern->site];
      // The next row of a fragment is the next lane's for ldmatrix, and otherwise that of the fourth lane on.
      if (listing.instructions[site.instruction_index].is_wmma)
        wmma_row_sizes_.insert(pattern->addresses[site.instruction.matrices > 0 ? 1 : 4] -
                               pattern->addresses[0]);
      const auto [entry, is_new] =
          indices.try_emplace({site.instruction.kind, site.instruction.bytes, site.instruction.matrices,
                               site.merges_lanes, site.is_compare_and_swap, pattern->addresses},
                              uses_.size());
      if (is_new) uses_.push_back({pattern, 0});
      uses_[entry->second].count += count;
      excess_ += count * (pattern->cost - pattern->ideal_cost);
    }
    std::ranges::stable_sort(uses_, std::greater(),
                             [](const PatternUse& use) { return use.count * use.pattern->cost; });
  }

  void add_fixes(std::vector<Fix>& fixes) const {
    if (excess_ == 0) return;
    for (const std::vector<Remapping>& candidates : {list_paddings(), list_swizzles()}) {
      Fix best{array_};
      for (const Remapping& candidate : candidates) {
        if (const std::int64_t saving = replay(candidate, best.saved_wavefronts);
            saving > best.saved_wavefronts)
          best = {array_, candidate, saving};
      }
      if (best.saved_wavefronts > 0) fixes.push_back(best);
    }
  }

 private:
  /// The wavefronts that it saves. It returns early, with no more than `best`, once it cannot save more.
  std::int64_t replay(const Remapping& remapping, std::int64_t best) const {
    std::int64_t saving = excess_;
    for (const PatternUse& use : uses_) {
      if (saving <= best) break;
      WarpAddresses addresses = to_warp_addresses(use.pattern->addresses);
      for (std::int64_t& address : addresses) {
        const std::uint32_t offset = (address & kSharedAddressMask) - array_.begin;
        if (address != kInactiveLane) address += std::int64_t{remapping.apply(offset)} - offset;
      }
      saving -= use.count * (compute_shared_cost(program_.sites[use.pattern->site], addresses).wavefronts -
                             use.pattern->ideal_cost);
    }
    return saving;
  }

  /// Rows are powers of two, or a distance between the lanes of a conflict. The least memory comes first.
  std::vector<Remapping> list_paddings() const {
    constexpr std::size_t kMaxRowSizes = 32;
    const std::uint32_t size = array_.end - array_.begin;
    std::set<std::uint32_t> row_sizes;
    for (std::uint32_t bytes = kSectorBytes; bytes < size; bytes *= 2) row_sizes.insert(bytes);
    for (const PatternUse& use : uses_) {
      const LaneValues& addresses = use.pattern->addresses;
      for (int lane = 1;
           use.pattern->cost > use.pattern->ideal_cost && lane < kWarpSize && row_sizes.size() < kMaxRowSizes;
           ++lane) {
        const std::uint32_t distance = std::abs(
            to_signed((addresses[lane] & kSharedAddressMask) - (addresses[lane - 1] & kSharedAddressMask)));
        if (distance >= kSectorBytes && distance < size && distance % array_.vector_bytes == 0)
          row_sizes.insert(distance);
      }
    }
    if (!wmma_row_sizes_.empty())
      row_sizes = wmma_row_sizes_.size() == 1 ? wmma_row_sizes_ : std::set<std::uint32_t>();
    // wmma needs a row stride of a multiple of 16 bytes.
    const std::uint32_t step = wmma_row_sizes_.empty() ? array_.vector_bytes : 16;
    std::vector<Remapping> paddings;
    for (const std::uint32_t row_bytes : row_sizes) {
      for (std::uint32_t bytes = step; bytes < kBankRowBytes && 2 * bytes <= row_bytes; bytes += step)
        paddings.push_back({row_bytes, bytes});
    }
    std::ranges::stable_sort(paddings, {}, [](const Remapping& padding) {
      return static_cast<double>(padding.padding_bytes) / padding.row_bytes;
    });
    return paddings;
  }

  /// Those that change the bits of the bank, with the fewest bits first.
  std::vector<Remapping> list_swizzles() const {
    const int bank_bits = std::countr_zero(unsigned{kBankRowBytes});
    const int address_bits = std::bit_width(array_.end - array_.begin - 1);
    std::vector<Remapping> swizzles;
    for (int bits = 1; wmma_row_sizes_.empty() && bits <= bank_bits; ++bits) {
      for (int base = std::countr_zero(array_.vector_bytes); base + bits <= bank_bits; ++base) {
        for (int shift = bits; base + shift + bits <= address_bits; ++shift)
          swizzles.push_back({.bits = bits, .base = base, .shift = shift});
      }
    }
    return swizzles;
  }

  const Program& program_;
  SharedArray array_;
  std::set<std::uint32_t> wmma_row_sizes_;
  std::vector<PatternUse> uses_;
  std::int64_t excess_ = 0;
};

}  // namespace

std::uint32_t Remapping::get_size(std::uint32_t bytes) const {
  const std::uint32_t period = padding_bytes != 0 ? row_bytes : 1U << (base + bits);
  return (bytes + period - 1) / period * (period + padding_bytes);
}

std::vector<Fix> find_fixes(const Program& program, const Listing& listing,
                            std::span<const PatternUse> patterns) {
  std::vector<Fix> fixes;
  if (std::ranges::all_of(patterns,
                          [](const PatternUse& use) { return use.pattern->cost == use.pattern->ideal_cost; }))
    return fixes;
  for (const SharedArray& array : find_arrays(program, listing, patterns))
    ArraySearch(program, listing, array, patterns).add_fixes(fixes);
  std::ranges::stable_sort(fixes, std::greater(), &Fix::saved_wavefronts);
  return fixes;
}

}  // namespace lanescope::sass
