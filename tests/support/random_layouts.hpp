#pragma once

#include "core/layout/composed_layout.hpp"
#include "tests/support/expect.hpp"

// Generators for use inside a property.

namespace lanescope::testing {

/// Up to four leaves, sometimes nested. Half are a permuted, padded compact layout; the rest have any
/// strides.
inline Layout draw_layout(bool negative_strides = false) {
  std::vector<Mode> leaves(draw(1, 4));
  for (Mode& leaf : leaves)
    leaf = {draw<std::int64_t>({1, 2, 2, 3, 4, 4, 6, 8}), draw(negative_strides ? -4 : 0, 16)};
  if (draw(0, 1) == 0) {
    std::int64_t step = 1;
    const std::int64_t first = draw(0, 3);
    const std::int64_t direction = draw<std::int64_t>({1, std::ssize(leaves) - 1});
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      Mode& leaf = leaves[(first + i * direction) % leaves.size()];
      leaf.stride = step * draw<std::int64_t>({1, 1, 1, 2});
      step = leaf.stride * leaf.extent;
    }
  }
  std::vector<Layout> modes = Layout::of_leaves(leaves).modes();
  if (modes.size() < 3 || draw(0, 1) == 0) return Layout::of_leaves(leaves);
  modes[1] = Layout::of_modes({modes[0], modes[1]});
  return Layout::of_modes({modes.begin() + 1, modes.end()});
}

inline Swizzle draw_swizzle() {
  const std::int64_t bits = draw(0, 3);
  return {bits, draw(0, 3), draw(bits, 4) * draw<std::int64_t>({1, 1, -1})};
}

/// A layout under up to two swizzles with offsets, and now and then under another layout.
inline ComposedLayout draw_composed(bool negative_strides = false) {
  ComposedLayout layout = draw_layout(negative_strides);
  for (std::int64_t i = draw(0, 2); i > 0; --i)
    layout = ComposedLayout(draw_swizzle(), draw<std::int64_t>({0, 0, 0, 5, 16}), layout);
  return draw(0, 7) == 0 ? ComposedLayout(draw_layout(), draw(0, 3), layout) : layout;
}

/// The offsets by 1-D index, one call at a time.
inline std::vector<std::int64_t> compute_offsets(const ComposedLayout& layout) {
  std::vector<std::int64_t> offsets;
  for (std::int64_t i = 0; i < layout.size(); ++i) offsets.push_back(layout(i));
  return offsets;
}

}  // namespace lanescope::testing
