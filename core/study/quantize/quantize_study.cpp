#include "core/study/quantize/quantize_study.hpp"

#include <algorithm>

#include "core/base/containers.hpp"
#include "core/checkpoint/model_config.hpp"
#include "core/checkpoint/scale_checks.hpp"
#include "core/io/ggml_types.hpp"
#include "core/report/table.hpp"
#include "core/study/quantize/quantize_report.hpp"

namespace lanescope {
namespace {

/// A sequence stays on the backend if all of it has no more elements than this.
constexpr std::int64_t kResidentSequence = std::int64_t{1} << 26;

Tensor masked_tensor(const Tensor& tensor, MatrixIndex valid_extent) {
  return computed_tensor(
      tensor.name, {tensor.rows(), tensor.columns()}, {tensor},
      [tensor, valid_extent, columns = tensor.columns()](std::int64_t first, std::span<float> out) {
        read_floats(tensor, first, out);
        for (std::int64_t i = 0; i < std::ssize(out); ++i) {
          if ((first + i) / columns >= valid_extent.row || (first + i) % columns >= valid_extent.column)
            out[i] = 0;
        }
      });
}

/// Fails where a block that runs down the columns would span two matrices of a stack.
void check_stack_blocks(const Tensor& tensor, const QuantizeOptions& options) {
  const Quantizer quantizer = make_quantizer(options, 1);
  if (!options.has_transposed_blocks || quantizer.rule == ScaleRule::per_tensor ||
      std::ssize(tensor.shape) <= tensor.column_rank + 1 ||
      tensor.shape.end()[-2] % quantizer.block_rows == 0)
    return;
  fail(
      "blocks of {} down the columns would span the matrices of '{}', which is {}; choose one, such as "
      "'{}[0]'",
      options.recipe, tensor.name, format_shape(tensor.shape), tensor.name);
}

QuantizeOptions at_own_scale(QuantizeOptions options) {
  options.scale.reset();
  return options;
}

Snippet command_for(QuantizeParameters p, const std::string& tensor, const Trial& trial) {
  std::vector<std::string> words{std::string(kQuantizeView.command)};
  const auto add = [&](bool needed, std::string word) {
    if (needed) words.push_back(std::move(word));
  };
  // The command gives the scale that was used, and leaves out what the recipe or the view ignores.
  const bool delayed = p.view == QuantizeView::delayed;
  p.tensor = tensor;
  if (!delayed) p.settings = {trial.options};
  p.settings.options.recipe = trial.options.recipe;
  if (!trial.is_flexpoint())
    p.settings.options = {.recipe = trial.options.recipe, .scale_rounding = trial.options.scale_rounding};
  if (!delayed && p.view != QuantizeView::steps) p.step = 0;
  add(trial.is_flexpoint() && p.valid_extent != MatrixIndex(),
      fmt::format("--mask={}x{}", p.valid_extent.row, p.valid_extent.column));
  if (p.baseline) {
    const QuantizeOptions& baseline = p.baseline->options;
    words.push_back("--baseline=" + recipe_label(baseline));
    if (find_by_name(recipes(), baseline.recipe, "recipe").is_flexpoint()) {
      if (baseline.scale) words.push_back("--baseline-scale=" + format_exact(*baseline.scale));
      add(p.baseline->scale_shift != 0, fmt::format("--baseline-scale-shift={}", p.baseline->scale_shift));
      add(!baseline.saturate, "--baseline-no-saturate");
      add(baseline.cast != QuantizeOptions().cast, "--baseline-cast=" + baseline.cast);
    }
  }
  if (p.element && p.view == QuantizeView::steps)
    words.push_back(fmt::format("--element={},{}", p.element->row, p.element->column));
  const OpenOptions& open = p.source.open;
  if (open.type) words.push_back(fmt::format("--raw-type={}", get_name(*open.type)));
  add(!open.shape.empty(), "--raw-shape=" + format_shape(open.shape));
  add(open.offset != 0, fmt::format("--raw-offset={}", open.offset));
  append_range(words, format_options(p));
  return command_line(words);
}

}  // namespace

void QuantizeStudy::open(const QuantizeSource& source, Backend& backend) {
  if (std::exchange(backend_, &backend) != &backend ||
      (cache_.tensor && !is_current(cache_.tensor->tensor())))
    source_.reset();
  if (source_ == source) return;
  std::vector<Tensor> stored = source.is_sample() ? std::vector{sample_tensor(source.sample)}
                               : source.text      ? std::vector{read_text(*source.text, "numbers")}
                                                  : open_tensors(source.file, source.open);
  std::ranges::stable_sort(stored, natural_less, &Tensor::name);
  cache_ = {};
  weights_.clear();
  if (source.stored) {
    for (const Tensor& tensor : stored) weights_.push_back({tensor});
  } else {
    weights_ = decode_checkpoint(stored, source.file.empty() ? ModelConfig() : read_model_config(source.file))
                   .weights;
  }
  stored_tensors_ = std::move(stored);
  source_ = source;
}

std::vector<Tensor> QuantizeStudy::list_weight_values() const {
  std::vector<Tensor> tensors;
  for (const Weight& weight : weights_) tensors.push_back(weight.values);
  return tensors;
}

Weight QuantizeStudy::find_weight(const QuantizeParameters& parameters) const {
  const std::string& name = parameters.tensor;
  if (parameters.lenient && name.empty() && !weights_.empty()) {
    return *std::ranges::max_element(weights_, {}, [](const Weight& weight) {
      const Tensor& tensor = weight.values;
      return std::tuple(tensor.error_message.empty() && tensor.size() > 0,
                        tensor.shape.size() == 2 && !is_integer(tensor.type),
                        weight.role == TensorRole::weight);
    });
  }
  if (const std::optional<Weight> weight = lanescope::find_weight(weights_, name)) return *weight;
  const auto stored = std::ranges::find(stored_tensors_, name, &Tensor::name);
  if (!name.empty() && stored != stored_tensors_.end()) return {*stored};
  const std::vector<Tensor> tensors = list_weight_values();
  return weights_[&find_tensor(tensors, name) - tensors.data()];
}

void QuantizeStudy::choose_tensor(const QuantizeParameters& parameters, AnalysisResult& analysis) {
  auto& details = analysis.edit_details<QuantizeDetails>();
  std::vector<std::string>& names = details.tensor_names;
  for (const Weight& weight : weights_) names.push_back(weight.values.name);
  const Weight weight = find_weight(parameters);
  const Tensor& tensor = weight.values;
  if (weight.expert_index) names.push_back(tensor.name);
  details.tensor_name = tensor.name;
  details.needs_type = tensor.type == DType::raw8;
  if (!cache_.tensor || cache_.tensor->tensor().name != tensor.name || cache_.axis != parameters.axis) {
    const BlockedTensor blocked = orient_blocks(weight, parameters.axis);
    cache_ = {.axis = parameters.axis, .has_transposed_blocks = blocked.has_blocks_down_columns};
    trial_ = {};
    tensor_notes_.clear();
    if (!tensor.note.empty()) tensor_notes_.push_back(fmt::format("As read: {}.", tensor.note));
    for (const std::string& scale_error : check_scales(weight))
      tensor_notes_.push_back(fmt::format("Flagged: {}.", scale_error));
    if (weight.has_input_rows() && blocked.has_blocks_down_columns)
      tensor_notes_.emplace_back("It is stored as [in, out], so blocks run down its columns.");
    cache_.tensor = std::make_shared<PiecedTensor>(blocked.matrix);
  }
  cache_.tensor->stop_on(parameters.stop);
  cache_.tensor->count_progress_in(parameters.progress);
  analysis.notes = tensor_notes_;
}

QuantizeOptions QuantizeStudy::make_options(const QuantizeSettings& settings, Backend& backend) const {
  QuantizeOptions options = with_recipe(settings.options, settings.options.recipe);
  options.has_transposed_blocks = cache_.has_transposed_blocks;
  check_stack_blocks(cache_.tensor->tensor(), options);
  if (settings.scale_shift != 0 && options.recipe == recipes().front().name) {
    const float scale = make_quantizer(options, cache_.tensor->finite_absmax(backend)).tensor_scale;
    options.scale = static_cast<float>(scale * std::exp2(settings.scale_shift));
  }
  return options;
}

FlexRecord QuantizeStudy::record_flexpoint(const QuantizeParameters& parameters, Backend& backend,
                                           AnalysisResult& analysis) {
  const PiecedTensor& tensor = *trial_.tensor;
  const auto clamp_extent = [](std::int64_t valid_extent, std::int64_t extent) {
    return valid_extent > 0 ? min_value(valid_extent, extent) : extent;
  };
  FlexRecord record{trial_.tensor,
                    {clamp_extent(parameters.valid_extent.row, tensor.rows()),
                     clamp_extent(parameters.valid_extent.column, tensor.columns())},
                    parameters.tile};
  if (record.valid_extent != MatrixIndex{tensor.rows(), tensor.columns()}) {
    const auto mask = [&] {
      return std::make_shared<PiecedTensor>(masked_tensor(tensor.tensor(), record.valid_extent));
    };
    record.masked = trial_.tensor == cache_.tensor ? cache_.masked.get(record.valid_extent, mask) : mask();
    record.masked->stop_on(parameters.stop);
  }
  record.statistics = record.masked->flex_statistics(parameters.tile, backend);
  analysis.data["actual_scale"] = json_number(flex_scale(trial_.flex_format(), record.statistics.absmax));
  analysis.data["checksum"] = record.statistics.checksum;
  for (const char* key : {"actual_scale", "checksum"})
    analysis.metrics.push_back(make_metric(key, analysis.data[key]));
  return record;
}

void QuantizeStudy::study_tensor(const QuantizeParameters& parameters, Backend& backend,
                                 AnalysisResult& analysis) {
  const auto get_trial = [&](Memo<QuantizeOptions, Trial>& memo, const QuantizeSettings& settings) {
    const QuantizeOptions options = make_options(settings, backend);
    return &memo.get(options, [&] { return run_trial(cache_.tensor, options, backend); });
  };
  trial_ = *get_trial(cache_.trial, parameters.settings);
  const Trial* other = parameters.baseline ? get_trial(cache_.baseline, *parameters.baseline) : nullptr;
  describe_trial(analysis, trial_);
  const FlexRecord record =
      trial_.is_flexpoint() ? record_flexpoint(parameters, backend, analysis) : FlexRecord();
  std::optional<MatrixIndex> element = parameters.element;
  if (parameters.lenient && element &&
      (element->row >= trial_.tensor->rows() || element->column >= trial_.tensor->columns()))
    element.reset();
  if (trial_.report.count == 0 && !element) return;

  const ViewContext view{trial_, backend, analysis, parameters.render_figure};
  if (parameters.view == QuantizeView::steps) return show_steps(view, record, element, parameters.step);
  if (parameters.view == QuantizeView::casts) return show_casts(view);
  if (parameters.view == QuantizeView::causes)
    return show_causes(
        view, cache_.sweep.get(at_own_scale(trial_.options), [&] { return sweep_scale(trial_, backend); }));
  if (parameters.view == QuantizeView::errors) return show_errors(view, other);
  const QuantizeOptions shared{.saturate = trial_.options.saturate,
                               .cast = trial_.options.cast,
                               .has_transposed_blocks = cache_.has_transposed_blocks};
  show_recipes(view, other, cache_.recipes.get(shared, [&] {
    std::vector<QuantizeOptions> all;
    for (const std::string& label : recipe_labels())
      check_stack_blocks(cache_.tensor->tensor(), all.emplace_back(with_recipe(shared, label)));
    return run_trials(cache_.tensor, all, backend);
  }));
}

void QuantizeStudy::study_sequence(const QuantizeParameters& parameters, Backend& backend,
                                   AnalysisResult& analysis) {
  auto& sequence = cache_.sequence;
  if (sequence.empty()) {
    const std::vector<Tensor> tensors = parameters.source.is_sample()
                                            ? sample_sequence(parameters.source.sample)
                                            : sequence_around(cache_.tensor->tensor(), list_weight_values());
    std::int64_t available_size = kResidentSequence;
    for (const Tensor& tensor : tensors) {
      available_size -= min_value(tensor.size(), available_size);
      sequence.push_back(std::make_shared<PiecedTensor>(
          tensor, available_size > 0 ? ChunkLimits() : ChunkLimits{.resident_bytes = 0}));
    }
  }
  std::vector<std::string> names;
  for (const auto& tensor : sequence) {
    tensor->stop_on(parameters.stop);
    tensor->count_progress_in(parameters.progress);
    names.push_back(tensor->tensor().name);
  }
  QuantizeOptions options = with_recipe(parameters.settings.options, parameters.settings.options.recipe);
  const double margin = parameters.settings.scale_shift;
  const std::vector<DelayedStep>& steps =
      cache_.delayed.get({options, margin}, [&] { return run_delayed(sequence, options, margin, backend); });
  const std::int64_t current = std::clamp<std::int64_t>(parameters.step, 0, std::ssize(steps) - 1);
  options.scale = steps[current].expected_scale;
  trial_ = {sequence[current], options, make_quantizer(options, 0), steps[current].report};
  describe_trial(analysis, trial_);
  record_flexpoint(parameters, backend, analysis);
  show_delayed({trial_, backend, analysis, parameters.render_figure}, steps, names, current);
}

AnalysisResult QuantizeStudy::run(const QuantizeParameters& requested, Backend& backend) {
  QuantizeParameters parameters = requested;
  AnalysisResult analysis;
  try {
    const QuantizeOptions options =
        with_recipe(parameters.settings.options, parameters.settings.options.recipe);
    const bool delayed = parameters.view == QuantizeView::delayed;
    const bool is_flexpoint = options.recipe == recipes().front().name;
    const bool substitutes_flexpoint = (delayed || parameters.view == QuantizeView::casts) && !is_flexpoint;
    if (substitutes_flexpoint && !parameters.lenient)
      fail("{} flexpoint only, and the recipe is {}",
           delayed ? "delayed scaling applies to" : "the casts differ for", options.recipe);
    open(parameters.source, backend);
    choose_tensor(parameters, analysis);
    if (substitutes_flexpoint) {
      parameters.settings.options.recipe = recipes().front().name;
      analysis.notes.push_back(
          fmt::format("This view shows flexpoint; the other views use {}.", options.recipe));
    } else if (!is_flexpoint && (options.scale || parameters.settings.scale_shift != 0)) {
      analysis.notes.emplace_back("The scale given is not used: this recipe computes its own.");
    }
    if (delayed) {
      study_sequence(parameters, backend, analysis);
    } else {
      study_tensor(parameters, backend, analysis);
    }
    if (!parameters.source.file.empty())
      analysis.snippets.push_back(command_for(parameters, cache_.tensor->tensor().name, trial_));
  } catch (const Cancelled&) {
    analysis.error = Error("stopped; change any control to start again");
  } catch (const Error& error) {
    analysis.error = error;
  }
  return analysis;
}

AnalysisResult list_tensors(const std::string& file, const OpenOptions& options) {
  AnalysisResult analysis;
  Json& rows = analysis.data["tensors"] = Json::array();
  for (const Tensor& tensor : open_tensors(file, options)) {
    rows.push_back({{"name", tensor.name},
                    {"dtype", tensor.ggml_type ? tensor.ggml_type->name : get_name(tensor.type)},
                    {"shape", tensor.shape},
                    {"notes", tensor.error_message.empty() ? tensor.note : tensor.error_message}});
  }
  analysis.verdict = format_count(std::ssize(rows), "tensor") + ".";
  return analysis;
}

}  // namespace lanescope
