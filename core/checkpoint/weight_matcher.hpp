#pragma once

#include <deque>
#include <unordered_map>

#include "core/checkpoint/checkpoint.hpp"

namespace lanescope {

struct MatchOptions {
  /// If set, the one original that every weight is compared with.
  std::string original_name;
  /// Whether both are one file, whose unquantized tensors are the originals of its quantized ones.
  bool is_same_file = false;
};

/// Pairs each weight of a checkpoint with the one that it was made from: by name, then by canonical or GGUF
/// name, then by a shape that only the two have. Weights are given by their index in the stored checkpoint.
class WeightMatcher {
 public:
  /// Both have their experts split. `stored` must outlive the matcher.
  WeightMatcher(const Checkpoint& stored, Checkpoint original, const MatchOptions& options = {});

  const Checkpoint& stored() const { return stored_; }
  /// Null if there is none.
  const Weight* find_original(std::size_t index) const { return matches_[index]; }
  /// The weight whose original has this name.
  std::optional<std::size_t> find_index(std::string_view original_name) const;
  /// The name to report: for a GGUF tensor, its original's.
  const std::string& get_name(std::size_t index) const;

  /// The original's values in the stored weight's orientation and row order, whatever their shape.
  /// Fails if there is no original, or if it cannot be compared.
  Tensor orient_original(std::size_t index) const;
  /// The same, but it also fails unless the shapes are equal.
  Tensor align_original(std::size_t index) const;
  /// The number of heads if it is a q or k projection of a GGUF file; otherwise 0.
  std::int64_t get_head_count(std::size_t index) const;
  /// What the model adds to the stored values of this norm: 1 in Gemma, otherwise 0.
  float get_gain_offset(std::size_t index) const;

  /// The originals that no weight stands for, except those that a checkpoint may leave out.
  std::vector<const Weight*> list_missing() const;

 private:
  void match_by_key(const std::function<std::string(const Weight&)>& get_key);
  void match_by_canonical_name();
  void split_fused_experts();
  void match_by_shape(bool reuses_originals);
  const Weight* find_embedding() const;
  bool has_offset_gain(const Weight& weight) const;

  const Checkpoint& stored_;
  std::deque<Weight> originals_;
  std::string architecture_;
  bool has_rotation_mismatch_;
  std::vector<const Weight*> matches_;
  std::unordered_map<const Weight*, std::size_t> indices_by_original_;
  std::unordered_map<std::string_view, std::size_t> indices_by_name_;
};

/// llama.cpp interleaves the two halves of each head's rows for rotary embeddings. This does so, or undoes
/// it.
Tensor interleave_head_rows(const Tensor& tensor, std::int64_t head_count, bool is_inverse = false);

/// A checkpoint with its experts split, and its matcher if it has an original. Both open at the same time.
class CheckpointPair {
 public:
  /// @param original_path empty for none
  CheckpointPair(const std::filesystem::path& path, const std::filesystem::path& original_path,
                 const OpenOptions& open, const std::string& original_name = {});
  CheckpointPair(const CheckpointPair&) = delete;
  CheckpointPair& operator=(const CheckpointPair&) = delete;

  Checkpoint stored;
  std::optional<WeightMatcher> matcher;
};

}  // namespace lanescope
