#include "core/element/minifloat.hpp"

#include <cmath>

#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

constexpr Minifloat kFormats[] = {kE5m2, kE4m3, kE4m3b8, kE4m3b15, kE5m2b16, kF16,
                                  kE3m2, kE2m3, kE2m1,   kInt8,    kInt4};

float by_definition(Minifloat format, std::uint32_t magnitude) {
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const float fraction =
      std::ldexp(static_cast<float>(magnitude % (1U << format.mantissa_bits)), -format.mantissa_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - format.bias)
                       : std::ldexp(1 + fraction, exponent - format.bias);
}

TEST(Minifloat, LargestValues) {
  std::vector<float> largest;
  for (const Minifloat format : kFormats) largest.push_back(decode(format, format.max_code));
  EXPECT_EQ(largest, (std::vector<float>{57344, 448, 240, 1.75, 57344, 65504, 28, 7.5, 6, 127, 7}));
}

TEST(Minifloat, EveryCodeDecodesByItsDefinitionAndEncodesBack) {
  for (const Minifloat format : kFormats) {
    const Cast cast = saturating_cast(format);
    for (std::uint32_t code = 0; code <= format.max_code; ++code) {
      const float value = by_definition(format, code);
      ASSERT_EQ(to_bits(decode(format, code)), to_bits(value));
      ASSERT_EQ(cast(value).code, code);
      if (code == 0 && format.specials == Specials::sign_nan) continue;
      ASSERT_EQ(to_bits(decode(format, code | format.sign_bit())), to_bits(-value));
      ASSERT_EQ(cast(-value).code, code | format.sign_bit());
    }
  }
}

TEST(Minifloat, MidpointsGoToEvenOrAwayAndTheirNeighboursToTheNearest) {
  for (const Minifloat format : kFormats) {
    for (const std::uint32_t ties_away : {0, 1}) {
      Cast cast = saturating_cast(format);
      cast.ties_away = ties_away;
      for (std::uint32_t code = 0; code < format.max_code; ++code) {
        const float middle = (decode(format, code) + decode(format, code + 1)) / 2;
        ASSERT_EQ(cast(std::nextafter(middle, 0.0F)).code, code);
        ASSERT_EQ(cast(middle).code, code + (ties_away | code % 2));
        ASSERT_EQ(cast(std::nextafter(middle, INFINITY)).code, code + 1);
        ASSERT_EQ(cast(middle).value, decode(format, cast(middle).code));
      }
    }
  }
}

TEST(Minifloat, SpecialCodes) {
  EXPECT_EQ(decode(kE5m2, 0xFC), -INFINITY);
  EXPECT_EQ(decode(kF16, 0x7C00), INFINITY);
  for (const float value :
       {decode(kE5m2, 0x7D), decode(kE5m2, 0xFF), decode(kE4m3, 0x7F), decode(kE4m3, 0xFF),
        decode(kE4m3b8, 0x80), decode(kF16, 0x7C01), decode_e8m0(255)}) {
    EXPECT_TRUE(std::isnan(value));
  }
  EXPECT_EQ(decode(kE4m3b15, 0x7F), 1.875F);
  for (int byte = 0; byte < 255; ++byte) EXPECT_EQ(decode_e8m0(byte), std::ldexp(1.0F, byte - 127));
}

TEST(Minifloat, OverflowAndNan) {
  for (const Minifloat format : kFormats) {
    EXPECT_EQ(saturating_cast(format)(-INFINITY).code, format.max_code | format.sign_bit());
    EXPECT_EQ(saturating_cast(format)(3e38F).code, format.max_code);
  }
  EXPECT_EQ(saturating_cast(kE4m3)(-NAN).code, 0x7F);
  EXPECT_EQ(saturating_cast(kE4m3b8)(NAN).code, 0x80);
  EXPECT_EQ(saturating_cast(kE4m3b8)(-1e-9F).code, 0);
  EXPECT_EQ(overflowing_cast(kE4m3)(464).code, 0x7E);
  EXPECT_EQ(overflowing_cast(kE4m3)(465).code, 0x7F);
  EXPECT_EQ(to_half(65519).bits, 0x7BFF);
  EXPECT_EQ(to_half(65520).bits, 0x7C00);
  EXPECT_EQ(to_half(NAN).bits, 0x7FFF);
}

TEST(Minifloat, Bfloat16RoundsToEvenAndKeepsNan) {
  EXPECT_EQ(to_bfloat16(from_bits(0x3F808000)).bits, 0x3F80);
  EXPECT_EQ(to_bfloat16(from_bits(0x3F818000)).bits, 0x3F82);
  EXPECT_TRUE(std::isnan(to_float(to_bfloat16(from_bits(kInfinityBits + 1)))));
}

}  // namespace
}  // namespace lanescope::testing
