#include "core/checkpoint/weight_matcher.hpp"

#include <future>
#include <ranges>
#include <unordered_set>

#include "core/checkpoint/tensor_names.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

/// The architectures whose q and k rows llama.cpp's converter interleaves.
constexpr std::string_view kInterleavedArchitectures =
    "llama llama-embed mistral3 smollm3 granite granitemoe granitehybrid arcee arctic chameleon deci "
    "deepseek llada minicpm olmo xverse";

bool is_from_gguf(const Weight& weight) { return weight.values.ggml_type != nullptr; }

bool is_output_head(std::string_view name) {
  return name.ends_with("lm_head.weight") || name == "output.weight";
}

std::string find_metadata_value(const Tensor& tensor, const std::string& key) {
  return tensor.metadata && tensor.metadata->contains(key) ? tensor.metadata->at(key) : "";
}

/// The gate or the up projection of a fused expert. gpt-oss alternates their rows; others have the gate
/// first.
Weight select_fused_half(const Weight& fused, bool is_up, bool is_interleaved) {
  Weight half{.role = fused.role, .is_quantized = fused.is_quantized, .is_output_major = true};
  const Tensor rows = fused.has_input_rows() ? transpose_tensor(fused.values) : fused.values;
  const std::int64_t count = rows.shape[0] / 2;
  half.values = select_rows(rows, count, [=](std::int64_t row) {
    return is_interleaved ? 2 * row + (is_up ? 1 : 0) : row + (is_up ? count : 0);
  });
  half.values.name.replace(half.values.name.rfind("gate_up_proj"), 12, is_up ? "up_proj" : "gate_proj");
  return half;
}

}  // namespace

Tensor interleave_head_rows(const Tensor& tensor, std::int64_t head_count, bool is_inverse) {
  if (tensor.shape.empty() || head_count < 1 || tensor.shape[0] % head_count != 0 ||
      tensor.shape[0] / head_count % 2 != 0)
    fail("it is {}, which is not {} heads of an even size", format_shape(tensor.shape), head_count);
  const std::int64_t half = tensor.shape[0] / head_count / 2;
  return select_rows(tensor, tensor.shape[0], [=](std::int64_t row) {
    const std::int64_t i = row % (2 * half);
    return row - i + (is_inverse ? i % half * 2 + i / half : i % 2 * half + i / 2);
  });
}

WeightMatcher::WeightMatcher(const Checkpoint& stored, Checkpoint original, const MatchOptions& options)
    : stored_(stored),
      architecture_(stored.architecture.empty() ? original.architecture : stored.architecture),
      has_rotation_mismatch_(stored.has_rotated_weights != original.has_rotated_weights),
      matches_(stored.weights.size()) {
  for (Weight& weight : original.weights) {
    if (!options.is_same_file || !weight.is_quantized) originals_.push_back(std::move(weight));
  }
  if (!options.original_name.empty()) {
    std::vector<Tensor> tensors;
    for (const Weight& weight : originals_) tensors.push_back(weight.values);
    std::ranges::fill(matches_, &originals_[&find_tensor(tensors, options.original_name) - tensors.data()]);
    return;
  }
  match_by_key([](const Weight& weight) { return weight.values.name; });
  if (std::ranges::contains(matches_, nullptr)) {
    match_by_canonical_name();
    split_fused_experts();
    match_by_shape(options.is_same_file);
  }
  for (std::size_t i = 0; i < matches_.size(); ++i) {
    if (matches_[i]) indices_by_name_[matches_[i]->values.name] = i;
    if (!matches_[i] && is_output_head(stored.weights[i].values.name)) matches_[i] = find_embedding();
  }
  // A file of one array names it after itself.
  if (matches_.size() == 1 && originals_.size() == 1)
    indices_by_original_[matches_[0] = &originals_.front()] = 0;
}

/// Pairs the unmatched weights whose key is not empty and is unique on both sides.
void WeightMatcher::match_by_key(const std::function<std::string(const Weight&)>& get_key) {
  struct Entry {
    std::size_t index = 0;
    int stored_count = 0;
    const Weight* original = nullptr;
    int original_count = 0;
  };
  std::unordered_map<std::string, Entry> entries(matches_.size());
  for (std::size_t i = 0; i < matches_.size(); ++i) {
    if (matches_[i]) continue;
    Entry& entry = entries[get_key(stored_.weights[i])];
    entry.index = i;
    ++entry.stored_count;
  }
  entries.erase("");
  for (const Weight& weight : originals_) {
    const auto found = indices_by_original_.contains(&weight) ? entries.end() : entries.find(get_key(weight));
    if (found == entries.end()) continue;
    found->second.original = &weight;
    ++found->second.original_count;
  }
  for (const Entry& entry : std::views::values(entries)) {
    if (entry.stored_count == 1 && entry.original_count == 1)
      indices_by_original_[matches_[entry.index] = entry.original] = entry.index;
  }
}

