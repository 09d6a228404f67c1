#pragma once

#include "core/report/analysis_result.hpp"

// Times a kernel on 2^power synthetic elements, and adds the figures to a result.

namespace lanescope {

constexpr int kSmallestRun = 10;
constexpr int kLargestRun = 28;

void time_popcount(AnalysisResult& analysis, int power, Backend& backend);
/// On f32. A GPU also compares CUB's block algorithms and sizes, in a plot that is added to the figure.
void time_reduce(AnalysisResult& analysis, const ReduceRequest& request, int power, Backend& backend);
/// Against the backend's own division.
void time_divmod(AnalysisResult& analysis, std::uint32_t divisor, int power, Backend& backend);

}  // namespace lanescope
