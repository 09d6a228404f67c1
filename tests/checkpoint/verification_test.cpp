#include "core/checkpoint/verification.hpp"

#include "core/io/tensor_views.hpp"
#include "tests/checkpoint/support.hpp"

namespace lanescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;

auto is_finding(const std::string& tensor, std::string_view kind) {
  return AllOf(Field(&VerificationFinding::tensor, HasSubstr(tensor)),
               Field(&VerificationFinding::kind, kind));
}

/// A sample checkpoint that a test damages.
class DamagedSample {
 public:
  explicit DamagedSample(const std::string& name) : path_(get_sample_path(name)) {
    for (const Tensor& tensor : open_tensors(path_))
      tensors_.push_back({tensor.name, std::string(get_name(tensor.type)), tensor.shape,
                          std::string(as_string_view(load_values(tensor)))});
    std::getline(std::ifstream(path_ + "/config.json"), config, '\0');
  }

  std::string config;

  StoredTensor& get_tensor(const std::string& suffix) {
    return *std::ranges::find_if(tensors_,
                                 [&](const StoredTensor& tensor) { return tensor.name.ends_with(suffix); });
  }

  DamagedSample& change_values(const std::string& suffix,
                               const std::function<float(float, std::size_t)>& change) {
    StoredTensor& tensor = get_tensor(suffix);
    std::vector<float> values = get_float_values(find_tensor(open_tensors(path_), tensor.name));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = change(values[i], i);
    tensor = make_stored(tensor.name, tensor.shape, values);
    return *this;
  }

  DamagedSample& change_bytes(const std::string& suffix, const std::function<unsigned(unsigned)>& change) {
    for (char& byte : get_tensor(suffix).bytes)
      byte = static_cast<char>(change(static_cast<unsigned char>(byte)));
    return *this;
  }

  DamagedSample& remove(const std::string& suffix) {
    std::erase_if(tensors_, [&](const StoredTensor& tensor) { return tensor.name.ends_with(suffix); });
    return *this;
  }

  std::vector<VerificationFinding> verify(bool has_original = true) const {
    const TemporaryDirectory temporary;
    return verify_checkpoint({write_model(temporary, "m", tensors_, config),
                              has_original ? path_ + ".original.safetensors" : ""})
        .findings;
  }

 private:
  std::string path_;
  std::vector<StoredTensor> tensors_;
};

TEST(Verification, NamesTheTensorOfEachReportedFault) {
  EXPECT_THAT(DamagedSample("fault-missing-tensor").verify(),
              Contains(is_finding("layers.1.mlp.down_proj.weight", "missing")));
  EXPECT_THAT(DamagedSample("fault-inf-input-scale").verify(), ElementsAre(is_finding("down_proj", "scale")));
  EXPECT_THAT(DamagedSample("fault-fused-global-scale").verify(false),
              ElementsAre(is_finding("experts.1.gate_proj", "fused-scale")));
  DamagedSample sample("fault-missing-input-scale");
  EXPECT_THAT(sample.verify(false), ElementsAre(is_finding("experts.1.gate_proj", "scale")));
  sample.config.clear();
  EXPECT_THAT(sample.verify(false), ElementsAre(is_finding("experts.1.gate_proj", "scale")));
  EXPECT_THAT(sample.remove("2.up_proj.weight").verify(false),
              Contains(is_finding("experts.2.up_proj.weight", "missing")));
}

TEST(Verification, FindsBadScalesAndValuesWithoutAnOriginal) {
  for (const float scale : {NAN, INFINITY, 0.0F, -1.0F}) {
    EXPECT_THAT(DamagedSample("ct-w4a16")
                    .change_values("_scale", [&](float x, std::size_t i) { return i == 5 ? scale : x; })
                    .verify(false),
                ElementsAre(is_finding("down_proj.weight", "scale")));
  }
  EXPECT_THAT(DamagedSample("ct-w4a16").remove("_scale").verify(false),
              ElementsAre(is_finding("down_proj.weight", "not-measured")));
  EXPECT_THAT(DamagedSample("ct-w4a16-asym").remove("_zero_point").verify(false),
              ElementsAre(is_finding("down_proj.weight", "not-measured")));
  DamagedSample codes("ct-fp8-block96");
  codes.get_tensor(".weight").bytes[7] = 0x7F;
  for (const bool has_original : {false, true})
    EXPECT_THAT(codes.verify(has_original), ElementsAre(is_finding("down_proj", "non-finite")));
  EXPECT_THAT(
      DamagedSample("gptq-sym").change_bytes("qzeros", [](unsigned) { return 0x88; }).verify(false),
      ElementsAre(Field(&VerificationFinding::message, HasSubstr("set 'checkpoint_format' to 'gptq_v2'"))));
}

