#include "core/study/banks/banks_report.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"
#include "core/study/banks/banks_study.hpp"
#include "core/study/layout/layout_facts.hpp"

namespace lanescope {
namespace {

AccessAnalysis start_analysis(const Trace& trace, const std::string& reason, std::size_t worst) {
  AccessAnalysis access_analysis{trace.instruction,
                                 reason,
                                 {},
                                 reason.empty() ? worst : trace.failed_instruction,
                                 "impossible: " + reason};
  access_analysis.data = {{"instruction", trace.instruction.name}, {"possible", reason.empty()}};
  if (reason.empty()) {
    access_analysis.data.update({{"instructions", trace.warps.size()}, {"worst_instruction", worst}});
  } else {
    access_analysis.data["reason"] = reason;
  }
  return access_analysis;
}

std::string numbered(std::size_t number, const Instruction& instruction) {
  return fmt::format("{}. {}", number + 1, instruction.name);
}

double ratio(std::int64_t cost, std::int64_t min_value) {
  return min_value > 0 ? static_cast<double>(cost) / static_cast<double>(min_value) : 1;
}

AccessAnalysis analyze_shared(const Trace& trace) {
  const Conflicts conflicts = count_conflicts(trace);
  AccessAnalysis access_analysis = start_analysis(trace, conflicts.reason, conflicts.worst);
  access_analysis.data["conflict_free"] = conflicts.conflict_free();
  if (!conflicts.possible()) return access_analysis;
  for (const Cost& cost : conflicts.costs)
    access_analysis.excess.push_back(ratio(cost.wavefronts, cost.ideal));
  const Cost worst = conflicts.worst_cost();
  access_analysis.verdict = format_verdict(worst);
  access_analysis.total = format_count(conflicts.wavefronts, "wavefront");
  access_analysis.data.update({{"wavefronts", worst.wavefronts},
                               {"ideal", worst.ideal},
                               {"ways", worst.ways},
                               {"total_wavefronts", conflicts.wavefronts},
                               {"total_ideal", conflicts.ideal}});
  if (conflicts.conflict_free()) return access_analysis;
  access_analysis.data["collision"] = format_collision(trace.instruction, trace.warps[conflicts.worst]);
  return access_analysis;
}

AccessAnalysis analyze_global(const Trace& trace) {
  const Traffic traffic = count_traffic(trace);
  AccessAnalysis access_analysis = start_analysis(trace, traffic.reason, traffic.worst);
  access_analysis.data["coalesced"] = traffic.reason.empty() && traffic.total.coalesced();
  if (!traffic.reason.empty()) return access_analysis;
  for (const Footprint& one : traffic.footprints)
    access_analysis.excess.push_back(ratio(one.sectors, one.ideal_sectors));
  const Footprint worst = traffic.footprints.empty() ? Footprint() : traffic.footprints[traffic.worst];
  access_analysis.verdict = format_verdict(worst);
  access_analysis.total = format_count(traffic.total.sectors, "sector");
  access_analysis.data.update({{"sectors", worst.sectors},
                               {"ideal_sectors", worst.ideal_sectors},
                               {"lines", worst.lines},
                               {"used_bytes", worst.used_bytes},
                               {"sector_share", worst.sector_fraction()},
                               {"line_share", worst.line_fraction()},
                               {"total_sectors", traffic.total.sectors},
                               {"total_lines", traffic.total.lines}});
  return access_analysis;
}

}  // namespace

double AccessAnalysis::get_severity_rank() const {
  if (!reason.empty()) return std::numeric_limits<double>::infinity();
  return excess.empty() ? 1 : excess[worst];
}

AccessAnalysis analyze_access(const Trace& trace, bool global) {
  return global ? analyze_global(trace) : analyze_shared(trace);
}

const AccessAnalysis& find_worst(std::span<const AccessAnalysis> analyses) {
  return *std::ranges::max_element(analyses, {}, &AccessAnalysis::get_severity_rank);
}

void report_analyses(AnalysisResult& analysis, std::span<const AccessAnalysis> analyses, bool global) {
  const char* help = global ? "Predicted for the worst warp instruction. Global memory moves in 32-byte "
                              "sectors of 128-byte lines; "
                              "an access is coalesced if its bytes could not fit in fewer sectors."
                            : "Predicted for the worst warp instruction. A wavefront reads or writes one "
                              "word of each bank; the "
                              "ideal is one for each phase of lanes.";
  for (const AccessAnalysis& access_analysis : analyses) {
    const std::size_t number = &access_analysis - analyses.data();
    analysis.data["accesses"].push_back(access_analysis.data);
    analysis.metrics.push_back(
        {numbered(number, access_analysis.instruction),
         access_analysis.reason.empty() ? "predicted " + access_analysis.verdict : access_analysis.verdict,
         help});
    if (access_analysis.excess.size() < 2) continue;
    analysis.metrics.push_back(
        {"whole tile",
         fmt::format("{} in {}", access_analysis.total,
                     format_count(std::ssize(access_analysis.excess), "instruction")),
         "Predicted, over every warp and every repetition that it takes to cover the tile."});
  }
  const AccessAnalysis& worst = find_worst(analyses);
  analysis.data[global ? "coalesced" : "conflict_free"] = worst.clean();
  analysis.severity = worst.clean() ? Severity::good : Severity::bad;
  if (!worst.reason.empty()) {
    analysis.verdict = fmt::format("{} is impossible: {}.", worst.instruction.name, worst.reason);
  } else if (worst.clean() && analyses.size() > 1) {
    analysis.verdict = fmt::format("{} accesses are {}.",
                                   analyses.size() == 2 ? "Both" : fmt::format("All {}", analyses.size()),
                                   global ? "coalesced" : "conflict-free");
  } else if (worst.data.contains("collision")) {
    analysis.verdict = fmt::format("{}, in {}.", worst.verdict, worst.instruction.name);
  } else {
    analysis.verdict = fmt::format("{} is {}.", worst.instruction.name, worst.verdict);
  }
}

void report_measurement(AnalysisResult& analysis, std::size_t number, const AccessAnalysis& access_analysis,
                        const Measurement& measurement) {
  const std::vector<double>& cycles = measurement.measured_cycles;
  const int expected = measurement.expected_cycles[access_analysis.worst];
  const bool agrees = measurement.disagreements.empty();
  analysis.data["accesses"][number]["measured"] = {
      {"cycles", cycles[access_analysis.worst]},
      {"predicted_cycles", expected},
      {"total_cycles", std::accumulate(cycles.begin(), cycles.end(), 0.0)},
      {"agrees", agrees}};
  analysis.metrics.push_back(
      {numbered(number, access_analysis.instruction),
       fmt::format("measured {:.2f} cycles, predicted {}; {} of {} agree", cycles[access_analysis.worst],
                   expected, format_integer(std::ssize(cycles) - std::ssize(measurement.disagreements)),
                   format_count(std::ssize(cycles), "instruction")),
       "Cycles for the worst warp instruction when 32 warps repeat it on the GPU. A wavefront takes one "
       "cycle; an "
       "instruction agrees if it is within half a cycle of its prediction."});
  if (expected != access_analysis.data["wavefronts"]) {
    analysis.notes.push_back(fmt::format(
        "{} is predicted to take more cycles than wavefronts: {}.", access_analysis.instruction.name,
        access_analysis.instruction.kind == Instruction::Kind::async_copy
            ? "a copy of under 3 wavefronts takes a cycle more, and lanes that write one address "
              "are not merged"
            : "it takes at least a cycle for each phase, even one with no active lane"));
  }
  if (agrees) return;
  const std::size_t first = measurement.disagreements.front();
  analysis.notes.push_back(fmt::format(
      "Instruction {} of {} measured {:.2f} cycles where {} were predicted. Trust the "
      "measurement, unless other work "
      "shares this GPU: the model comes from Hopper.",
      first, access_analysis.instruction.name, cycles[first], measurement.expected_cycles[first]));
  if (analysis.severity == Severity::good) analysis.severity = Severity::warning;
}

void report_solution(AnalysisResult& analysis, const Solution& solution, ElementType type) {
  analysis.notes.insert(analysis.notes.begin(),
                        solution.candidates.empty() || !solution.candidates[0].score.conflict_free()
                            ? solution.why
                            : "Best: " + solution.why);
  analysis.data["why"] = solution.why;
  analysis.data["candidates"] = Json::array();
  for (const Candidate& candidate : solution.candidates) {
    const CandidateSummary& summary = analysis.edit_details<BanksDetails>().candidates.emplace_back(
        CandidateSummary{to_string(candidate.layout), std::string(type.name), format_summary(candidate),
                         candidate.score.conflict_free(), candidate.score.ways, candidate.score.wavefronts,
                         candidate.bytes, candidate.hardware_mode, source_snippets(candidate.layout, type)});
    Json item{{"layout", summary.layout},
              {"conflict_free", summary.is_conflict_free},
              {"dtype", summary.element_type},
              {"summary", summary.summary},
              {"ways", summary.ways},
              {"total_wavefronts", summary.wavefronts},
              {"total_ideal", candidate.score.ideal},
              {"bytes", candidate.bytes},
              {"tma_mode", candidate.hardware_mode > 0 ? Json(candidate.hardware_mode) : Json()}};
    for (const Snippet& snippet : summary.source) item["source"][snippet.label] = snippet.text;
    analysis.data["candidates"].push_back(std::move(item));
  }
}

}  // namespace lanescope
