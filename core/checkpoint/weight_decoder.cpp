#include "core/checkpoint/weight_decoder.hpp"

#include "core/base/checked.hpp"
#include "core/checkpoint/tensor_names.hpp"
#include "core/io/formats.hpp"
#include "core/io/ggml_types.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

double count_stored_bits(const Tensor& tensor) {
  const GgmlType* type = tensor.ggml_type;
  return static_cast<double>(tensor.size()) *
         (type ? 8.0 * type->block_bytes / type->block_elements : get_bit_width(tensor.type));
}

}  // namespace

const std::string* DecodingContext::find_metadata(std::string_view key) const {
  for (const Metadata* metadata : file_metadata) {
    if (const auto found = metadata->find(key); found != metadata->end()) return &found->second;
  }
  return nullptr;
}

WeightParts::WeightParts(const Tensor& codes_tensor, DecodingContext& decoding_context)
    : codes(codes_tensor),
      context(decoding_context),
      config(context.config),
      name(get_unquantized_name(codes.name)),
      prefix(get_prefix(name)),
      stored_bits_(count_stored_bits(codes)) {}

std::optional<Tensor> WeightParts::take(const std::string& tensor_name) {
  const auto found = context.tensors_by_name.find(tensor_name);
  if (found == context.tensors_by_name.end()) return {};
  const Tensor& tensor = *found->second;
  context.parts.insert(&tensor);
  if (!tensor.error_message.empty()) fail("cannot read '{}': {}", tensor.name, tensor.error_message);
  stored_bits_ += count_stored_bits(tensor);
  return tensor;
}

Tensor WeightParts::require(const std::string& tensor_name) {
  std::optional<Tensor> tensor = take(tensor_name);
  if (!tensor) fail("'{}' is missing", tensor_name);
  return std::move(*tensor);
}

Settings WeightParts::require_settings(const std::string& tensor_name) {
  const Tensor tensor = require(tensor_name);
  if (tensor.type != DType::u8 || tensor.size() > 1 << 20)
    fail("'{}' is {} {}, and expected JSON text of up to 1 MiB", tensor_name, format_shape(tensor.shape),
         get_name(tensor.type));
  stored_bits_ -= count_stored_bits(tensor);
  return Settings::parse(as_string_view(read_dense(tensor, 0, tensor.size())),
                         fmt::format("'{}'", tensor_name));
}

DecodedWeight decode_typed_codes(const Tensor& codes, int bit_width) {
  DecodedWeight weight{{make_plain_codes(codes)}, std::string(get_name(codes.type))};
  switch (codes.type) {
    case DType::e4m3:
    case DType::e4m3fnuz: weight.precision = make_float_precision(kE4m3, {}); break;
    case DType::e5m2:
    case DType::e5m2fnuz: weight.precision = make_float_precision(kE5m2, {}); break;
    case DType::e2m1: weight.precision = make_float_precision(kE2m1, {}); break;
    case DType::i8:
      weight.code_name = fmt::format("int{}", bit_width);
      weight.precision = make_uniform_precision(1 << bit_width, {});
      break;
    default: fail("'{}' is {}, and expected FP8 or int8 codes", codes.name, get_name(codes.type));
  }
  return weight;
}

DecodedWeight decode_minifloat_stream(const Tensor& words, Minifloat format) {
  if (words.shape.empty() || !words.strides.empty())
    fail("'{}' must be rows in C order to hold packed codes", words.name);
  std::vector<std::int64_t> shape = words.shape;
  shape.back() = checked_mul(shape.back(), get_bit_width(words.type)) / format.width();
  return {{{words.type == DType::e2m1 ? reinterpret_tensor(words, DType::u8) : words, shape,
            Packing::along_rows, list_minifloat_values(format)}},
          fmt::format("e{}m{}", format.exponent_bits, format.mantissa_bits),
          make_float_precision(format, {})};
}

DecodedWeight decode_integer_codes(PackedCodes codes) {
  const std::size_t level_count = codes.values.size();
  return {{std::move(codes)},
          fmt::format("int{}", std::countr_zero(level_count)),
          make_uniform_precision(static_cast<double>(level_count), {})};
}

bool has_narrow_type(const Tensor& tensor) {
  return get_bit_width(tensor.type) <= 8 &&
         !contains_word("e8m0 bool raw8 unsupported", get_name(tensor.type));
}

Tensor retype_byte_scales(const Tensor& scales, DType type) {
  return scales.type == DType::u8 ? reinterpret_tensor(scales, type) : scales;
}

std::optional<BlockShape> find_coarse_block(std::span<const std::int64_t> shape, const Tensor& scales) {
  if (scales.size() == 1) return BlockShape();
  if (shape.size() < 2 || (scales.shape.size() >= shape.size() && scales.shape.back() != 1)) return {};
  if (scales.size() == element_count(shape.first(shape.size() - 1))) return BlockShape{.rows = 1};
  if (scales.size() == element_count(shape.first(shape.size() - 2))) return BlockShape();
  return {};
}

BlockShape get_coarse_block(std::span<const std::int64_t> shape, const Tensor& scales) {
  const std::optional<BlockShape> block = find_coarse_block(shape, scales);
  if (!block) {
    fail("'{}' is {}, and expected one scale, or one for each row of {}", scales.name,
         format_shape(scales.shape), format_shape(shape));
  }
  return *block;
}

BlockShape get_block_setting(const Settings& settings, const std::string& key) {
  const std::vector<std::int64_t> extents = settings.get_integers(key);
  if (extents.size() != 2) fail("the setting '{}' has {} extents, and expected 2", key, extents.size());
  return {extents[0], extents[1]};
}

}  // namespace lanescope
