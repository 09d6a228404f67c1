#pragma once

#include "core/study/quantize/quantize_steps.hpp"

namespace lanescope {

/// One element at one stage: the formula, its bits, and its position on the format's number line.
std::shared_ptr<Pane> stage_pane(const QuantizeStage& stage, const TracedElement& element,
                                 const Quantizer& quantizer);

}  // namespace lanescope
