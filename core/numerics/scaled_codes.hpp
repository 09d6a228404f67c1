#pragma once

#include <optional>

#include "core/numerics/packed_codes.hpp"

namespace lanescope {

/// The elements that share a scale. The last block on each axis may be short.
struct BlockShape {
  /// The extent of a block that spans its whole axis.
  static constexpr std::int64_t kWhole = std::int64_t{1} << 62;

  std::int64_t rows = kWhole;
  std::int64_t columns = kWhole;

  bool operator==(const BlockShape&) const = default;
};

/// A quantized matrix, or a stack of them. With b as the block of the element (r, c), its value is
///
///     ((code - zero_points[b]) * scales[b] * global_scale + offsets[b]) * column_scales[c]
///
/// Each matrix has a grid of blocks of its own, unless there is one scale for all.
struct ScaledCodes {
  PackedCodes codes;
  Tensor scales;
  BlockShape block;
  /// Whether the grid of scales is padded to multiples of 128x4 and stored in the tiles of cuBLAS.
  bool has_tiled_scales = false;
  bool divides_by_scales = false;
  std::optional<Tensor> zero_points;
  /// Added to every zero point.
  float zero_point_shift = 0;
  std::optional<Tensor> offsets;
  /// The block column of each column, where that is not `c / block.columns`.
  std::optional<Tensor> group_indices;
  /// One for all matrices, or one for each.
  std::optional<Tensor> global_scale;
  bool divides_by_global_scale = false;
  std::optional<Tensor> column_scales;
};

/// The scale of each block, as [rows of blocks in all matrices, columns of blocks]. Fails if they do not fit.
Tensor get_scale_grid(const ScaledCodes& encoding);

/// The float32 values, in the shape of the codes. Fails if a part does not fit the others.
Tensor decode_scaled_codes(const std::shared_ptr<const ScaledCodes>& encoding);

}  // namespace lanescope
