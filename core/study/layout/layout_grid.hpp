#pragma once

#include "core/arch/element_type.hpp"
#include "core/layout/plane.hpp"
#include "core/scene/grid_pane.hpp"
#include "core/study/layout/layout_study.hpp"

namespace lanescope {

/// A layout as rows and columns: two of its modes, at one index into all the others.
class LayoutGrid {
 public:
  /// Modes that the layout does not have fall back to the first two. Rank 1 is a single row.
  explicit LayoutGrid(const ComposedLayout& layout, int row_mode = 0, int column_mode = 1,
                      std::int64_t slice = 0);

  const Plane& plane() const { return plane_; }
  const ComposedLayout& layout() const { return plane_.layout; }
  std::int64_t slices() const {
    return layout().size() / plane_.row_modes.size() / plane_.column_modes.size();
  }

  std::int64_t index_at(std::int64_t row, std::int64_t column) const {
    return base_ + row * row_step_ + column * column_step_;
  }
  /// Adds the cell of a 1-D index to `cells`, if the index lies in this slice.
  void link(std::vector<Cell>& cells, int pane, std::int64_t index) const;

  /// A pane with the grid's size, axes and tile borders, and no cells yet.
  std::shared_ptr<GridPane> blank_pane(std::string title) const;

 private:
  Plane plane_;
  int row_mode_ = -1;
  int column_mode_ = 0;
  std::int64_t base_ = 0;
  std::int64_t row_step_ = 1;
  std::int64_t column_step_ = 1;
};

/// How offsets turn into colours.
struct OffsetColors {
  Coloring coloring = Coloring::bank;
  ElementType type;
  /// The range of the `offset` coloring.
  std::int64_t minimum = 0;
  std::int64_t maximum = 0;

  /// Takes the range from the layout.
  OffsetColors(Coloring by, ElementType element, const ComposedLayout& layout);

  /// The first bank of an element: its 4-byte word, modulo 32.
  int bank(std::int64_t offset) const {
    return static_cast<int>((static_cast<std::uint64_t>(offset) * type.bits >> 5) & 31);
  }
  Color operator()(std::int64_t offset) const;
  Legend legend() const;
};

/// The grid's offsets, computed on the backend for whichever cells are in view.
std::shared_ptr<GridPane> offset_pane(std::string title, const LayoutGrid& grid, const OffsetColors& colors);

/// An element's coordinate, offset and bank, and its offset's bits through each swizzle.
Inspection inspect_element(const ComposedLayout& layout, std::int64_t index, const OffsetColors& colors);

}  // namespace lanescope
