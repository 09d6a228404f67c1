#include "core/sass/compiler.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/cuda_toolkit.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

CliResult analyze_transpose(const std::string& file, const std::string& kernel,
                            const std::string& options = "") {
  return run_shell(
      fmt::format("lanescope-cli analyze '{}' --kernel {} --grid 32,24 --block 32x8 --arg ptr --arg ptr "
                  "--arg i32:1000 --arg i32:750 {}",
                  file, kernel, options));
}

TEST(AnalyzeCli, ReportsTheWorstLineWithItsFixAndFailsOnAConflict) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  const std::string source = get_corpus_path("classic.cu");
  const CliResult plain = analyze_transpose(source, "transpose_plain", "--fail-on-conflict");
  EXPECT_EQ(plain.status, 1) << plain.err;
  EXPECT_THAT(plain.out, HasSubstr("774,000 wavefronts (ideal: 48,000), worst at classic.cu:18"));
  EXPECT_THAT(plain.out, HasSubstr("return index + index / 32 * 1;"));
  EXPECT_EQ(analyze_transpose(source, "padded", "--fail-on-conflict --fail-on-hazard").status, 0);
  EXPECT_THAT(analyze_transpose(source, "transpose_plain", "--svg -").out, HasSubstr("32 wavefronts"));
  EXPECT_THAT(analyze_transpose(source, "transpose").err,
              HasSubstr("there are 4 kernels; choose one with --kernel"));
  EXPECT_THAT(analyze_transpose(source, "transpose_plain", "--measure --backend cpu").err, HasSubstr("GPU"));

  const CliResult racy = run_cli({"analyze", source, "--kernel=reverse_racy", "--grid=4", "--block=256",
                                  "--arg=ptr", "--fail-on-hazard", "--json"});
  EXPECT_EQ(racy.status, 1);
  EXPECT_EQ(racy.json()["races"][0]["lines"], nlohmann::json({182, 183}));
}

TEST(AnalyzeCli, OpensAnObjectFileATritonCacheEntryAndACapture) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  if (!sass::find_cuda_file("cuobjdump")) GTEST_SKIP() << "cuobjdump is not installed";
  const TemporaryDirectory temporary;
  std::filesystem::copy(sass::compile_cuda(get_corpus_path("classic.cu"), {}), temporary.path("k.cubin"));
  const std::filesystem::path fatbinary = sass::get_cuda_tool("nvcc").replace_filename("fatbinary");
  ASSERT_EQ(run_shell(fmt::format("cd '{}' && '{}' --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin",
                                  temporary.path(""), fatbinary.string()))
                .status,
            0);
  EXPECT_EQ(analyze_transpose(temporary.path("k.fatbin"), "transpose_plain", "--json").json()["wavefronts"],
            774000);
  EXPECT_THAT(analyze_transpose(temporary.path("k.fatbin"), "transpose_plain", "--arch 80").err,
              HasSubstr("no code for sm_80, only for sm_90"));

  temporary.write("k.json", R"({"num_warps": 8, "shared": 1024})");
  const auto reduction =
      run_cli({"analyze", temporary.path(""), "--kernel=reduce_strided", "--grid=1", "--block=256", "--json"})
          .json();
  EXPECT_EQ(reduction["shared_bytes"], 1024);
  EXPECT_TRUE(reduction["hazards"].empty());

  const auto make_line = [](std::string_view kernel) {
    return fmt::format(
        R"({{"lanescope_capture":1,"kernel":"{}","occurrence":0,"cubins":["k.cubin"],"grid":[32,24,1],"block":[32,8,1],"cluster":[1,1,1],)"
        R"("shared_bytes":0,"arguments":"00000010007f000000000020007f0000e8030000ee020000"}})"
        "\n",
        kernel);
  };
  temporary.write("launches.jsonl", make_line("transpose_padded") + make_line("transpose_plain"));
  const auto capture = run_cli({"analyze", temporary.path(""), "--json"}).json();
  EXPECT_EQ(capture["kernel"], "transpose_plain");
  EXPECT_EQ(capture["launches"][0]["wavefronts"], 48000);
  EXPECT_EQ(run_cli({"analyze", temporary.path(""), "--launch=0", "--fail-on-conflict"}).status, 0);
  EXPECT_THAT(run_cli({"analyze", temporary.path(""), "--svg", temporary.path("k.cubin")}).err,
              HasSubstr("input"));
  temporary.write("launches.jsonl", make_line("k") + R"({"lanescope_capture":2})");
  EXPECT_THAT(run_cli({"analyze", temporary.path("")}).err,
              HasSubstr("line 2 of launches.jsonl: its format is version 2"));
}

TEST(AnalyzeCli, NoFlagOrPathReachesAShell) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  const TemporaryDirectory temporary;
  const std::string source = temporary.write("k.cu", "__global__ void k() { undeclared(); }");
  for (const std::string flags :
       {"-ccbin /bin/true", "-Xcompiler=-wrapper,true", "-DA=$(true)", "-DA=`true`", "-I a;true", "--run"}) {
    const CliResult result = run_cli({"analyze", source, "--nvcc-flags=" + flags});
    EXPECT_THAT(result.err, ::testing::AnyOf(HasSubstr("to a shell"), HasSubstr("NVCC_APPEND_FLAGS")))
        << flags;
  }
  EXPECT_THAT(run_cli({"analyze", temporary.write("$(true).cu", "")}).err, HasSubstr("to a shell"));
  EXPECT_THAT(run_cli({"analyze", source, "--nvcc-flags=-I . -DA=1 -std=c++17"}).err,
              HasSubstr("undeclared"));
}

TEST(CaptureCli, SaysWhenNothingWasRecordedAndKeepsAnEarlierCapture) {
  const TemporaryDirectory temporary;
  const CliResult result = run_cli(
      {"capture", "--json", "--output", temporary.path("new"), "--", "sh", "-c", "echo text; exit 3"});
  if (result.err.contains("liblanescope-capture.so is not in")) GTEST_SKIP() << "this build has no recorder";
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.json()["exit_status"], 3);
  EXPECT_THAT(result.json()["verdict"].get<std::string>(), HasSubstr("No launch was recorded"));
  temporary.write("new/launches.jsonl", "");
  EXPECT_THAT(run_cli({"capture", "--output", temporary.path("new"), "--", "true"}).err,
              HasSubstr("is not empty"));
}

}  // namespace
}  // namespace lanescope::testing
