#include "core/layout/facts.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/error.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

/// Visits the coordinates whose offsets lie in a range, pruning by how far the smaller modes can reach.
class RangeSearch {
 public:
  explicit RangeSearch(const Layout& layout) : modes_(by_stride(layout)), min_offset_(layout.min_offset()) {
    reach_.push_back(0);
    for (const Mode& mode : modes_)
      reach_.push_back(reach_.back() + (mode.extent - 1) * std::abs(mode.stride));
  }

  /// Calls `visit(index, offset)` until it returns false. Returns false if the budget ran out first.
  template <class Visit>
  bool run(OffsetRange range, Visit visit) {
    budget_ = 2 * kEnumerationLimit;
    descend(modes_.size(), 0, min_offset_, range, visit);
    return budget_ >= 0;
  }

 private:
  template <class Visit>
  bool descend(std::size_t left, std::int64_t index, std::int64_t offset, OffsetRange range, Visit& visit) {
    if (--budget_ < 0) return false;
    if (offset > range.maximum || offset + reach_[left] < range.minimum) return true;
    if (left == 0) return visit(index, offset);
    const IndexedMode& mode = modes_[left - 1];
    const std::int64_t step = std::abs(mode.stride);
    const std::int64_t short_by = range.minimum - offset - reach_[left - 1];
    for (std::int64_t i = step > 0 && short_by > 0 ? ceil_div(short_by, step) : 0;
         i < mode.extent && offset + i * step <= range.maximum; ++i) {
      const std::int64_t coordinate = mode.stride < 0 ? mode.extent - 1 - i : i;
      if (!descend(left - 1, index + coordinate * mode.index_step, offset + i * step, range, visit)) {
        return false;
      }
    }
    return true;
  }

  std::vector<IndexedMode> modes_;
  std::int64_t min_offset_;
  std::vector<std::int64_t> reach_;
  std::int64_t budget_ = 0;
};

/// How far swizzles can move an offset from where the stages' offsets alone would put it.
std::int64_t displacement_bound(const ComposedLayout& layout) {
  std::int64_t bound = 0;
  for (const Stage& stage : layout.stages())
    bound += static_cast<std::int64_t>(stage.swizzle()->target_mask());
  return bound;
}

/// Whether each swizzle only permutes the offsets, as they fill whole periods of it or never set it off.
std::optional<OffsetRange> range_if_closed(const ComposedLayout& layout) {
  const Layout distinct = filter(layout.inner());
  OffsetRange range{distinct.min_offset(), distinct.max_offset()};
  const bool dense = range.minimum == 0 && first_gap(distinct) > range.maximum;
  for (const Stage& stage : layout.stages()) {
    range = {range.minimum + stage.offset, range.maximum + stage.offset};
    const std::uint64_t source = stage.swizzle()->source_mask();
    const auto period = static_cast<std::int64_t>(std::bit_floor(stage.swizzle()->target_mask()) * 2);
    if (source == 0 || (range.minimum >= 0 && range.maximum < std::int64_t{1} << std::countr_zero(source)))
      continue;
    if (!dense || range.minimum % period != 0 || (range.maximum + 1) % period != 0) return {};
  }
  return range;
}

PropertyCheck first_repeat(const std::vector<std::int64_t>& offsets) {
  std::vector<std::int64_t> sorted = offsets;
  std::ranges::sort(sorted);
  const auto repeat = std::ranges::adjacent_find(sorted);
  if (repeat == sorted.end()) return {};
  const auto first = std::ranges::find(offsets, *repeat);
  return {Tristate::no, first - offsets.begin(),
          std::find(first + 1, offsets.end(), *repeat) - offsets.begin()};
}

PropertyCheck plain_is_injective(const Layout& layout) {
  std::vector<IndexedMode> modes = by_stride(layout);
  // A mode that steps over all the smaller ones cannot take part in a collision.
  std::int64_t reach = layout.cosize() - 1;
  while (!modes.empty()) {
    const std::int64_t step = std::abs(modes.back().stride);
    reach -= (modes.back().extent - 1) * step;
    if (step <= reach) break;
    modes.pop_back();
  }
  if (modes.empty()) return {};
  if (modes.front().stride == 0) return {Tristate::no, 0, modes.front().index_step};
  for (auto a = modes.begin(); a != modes.end(); ++a) {
    for (auto b = a + 1; b != modes.end(); ++b) {
      const std::int64_t common = std::gcd(a->stride, b->stride);
      const std::int64_t along_a = std::abs(b->stride) / common;
      const std::int64_t along_b = std::abs(a->stride) / common;
      if (along_a >= a->extent || along_b >= b->extent) continue;
      if ((a->stride < 0) != (b->stride < 0))
        return {Tristate::no, 0, along_a * a->index_step + along_b * b->index_step};
      return {Tristate::no, along_a * a->index_step, along_b * b->index_step};
    }
  }
  if (modes.size() == 2) return {};
  std::vector<Mode> tangled;
  std::vector<Mode> positions;
  for (const IndexedMode& mode : modes) {
    tangled.push_back(mode);
    positions.push_back({mode.extent, mode.index_step});
  }
  const Layout position = Layout::of_leaves(positions);
  if (position.size() > kEnumerationLimit) return {Tristate::not_determined};
  const PropertyCheck found = first_repeat(all_offsets(Layout::of_leaves(tangled)));
  return {found.truth, position(found.index), position(found.other_index)};
}

