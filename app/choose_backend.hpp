#pragma once

#include <limits>
#include <string_view>

#include "core/compute/backend.hpp"

namespace lanescope {

/// Work that is worth a GPU whatever it takes to start one.
constexpr double kEndlessWork = std::numeric_limits<double>::infinity();

/// @param choice "cpu"; "cuda", which fails without a usable GPU; or "auto", which takes the GPU if there is
///   one and the work would keep the CPU busy for longer than CUDA takes to start
/// @param work_bytes about how many bytes the job reads, counting each pass
std::unique_ptr<Backend> choose_backend(std::string_view choice, double work_bytes);

}  // namespace lanescope
