#include "core/study/quantize/scan.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <thread>

#include "core/checkpoint/channel_scaling.hpp"
#include "core/checkpoint/scale_checks.hpp"
#include "core/compute/backend_team.hpp"
#include "core/io/tensor_views.hpp"
#include "core/report/table.hpp"
#include "core/study/quantize/quantize_report.hpp"

namespace lanescope {
namespace {

/// The original checkpoint, and what pairs its weights with the stored ones.
struct ScanReference {
  const WeightMatcher& matcher;
  ChannelScaling scaling;
};

/// Why the scan leaves a tensor out without reading it; empty if it does not.
std::string_view get_exclusion(const Weight& weight, const ScanParameters& parameters) {
  if (weight.role == TensorRole::parameter) return "it is a quantization parameter of no decoded weight";
  return weight.role == TensorRole::auxiliary && !parameters.includes_all ? kAuxiliaryNote : "";
}

/// The first few weights, which are scanned side by side. Waves start small, so that rows come at once, and
/// are bounded, so that memory is; a larger tensor is a wave by itself.
std::span<const Weight> next_wave(std::span<const Weight> left, std::size_t done, const Backend& backend) {
  constexpr std::size_t kMaxTensors = 256;
  std::int64_t capacity = backend.capabilities.max_batch_elements;
  std::size_t count = 0;
  for (; count < std::min({left.size(), done + 1, kMaxTensors}); ++count) {
    capacity -= min_value(left[count].values.size(), capacity + 1);
    if (capacity < 0) break;
  }
  return left.first(std::min(left.size(), std::max(count, 1UZ)));
}

/// Reads on a thread of its own, so that the disk works while the backend does.
std::jthread start_reading(std::span<const Weight> weights) {
  if (weights.empty()) return {};
  return std::jthread([weights](const std::stop_token& stop) {
    for (const Weight& weight : weights) {
      try {
        if (weight.role == TensorRole::weight) read_ahead(weight.values, stop);
      } catch (const std::exception&) {
        // The scan meets the same error, and reports it.
      }
    }
  });
}

Json scan_weight(const Weight& weight, std::size_t index, std::vector<std::string> notes,
                 const ScanReference* reference, const ScanParameters& parameters, Backend& backend,
                 const std::stop_token& stop) {
  const Tensor& tensor = weight.values;
  if (!tensor.error_message.empty()) fail("{}", tensor.error_message);
  if (tensor.size() == 0) fail("it is empty");
  if (!tensor.note.empty()) notes.push_back(tensor.note);
  const std::string& name = reference ? reference->matcher.get_name(index) : tensor.name;

  Json rows = Json::array();
  const auto add_row = [&](std::string_view recipe, Json report) {
    Json& row = rows.emplace_back(Json::object());
    auto& fields = row.get_ref<Json::object_t&>();
    fields.reserve(report.size() + 4);
    fields.emplace("name", name);
    fields.emplace("shape", tensor.shape);
    fields.emplace("recipe", recipe);
    for (auto& [key, value] : report.get_ref<Json::object_t&>()) fields.emplace(key, std::move(value));
    fields.emplace("notes", fmt::format("{}", fmt::join(notes, "; ")));
  };
  // The recipes apply to the original if there is one.
  BlockedTensor source = orient_blocks(weight, parameters.axis);
  if (reference) {
    const Tensor original = reference->matcher.align_original(index);
    const Weight& original_weight = *reference->matcher.find_original(index);
    const ChannelFolding folding = reference->scaling.find_folding(index);
    if (name != tensor.name) notes.push_back("stored as " + tensor.name);
    if (name != original.name) notes.push_back("against " + original.name);
    if (!folding.factors.is_identity())
      notes.push_back(
          fmt::format("channel scaling folded back from {}", fmt::join(folding.partner_names, " and ")));
    Json report = report_row(
        compare_tensors(scale_channels(tensor, folding.factors), original, stop, parameters.progress.get()));
    require_current(tensor);
    require_current(original);
    // Codes do not show which elements were clipped.
    report["clipped"] = nullptr;
    report["bits_per_element"] = weight.bits_per_element;
    add_row(kStoredRecipe, std::move(report));
    if (parameters.recipes.empty()) return rows;
    Weight oriented = original_weight;
    oriented.model_has_input_rows = weight.model_has_input_rows || original_weight.model_has_input_rows;
    source = orient_blocks(oriented, parameters.axis);
  }
  // Blocks along rows are faster, and one scale for the tensor has no direction.
  const auto has_blocks = [](const QuantizeOptions& recipe) {
    return make_quantizer(recipe, 1).rule != ScaleRule::per_tensor;
  };
  if (source.has_blocks_down_columns && std::ranges::any_of(parameters.recipes, has_blocks)) {
    source.matrix = transpose_tensor(
        source.matrix.column_rank == 1
            ? source.matrix
            : reshape_tensor(source.matrix, {source.matrix.rows(), source.matrix.columns()}));
    notes.emplace_back("blocks run down the columns");
  }
  const auto chunks = std::make_shared<PiecedTensor>(source.matrix);
  chunks->stop_on(stop);
  chunks->count_progress_in(parameters.progress);
  for (const Trial& trial : run_trials(chunks, parameters.recipes, backend))
    add_row(recipe_label(trial.options), report_row(trial));
  return rows;
}

/// The bytes that the CPU would work through, less those that it would have to send instead, which take as
/// long.
double work_that_a_gpu_saves(std::span<const Weight> weights, std::span<const QuantizeOptions> recipes) {
  const auto all = static_cast<double>(recipes.size());
  const auto blocked = static_cast<double>(std::ranges::count_if(recipes, [](const QuantizeOptions& recipe) {
    return make_quantizer(recipe, 1).rule != ScaleRule::per_tensor;
  }));
  // One count of a 16-bit tensor's values serves every recipe that has one scale.
  const double per_narrow = 4 * blocked + (blocked < all ? 2 : 0) - 2;
  const double per_wide = 4 * all - 4;
  double bytes = 0;
  for (const Weight& weight : weights) {
    const bool narrow = weight.values.type == DType::f16 || weight.values.type == DType::bf16;
    bytes += static_cast<double>(weight.values.size()) * (narrow ? per_narrow : per_wide);
  }
  return std::max(bytes, 0.0);
}

/// What became of one weight.
struct WeightResult {
  std::vector<std::string> warnings;
  Json rows = Json::array();
  /// Why it was skipped.
  std::optional<std::string> error_message;
  bool cancelled = false;
};

/// How many weights met each fate.
struct ScanCounts {
  std::int64_t total = 0;
  std::int64_t measured = 0;
  std::int64_t measured_quantized = 0;
  std::int64_t undecoded = 0;
  std::int64_t failed = 0;
  std::int64_t excluded = 0;
  /// The first that was not decoded or failed, with the cause.
  std::string first_failure;
};

void summarize(AnalysisResult& analysis, const ScanCounts& counts, bool has_original) {
  Json& rows = analysis.data["tensors"];
  auto& list = rows.get_ref<Json::array_t&>();
  std::vector<std::pair<double, Json*>> order;
  for (Json& row : list) order.emplace_back(sort_number("sqnr_db", row["sqnr_db"]).value(), &row);
  std::ranges::stable_sort(order, {}, &std::pair<double, Json*>::first);
  Json::array_t sorted;
  for (const auto& entry : order) sorted.push_back(std::move(*entry.second));
  list = std::move(sorted);

  // Embeddings that equal their originals say nothing about weights that were not compared.
  const bool misses_quantized = has_original && counts.measured_quantized == 0 && counts.undecoded > 0;
  analysis.has_failed_check = (rows.empty() || misses_quantized) && !analysis.data["cancelled"];
  analysis.verdict =
      rows.empty() ? "No tensor could be measured."
      : misses_quantized
          ? "No quantized weight could be measured."
          : fmt::format("Of {}, {} has the lowest SQNR: {} dB under {}.",
                        format_count(counts.measured, "tensor"), format_cell("name", rows[0]["name"]),
                        format_cell("sqnr_db", rows[0]["sqnr_db"]), format_cell("recipe", rows[0]["recipe"]));
  if (!counts.first_failure.empty()) analysis.notes.push_back(counts.first_failure);
  if (counts.excluded > 0)
    analysis.notes.push_back(fmt::format("Not ranked, as norms, biases, buffers or scales: {}.",
                                         format_count(counts.excluded, "tensor")));
  if (analysis.data["cancelled"])
    analysis.notes.push_back(
        fmt::format("Stopped before the end of its {}.", format_count(counts.total, "tensor")));
  std::set<std::string> nonfinite_names;
  for (const Json& row : rows) {
    if (row["nonfinite"] != 0 || row["lost"] != 0) nonfinite_names.insert(row["name"].get<std::string>());
  }
  const auto append_count = [&](std::int64_t count, std::string_view label) {
    if (count == 0) return;
    analysis.verdict += fmt::format(" {}: {}.", label, format_count(count, "tensor"));
    analysis.severity = Severity::warning;
  };
  append_count(std::ssize(nonfinite_names), "NaN or infinity");
  append_count(std::ssize(analysis.data["flagged"]), "Invalid scales");
  append_count(counts.undecoded, "Quantized and not measured");
  append_count(counts.failed, "Skipped");
  if (analysis.has_failed_check) analysis.severity = Severity::bad;
}

}  // namespace

AnalysisResult scan_checkpoint(const ScanParameters& requested, const BackendFor& backend_for,
                               const std::function<void(const ScanProgress&)>& progress,
                               const std::stop_token& stop) {
  ScanParameters parameters = requested;
  if (parameters.recipes.empty() && parameters.against.empty()) parameters.recipes.emplace_back();
  const CheckpointPair pair(parameters.file, parameters.against, parameters.open, parameters.against_tensor);
  const std::vector<Weight>& weights = pair.stored.weights;
  std::optional<ScanReference> reference;
  if (pair.matcher) reference.emplace(*pair.matcher, ChannelScaling(*pair.matcher));
  const auto elements = [&](const Weight& weight) {
    return get_exclusion(weight, parameters).empty() ? static_cast<double>(weight.values.size()) : 0;
  };
  double total = 0;
  for (const Weight& weight : weights) total += elements(weight);
  if (parameters.progress) {
    const auto pass_count = static_cast<double>(parameters.recipes.size() + (reference ? 1 : 0));
    parameters.progress->total_element_count =
        static_cast<std::int64_t>(std::min(total * pass_count, 0x1p62));
  }
  Backend& backend = backend_for(work_that_a_gpu_saves(weights, parameters.recipes));

  AnalysisResult analysis;
  analysis.table_key = "tensors";
  analysis.data = {{"tensors", Json::array()},
                   {"flagged", Json::array()},
                   {"skipped", Json::array()},
                   {"cancelled", false}};
  ScanProgress state{.tensors = std::ssize(weights)};
  ScanCounts counts{.total = std::ssize(weights)};
  const auto examine = [&](const Weight& weight, Backend& on) {
    WeightResult found;
    if (!get_exclusion(weight, parameters).empty()) return found;
    try {
      if (stop.stop_requested()) throw Cancelled();
      found.warnings = check_scales(weight);
      found.rows = scan_weight(weight, &weight - weights.data(), found.warnings,
                               reference ? &*reference : nullptr, parameters, on, stop);
    } catch (const Cancelled&) {
      found.cancelled = true;
    } catch (const Error& error) {
      found.error_message = error.what();
    }
    return found;
  };
  const auto record = [&](const Weight& weight, WeightResult found) {
    const auto list_under = [&](const char* key, std::string_view notes) {
      analysis.data[key].push_back({{"name", weight.values.name}, {"notes", notes}});
    };
    if (weight.is_quantized && weight.values.error_message.ends_with("is missing"))
      found.warnings.push_back(weight.values.error_message);
    if (!found.warnings.empty()) list_under("flagged", fmt::format("{}", fmt::join(found.warnings, "; ")));
    if (const std::string_view exclusion = get_exclusion(weight, parameters); !exclusion.empty()) {
      list_under("skipped", exclusion);
      ++counts.excluded;
    } else if (found.error_message) {
      list_under("skipped", *found.error_message);
      ++(weight.is_quantized ? counts.undecoded : counts.failed);
      if (counts.first_failure.empty())
        counts.first_failure = fmt::format("{}: {}.", weight.values.name, *found.error_message);
    } else {
      ++counts.measured;
      counts.measured_quantized += weight.is_quantized ? 1 : 0;
    }
    ++state.tensors_done;
    state.fraction += elements(weight) / std::max(total, 1.0);
    state.rows = std::move(found.rows);
    if (progress) progress(state);
    for (Json& row : state.rows) analysis.data["tensors"].push_back(std::move(row));
  };

  BackendTeam team(backend);
  for (std::span<const Weight> left = weights; !left.empty() && !analysis.data["cancelled"];) {
    const auto wave = next_wave(left, weights.size() - left.size(), backend);
    left = left.subspan(wave.size());
    const std::jthread reader = start_reading(next_wave(left, weights.size() - left.size(), backend));
    std::vector<WeightResult> weight_results(wave.size());
    team.run(std::ssize(wave),
             [&](std::int64_t i, Backend& on) { weight_results[i] = examine(wave[i], on); });
    for (auto&& [weight, found] : std::views::zip(wave, weight_results)) {
      // The others may have taken the memory that it needed.
      if (found.error_message && wave.size() > 1) found = examine(weight, backend);
      if (found.cancelled) {
        analysis.data["cancelled"] = true;
      } else {
        record(weight, std::move(found));
      }
    }
  }
  summarize(analysis, counts, reference.has_value());
  return analysis;
}

}  // namespace lanescope
