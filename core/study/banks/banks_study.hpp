#pragma once

#include "core/report/study_view.hpp"
#include "core/study/layout/source_details.hpp"

namespace lanescope {

constexpr std::size_t kMaxAccesses = 64;
/// In the figure of a layout with no baseline, the pane with a column for each access and a row for each
/// issue.
constexpr int kOverviewPane = 1;

struct BanksParameters {
  std::string text = "(128,64):(64,1)";
  /// These five are as in LayoutParameters.
  std::string language = "auto";
  std::vector<std::string> definitions;
  std::string entry;
  std::vector<std::optional<std::int64_t>> unknowns;
  bool swizzle_on_bytes = false;
  /// For a text that names no type, or one of the same width; by default f16.
  std::string element_type;
  /// The tensor of a Triton attribute or an index expression.
  std::string shape;
  /// Each is `I` or `I=TV`; see `read_access`.
  std::vector<std::string> accesses{"cp.async.16", "ldmatrix.x4"};
  /// If the text is a Triton module with loads or stores of shared memory, analyse those instead of
  /// `accesses`.
  bool module_accesses = false;
  /// If not empty, one warp's byte addresses, to analyse instead of a layout with the first access's
  /// instruction.
  std::string addresses;
  /// Count the sectors and lines of global memory instead of banks.
  bool global = false;

  /// A layout of the same shape to show beside this one, as "before".
  std::string baseline;
  /// A layout to analyse instead of the text's, which is then the baseline. The text keeps its names.
  std::string replacement;
  bool solve = false;
  /// With `solve`: analyse the best candidate, with `text` as the baseline.
  bool apply_best = false;
  bool measure = false;

  /// The warp instruction to draw: of which access, and which of its instructions. -1 takes the worst.
  int selected_access = -1;
  std::int64_t selected_instruction = -1;
  /// -1 draws all its phases.
  int selected_phase = -1;
  /// An `element_type` that contradicts the text's swizzle gives a note, and not an error.
  bool lenient = false;

  bool operator==(const BanksParameters&) const = default;
};

ParameterSchema describe_parameters(BanksParameters& parameters);
extern const StudyView<BanksParameters> kBanksView;

/// A layout that the solver proposes.
struct CandidateSummary {
  std::string layout;
  std::string element_type;
  std::string summary;
  bool is_conflict_free = false;
  std::int64_t ways = 0;
  std::int64_t wavefronts = 0;
  std::int64_t bytes = 0;
  /// The swizzle mode of TMA and wgmma, in bytes; 0 if they do not support it.
  int tma_mode = 0;
  std::vector<Snippet> source;

  bool operator==(const CandidateSummary&) const = default;
};

struct BanksDetails {
  /// The layout that was analysed.
  std::string layout;
  /// Whether the text is a single printed layout, which a candidate can replace.
  bool is_one_layout = true;
  bool has_baseline = false;
  /// Why the backend cannot measure; empty if it can.
  std::string timing_failure_reason;
  std::vector<std::string> access_descriptions;
  /// The access that `error` is about. Such an error has no span.
  std::optional<int> invalid_access_index;
  /// The warp instruction that is drawn, among those of its access.
  int access_index = 0;
  std::int64_t instruction_index = 0;
  std::int64_t instruction_count = 1;
  int phase_count = 0;
  /// Best first.
  std::vector<CandidateSummary> candidates;
};

/// Errors come back in the result.
AnalysisResult study_banks(const BanksParameters& parameters, Backend& backend);

struct BanksExample {
  std::string_view name;
  std::string_view title;
  std::string_view what_to_notice;
  BanksParameters parameters;
};
std::span<const BanksExample> banks_examples();

}  // namespace lanescope
