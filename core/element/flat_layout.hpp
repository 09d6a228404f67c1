#pragma once

#include "core/element/divmod.hpp"

namespace lanescope {

/// A swizzle as kernels apply it: the bits under `source` are moved and XORed in.
struct XorShift {
  std::uint64_t source = 0;
  int right = 0;
  int left = 0;

  LANESCOPE_HD std::int64_t operator()(std::int64_t offset) const {
    return offset ^ static_cast<std::int64_t>((static_cast<std::uint64_t>(offset) & source) >> right << left);
  }
};

/// A composed layout over two axes, in a struct of fixed size that a kernel takes by value.
struct FlatLayout {
  static constexpr int kMaxModes = 72;
  static constexpr int kMaxStages = 16;

  struct Mode {
    IndexDivmod extent;
    std::int64_t stride = 0;
  };

  /// Some of `modes`, read as one layout whose last mode has no end.
  struct Modes {
    int begin = 0;
    int end = 0;
  };

  /// Adds `offset`, then applies the layout `outer` if it has modes, then the swizzle.
  struct Stage {
    std::int64_t offset = 0;
    Modes outer;
    XorShift swizzle;
  };

  Mode modes[kMaxModes];
  Stage stages[kMaxStages];
  int stage_count = 0;
  Modes row_modes;
  Modes column_modes;
  /// The offset of the modes that are on neither axis.
  std::int64_t base = 0;

  LANESCOPE_HD std::int64_t apply(Modes layout, std::int64_t index) const {
    if (layout.begin == layout.end) return 0;
    std::int64_t offset = 0;
    for (int i = layout.begin; i + 1 < layout.end; ++i) {
      const auto split = modes[i].extent(index);
      offset += split.remainder * modes[i].stride;
      index = split.quotient;
    }
    return offset + index * modes[layout.end - 1].stride;
  }

  LANESCOPE_HD std::int64_t apply(const Stage& stage, std::int64_t offset) const {
    offset += stage.offset;
    return stage.swizzle(stage.outer.begin == stage.outer.end ? offset : apply(stage.outer, offset));
  }

  LANESCOPE_HD std::int64_t operator()(std::int64_t row, std::int64_t column) const {
    std::int64_t offset = base + apply(row_modes, row) + apply(column_modes, column);
    for (int i = 0; i < stage_count; ++i) offset = apply(stages[i], offset);
    return offset;
  }
};

}  // namespace lanescope
