#pragma once

#include "core/io/tensor.hpp"
#include "core/report/analysis_result.hpp"
#include "core/study/kernels/reduce_trace.hpp"

// Three small kernels, step by step. Each result shows one step, and its `data["steps"]` lists them all,
// each with a `name` and a `text`. A step outside the list means the last.

namespace lanescope {

constexpr std::size_t kMaxPopcountWords = 1024;

AnalysisResult study_popcount(const std::vector<std::uint32_t>& words, int step);

struct ReduceDetails {
  int warp_count = 1;
};

/// One warp or block.
/// @param warp the warp whose lanes are drawn
AnalysisResult study_reduce(const std::vector<Number>& values, ReduceOp op, int warp, int step);

/// Reduces every group of a tensor on the backend, or on the CPU where it lacks the block size.
/// @param traced_group the warp or block to show step by step, if any
AnalysisResult reduce_tensor(const Tensor& tensor, const ReduceRequest& request,
                             std::optional<std::int64_t> traced_group, Backend& backend);

/// Gives the true quotient whatever the trick gives.
AnalysisResult study_divmod(std::uint64_t dividend, std::uint64_t divisor, int step);
/// Adds the result of trying every 32-bit dividend.
void verify_divmod(AnalysisResult& analysis, std::uint64_t divisor, Backend& backend);

/// Records the steps, makes the verdict that of `step`, and returns its index.
int show_step(AnalysisResult& analysis, const std::vector<std::pair<std::string, std::string>>& steps,
              int step);
/// The steps of a result, one to a line.
std::string format_steps(const AnalysisResult& analysis);

/// Fails unless the number is whole and from 0 to `largest`.
std::uint64_t to_unsigned(long double number, std::uint64_t largest, std::string_view what);
/// One whole number, in any base that `parse_numbers` reads.
std::uint64_t parse_unsigned(std::string_view text, std::string_view what);

}  // namespace lanescope
