#pragma once

#include "core/compute/backend.hpp"

namespace lanescope {

/// Runs on all cores, with the widest vector instructions that this processor has.
std::unique_ptr<Backend> make_cpu_backend();

}  // namespace lanescope
