#include "core/checkpoint/checkpoint.hpp"

#include "core/checkpoint/model_layout.hpp"
#include "core/checkpoint/tensor_names.hpp"
#include "core/io/ggml_types.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

/// The first that matches decodes a weight: markers beside it, then the config, then its names alone.
constexpr const WeightDecoder* kWeightDecoders[] = {
    &kGgufScaleDecoder, &kComfyDecoder,     &kTorchaoDecoder, &kBitsAndBytesDecoder,      &kGptOssDecoder,
    &kGptqDecoder,      &kAwqDecoder,       &kMlxDecoder,     &kCompressedTensorsDecoder, &kModelOptDecoder,
    &kFp8Decoder,       &kNamedScaleDecoder};

constexpr std::int64_t kMaxStackedExperts = 1 << 14;

/// The other tensors of the weight's module. A module with several weights tells theirs apart by name.
std::vector<const Tensor*> list_siblings(const WeightParts& parts) {
  const std::string_view leaf = get_leaf(parts.name);
  const bool owns_module = is_codes_name(parts.name) && !parts.prefix.empty() && !leaf.ends_with("_weight");
  const std::string prefix = owns_module ? parts.prefix : parts.name;
  std::vector<const Tensor*> siblings;
  const auto& tensors = parts.context.tensors_by_name;
  for (auto entry = tensors.lower_bound(prefix); entry != tensors.end() && entry->first.starts_with(prefix);
       ++entry) {
    const std::string_view rest = entry->first.substr(prefix.size());
    const bool is_own = owns_module ? !rest.contains('.') || rest.starts_with("weight.")
                                    : rest.starts_with('_') && rest.contains("scale");
    if (is_own && entry->second != &parts.codes && !is_bias(entry->first)) siblings.push_back(entry->second);
  }
  return siblings;
}

/// Takes the activation scales. Fails on any other part that the decoder left, as it may change the values.
void take_remaining_parts(WeightParts& parts, Weight& weight) {
  for (const Tensor* sibling : list_siblings(parts)) {
    const std::string_view leaf = get_leaf(sibling->name);
    if (parts.context.parts.contains(sibling)) continue;
    if (is_activation_scale_name(sibling->name)) {
      weight.activation_scales.push_back(*sibling);
    } else if (!leaf.starts_with("input_") && !leaf.starts_with("output_") && !leaf.contains("_act_") &&
               leaf != "weight_shape") {
      if (is_parameter_name(sibling->name) || leaf.contains("scale") || leaf.contains("lora") ||
          leaf.contains("mask"))
        fail("its format does not define '{}'", sibling->name);
      continue;
    }
    parts.context.parts.insert(sibling);
  }
}

std::string describe_format(std::string_view family, const DecodedWeight& decoded) {
  const ScaledCodes& encoding = decoded.encoding;
  const BlockShape& block = encoding.block;
  const std::string extent =
      block == BlockShape() ? "the matrix"
      : block.rows == 1 && block.columns >= Tensor{.shape = encoding.codes.shape}.columns()
          ? "each row"
          : fmt::format("each {}x{}", block.rows, block.columns);
  return fmt::format("{}{}{} codes, with {} {}scale{} for {}{}", family, family.empty() ? "" : " ",
                     decoded.code_name, encoding.has_tiled_scales ? "a tiled" : "one",
                     encoding.scales.compute ? "" : fmt::format("{} ", get_name(encoding.scales.type)),
                     encoding.zero_points || encoding.offsets ? " and zero point" : "", extent,
                     encoding.column_scales ? ", times its input channels' scales" : "");
}

Weight decode_weight(const WeightDecoder& decoder, WeightParts& parts) {
  DecodedWeight decoded = decoder.decode(parts);
  Weight weight{.is_quantized = true,
                .precision = decoded.precision,
                .is_output_major = decoded.is_output_major,
                .scale_rules = decoded.scale_rules,
                .warnings = std::move(decoded.warnings)};
  take_remaining_parts(parts, weight);
  if (!decoded.input_scale_name.empty() && !parts.contains(decoded.input_scale_name))
    weight.missing_input_scale = decoded.input_scale_name;
  if (weight.precision.block == BlockShape()) weight.precision.block = decoded.encoding.block;
  std::string description = describe_format(decoder.family, decoded);
  weight.encoding = std::make_shared<const ScaledCodes>(std::move(decoded.encoding));
  weight.values = decode_scaled_codes(weight.encoding);
  if (!decoded.shape.empty()) weight.values = reshape_tensor(weight.values, decoded.shape);
  weight.values.name = parts.name;
  weight.values.note = std::move(description);
  weight.values.metadata = parts.codes.metadata;
  weight.values.ggml_type = parts.codes.ggml_type;
  weight.bits_per_element =
      parts.get_stored_bits() / std::max(static_cast<double>(weight.values.size()), 1.0);
  return weight;
}