void WeightMatcher::match_by_canonical_name() {
  match_by_key([](const Weight& weight) { return get_canonical_name(weight.values.name); });
  std::unordered_set<std::string> gguf_names;
  const auto add_name = [&](const Weight& weight) {
    if (is_from_gguf(weight)) gguf_names.insert(get_canonical_name(weight.values.name));
  };
  std::ranges::for_each(stored_.weights, add_name);
  std::ranges::for_each(originals_, add_name);
  if (gguf_names.empty()) return;
  // Where a layer has one norm after attention, it is `ffn_norm`, or in some architectures
  // `post_attention_norm`.
  match_by_key([&](const Weight& weight) {
    const std::string name = get_canonical_name(weight.values.name);
    return is_from_gguf(weight) ? name : get_gguf_name(name, [&](const std::string& candidate) {
      return gguf_names.contains(candidate);
    });
  });
}

void WeightMatcher::split_fused_experts() {
  std::vector<Weight> halves;
  for (Weight& weight : originals_) {
    const Tensor& values = weight.values;
    if (indices_by_original_.contains(&weight) || !weight.expert_index ||
        !values.name.contains("gate_up_proj"))
      continue;
    for (const bool is_up : {false, true})
      halves.push_back(select_fused_half(weight, is_up, contains_word("gpt_oss gpt-oss", architecture_)));
    // Its halves stand for it from now on.
    weight.role = TensorRole::parameter;
  }
  if (halves.empty()) return;
  std::ranges::move(halves, std::back_inserter(originals_));
  match_by_canonical_name();
}

void WeightMatcher::match_by_shape(bool reuses_originals) {
  const auto get_shape_key = [](const Weight& weight) {
    return weight.role == TensorRole::weight && weight.values.error_message.empty()
               ? format_shape(weight.values.shape)
               : "";
  };
  // The only original of its shape, whether or not it has a match.
  std::unordered_map<std::string, const Weight*> only_originals;
  for (const Weight& weight : originals_) {
    if (const auto [entry, is_new] = only_originals.emplace(get_shape_key(weight), &weight); !is_new)
      entry->second = nullptr;
  }
  only_originals[""] = nullptr;
  if (!reuses_originals) {
    return match_by_key([&](const Weight& weight) {
      const Weight* only = only_originals[get_shape_key(weight)];
      return only && (weight.is_quantized || only == &weight) ? get_shape_key(weight) : "";
    });
  }
  for (std::size_t i = 0; i < matches_.size(); ++i) {
    if (!matches_[i]) matches_[i] = only_originals[get_shape_key(stored_.weights[i])];
  }
}

const Weight* WeightMatcher::find_embedding() const {
  const auto found =
      std::ranges::find_if(originals_, [](const Weight& weight) { return is_embedding(weight.values.name); });
  return found == originals_.end() ? nullptr : &*found;
}

std::optional<std::size_t> WeightMatcher::find_index(std::string_view original_name) const {
  const auto found = indices_by_name_.find(original_name);
  return found == indices_by_name_.end() ? std::nullopt : std::optional(found->second);
}

const std::string& WeightMatcher::get_name(std::size_t index) const {
  const Weight& weight = stored_.weights[index];
  const bool is_mapped =
      is_from_gguf(weight) && matches_[index] && find_index(matches_[index]->values.name) == index;
  return (is_mapped ? *matches_[index] : weight).values.name;
}

std::int64_t WeightMatcher::get_head_count(std::size_t index) const {
  const Weight& weight = stored_.weights[index];
  if (!matches_[index] || is_from_gguf(weight) == is_from_gguf(*matches_[index])) return 0;
  const Tensor& tensor = (is_from_gguf(weight) ? weight : *matches_[index]).values;
  const std::string_view module = get_module_leaf(tensor.name);
  if (module != "attn_q" && module != "attn_k") return 0;
  const std::string key = find_metadata_value(tensor, "general.architecture") + ".attention.head_count";
  std::string counts = module == "attn_k" ? find_metadata_value(tensor, key + "_kv") : "";
  if (counts.empty()) counts = find_metadata_value(tensor, key);
  // A list has a count for each layer.
  const std::string_view layer =
      get_module_leaf(get_prefix(tensor.name).substr(0, get_prefix(tensor.name).size() - 1));
  for (std::int64_t skipped = parse_integer(layer).value_or(0); skipped > 0 && counts.contains(',');
       --skipped)
    counts.erase(0, counts.find(',') + 1);
  return parse_integer(counts.substr(0, counts.find(','))).value_or(-1);
}