TEST(Verification, NamesTheCauseThatFits) {
  const auto has_cause = [](std::string_view kind) { return ElementsAre(is_finding("proj", kind)); };
  const auto swap_nibbles = [](unsigned byte) { return byte >> 4 | byte << 4; };
  const auto invert = [](float x, std::size_t) { return 1 / x; };
  for (const auto& [name, suffix] : {std::pair{"ct-w4a16", "_packed"},
                                     {"gptq-asym", "qweight"},
                                     {"awq-gemm", "qweight"},
                                     {"bnb-nf4", "proj.weight"},
                                     {"mlx-affine4", ".weight"},
                                     {"comfy-nvfp4", ".weight"},
                                     {"modelopt-nvfp4-awq", ".weight"}})
    EXPECT_THAT(DamagedSample(name).change_bytes(suffix, swap_nibbles).verify(), has_cause("nibble-order"))
        << name;
  for (const auto& [name, suffix] :
       {std::pair{"ct-fp8-block96", "_scale"}, {"modelopt-nvfp4-awq", "_scale_2"}, {"bnb-int8", "SCB"}})
    EXPECT_THAT(DamagedSample(name).change_values(suffix, invert).verify(), has_cause("inverted-scale"))
        << name;
  EXPECT_THAT(
      DamagedSample("ct-w4a16").change_bytes("_packed", [](unsigned byte) { return byte ^ 0x88; }).verify(),
      has_cause("sign-bit"));
  EXPECT_THAT(DamagedSample("ct-w8a8-asym")
                  .change_bytes("_zero_point", [](unsigned byte) { return byte + 1; })
                  .verify(),
              has_cause("zero-point"));
  EXPECT_THAT(
      DamagedSample("bnb-int8").change_values("SCB", [](float x, std::size_t) { return x / 127; }).verify(),
      has_cause("scale-factor"));
  EXPECT_THAT(
      DamagedSample("ct-w4a16").change_bytes("_packed", [](unsigned byte) { return byte * 37; }).verify(),
      has_cause("low-sqnr"));
  // Without their marker, ComfyUI's files read as ModelOpt's.
  EXPECT_THAT(DamagedSample("comfy-mxfp8").remove("comfy_quant").verify(), has_cause("tiled-scales"));
  EXPECT_THAT(DamagedSample("comfy-nvfp4").remove("comfy_quant").verify(), has_cause("tiled-scales"));
  DamagedSample mislabelled("gptq-v2");
  mislabelled.config.replace(mislabelled.config.find("gptq_v2"), 7, "gptq");
  EXPECT_THAT(mislabelled.verify(), has_cause("zero-point"));
}

TEST(Verification, FindsATranspose) {
  const TemporaryDirectory temporary;
  for (const std::int64_t row_count : {8, 16}) {
    const StoredTensor weight = make_random_stored("fc.weight", {row_count, 8});
    const std::string original = write_model(temporary, "o", {weight});
    const std::vector<float> transposed = get_float_values(transpose_tensor(open_tensors(original).at(0)));
    for (const std::vector<std::int64_t>& shape : {weight.shape, {8, row_count}})
      EXPECT_THAT(verify_checkpoint(
                      {write_model(temporary, "m", {make_stored("fc.weight", shape, transposed)}), original})
                      .findings,
                  ElementsAre(is_finding("fc", "transpose")));
  }
}

TEST(Verification, FoldsAwqsScalesAndFindsAWeightThatMissedThem) {
  const TemporaryDirectory temporary;
  const auto write = [&](const char* name, float strength, bool scales_gate, bool scale_row_count) {
    const auto get_factor = [&](int seed, std::size_t channel) {
      return std::exp2(strength * (unit_interval(random_word(seed, channel)) - 0.5F));
    };
    std::vector<float> norm(16, 1);
    std::vector<float> up = make_random_values(512, 1);
    std::vector<float> gate = make_random_values(512, 2);
    std::vector<float> down = make_random_values(512, 3);
    std::vector<float> bias = make_random_values(32, 4);
    for (std::size_t i = 0; i < 16; ++i) norm[i] /= get_factor(5, i);
    for (std::size_t i = 0; i < 32; ++i) bias[i] /= get_factor(6, i);
    for (std::size_t i = 0; i < 512; ++i) {
      up[i] *= get_factor(5, i % 16) / get_factor(6, i / 16);
      gate[i] *= scales_gate ? get_factor(5, i % 16) : 1;
      down[i] *= scale_row_count ? get_factor(6, i % 32) : 1;
    }
    return write_model(
        temporary, name,
        {make_stored("l.0.post_attention_layernorm.weight", {16}, norm),
         make_stored("l.0.mlp.up_proj.weight", {32, 16}, up), make_stored("l.0.mlp.up_proj.bias", {32}, bias),
         make_stored("l.0.mlp.gate_proj.weight", {32, 16}, gate),
         make_stored("l.0.mlp.down_proj.weight", {16, 32}, down)});
  };
  const std::string original = write("o", 0, true, true);
  EXPECT_THAT(scan_sqnr({.file = write("m", 4, true, true), .against = original}),
              ::testing::Each(::testing::Pair(::testing::_, ::testing::Gt(110))));
  EXPECT_THAT(verify_checkpoint({write("m", 4, true, true), original}).findings, ElementsAre());
  EXPECT_THAT(verify_checkpoint({write("m", 4, false, true), original}).findings,
              ElementsAre(is_finding("gate_proj", "channel-scaling")));
  EXPECT_THAT(verify_checkpoint({write("m", 4, true, false), original}).findings,
              Contains(is_finding("up_proj.weight", "low-sqnr")));
}

TEST(Verification, ToleratesGptqsErrorInAFewRowsButNotEverywhere) {
  const TemporaryDirectory temporary;
  const std::vector<float> values = make_random_values(std::int64_t{200} * 64, 1);
  const std::string original = write_model(temporary, "o", {make_stored("fc.weight", {200, 64}, values)});
  // Both add about ten times the noise of rounding.
  for (const auto& [row_count, error] : {std::pair{1, 13}, {200, 1}}) {
    std::string codes;
    for (int i = 0; i < std::ssize(values); ++i)
      codes += static_cast<char>(
          std::lround(values[i] * 254) -
          (i < row_count * 64 ? (values[i] < 0 ? -error : error) * (i % 8 != 0 ? 1 : 0) : 0));
    const std::string file = write_model(
        temporary, "m",
        {{"fc.weight", "I8", {200, 64}, codes}, make_stored("fc.weight_scale", {1}, {1.0F / 254})});
    EXPECT_EQ(verify_checkpoint({file, original}).findings.size(), row_count == 1 ? 0 : 1);
  }
}

}  // namespace
}  // namespace lanescope::testing
