#include "core/checkpoint/model_layout.hpp"

#include "core/checkpoint/tensor_names.hpp"

namespace lanescope {
namespace {

std::string find_word(const Settings& settings, const std::string& key) {
  return settings.get_value(key).is_string() ? settings.get_word(key) : "";
}

bool has_conv1d_name(std::string_view name) {
  return get_leaf(name) == "weight" &&
         contains_word("c_attn q_attn c_proj c_fc c_fc2", get_module_leaf(name));
}

/// Other models use GPT-2's names for [out, in] weights. Without a config, a bias shows which extent is
/// `out`.
bool uses_conv1d(const DecodingContext& context) {
  if (contains_word("gpt2 openai-gpt imagegpt decision_transformer jais",
                    find_word(context.config.model, "model_type")))
    return true;
  return std::ranges::any_of(context.tensors_by_name, [&](const auto& entry) {
    const Tensor& weight = *entry.second;
    if (weight.shape.size() != 2 || weight.shape[0] == weight.shape[1] || is_integer(weight.type) ||
        !has_conv1d_name(weight.name))
      return false;
    const auto bias = context.tensors_by_name.find(fmt::format("{}bias", get_prefix(weight.name)));
    return bias != context.tensors_by_name.end() && bias->second->size() == weight.shape[1];
  });
}

/// Whether the unquantized stack is [experts, in, out]. `hidden_size` tells unless both extents equal it.
bool has_input_major_experts(const Weight& weight, const DecodingContext& context) {
  const Tensor& values = weight.values;
  const std::string_view leaf = get_leaf(values.name);
  if (values.shape.size() != 3 || !contains_word("gate_up_proj down_proj", leaf)) return false;
  // Only gpt-oss has these.
  if (context.tensors_by_name.contains(values.name + "_blocks") ||
      context.tensors_by_name.contains(values.name + "_bias"))
    return true;
  const std::string model_type = find_word(context.config.model, "model_type");
  if (model_type == "gpt_oss" || model_type.starts_with("llama4")) return true;
  const nlohmann::json& hidden_size = context.config.text_model.get_value("hidden_size");
  const bool is_down = leaf == "down_proj";
  if (values.shape[1] != values.shape[2]) return hidden_size == values.shape[is_down ? 2 : 1];
  // A square stack is laid out as its sibling is.
  const auto sibling = context.tensors_by_name.find(
      fmt::format("{}{}", get_prefix(values.name), is_down ? "gate_up_proj" : "down_proj"));
  if (sibling == context.tensors_by_name.end()) return false;
  const std::vector<std::int64_t>& shape = sibling->second->shape;
  return shape.size() == 3 && shape[1] != shape[2] && shape[is_down ? 1 : 2] == values.shape[1];
}

bool has_auxiliary_name(std::string_view name) {
  const std::string_view leaf = get_leaf(name);
  return is_norm(name) || is_bias(name) || is_derived_buffer(name) || leaf.starts_with("running_") ||
         leaf.ends_with("norm") || leaf.ends_with("mask") || name.contains("rotary_emb.");
}

}  // namespace

void classify_weights(std::vector<Weight>& weights, const DecodingContext& context) {
  const auto is_matrix = [](const Weight& weight) {
    const Tensor& values = weight.values;
    return weight.role == TensorRole::weight &&
           (weight.is_quantized ||
            (values.shape.size() >= 2 && !is_integer(values.type) && !has_auxiliary_name(values.name)));
  };
  // A vector is data, such as an activation, unless it belongs to a module of a model.
  const bool has_matrices = std::ranges::any_of(weights, is_matrix);
  const bool is_one_array = weights.size() == 1 && !weights[0].values.metadata;
  const bool has_conv1d = uses_conv1d(context);
  for (Weight& weight : weights) {
    const Tensor& values = weight.values;
    if (weight.role == TensorRole::weight && !is_one_array && values.error_message.empty() &&
        !is_matrix(weight) &&
        (has_auxiliary_name(values.name) ||
         (has_matrices && (values.name.contains('.') || is_integer(values.type) || values.shape.empty()))))
      weight.role = TensorRole::auxiliary;
    const bool is_flax_kernel = values.name.ends_with(".kernel") || values.name.ends_with("/kernel");
    weight.model_has_input_rows = values.shape.size() == 2
                                      ? (has_conv1d && has_conv1d_name(values.name)) || is_flax_kernel
                                      : has_input_major_experts(weight, context);
  }
}

}  // namespace lanescope
