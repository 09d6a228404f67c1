#pragma once

#include "core/base/text.hpp"
#include "core/report/study_view.hpp"

namespace lanescope {

/// Work that runs once, when it is asked for.
enum class KernelAction : std::uint8_t { none, time, verify };

struct KernelParameters {
  std::string kernel = "reduce";
  /// -1 is the last.
  int step = -1;
  /// `KernelAction::time` runs on 2^power elements.
  int power = 24;
  KernelAction action = KernelAction::none;

  /// For the popcount.
  std::string words = sample_words();
  /// For a reduction: one number for each thread; if empty, `threads` synthetic ones.
  std::string values;
  std::string op = "sum";
  std::string type = "f32";
  int threads = 128;
  int warp = 0;
  std::string dividend = "1000003";
  std::string divisor = "7";

  static std::string sample_words();
  bool operator==(const KernelParameters&) const = default;
};

ParameterSchema describe_parameters(KernelParameters& parameters);
extern const StudyView<KernelParameters> kKernelsView;

using KernelStudy = AnalysisResult (*)(const KernelParameters&, Backend&);
std::span<const Named<KernelStudy>> kernels();

/// One of `kernels`, on numbers as the user typed them.
AnalysisResult study_kernel(const KernelParameters& parameters, Backend& backend);

}  // namespace lanescope
