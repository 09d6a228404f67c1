#pragma once

#include "core/expr/value.hpp"
#include "core/study/layout/layout_grid.hpp"

namespace lanescope {

/// The offsets, before and after the stages if there are any.
Figure offsets_figure(const LayoutGrid& grid, const LayoutGrid& inner_grid, const OffsetColors& colors);
/// The operands above the result, linked on hover.
Figure operation_figure(const LayoutGrid& result, const Derivation& derivation, const OffsetColors& colors);
/// The elements in address order, 128 bytes to a row, beside the layout.
Figure memory_figure(const LayoutGrid& grid, const OffsetColors& colors);
/// Two layouts, with the cells of the second marked where the same 1-D index has another offset.
Figure comparison_figure(const LayoutGrid& a, const LayoutGrid& b, const OffsetColors& colors);
Figure coordinate_figure(const CoordinateLayout& tensor, const LayoutGrid& grid);

/// The bits of one side of a linear map: a name and a count for each part, lowest bits first.
using BitGroups = std::vector<std::pair<std::string, int>>;
/// A map over F2. Column j holds the bits of `images[j]`.
Figure bit_matrix_figure(const std::vector<std::int64_t>& images, const BitGroups& inputs,
                         const BitGroups& outputs);

/// Such as "(3,(0,1))".
std::string coordinate_at(const CoordinateLayout& tensor, std::int64_t index);

}  // namespace lanescope
