#include "core/checkpoint/verification.hpp"

#include <numeric>
#include <unordered_set>

#include "core/base/containers.hpp"
#include "core/base/parallel.hpp"
#include "core/checkpoint/diagnosis.hpp"
#include "core/checkpoint/scale_checks.hpp"
#include "core/checkpoint/structure_checks.hpp"
#include "core/checkpoint/tensor_names.hpp"
#include "core/io/tensor_views.hpp"
#include "core/numerics/pieced_tensor.hpp"

namespace lanescope {
namespace {

/// GPTQ trades error in a few rows for a smaller error in the layer's output. A weight may be this much lower
/// again if its other rows pass.
constexpr double kCompensationDb = 6;

/// The SQNR if the hundredth of the rows with the most noise had none.
double measure_without_worst_rows(const ComparedWeight& compared, ErrorReport report) {
  const Tensor stored = scale_channels(compared.stored.values, compared.folding.factors);
  const std::int64_t width = stored.columns();
  std::vector<double> noises;
  for (std::int64_t first = 0; first < stored.size(); first += width)
    noises.push_back(
        compare_tensors(select_range(stored, first, {width}), select_range(compared.original, first, {width}))
            .noise);
  std::ranges::sort(noises);
  report.noise = std::accumulate(noises.begin(), noises.end() - std::ssize(noises) / 100, 0.0);
  return report.sqnr_db();
}

struct TensorVerification {
  std::vector<VerificationFinding> findings;
  std::optional<WeightMeasurement> measurement;
};

class TensorVerifier {
 public:
  TensorVerifier(const Checkpoint& checkpoint, const WeightMatcher* matcher, Progress* progress,
                 std::stop_token stop)
      : weights_(checkpoint.weights), matcher_(matcher), progress_(progress), stop_(std::move(stop)) {
    has_scales_ =
        std::ranges::any_of(weights_, [](const Weight& weight) { return weight.encoding != nullptr; });
    if (!matcher) return;
    scaling_.emplace(*matcher);
    for (std::size_t index = 0; index < weights_.size(); ++index) {
      if (const auto norm = scaling_->find_changed_norm(index)) folded_norms_.insert(*norm);
    }
  }

  TensorVerification verify(std::size_t index) const {
    const Weight& weight = weights_[index];
    const Tensor& values = weight.values;
    TensorVerification result;
    const auto add_finding = [&](std::string_view kind, std::string message) {
      result.findings.push_back(
          {matcher_ ? matcher_->get_name(index) : values.name, kind, std::move(message)});
    };
    if (stop_.stop_requested()) throw Cancelled();
    if (weight.role == TensorRole::parameter || is_derived_buffer(values.name)) return result;
    try {
      if (!values.error_message.empty()) fail("{}", values.error_message);
      for (std::string& message : check_scales(weight)) {
        // Where no weight has a scale, the comparison shows whether these were cast without one.
        if (message != kUnscaledWarning || has_scales_ || !matcher_) add_finding("scale", std::move(message));
      }
      if (values.size() == 0) return result;
      // A norm that was smoothed is checked through the weights that it feeds.
      if (matcher_ && !folded_norms_.contains(index) &&
          (weight.role == TensorRole::weight || matcher_->find_original(index))) {
        compare(index, result, add_finding);
      } else if (const std::int64_t count = count_nonfinite(values); count > 0 && result.findings.empty()) {
        add_finding("non-finite", fmt::format("it has {}", format_count(count, "NaN or infinite value")));
      }
      require_current(values);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      add_finding("not-measured", error.what());
    }
    return result;
  }

 private:
  using AddFinding = std::function<void(std::string_view, std::string)>;

  std::int64_t count_nonfinite(const Tensor& values) const {
    const Tensor zeros = computed_tensor(
        {}, values.shape, {}, [](std::int64_t, std::span<float> out) { std::ranges::fill(out, 0); });
    return compare_tensors(zeros, values, stop_, progress_).nonfinite;
  }

  /// The first estimate samples the rows. One that would fail the weight is repeated on all of them.
  double estimate_expected(const ComparedWeight& compared, double sqnr_db) const {
    constexpr std::int64_t kSampledElements = 1 << 14;
    const Weight& weight = compared.stored;
    ChannelFactors factors = compared.folding.factors;
    if (weight.encoding && weight.encoding->column_scales) {
      std::vector<float> scales(weight.values.columns());
      read_floats(*weight.encoding->column_scales, 0, scales);
      factors.columns.resize(scales.size(), 1);
      std::ranges::transform(scales, factors.columns, factors.columns.begin(), std::multiplies());
    }
    const double sampled = estimate_sqnr_db(compared.original, weight.precision, factors, kSampledElements);
    if (sqnr_db >= sampled - kMaxSqnrDeficitDb / 2) return sampled;
    return estimate_sqnr_db(compared.original, weight.precision, factors, weight.values.size());
  }