bool WeightMatcher::has_offset_gain(const Weight& weight) const {
  const std::string& name = weight.values.name;
  return !is_from_gguf(weight) && is_norm(name) && name.ends_with("weight") &&
         !name.contains("linear_attn.") && !is_outside_gguf(name) &&
         contains_word(
             "gemma gemma2 gemma3 gemma3_text nemotron qwen3_next qwen3next qwen3_5_text qwen3_5_moe_text "
             "qwen35 qwen35moe",
             architecture_);
}

float WeightMatcher::get_gain_offset(std::size_t index) const {
  return has_offset_gain(stored_.weights[index]) ? 1 : 0;
}

Tensor WeightMatcher::orient_original(std::size_t index) const {
  if (!matches_[index]) fail("the original has no tensor of this name");
  const Weight& weight = stored_.weights[index];
  const Weight& original = *matches_[index];
  if (!original.values.error_message.empty())
    fail("cannot read the original's '{}': {}", original.values.name, original.values.error_message);
  if (has_rotation_mismatch_)
    fail("the config has a 'transform_config', so the weights are rotated and cannot be compared");
  Tensor values = original.values;
  if ((weight.model_has_input_rows || original.model_has_input_rows) &&
      weight.is_output_major != original.is_output_major && values.shape.size() >= 2)
    values = transpose_tensor(values);
  if (const std::int64_t head_count = get_head_count(index); head_count != 0) {
    const Tensor& gguf = (is_from_gguf(weight) ? weight : original).values;
    if (contains_word(kInterleavedArchitectures, find_metadata_value(gguf, "general.architecture"))) {
      if (head_count < 0)
        fail("the GGUF metadata has no attention.head_count, which gives the order of its rows");
      values = interleave_head_rows(values, head_count, is_from_gguf(original));
    }
  }
  if (is_from_gguf(weight) == is_from_gguf(original) || has_offset_gain(weight) == has_offset_gain(original))
    return values;
  // llama.cpp stores the gain itself.
  return computed_tensor(
      values.name, values.shape, {values},
      [values, offset = is_from_gguf(weight) ? 1.0F : -1.0F](std::int64_t first, std::span<float> out) {
        read_floats(values, first, out);
        for (float& value : out) value += offset;
      });
}

Tensor WeightMatcher::align_original(std::size_t index) const {
  const Tensor values = orient_original(index);
  const Tensor& stored = stored_.weights[index].values;
  const auto list_extents = [](std::vector<std::int64_t> shape) {
    std::erase(shape, 1);
    return shape;
  };
  // GGUF drops extents of 1.
  if (values.shape != stored.shape &&
      (!stored.ggml_type || list_extents(values.shape) != list_extents(stored.shape)))
    fail("it is {}, and the original is {}", format_shape(stored.shape), format_shape(values.shape));
  return reshape_tensor(values, stored.shape);
}

std::vector<const Weight*> WeightMatcher::list_missing() const {
  const bool is_gguf = std::ranges::any_of(stored_.weights, is_from_gguf);
  // A stack that is not decoded is not split either.
  std::unordered_set<std::string_view> stored_names;
  for (const Weight& weight : stored_.weights) stored_names.insert(weight.values.name);
  const auto is_tied = [&](const Tensor& head) {
    const Weight* embedding = find_embedding();
    return embedding && embedding->values.shape == head.shape && embedding->values.error_message.empty() &&
           head.error_message.empty() && compare_tensors(head, embedding->values).noise == 0;
  };
  std::vector<const Weight*> missing;
  for (const Weight& weight : originals_) {
    const std::string_view name = weight.values.name;
    if (indices_by_original_.contains(&weight) || weight.role == TensorRole::parameter ||
        is_derived_buffer(name) || stored_names.contains(name.substr(0, name.rfind('['))) ||
        (is_gguf && is_outside_gguf(name)) || (is_output_head(name) && is_tied(weight.values)))
      continue;
    missing.push_back(&weight);
  }
  return missing;
}

CheckpointPair::CheckpointPair(const std::filesystem::path& path, const std::filesystem::path& original_path,
                               const OpenOptions& open, const std::string& original_name) {
  const auto open_split = [&](const std::filesystem::path& file) {
    Checkpoint checkpoint = open_checkpoint(file, open);
    split_experts(checkpoint);
    return checkpoint;
  };
  std::future<Checkpoint> original;
  if (!original_path.empty()) original = std::async(std::launch::async, open_split, original_path);
  stored = open_split(path);
  std::error_code ignored;
  if (original.valid())
    matcher.emplace(stored, original.get(),
                    MatchOptions{original_name, std::filesystem::equivalent(path, original_path, ignored)});
}

}  // namespace lanescope
