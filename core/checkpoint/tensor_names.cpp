#include "core/checkpoint/tensor_names.hpp"

#include "core/base/text.hpp"

namespace lanescope {
namespace {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return text.ends_with(suffix); });
}

struct GgufName {
  std::string_view name;
  /// The modules that it stands for, separated by spaces.
  std::string_view modules;
};

constexpr GgufName kGgufModelNames[] = {
    {"token_embd", "embed_tokens wte word_embeddings embed_in embeddings.word_embeddings"},
    {"position_embd", "wpe embeddings.position_embeddings"},
    {"token_types", "embeddings.token_type_embeddings"},
    {"token_embd_norm", "embeddings.LayerNorm word_embeddings_layernorm"},
    {"output", "lm_head embed_out"},
    {"output_norm", "norm ln_f norm_f final_layernorm final_layer_norm"},
};

/// A module that is listed twice takes the first name that the file has.
constexpr GgufName kGgufLayerNames[] = {
    {"attn_norm", "input_layernorm ln_1"},
    {"attn_q", "self_attn.q_proj attention.self.query"},
    {"attn_k", "self_attn.k_proj attention.self.key"},
    {"attn_v", "self_attn.v_proj attention.self.value"},
    {"attn_qkv", "self_attn.qkv_proj attn.c_attn self_attention.query_key_value"},
    {"attn_output",
     "self_attn.o_proj self_attn.dense attn.c_proj self_attention.dense attention.output.dense"},
    {"attn_output_norm", "attention.output.LayerNorm"},
    {"attn_q_norm", "self_attn.q_norm"},
    {"attn_k_norm", "self_attn.k_norm"},
    {"attn_q_a", "self_attn.q_a_proj"},
    {"attn_q_b", "self_attn.q_b_proj"},
    {"attn_q_a_norm", "self_attn.q_a_layernorm"},
    {"attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa"},
    {"attn_kv_a_norm", "self_attn.kv_a_layernorm"},
    {"attn_kv_b", "self_attn.kv_b_proj"},
    {"attn_sinks", "self_attn.sinks"},
    {"post_attention_norm", "post_attention_layernorm"},
    {"ffn_norm", "post_attention_layernorm pre_feedforward_layernorm ln_2"},
    {"post_ffw_norm", "post_feedforward_layernorm"},
    {"layer_output_norm", "output.LayerNorm"},
    {"ffn_gate", "mlp.gate_proj feed_forward.gate_proj"},
    {"ffn_up",
     "mlp.up_proj feed_forward.up_proj mlp.gate_up_proj mlp.c_fc mlp.fc1 mlp.dense_h_to_4h "
     "intermediate.dense"},
    {"ffn_down", "mlp.down_proj feed_forward.down_proj mlp.c_proj mlp.fc2 mlp.dense_4h_to_h output.dense"},
    {"ffn_gate_inp", "mlp.gate mlp.router block_sparse_moe.gate feed_forward.router"},
    {"ffn_gate_inp_shexp", "mlp.shared_expert_gate"},
    {"ffn_gate_shexp",
     "mlp.shared_expert.gate_proj mlp.shared_experts.gate_proj feed_forward.shared_expert.gate_proj"},
    {"ffn_up_shexp",
     "mlp.shared_expert.up_proj mlp.shared_experts.up_proj feed_forward.shared_expert.up_proj"},
    {"ffn_down_shexp",
     "mlp.shared_expert.down_proj mlp.shared_experts.down_proj feed_forward.shared_expert.down_proj"},
};

constexpr GgufName kGgufExpertNames[] = {
    {"ffn_gate_exps", "gate_proj w1"},
    {"ffn_up_exps", "up_proj w3"},
    {"ffn_down_exps", "down_proj w2"},
    {"ffn_gate_up_exps", "gate_up_proj"},
};

/// Removes and returns the text up to the first dot.
std::string_view take_component(std::string_view& name) {
  const std::string_view component = name.substr(0, name.find('.'));
  name.remove_prefix(std::min(component.size() + 1, name.size()));
  return component;
}

}  // namespace

std::string_view get_prefix(std::string_view name) { return name.substr(0, name.rfind('.') + 1); }
std::string_view get_leaf(std::string_view name) { return name.substr(name.rfind('.') + 1); }

std::string_view get_module_leaf(std::string_view name) {
  const std::string_view prefix = get_prefix(name);
  return prefix.empty() ? prefix : get_leaf(prefix.substr(0, prefix.size() - 1));
}

std::string get_unquantized_name(const std::string& name) {
  const std::string prefix(get_prefix(name));
  const std::string_view leaf = get_leaf(name);
  if (leaf == "qweight" || name == "blocks") return prefix + "weight";
  if (leaf.starts_with('_') && leaf.ends_with("_qdata") && leaf.size() > 7)
    return prefix + std::string(leaf.substr(1, leaf.size() - 7));
  return ends_with_any(name, {"weight_packed", "_blocks", ".blocks"}) ? name.substr(0, name.size() - 7)
                                                                      : name;
}

