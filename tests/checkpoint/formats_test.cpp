#include "core/checkpoint/verification.hpp"
#include "core/numerics/trial.hpp"
#include "core/study/quantize/quantize_study.hpp"
#include "tests/checkpoint/support.hpp"

namespace lanescope::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Key;
using ::testing::Pair;

/// Each with its SQNR against its original, as its own library decodes it.
constexpr Named<double> kSampleCheckpoints[] = {{"bnb-int8", 39.61},
                                                {"comfy-mxfp8", 31.32},
                                                {"comfy-nvfp4", 20.68},
                                                {"ct-fp8-block96", 31.56},
                                                {"ct-mxfp6a16", 29.92},
                                                {"ct-w8a8-asym", 38.34},
                                                {"deepseek-v4-fp4", 17.98},
                                                {"modelopt-nvfp4-awq", 18.39},
                                                {"torchao-fp8", 32.12},
                                                {"awq-gemm", 17.26},
                                                {"bnb-fp4", 16.12},
                                                {"bnb-nf4", 19.65},
                                                {"bnb-nf4-double", 19.44},
                                                {"ct-w3a16", 9.36},
                                                {"ct-w4a16", 16.34},
                                                {"ct-w4a16-asym", 16.78},
                                                {"ct-w4a16-gidx", 15.97},
                                                {"ct-w4a8", 15.46},
                                                {"ct-w8a16", 39.92},
                                                {"gguf-iq4_nl", 20.78},
                                                {"gguf-q4_0", 19.65},
                                                {"gguf-q4_k", 21.45},
                                                {"gguf-q5_0", 25.15},
                                                {"gguf-q5_k", 27.19},
                                                {"gguf-q6_k", 33.06},
                                                {"gguf-q8_0", 43.39},
                                                {"gptq-8bit", 40.94},
                                                {"gptq-actorder", 17.10},
                                                {"gptq-asym", 16.71},
                                                {"gptq-sym", 14.68},
                                                {"gptq-v2", 16.92},
                                                {"mlx-affine4", 18.83},
                                                {"torchao-fp8-pickle", 32.14},
                                                {"torchao-int4", 20.60},
                                                {"torchao-int8", 39.92},
                                                {"torchao-mxfp4", 17.52},
                                                {"torchao-nvfp4", 20.88}};

TEST(CheckpointFormats, DecodeAsTheirLibrariesDoAndPassVerification) {
  for (const auto& [name, sqnr_db] : kSampleCheckpoints) {
    SCOPED_TRACE(name);
    const std::string stem = get_sample_path(std::string(name));
    const std::string file = name.starts_with("gguf") ? stem + ".gguf" : stem;
    EXPECT_THAT(scan_sqnr({.file = file, .against = stem + ".expected.safetensors"}),
                ElementsAre(Pair(::testing::EndsWith(".weight"), ::testing::Gt(110))));
    EXPECT_THAT(scan_sqnr({.file = file, .against = stem + ".original.safetensors"}),
                ElementsAre(Pair(::testing::_, DoubleNear(sqnr_db, 0.006))));
    const VerificationReport report = verify_checkpoint({file, stem + ".original.safetensors"});
    EXPECT_TRUE(report.findings.empty()) << report.findings.front().message;
    EXPECT_NEAR(report.measurements.at(0).expected_sqnr_db, sqnr_db, 3.5);
  }
}

TEST(CheckpointFormats, EveryGgufTypeEqualsGgufPyInAnyRange) {
  const std::vector<Tensor> tensors = open_tensors(get_sample_path("types.gguf"));
  const std::vector<Tensor> expected = open_tensors(get_sample_path("types.expected.safetensors"));
  ASSERT_EQ(tensors.size(), 26);
  for (const Tensor& tensor : tensors)
    EXPECT_EQ(get_float_values(tensor), get_float_values(find_tensor(expected, tensor.name))) << tensor.name;
  for_all(200, [&] {
    const Tensor& tensor = tensors[draw(0, std::ssize(tensors) - 1)];
    const std::int64_t first = draw(0, tensor.size() - 1);
    std::vector<float> values(draw(1, tensor.size() - first));
    read_floats(tensor, first, values);
    RC_ASSERT(std::equal(values.begin(), values.end(), get_float_values(tensor).begin() + first));
  });
}

TEST(CheckpointFormats, StackedExpertsAreComparedOneByOneWithTheirTransposedOriginals) {
  const std::string stem = get_sample_path("gptoss-hf");
  EXPECT_THAT(scan_sqnr({.file = stem, .against = stem + ".expected.safetensors"}),
              ElementsAre(Pair("model.layers.0.mlp.experts.down_proj[0]", HUGE_VAL),
                          Pair("model.layers.0.mlp.experts.down_proj[1]", HUGE_VAL)));
  const AnalysisResult expert = QuantizeStudy().run(
      {.source = {stem}, .tensor = "model.layers.0.mlp.experts.down_proj[1]"}, *make_cpu_backend());
  EXPECT_EQ(expert.data["shape"], Json({64, 64}));
}

