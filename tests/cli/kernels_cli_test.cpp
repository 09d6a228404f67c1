#include <numeric>

#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

using nlohmann::json;

TEST(ReduceCli, GivesOneResultForEachGroup) {
  const TemporaryDirectory temporary;
  std::vector<std::int32_t> values(70);
  std::ranges::iota(values, -3);
  const std::string file = temporary.write_npy("x.npy", DType::i32, {70}, values);
  const auto results = [&](const char* op, const char* scope) {
    return run_cli({"reduce", file, "--op", op, "--scope", scope, "--threads", "50", "--json"})
        .json()["results"];
  };
  EXPECT_EQ(results("max", "warp"), json({28, 60, 66}));
  EXPECT_EQ(results("min", "block"), json({-3, 47}));
  EXPECT_EQ(results("sum", "device"), json({2205}));
  EXPECT_THAT(run_cli({"reduce", file, "--scope", "warp", "--steps", "--group", "2"}).out,
              HasSubstr("123 127 131"));
  EXPECT_EQ(run_cli({"reduce", temporary.write_npy<float>("n.npy", DType::f32, {2}, {1, NAN}), "--json"})
                .json()["results"],
            json({"nan"}));
  EXPECT_THAT(run_cli({"reduce", temporary.write_npy<float>("e.npy", DType::f32, {0}, {})}).err,
              HasSubstr("empty"));
}

TEST(DivmodCli, GivesTheTrueQuotientAndMarksAWrongTrick) {
  const json right = run_cli({"divmod", "100", "7", "--json"}).json();
  EXPECT_EQ(json({right["quotient"], right["remainder"], right["multiplier"], right["shift"]}),
            json({14, 2, 2454267027U, 2}));
  const json wrong = run_cli({"divmod", "3435973841", "7", "--json"}).json();
  EXPECT_EQ(json({wrong["quotient"], wrong["fast_quotient"], wrong["fast_is_right"]}),
            json({490853405, 490853406, false}));
  EXPECT_THAT(run_cli({"divmod", "0x64", "7", "--steps"}).out, HasSubstr("clz(6) = 29"));
  EXPECT_THAT(run_cli({"divmod", "1", "0"}).err, HasSubstr("zero"));
  EXPECT_EQ(run_cli({"divmod", "1.5", "3"}).status, 2);
}

TEST(PopcountCli, PrintsItsSteps) {
  const TemporaryDirectory temporary;
  const std::string file =
      temporary.write_npy<std::uint32_t>("bits.npy", DType::u32, {2, 1}, {0xF0000011, 0x3});
  EXPECT_THAT(run_cli({"popcount", file, "--columns", "8", "--steps"}).out,
              HasSubstr("00000012 00000001 00000000 00000000"));
}

TEST(ReduceCli, ChunksGiveTheResultsOfTheWholeTensor) {
  const TemporaryDirectory temporary;
  constexpr std::int64_t kCount = (1 << 22) + 1500;
  std::vector<std::int8_t> values(kCount, 3);
  values.back() = -128;
  const std::string path = temporary.write_npy("x.npy", DType::i8, {kCount}, values);
  EXPECT_EQ(run_cli({"reduce", path, "--json"}).json()["results"][0], 3 * kCount - 131);
  const auto sums =
      run_cli({"reduce", path, "--scope", "block", "--threads", "1000", "--json"}).json()["results"];
  EXPECT_EQ(std::count(sums.begin(), sums.end(), 3000), kCount / 1000);
  EXPECT_EQ(sums.back(), 3 * (kCount % 1000) - 131);
}

}  // namespace
}  // namespace lanescope::testing
