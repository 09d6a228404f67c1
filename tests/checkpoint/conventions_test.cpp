#include "core/checkpoint/model_config.hpp"
#include "core/checkpoint/scale_checks.hpp"
#include "tests/checkpoint/support.hpp"

namespace lanescope::testing {
namespace {

Weight only_weight(const std::vector<StoredTensor>& tensors, const std::string& config = "") {
  const TemporaryDirectory temporary;
  const std::vector<Weight> weights = open_checkpoint(write_model(temporary, "m", tensors, config)).weights;
  EXPECT_EQ(weights.size(), 1U);
  return weights.at(0);
}

/// In e4m3, 0x38 is 1 and 0x40 is 2. The byte 0x72 holds the e2m1 values 1 and 6.
std::string ones(int count) { return std::string(count, 0x38); }
std::string pairs(int bytes) { return std::string(bytes, 0x72); }

TEST(Weights, Fp8TakesAScaleForTheTensorTheRowOrTheExpert) {
  EXPECT_THAT(get_float_values(only_weight({{"l.weight", "F8_E4M3", {1, 2}, ones(2)},
                                            {"l.scale_weight", "F32", {}, to_bytes<float>({3})}})
                                   .values),
              ElementsAre(3, 3));
  for (const std::vector<std::int64_t>& shape : {std::vector<std::int64_t>{2}, {2, 1}}) {
    EXPECT_THAT(get_float_values(only_weight({{"weight", "F8_E4M3", {2, 2}, ones(4)},
                                              {"weight_scale", "F32", shape, to_bytes<float>({3, 5})}})
                                     .values),
                ElementsAre(3, 3, 5, 5));
  }
  EXPECT_THAT(get_float_values(only_weight({{"w", "F8_E4M3", {2, 2, 1}, ones(4)},
                                            {"w_scale", "F32", {2}, to_bytes<float>({3, 5})}})
                                   .values),
              ElementsAre(3, 3, 5, 5));
}

TEST(Weights, DeepSeekMultipliesInRaggedBlocksOf128) {
  const std::vector<float> values =
      get_float_values(only_weight({{"weight", "F8_E4M3", {130, 200}, ones(130 * 200)},
                                    {"weight_scale_inv", "F32", {2, 2}, to_bytes<float>({2, 3, 4, 5})}})
                           .values);
  EXPECT_THAT((std::array{values[127 * 200 + 127], values[128], values[128 * 200], values.back()}),
              ElementsAre(2, 3, 4, 5));
}

TEST(Weights, FourBitConventions) {
  const auto ends = [](const Weight& weight) {
    const std::vector<float> values = get_float_values(weight.values);
    return fmt::format("{} {}: {} {}", weight.values.name, fmt::join(weight.values.shape, "x"),
                       values.front(), values.back());
  };
  const StoredTensor scale{"weight_scale", "F8_E4M3", {1, 2}, {0x38, 0x40}};
  EXPECT_EQ(ends(only_weight({{"weight", "U8", {1, 16}, pairs(16)},
                              scale,
                              {"weight_scale_2", "F32", {}, to_bytes<float>({4})}})),
            "weight 1x32: 4 48");
  EXPECT_EQ(ends(only_weight({{"weight_packed", "U8", {1, 16}, pairs(16)},
                              scale,
                              {"weight_global_scale", "F32", {1}, to_bytes<float>({4})}})),
            "weight 1x32: 0.25 3");
  EXPECT_EQ(ends(only_weight(
                {{"weight", "F4", {1, 64}, pairs(32)}, {"weight_scale", "F8_E8M0", {1, 2}, "\x7E\x80"}})),
            "weight 1x64: 0.5 12");
  EXPECT_EQ(ends(only_weight(
                {{"up_blocks", "U8", {1, 1, 2, 16}, pairs(32)}, {"up_scales", "U8", {1, 1, 2}, "\x7E\x80"}})),
            "up 1x1x64: 0.5 12");
}

TEST(Weights, AnAmbiguousOrUnknownFormatIsNotDecoded) {
  const auto get_error_message = [](const std::vector<StoredTensor>& tensors,
                                    const std::string& config = "") {
    return only_weight(tensors, config).values.error_message;
  };
  const std::vector<StoredTensor> blocks{{"l.weight", "F8_E4M3", {192, 192}, ones(192 * 192)},
                                         {"l.weight_scale", "F32", {2, 2}, to_bytes<float>({1, 2, 3, 4})}};
  EXPECT_THAT(get_error_message(blocks), HasSubstr("fits blocks of 96 and of 128 alike"));
  EXPECT_EQ(
      get_float_values(
          only_weight(blocks,
                      R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": [96, 96]}})")
              .values)[96],
      2);
  EXPECT_THAT(get_error_message(blocks, R"({"quantization_config": {"quant_method": "other"}})"),
              HasSubstr("'other' is not supported"));
  EXPECT_THAT(get_error_message(blocks, "{"), HasSubstr("cannot read config.json"));
  // e2m1 in int8, and e2m3 in bytes.
  const StoredTensor exponents{"l.weight_scale", "U8", {1, 8}, std::string(8, 127)};
  EXPECT_THAT(get_error_message({{"l.weight", "I8", {1, 128}, pairs(128)}, exponents}),
              HasSubstr("no convention"));
  EXPECT_THAT(get_error_message({{"l.weight_packed", "U8", {1, 192}, pairs(192)}, exponents}),
              HasSubstr("do not fit"));
  EXPECT_THAT(
      get_error_message({{"l.qweight", "I32", {1, 2}, pairs(8)}, {"l.scales", "F32", {1, 2}, pairs(8)}}),
      HasSubstr("no config.json"));
  EXPECT_THAT(get_error_message({{"l.weight", "F4", {1, 2}, pairs(1)}}), HasSubstr("scale is missing"));
  EXPECT_THAT(get_error_message({{"l.weight", "F8_E4M3", {1, 2}, ones(2)},
                                 {"l.weight_scale", "F32", {}, pairs(4)},
                                 {"l.svdquant_lora_a", "F32", {1}, pairs(4)}}),
              HasSubstr("does not define 'l.svdquant_lora_a'"));
}

TEST(Weights, CompressedTensorsChoosesAGroupByNameThenPatternThenClass) {
  const auto make_group = [](const char* target, int bit_width) {
    return fmt::format(
        R"({{"targets": ["{}"], "weights": {{"num_bits": {}, "type": "int", "strategy": "channel"}}}})",
        target, bit_width);
  };
  const std::string config = fmt::format(
      R"({{"limit": Infinity, "quantization_config": {{"quant_method": "compressed-tensors", "config_groups": {{"a": {}, "b": {}, "c": {}}}}}}})",
      make_group("Linear", 8), make_group("re:(?!.*attn).*_proj$", 4), make_group("mlp.up_proj", 2));
  for (const auto& [module, type] : {std::pair<std::string, const char*>{"attn.q_proj", "int8"},
                                     {"mlp.down_proj", "int4"},
                                     {"mlp.up_proj", "int2"}}) {
    EXPECT_THAT(only_weight({{module + ".weight", "I8", {1, 2}, "\1\1"},
                             {module + ".weight_scale", "F32", {1, 1}, pairs(4)}},
                            config)
                    .values.note,
                HasSubstr(type));
  }
}

TEST(Weights, SignedNibblesOfModelOptAndTorchao) {
  // 0xF1 holds 1 and -1.
  EXPECT_THAT(
      get_float_values(only_weight({{"l.weight", "U8", {1, 2}, "\xF1\x82"},
                                    {"l.weight_scale", "F32", {2, 1}, to_bytes<float>({2, 3})}},
                                   R"({"quantization_config": {"quant_algo": "W4A16_AWQ", "group_size": 2}})")
                           .values),
      ElementsAre(2, 4, -3, -24));
  std::vector tensors{
      make_tensor("l._weight_qdata", DType::u8, {1, 2}, std::vector<std::uint8_t>{0xF1, 0x82}),
      make_tensor("l._weight_scale", DType::f32, {2, 1}, std::vector<float>{2, 3}),
      make_tensor("l._weight_zero_point", DType::f32, {2, 1}, std::vector<float>{0.5, 1})};
  tensors[0].metadata = std::make_shared<Metadata>(
      Metadata{{"l.weight", R"({"_type": "Int4Tensor", "_data": {"block_size": [1, 2]}})"}});
  EXPECT_THAT(get_float_values(decode_checkpoint(tensors, {}).weights.at(0).values),
              ElementsAre(2.5, -1.5, 7, -23));
}

TEST(Weights, FaultyScalesAreFlagged) {
  const StoredTensor codes{"weight", "F8_E4M3", {3, 2}, ones(6)};
  EXPECT_THAT(check_scales(only_weight({codes})), ElementsAre(HasSubstr("missing")));
  EXPECT_THAT(check_scales(only_weight({codes, {"weight_scale", "F32", {3}, to_bytes<float>({0, NAN, 0})}})),
              ElementsAre("1 NaN scale", "2 zero scales"));
  EXPECT_THAT(only_weight({codes, {"weight_scale", "F32", {5}, std::string(20, 0)}}).values.error_message,
              HasSubstr("do not fit"));
  EXPECT_THAT(only_weight({{"weight", "U8", {1, 8}, pairs(8)}, {"weight_scale", "F8_E4M3", {1, 1}, ones(1)}})
                  .values.error_message,
              HasSubstr("'weight_scale_2' is missing"));
  // A row of zeros needs no scale.
  EXPECT_THAT(check_scales(only_weight({{"weight", "F8_E4M3", {2, 2}, std::string(2, 0) + ones(2)},
                                        {"weight_scale", "F32", {2}, to_bytes<float>({0, 1})}})),
              ElementsAre());
}

}  // namespace
}  // namespace lanescope::testing
