#include "core/numerics/causes.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

struct Quantized {
  std::vector<std::uint8_t> codes;
  std::vector<float> values;
};

Quantized quantized(const Trial& trial, Backend& backend) {
  Quantized all;
  trial.tensor->quantize({&trial.quantizer, 1}, backend, [&](std::int64_t first, const auto& results) {
    EXPECT_EQ(first, std::ssize(all.values));
    std::ranges::copy(backend.download_vector<std::uint8_t>(results[0].codes), std::back_inserter(all.codes));
    std::ranges::copy(backend.download_vector<float>(results[0].dequantized), std::back_inserter(all.values));
  });
  return all;
}

TEST_P(BackendTest, ResultsAreIndependentOfChunking) {
  for_all(150, [&] {
    const std::int64_t rows = draw({1, 3, 129, 300});
    const std::int64_t columns = draw({1, 5, 130, rows > 3 ? 260 : 1500});
    const Tensor tensor = make_tensor("t", DType::f32, {rows, columns}, draw_floats(rows * columns));
    const std::vector<std::string> labels = recipe_labels();
    const QuantizeOptions options = with_recipe(
        {}, draw(0, 1) == 0 ? labels[draw(0, std::ssize(labels) - 1)] : draw({"fp8-128x128", "fp8-row"}));
    const ChunkLimits limits{128 * draw({1, 2, 5, 150}), draw({0, 3000, 1 << 20})};
    const Trial whole = run_trial(std::make_shared<PiecedTensor>(tensor), options, *backend);
    const Trial cut = run_trial(std::make_shared<PiecedTensor>(tensor, limits), options, *backend);

    const auto counts = [](const ErrorReport& r) {
      return std::vector{r.count, r.nonfinite, r.nan_output_count, r.clipped, r.flushed};
    };
    RC_ASSERT(counts(cut.report) == counts(whole.report));
    RC_ASSERT(cut.report.codes == whole.report.codes);
    // The GPU adds each eight squares in float32.
    RC_ASSERT(cut.report.noise == whole.report.noise ||
              std::abs(cut.report.noise / whole.report.noise - 1) < 1e-6);
    const Quantized expected = quantized(whole, *backend);
    const Quantized found = quantized(cut, *backend);
    RC_ASSERT_SAME(found.codes, expected.codes);
    RC_ASSERT_SAME(found.values, expected.values);

    const Probe probe{Quantity::error, draw({Probe::Merge::peak, Probe::Merge::energy}), 0.1F};
    const SamplingGrid window = draw_window(rows, columns);
    RC_ASSERT_SAME(cut.tensor->cells(cut.quantizer, probe, window, *backend),
                   whole.tensor->cells(whole.quantizer, probe, window, *backend));
    RC_ASSERT_SAME(cut.tensor->histogram(cut.quantizer, probe, *backend),
                   whole.tensor->histogram(whole.quantizer, probe, *backend));
    const std::int64_t tile = draw({1, 7, 128, 1000, 1 << 30});
    const FlexStatistics statistics = cut.tensor->flex_statistics(tile, *backend);
    RC_ASSERT(statistics.checksum == whole.tensor->flex_statistics(tile, *backend).checksum);
    RC_ASSERT(to_bits(statistics.absmax) == to_bits(whole.tensor->flex_statistics(tile, *backend).absmax));

    const std::int64_t index = draw(0, rows * columns - 1);
    for (const Trial* trial : {&whole, &cut})
      RC_ASSERT(to_bits(canonical(trial->trace(index / columns, index % columns).step.dequantized)) ==
                to_bits(expected.values[index]));
  });
}

TEST_P(BackendTest, TheWorstElementsAreThoseOfAFullSort) {
  for_all(30, [&] {
    const std::int64_t rows = draw({1, 70, 200});
    const std::int64_t columns = draw({1, 65, rows > 1 ? 100 : 5000});
    const std::vector<float> input = draw_floats(rows * columns);
    const Trial trial =
        run_trial(std::make_shared<PiecedTensor>(make_tensor("t", DType::f32, {rows, columns}, input)),
                  with_recipe({}, draw({"flexpoint", "mxfp4"})), *backend);
    const std::vector<float> output = quantized(trial, *backend).values;
    std::vector<float> expected;
    for (std::size_t i = 0; i < input.size(); ++i) {
      if (is_finite(input[i]) && !is_nan(output[i]) && output[i] != input[i])
        expected.push_back(std::abs(output[i] - input[i]));
    }
    std::ranges::sort(expected, std::greater());
    expected.resize(std::min<std::size_t>(expected.size(), 8));
    std::vector<float> found;
    for (const MatrixIndex position : worst_elements(trial, 8, *backend))
      found.push_back(std::abs(trial.trace(position.row, position.column).step.error));
    RC_ASSERT_SAME(found, expected);
  });
}

}  // namespace
}  // namespace lanescope::testing
