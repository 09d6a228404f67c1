#include "core/base/checked.hpp"
#include "core/checkpoint/weight_decoder.hpp"

namespace lanescope {
namespace {

bool matches_modelopt(const WeightParts& parts) {
  return parts.config.method.starts_with("modelopt") && has_narrow_type(parts.codes) &&
         (parts.name.ends_with("weight") || parts.contains(parts.name + "_weight_scale"));
}

DecodedWeight decode_modelopt(WeightParts& parts) {
  Settings settings = parts.config.quantization;
  if (!settings.get_object("quantization").empty()) settings = settings.get_object("quantization");
  if (settings.get_word("quant_algo") == "mixed_precision") {
    // The experts of a layer may be listed as one.
    const Settings layers = settings.get_object("quantized_layers");
    std::string module = parts.get_module();
    while (layers.get_object(module).empty() && module.contains('.')) module.resize(module.rfind('.'));
    settings = layers.get_object(module);
  }
  const std::string algorithm = settings.get_word("quant_algo");
  const Tensor& codes = parts.codes;
  // The parts of stacked experts are named as "gate_up_proj_weight_scale".
  const std::string stem =
      parts.name.ends_with("weight") ? parts.name.substr(0, parts.name.size() - 6) : parts.name + "_";
  const Tensor scales = parts.require(stem + "weight_scale");
  const auto get_group = [&](std::int64_t default_size) {
    return BlockShape{1, settings.find_integer("group_size").value_or(default_size)};
  };

  DecodedWeight weight;
  ScaledCodes& encoding = weight.encoding;
  if (codes.shape.size() > 2 && codes.type == DType::u8) fail("stacks of packed experts are not supported");
  if (contains_word("nvfp4 nvfp4_awq w4a16_nvfp4", algorithm)) {
    weight = decode_minifloat_stream(codes, kE2m1);
    encoding.scales = retype_byte_scales(scales, DType::e4m3);
    encoding.block = get_group(16);
    encoding.global_scale = parts.require(stem + "weight_scale_2");
    weight.scale_rules.shares_global_scale = true;
  } else if (contains_word("mxfp4 w4a16_mxfp4 w4a8_mxfp4_fp8 mxfp8", algorithm)) {
    weight = algorithm == "mxfp8" ? decode_typed_codes(codes) : decode_minifloat_stream(codes, kE2m1);
    encoding.scales = retype_byte_scales(scales, DType::e8m0);
    encoding.block = {1, 32};
  } else if (algorithm == "w4a16_awq" && codes.shape.size() == 2) {
    weight = decode_integer_codes({codes,
                                   {checked_mul(codes.shape[0], 2), codes.shape[1]},
                                   Packing::down_columns,
                                   list_signed_values(4)});
    encoding.scales = scales;
    encoding.block = get_group(128);
  } else if (contains_word("fp8 fp8_per_channel_per_token fp8_pb_wo w8a16 w8a8_sq_per_channel", algorithm)) {
    weight = decode_typed_codes(codes);
    encoding.scales = scales;
    const std::int64_t extent = algorithm == "fp8_pb_wo" ? get_group(128).columns : 0;
    encoding.block = extent != 0 ? BlockShape{extent, extent} : get_coarse_block(codes.shape, scales);
  } else {
    fail("the quant_algo '{}' is not supported", algorithm);
  }
  encoding.column_scales = parts.take(stem + "pre_quant_scale");
  if (contains_word("fp8 nvfp4 nvfp4_awq w8a8_sq_per_channel", algorithm))
    weight.input_scale_name = stem + "input_scale";
  return weight;
}

}  // namespace

const WeightDecoder kModelOptDecoder{"ModelOpt", matches_modelopt, decode_modelopt};

}  // namespace lanescope
