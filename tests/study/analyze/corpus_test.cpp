#include <fstream>

#include "core/cpu/cpu_backend.hpp"
#include "core/io/process.hpp"
#include "core/study/analyze/analyze_study.hpp"
#include "tests/support/cuda_toolkit.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/temporary_directory.hpp"

namespace lanescope::testing {
namespace {

Json analyze_kernel(const AnalyzeParameters& parameters) {
  const AnalysisResult analysis = AnalyzeStudy().run(parameters, *make_cpu_backend());
  if (analysis.error) throw Error(*analysis.error);
  return analysis.data;
}

AnalyzeParameters make_corpus_parameters(const nlohmann::json& launch) {
  const std::filesystem::path cubin = get_corpus_path(launch["cubin"]);
  const std::filesystem::path source = std::filesystem::path(cubin).replace_extension(".cu");
  return {.file = exists(source) ? source : std::filesystem::path(cubin).replace_extension(".ptx"),
          .kernel = launch["kernel"],
          .grid = launch["grid"].dump(),
          .block = launch["block"].dump(),
          .shared_bytes = launch["shared_bytes"],
          .arguments = launch["arguments"]};
}

TEST(KernelCorpus, EveryLaunchGivesItsExpectedCounts) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  if (!read_process_output({sass::get_cuda_tool("nvcc"), "--version"}).contains("V13.0.88"))
    GTEST_SKIP() << "the expected offsets are those of nvcc 13.0.88";
  const std::vector<nlohmann::json> launches = golden("kernels/launches");
  const std::vector<nlohmann::json> expectations = golden("kernels/expected");
  for (std::size_t index = 0; index < launches.size(); ++index) {
    const std::string name = launches[index]["name"];
    // tests/bench/analyze.py runs the large ones.
    if (name.ends_with("_4096")) continue;
    SCOPED_TRACE(name);
    const Json data = analyze_kernel(make_corpus_parameters(launches[index]));
    std::map<int, Json> accesses;
    for (const Json& access : data["instructions"]) accesses[access["offset"]] = access;
    for (const nlohmann::json& expected : expectations[index]["instructions"]) {
      for (const char* key : {"wavefronts", "sectors"}) {
        if (!expected.contains(key)) continue;
        EXPECT_EQ(accesses.at(expected["offset"])[key].dump(), expected[key].dump()) << expected;
      }
    }
    EXPECT_EQ(std::ranges::count_if(accesses,
                                    [](const auto& entry) { return entry.second["data_dependent"] == true; }),
              name == "lookup_table" ? 1 : 0);
    EXPECT_EQ(data["races"].size(), name == "reverse_racy" ? 1 : 0);
    EXPECT_TRUE(data["hazards"].empty());
    EXPECT_EQ(data["sampled"], false);
  }
}

TEST(KernelCorpus, OtherArchitecturesGiveTheSameTotals) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  if (!read_process_output({sass::get_cuda_tool("nvcc"), "--list-gpu-code"}).contains("sm_120"))
    GTEST_SKIP() << "this nvcc lacks sm_120";
  for (const nlohmann::json& launch : golden("kernels/launches")) {
    if (launch["name"] != "permute_nchw" && launch["name"] != "stencil_halo") continue;
    AnalyzeParameters parameters = make_corpus_parameters(launch);
    const Json expected = analyze_kernel(parameters);
    for (const char* architecture : {"sm_80", "sm_120"}) {
      parameters.compile.architecture = architecture;
      const Json data = analyze_kernel(parameters);
      EXPECT_EQ(data["architecture"], architecture);
      for (const char* key : {"wavefronts", "sectors"})
        EXPECT_EQ(data[key], expected[key]) << launch["name"] << architecture;
    }
  }
}

TEST(KernelFixes, TheCodeOfEachFixGivesItsCountsOnceCompiled) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  const TemporaryDirectory temporary;
  const auto analyze_with = [&](const std::string& helper, const std::string& function) {
    temporary.write("index.cuh", helper + "#define INDEX " + function + "\n");
    return analyze_kernel({.file = temporary.path("k.cu"), .grid = "3", .block = "32,32"});
  };
  temporary.write("k.cu", R"(#include "index.cuh"
__global__ void transpose(float* data) {
  __shared__ float tile[2048];
  tile[INDEX(threadIdx.y * 32 + threadIdx.x)] = data[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  data[threadIdx.y * 32 + threadIdx.x] = tile[INDEX(threadIdx.x * 32 + threadIdx.y)];
})");
  const Json before = analyze_with("", "");
  ASSERT_EQ(before["fixes"].size(), 2);
  EXPECT_EQ(before["fixes"][0]["description"], "Pad each row of 32 elements by 1, to 33, in tile");
  for (const Json& fix : before["fixes"]) {
    const Json after = analyze_with(fix["code"], fix["kind"] == "padding" ? "pad_index" : "swizzle_index");
    EXPECT_EQ(after["wavefronts"], fix["wavefronts_after"]);
    EXPECT_EQ(after["conflict_free"], true);
  }
}

}  // namespace
}  // namespace lanescope::testing
