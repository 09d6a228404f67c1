#include "core/base/checked.hpp"
#include "core/checkpoint/weight_decoder.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

/// torchao gives an extent for each dimension of the weight.
BlockShape get_torchao_block(const Settings& attributes, std::span<const std::int64_t> shape,
                             const Tensor& scales) {
  const std::vector<std::int64_t> extents = attributes.get_integers("block_size");
  if (extents.empty() || scales.size() == 1) return get_coarse_block(shape, scales);
  if (extents.size() != shape.size() || extents.size() < 2)
    fail("its block_size {} does not fit its shape {}", format_shape(extents), format_shape(shape));
  return {extents.end()[-2], extents.back()};
}

/// A dtype or an enumerator is an object with its name under "_data".
std::string get_torchao_name(const Settings& attributes, const std::string& key) {
  return attributes.get_value(key).is_object() ? attributes.get_object(key).get_word("_data")
                                               : attributes.get_word(key);
}

DecodedWeight decode_mx_elements(const Tensor& codes, const std::string& type) {
  if (type == "float4_e2m1fn_x2") return decode_minifloat_stream(codes, kE2m1);
  if (type != "fp6_e2m3" && type != "fp6_e3m2") return decode_typed_codes(codes);
  // Each byte holds one code.
  DecodedWeight weight = decode_minifloat_stream(codes, type == "fp6_e2m3" ? kE2m3 : kE3m2);
  weight.encoding.codes.shape = codes.shape;
  weight.encoding.codes.values.resize(256, NAN);
  return weight;
}

bool matches_torchao(const WeightParts& parts) { return parts.codes.name.ends_with("_qdata"); }

DecodedWeight decode_torchao(WeightParts& parts) {
  const std::string* text = parts.context.find_metadata(parts.name);
  if (!text) fail("the file's metadata has no key '{}', which names the format", parts.name);
  const Settings description = Settings::parse(*text, "its metadata");
  const std::string type = description.get_word("_type");
  const Settings attributes = description.get_object("_data");
  const Tensor& codes = parts.codes;
  const std::string stem = codes.name.substr(0, codes.name.rfind("qdata"));

  DecodedWeight weight;
  if (type == "mxtensor" || type == "nvfp4tensor") {
    const bool is_mx = type == "mxtensor";
    if (!codes.strides.empty()) fail("transposed MX and NVFP4 tensors are not supported");
    weight = is_mx ? decode_mx_elements(codes, get_torchao_name(attributes, "elem_dtype"))
                   : decode_minifloat_stream(codes, kE2m1);
    weight.encoding.scales =
        retype_byte_scales(parts.require(stem + "scale"), is_mx ? DType::e8m0 : DType::e4m3);
    weight.encoding.block = {1, attributes.get_integer("block_size", 1)};
    weight.encoding.has_tiled_scales = attributes.get_flag("is_swizzled_scales");
    weight.encoding.global_scale = parts.take(stem + "per_tensor_scale");
  } else if (type == "int4tensor") {
    // Its grids are [groups, out], and its zero point is added after the scale.
    const Tensor scales = parts.require(stem + "scale");
    const Tensor offsets = parts.require(stem + "zero_point");
    if (std::min({codes.shape.size(), scales.shape.size(), offsets.shape.size()}) < 2)
      fail("its parts are not matrices");
    std::vector<std::int64_t> shape = codes.shape;
    shape.back() = checked_mul(shape.back(), 2);
    weight = decode_integer_codes({codes, shape, Packing::along_rows, list_signed_values(4)});
    weight.encoding.scales = transpose_tensor(scales);
    weight.encoding.offsets = transpose_tensor(offsets);
    weight.encoding.block = get_torchao_block(attributes, shape, scales);
  } else if (contains_word("float8tensor int8tensor intxunpackedtoint8tensor", type)) {
    const std::string target = get_torchao_name(attributes, "target_dtype");
    const std::int64_t bit_width =
        target.starts_with("int") ? parse_integer(target.substr(3)).value_or(8) : 8;
    weight = decode_typed_codes(codes, static_cast<int>(std::clamp<std::int64_t>(bit_width, 1, 8)));
    weight.encoding.scales = parts.require(stem + "scale");
    weight.encoding.zero_points = parts.take(stem + "zero_point");
    weight.encoding.block = get_torchao_block(attributes, codes.shape, weight.encoding.scales);
  } else {
    fail("the tensor class {} is not supported", description.get_value("_type").dump(-1, ' ', true));
  }
  for (const nlohmann::json& part : description.get_value("_tensor_data_names")) {
    if (part.is_string() && !parts.contains(stem + part.get<std::string>()))
      fail("'{}{}' is missing", stem, part.get<std::string>());
  }
  weight.encoding.column_scales = parts.take(stem + "act_pre_scale");
  return weight;
}

}  // namespace

const WeightDecoder kTorchaoDecoder{"torchao", matches_torchao, decode_torchao};

}  // namespace lanescope
