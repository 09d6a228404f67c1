#include "core/cpu/cpu_backend.hpp"
#include "core/study/layout/layout_study.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

using nlohmann::json;

TEST(LayoutCli, PrintsTheKeysThatScriptsUse) {
  const json result = run_cli({"layout", "Sw<1,0,1> o 0 o (3,2):(1,4)", "--offsets", "--json"}).json();
  EXPECT_EQ(result["layout"], "Sw<1,0,1> o 0 o (3,2):(1,4)");
  EXPECT_EQ(result["size"], 6);
  EXPECT_EQ(result["extent"], 8);
  EXPECT_EQ(result["cpp_cosize"], 7);
  EXPECT_EQ(result["offsets"], json({0, 1, 3, 4, 5, 7}));
}

TEST(LayoutCli, ReadsStandardInputAndPrintsATable) {
  EXPECT_THAT(run_cli({"layout", "-", "--offsets"}, "sA: (_2,_3):(_3,_1)\r\n").out,
              HasSubstr("0 1 2\n3 4 5\n"));
}

TEST(LayoutCli, GivesTritonBasesAndThreadOwners) {
  const std::string blocked =
      "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], order = [1, 0]}>";
  const json triton = run_cli({"layout", blocked, "--shape", "16x8", "--json"}).json();
  EXPECT_EQ(triton["bases"]["register"], json::parse("[[0,1],[8,0]]"));
  EXPECT_EQ(triton["bases"]["warp"], json::array());
  EXPECT_EQ(run_cli({"layout", "SM80_16x8x16_F32F16F16F32_TN", "--at", "9,5", "--json"}).json()["holders"],
            json::parse(R"([{"thread":6,"value":3}])"));
  EXPECT_THAT(run_cli({"layout", "SM90_64x64x16_F32F16F16_SS", "--at", "(37,21)"}).out,
              HasSubstr("thread 86, value 9"));
}

TEST(LayoutCli, OffersBothReadingsOfASwizzle) {
  const std::string text = "S<3,4,3> o 0 o (8,64):(64,1)";
  EXPECT_THAT(run_cli({"layout", text}).out, HasSubstr("acting on element offsets"));
  EXPECT_EQ(run_cli({"layout", text, "--on-bytes", "--dtype", "half", "--json"}).json()["layout"],
            "Sw<3,3,3> o 0 o (8,64):(64,1)");
}

TEST(LayoutCli, BadInputExitsWithTwoAndPointsAtTheCause) {
  const CliResult unclosed = run_cli({"layout", "(4,8):(8,1", "--json"});
  EXPECT_EQ(unclosed.status, 2);
  EXPECT_EQ(unclosed.out, "");
  EXPECT_THAT(unclosed.err, HasSubstr("not closed\n  (4,8):(8,1\n        ^\n"));
  EXPECT_THAT(run_cli({"layout", "(?,2):(2,1)"}).err, HasSubstr("--unknown"));
  EXPECT_EQ(run_cli({"layout", "--unknown", "5", "(?,2):(2,1)", "--json"}).json()["size"], 10);
  EXPECT_EQ(run_cli({"layout", "A = complement(4:1, 0)\nB = 8:1"}).status, 2);
  EXPECT_EQ(run_cli({"layout", "8:1", "--no-such-option"}).status, 2);
  EXPECT_EQ(run_cli({"layout", "8:1", "--dtype", "f17"}).status, 2);
  EXPECT_EQ(run_cli({"layout", "(1048576,1048576)", "--offsets"}).status, 2);
}

TEST(LayoutCli, NeverFallsBackFromCuda) {
  const CliResult result = run_shell("CUDA_VISIBLE_DEVICES= lanescope-cli layout 8:1 --backend cuda");
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.out, "");
}

TEST(LayoutCli, RunsTheCommandThatAStudyOffers) {
  const LayoutParameters parameters{.text = "# it's $(exit 3) `x`\nA = (4,?):(1,4)",
                                    .unknowns = {6},
                                    .swizzle = {{1, 0, -2}},
                                    .other = "A"};
  const AnalysisResult analysis = study_layout(parameters, *make_cpu_backend());
  EXPECT_THAT(run_shell(analysis.snippets.back().text).out, HasSubstr(to_text(analysis).substr(0, 200)));
}

}  // namespace
}  // namespace lanescope::testing