TEST(CheckpointFormats, SmoothQuantIsFoldedBack) {
  const std::string stem = get_sample_path("smoothquant-w8a8");
  const auto found = scan_sqnr({.file = stem, .against = stem + ".original.safetensors"});
  const auto expected = nlohmann::json::parse(std::ifstream(stem + ".expected.json"));
  for (const auto& item : expected["sqnr_db_with_norm_ratio_folded_back"].items())
    EXPECT_NEAR(found.at(item.key()), item.value(), 0.006);
  EXPECT_TRUE(verify_checkpoint({stem, stem + ".original.safetensors"}).findings.empty());
}

TEST(CheckpointFormats, Gpt2BlocksRunAlongTheInputWithOrWithoutItsConfig) {
  const TemporaryDirectory temporary;
  const std::string stem = get_sample_path("gpt2-conv1d");
  std::filesystem::copy(stem + "/model.safetensors", temporary.path("alone"));
  const auto expected = nlohmann::json::parse(std::ifstream(stem + ".expected.json"));
  const QuantizeOptions recipe = with_recipe({}, "int8-row");
  for (const std::string& file : {stem, temporary.path("alone")}) {
    const auto found = scan_sqnr({.file = file, .recipes = {recipe}});
    EXPECT_EQ(found.size(), 6);
    for (const auto& item : expected["int8_per_output_channel_sqnr_db"].items()) {
      EXPECT_NEAR(found.at(item.key()), item.value(), 0.006);
      const AnalysisResult one = QuantizeStudy().run(
          {.source = {file}, .tensor = item.key(), .settings = {recipe}}, *make_cpu_backend());
      EXPECT_NEAR(one.data["sqnr_db"], found.at(item.key()), 1e-6);
    }
  }
  EXPECT_NEAR(
      scan_sqnr({.file = stem, .recipes = {recipe}, .axis = BlockAxis::last}).at("h.0.mlp.c_fc.weight"),
      36.53, 0.006);
}

TEST(CheckpointFormats, OnlyWeightsAreRankedByDefault) {
  const TemporaryDirectory temporary;
  const std::string file = write_model(temporary, "m",
                                       {make_random_stored("fc.weight", {4, 8}),
                                        make_random_stored("fc.bias", {4}),
                                        make_random_stored("q_norm.weight", {2, 4}),
                                        make_random_stored("h.0.attn.bias", {1, 1, 2, 2}),
                                        make_random_stored("gone.weight_scale", {2, 2}),
                                        {"position_ids", "I32", {1, 2}, to_bytes<std::int32_t>({0, 1})},
                                        {"other.qweight", "I32", {1, 2}, to_bytes<std::int32_t>({0, 1})},
                                        make_random_stored("other.scales", {2, 2})});
  EXPECT_THAT(scan_sqnr({file}), ElementsAre(Key("fc.weight")));
  EXPECT_THAT(scan_sqnr({.file = file, .includes_all = true}),
              ElementsAre(Key("fc.bias"), Key("fc.weight"), Key("h.0.attn.bias"), Key("position_ids"),
                          Key("q_norm.weight")));
  // An unchanged matrix does not stand in for the weight that was not decoded.
  EXPECT_TRUE(run_scan({.file = file,
                        .against = write_model(temporary, "o", {make_random_stored("fc.weight", {4, 8})})})
                  .has_failed_check);
}

TEST(CheckpointFormats, AConvolutionHasARowForEachOutputChannel) {
  const TemporaryDirectory temporary;
  const std::vector<float> values = make_random_values(72, 1);
  const auto found = scan_sqnr({.file = write_model(temporary, "m",
                                                    {make_stored("conv.weight", {4, 2, 3, 3}, values),
                                                     make_stored("fc.weight", {4, 18}, values)}),
                                .recipes = {with_recipe({}, "int8-row")}});
  EXPECT_EQ(found.at("conv.weight"), found.at("fc.weight"));
}

TEST(CheckpointFormats, NoOriginalIsUsedTwice) {
  const TemporaryDirectory temporary;
  const std::string original = write_model(temporary, "o", {make_random_stored("q.weight", {2, 4})});
  const StoredTensor other{"k.weight", "F8_E4M3", {2, 4}, std::string(8, 0x38)};
  EXPECT_THAT(
      scan_sqnr({.file = write_model(temporary, "a", {{"q.weight", "F8_E4M3", {2, 4}, other.bytes}, other}),
                 .against = original}),
      ElementsAre(Key("q.weight")));
  EXPECT_THAT(scan_sqnr({.file = write_model(temporary, "b", {other, make_random_stored("k.bias", {2})}),
                         .against = original}),
              ElementsAre(Key("k.weight")));
}

}  // namespace
}  // namespace lanescope::testing
