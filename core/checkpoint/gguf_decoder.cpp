#include "core/checkpoint/weight_decoder.hpp"
#include "core/io/ggml_types.hpp"

// The reader of GGUF decodes its blocks. NVFP4 and FP8 weights also have a scale in a tensor of their own.

namespace lanescope {
namespace {

bool matches_gguf_scale(const WeightParts& parts) {
  return parts.codes.ggml_type && parts.name.ends_with("weight") && parts.codes.shape.size() >= 2 &&
         (parts.codes.compute || has_narrow_type(parts.codes)) && parts.contains(parts.prefix + "scale");
}

DecodedWeight decode_gguf_scale(WeightParts& parts) {
  const GgmlType& type = *parts.codes.ggml_type;
  DecodedWeight weight = type.decode
                             ? DecodedWeight{{make_plain_codes(parts.codes)},
                                             std::string(type.name),
                                             make_uniform_precision(type.level_count, {1, type.group_size})}
                             : decode_typed_codes(parts.codes);
  weight.encoding.scales = parts.require(parts.prefix + "scale");
  weight.encoding.block = get_coarse_block(parts.codes.shape, weight.encoding.scales);
  weight.is_output_major = true;
  return weight;
}

}  // namespace

const WeightDecoder kGgufScaleDecoder{"GGUF", matches_gguf_scale, decode_gguf_scale};

}  // namespace lanescope
