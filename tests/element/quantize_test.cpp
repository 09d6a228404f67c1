#include <cmath>

#include "core/element/probe.hpp"
#include "core/element/reduce_op.hpp"
#include "core/numerics/recipe.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

ElementTrace at_scale_1(QuantizeOptions options, float x) {
  options.scale = 1;
  const Quantizer quantizer = make_quantizer(options, 0);
  return quantizer(x, quantizer.scale_for(0));
}

TEST(Flexpoint, XorsignOperationsAndClip) {
  EXPECT_EQ(max_nan_xorsign_abs(-3, -2), 3);
  EXPECT_EQ(max_nan_xorsign_abs(3, -2), -3);
  EXPECT_EQ(min_nan_xorsign_abs(-3, 2), -2);
  EXPECT_EQ(min_nan_xorsign_abs(-INFINITY, -2), 2);
  EXPECT_TRUE(std::isnan(max_nan_xorsign_abs(INFINITY, NAN)));
  EXPECT_TRUE(std::isnan(min_nan_xorsign_abs(NAN, 0)));
  EXPECT_EQ(clip(-NAN, 448), 448);
  EXPECT_EQ(clip(-INFINITY, 448), -448);
}

TEST(Flexpoint, Constants) {
  std::vector<std::uint32_t> reciprocals;
  for (const FlexFormat& format : flex_formats()) reciprocals.push_back(to_bits(format.rcp_max_finite));
  EXPECT_THAT(reciprocals, ElementsAre(0x3B124925, 0x37924925, 0x3B888889, 0x3F124925, 0x37802008));
  EXPECT_EQ(flex_scale(flex_formats()[0], 0), 1e-30F);
  EXPECT_EQ(flex_scale(flex_formats()[0], NAN), INFINITY);
  EXPECT_EQ(flex_to_float(flex_formats()[0], 0xFE, 0.5F), -224);
}

TEST(Flexpoint, OtherImplementationsCasts) {
  EXPECT_EQ(at_scale_1({}, 1.0625001F).dequantized, 1.125F);
  EXPECT_EQ(at_scale_1({.cast = "sm89"}, 1.0625001F).dequantized, 1);
  EXPECT_EQ(at_scale_1({.format = "e5m2"}, 9).dequantized, 8);
  EXPECT_EQ(at_scale_1({.format = "e5m2", .cast = "sm80"}, 9).dequantized, 10);
  EXPECT_TRUE(std::isnan(at_scale_1({.saturate = false, .cast = "ml_dtypes"}, 465).dequantized));
}

TEST(Flexpoint, ClippingStartsWhereRoundingPassesTheLimit) {
  EXPECT_FALSE(at_scale_1({}, 464).clipped);
  EXPECT_TRUE(at_scale_1({}, std::nextafter(464.0F, 500.0F)).clipped);
  EXPECT_TRUE(at_scale_1({.format = "e5m2"}, -61440).clipped);
  EXPECT_TRUE(at_scale_1({.format = "f16"}, 65504).clipped);
  EXPECT_FALSE(at_scale_1({.format = "f16", .saturate = false}, 65519).clipped);
  for_all(500, [] {
    const float absmax = from_bits(draw(1, kInfinityBits - 1));
    const Quantizer quantizer =
        make_quantizer({.format = std::string(flex_formats()[draw(0, 4)].name)}, absmax);
    RC_ASSERT_FALSE(quantizer(absmax, quantizer.scale_for(0)).clipped);
  });
}

TEST(Recipes, ZerosGiveZerosAndOnlyMxPropagatesNanToTheBlock) {
  for (const Recipe& recipe : recipes()) {
    const Quantizer quantizer = make_quantizer({.recipe = std::string(recipe.name)}, 0);
    EXPECT_EQ(quantizer(0, quantizer.scale_for(0)).dequantized, 0) << recipe.name;
    EXPECT_EQ(quantizer(0, quantizer.scale_for(quantizer.amax_bits(NAN))).measured(), !quantizer.is_mx())
        << recipe.name;
  }
}

TEST(Recipes, StorageAndRefusals) {
  EXPECT_EQ(bits_per_element({.recipe = "MXFP4"}, 8, 64), 4.25);
  EXPECT_EQ(bits_per_element({.recipe = "nvfp4"}, 2, 16), 5.5);
  EXPECT_EQ(bits_per_element({.format = "f16"}, 4, 8), 17);
  EXPECT_THAT(capture_error_message([] { make_quantizer({.recipe = "fp5"}, 1); }), HasSubstr("mxfp4"));
  for (const float scale : {0.0F, -1.0F, NAN, INFINITY, 1e-40F}) {
    EXPECT_THAT(capture_error_message([&] { make_quantizer({.scale = scale}, 1); }), HasSubstr("scale"));
  }
}

TEST(Probe, TheMostAlarmingElementWinsACell) {
  const Probe probe{Quantity::dequantized};
  const auto get_key = [&](float x) { return probe.key(probe.read(at_scale_1({}, x), 1)); };
  std::uint64_t cell = 0;
  for (const auto& [x, mark] : {std::pair{-2.0F, Mark::none},
                                {500.0F, Mark::clipped},
                                {INFINITY, Mark::infinite},
                                {NAN, Mark::nan}}) {
    cell = probe.merged(get_key(1), probe.merged(cell, get_key(x)));
    EXPECT_EQ(Peak{cell}.mark(), mark);
  }
  EXPECT_EQ(Peak::of(-2, Mark::none).value(), -2);
}

TEST(Combine, EdgesOfEachOperation) {
  constexpr int kMinimum = std::numeric_limits<int>::min();
  EXPECT_EQ(Combine<ReduceOp::sum>{}(std::numeric_limits<int>::max(), 1), kMinimum);
  EXPECT_EQ(Combine<ReduceOp::absmax>{}(5, kMinimum), kMinimum);
  EXPECT_TRUE(std::isnan(Combine<ReduceOp::absmax>{}(NAN, 1.0F)));
  EXPECT_TRUE(std::isnan(Combine<ReduceOp::absmax>{}(1.0F, NAN)));
  EXPECT_EQ(Combine<ReduceOp::max>{}(1.0F, NAN), 1);
  EXPECT_EQ(Combine<ReduceOp::min>{}(2, -3), -3);
}

}  // namespace
}  // namespace lanescope::testing