  void compare(std::size_t index, TensorVerification& result, const AddFinding& add_finding) const {
    const Weight& weight = weights_[index];
    const std::vector<std::int64_t>& shape = weight.values.shape;
    if (const Tensor oriented = matcher_->orient_original(index);
        oriented.shape != shape && oriented.shape.size() >= 2 && transpose_tensor(oriented).shape == shape) {
      return add_finding("transpose", fmt::format("it is transposed: it is {}, and the original is {}",
                                                  format_shape(shape), format_shape(oriented.shape)));
    }
    const ComparedWeight compared{weight, matcher_->align_original(index), scaling_->find_folding(index),
                                  matcher_->get_head_count(index)};
    const ErrorReport report = compare_tensors(scale_channels(weight.values, compared.folding.factors),
                                               compared.original, stop_, progress_);
    require_current(compared.original);
    const bool is_finite_everywhere = report.nan_output_count == 0 && std::isfinite(report.noise);
    const double sqnr_db = is_finite_everywhere ? report.sqnr_db() : NAN;
    if (report.measured() == 0 && report.nan_output_count == 0) fail("no value of the original is finite");
    if (report.noise == 0 && is_finite_everywhere && !weight.is_quantized) return;

    // A bias that follows fitted factors is no more exact than they are.
    constexpr double kFittedBiasSqnrDb = 30;
    const bool is_fitted_bias = is_bias(weight.values.name) && !compared.folding.factors.is_identity();
    const double expected = is_fitted_bias
                                ? kFittedBiasSqnrDb
                                : std::min(estimate_expected(compared, sqnr_db), get_ceiling(compared));
    if (weight.is_quantized) result.measurement = {matcher_->get_name(index), sqnr_db, expected};
    // At 1 to 2 bits, noise is less than the whole margin below what the format gives.
    const double minimum =
        std::max(expected - kMaxSqnrDeficitDb, std::min(expected - kMaxSqnrDeficitDb / 2, 0.5));
    if (sqnr_db >= expected - kMaxSqnrDeficitDb / 2) return;
    const std::optional<Diagnosis> diagnosis = diagnose_weight(compared, minimum);
    if (!diagnosis && (sqnr_db >= minimum || (weight.is_quantized && sqnr_db >= minimum - kCompensationDb &&
                                              measure_without_worst_rows(compared, report) >= minimum)))
      return;

    const std::string symptom =
        is_finite_everywhere
            ? fmt::format("its SQNR is {:.2f} dB, and {} should give about {:.0f} dB", sqnr_db,
                          weight.is_quantized ? "its format" : "an unquantized copy", expected)
            : "it has NaN or infinite values that the original does not";
    if (diagnosis) {
      add_finding(diagnosis->cause, fmt::format("{}; {}, and with that undone it has {:.2f} dB", symptom,
                                                diagnosis->description, diagnosis->sqnr_db));
    } else if (is_finite_everywhere || result.findings.empty()) {
      add_finding(is_finite_everywhere ? "low-sqnr" : "non-finite",
                  symptom + (is_finite_everywhere ? "; no usual cause fits" : ""));
    }
  }

  /// A library may compute in bfloat16, which rounds once more for each factor.
  static double get_ceiling(const ComparedWeight& compared) {
    return compared.folding.factors.is_identity() ? 55 : 48;
  }

  const std::vector<Weight>& weights_;
  const WeightMatcher* matcher_;
  Progress* progress_;
  std::stop_token stop_;
  bool has_scales_ = false;
  std::optional<ChannelScaling> scaling_;
  std::unordered_set<std::size_t> folded_norms_;
};

}  // namespace

VerificationReport verify_weights(const Checkpoint& checkpoint, const WeightMatcher* matcher,
                                  Progress* progress, const std::stop_token& stop) {
  const std::vector<Weight>& weights = checkpoint.weights;
  VerificationReport report{.findings = check_structure(checkpoint)};
  double element_count = 0;
  for (const Weight& weight : weights) {
    if (weight.role == TensorRole::parameter) continue;
    ++report.tensor_count;
    element_count += static_cast<double>(weight.values.size());
    if (weight.is_quantized && weight.values.error_message.empty())
      ++report.weight_counts[weight.values.note.empty() ? std::string(get_name(weight.values.type))
                                                        : weight.values.note];
  }
  if (progress) progress->total_element_count = static_cast<std::int64_t>(std::min(element_count, 0x1p62));
  if (matcher) {
    std::unordered_set<std::string> reported;
    for (const VerificationFinding& finding : report.findings) reported.insert(finding.tensor);
    for (const Weight* weight : matcher->list_missing()) {
      if (reported.contains(weight->values.name)) continue;
      report.findings.push_back(
          {weight->values.name, weight->values.error_message.empty() ? "missing" : "not-measured",
           weight->values.error_message.empty() ? "it is missing: only the original has it"
                                                : "in the original: " + weight->values.error_message});
    }
  }

  const TensorVerifier verifier(checkpoint, matcher, progress, stop);
  std::vector<TensorVerification> results(weights.size());
  parallel_for(std::ssize(weights), 1,
               [&](std::int64_t index, std::int64_t) { results[index] = verifier.verify(index); });
  for (TensorVerification& result : results) {
    append_range(report.findings, result.findings);
    if (result.measurement) report.measurements.push_back(std::move(*result.measurement));
  }
  std::ranges::stable_sort(report.measurements, {}, [](const WeightMeasurement& measurement) {
    return std::isnan(measurement.sqnr_db) ? -HUGE_VAL : measurement.sqnr_db;
  });
  if (report.tensor_count == 0 && report.findings.empty())
    report.findings.push_back({"", "not-measured", "the checkpoint holds no weights"});
  return report;
}

VerificationReport verify_checkpoint(const VerifyParameters& parameters, const std::stop_token& stop) {
  const CheckpointPair pair(parameters.file, parameters.against, parameters.open);
  return verify_weights(pair.stored, pair.matcher ? &*pair.matcher : nullptr, parameters.progress.get(),
                        stop);
}

}  // namespace lanescope