Weight make_undecoded_weight(WeightParts& parts, const std::string& cause) {
  for (const Tensor* sibling : list_siblings(parts)) parts.context.parts.insert(sibling);
  Weight weight{.values = parts.codes, .is_quantized = true};
  weight.values.name = parts.name;
  weight.values.error_message = "not decoded: " + cause;
  return weight;
}

Weight make_plain_weight(const WeightParts& parts) {
  const Tensor& tensor = parts.codes;
  Weight weight{
      .values = tensor,
      .bits_per_element = parts.get_stored_bits() / std::max(static_cast<double>(tensor.size()), 1.0),
      .is_output_major = tensor.ggml_type != nullptr};
  if (const GgmlType* type = tensor.ggml_type; type && type->plain_type == DType::unsupported) {
    weight.is_quantized = true;
    weight.values.note = fmt::format("GGUF {}", type->name);
    if (type->decode) weight.precision = make_uniform_precision(type->level_count, {1, type->group_size});
  } else if (has_narrow_type(tensor) && !is_integer(tensor.type)) {
    weight.is_quantized = true;
    weight.precision = decode_typed_codes(tensor).precision;
    if (tensor.name.ends_with("weight")) weight.warnings.emplace_back(kUnscaledWarning);
  } else {
    // A converter may round any tensor to bfloat16, whatever type it then stores.
    weight.precision = {.relative_step = 0.72 / 128};
  }
  return weight;
}

/// Why codes that no decoder matches are not decoded.
std::string explain_unknown_format(const WeightParts& parts) {
  if (!parts.config.error_message.empty()) return parts.config.error_message;
  if (parts.codes.type == DType::e2m1) return "its scale is missing";
  return fmt::format(
      "it holds {} codes, and {}", get_name(parts.codes.type),
      parts.config.method.empty()
          ? "no config.json or marker tensor gives their format"
          : fmt::format("the quant_method '{}' defines no supported format for them", parts.config.method));
}

/// A stack of the experts' matrices, or of their biases.
bool is_expert_stack(const Weight& weight) {
  const Tensor& values = weight.values;
  const bool has_stack_shape = weight.role == TensorRole::weight
                                   ? values.shape.size() == 3
                                   : values.shape.size() == 2 && is_bias(values.name);
  return has_stack_shape && values.error_message.empty() && values.size() > 0 &&
         values.shape[0] <= kMaxStackedExperts && is_expert_stack_name(values.name);
}

Weight read_weight(const Tensor& tensor, DecodingContext& context) {
  WeightParts parts(tensor, context);
  if (!tensor.error_message.empty()) {
    Weight weight{.values = tensor, .is_quantized = parts.name != tensor.name || tensor.ggml_type};
    weight.values.name = parts.name;
    return weight;
  }
  try {
    const bool is_parameter = is_parameter_name(tensor.name) && parts.name == tensor.name;
    for (const WeightDecoder* decoder : kWeightDecoders) {
      if (is_parameter || !decoder->matches(parts)) continue;
      if (!context.config.error_message.empty() && decoder == &kNamedScaleDecoder)
        fail("{}", context.config.error_message);
      return decode_weight(*decoder, parts);
    }
    const bool is_one_array = context.tensors_by_name.size() == 1 && !tensor.metadata;
    const bool has_scale = std::ranges::any_of(
        is_integer(tensor.type) && !is_parameter ? list_siblings(parts) : std::vector<const Tensor*>(),
        [](const Tensor* sibling) { return is_parameter_name(sibling->name); });
    const bool holds_codes =
        is_integer(tensor.type) ? is_codes_name(tensor.name) || has_scale : tensor.type == DType::e2m1;
    if (!is_one_array && !is_parameter && holds_codes) fail("{}", explain_unknown_format(parts));
    Weight weight = make_plain_weight(parts);
    if (is_parameter && !is_one_array) weight.role = TensorRole::parameter;
    return weight;
  } catch (const Error& error) {
    return make_undecoded_weight(parts, error.what());
  }
}

}  // namespace

