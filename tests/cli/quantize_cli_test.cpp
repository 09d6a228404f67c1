#include "core/cpu/cpu_backend.hpp"
#include "core/study/workspace_file.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

using nlohmann::json;

TEST(QuantizeCli, ReportsAndWritesCodesAndValues) {
  const TemporaryDirectory temporary;
  const std::string file = temporary.write_npy<float>("x.npy", DType::f32, {2, 1, 2}, {1, -17, 1000, 1e-9F});
  const json report =
      run_cli({"quantize", file, "--scale", "1", "--tile", "2", "--json", "--codes", temporary.path("c.npy"),
               "--dequantized", temporary.path("d.npy"), "--svg", temporary.path("p.svg")})
          .json();
  for (const char* key : {"mse", "sqnr_db", "actual_scale", "checksum"})
    EXPECT_TRUE(report.at(key).is_number()) << key;
  EXPECT_EQ(json({report["count"], report["max_abs_error"], report["clipped"], report["flushed"],
                  report["nonfinite"]}),
            json({4, 552, 1, 1, 0}));
  const Tensor codes = open_tensors(temporary.path("c.npy")).at(0);
  EXPECT_EQ(codes.type, DType::u8);
  EXPECT_THAT(codes.shape, ElementsAre(2, 1, 2));
  EXPECT_THAT(get_float_values(codes), ElementsAre(0x38, 0xD8, 0x7E, 0));
  EXPECT_THAT(get_float_values(open_tensors(temporary.path("d.npy")).at(0)), ElementsAre(1, -16, 448, 0));
  EXPECT_THAT(temporary.read("p.svg"), HasSubstr("clipped"));
  run_cli({"quantize", file, "--format", "f16", "--codes", temporary.path("c.npy")});
  EXPECT_EQ(open_tensors(temporary.path("c.npy")).at(0).type, DType::u16);
}

TEST(QuantizeCli, ReadsPastedNumbersAndRawFilesAndPrintsSteps) {
  EXPECT_THAT(run_cli({"quantize", "-", "--scale", "1", "--element", "0,1"}, "[3, 17.5]").out,
              HasSubstr("17.5 lies between 16 and 18"));
  const TemporaryDirectory temporary;
  const std::string raw = temporary.write("x.bin", "head" + to_bytes<float>({1, 2, 3, 4}));
  EXPECT_EQ(
      run_cli({"tensors", raw, "--raw-type", "f32", "--raw-shape", "2x2", "--raw-offset", "4", "--json"})
          .json()["tensors"][0]["shape"],
      json({2, 2}));
}

