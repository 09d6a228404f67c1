#include <cmath>
#include <ranges>

#include "core/base/containers.hpp"
#include "core/numerics/pieced_tensor.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

template <class Table>
std::string draw_name(const Table& table) {
  return std::string(table[draw(0, std::ssize(table) - 1)].name);
}

QuantizeOptions draw_options(bool flexpoint) {
  return {.recipe = flexpoint ? "flexpoint" : draw_name(recipes()),
          .format = draw_name(flex_formats()),
          .scale = draw<std::optional<float>>({std::nullopt, 1.0F, 1.3e-3F, 1e-6F, 1e-30F, 1e20F}),
          .saturate = draw({true, false}),
          .scale_rounding = draw_name(scale_roundings()),
          .cast = draw(0, 1) == 0 ? "hardware" : draw_name(cast_styles())};
}

/// A tensor quantized one element at a time.
struct Reference {
  Reference(const std::vector<float>& values, std::int64_t columns, const QuantizeOptions& options) {
    for (const float value : values)
      absmax = std::isfinite(value) ? std::max(absmax, std::abs(value)) : absmax;
    quantizer = make_quantizer(options, absmax);
    const auto get_block_index = [&](std::int64_t i) {
      return i / columns / quantizer.block_rows * ceil_div(columns, quantizer.block_columns) +
             i % columns / quantizer.block_columns;
    };
    const std::int64_t size = std::ssize(values);
    maxima.resize(get_block_index(size - 1) + 1);
    for (std::int64_t i = 0; i < size; ++i)
      maxima[get_block_index(i)] = std::max(maxima[get_block_index(i)], quantizer.amax_bits(values[i]));
    for (std::int64_t i = 0; i < size; ++i) {
      const Scale scale = quantizer.scale_for(maxima[get_block_index(i)]);
      scales.push_back(scale.value);
      steps.push_back(quantizer(values[i], scale));
    }
  }

  std::vector<std::uint32_t> codes() const {
    std::vector<std::uint32_t> all;
    const bool integer = quantizer.cast.format.exponent_bits == 0;
    for (const ElementTrace& step : steps) {
      all.push_back(integer ? static_cast<std::uint8_t>(static_cast<int>(step.encoded.value))
                            : step.encoded.code);
    }
    return all;
  }

  ErrorReport report() const {
    ErrorReport sum{.count = std::ssize(steps), .absmax = absmax};
    for (const ElementTrace& step : steps) {
      sum.clipped += step.clipped;
      sum.flushed += step.flushed;
      if (!step.measured()) {
        ++(std::isfinite(step.input) ? sum.nan_output_count : sum.nonfinite);
        continue;
      }
      sum.signal += static_cast<double>(step.input) * step.input;
      sum.noise += static_cast<double>(step.error) * step.error;
      sum.max_abs_error = std::max(sum.max_abs_error, std::abs(step.error));
      ++sum.codes[quantizer.code_bin(step.encoded.code)];
    }
    return sum;
  }

  float absmax = 0;
  Quantizer quantizer;
  std::vector<std::uint32_t> maxima;
  std::vector<float> scales;
  std::vector<ElementTrace> steps;
};

/// Everything in a report that must be exact.
std::vector<std::int64_t> exact_parts(const ErrorReport& report) {
  std::vector<std::int64_t> parts{
      report.count,   report.nonfinite,       report.nan_output_count,      report.clipped,
      report.flushed, to_bits(report.absmax), to_bits(report.max_abs_error)};
  append_range(parts, report.codes);
  return parts;
}

double relative_error(double found, double expected) {
  return found == expected ? 0 : std::abs(found / expected - 1);
}

