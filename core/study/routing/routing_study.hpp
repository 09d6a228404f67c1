#pragma once

#include "core/report/study_view.hpp"
#include "core/routing/routing_dump.hpp"

namespace lanescope {

struct RoutingSource {
  /// Empty for the synthetic sample.
  std::string file;
  std::string tensor;
  RoutingOptions options;
  SyntheticRouting sample;

  bool operator==(const RoutingSource&) const = default;
};

struct RoutingParameters {
  RoutingSource source;
  OpenOptions open;
  /// The rows of each block of partials.
  std::int64_t block = 32;
  /// The valid tokens; a count of 0 means all from the first on.
  std::int64_t first_token = 0;
  std::int64_t tokens = 0;
  /// The GPUs that the experts are spread over, in consecutive runs.
  std::int64_t ranks = 8;
  /// Each expert's tokens are padded to a multiple of this.
  std::int64_t tile = 128;
  bool sorted = false;
  /// Whether to find a placement with `redundant_count` more slots than experts. See RebalanceOptions.
  bool rebalances = false;
  std::int64_t redundant_count = 0;
  std::int64_t node_count = 1;
  std::int64_t group_count = 1;

  bool operator==(const RoutingParameters&) const = default;
};

ParameterSchema describe_parameters(RoutingParameters& parameters);
extern const StudyView<RoutingParameters> kRoutingView;

struct RoutingDetails {
  std::vector<std::string> tensor_names;
  /// Empty if the data could not be classified.
  std::optional<RoutingKind> kind;
  /// Empty if the data could not be read; 0 for counts.
  std::optional<std::int64_t> token_count;
  std::int64_t layer_count = 1;
  /// The layer that is drawn, and the pane whose rows are the layers.
  std::optional<std::int64_t> layer_index;
  std::optional<int> layer_pane;
  /// The rebalanced placement as SGLang loads it; empty if none was asked for.
  std::string placement_json;
};

/// Keeps the bit matrix on the backend for as long as its source and its file stay the same.
class RoutingStudy {
 public:
  /// Errors come back as the result's `error`.
  AnalysisResult run(const RoutingParameters& parameters, Backend& backend);

  /// The valid rows of the last run. Fails for counts, which have none.
  const BitMatrix& bits() const;

 private:
  void load(const RoutingParameters& parameters, Backend& backend, AnalysisResult& analysis);
  void select_layer(std::int64_t layer, Backend& backend);
  const LayerTable& count_layers(IndexRange tokens, Backend& backend);

  const Backend* backend_ = nullptr;
  std::optional<RoutingSource> source_;
  RoutingDump dump_;
  /// The source's options, with the kind and the expert count that the data has.
  RoutingOptions options_;
  /// The layer `options_.layer`.
  Routing routing_;
  /// The totals of every layer, and the tokens that they count.
  LayerTable totals_by_layer_;
  std::pair<std::int64_t, std::int64_t> counted_tokens_;
  std::vector<std::string> tensor_names_;
  std::optional<BitMatrix> masked_matrix_;
};

}  // namespace lanescope
