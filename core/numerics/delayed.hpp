#pragma once

#include "core/numerics/sample.hpp"
#include "core/numerics/trial.hpp"

namespace lanescope {

/// Orders names with their numbers by value: "h.2" comes before "h.10".
bool natural_less(std::string_view a, std::string_view b);

/// The sequence that `chosen` belongs to, by the first rule that gives two tensors or more: those named like
/// it but for their numbers, its slices along the first of three dimensions or more, all of its shape, its
/// rows.
std::vector<Tensor> sequence_around(const Tensor& chosen, const std::vector<Tensor>& all);
/// A sample that grows slowly, jumps once and falls back, as activations do in training.
std::vector<Tensor> sample_sequence(Sample sample);

struct DelayedStep {
  float expected_scale = 0;
  /// What the kernel records: infinite if the tensor holds a NaN or an infinity.
  float actual_scale = 0;
  /// The same from the finite elements, which is what the next step takes.
  float finite_scale = 0;
  ErrorReport report;
};

/// Quantizes each tensor with the scale recorded from the one before, times two to the power `margin`.
/// The first takes the options' scale, or else its own. @pre the recipe is flexpoint
std::vector<DelayedStep> run_delayed(std::span<const std::shared_ptr<PiecedTensor>> sequence,
                                     QuantizeOptions options, double margin, Backend& backend);

}  // namespace lanescope
