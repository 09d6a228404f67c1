#include "core/study/routing/routing_report.hpp"

#include <algorithm>
#include <numeric>

namespace lanescope {
namespace {

double get_mean_load(std::span<const double> loads) {
  return std::accumulate(loads.begin(), loads.end(), 0.0) / static_cast<double>(loads.size());
}

/// Mean load over largest load; 1 for a layer with no tokens.
double get_balance(std::span<const double> loads) {
  return std::ranges::max(loads) == 0 ? 1 : get_mean_load(loads) / std::ranges::max(loads);
}

/// The sum of the layers' mean loads over the sum of their largest, as vLLM logs it.
double get_overall_balance(const std::vector<std::vector<double>>& loads) {
  double mean_sum = 0;
  double largest_sum = 0;
  for (const std::vector<double>& layer : loads) {
    mean_sum += get_mean_load(layer);
    largest_sum += std::ranges::max(layer);
  }
  return largest_sum == 0 ? 1 : mean_sum / largest_sum;
}

constexpr const char* kOverallBalanceHelp =
    "The sum of the layers' mean rank loads over the sum of their largest, as vLLM logs it. 1 is perfect.";

void report_load(AnalysisResult& analysis, const std::vector<std::int64_t>& totals,
                 std::span<const double> rank_loads, const RoutingParameters& parameters) {
  const auto experts = std::ssize(totals);
  const std::int64_t sum = std::accumulate(totals.begin(), totals.end(), std::int64_t{0});
  const double mean = static_cast<double>(sum) / static_cast<double>(experts);
  const auto busiest = std::ranges::max_element(totals);
  const auto unused = std::ranges::count(totals, 0);
  std::vector<std::int64_t> hot_experts;
  for (std::int64_t expert = 0; expert < experts; ++expert) {
    if (static_cast<double>(totals[expert]) > 2 * mean) hot_experts.push_back(expert);
  }
  std::ranges::stable_sort(hot_experts, std::greater(), [&](std::int64_t expert) { return totals[expert]; });
  const auto hot = std::ssize(hot_experts);
  constexpr std::int64_t kMaxListedExperts = 12;
  const std::string hot_list =
      fmt::format("{}{}", fmt::join(std::span(hot_experts).first(std::min(hot, kMaxListedExperts)), ", "),
                  hot > kMaxListedExperts ? ", …" : "");
  double padding = 0;
  for (const std::int64_t total : totals)
    padding += static_cast<double>((parameters.tile - total % parameters.tile) % parameters.tile);
  const double balance = get_balance(rank_loads);

  analysis.verdict =
      sum == 0
          ? "No token is routed."
          : fmt::format("Expert {} is the busiest, with {}: {:.2f}x the mean. Of {}, {} hot and {} unused.",
                        busiest - totals.begin(), format_count(*busiest, "token"),
                        static_cast<double>(*busiest) / mean, format_count(experts, "expert"),
                        hot == 1 ? "1 is" : format_integer(hot) + " are", format_integer(unused));
  analysis.severity = hot > 0 || unused > 0 ? Severity::warning : Severity::good;
  analysis.metrics.insert(
      analysis.metrics.end(),
      {{"Experts", format_integer(experts), "The columns that count."},
       {"Assignments", format_integer(sum), "The set bits: one for each expert that each token chose."},
       {"Mean load", fmt::format("{:.1f}", mean), "Assignments divided by experts."},
       {"Hot experts", hot == 0 ? "none" : hot_list, "Experts with over twice the mean load, busiest first."},
       {"Unused experts", format_integer(unused), "Experts that no token chose."},
       {"Rank balance", fmt::format("{:.3f} on {}", balance, format_count(std::ssize(rank_loads), "rank")),
        "This layer's mean rank load over its largest, as SGLang logs it. 1 is perfect."},
       {"Padding",
        fmt::format("{} at tile {}", percent(padding, padding + static_cast<double>(sum)), parameters.tile),
        "The fraction of rows that are padding when each expert's tokens are rounded up to whole tiles."}});
  analysis.data.update({{"totals", totals},
                        {"columns", experts},
                        {"set_bits", sum},
                        {"busiest", busiest - totals.begin()},
                        {"hot", hot},
                        {"hot_experts", hot_experts},
                        {"unused", unused},
                        {"balance", balance},
                        {"rank_loads", rank_loads},
                        {"padding_rows", padding}});
  std::string table = "expert,tokens\n";
  for (std::int64_t expert = 0; expert < experts; ++expert)
    table += fmt::format("{},{}\n", expert, totals[expert]);
  analysis.snippets.push_back({"Totals as CSV", table});
}

void report_layers(AnalysisResult& analysis, const RoutingCounts& counts) {
  std::vector<std::int64_t> dense_layers;
  std::vector<double> balances;
  std::int64_t hot_count = 0;
  std::int64_t unused_count = 0;
  struct {
    double ratio = 0;
    std::int64_t layer = 0;
    std::int64_t expert = 0;
  } busiest;
  for (std::int64_t layer = 0; layer < std::ssize(counts.by_layer); ++layer) {
    const std::vector<std::int64_t>& totals = counts.by_layer[layer];
    balances.push_back(get_balance(counts.rank_loads[layer]));
    const double mean =
        std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(totals.size());
    if (mean == 0) {
      dense_layers.push_back(layer);
      continue;
    }
    hot_count += std::ranges::count_if(
        totals, [&](std::int64_t total) { return static_cast<double>(total) > 2 * mean; });
    unused_count += std::ranges::count(totals, 0);
    const auto largest = std::ranges::max_element(totals);
    if (const double ratio = static_cast<double>(*largest) / mean; ratio > busiest.ratio)
      busiest = {ratio, layer, largest - totals.begin()};
  }
  const auto worst = std::ranges::min_element(balances);
  analysis.data.update({{"layer", counts.layer},
                        {"totals_by_layer", counts.by_layer},
                        {"dense_layers", dense_layers},
                        {"balance_by_layer", balances},
                        {"overall_balance", get_overall_balance(counts.rank_loads)}});
  if (counts.by_layer.size() == 1 || dense_layers.size() == counts.by_layer.size()) return;

  analysis.notes.push_back(fmt::format("Layer {}: {}", counts.layer, analysis.verdict));
  analysis.verdict = fmt::format(
      "Over {}, expert {} of layer {} is the busiest: {:.2f}x its layer's mean. {} hot and {} unused. Layer "
      "{} has the lowest rank balance: {:.3f}.",
      format_count(std::ssize(counts.by_layer) - std::ssize(dense_layers), "MoE layer"), busiest.expert,
      busiest.layer, busiest.ratio,
      hot_count == 1 ? "1 expert is" : format_count(hot_count, "expert") + " are",
      format_integer(unused_count), worst - balances.begin(), *worst);
  analysis.severity = hot_count > 0 || unused_count > 0 ? Severity::warning : Severity::good;
  analysis.metrics.push_back({"Overall balance",
                              fmt::format("{:.3f}", get_overall_balance(counts.rank_loads)),
                              kOverallBalanceHelp});
  if (!dense_layers.empty())
    analysis.metrics.push_back({"Dense layers", fmt::format("{}", fmt::join(dense_layers, ", ")),
                                "The layers that route no token."});
}

void report_rebalancing(AnalysisResult& analysis, const RoutingCounts& counts,
                        const RoutingParameters& parameters) {
  const double before = get_overall_balance(counts.rank_loads);
  const double after = get_overall_balance(counts.rebalanced_loads);
  std::vector<double> balances;
  for (const std::vector<double>& loads : counts.rebalanced_loads) balances.push_back(get_balance(loads));
  analysis.notes.push_back(analysis.verdict);
  analysis.verdict = fmt::format("With {} on {}, the balance goes from {:.3f} to {:.3f}.",
                                 format_count(parameters.redundant_count, "redundant expert"),
                                 format_count(parameters.ranks, "rank"), before, after);
  analysis.severity = Severity::good;
  analysis.metrics.push_back({"Rebalanced",
                              fmt::format("{:.3f}; lowest layer {:.3f}", after, std::ranges::min(balances)),
                              kOverallBalanceHelp});
  analysis.data["rebalanced"] = {{"overall_balance", after},
                                 {"balance_by_layer", balances},
                                 {"rank_loads", counts.rebalanced_loads[counts.layer]}};
  analysis.snippets.push_back(
      {"SGLang's options",
       fmt::format("--ep-size {} --ep-num-redundant-experts {} --init-expert-location placement.json",
                   parameters.ranks, parameters.redundant_count)});
}

}  // namespace

void report_routing(AnalysisResult& analysis, const RoutingCounts& counts,
                    const RoutingParameters& parameters) {
  report_load(analysis, counts.by_layer[counts.layer], counts.rank_loads[counts.layer], parameters);
  report_layers(analysis, counts);
  if (!counts.rebalanced_loads.empty()) report_rebalancing(analysis, counts, parameters);
}

Snippet make_popcount_command(const RoutingParameters& parameters, const RoutingOptions& options) {
  RoutingParameters p = parameters;
  p.source.options.kind = options.kind;
  p.source.options.layer = options.layer;
  if (options.kind != RoutingKind::logits && options.layer_count == 0) p.source.options.top_k = 0;
  if (!p.rebalances) p.redundant_count = 0;
  std::vector<std::string> words = format_options(p, {.source = {.options = {.layer = kFirstActiveLayer}}});
  words.emplace(words.begin(), kRoutingView.command);
  return command_line(words);
}

}  // namespace lanescope
