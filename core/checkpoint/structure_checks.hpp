#pragma once

#include "core/checkpoint/verification.hpp"

namespace lanescope {

/// The checks that span several weights: experts that lack a projection or an input scale which the others
/// have, fused projections whose global scales differ, and scales with no weight.
std::vector<VerificationFinding> check_structure(const Checkpoint& checkpoint);

}  // namespace lanescope
