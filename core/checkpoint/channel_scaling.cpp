#include "core/checkpoint/channel_scaling.hpp"

#include <ranges>

#include "core/checkpoint/tensor_names.hpp"

namespace lanescope {
namespace {

/// Each list is of module names, separated by spaces. Of the producers, the first that exists counts.
struct ModuleLink {
  std::string_view consumers;
  std::string_view producers;
};

constexpr ModuleLink kNormLinks[] = {
    {"q_proj k_proj v_proj qkv_proj query_key_value c_attn W_pack Wqkv wqkv wq wk wv q_a_proj "
     "kv_a_proj_with_mqa "
     "in_proj_qkv in_proj_z in_proj_a in_proj_b in_proj_qkvz in_proj_ba",
     "input_layernorm self_attn_layer_norm ln_1 ln_attn attention_norm attn_norm norm_1 layer_norm1"},
    {"gate_proj up_proj gate_up_proj fc1 fc_in c_fc dense_h_to_4h w1 w3 gate router shared_expert_gate",
     "pre_feedforward_layernorm post_attention_layernorm final_layer_norm ln_2 ln_mlp ffn_norm norm_2 "
     "layer_norm2 "
     "input_layernorm ln_1"},
    {"q_b_proj", "q_a_layernorm"},
    {"kv_b_proj", "kv_a_layernorm"},
};

/// A fused producer's last rows are those that feed the consumer.
constexpr ModuleLink kLinearLinks[] = {{"o_proj out_proj wo", "v_proj qkv_proj wv"},
                                       {"down_proj w2 fc2", "up_proj gate_up_proj w3 fc1"}};

/// "a." for "a.b." and for "a.b.c".
std::string_view get_parent_prefix(std::string_view name) {
  const std::string_view prefix = get_prefix(name);
  return prefix.empty() ? prefix : get_prefix(prefix.substr(0, prefix.size() - 1));
}

std::vector<float> read_row(const Tensor& tensor, std::int64_t row) {
  std::vector<float> values(tensor.columns());
  read_floats(tensor, row * tensor.columns(), values);
  return values;
}

/// The least-squares g in `stored = g * original` for one row, where `stored` has its columns' factors
/// applied.
float fit_row_gain(const Tensor& stored, const Tensor& original, std::int64_t row) {
  const std::vector<float> after = read_row(stored, row);
  const std::vector<float> before = read_row(original, row);
  double product = 0;
  double square = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    product += double{after[i]} * before[i];
    square += double{before[i]} * before[i];
  }
  const auto gain = static_cast<float>(product / square);
  return std::isnormal(gain) && gain > 0 ? gain : 1;
}

}  // namespace

ChannelScaling::ChannelScaling(const WeightMatcher& matcher) : matcher_(matcher) {
  // More than rounding to bfloat16 can do.
  constexpr float kTolerance = 0x1p-7F;
  const std::vector<Weight>& weights = matcher.stored().weights;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const Tensor& stored = weights[index].values;
    if (stored.shape.size() != 1 || !is_norm(get_original_name(index)) ||
        !get_original_name(index).ends_with(".weight"))
      continue;
    try {
      std::vector<float> ratios = read_row(stored, 0);
      const std::vector<float> original = read_row(matcher.align_original(index), 0);
      const float offset = matcher.get_gain_offset(index);
      for (std::size_t i = 0; i < ratios.size(); ++i) {
        const float ratio = (ratios[i] + offset) / (original[i] + offset);
        ratios[i] = is_finite(ratio) ? ratio : 1;
      }
      if (std::ranges::any_of(ratios, [](float ratio) { return std::abs(ratio - 1) > kTolerance; }))
        norm_ratios_[index] = std::move(ratios);
    } catch (const Error&) {
      // The comparison of the norm itself reports this.
    }
  }
}

const std::string& ChannelScaling::get_original_name(std::size_t index) const {
  const Weight* original = matcher_.find_original(index);
  return (original ? *original : matcher_.stored().weights[index]).values.name;
}

std::optional<std::size_t> ChannelScaling::find_linear(std::string_view prefix,
                                                       std::string_view modules) const {
  for (const auto module : std::views::split(modules, ' ')) {
    if (const auto index =
            matcher_.find_index(std::string(prefix).append(module.begin(), module.end()) + ".weight"))
      return index;
  }
  return {};
}

std::optional<std::size_t> ChannelScaling::find_changed_norm(std::size_t index) const {
  const Weight& weight = matcher_.stored().weights[index];
  if (norm_ratios_.empty() || weight.values.shape.size() != 2 || is_bias(weight.values.name)) return {};
  const std::string& name = get_original_name(index);
  const std::string module(get_module_leaf(get_canonical_name(name)));
  for (const ModuleLink& link : kNormLinks) {
    if (!contains_word(link.consumers, module)) continue;
    for (std::string_view prefix = get_parent_prefix(name); !prefix.empty();
         prefix = get_parent_prefix(prefix)) {
      const auto norm = find_linear(prefix, link.producers);
      if (!norm) continue;
      const auto ratios = norm_ratios_.find(*norm);
      const std::int64_t input_count = weight.values.shape[weight.has_input_rows() ? 0 : 1];
      return ratios != norm_ratios_.end() && std::ssize(ratios->second) == input_count ? norm : std::nullopt;
    }
  }
  return {};
}