std::int64_t lowest_bit(std::int64_t value) { return value == 0 ? std::int64_t{1} << 62 : value & -value; }

/// Whether a layout's extents are powers of two and its index bits land on different offset bits.
std::optional<std::vector<std::int64_t>> plain_bit_matrix(const Layout& layout) {
  std::vector<std::int64_t> images;
  std::int64_t used = 0;
  for (const Mode& leaf : layout.leaves()) {
    if (!std::has_single_bit(static_cast<std::uint64_t>(leaf.extent))) return {};
    for (std::int64_t step = 1; step < leaf.extent; step *= 2) {
      images.push_back(step * leaf.stride);
      if (images.back() < 0 || (used & images.back()) != 0) return {};
      used |= images.back();
    }
  }
  return images;
}

}  // namespace

std::vector<std::int64_t> all_offsets(const ComposedLayout& layout) {
  std::vector<std::int64_t> offsets(layout.size());
  std::int64_t done = 1;
  for (const Mode& leaf : layout.inner().leaves()) {
    for (std::int64_t i = done; i < done * leaf.extent; ++i) offsets[i] = offsets[i - done] + leaf.stride;
    done *= leaf.extent;
  }
  for (const Stage& stage : layout.stages()) {
    if (const Swizzle* swizzle = stage.swizzle()) {
      const XorShift apply = swizzle->xor_shift();
      for (std::int64_t& offset : offsets) offset = apply(offset + stage.offset);
    } else {
      for (std::int64_t& offset : offsets) offset = stage(offset);
    }
  }
  return offsets;
}

std::optional<OffsetRange> offset_range(const ComposedLayout& layout) {
  const Layout distinct = filter(layout.inner());
  if (layout.has_outer_layout()) {
    if (distinct.size() > kEnumerationLimit) return {};
    const auto offsets = all_offsets(layout.with_inner(distinct));
    const auto [minimum, maximum] = std::ranges::minmax_element(offsets);
    return OffsetRange{*minimum, *maximum};
  }
  if (const auto closed = range_if_closed(layout)) return closed;
  const std::int64_t margin = std::min(displacement_bound(layout), distinct.cosize() / 2) * 2;
  OffsetRange range{layout(0), layout(0)};
  const auto widen = [&](std::int64_t /*index*/, std::int64_t inner_offset) {
    const std::int64_t offset = layout.apply_stages(inner_offset);
    range = {std::min(range.minimum, offset), std::max(range.maximum, offset)};
    return true;
  };
  RangeSearch search(distinct);
  if (!search.run({distinct.min_offset(), distinct.min_offset() + margin}, widen)) return {};
  if (!search.run({distinct.max_offset() - margin, distinct.max_offset()}, widen)) return {};
  return range;
}

std::int64_t pycute_cosize(const ComposedLayout& layout) {
  if (layout.is_plain()) return layout.inner().cosize();
  const Stage& outermost = layout.stages().back();
  return outermost.swizzle() ? outermost.swizzle()->size() : std::get<Layout>(outermost.outer).cosize();
}

PropertyCheck is_injective(const ComposedLayout& layout) {
  const PropertyCheck inner = plain_is_injective(layout.inner());
  if (inner.truth == Tristate::no || !layout.has_outer_layout()) return inner;
  if (layout.size() > kEnumerationLimit) return {Tristate::not_determined};
  return first_repeat(all_offsets(layout));
}

std::string format_collision(const ComposedLayout& layout, const PropertyCheck& collision) {
  return fmt::format("coordinates {} and {} both have offset {}",
                     format_coordinate(collision.index, layout.shape()),
                     format_coordinate(collision.other_index, layout.shape()), layout(collision.index));
}

Tristate is_compact(const ComposedLayout& layout) {
  const auto range = offset_range(layout);
  if (range && range->maximum - layout.size() + 1 != range->minimum) return Tristate::no;
  const Tristate injective = is_injective(layout).truth;
  return range || injective == Tristate::no ? injective : Tristate::not_determined;
}

