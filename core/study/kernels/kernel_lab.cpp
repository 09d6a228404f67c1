#include "core/study/kernels/kernel_lab.hpp"

#include "core/base/random.hpp"
#include "core/study/kernels/kernel_runs.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {
namespace {

AnalysisResult run_popcount(const KernelParameters& inputs, Backend& backend) {
  std::vector<std::uint32_t> words;
  for (const long double number : parse_numbers(inputs.words))
    words.push_back(static_cast<std::uint32_t>(to_unsigned(number, UINT32_MAX, "each word")));
  AnalysisResult analysis = study_popcount(words, inputs.step);
  if (inputs.action == KernelAction::time) time_popcount(analysis, inputs.power, backend);
  return analysis;
}

AnalysisResult run_reduce(const KernelParameters& inputs, Backend& backend) {
  const Scalar type = find_by_name(kReduceTypes, inputs.type, "type").value;
  const ReduceOp op = find_by_name(kReduceOps, inputs.op, "operation").value;
  std::vector<Number> values;
  for (const long double number : parse_numbers(inputs.values)) values.push_back(Number::of(type, number));
  const bool is_synthetic = values.empty();
  if (inputs.threads < 1 || inputs.threads > kMaxBlockThreads)
    fail("a block has 1 to {} threads, not {}", kMaxBlockThreads, inputs.threads);
  for (int thread = 0; is_synthetic && thread < inputs.threads; ++thread) {
    const long double tenths = static_cast<long double>(random_word(1, thread) % 199) - 99;
    values.push_back(Number::of(type, Number{type}.is_integer() ? tenths : tenths / 10));
  }
  AnalysisResult analysis = study_reduce(values, op, inputs.warp, inputs.step);
  if (is_synthetic)
    analysis.notes.emplace_back("The values are synthetic; type or paste your own on the left.");
  const int threads = static_cast<int>(values.size());
  if (inputs.action == KernelAction::time)
    time_reduce(analysis, {op, threads == kWarpSize ? ReduceScope::warp : ReduceScope::block, threads},
                inputs.power, backend);
  return analysis;
}

AnalysisResult run_divmod(const KernelParameters& inputs, Backend& backend) {
  const std::uint64_t divisor = parse_unsigned(inputs.divisor, "the divisor");
  AnalysisResult analysis =
      study_divmod(parse_unsigned(inputs.dividend, "the dividend"), divisor, inputs.step);
  if (inputs.action == KernelAction::verify) verify_divmod(analysis, divisor, backend);
  if (inputs.action == KernelAction::time)
    time_divmod(analysis, static_cast<std::uint32_t>(divisor), inputs.power, backend);
  return analysis;
}

}  // namespace

std::string KernelParameters::sample_words() {
  std::vector<std::uint32_t> words(12);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = random_word(2, i) & random_word(3, i);
  return fmt::format("{:#010x}", fmt::join(words, " "));
}

std::span<const Named<KernelStudy>> kernels() {
  static constexpr Named<KernelStudy> kKernels[] = {
      {"reduce", run_reduce}, {"popcount", run_popcount}, {"divmod", run_divmod}};
  return kKernels;
}

AnalysisResult study_kernel(const KernelParameters& parameters, Backend& backend) {
  return find_by_name(kernels(), parameters.kernel, "kernel").value(parameters, backend);
}

}  // namespace lanescope
