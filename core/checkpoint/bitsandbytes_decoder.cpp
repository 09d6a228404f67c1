#include "core/checkpoint/weight_decoder.hpp"
#include "core/io/formats.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

/// "nf4", "fp4", or empty if the weight has no 4-bit state.
std::string find_quant_type(const WeightParts& parts) {
  for (const char* type : {"nf4", "fp4"}) {
    if (parts.contains(parts.name + ".quant_state.bitsandbytes__" + type)) return type;
  }
  return {};
}

/// The tensor's bytes as one row of `code_count` codes, which index the tensor `map_name`.
PackedCodes read_mapped_codes(WeightParts& parts, const Tensor& tensor, std::int64_t code_count,
                              const std::string& map_name, int bit_width) {
  const Tensor map = parts.require(map_name);
  if (map.size() != 1 << bit_width)
    fail("'{}' has {} values, and expected {}", map_name, map.size(), 1 << bit_width);
  std::vector<float> values(map.size());
  read_floats(map, 0, values);
  // Under FSDP the bytes are stored as a wider type.
  const Tensor bytes = reinterpret_tensor(tensor, DType::u8);
  return {reshape_tensor(bytes, {1, bytes.size()}), {1, code_count}, Packing::along_rows, values};
}

Tensor decode_nested_absmax(WeightParts& parts, const Tensor& absmax, const Settings& state) {
  const nlohmann::json& offset = state.get_value("nested_offset");
  if (!offset.is_number()) fail("its quant_state has no 'nested_offset'");
  ScaledCodes nested{read_mapped_codes(parts, absmax, absmax.size(), parts.name + ".nested_quant_map", 8),
                     parts.require(parts.name + ".nested_absmax"),
                     {1, state.get_integer("nested_blocksize", 1)}};
  nested.offsets = computed_tensor(
      "nested_offset", nested.scales.shape, {},
      [value = offset.get<float>()](std::int64_t, std::span<float> out) { std::ranges::fill(out, value); });
  return decode_scaled_codes(std::make_shared<const ScaledCodes>(std::move(nested)));
}

/// Blocks run over the flattened matrix.
DecodedWeight decode_four_bit(WeightParts& parts, const std::string& type) {
  const Settings state = parts.require_settings(parts.name + ".quant_state.bitsandbytes__" + type);
  const std::vector<std::int64_t> shape = state.get_integers("shape");
  if (shape.empty()) fail("its quant_state has no 'shape'");
  DecodedWeight weight = decode_integer_codes(
      read_mapped_codes(parts, parts.codes, element_count(shape), parts.name + ".quant_map", 4));
  weight.code_name = type;
  weight.shape = shape;
  weight.scale_rules.allows_any_zero_code = true;
  ScaledCodes& encoding = weight.encoding;
  encoding.codes.order = CodeOrder::high_nibble_first;
  encoding.block = {1, state.get_integer("blocksize", 1)};
  encoding.scales = parts.require(parts.name + ".absmax");
  if (encoding.scales.type == DType::u8) {
    encoding.scales = decode_nested_absmax(parts, encoding.scales, state);
    // The second rounding can take a small absmax below zero.
    weight.scale_rules.allows_negative = true;
  }
  return weight;
}

DecodedWeight decode_eight_bit(WeightParts& parts) {
  if (const auto format = parts.take(parts.name + "_format"); format && format->size() == 1) {
    std::int64_t value = 0;
    read_integers(*format, 0, {&value, 1});
    if (value != 0) fail("'{}' is {}, and only 0, row order, is supported", format->name, value);
  }
  DecodedWeight weight = decode_typed_codes(parts.codes);
  weight.encoding.scales = parts.require(parts.prefix + "SCB");
  weight.encoding.block = {.rows = 1};
  weight.encoding.global_scale = make_tensor("127", DType::f32, {}, std::vector{127.0F});
  weight.encoding.divides_by_global_scale = true;
  return weight;
}

bool matches_bitsandbytes(const WeightParts& parts) {
  return !find_quant_type(parts).empty() ||
         (parts.codes.type == DType::i8 &&
          (parts.contains(parts.prefix + "SCB") || parts.config.method == "bitsandbytes"));
}

DecodedWeight decode_bitsandbytes(WeightParts& parts) {
  const std::string type = find_quant_type(parts);
  DecodedWeight weight = type.empty() ? decode_eight_bit(parts) : decode_four_bit(parts, type);
  weight.is_output_major = weight.encoding.codes.shape.size() == 2 && weight.shape.size() < 3;
  return weight;
}

}  // namespace

const WeightDecoder kBitsAndBytesDecoder{"bitsandbytes", matches_bitsandbytes, decode_bitsandbytes};

}  // namespace lanescope
