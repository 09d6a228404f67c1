#include "core/checkpoint/structure_checks.hpp"

#include <ranges>
#include <set>
#include <unordered_set>

#include "core/checkpoint/scale_checks.hpp"
#include "core/checkpoint/tensor_names.hpp"

namespace lanescope {
namespace {

/// The projections that vLLM and SGLang concatenate into one weight.
constexpr std::string_view kFusedProjections[] = {"q_proj k_proj v_proj", "gate_proj up_proj", "w1 w3",
                                                  "q_a_proj kv_a_proj_with_mqa"};

void check_fused_scales(const Checkpoint& checkpoint, std::vector<VerificationFinding>& findings) {
  struct Member {
    const Weight* weight;
    float scale;
  };
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Member>> groups;
  for (const Weight& weight : checkpoint.weights) {
    if (!weight.scale_rules.shares_global_scale || weight.encoding->global_scale.value().size() != 1)
      continue;
    const std::string_view module = get_module_leaf(weight.values.name);
    const std::string_view prefix = get_prefix(weight.values.name);
    for (const std::string_view fused : kFusedProjections) {
      if (!contains_word(fused, module)) continue;
      float scale = 0;
      read_floats(weight.encoding->global_scale.value(), 0, {&scale, 1});
      groups[{prefix.substr(0, prefix.size() - module.size() - 1), fused}].push_back({&weight, scale});
    }
  }
  for (const std::vector<Member>& members : std::views::values(groups)) {
    const auto [smallest, largest] = std::ranges::minmax(members, {}, &Member::scale);
    // vLLM compares them with this tolerance.
    if (!(largest.scale - smallest.scale > 1e-5F * largest.scale)) continue;
    std::vector<std::string> values;
    for (const Member& member : members)
      values.push_back(
          fmt::format("'{}' is {}", member.weight->encoding->global_scale.value().name, member.scale));
    findings.push_back(
        {members.front().weight->values.name, "fused-scale",
         fmt::format("servers fuse these projections under one global scale, but theirs differ: {}",
                     fmt::join(values, ", "))});
  }
}

bool has_input_scale(const Weight& weight) {
  return std::ranges::any_of(weight.activation_scales,
                             [](const Tensor& scale) { return get_leaf(scale.name).contains("input"); });
}

void check_experts(const Checkpoint& checkpoint, std::vector<VerificationFinding>& findings) {
  struct Layer {
    std::set<std::int64_t> experts;
    /// By the part of the name after the expert's number.
    std::map<std::string_view, std::map<std::int64_t, const Weight*>> projections;
  };
  std::map<std::string_view, Layer> layers;
  for (const Weight& weight : checkpoint.weights) {
    const std::string_view name = weight.values.name;
    const std::size_t at = name.rfind(".experts.");
    if (weight.role != TensorRole::weight || at == std::string_view::npos) continue;
    const std::string_view rest = name.substr(at + 9);
    const auto expert = parse_integer(rest.substr(0, rest.find('.')));
    if (!expert || !rest.contains('.')) continue;
    Layer& layer = layers[name.substr(0, at + 9)];
    layer.experts.insert(*expert);
    layer.projections[rest.substr(rest.find('.'))][*expert] = &weight;
  }
  for (const auto& [prefix, layer] : layers) {
    for (const auto& [suffix, weights] : layer.projections) {
      // What only a few experts have is not required of the rest.
      if (2 * weights.size() < layer.experts.size()) continue;
      const auto scaled_count = std::ranges::count_if(
          std::views::values(weights), [](const Weight* weight) { return has_input_scale(*weight); });
      for (const std::int64_t expert : layer.experts) {
        const auto found = weights.find(expert);
        if (found == weights.end()) {
          findings.push_back({fmt::format("{}{}{}", prefix, expert, suffix), "missing",
                              fmt::format("it is missing, and {} of the layer's {} experts have theirs",
                                          weights.size(), layer.experts.size())});
        } else if (const Weight& weight = *found->second; scaled_count > 0 && weight.encoding &&
                                                          !has_input_scale(weight) &&
                                                          weight.missing_input_scale.empty()) {
          findings.push_back(
              {weight.values.name, "scale",
               fmt::format("its input scale is missing, and {} of the layer's other experts have one",
                           scaled_count)});
        }
      }
    }
  }
}

void check_stray_parameters(const Checkpoint& checkpoint, std::vector<VerificationFinding>& findings) {
  std::unordered_set<std::string_view> prefixes;
  for (const Weight& weight : checkpoint.weights) {
    if (weight.role == TensorRole::weight) prefixes.insert(get_prefix(weight.values.name));
  }
  for (const Weight& weight : checkpoint.weights) {
    if (weight.role != TensorRole::parameter) continue;
    const std::string_view name = weight.values.name;
    const std::string_view leaf = get_leaf(name);
    if (is_activation_scale_name(name)) {
      if (std::string message = check_positive_values(weight.values); !message.empty())
        findings.push_back({std::string(name), "scale", std::move(message)});
    } else if (leaf.contains("weight_scale") || contains_word("qzeros absmax SCB", leaf)) {
      const std::string_view prefix =
          leaf == "absmax" ? get_prefix(name.substr(0, name.rfind('.'))) : get_prefix(name);
      if (prefixes.insert(prefix).second)
        findings.push_back({fmt::format("{}weight", prefix), "missing",
                            fmt::format("it is missing, and '{}' is present", name)});
    }
  }
}

}  // namespace

std::vector<VerificationFinding> check_structure(const Checkpoint& checkpoint) {
  std::vector<VerificationFinding> findings;
  check_stray_parameters(checkpoint, findings);
  check_experts(checkpoint, findings);
  check_fused_scales(checkpoint, findings);
  return findings;
}

}  // namespace lanescope
