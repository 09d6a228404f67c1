#include "core/layout/inverse.hpp"

#include "core/base/checked.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

void require_no_negative_stride(const Layout& a, std::string_view result) {
  for (const IndexedMode& mode : by_stride(a)) {
    if (mode.stride >= 0) continue;
    fail("{} has no {}: coordinate {} has the negative offset {}", to_string(a), result,
         format_coordinate(mode.index_step, a.shape()), mode.stride);
  }
}

/// `inner_inverse` after the stages of `a` in reverse, on the offsets [0, size).
ComposedLayout undo_stages(const ComposedLayout& a, const Layout& inner_inverse, std::int64_t size) {
  std::vector<Stage> stages;
  std::int64_t offset = 0;
  for (auto stage = a.stages().rbegin(); stage != a.stages().rend(); ++stage) {
    if (stage->is_shift()) {
      offset = checked_add(offset, -stage->offset);
      continue;
    }
    stages.push_back({*stage->swizzle(), offset});
    offset = -stage->offset;
  }
  stages.push_back({inner_inverse, offset});
  return {Layout(size, 1), std::move(stages)};
}

void require_only_swizzles(const ComposedLayout& a) {
  if (a.has_outer_layout()) fail("cannot invert {}: first merge its layouts with composition", to_string(a));
}

}  // namespace

Layout complement(const Layout& a, std::int64_t size) {
  if (size < 1) fail("the size to complement to must be at least 1, not {}", size);
  require_no_negative_stride(a, "complement");
  std::vector<Mode> gaps;
  std::int64_t filled = 1;
  for (const Mode& mode : by_stride(filter(a))) {
    if (mode.stride < filled) {
      std::vector<Mode> moving = a.leaves();
      for (Mode& leaf : moving) leaf.extent = leaf.stride == 0 ? 1 : leaf.extent;
      const Layout distinct = a.with_leaves(moving);
      if (const PropertyCheck found = is_injective(distinct); found.truth == Tristate::no) {
        fail("{} has no complement: {}", to_string(a), format_collision(distinct, found));
      }
      fail(
          "{} has no complement: its modes interleave, as offset {} lies inside the {} offsets that its "
          "smaller modes span",
          to_string(a), mode.stride, filled);
    }
    gaps.push_back({mode.stride / filled, filled});
    filled = checked_mul(mode.stride, mode.extent);
  }
  gaps.push_back({ceil_div(size, filled), filled});
  return coalesce(Layout::of_leaves(gaps));
}

Layout complement(const ComposedLayout& a, std::int64_t size) {
  Layout rest = complement(a.inner(), size);
  if (a.is_plain()) return rest;
  const ComposedLayout whole = a.with_inner(Layout::of_modes({filter(a.inner()), rest}));
  if (const PropertyCheck found = is_injective(whole); found.truth == Tristate::no) {
    fail("{} has no complement: with {}, {}", to_string(a), to_string(rest), format_collision(whole, found));
  }
  return rest;
}

Layout right_inverse(const Layout& a) {
  std::vector<Mode> inverse;
  std::int64_t covered = 1;
  for (const IndexedMode& mode : by_stride(coalesce(a))) {
    if (mode.stride != covered) continue;
    inverse.push_back({mode.extent, mode.index_step});
    covered *= mode.extent;
  }
  return coalesce(Layout::of_leaves(inverse));
}

ComposedLayout right_inverse(const ComposedLayout& a) {
  const Layout inverse = right_inverse(a.inner());
  if (a.is_plain()) return inverse;
  require_only_swizzles(a);
  // The inverse holds for as long as the undone offsets stay among those that the inner inverse covers.
  const auto holds_to = [&](std::int64_t size) {
    const auto range = offset_range(undo_stages(a, Layout(1, 1), size));
    return range && range->minimum >= 0 && range->maximum < inverse.size();
  };
  const auto closed = offset_range(a.with_inner(Layout(inverse.size(), 1)));
  if (closed && closed->minimum == 0 && closed->maximum < inverse.size())
    return undo_stages(a, inverse, inverse.size());
  if (!holds_to(1)) fail("{} has no right inverse: it does not reach offset 0", to_string(a));
  std::int64_t size = 1;
  for (std::int64_t step = std::int64_t{1} << 61; step > 0; step /= 2) {
    if (step <= inverse.size() - size && holds_to(size + step)) size += step;
  }
  return undo_stages(a, inverse, size);
}

Layout left_inverse(const Layout& a) {
  require_no_negative_stride(a, "left inverse");
  const Layout merged = coalesce(a);
  std::vector<Mode> inverse{{1, 0}};
  std::int64_t covered = 1;
  std::int64_t last_extent = merged.size();
  bool proved = true;
  std::int64_t reach = 0;
  for (const IndexedMode& mode : by_stride(merged)) {
    if (mode.stride == 0) continue;
    proved = proved && mode.stride % covered == 0 && mode.stride > reach;
    inverse.back().extent = mode.stride / covered;
    covered *= inverse.back().extent;
    inverse.push_back({1, mode.index_step});
    reach += (mode.extent - 1) * mode.stride;
    last_extent = mode.extent;
  }
  inverse.back().extent = last_extent;
  Layout result = coalesce(Layout::of_leaves(inverse));
  if (proved) return result;

  const auto check = [&](std::int64_t index) {
    const std::int64_t back = result(a(index));
    if (a(back) == a(index)) return;
    fail(
        "{} has no left inverse in CuTe's sense: its strides do not nest, so offset {} of coordinate {} "
        "would "
        "be sent back to index {}, whose offset is {}",
        to_string(a), a(index), format_coordinate(index, a.shape()), back, a(back));
  };
  for (std::int64_t index = 0; index < std::min(a.size(), kEnumerationLimit); ++index) check(index);
  if (a.size() <= kEnumerationLimit) return result;
  for (const IndexedMode& mode : by_stride(a)) check((mode.extent - 1) * mode.index_step);
  check(a.size() - 1);
  fail("whether {} has a left inverse is not determined: its strides do not nest", to_string(a));
}

ComposedLayout left_inverse(const ComposedLayout& a) {
  const Layout inverse = left_inverse(a.inner());
  if (a.is_plain()) return inverse;
  require_only_swizzles(a);
  const auto range = offset_range(a);
  if (!range) fail("cannot invert {}: its extent is not determined", to_string(a));
  if (range->minimum < 0) fail("{} has no left inverse: it reaches offset {}", to_string(a), range->minimum);
  return undo_stages(a, inverse, range->maximum + 1);
}

}  // namespace lanescope