bool is_codes_name(std::string_view name) {
  return ends_with_any(name, {"weight", "_packed", "_qdata", "blocks"}) ||
         (name.contains('.') && contains_word("W_q trellis codes compressed Qidxs", get_leaf(name)));
}

bool is_activation_scale_name(std::string_view name) {
  return contains_word("scale_input qscale_act kv_scale k_scale v_scale q_scale prob_scale",
                       get_leaf(name)) ||
         ends_with_any(name, {"input_scale", "input_global_scale", "output_scale", "activation_scale",
                              "_act_per_tensor_scale", "_act_quant_scale"});
}

bool is_parameter_name(std::string_view name) {
  const std::string_view leaf = get_leaf(name);
  return is_activation_scale_name(name) || name.contains(".quant_state.") || leaf.starts_with("_weight_") ||
         contains_any(leaf, {"weight_scale", "zero_point", "g_idx", "absmax", "quant_map", "global_scale",
                             "_scale_inv"}) ||
         leaf.ends_with("scales") ||
         contains_word(
             "qzeros zeros biases SCB weight_shape weight_format comfy_quant scale_weight scaled_fp8 "
             "pre_quant_scale input_scale_ub",
             leaf);
}

bool is_norm(std::string_view name) {
  const std::string module = to_lower(get_module_leaf(name));
  return module.contains("norm") || module == "ln" || module.starts_with("ln_") || module.ends_with("_ln");
}

bool is_bias(std::string_view name) { return name.substr(0, name.find('[')).ends_with("bias"); }

bool is_derived_buffer(std::string_view name) {
  return ends_with_any(name, {"inv_freq", ".attn.bias", ".attention.bias", "masked_bias", "causal_mask",
                              "position_ids", "relative_position_index", "cos_cached", "sin_cached",
                              "freqs_cis", "num_batches_tracked"}) ||
         name.starts_with("rope_f");
}

bool is_embedding(std::string_view name) {
  return contains_word("embed_tokens wte word_embeddings embed_in embed tok_embeddings token_embd shared",
                       get_module_leaf(name));
}

bool is_expert_stack_name(std::string_view name) {
  return contains_any(name, {"expert", "_exps.", "switch_mlp", "moe", ".mlp1_", ".mlp2_"});
}

std::string get_canonical_name(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  for (std::string_view rest = name; name.contains('.'); name = rest) {
    if (!contains_word("model transformer language_model base_model module state_dict model_state_dict "
                       "diffusion_model _orig_mod gpt_neox bert",
                       take_component(rest)))
      break;
  }
  const std::size_t bracket = name.rfind('[');
  for (const std::string_view stack : {".experts.", ".switch_mlp."}) {
    const std::size_t at = name.rfind(stack, bracket);
    if (bracket == std::string_view::npos || at == std::string_view::npos) continue;
    std::string_view projection = name.substr(0, bracket).substr(at + stack.size());
    if (projection.ends_with(".weight")) projection.remove_suffix(7);
    const bool is_stacked_bias = projection.ends_with("bias") && projection.size() > 5;
    return fmt::format("{}.experts.{}.{}.{}", name.substr(0, at),
                       name.substr(bracket + 1, name.size() - bracket - 2),
                       projection.substr(0, projection.size() - (is_stacked_bias ? 5 : 0)),
                       is_stacked_bias ? "bias" : "weight");
  }
  return std::string(name);
}

std::string get_gguf_name(std::string_view canonical_name,
                          const std::function<bool(const std::string&)>& exists) {
  std::string_view module = canonical_name;
  std::string_view leaf = get_leaf(module);
  if (contains_word("weight bias", leaf) && module.size() > leaf.size()) {
    module.remove_suffix(leaf.size() + 1);
  } else {
    leaf = "weight";
  }
  const auto find_name = [&](std::span<const GgufName> table, std::string_view prefix,
                             std::string_view suffix) {
    for (const GgufName& row : table) {
      if (!contains_word(row.modules, module)) continue;
      if (std::string name = fmt::format("{}{}.{}{}", prefix, row.name, leaf, suffix); exists(name))
        return name;
    }
    return std::string();
  };
  if (module.starts_with("encoder.")) take_component(module);
  if (!contains_word("layers layer h", module.substr(0, module.find('.'))))
    return find_name(kGgufModelNames, "", "");
  take_component(module);
  const std::string prefix = fmt::format("blk.{}.", take_component(module));
  if (module.ends_with("e_score_correction_bias")) return prefix + "exp_probs_b.bias";
  const std::size_t experts = module.find(".experts.");
  if (experts == std::string_view::npos) return find_name(kGgufLayerNames, prefix, "");
  module.remove_prefix(experts + 9);
  const std::string suffix = fmt::format("[{}]", take_component(module));
  return find_name(kGgufExpertNames, prefix, suffix);
}

bool is_outside_gguf(std::string_view name) {
  return contains_any(name, {"vision", "visual", "audio", "projector", "mtp.", "pooler."});
}

}  // namespace lanescope
