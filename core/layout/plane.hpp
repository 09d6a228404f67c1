#pragma once

#include "core/layout/composed_layout.hpp"

namespace lanescope {

/// A layout as rows and columns: offset(r, c) is the stages applied to base + down(r) + across(c).
struct Plane {
  ComposedLayout layout;
  Layout row_modes;
  Layout column_modes;
  std::int64_t base = 0;

  FlatLayout flat() const;
};

/// A plane whose cells, read row by row, are the layout's offsets by 1-D index.
Plane index_order_plane(const ComposedLayout& layout);

}  // namespace lanescope
