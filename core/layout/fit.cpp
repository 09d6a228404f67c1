#include "core/layout/fit.hpp"

#include <algorithm>
#include <bit>

#include "core/element/flat_layout.hpp"
#include "core/layout/facts.hpp"

namespace lanescope {
namespace {

/// The plain layout that `chain`, applied in order, turns the offsets into, under the inverse of that chain.
std::optional<ComposedLayout> fit_under_swizzles(std::span<const std::int64_t> shape,
                                                 std::span<const std::int64_t> offsets,
                                                 const std::vector<Swizzle>& chain) {
  const auto get_plain = [&](std::int64_t index) {
    std::int64_t offset = offsets[index];
    for (const Swizzle& swizzle : chain) offset = swizzle(offset);
    return offset;
  };
  const std::int64_t origin = get_plain(0);
  std::vector<Layout> modes;
  std::int64_t step = 1;
  std::int64_t last_offset = origin;
  for (std::int64_t size : shape) {
    // Each leaf is the longest run of one stride.
    std::vector<Mode> leaves;
    while (size > 1) {
      Mode leaf{2, get_plain(step) - origin};
      while (leaf.extent < size && get_plain(step * leaf.extent) - origin == leaf.extent * leaf.stride)
        ++leaf.extent;
      if (size % leaf.extent != 0) return {};
      leaves.push_back(leaf);
      size /= leaf.extent;
      step *= leaf.extent;
      last_offset += (leaf.extent - 1) * leaf.stride;
      if (get_plain(step - 1) != last_offset) return {};
    }
    modes.push_back(Layout::of_leaves(leaves));
  }
  const Layout plain = modes.size() == 1 && modes[0].rank() == 1 ? modes[0] : Layout::of_modes(modes);
  for (std::int64_t index = 0; index < std::ssize(offsets); ++index) {
    if (origin + plain(index) != get_plain(index)) return {};
  }
  ComposedLayout result =
      chain.empty() && origin != 0 ? ComposedLayout(Swizzle(), origin, plain) : ComposedLayout(plain);
  for (auto swizzle = chain.rbegin(); swizzle != chain.rend(); ++swizzle)
    result = ComposedLayout(*swizzle, swizzle == chain.rbegin() ? origin : 0, result);
  return result;
}

/// Gaussian elimination over F2: XORs of one bit into another that leave one bit in the offset of each index
/// bit.
std::vector<Swizzle> eliminate_bits(std::span<const std::int64_t> offsets) {
  std::vector<std::uint64_t> images;
  for (std::size_t index = 1; index < offsets.size(); index *= 2)
    images.push_back(static_cast<std::uint64_t>(offsets[index] ^ offsets[0]));
  std::ranges::stable_sort(images, {}, [](std::uint64_t image) { return std::popcount(image); });
  std::vector<Swizzle> chain;
  std::uint64_t pivots = 0;
  for (const std::uint64_t& image : images) {
    if ((image & ~pivots) == 0) continue;
    const int pivot = static_cast<int>(std::bit_width(image & ~pivots)) - 1;
    pivots |= std::uint64_t{1} << pivot;
    for (std::uint64_t others = image ^ (std::uint64_t{1} << pivot); others != 0; others &= others - 1) {
      const int target = std::countr_zero(others);
      const Swizzle step(1, std::min(pivot, target), pivot - target);
      for (std::uint64_t& each : images)
        each = static_cast<std::uint64_t>(step(static_cast<std::int64_t>(each)));
      // Neighbouring bits with one shift are one swizzle.
      const bool extends = !chain.empty() && chain.back().shift() == step.shift() &&
                           chain.back().base() + chain.back().bits() == step.base() &&
                           chain.back().bits() < std::abs(step.shift());
      extends ? static_cast<void>(chain.back() =
                                      Swizzle(chain.back().bits() + 1, chain.back().base(), step.shift()))
              : chain.push_back(step);
    }
  }
  return chain;
}

}  // namespace

std::optional<ComposedLayout> fit_layout(std::span<const std::int64_t> shape,
                                         std::span<const std::int64_t> offsets) {
  const auto [min_offset, max_offset] = std::ranges::minmax(offsets);
  if (min_offset < -(std::int64_t{1} << 40) || max_offset > std::int64_t{1} << 40) return {};
  std::optional<ComposedLayout> best = fit_under_swizzles(shape, offsets, {});
  if (best || min_offset < 0) return best;
  const int width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(max_offset)));
  for (int bits = 1; 2 * bits <= width; ++bits) {
    for (int base = 0; base + 2 * bits <= width; ++base) {
      for (int shift = bits; base + bits + shift <= width; ++shift) {
        for (const int sign : {1, -1}) {
          const auto layout = fit_under_swizzles(shape, offsets, {Swizzle(bits, base, sign * shift)});
          if (layout && (!best || layout->inner().leaves().size() < best->inner().leaves().size()))
            best = layout;
        }
      }
    }
  }
  if (best || !std::has_single_bit(offsets.size())) return best;
  const std::vector<Swizzle> chain = eliminate_bits(offsets);
  return std::ssize(chain) <= FlatLayout::kMaxStages ? fit_under_swizzles(shape, offsets, chain)
                                                     : std::nullopt;
}

}  // namespace lanescope
