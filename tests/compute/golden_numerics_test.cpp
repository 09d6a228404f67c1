#include "tests/compute/backend_suite.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

TEST_P(BackendTest, GivesTritonsFlexpointResults) {
  for (const auto& one : golden("flexpoint")) {
    const QuantizeOptions options{
        .format = one["format"], .scale = from_bits(one["expected_scale_bits"]), .saturate = one["saturate"]};
    SCOPED_TRACE(fmt::format("{}, scale {}, saturate {}", options.format, *options.scale, options.saturate));
    const std::vector<float> values = decode_floats(one["input_bits"]);
    const Matrix x{upload(values), Scalar::f32, 1, std::ssize(values)};
    const Quantizer quantizer = make_quantizer(options, 0);
    const FlexResult result = backend->float_to_flex(x, quantizer, {.tile = one["tile"]});
    const auto codes = one["codes"].get<std::vector<std::uint32_t>>();
    EXPECT_EQ(difference(download_codes(result.codes, quantizer), codes), "");
    EXPECT_EQ(difference(download_codes(backend->quantize(x, quantizer, nullptr).codes, quantizer), codes),
              "");
    EXPECT_EQ(result.checksum, static_cast<std::uint32_t>(one["checksum"].get<std::int64_t>()));
    EXPECT_EQ(to_bits(flex_scale(find_by_name(flex_formats(), options.format, "format"), result.absmax)),
              one["actual_scale_bits"]);
  }
}

TEST_P(BackendTest, GivesTorchaosBlockResults) {
  for (const auto& one : golden("blocks")) {
    const QuantizeOptions options{.recipe = one["recipe"],
                                  .scale_rounding = one.value("scale_rounding", "floor")};
    SCOPED_TRACE(options.recipe + ", " + options.scale_rounding);
    const Matrix x{upload(decode_floats(one["input_bits"])), Scalar::f32, one["shape"][0], one["shape"][1]};
    const Quantizer quantizer = make_quantizer(options, backend->finite_absmax(x));

    auto bytes = backend->download_vector<std::uint32_t>(backend->block_maxima(x, quantizer));
    for (std::uint32_t& byte : bytes) byte = quantizer.scale_for(byte).code;
    EXPECT_EQ(difference(bytes, one["scale_bytes"].get<std::vector<std::uint32_t>>()), "");

    const auto found = backend->download_vector<float>(backend->quantize(x, quantizer, nullptr).dequantized);
    const std::vector<float> expected = decode_floats(one["dequantized_bits"]);
    if (quantizer.is_mx()) {
      EXPECT_EQ(difference(found, expected), "");
    } else {
      // NVFP4's q * s * g may be rounded in either order.
      EXPECT_THAT(found, ::testing::Pointwise(::testing::FloatEq(), expected));
    }
  }
}

}  // namespace
}  // namespace lanescope::testing
