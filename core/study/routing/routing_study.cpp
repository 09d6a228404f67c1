#include "core/study/routing/routing_study.hpp"

#include <algorithm>

#include "core/base/containers.hpp"
#include "core/routing/placement.hpp"
#include "core/study/routing/routing_figure.hpp"

namespace lanescope {
namespace {

/// Under the placement that the dump records, if its slots divide among the ranks; otherwise in consecutive
/// runs.
std::vector<std::vector<double>> list_rank_loads(const LayerTable& counts, const LayerTable& placement,
                                                 std::int64_t rank_count) {
  const std::int64_t expert_count = std::ssize(counts.front());
  const bool has_placement = !placement.empty() && std::ssize(placement.front()) % rank_count == 0;
  const std::vector<std::int64_t> consecutive = make_default_placement(expert_count, expert_count);
  std::vector<std::vector<double>> loads;
  for (std::size_t layer = 0; layer < counts.size(); ++layer) {
    loads.push_back(has_placement
                        ? compute_rank_loads(counts[layer], placement[layer], rank_count)
                        : compute_rank_loads(counts[layer], consecutive, std::min(rank_count, expert_count)));
  }
  return loads;
}

}  // namespace

void RoutingStudy::load(const RoutingParameters& parameters, Backend& backend, AnalysisResult& analysis) {
  auto& details = analysis.edit_details<RoutingDetails>();
  RoutingSource source = parameters.source;
  source.options.layer = 0;
  if (std::exchange(backend_, &backend) != &backend || !is_current(dump_.tensor)) source_.reset();
  if (source_ != source) {
    source_.reset();
    tensor_names_.clear();
    totals_by_layer_.clear();
    dump_ = {};
    options_ = source.options;
    if (source.file.empty()) {
      routing_ = synthetic_routing(source.sample, backend);
    } else {
      const std::vector<Tensor> tensors = open_tensors(source.file, parameters.open);
      details.tensor_names = tensor_names_ = get_names(tensors);
      dump_ = read_routing_dump(tensors, source.tensor, options_);
      options_.kind = dump_.kind;
      details.kind = options_.kind;
      if (options_.columns > 0 && options_.columns < dump_.expert_count)
        fail("{} columns were asked for, but the data has {} experts", options_.columns, dump_.expert_count);
      if (options_.columns == 0) options_.columns = dump_.expert_count;
      if (std::string note; options_.columns == 0 && dump_.kind == RoutingKind::ids) {
        options_.columns = infer_expert_count(dump_.tensor, note);
        if (!note.empty()) dump_.notes.push_back(note);
      }
      routing_ = read_routing(dump_.tensor, options_, backend);
    }
    source_ = source;
  }
  details = {tensor_names_, routing_.kind, routing_.bits ? routing_.bits->rows : 0, routing_.layers};
}

void RoutingStudy::select_layer(std::int64_t layer, Backend& backend) {
  if (layer == options_.layer || source_.value().file.empty()) return;
  RoutingOptions options = options_;
  options.layer = layer;
  routing_ = read_routing(dump_.tensor, options, backend);
  options_ = options;
}

const LayerTable& RoutingStudy::count_layers(IndexRange tokens, Backend& backend) {
  if (!totals_by_layer_.empty() && counted_tokens_ == std::pair(tokens.begin, tokens.end))
    return totals_by_layer_;
  const std::int64_t expert_count = routing_.bits ? routing_.bits->columns : std::ssize(routing_.counts);
  if (expert_count > kMaxLayerCounts / routing_.layers)
    fail("{} layers of {} experts are over the limit of {} counts", routing_.layers,
         format_integer(expert_count), format_integer(kMaxLayerCounts));
  LayerTable totals;
  if (routing_.kind == RoutingKind::ids && routing_.layers > 1)
    totals = count_ids_by_layer(dump_.tensor, expert_count, tokens);
  for (std::int64_t layer = std::ssize(totals); layer < routing_.layers; ++layer) {
    select_layer(layer, backend);
    totals.push_back(routing_.bits
                         ? backend.sum_bits(row_range(*routing_.bits, tokens.begin, tokens.size()), 0).totals
                         : routing_.counts);
  }
  counted_tokens_ = {tokens.begin, tokens.end};
  return totals_by_layer_ = std::move(totals);
}

AnalysisResult RoutingStudy::run(const RoutingParameters& parameters, Backend& backend) {
  AnalysisResult analysis;
  try {
    if (parameters.block < 1 || parameters.ranks < 1 || parameters.tile < 1)
      fail("the block, the ranks and the tile must each be at least 1, got {}, {} and {}", parameters.block,
           parameters.ranks, parameters.tile);
    masked_matrix_.reset();
    load(parameters, backend, analysis);
    IndexRange tokens;
    if (routing_.bits) {
      const std::int64_t left = routing_.bits->rows - parameters.first_token;
      if (parameters.first_token < 0 || left < 1 || parameters.tokens < 0 || parameters.tokens > left) {
        fail("the data has {}, so it has no {} from token {}", format_count(routing_.bits->rows, "token"),
             format_count(std::max<std::int64_t>(parameters.tokens, 1), "token"), parameters.first_token);
      }
      tokens = {parameters.first_token,
                parameters.first_token + (parameters.tokens == 0 ? left : parameters.tokens)};
    }
    RoutingCounts counts{count_layers(tokens, backend)};
    if (!parameters.source.file.empty()) counts.layer = parameters.source.options.layer;
    if (counts.layer == kFirstActiveLayer) {
      const auto is_active = [](const auto& totals) { return std::ranges::max(totals) > 0; };
      counts.layer =
          (std::ranges::find_if(counts.by_layer, is_active) - counts.by_layer.begin()) % routing_.layers;
    }
    select_layer(counts.layer, backend);
    auto& details = analysis.edit_details<RoutingDetails>();
    details.layer_index = counts.layer;
    analysis.notes.push_back(fmt::format("Read as {}{}{}.", routing_.reading,
                                         dump_.origin.empty() ? "" : ", from ", dump_.origin));
    append_range(analysis.notes, dump_.notes);
    if (routing_.bits) {
      masked_matrix_ = row_range(*routing_.bits, tokens.begin, tokens.size());
      analysis.metrics.push_back(
          {"Tokens", format_integer(masked_matrix_->rows), "The valid rows of the bit matrix."});
      analysis.data["rows"] = masked_matrix_->rows;
      counts.per_token = backend.row_popcounts(*masked_matrix_);
      while (counts.per_token.back() == 0) counts.per_token.pop_back();
      analysis.data["experts_per_token"] = counts.per_token;
    }
    counts.rank_loads = list_rank_loads(counts.by_layer, dump_.placement, parameters.ranks);
    if (parameters.rebalances) {
      const LayerTable placement = rebalance_experts(
          counts.by_layer,
          {parameters.ranks, parameters.redundant_count, parameters.node_count, parameters.group_count});
      counts.rebalanced_loads = list_rank_loads(counts.by_layer, placement, parameters.ranks);
      details.placement_json = format_placement(placement);
      analysis.snippets.push_back({"Placement for SGLang", details.placement_json});
      if (routing_.kind == RoutingKind::ids && parameters.source.options.columns == 0 &&
          dump_.expert_count == 0)
        analysis.notes.push_back(fmt::format(
            "The placement is for {} experts, the largest id + 1; give the model's count if it has more.",
            options_.columns));
    }
    report_routing(analysis, counts, parameters);
    if (!parameters.source.file.empty())
      analysis.snippets.push_back(make_popcount_command(parameters, options_));
    const RoutingFigure figure = make_routing_figure(counts, masked_matrix_, parameters);
    analysis.figure = figure.figure;
    if (figure.layer_pane >= 0) details.layer_pane = figure.layer_pane;
    require_current(dump_.tensor);
  } catch (const Error& error) {
    analysis.error = error;
  }
  return analysis;
}

const BitMatrix& RoutingStudy::bits() const {
  if (!masked_matrix_) fail("counts have no rows of bits, and so no partials");
  return *masked_matrix_;
}

}  // namespace lanescope
