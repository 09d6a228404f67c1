#include "core/checkpoint/weight_decoder.hpp"

// Codes whose scales lie in a tensor named after them: under `quant_method: fp8`, and in files with no
// config.

namespace lanescope {
namespace {

/// The first that exists, or else the usual one. `_scale_inv` multiplies, despite its name.
std::string find_scale_name(const WeightParts& parts) {
  std::vector<std::string> names{parts.name + "_scale_inv", parts.name + "_scale"};
  if (parts.name.ends_with("weight")) {
    for (const char* leaf : {"scale_weight", "qscale_weight", "scale"}) names.push_back(parts.prefix + leaf);
  }
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return parts.contains(name); });
  return found == names.end() ? names[1] : *found;
}

bool matches_fp8(const WeightParts& parts) {
  return contains_word("fp8 mxfp8", parts.config.method) && has_narrow_type(parts.codes) &&
         (parts.name.ends_with("weight") || parts.contains(find_scale_name(parts)));
}

DecodedWeight decode_fp8(WeightParts& parts) {
  const Settings& settings = parts.config.quantization;
  const bool is_packed = is_integer(parts.codes.type) || parts.codes.type == DType::e2m1;
  const std::string expert_type =
      (settings.get_word("expert_dtype").empty() ? parts.config.text_model : settings)
          .get_word("expert_dtype");
  if (is_packed && expert_type != "fp4")
    fail("it is {}, and 'expert_dtype' is not 'fp4'", get_name(parts.codes.type));
  DecodedWeight weight =
      is_packed ? decode_minifloat_stream(parts.codes, kE2m1) : decode_typed_codes(parts.codes);
  ScaledCodes& encoding = weight.encoding;
  encoding.scales = retype_byte_scales(parts.require(find_scale_name(parts)), DType::e8m0);
  if (is_packed || parts.config.method == "mxfp8") {
    encoding.block = {1, 32};
  } else if (!settings.get_value("weight_block_size").is_null()) {
    encoding.block = get_block_setting(settings, "weight_block_size");
  } else {
    encoding.block = get_coarse_block(parts.codes.shape, encoding.scales);
  }
  if (settings.get_word("activation_scheme") == "static" &&
      !parts.contains(parts.prefix + "activation_scale") && parts.name.ends_with("weight"))
    weight.input_scale_name = parts.prefix + "input_scale";
  return weight;
}

/// The block that a grid of scales implies by convention. Fails where another fits as well.
BlockShape infer_block(std::span<const std::int64_t> shape, const Tensor& scales, bool is_packed) {
  const std::int64_t row_count = shape.size() < 2 ? 1 : shape.end()[-2];
  const std::int64_t column_count = shape.empty() ? 1 : shape.back();
  const Tensor codes{.shape = {shape.begin(), shape.end()}};
  const bool is_micro = get_bit_width(scales.type) == 8;
  const std::int64_t micro_width = scales.type == DType::e8m0 ? 32 : 16;
  if (is_micro && scales.size() == codes.rows() * ceil_div(column_count, micro_width))
    return {1, micro_width};
  if (const auto block = find_coarse_block(shape, scales); block && !is_packed) return *block;
  if (!is_packed && codes.size() > 0 && scales.size() > 0 && scales.shape.size() == shape.size() &&
      shape.size() >= 2) {
    const std::int64_t grid_rows = scales.shape.end()[-2];
    const std::int64_t grid_columns = scales.shape.back();
    const auto make_square = [&](std::int64_t extent) {
      return BlockShape{grid_rows == row_count ? 1 : extent, extent};
    };
    const auto fits = [&](BlockShape block) {
      return block.rows > 0 && block.columns > 0 && ceil_div(row_count, block.rows) == grid_rows &&
             ceil_div(column_count, block.columns) == grid_columns;
    };
    const BlockShape even{row_count / grid_rows, column_count / grid_columns};
    const bool divides = row_count % grid_rows == 0 && column_count % grid_columns == 0;
    const std::int64_t even_extent = grid_columns > 1 ? even.columns : even.rows;
    const bool has_even_square = divides && fits(make_square(even_extent)) &&
                                 (grid_rows == 1 || make_square(even_extent).rows == even.rows);
    if (fits(make_square(128)) && has_even_square && even_extent != 128) {
      fail("'{}' is {}, which fits blocks of {} and of 128 alike, and no config.json gives the block",
           scales.name, format_shape(scales.shape), even_extent);
    }
    if (fits(make_square(128))) return make_square(128);
    if (divides && !is_micro) return even;
  }
  fail("its {} {} scales do not fit {} codes under any convention, and no config.json gives the format",
       format_shape(scales.shape), get_name(scales.type), format_shape(shape));
}

bool matches_named_scale(const WeightParts& parts) {
  return has_narrow_type(parts.codes) && parts.contains(find_scale_name(parts));
}

DecodedWeight decode_named_scale(WeightParts& parts) {
  const Tensor& codes = parts.codes;
  const bool is_compressed_tensors = codes.name.ends_with("weight_packed");
  const std::string global_name = parts.name + (is_compressed_tensors ? "_global_scale" : "_scale_2");
  const std::optional<Tensor> global_scale = parts.take(global_name);
  const Tensor scales =
      retype_byte_scales(parts.require(find_scale_name(parts)), global_scale ? DType::e4m3 : DType::e8m0);
  const bool is_packed = codes.type == DType::u8;
  if (!parts.config.method.empty() && (is_integer(codes.type) || !find_coarse_block(codes.shape, scales)))
    fail("the quant_method '{}' is not supported", parts.config.method);
  if (is_integer(codes.type) && (get_bit_width(scales.type) == 8) != is_packed) {
    fail("{} codes with {} scales follow no convention, and no config.json gives the format",
         get_name(codes.type), get_name(scales.type));
  }

  DecodedWeight weight = is_packed ? decode_minifloat_stream(codes, kE2m1) : decode_typed_codes(codes);
  ScaledCodes& encoding = weight.encoding;
  if (weight.code_name == "e2m1" && scales.type == DType::e4m3 && !global_scale)
    fail("'{}' is missing", global_name);
  encoding.scales = scales;
  encoding.block = infer_block(encoding.codes.shape, scales, is_packed);
  encoding.global_scale = global_scale;
  encoding.divides_by_global_scale = is_compressed_tensors;
  encoding.column_scales = parts.take(parts.prefix + "pre_quant_scale");
  if (!is_packed) encoding.zero_points = parts.take(parts.name + "_zero_point");
  if (encoding.zero_points && encoding.zero_points->type != codes.type)
    fail("its zero point is {}, and no config.json says how to apply it",
         get_name(encoding.zero_points->type));
  weight.scale_rules.shares_global_scale = global_scale.has_value();
  return weight;
}

}  // namespace

const WeightDecoder kFp8Decoder{"", matches_fp8, decode_fp8};
const WeightDecoder kNamedScaleDecoder{"", matches_named_scale, decode_named_scale};

}  // namespace lanescope
