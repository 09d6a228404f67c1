#pragma once

#include "core/checkpoint/checkpoint.hpp"

namespace lanescope {

/// The weight's `warnings`, and what is wrong with its scales and its activation scales. It reads the codes
/// only of blocks whose scale is zero.
std::vector<std::string> check_scales(const Weight& weight);

/// What is wrong with a tensor whose values must all be finite and positive; empty if nothing is.
std::string check_positive_values(const Tensor& tensor);

}  // namespace lanescope
