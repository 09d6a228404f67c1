#pragma once

#include "core/numerics/delayed.hpp"
#include "core/report/analysis_result.hpp"
#include "core/study/quantize/quantize_steps.hpp"

// Each view adds its findings and its figure to a result that already describes the trial.
// A view with a table puts it in `data` and its key in `table_key`; one with steps names them in
// `step_names`.

namespace lanescope {

struct QuantizeDetails {
  std::vector<std::string> tensor_names;
  /// Empty if none could be chosen.
  std::optional<std::string> tensor_name;
  /// Whether the file does not name the tensor's type.
  bool needs_type = false;
  /// In the Causes view, the `scale_shift` with the highest SQNR.
  double best_scale_shift = 0;
};

struct ViewContext {
  const Trial& trial;
  Backend& backend;
  AnalysisResult& analysis;
  bool render_figure = true;

  /// Makes this the view's table, and offers it as CSV.
  void add_table(const std::string& key, Json rows) const;
};

/// @param other a trial to flip to, which then shares the colours' range
void show_errors(const ViewContext& view, const Trial* other);
void show_recipes(const ViewContext& view, const Trial* other, const std::vector<Trial>& compared);
/// @param position by default the worst element
void show_steps(const ViewContext& view, const FlexRecord& record, std::optional<MatrixIndex> position,
                std::int64_t stage);
void show_causes(const ViewContext& view, const std::vector<SweepPoint>& sweep);
void show_casts(const ViewContext& view);
void show_delayed(const ViewContext& view, const std::vector<DelayedStep>& steps,
                  const std::vector<std::string>& names, std::int64_t current);

}  // namespace lanescope