TEST(QuantizeCli, BadInputExitsWithTheCause) {
  for (const auto& [option, cause] :
       std::map<std::string, std::string>{{"--scale=0", "positive"},
                                          {"--scale=nan", "positive"},
                                          {"--recipe=fp5", "mxfp4"},
                                          {"--recipe=nvfp4:ceil", "not a recipe"},
                                          {"--format=e3m3", "e4m3"},
                                          {"--tile=0", "at least 1"},
                                          {"--element=0,2", "no element"},
                                          {"--tensor=w", "no tensor 'w'"},
                                          {"--view=delayed", "needs a sequence"},
                                          {"--scale-shift=1e9", "finite"}}) {
    const CliResult result = run_cli({"quantize", "-", option}, "1 2");
    EXPECT_EQ(result.status, 2) << option;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST(ScanCli, RanksWorstFirstAndKeepsNamesAsText) {
  const TemporaryDirectory temporary;
  const std::string file = temporary.write(
      "m.safetensors", make_safetensors({{"exact", "F32", {2}, to_bytes<float>({0, 0})},
                                         {"=1+2,\"<b>\"", "F32", {2}, to_bytes<float>({1, 0.3F})},
                                         {"empty", "F32", {0}, ""},
                                         {"odd", "C64", {1}, "12345678"}}));
  const json scan = run_cli({"scan", "--recipe", "fp8-row", "--recipe", "mxfp4:even", file, "--json", "--csv",
                             temporary.path("s.csv")})
                        .json();
  ASSERT_EQ(scan["tensors"].size(), 4U);
  EXPECT_EQ(scan["tensors"][0]["recipe"], "mxfp4:even");
  EXPECT_EQ(scan["tensors"][3]["sqnr_db"], "inf");
  EXPECT_EQ(scan["skipped"].size(), 2U);
  EXPECT_THAT(temporary.read("s.csv"), HasSubstr("\n\"'=1+2,\"\"<b>\"\"\",2,mxfp4:even,"));
  run_cli({"quantize", file, "--tensor", "=1+2,\"<b>\"", "--svg", temporary.path("p.svg")});
  EXPECT_THAT(temporary.read("p.svg"), HasSubstr("&lt;b&gt;"));
}

TEST(ScanCli, ComparesWithTheOriginalAndFlagsScales) {
  const TemporaryDirectory temporary;
  const std::string ones(2, 0x38);
  const std::string original =
      temporary.write("o", make_safetensors({{"a.weight", "F32", {2}, to_bytes<float>({2, 3})}}));
  const std::string stored =
      temporary.write("q", make_safetensors({{"a.weight", "F8_E4M3", {2}, ones},
                                             {"a.weight_scale", "F32", {}, to_bytes<float>({2})},
                                             {"b.weight", "F8_E4M3", {1, 2}, ones}}));
  const json scan = run_cli({"scan", stored, "--against", original, "--json"}).json();
  ASSERT_EQ(scan["tensors"].size(), 1U);
  EXPECT_EQ(scan["tensors"][0]["mse"], 0.5);
  EXPECT_EQ(scan["flagged"][0]["name"], "b.weight");
  EXPECT_EQ(run_cli({"quantize", stored, "--tensor", "a.weight", "--json"}).json()["absmax"], 2);
  EXPECT_EQ(run_cli({"quantize", stored, "--tensor", "a.weight", "--stored", "--json"}).json()["absmax"], 1);
}

TEST(VerifyCli, PassesOrFailsByItsStatus) {
  const std::string samples = source_directory() / "tests/data/checkpoints/";
  const CliResult passed = run_cli(
      {"verify", samples + "gptq-v2", "--against", samples + "gptq-v2.original.safetensors", "--json"});
  EXPECT_EQ(passed.status, 0);
  EXPECT_EQ(passed.json()["findings"], json::array());
  const CliResult failed = run_cli({"verify", samples + "fault-inf-input-scale"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("input_global_scale' is inf"));
  EXPECT_EQ(run_cli({"verify", samples + "none"}).status, 2);
  // Without its config, the only weight is not decoded.
  const TemporaryDirectory temporary;
  std::filesystem::copy(samples + "gptq-v2/model.safetensors", temporary.path("m"));
  EXPECT_EQ(run_cli({"scan", temporary.path("m")}).status, 1);
  EXPECT_EQ(run_cli({"scan", temporary.path("m"), "--axis", "diagonal"}).status, 2);
}

TEST(QuantizeCli, OldCastsNameTheirTritonVersions) {
  const auto report =
      run_cli({"quantize", "-", "--scale", "1", "--view", "casts", "--json"}, "1.0626 1").json();
  EXPECT_THAT(report["verdict"].get<std::string>(), HasSubstr("sm89 (Triton 3.8 and earlier) on 1"));
  EXPECT_THAT(run_cli({"quantize", "-", "--format", "e5m2", "--cast", "sm89"}, "1 2").out,
              HasSubstr("that of Triton 3.3 and earlier"));
}

TEST(QuantizeCli, ANanOutputIsNotExact) {
  EXPECT_THAT(
      run_cli({"quantize", "-", "--scale", "1", "--no-saturate", "--cast", "ml_dtypes"}, "500 1").out,
      ::testing::StartsWith("flexpoint:e4m3 turns finite elements into NaN. 1 finite element is lost"));
}

TEST(QuantizeCli, AWorkspaceAndItsCopiedCommandGiveTheSameReport) {
  const TemporaryDirectory temporary;
  temporary.write("x.csv", "1.3,2.7\n-30,400\n");
  const std::string path =
      temporary.write("w.lanescope", R"({"lanescope_workspace": 1, "view": "quantize", "quantize":
      {"file": "x.csv", "choice": {"recipe": "mxfp4", "scale": 2},
       "baseline": {"format": "e5m2", "scale": 0.001, "scale_shift": 1, "cast": "sm80"}}})");
  EXPECT_THAT(run_cli({"workspace", path}).out, HasSubstr("The scale given is not used"));
  const AnalysisResult analysis =
      study_view(load_workspace(path), WorkspaceView::quantize, *make_cpu_backend());
  EXPECT_EQ(run_shell(analysis.snippets.back().text + " --json").json()["baseline"],
            nlohmann::json::parse(analysis.data["baseline"].dump()));
}

}  // namespace
}  // namespace lanescope::testing
