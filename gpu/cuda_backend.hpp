#pragma once

#include "core/compute/backend.hpp"

namespace lanescope {

/// Fails with the reason when there is no usable GPU.
std::unique_ptr<Backend> make_cuda_backend();

}  // namespace lanescope