Checkpoint decode_checkpoint(const std::vector<Tensor>& tensors, const ModelConfig& config) {
  DecodingContext context{config};
  for (const Tensor& tensor : tensors) {
    context.tensors_by_name[tensor.name] = &tensor;
    const Metadata* metadata = tensor.metadata.get();
    if (metadata && !metadata->empty() &&
        (context.file_metadata.empty() || context.file_metadata.back() != metadata))
      context.file_metadata.push_back(metadata);
  }
  // A part may come before its weight, so the parameters are read last.
  std::vector<std::unique_ptr<Weight>> weights(tensors.size());
  for (const bool reads_parameters : {false, true}) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const bool is_parameter = is_parameter_name(tensors[i].name) && !tensors[i].name.ends_with("_qdata");
      if (is_parameter == reads_parameters && !context.parts.contains(&tensors[i]))
        weights[i] = std::make_unique<Weight>(read_weight(tensors[i], context));
    }
  }
  Checkpoint checkpoint;
  checkpoint.weights.reserve(tensors.size() - context.parts.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (weights[i] && (!context.parts.contains(&tensors[i]) || weights[i]->encoding))
      checkpoint.weights.push_back(std::move(*weights[i]));
    weights[i].reset();
  }
  classify_weights(checkpoint.weights, context);
  if (const std::string* name = context.find_metadata("general.architecture")) {
    checkpoint.architecture = *name;
  } else if (config.text_model.get_value("model_type").is_string()) {
    checkpoint.architecture = config.text_model.get_word("model_type");
  }
  checkpoint.has_rotated_weights = !config.quantization.get_object("transform_config").empty();
  return checkpoint;
}

Checkpoint open_checkpoint(const std::filesystem::path& path, const OpenOptions& options) {
  return decode_checkpoint(open_tensors(path, options), read_model_config(path));
}

Weight select_expert(const Weight& weight, std::int64_t index) {
  Weight expert = weight;
  expert.values = slice_tensor(weight.values, index);
  expert.values.name = fmt::format("{}[{}]", weight.values.name, index);
  expert.values.note = weight.values.note;
  expert.values.metadata = weight.values.metadata;
  expert.values.ggml_type = weight.values.ggml_type;
  expert.expert_index = index;
  return expert;
}

std::optional<Weight> find_weight(std::span<const Weight> weights, const std::string& name) {
  const auto find_exact = [&](const std::string& full_name) -> std::optional<Weight> {
    const std::size_t bracket = full_name.ends_with(']') ? full_name.rfind('[') : std::string::npos;
    for (const Weight& weight : weights) {
      if (weight.values.name == full_name) return weight;
    }
    if (bracket == std::string::npos) return {};
    const std::int64_t index =
        parse_integer(full_name.substr(bracket + 1, full_name.size() - bracket - 2)).value_or(-1);
    for (const Weight& weight : weights) {
      const Tensor& stack = weight.values;
      if (stack.name == full_name.substr(0, bracket) && stack.error_message.empty() &&
          stack.shape.size() >= 2 && index >= 0 && index < stack.shape[0])
        return select_expert(weight, index);
    }
    return {};
  };
  if (name.empty()) return {};
  if (auto weight = find_exact(name)) return weight;
  const std::string gguf_name = get_gguf_name(
      get_canonical_name(name), [&](const std::string& other) { return find_exact(other).has_value(); });
  return gguf_name.empty() ? std::nullopt : find_exact(gguf_name);
}

void split_experts(Checkpoint& checkpoint) {
  if (std::ranges::none_of(checkpoint.weights, is_expert_stack)) return;
  std::vector<Weight> weights;
  for (Weight& weight : checkpoint.weights) {
    const Tensor& values = weight.values;
    if (!is_expert_stack(weight)) {
      weights.push_back(std::move(weight));
      continue;
    }
    for (std::int64_t index = 0; index < values.shape[0]; ++index)
      weights.push_back(select_expert(weight, index));
  }
  checkpoint.weights = std::move(weights);
}

BlockedTensor orient_blocks(const Weight& weight, BlockAxis axis) {
  BlockedTensor result{weight.values};
  const std::size_t rank = weight.values.shape.size();
  if (axis == BlockAxis::last || rank < 2) return result;
  const std::string& name = weight.values.name;
  if (weight.role == TensorRole::weight && name.ends_with(".weight") &&
      (rank > 3 || (rank == 3 && name.contains("conv"))))
    result.matrix.column_rank = static_cast<int>(rank) - 1;
  result.has_blocks_down_columns = weight.has_input_rows() == (axis == BlockAxis::input);
  return result;
}

}  // namespace lanescope
