#include <numeric>

#include "core/cpu/cpu_backend.hpp"
#include "core/study/quantize/scan.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

/// Files written by other programs, which are not ours to distribute. The expected contents are as numpy,
/// torch and safetensors read them.
class SampleFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* supplied = std::getenv("LANESCOPE_SAMPLE_FILES");
    directory = supplied ? supplied : source_directory() / "../shared/files";
    if (!exists(directory))
      GTEST_SKIP() << "no sample files at " << directory << "; set LANESCOPE_SAMPLE_FILES";
  }

  /// The MSE of each tensor against its original.
  std::map<std::string, double> errors(const std::string& file, const std::string& original) const {
    const auto backend = make_cpu_backend();
    const AnalysisResult analysis =
        scan_checkpoint({.file = directory / file, .against = directory / original},
                        [&](double) -> Backend& { return *backend; });
    std::map<std::string, double> found;
    for (const Json& row : analysis.data["tensors"]) found[row["name"]] = row["mse"];
    return found;
  }

  std::filesystem::path directory;
};

TEST_F(SampleFiles, GiveTheirStatedContents) {
  struct Expected {
    std::string file;
    std::string tensor;
    std::string type_and_shape;
    std::vector<float> first;
    std::optional<double> sum;
  };
  const std::string burn = "burn_multi_layer.safetensors";
  for (const Expected& expected : std::vector<Expected>{
           {"npyz_c-order.npy", "", "i64 2x3x4", {1, 1, 1, 1, 2, 2, 2, 2}},
           {"npyz_plain.npy", "", "f64 4", {1, 3.5, -6, 2.3F}},
           {"npyz_compressed.npz", "ints", "i64 4", {1, 2, 3, 4}},
           {"npyz_compressed.npz", "floats", "f64 2x1", {1, 2}},
           {"npyz_uncompressed.npz", "ints", "i64 4", {1, 2, 3, 4}},
           {"npyz_uncompressed.npz", "floats", "f64 2x1", {1, 2}},
           {"candle_test.npy", "", "i64 10", {0, 1, 2, 3, 4, 5, 6, 7}},
           {"candle_test.pt", "test", "i64 2x4", {1, 2, 3, 4, 5, 6}, 36},
           {"candle_jfk-codes.safetensors", "codes", "i64 1x2x828", {865, 62, 408, 408, 475, 1022}, 960640},
           {burn, "norm1.num_batches_tracked", "i64 scalar", {1}},
           {burn, "conv1.bias", "f32 4", {0.131916F}, 0.3774467},
           {burn, "conv1.weight", "f32 4x3x3x3", {0.0991625F, -0.0849433F}, 0.4520491},
           {burn, "fc1.bias", "f32 16", {-0.0169329F}, -0.1121849},
           {burn, "fc1.weight", "f32 16x256", {0.0592634F, -0.0414738F}, -3.818261},
           {burn, "norm1.bias", "f32 4", {0, 0, 0, 0}},
           {burn, "norm1.running_mean", "f32 4", {0.0168771F}, 0.07533731},
           {burn, "norm1.running_var", "f32 4", {0.900881F}, 3.610843},
           {burn, "norm1.weight", "f32 4", {1, 1, 1, 1}},
           {"burn_bfloat16.pt", "tensor", "bf16 3", {1.5, -2.5, 3.5}},
           {"burn_special_values.pt", "tensor", "f32 5", {NAN, INFINITY, -INFINITY, 0, 1}},
           {"burn_extreme_values.pt", "tensor", "f32 4", {1e-30F, 1e30F, -1e-30F, -1e30F}},
           {"burn_scalar.pt", "tensor", "f32 scalar", {42}},
           {"burn_empty.pt", "tensor", "f32 0", {}},
           {"made_bf16.npy", "", "bf16 4", {0, 1, 2, 3}},
           {"made_e5m2.npy", "", "e5m2 3", {1.5, -2, 57344}},
           {"routing-ids-u8.npy", "", "u8 300x2x8", {}},
           {"routing-ids-padded.npy", "", "i64 100x2", {}}}) {
    SCOPED_TRACE(expected.file + " " + expected.tensor);
    const Tensor tensor = find_tensor(open_tensors(directory / expected.file), expected.tensor);
    EXPECT_EQ(fmt::format("{} {}", get_name(tensor.type), format_shape(tensor.shape)),
              expected.type_and_shape);
    const std::vector<float> values = get_float_values(tensor);
    for (std::size_t i = 0; i < expected.first.size(); ++i) {
      const float value = expected.first[i];
      EXPECT_THAT(values.at(i), ::testing::NanSensitiveFloatNear(
                                    value, std::isfinite(value) ? std::abs(value) * 1e-5F : 0));
    }
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    EXPECT_TRUE(!expected.sum || std::abs(sum / *expected.sum - 1) < 1e-6) << sum;
  }
}

TEST_F(SampleFiles, QuantizedCheckpointsMatchTheirOriginals) {
  for (const char* file : {"sharded-fp8", "sharded-fp8/model.safetensors.index.json"}) {
    const auto sharded = errors(file, "sharded-original.safetensors");
    EXPECT_NEAR(sharded.at("layers.0.weight"), 2.792701e-07, 1e-13);
    EXPECT_NEAR(sharded.at("layers.1.weight"), 2.789480e-07, 1e-13);
  }
  const auto low = errors("made_lowprec.safetensors", "made_lowprec.safetensors");
  EXPECT_NEAR(low.at("fp8.weight"), 3.192947e-07, 1e-13);
  EXPECT_NEAR(low.at("mxfp4.weight"), 5.456691e-06, 1e-12);
  EXPECT_NEAR(low.at("nvfp4.weight"), 3.670060e-06, 1e-12);
}

TEST_F(SampleFiles, ThreeAreRefusedByName) {
  EXPECT_THAT(capture_error_message([&] { open_tensors(directory / "npyz_structured.npy"); }),
              HasSubstr("structured arrays"));
  EXPECT_THAT(capture_error_message([&] { open_tensors(directory / "burn_legacy_with_offsets.pt"); }),
              HasSubstr("legacy format"));
  for (const Tensor& tensor : open_tensors(directory / "made_small.gguf")) {
    EXPECT_THAT(tensor.shape, ElementsAre(2, 64));
    EXPECT_NEAR(get_float_values(tensor)[64], 1.0 / 127, 0.002) << tensor.name;
  }
}

}  // namespace
}  // namespace lanescope::testing