std::int64_t first_gap(const Layout& layout) {
  std::int64_t covered = 1;
  for (const Mode& mode : by_stride(layout)) {
    if (mode.stride > covered) break;
    covered += (mode.extent - 1) * mode.stride;
  }
  return covered;
}

PropertyCheck same_map(const ComposedLayout& a, const ComposedLayout& b) {
  // Plain layouts first differ where one of them steps to its next mode, and linear ones at a power of two.
  std::vector<std::int64_t> probes{0};
  for (const Layout& layout : {coalesce(a.inner()), coalesce(b.inner())}) {
    for (const IndexedMode& mode : by_stride(layout)) probes.push_back(mode.index_step);
  }
  for (int bit = 0; bit < 63 && std::int64_t{1} << bit < a.size(); ++bit)
    probes.push_back(std::int64_t{1} << bit);
  const bool same_stages = a.stages() == b.stages();
  if (same_stages && coalesce(a.inner()) == coalesce(b.inner())) return {};
  const bool is_decided = (same_stages && !a.has_outer_layout()) || (bit_matrix(a) && bit_matrix(b));
  if (!is_decided) {
    for (std::int64_t index = 0; index < std::min(a.size(), kEnumerationLimit); ++index) {
      if (a(index) != b(index)) return {Tristate::no, index};
    }
  }
  std::ranges::sort(probes);
  for (const std::int64_t index : probes) {
    if (a(index) != b(index)) return {Tristate::no, index};
  }
  return {is_decided || a.size() <= kEnumerationLimit ? Tristate::yes : Tristate::not_determined};
}

std::int64_t vector_width(const ComposedLayout& layout, int mode) {
  std::vector<Layout> modes = layout.inner().modes();
  std::rotate(modes.begin(), modes.begin() + mode, modes.begin() + mode + 1);
  const ComposedLayout along = layout.with_inner(Layout::of_modes(modes));
  std::int64_t width = lowest_bit(modes.front().size());
  if (!layout.is_plain() && layout.size() <= kEnumerationLimit / 16) {
    const auto offsets = all_offsets(along);
    for (std::int64_t i = 0; i < layout.size(); ++i) {
      while (width > 1 &&
             ((offsets[i] - i) % width != 0 || (i % width != 0 && offsets[i] != offsets[i - 1] + 1))) {
        width /= 2;
      }
    }
    return width;
  }
  const auto narrow_to = [&](const std::vector<Mode>& leaves) {
    if (leaves.front().stride != 1) width = 1;
    if (leaves.size() > 1) width = std::min(width, lowest_bit(leaves.front().extent));
    for (std::size_t i = 1; i < leaves.size(); ++i) width = std::min(width, lowest_bit(leaves[i].stride));
  };
  narrow_to(coalesce(along.inner()).leaves());
  for (const Stage& stage : layout.stages()) {
    width = std::min(width, lowest_bit(stage.offset));
    if (!stage.swizzle()) {
      narrow_to(extending_leaves(std::get<Layout>(stage.outer)));
    } else if (stage.swizzle()->bits() > 0) {
      width = std::min(width, std::int64_t{1} << stage.swizzle()->base());
    }
  }
  return width;
}

std::optional<std::vector<std::int64_t>> bit_matrix(const ComposedLayout& layout) {
  auto images = plain_bit_matrix(layout.inner());
  if (!images) return {};
  for (const Stage& stage : layout.stages()) {
    const auto* outer = std::get_if<Layout>(&stage.outer);
    if (stage.offset != 0 || (outer && !plain_bit_matrix(*outer))) return {};
    for (std::int64_t& image : *images) {
      if (outer && image >= outer->size()) return {};
      image = stage(image);
    }
  }
  return images;
}

std::optional<std::vector<std::int64_t>> indices_at(const ComposedLayout& layout, std::int64_t offset,
                                                    std::size_t most) {
  std::vector<std::int64_t> found;
  if (layout.has_outer_layout()) {
    if (layout.size() > kEnumerationLimit / 16) return {};
    for (std::int64_t index = 0; index < layout.size() && found.size() < most; ++index) {
      if (layout(index) == offset) found.push_back(index);
    }
    return found;
  }
  for (auto stage = layout.stages().rbegin(); stage != layout.stages().rend(); ++stage) {
    offset = (*stage->swizzle())(offset)-stage->offset;
  }
  const auto keep = [&](std::int64_t index, std::int64_t /*offset*/) {
    found.push_back(index);
    return found.size() < most;
  };
  if (!RangeSearch(layout.inner()).run({offset, offset}, keep)) return {};
  std::ranges::sort(found);
  return found;
}

}  // namespace lanescope
