#pragma once

#include "core/base/text.hpp"
#include "core/io/tensor_file.hpp"
#include "core/numerics/comparison.hpp"

namespace lanescope {

enum class TensorRole : std::uint8_t {
  weight,     ///< What a quantizer would touch.
  auxiliary,  ///< A norm, a bias or a buffer.
  parameter,  ///< A scale, a zero point or the like that belongs to no decoded weight.
};

/// What a format allows of its scales.
struct ScaleRules {
  bool allows_negative = false;
  /// Whether a block of zeros, whose scale is zero, may hold any one code.
  bool allows_any_zero_code = false;
  /// Whether servers fuse the weight with its neighbours under one global scale.
  bool shares_global_scale = false;
};

/// The warning of an FP8 weight with no scale, which is right only if it was cast without one.
inline constexpr std::string_view kUnscaledWarning = "its scale is missing, so these are the bare codes";

/// A tensor as its model means it. For a quantized weight that is its decoded values.
struct Weight {
  /// Its `note` describes the format. Its `error_message` says why it is not decoded.
  Tensor values;
  TensorRole role = TensorRole::weight;
  bool is_quantized = false;
  /// The storage of an element, with its fraction of the scales.
  double bits_per_element = 0;
  Precision precision;
  /// Null unless it is stored as codes with separate scales.
  std::shared_ptr<const ScaledCodes> encoding;
  /// For one expert of a stack, its index in the first dimension of `encoding`.
  std::optional<std::int64_t> expert_index;

  /// Whether the model's unquantized tensor is [in, out], as in GPT-2.
  bool model_has_input_rows = false;
  /// Whether the format stores [out, in] whatever the model does.
  bool is_output_major = false;
  ScaleRules scale_rules;
  /// The scales of its input and of the KV cache.
  std::vector<Tensor> activation_scales;
  /// The name of an activation scale that the config requires and the checkpoint lacks.
  std::string missing_input_scale;
  /// What is wrong that shows without reading its values.
  std::vector<std::string> warnings;

  /// Whether `values` is [in, out].
  bool has_input_rows() const { return model_has_input_rows && !is_output_major; }
};

struct Checkpoint {
  /// In the files' order. The parts of a decoded weight are not listed.
  std::vector<Weight> weights;
  /// `model_type` of config.json, or `general.architecture` of GGUF.
  std::string architecture;
  /// Whether the config says that the weights were rotated before they were quantized.
  bool has_rotated_weights = false;
};

struct ModelConfig;

/// Decodes each weight by the format that the metadata names. It reads no weight's values.
Checkpoint decode_checkpoint(const std::vector<Tensor>& tensors, const ModelConfig& config);
/// The same for a file, an index or a directory, with the config files beside it.
Checkpoint open_checkpoint(const std::filesystem::path& path, const OpenOptions& options = {});

/// Expert `index` of a stack, named "NAME[index]". @pre 0 <= index < weight.values.shape[0]
Weight select_expert(const Weight& weight, std::int64_t index);
/// The weight of this name, which may be "NAME[index]", or for a GGUF file the name in the original model.
std::optional<Weight> find_weight(std::span<const Weight> weights, const std::string& name);
/// Replaces each stack of experts with its experts.
void split_experts(Checkpoint& checkpoint);

/// The dimension that a recipe's blocks run along.
enum class BlockAxis : std::uint8_t { input, output, last };
inline constexpr Named<BlockAxis> kBlockAxes[] = {
    {"input", BlockAxis::input}, {"output", BlockAxis::output}, {"last", BlockAxis::last}};

struct BlockedTensor {
  /// For a convolution, all dimensions but the first are its columns.
  Tensor matrix;
  bool has_blocks_down_columns = false;
};

BlockedTensor orient_blocks(const Weight& weight, BlockAxis axis);

}  // namespace lanescope
