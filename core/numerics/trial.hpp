#pragma once

#include <filesystem>

#include "core/numerics/pieced_tensor.hpp"
#include "core/numerics/recipe.hpp"

namespace lanescope {

/// A tensor under one recipe, and what that does to it.
struct Trial {
  std::shared_ptr<PiecedTensor> tensor;
  QuantizeOptions options;
  Quantizer quantizer;
  ErrorReport report;

  bool is_flexpoint() const { return quantizer.rule == ScaleRule::per_tensor; }
  /// Meaningful for flexpoint only.
  const FlexFormat& flex_format() const { return find_by_name(flex_formats(), options.format, "format"); }
  TracedElement trace(std::int64_t row, std::int64_t column) const {
    return tensor->trace(quantizer, row, column);
  }
};

/// One trial for each of the options, from one reading of the tensor after that for its largest magnitude.
std::vector<Trial> run_trials(const std::shared_ptr<PiecedTensor>& tensor,
                              std::span<const QuantizeOptions> options, Backend& backend);
Trial run_trial(const std::shared_ptr<PiecedTensor>& tensor, const QuantizeOptions& options,
                Backend& backend);

/// "flexpoint:e5m2", "mxfp4:rceil" or "nvfp4": the recipe, with its format or scale rounding if it has one.
std::string recipe_label(const QuantizeOptions& options);
/// `base` with the recipe of such a label, whose part from the colon on is optional. Fails on unknown names.
QuantizeOptions with_recipe(QuantizeOptions base, std::string_view label);
/// The label of each recipe in each of its formats and scale roundings.
std::vector<std::string> recipe_labels();

/// Writes .npy files of the tensor's shape. An empty path is skipped.
void write_quantized(const Trial& trial, const std::filesystem::path& codes,
                     const std::filesystem::path& dequantized, Backend& backend);

}  // namespace lanescope
