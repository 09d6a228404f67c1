#pragma once

#include "core/layout/thread_value.hpp"

// Triton's layouts. Dimensions are in Triton's order, and `order` lists the fastest first.

namespace lanescope {

using Dimensions = std::vector<std::int64_t>;

/// A register layout, linear over F2: one coordinate for each bit of the register, lane and warp numbers.
struct LinearLayout {
  Dimensions shape;
  std::vector<Dimensions> registers;
  std::vector<Dimensions> lanes;
  std::vector<Dimensions> warps;

  /// Fails unless the extents are powers of two and every basis lies inside the shape.
  ThreadValue thread_value() const;
};

struct BlockedAttribute {
  Dimensions size_per_thread;
  Dimensions threads_per_warp;
  Dimensions warps_per_cta;
  Dimensions order;
};

struct MmaAttribute {
  std::int64_t version = 2;
  Dimensions warps_per_cta;
  Dimensions instruction_shape;
};

LinearLayout blocked_layout(const BlockedAttribute& blocked, const Dimensions& shape);
LinearLayout mma_layout(const MmaAttribute& mma, const Dimensions& shape);
/// @param operand 0 for A and 1 for B
LinearLayout dot_operand_layout(const MmaAttribute& parent, std::int64_t operand, std::int64_t k_width,
                                const Dimensions& shape);
/// @param parent has extent 1 along `dimension`, or any extent if it is a `linear` attribute
LinearLayout sliced_layout(LinearLayout parent, std::size_t dimension);
/// Fits a `linear` attribute's bases to a shape.
LinearLayout fitted_layout(LinearLayout bases, const Dimensions& shape);

ComposedLayout swizzled_shared_layout(std::int64_t vec, std::int64_t per_phase, std::int64_t max_phase,
                                      const Dimensions& order, const Dimensions& shape);
ComposedLayout nvmma_shared_layout(std::int64_t swizzle_bytes, int element_bits, bool transposed,
                                   const Dimensions& shape);
/// @param paddings after every `extent` elements come `stride` more
ComposedLayout padded_shared_layout(std::vector<Mode> paddings, const Dimensions& order,
                                    const Dimensions& shape);

/// The `#ttg.linear` attribute with these bases.
std::string to_string(const LinearLayout& layout);

}  // namespace lanescope
