#pragma once

#include "core/checkpoint/weight_decoder.hpp"

namespace lanescope {

/// Sets `role` and `model_has_input_rows` of each weight, from its name and the model's config.
void classify_weights(std::vector<Weight>& weights, const DecodingContext& context);

}  // namespace lanescope
