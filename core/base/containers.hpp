#pragma once

#include <iterator>

namespace lanescope {

/// `container.append_range(range)`, which the libstdc++ of GCC 13 lacks.
template <class Container, class Range>
void append_range(Container& container, const Range& range) {
  container.insert(container.end(), std::begin(range), std::end(range));
}

}  // namespace lanescope
