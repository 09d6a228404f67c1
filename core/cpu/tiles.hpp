#pragma once

#include "core/base/simd.hpp"
#include "core/cpu/implementation.hpp"
#include "core/cpu/memory.hpp"

// Quantization works on tiles that stay in the first-level cache, so that its loops are written and
// compiled once for every input type and recipe.

namespace lanescope::cpu {

constexpr int kTile = 512;

/// Widens `count` elements, from row-major index `first` on.
void load_floats(const Matrix& x, std::int64_t first, std::int64_t count, float* out);

struct ScaledElement {
  float input;
  float scaled;
  float scale;
};

/// Consecutive elements, each with its block's scale.
struct ScaledTile {
  std::int64_t first = 0;
  int count = 0;
  alignas(64) float input[kTile];
  alignas(64) float scaled[kTile];
  alignas(64) float scale[kTile];

  ScaledElement operator[](int i) const { return {input[i], scaled[i], scale[i]}; }
  ElementTrace trace(const Quantizer& quantizer, int i) const {
    return quantizer.trace(input[i], scaled[i], scale[i]);
  }
};

/// A matrix with the scales of its blocks.
class ScaledMatrix {
 public:
  /// Checks its arguments, and computes the maxima if given none.
  ScaledMatrix(Backend& backend, const Matrix& x, const Quantizer& quantizer, const Buffer* maxima);

  /// Calls `visit(tile, quantizer)`, vectorised, for each tile of the row-major indices.
  template <class Visit>
  void for_each_tile(IndexRange indices, const Visit& visit) const {
    vectorized([&] {
      // The compiler can tell that no store changes these locals.
      const Quantizer quantizer = quantizer_;
      ScaledTile tile;
      for (tile.first = indices.begin; tile.first < indices.end; tile.first += kTile) {
        tile.count = static_cast<int>(min_value<std::int64_t>(kTile, indices.end - tile.first));
        load(tile);
        visit(tile, quantizer);
      }
    });
  }

 private:
  void load(ScaledTile& tile) const;

  Matrix x_;
  Quantizer quantizer_;
  Buffer maxima_;
};

/// Counts values up to 256. Neighbours go to different copies, so that equal ones do not wait on each other.
class BinCounts {
 public:
  void add(const std::uint32_t* bins, int count) {
    int i = 0;
    for (; i + kCopies <= count; i += kCopies) {
      for (int copy = 0; copy < kCopies; ++copy) ++counts_[copy][bins[i + copy]];
    }
    for (; i < count; ++i) ++counts_[0][bins[i]];
  }

  void add_to(std::span<std::int64_t> totals) const {
    for (std::size_t bin = 0; bin < totals.size(); ++bin) {
      for (const auto& copy : counts_) totals[bin] += copy[bin];
    }
  }

 private:
  static constexpr int kCopies = 8;
  std::uint32_t counts_[kCopies][272] = {};
};

}  // namespace lanescope::cpu
