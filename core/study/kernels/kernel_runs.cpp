#include "core/study/kernels/kernel_runs.hpp"

#include "core/base/text.hpp"
#include "core/compute/synthetic_input.hpp"
#include "core/compute/timer.hpp"
#include "core/compute/validate.hpp"
#include "core/scene/bar_pane.hpp"

namespace lanescope {
namespace {

std::int64_t run_size(int power) {
  if (power < kSmallestRun || power > kLargestRun)
    fail("a run takes 2^{} to 2^{} elements, got 2^{}", kSmallestRun, kLargestRun, power);
  return std::int64_t{1} << power;
}

template <class Call>
double time_call(const Call& call) {
  call();
  return bench::measure_seconds(call);
}

/// The ceiling is a plain read of the same buffer, so a small run is compared with the cache that holds it.
void report_run(AnalysisResult& analysis, std::string_view what, double seconds, double bytes,
                const Buffer& input, Backend& backend) {
  const double ceiling =
      static_cast<double>(input.bytes) / time_call([&] { return backend.xor_words(input); });
  const double rate = bytes / seconds;
  analysis.verdict = fmt::format("{} took {:.3g} ms on {}: {:.4g} GB/s, or {:.0f}% of a plain read.", what,
                                 seconds * 1e3, backend.info.device, rate / 1e9, 100 * rate / ceiling);
  analysis.data["run"] = {{"ms", seconds * 1e3}, {"bytes", bytes}, {"bandwidth_share", rate / ceiling}};
  analysis.metrics.insert(
      analysis.metrics.end(),
      {{"Measured time", fmt::format("{:.3g} ms", seconds * 1e3),
        "The median time of the whole call, with its input on the backend."},
       {"Bandwidth", fmt::format("{:.4g} GB/s", rate / 1e9), "The bytes read and written over that time."},
       {"Ceiling", fmt::format("{:.4g} GB/s", ceiling / 1e9),
        "A plain read of the same data, measured just now."}});
}

void compare_block_algorithms(AnalysisResult& analysis, const Matrix& values, Backend& backend) {
  static constexpr Named<BlockAlgorithm> kAlgorithms[] = {
      {"WARP_REDUCTIONS", BlockAlgorithm::warp_reductions},
      {"RAKING", BlockAlgorithm::raking},
      {"RAKING_COMMUTATIVE_ONLY", BlockAlgorithm::raking_commutative}};
  // Each block size has a bar for each algorithm, and then a gap.
  constexpr int kSlots = 4;
  std::vector<std::int64_t> rates;
  for (int threads = 128; threads <= 1024; threads *= 2) {
    for (const Named<BlockAlgorithm>& algorithm : kAlgorithms) {
      const auto run = [&] { return backend.cub_block_sums(values, threads, algorithm.value); };
      if (!run()) return analysis.notes.push_back("Comparing CUB's block algorithms needs a GPU.");
      rates.push_back(std::llround(static_cast<double>(values.data.bytes) / time_call(run) / 1e9));
      analysis.data["block_algorithms"].push_back(
          {{"algorithm", algorithm.name}, {"threads", threads}, {"gb_per_s", rates.back()}});
    }
    rates.push_back(0);
  }
  rates.pop_back();
  auto plot = std::make_shared<BarPane>(rates);
  plot->title = "cub::BlockReduce::Sum, measured";
  plot->column_axis = "GB/s by block size, with one f32 a thread";
  plot->column_label = [](std::int64_t bar) {
    return bar % kSlots == 1 ? std::to_string(128 << bar / kSlots) : "";
  };
  plot->color = [](std::int64_t bar, const Theme&) { return get_categorical_color(bar % kSlots); };
  plot->camera = -1;
  plot->legend = [](const Theme&) {
    Legend legend;
    for (const auto& algorithm : kAlgorithms)
      legend.swatches.push_back(
          {get_categorical_color(std::ssize(legend.swatches)), std::string(algorithm.name)});
    return legend;
  };
  if (!analysis.figure) analysis.figure = std::make_shared<Figure>();
  analysis.figure->add_row(1.6);
  const int pane = analysis.figure->add(plot);
  analysis.figure->inspect = [pane, rates, others = analysis.figure->inspect](const Cell& cell) {
    if (cell.pane != pane) return others(cell);
    const std::int64_t bar = cell.column - (cell.column % kSlots == kSlots - 1 ? 1 : 0);
    return Inspection{fmt::format("{}, {} threads: {} GB/s", kAlgorithms[bar % kSlots].name,
                                  128 << bar / kSlots, rates[bar])};
  };
}

}  // namespace

void time_popcount(AnalysisResult& analysis, int power, Backend& backend) {
  const BitMatrix bits{backend.upload_vector(bench::random_words(run_size(power))), run_size(power) / 4, 128,
                       4};
  report_run(analysis, fmt::format("Counting 2^{} words", power),
             time_call([&] { return backend.sum_bits(bits, 0); }), static_cast<double>(bits.words.bytes),
             bits.words, backend);
}

void time_reduce(AnalysisResult& analysis, const ReduceRequest& request, int power, Backend& backend) {
  if (!backend.can_reduce(request))
    fail("the GPU code has no blocks of {} threads to time; try 32, 100, 128, 256 or 1024", request.threads);
  const Matrix values = bench::Values(backend, {1, run_size(power)}).matrix;
  const double seconds = time_call([&] { return backend.reduce(values, request); });
  report_run(analysis, fmt::format("Reducing 2^{} f32", power), seconds,
             static_cast<double>(values.data.bytes) * (1 + 1.0 / group_size(request)), values.data, backend);
  compare_block_algorithms(analysis, values, backend);
}

void time_divmod(AnalysisResult& analysis, std::uint32_t divisor, int power, Backend& backend) {
  if (divisor == 0) fail("the divisor is zero");
  const auto count = static_cast<std::int32_t>(run_size(power));
  const double fast = time_call([&] { return backend.sum_quotients(FastDivmod(divisor), count, true); });
  const double plain = time_call([&] { return backend.sum_quotients(FastDivmod(divisor), count, false); });
  analysis.verdict =
      fmt::format("2^{} divisions by {} took {:.3g} ms with FastDivmod and {:.3g} ms with / on {}: {:.2g}x.",
                  power, divisor, fast * 1e3, plain * 1e3, backend.info.device, plain / fast);
  analysis.data["run"] = {{"fast_ms", fast * 1e3}, {"plain_ms", plain * 1e3}};
  analysis.metrics.insert(
      analysis.metrics.end(),
      {{"With FastDivmod", fmt::format("{:.3g} ms", fast * 1e3), "Measured: a loop that sums the quotients."},
       {"With /", fmt::format("{:.3g} ms", plain * 1e3),
        "The same loop with a divisor known only at run time. The "
        "compiler may share work between its turns."}});
}

}  // namespace lanescope
