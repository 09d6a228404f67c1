#include "core/base/checked.hpp"
#include "core/checkpoint/weight_decoder.hpp"

namespace lanescope {
namespace {

bool matches_mlx(const WeightParts& parts) {
  return parts.codes.type == DType::u32 && parts.codes.name.ends_with("weight") &&
         !parts.codes.shape.empty() && !parts.config.model.get_object("quantization").empty();
}

DecodedWeight decode_mlx(WeightParts& parts) {
  Settings settings = parts.config.model.get_object("quantization");
  if (const Settings own = settings.get_object(parts.get_module()); !own.empty()) settings = own;
  const std::string mode = settings.get_word("mode");
  const Tensor scales = parts.require(parts.prefix + "scales");
  DecodedWeight weight;
  if (mode.empty() || mode == "affine") {
    const int bit_width = static_cast<int>(settings.get_integer("bits", 1, 8));
    std::vector<std::int64_t> shape = parts.codes.shape;
    shape.back() = checked_mul(shape.back(), 32) / bit_width;
    weight =
        decode_integer_codes({parts.codes, shape, Packing::along_rows, list_offset_values(bit_width, 0)});
    weight.encoding.scales = scales;
    weight.encoding.offsets = parts.require(parts.prefix + "biases");
    weight.scale_rules = {.allows_negative = true, .allows_any_zero_code = true};
  } else if (contains_word("mxfp4 mxfp8 nvfp4", mode)) {
    weight = decode_minifloat_stream(parts.codes, mode == "mxfp8" ? kE4m3 : kE2m1);
    weight.encoding.scales = retype_byte_scales(scales, mode == "nvfp4" ? DType::e4m3 : DType::e8m0);
  } else {
    fail("the mode '{}' is not supported", mode);
  }
  weight.encoding.block = {1, settings.get_integer("group_size", 1)};
  weight.is_output_major = true;
  return weight;
}

}  // namespace

const WeightDecoder kMlxDecoder{"MLX", matches_mlx, decode_mlx};

}  // namespace lanescope
