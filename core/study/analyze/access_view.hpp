#pragma once

#include "core/study/analyze/analyze_study.hpp"
#include "core/study/analyze/kernel_report.hpp"

namespace lanescope {

/// Draws the warp instruction that the parameters choose, and says which one that is in `AnalyzeDetails`.
void draw_kernel_access(const KernelReport& report, const AnalyzeParameters& parameters,
                        AnalysisResult& analysis);

/// Times the worst warp instruction of each shared load, store and copy on the GPU.
void measure_kernel_accesses(const KernelReport& report, Backend& backend, AnalysisResult& analysis);

}  // namespace lanescope
