#include "core/cpu/cpu_backend.hpp"
#include "core/study/banks/banks_study.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

/// The report, or its error under the key "error".
Json analyse_source(const BanksParameters& parameters) {
  const AnalysisResult analysis = study_banks(parameters, *make_cpu_backend());
  return analysis.error ? Json{{"error", analysis.error->what()}} : analysis.data;
}

TEST(BanksSource, AnAccessUsesThreadIdxAndTheNamesOfTheText) {
  BanksParameters parameters{
      .text = "template <int kPad> __global__ void transpose() {\n  __shared__ float tile[32][32 + kPad];\n}",
      .definitions = {"kPad=0"},
      .accesses = {"st.b32=tile[threadIdx.y][threadIdx.x]", "ld.b32=tile[threadIdx.x][threadIdx.y]"}};
  Json report = analyse_source(parameters);
  EXPECT_EQ(report["layout"], "(32,32):(32,1)") << report;
  EXPECT_EQ(report["dtype"], "f32");
  EXPECT_EQ(report["accesses"][0]["wavefronts"], 1);
  EXPECT_EQ(report["accesses"][1]["wavefronts"], 32);
  parameters.replacement = "(32,32):(33,1)";
  EXPECT_EQ(analyse_source(parameters)["conflict_free"], true);
  parameters.replacement.clear();
  parameters.definitions = {"kPad=1"};
  EXPECT_EQ(analyse_source(parameters)["conflict_free"], true);
  parameters.accesses = {"ld.b32=threadIdx.x * stride"};
  EXPECT_THAT(analyse_source(parameters).value("error", ""), HasSubstr("--define stride=VALUE"));
  parameters.definitions.emplace_back("stride=2");
  EXPECT_EQ(analyse_source(parameters)["accesses"][0]["wavefronts"], 2);
}

TEST(BanksSource, APrintedPointerGivesTheAlignment) {
  const auto is_possible = [](const char* address) {
    Json report = analyse_source(
        {.text = fmt::format("smem_ptr[16b]({}) o (_32,_64):(_64,_1)", address), .accesses = {"ld.b128"}});
    return report["accesses"][0].value("possible", true);
  };
  EXPECT_TRUE(is_possible("0x7f0000000410"));
  EXPECT_FALSE(is_possible("0x7f0000000408"));
}

TEST(BanksSource, EveryLoadAndStoreOfAModuleIsAnalysed) {
  Json report = analyse_source(
      {.text =
           R"(#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:80"} {
  tt.func public @transpose(%x: tensor<32x32xf32, #rows>) {
    %0 = ttg.local_alloc %x : (tensor<32x32xf32, #rows>) -> !ttg.memdesc<32x32xf32, #shared, #smem>
    // %2 = ttg.local_load %0 : !ttg.memdesc<32x32xf32, #shared, #smem> -> tensor<32x32xf32, #rows>
    %1 = ttg.local_load %0 : !ttg.memdesc<32x32xf32, #shared, #smem> -> tensor<32x32xf32, #columns>
    tt.return
  }
})",
       .module_accesses = true});
  ASSERT_EQ(report["accesses"].size(), 2) << report;
  EXPECT_EQ(report["accesses"][0]["line"], 7);
  EXPECT_EQ(report["accesses"][0]["wavefronts"], 1);
  EXPECT_EQ(report["accesses"][1]["line"], 9);
  EXPECT_EQ(report["accesses"][1]["wavefronts"], 32);
}

TEST(BanksSource, AnOperationThatIsNotReadIsAnError) {
  const Json report =
      analyse_source({.text = "%1 = ttg.local_load %0 : !tile -> !registers", .module_accesses = true});
  EXPECT_THAT(report.value("error", ""), HasSubstr("the local_load on line 1"));
}

}  // namespace
}  // namespace lanescope::testing
