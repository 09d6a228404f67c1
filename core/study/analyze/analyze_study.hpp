#pragma once

#include "core/base/progress.hpp"
#include "core/compute/backend.hpp"
#include "core/report/study_view.hpp"
#include "core/sass/compiler.hpp"

namespace lanescope {

struct AnalyzeParameters {
  /// CUDA source, PTX, a cubin, a program or library, a Triton cache entry or a capture.
  std::string file;
  sass::CompileOptions compile;
  /// A name or a part of one; it may be empty if the file has one kernel.
  std::string kernel;
  /// The index of a capture's launch; -1 for all that `kernel` matches.
  int launch = -1;
  /// Such as "32,8"; empty for what the file says.
  std::string grid;
  std::string block;
  /// -1 for what the file says.
  int shared_bytes = -1;
  std::vector<std::string> arguments;
  /// 0 for the default.
  std::int64_t max_steps = 0;

  // The warp instruction to draw. Each is -1 for the worst.
  int access_offset = -1;
  std::int64_t block_index = -1;
  int warp = -1;
  int iteration = -1;

  bool render_figure = true;
  bool measure = false;
  std::shared_ptr<Progress> progress;

  bool operator==(const AnalyzeParameters&) const = default;
};

ParameterSchema describe_parameters(AnalyzeParameters& parameters);
extern const StudyView<AnalyzeParameters> kAnalyzeView;

/// The files that the study reads besides `file`: supplied buffers, and the contents of a capture.
std::vector<std::filesystem::path> list_analyze_inputs(const AnalyzeParameters& parameters);

struct KernelReport;

/// What the window's controls need. The choices are set even if the study fails.
struct AnalyzeDetails {
  /// For each kernel, or each launch of a capture: the value of `kernel` that selects it, and its label.
  std::vector<std::pair<std::string, std::string>> kernel_choices;
  bool is_capture = false;
  /// Such as "4 arguments, of 8, 8, 4, 4 bytes".
  std::string signature;
  std::shared_ptr<const KernelReport> report;
  /// What is drawn.
  int access_offset = -1;
  std::int64_t block_index = 0;
  int warp = 0;
  int warp_count = 1;
  int iteration = 0;
  int iteration_count = 1;
};

/// Keeps the last report, so that choosing another access does not analyse the launch again, and so that it
/// can say what an edit of the kernel changed.
class AnalyzeStudy {
 public:
  /// Errors come back as the result's `error`.
  AnalysisResult run(const AnalyzeParameters& parameters, Backend& backend);

 private:
  void study(const AnalyzeParameters& parameters, Backend& backend, AnalysisResult& analysis);

  std::shared_ptr<const KernelReport> report_;
  /// What `report_` was made from: the request, and the state of the files.
  std::string request_key_;
  std::string files_key_;
  std::string change_note_;
};

}  // namespace lanescope
