#pragma once

#include "core/checkpoint/verification.hpp"
#include "core/report/analysis_result.hpp"

namespace lanescope {

/// The verdict, with the findings in data["findings"] and the measured weights in data["tensors"].
AnalysisResult study_verification(const VerifyParameters& parameters, const std::stop_token& stop = {});

}  // namespace lanescope
