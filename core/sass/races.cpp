#include <algorithm>

#include "core/sass/trace.hpp"

namespace lanescope::sass {
namespace {

/// No GPU has more shared memory. An access past it is reported as out of bounds.
constexpr std::uint32_t kMaxSharedBytes = 1 << 19;

/// The last two sites that wrote one unit of shared memory, each with the warps that it ran in.
struct Writers {
  std::uint32_t site = 0;
  std::uint32_t warps = 0;
  std::uint32_t earlier_site = 0;
  std::uint32_t earlier_warps = 0;
};

}  // namespace

void find_races(const Program& program, std::span<const Pattern* const> patterns, RaceMap& races) {
  const auto is_write = [&](const Pattern* pattern) {
    return !program.sites[pattern->site].instruction.reads();
  };
  if (std::ranges::none_of(patterns, is_write)) return;
  // Aligned accesses of at least this size overlap in whole units.
  std::uint32_t unit_bytes = 16;
  for (const Pattern* pattern : patterns)
    unit_bytes = std::min<std::uint32_t>(unit_bytes, program.sites[pattern->site].instruction.bytes);
  const int unit_shift = std::countr_zero(unit_bytes);
  const auto for_each_unit = [&](const Pattern& pattern, const auto& visit) {
    const std::uint32_t unit_count = program.sites[pattern.site].instruction.bytes >> unit_shift;
    for (const std::uint32_t address : pattern.addresses) {
      for (std::uint32_t index = 0; address < kMaxSharedBytes && index < unit_count; ++index)
        visit((address >> unit_shift) + index);
    }
  };
  const auto check = [&](std::uint32_t unit, std::uint32_t writer, std::uint32_t writer_warps,
                         const Pattern& other) {
    if (writer_warps == 0 || std::has_single_bit(writer_warps | other.warps)) return;
    if (program.sites[writer].is_atomic && program.sites[other.site].is_atomic) return;
    // Some two different warps, one from each side.
    const std::uint32_t exclusive = writer_warps & ~other.warps;
    const std::uint32_t first = std::bit_floor(exclusive != 0 ? exclusive : writer_warps);
    const Race race{unit << unit_shift, {std::countr_zero(first), std::countr_zero(other.warps & ~first)}};
    Race& stored = races.try_emplace({writer, other.site}, race).first->second;
    stored = std::min(stored, race);
  };

  // All zero between calls.
  thread_local std::vector<Writers> writers;
  for (const bool checks_writes : {true, false}) {
    for (const Pattern* pattern : patterns) {
      if (is_write(pattern) != checks_writes) continue;
      for_each_unit(*pattern, [&](std::uint32_t unit) {
        if (unit >= writers.size()) writers.resize(std::bit_ceil(unit + 1));
        Writers& entry = writers[unit];
        if (checks_writes && entry.site != pattern->site && entry.warps != 0)
          entry = {pattern->site, 0, entry.site, entry.warps};
        if (checks_writes)
          entry = {pattern->site, entry.warps | pattern->warps, entry.earlier_site, entry.earlier_warps};
        check(unit, entry.site, entry.warps, *pattern);
        check(unit, entry.earlier_site, entry.earlier_warps, *pattern);
      });
    }
  }
  for (const Pattern* pattern : patterns) {
    if (is_write(pattern)) for_each_unit(*pattern, [&](std::uint32_t unit) { writers[unit] = {}; });
  }
}

}  // namespace lanescope::sass
