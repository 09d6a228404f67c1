#include "core/numerics/delayed.hpp"

#include <algorithm>
#include <cmath>

#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kMaxSteps = 4096;

/// The name with each run of digits replaced by `replace(run)`.
template <class Replace>
std::string with_numbers(std::string_view name, Replace replace) {
  constexpr std::string_view kDigits = "0123456789";
  std::string text;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    text += digits > 0 ? replace(name.substr(0, digits)) : std::string(1, name[0]);
    name.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return text;
}

std::string make_name_pattern(std::string_view name) {
  return with_numbers(name, [](std::string_view) { return std::string("0"); });
}

std::vector<Tensor> make_slices(const Tensor& tensor) {
  if (tensor.shape[0] > kMaxSteps)
    fail("a sequence has up to {} steps, and this has {}", format_integer(kMaxSteps),
         format_integer(tensor.shape[0]));
  std::vector<Tensor> slices;
  for (std::int64_t i = 0; i < tensor.shape[0]; ++i) {
    slices.emplace_back(slice_tensor(tensor, i)).name = fmt::format("{}[{}]", tensor.name, i);
  }
  return slices;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const auto padded = [](std::string_view digits) { return fmt::format("{:0>20}", digits); };
  return with_numbers(a, padded) < with_numbers(b, padded);
}

std::vector<Tensor> sequence_around(const Tensor& chosen, const std::vector<Tensor>& all) {
  const auto those = [&](const auto& belongs) {
    std::vector<Tensor> found;
    for (const Tensor& tensor : all) {
      if (tensor.error_message.empty() && tensor.size() > 0 && belongs(tensor)) found.push_back(tensor);
    }
    std::ranges::stable_sort(found, natural_less, &Tensor::name);
    return found;
  };
  const std::string pattern = make_name_pattern(chosen.name);
  std::vector<Tensor> sequence =
      those([&](const Tensor& other) { return make_name_pattern(other.name) == pattern; });
  if (sequence.size() < 2 && chosen.shape.size() > 2) sequence = make_slices(chosen);
  if (sequence.size() < 2) sequence = those([&](const Tensor& other) { return other.shape == chosen.shape; });
  if (sequence.size() < 2 && chosen.shape.size() == 2) sequence = make_slices(chosen);
  if (sequence.size() < 2 || chosen.size() == 0)
    fail(
        "delayed scaling needs a sequence: tensors named alike but for a number, or one with a first "
        "dimension");
  return sequence;
}

std::vector<Tensor> sample_sequence(Sample sample) {
  constexpr int kSteps = 24;
  constexpr int kJump = 14;
  std::vector<Tensor> sequence;
  const bool nonfinite = sample.nonfinite;
  for (int step = 0; step < kSteps; ++step, ++sample.seed) {
    sample.spread = std::exp2(static_cast<float>(step) / 16) * (step == kJump ? 4.0F : 1.0F);
    sample.nonfinite = nonfinite && step == kJump;
    sequence.push_back(sample_tensor(sample));
    sequence.back().name += fmt::format(" {}", step);
  }
  return sequence;
}

std::vector<DelayedStep> run_delayed(std::span<const std::shared_ptr<PiecedTensor>> sequence,
                                     QuantizeOptions options, double margin, Backend& backend) {
  std::vector<DelayedStep> steps;
  for (const auto& tensor : sequence) {
    const float recorded = steps.empty()
                               ? make_quantizer(options, tensor->finite_absmax(backend)).tensor_scale
                               : steps.back().finite_scale;
    options.scale = static_cast<float>(recorded * std::exp2(margin));
    const Trial trial = run_trial(tensor, options, backend);
    const float finite_scale = flex_scale(trial.flex_format(), trial.report.absmax);
    steps.push_back({*options.scale,
                     trial.report.nonfinite > 0 ? flex_scale(trial.flex_format(), NAN) : finite_scale,
                     finite_scale, trial.report});
  }
  return steps;
}

}  // namespace lanescope
