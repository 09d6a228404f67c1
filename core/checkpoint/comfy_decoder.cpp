#include "core/checkpoint/weight_decoder.hpp"

namespace lanescope {
namespace {

constexpr std::string_view kComfyMetadataKey = "_quantization_metadata";

/// From the marker tensor, or else from the file's metadata, whose layer names may lack a leading prefix.
Settings read_comfy_settings(WeightParts& parts) {
  if (parts.contains(parts.prefix + "comfy_quant"))
    return parts.require_settings(parts.prefix + "comfy_quant");
  std::any& cache = parts.context.caches[kComfyDecoder.family];
  if (!cache.has_value())
    cache = Settings::parse(*parts.context.find_metadata(kComfyMetadataKey), kComfyMetadataKey)
                .get_object("layers");
  const auto& layers = std::any_cast<const Settings&>(cache);
  std::string module = parts.get_module();
  while (layers.get_value(module).is_null() && module.contains('.')) module.erase(0, module.find('.') + 1);
  if (layers.get_object(module).empty()) fail("{} does not list '{}'", kComfyMetadataKey, parts.get_module());
  return layers.get_object(module);
}

bool matches_comfy(const WeightParts& parts) {
  return parts.name.ends_with("weight") && has_narrow_type(parts.codes) &&
         (parts.contains(parts.prefix + "comfy_quant") ||
          (parts.contains(parts.name + "_scale") && parts.context.find_metadata(kComfyMetadataKey)));
}

DecodedWeight decode_comfy(WeightParts& parts) {
  const Settings settings = read_comfy_settings(parts);
  for (const std::string& key : settings.list_keys()) {
    const nlohmann::json& value = settings.get_value(key);
    if (!contains_word("format full_precision_matrix_mult group_size orig_dtype orig_shape per_row", key) &&
        value != false && !value.is_null())
      fail("the setting '{}' is not supported", key);
  }
  const std::string format = settings.get_word("format");
  const bool is_nvfp4 = format == "nvfp4";
  if (!contains_word("nvfp4 mxfp8 float8_e4m3fn float8_e5m2 int8_tensorwise", format))
    fail("the format '{}' is not supported", format);
  DecodedWeight weight =
      is_nvfp4 ? decode_minifloat_stream(parts.codes, kE2m1) : decode_typed_codes(parts.codes);
  ScaledCodes& encoding = weight.encoding;
  encoding.scales = parts.require(parts.name + "_scale");
  encoding.column_scales = parts.take(parts.prefix + "pre_quant_scale");
  if (!is_nvfp4 && format != "mxfp8") {
    encoding.block = get_coarse_block(parts.codes.shape, encoding.scales);
    return weight;
  }
  encoding.scales = retype_byte_scales(encoding.scales, is_nvfp4 ? DType::e4m3 : DType::e8m0);
  encoding.block = {1, is_nvfp4 ? 16 : 32};
  encoding.has_tiled_scales = true;
  if (is_nvfp4) {
    encoding.codes.order = CodeOrder::high_nibble_first;
    encoding.global_scale = parts.require(parts.name + "_scale_2");
  }
  return weight;
}

}  // namespace

const WeightDecoder kComfyDecoder{"ComfyUI", matches_comfy, decode_comfy};

}  // namespace lanescope