std::pair<std::int64_t, std::int64_t> draw_shape() {
  const std::int64_t columns = draw({1, 5, 24, 32, 77, 128, 136, 384, 1031});
  return {draw(1, draw({400, 400, 4000, 25'000}) / columns + 1), columns};
}

TEST_P(BackendTest, QuantizesAndReportsAsTheScalarCodeDoes) {
  for_all(500, [&] {
    const auto [rows, columns] = draw_shape();
    std::vector<float> values = draw_floats(rows * columns);
    const Matrix x = upload_floats(values, draw_float_type(), rows, columns);
    const Reference reference(values, columns, draw_options(draw(0, 2) == 0));
    const Quantizer& quantizer = reference.quantizer;
    RC_ASSERT(backend->finite_absmax(x) == reference.absmax);
    const Buffer table = backend->block_maxima(x, quantizer);
    RC_ASSERT_SAME(backend->download_vector<std::uint32_t>(table), reference.maxima);
    const Buffer* maxima = draw(0, 2) == 0 ? &table : nullptr;

    const ErrorReport found = backend->error_report(x, quantizer, maxima);
    const ErrorReport expected = reference.report();
    RC_ASSERT_SAME(exact_parts(found), exact_parts(expected));
    RC_ASSERT(relative_error(found.signal, expected.signal) < 1e-6);
    RC_ASSERT(relative_error(found.noise, expected.noise) < 1e-6);
    RC_ASSERT(backend->error_report(x, quantizer, maxima).noise == found.noise);

    const QuantizedMatrix quantized = backend->quantize(x, quantizer, maxima);
    std::vector<float> dequantized;
    for (const ElementTrace& step : reference.steps) dequantized.push_back(canonical(step.dequantized));
    RC_ASSERT_SAME(download_codes(quantized.codes, quantizer), reference.codes());
    RC_ASSERT_SAME(backend->download_vector<float>(quantized.dequantized), dequantized);
  });
}

TEST_P(BackendTest, CountsOfSixteenBitValuesAnswerAsTheTensorDoes) {
  for_all(150, [&] {
    const auto [rows, columns] = draw_shape();
    std::vector<float> values = draw_floats(rows * columns);
    const Matrix x = upload_floats(values, draw({Scalar::f16, Scalar::bf16}), rows, columns);
    const Tensor tensor = make_tensor("t", x.type == Scalar::f16 ? DType::f16 : DType::bf16, {rows, columns},
                                      backend->download_vector<std::uint16_t>(x.data));
    PiecedTensor chunks(tensor, {.elements = draw({4096, 1 << 20}), .counted_from = 1});
    const std::array references{Reference(values, columns, draw_options(true)),
                                Reference(values, columns, draw_options(false))};
    RC_ASSERT(chunks.finite_absmax(*backend) == references[0].absmax);
    const auto reports =
        chunks.reports(std::array{references[0].quantizer, references[1].quantizer}, *backend);
    for (const auto& [found, reference] : std::views::zip(reports, references)) {
      const ErrorReport expected = reference.report();
      RC_ASSERT_SAME(exact_parts(found), exact_parts(expected));
      RC_ASSERT(relative_error(found.signal, expected.signal) < 1e-6);
      RC_ASSERT(relative_error(found.noise, expected.noise) < 1e-6);
      const Probe probe{
          static_cast<Quantity>(draw(0, std::to_underlying(Quantity::scale))), {}, draw({0.01F, 3.0F})};
      RC_ASSERT_SAME(chunks.histogram(reference.quantizer, probe, *backend),
                     backend->probe_histogram(x, reference.quantizer, nullptr, probe));
    }
  });
}

TEST_P(BackendTest, ProbesAsTheScalarCodeDoes) {
  for_all(200, [&] {
    const auto [rows, columns] = draw_shape();
    std::vector<float> values = draw_floats(rows * columns);
    const Matrix x = upload_floats(values, draw_float_type(), rows, columns);
    const Reference reference(values, columns, draw_options(draw(0, 2) == 0));
    const Probe probe{draw(0, 1) == 0 ? Quantity::error : static_cast<Quantity>(draw(0, 6)),
                      static_cast<Probe::Merge>(draw(0, 2)), draw({1.0F, 0.01F, 448.0F})};
    const SamplingGrid window = draw_window(rows, columns);

    std::vector<std::uint64_t> cells(window.cells());
    std::vector<std::int64_t> histogram(Probe::kBins);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const ElementTrace& step = reference.steps[i];
      if (step.measured()) ++histogram[probe.bin(probe.read(step, reference.scales[i]))];
      const std::int64_t cell = get_cell(window, i / columns, i % columns);
      if (cell >= 0)
        cells[cell] = probe.merged(cells[cell], probe.key(probe.read(step, reference.scales[i])));
    }
    RC_ASSERT_SAME(backend->probe_cells(x, reference.quantizer, nullptr, probe, window), cells);
    RC_ASSERT_SAME(backend->probe_histogram(x, reference.quantizer, nullptr, probe), histogram);
  });
}

TEST_P(BackendTest, MasksAndChecksumsFlexpoint) {
  for_all(200, [&] {
    const std::int64_t size = draw(1, draw({20, 3000, 3000, 3000, 3000, 80'000}));
    std::vector<float> values = draw_floats(size);
    const Matrix x = upload_floats(values, draw_float_type(), 1, size);
    const Reference reference(values, size, draw_options(true));
    FlexRequest request{.tile = draw<std::int64_t>({0, 1, 7, 128, 1000, 1024, 1LL << 40}),
                        .write_codes = draw(0, 3) != 0};
    std::vector<std::uint8_t> mask(size, 1);
    if (draw({true, false})) {
      for (std::int64_t i = 0; i < size; ++i) mask[i] = random_word(size, i) % 3 * 64;
      request.mask = upload(mask);
    }

    std::uint32_t checksum = 0;
    std::uint32_t parity = 0;
    std::uint32_t absmax = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      const float value = mask[i] != 0 ? values[i] : 0;
      absmax = std::max(absmax, magnitude_bits(value));
      parity ^= to_bits(value);
      if (request.tile > 0 && ((i + 1) % request.tile == 0 || i + 1 == size))
        checksum += std::exchange(parity, 0);
    }
    const FlexResult found = backend->float_to_flex(x, reference.quantizer, request);
    RC_ASSERT(found.checksum == checksum);
    RC_ASSERT(to_bits(found.absmax) == to_bits(canonical(from_bits(absmax))));
    RC_ASSERT_SAME(download_codes(found.codes, reference.quantizer),
                   request.write_codes ? reference.codes() : std::vector<std::uint32_t>());
  });
}

TEST_P(BackendTest, ReportsEachKindOfElement) {
  const std::vector<float> values{1, 17, 464, 465, -1e-4F, 0, 0x1p-8F, NAN, -INFINITY};
  const Quantizer quantizer = make_quantizer({.scale = 1}, 0);
  const ErrorReport report = backend->error_report({upload(values), Scalar::f32, 3, 3}, quantizer, nullptr);
  EXPECT_EQ(report.nonfinite, 2);
  EXPECT_EQ(report.clipped, 1);
  EXPECT_EQ(report.flushed, 1);
  EXPECT_EQ(report.subnormal(quantizer), 1);
  EXPECT_EQ(report.absmax, 465);
  EXPECT_EQ(report.max_abs_error, 17);
  EXPECT_NEAR(report.mse(), (1 + 16 * 16 + 17 * 17) / 7.0, 1e-6);
  EXPECT_NEAR(report.sqnr_db(), 28.98, 0.01);
}

}  // namespace
}  // namespace lanescope::testing
