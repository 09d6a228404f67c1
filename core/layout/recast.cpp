#include "core/layout/recast.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

/// Whether the narrow layout is a run of whole wide elements, repeated at multiples of their width.
bool holds_whole_elements(const Layout& narrow, std::int64_t factor) {
  std::int64_t run = 1;
  for (const Mode& mode : by_stride(narrow)) {
    if (mode.stride % factor == 0) continue;
    if (mode.stride != run || factor % run != 0) return false;
    run *= mode.extent;
  }
  return run % factor == 0;
}

std::vector<std::int64_t> distinct_offsets(const ComposedLayout& layout) {
  std::vector<std::int64_t> offsets = all_offsets(layout.with_inner(filter(layout.inner())));
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

/// @param stages_agree whether each stage of one does to wide elements what the other's does to their parts
void check_same_memory(const ComposedLayout& narrow, const ComposedLayout& wide, std::int64_t factor,
                       bool stages_agree, const std::string& subject) {
  if (stages_agree && holds_whole_elements(narrow.inner(), factor)) return;
  const auto reject = [&](std::int64_t offset, bool in_narrow) {
    fail("{} would not cover the same memory: narrow offset {} is {} {} but {} {}", subject, offset,
         in_narrow ? "in" : "not in", to_string(narrow), in_narrow ? "not in" : "is in", to_string(wide));
  };
  if (std::max(filter(narrow.inner()).size(), filter(wide.inner()).size()) > kEnumerationLimit) {
    for (const std::int64_t index : {std::int64_t{0}, wide.size() - 1}) {
      for (const std::int64_t part : {std::int64_t{0}, factor - 1}) {
        const std::int64_t offset = checked_add(checked_mul(wide(index), factor), part);
        if (const auto at = indices_at(narrow, offset, 1); at && at->empty()) reject(offset, false);
      }
    }
    fail("whether {} covers the same memory is not determined", subject);
  }
  const std::vector<std::int64_t> parts = distinct_offsets(narrow);
  auto next = parts.begin();
  for (const std::int64_t element : distinct_offsets(wide)) {
    for (std::int64_t part = 0; part < factor; ++part, ++next) {
      const std::int64_t offset = checked_add(checked_mul(element, factor), part);
      if (next == parts.end() || *next > offset) reject(offset, false);
      if (*next < offset) reject(*next, true);
    }
  }
  if (next != parts.end()) reject(*next, true);
}

/// The log2 of a factor by which the swizzles of `a` are to move.
int swizzle_shift(const ComposedLayout& a, std::int64_t factor) {
  if (factor < 1) fail("the factor must be at least 1, not {}", factor);
  if (a.has_outer_layout()) fail("cannot recast {}: first merge its layouts with composition", to_string(a));
  const bool swizzled =
      std::ranges::any_of(a.stages(), [](const Stage& stage) { return stage.swizzle()->bits() > 0; });
  if (swizzled && !std::has_single_bit(static_cast<std::uint64_t>(factor))) {
    fail("a swizzled layout can only be recast by a power of two, not {}", factor);
  }
  return std::countr_zero(static_cast<std::uint64_t>(factor));
}

}  // namespace

ComposedLayout upcast(const ComposedLayout& a, std::int64_t factor) {
  const int shift = swizzle_shift(a, factor);
  if (factor == 1) return a;
  std::vector<Mode> leaves = a.inner().leaves();
  for (Mode& leaf : leaves) {
    const std::int64_t step = std::abs(leaf.stride);
    if (step == 0) continue;
    leaf = {ceil_div(leaf.extent, ceil_div(factor, step)), leaf.stride / step * ceil_div(step, factor)};
  }
  bool stages_agree = true;
  std::vector<Stage> stages = a.stages();
  for (Stage& stage : stages) {
    const Swizzle old = *stage.swizzle();
    const int dropped_bit_count = std::max(shift - old.base(), 0);
    stages_agree = stages_agree && (dropped_bit_count == 0 || old.bits() == 0) && stage.offset % factor == 0;
    stage = {Swizzle(std::max(old.bits() - dropped_bit_count, 0), old.base() - shift + dropped_bit_count,
                     old.shift()),
             stage.offset / factor};
  }
  ComposedLayout wide(a.inner().with_leaves(leaves), std::move(stages));
  check_same_memory(a, wide, factor, stages_agree, fmt::format("an upcast by {}", factor));
  return wide;
}

ComposedLayout downcast(const ComposedLayout& a, std::int64_t factor) {
  const int shift = swizzle_shift(a, factor);
  if (factor == 1) return a;
  std::vector<Mode> leaves = a.inner().leaves();
  if (std::ranges::none_of(leaves, [](const Mode& leaf) { return std::abs(leaf.stride) == 1; })) {
    fail("cannot downcast {}: it has no mode of stride 1 to hold the parts of the element at coordinate 0",
         to_string(a));
  }
  for (Mode& leaf : leaves) {
    std::int64_t& scaled = std::abs(leaf.stride) == 1 ? leaf.extent : leaf.stride;
    scaled = checked_mul(scaled, factor);
  }
  std::vector<Stage> stages = a.stages();
  for (Stage& stage : stages) {
    const Swizzle old = *stage.swizzle();
    if (!stage.is_shift()) stage.outer = Swizzle(old.bits(), old.base() + shift, old.shift());
    stage.offset = checked_mul(stage.offset, factor);
  }
  ComposedLayout narrow(a.inner().with_leaves(leaves), std::move(stages));
  check_same_memory(narrow, a, factor, true, fmt::format("a downcast by {}", factor));
  return narrow;
}

}  // namespace lanescope
