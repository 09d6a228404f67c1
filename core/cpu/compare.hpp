#pragma once

#include "core/compute/report.hpp"

namespace lanescope::cpu {

/// What `count` values have lost from `before` to `after`. It has no codes, clipped count or abs-max.
ErrorReport compare(const float* after, const float* before, int count);

}  // namespace lanescope::cpu
