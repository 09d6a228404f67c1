#pragma once

#include "core/report/analysis_result.hpp"
#include "core/sass/analysis.hpp"

namespace lanescope {

/// Sums over the accesses that are known.
struct AccessTotals {
  std::int64_t wavefronts = 0;
  std::int64_t ideal_wavefronts = 0;
  std::int64_t sectors = 0;
  std::int64_t ideal_sectors = 0;
  int shared_count = 0;
  int global_count = 0;
  /// The accesses that are left out, as they depend on data.
  int unknown_count = 0;
  int unknown_shared_count = 0;

  std::int64_t get_excess_wavefronts() const { return wavefronts - ideal_wavefronts; }
  std::int64_t get_excess_sectors() const { return sectors - ideal_sectors; }
  void add(const AccessTotals& other);
};

/// A machine instruction that accesses shared memory, global memory or both.
struct AccessRow {
  std::size_t instruction_index = 0;
  /// Indices of the program's sites.
  std::optional<std::uint32_t> shared_site;
  std::optional<std::uint32_t> global_site;
  std::int64_t executed = 0;
  AccessTotals totals;
  /// Empty unless it depends on data.
  std::string unknown_reason;
};

/// The accesses of one source line, or without line information one access.
struct LineRow {
  sass::SourceLine source;
  /// Indices of `KernelReport::accesses`, worst first.
  std::vector<std::size_t> accesses;
  AccessTotals totals;
};

/// A launch's analysis, by instruction and by source line.
struct KernelReport {
  KernelReport(std::string mangled_name, int sm, sass::KernelAnalysis result,
               const std::filesystem::path& input_directory);

  std::string kernel_name;
  int architecture = 0;
  sass::KernelAnalysis analysis;
  /// In the order of the listing.
  std::vector<AccessRow> accesses;
  /// Worst first.
  std::vector<LineRow> lines;
  AccessTotals totals;
  /// For each of the listing's files: its path here, and its lines if it can be read.
  std::vector<std::filesystem::path> source_paths;
  std::vector<std::vector<std::string>> source_lines;

  const sass::MachineInstruction& get_instruction(const AccessRow& row) const {
    return analysis.listing->instructions[row.instruction_index];
  }
  sass::SourceLine get_site_source(std::uint32_t site) const;
  /// Empty if the file cannot be read.
  std::string_view get_source_text(sass::SourceLine source) const;
  /// "transpose.cu:18", or without line information "offset 0x3d0".
  std::string format_location(std::size_t instruction_index) const;
};

/// Sets the verdict, the notes, the metrics, the fixes as snippets, and the JSON.
void describe_kernel(const KernelReport& report, AnalysisResult& analysis);

struct FixText {
  std::string description;
  std::string code;
  Json data;
};

/// In the elements of the array, if the source shows which one it is.
FixText describe_fix(const KernelReport& report, const sass::Fix& fix);

}  // namespace lanescope
