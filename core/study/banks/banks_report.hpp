#pragma once

#include "core/banks/sectors.hpp"
#include "core/banks/solver.hpp"
#include "core/report/analysis_result.hpp"
#include "core/study/banks/measure.hpp"

namespace lanescope {

/// What became of one access, in shared or in global memory.
struct AccessAnalysis {
  Instruction instruction;
  /// Why it is impossible; empty if it is not.
  std::string reason;
  /// For each issue: its cost over the least that it could cost. 1 is the best.
  std::vector<double> excess;
  std::size_t worst = 0;
  /// On the worst issue.
  std::string verdict;
  /// On all issues together.
  std::string total;
  Json data;

  bool clean() const { return reason.empty() && get_severity_rank() <= 1; }
  /// Orders accesses; an impossible one is the worst.
  double get_severity_rank() const;
};

AccessAnalysis analyze_access(const Trace& trace, bool global);
/// @pre there is one
const AccessAnalysis& find_worst(std::span<const AccessAnalysis> analyses);

/// Adds the verdict on all accesses, a fact for each, and their JSON.
void report_analyses(AnalysisResult& analysis, std::span<const AccessAnalysis> analyses, bool global);

/// Adds the measured cycles of an access beside the predicted ones, and says where they differ.
void report_measurement(AnalysisResult& analysis, std::size_t number, const AccessAnalysis& access_analysis,
                        const Measurement& measurement);

void report_solution(AnalysisResult& analysis, const Solution& solution, ElementType type);

}  // namespace lanescope