std::vector<float> ChannelScaling::get_norm_ratios(std::size_t index) const {
  const auto norm = find_changed_norm(index);
  return norm ? norm_ratios_.at(*norm) : std::vector<float>();
}

/// No tensor records these factors. They are fitted to the producer's rows, and count only if their inverses
/// also bring the consumer's columns closer to its original. Empty otherwise.
std::vector<float> ChannelScaling::find_row_gains(std::size_t producer, std::size_t consumer) const try {
  constexpr std::int64_t kProbedChannels = 8;
  constexpr std::int64_t kProbedRows = 64;
  const Weight& first = matcher_.stored().weights[producer];
  const Weight& second = matcher_.stored().weights[consumer];
  if (first.values.shape.size() != 2 || second.values.shape.size() != 2 || first.has_input_rows() ||
      second.has_input_rows())
    return {};
  const std::int64_t count = second.values.columns();
  const std::int64_t first_row = first.values.rows() - count;
  if (first_row < 0 || count == 0 || first.values.size() == 0) return {};

  const Tensor stored = scale_channels(first.values, {.columns = get_norm_ratios(producer)});
  const Tensor original = matcher_.align_original(producer);
  // Quantization itself moves a gain by about its noise-to-signal ratio.
  const auto is_scaled = [&](std::int64_t probe) {
    return std::abs(fit_row_gain(stored, original, first_row + probe * count / kProbedChannels) - 1) > 0.04F;
  };
  if (std::ranges::none_of(std::views::iota(std::int64_t{0}, kProbedChannels), is_scaled)) return {};
  std::vector<float> gains(count);
  for (std::int64_t channel = 0; channel < count; ++channel)
    gains[channel] = fit_row_gain(stored, original, first_row + channel);

  const Tensor expected = matcher_.align_original(consumer);
  const auto get_noise = [&](const Tensor& values) {
    return compare_tensors(values, expected, {}, nullptr, kProbedRows * count).noise;
  };
  return get_noise(scale_channels(second.values, {.columns = gains})) < 0.8 * get_noise(second.values)
             ? gains
             : std::vector<float>();
} catch (const Error&) {
  // The comparison of the weight that cannot be read reports this.
  return {};
}

ChannelFolding ChannelScaling::find_folding(std::size_t index) const {
  const Weight& weight = matcher_.stored().weights[index];
  const std::string& name = get_original_name(index);
  ChannelFolding folding;
  if (matcher_.find_index(name) != index) return folding;
  if (name.ends_with(".bias") && weight.values.shape.size() == 1) {
    // A bias is scaled as its module's outputs are.
    const auto owner = matcher_.find_index(fmt::format("{}weight", get_prefix(name)));
    if (!owner || matcher_.stored().weights[*owner].has_input_rows()) return folding;
    std::vector<float> factors = find_folding(*owner).factors.rows;
    if (const auto ratios = norm_ratios_.find(*owner); ratios != norm_ratios_.end()) {
      for (const float ratio : ratios->second) factors.push_back(ratio == 0 ? 1 : 1 / ratio);
    }
    if (std::ssize(factors) == weight.values.size())
      folding = {{.columns = std::move(factors)}, {matcher_.get_name(*owner)}};
    return folding;
  }
  if (const auto norm = find_changed_norm(index)) {
    (weight.has_input_rows() ? folding.factors.rows : folding.factors.columns) = norm_ratios_.at(*norm);
    folding.partner_names.push_back(matcher_.get_name(*norm));
  }
  const std::string_view module = get_module_leaf(name);
  for (const ModuleLink& link : kLinearLinks) {
    const bool is_consumer = contains_word(link.consumers, module);
    if (!is_consumer && !contains_word(link.producers, module)) continue;
    const auto producer = find_linear(get_parent_prefix(name), link.producers);
    const auto consumer = find_linear(get_parent_prefix(name), link.consumers);
    if (!producer || !consumer || (is_consumer ? consumer : producer) != index) continue;
    const std::vector<float> gains = find_row_gains(*producer, *consumer);
    if (gains.empty()) continue;
    folding.partner_names.push_back(matcher_.get_name(is_consumer ? *producer : *consumer));
    if (is_consumer) {
      folding.factors.columns = gains;
      continue;
    }
    folding.factors.rows.assign(weight.values.rows() - std::ssize(gains), 1);
    for (const float gain : gains) folding.factors.rows.push_back(1 / gain);
  }
  return folding;
}

}  // namespace lanescope
