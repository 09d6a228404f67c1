#pragma once

#include <any>
#include <unordered_set>

#include "core/checkpoint/checkpoint.hpp"
#include "core/checkpoint/model_config.hpp"

namespace lanescope {

/// What the decoders of one checkpoint share.
struct DecodingContext {
  const ModelConfig& config;
  std::map<std::string_view, const Tensor*> tensors_by_name;
  /// The tensors that belong to a quantized weight.
  std::unordered_set<const Tensor*> parts;
  /// The metadata of each file.
  std::vector<const Metadata*> file_metadata;
  /// What a decoder has parsed once for all weights, by its family.
  std::map<std::string_view, std::any> caches;

  /// The value of a key in any file's metadata; null if none has it.
  const std::string* find_metadata(std::string_view key) const;
};

/// A tensor that may hold codes, and the tensors around it.
class WeightParts {
 public:
  WeightParts(const Tensor& codes_tensor, DecodingContext& decoding_context);

  const Tensor& codes;
  DecodingContext& context;
  const ModelConfig& config;
  /// The weight's name in the unquantized model, such as "fc.weight" for "fc.qweight".
  const std::string name;
  /// `name` up to its last dot, such as "fc.".
  const std::string prefix;

  /// The module's name, such as "fc".
  std::string get_module() const { return prefix.substr(0, prefix.size() - (prefix.empty() ? 0 : 1)); }
  bool contains(const std::string& tensor_name) const {
    return context.tensors_by_name.contains(tensor_name);
  }
  /// The tensor of this name, which from now on is a part of the weight. Fails if it cannot be read.
  std::optional<Tensor> take(const std::string& tensor_name);
  /// The same, but it also fails if there is none.
  Tensor require(const std::string& tensor_name);
  /// Takes a tensor that holds JSON text.
  Settings require_settings(const std::string& tensor_name);
  /// The storage of the codes and of all that was taken.
  double get_stored_bits() const { return stored_bits_; }

 private:
  double stored_bits_;
};

/// What a decoder finds. The caller checks that the parts fit, and makes the values.
struct DecodedWeight {
  ScaledCodes encoding;
  /// The type of the codes, such as "int4".
  std::string code_name;
  /// Its `block` is taken from `encoding`.
  Precision precision;
  /// The weight's shape, where the codes have another.
  std::vector<std::int64_t> shape;
  /// The name of the activation scale that the config requires, if any.
  std::string input_scale_name;
  bool is_output_major = false;
  ScaleRules scale_rules;
  std::vector<std::string> warnings;
};

/// One family of formats. `kWeightDecoders` in checkpoint.cpp lists them all.
struct WeightDecoder {
  std::string_view family;
  /// Whether the metadata or a marker tensor says that these codes belong to the family.
  bool (*matches)(const WeightParts& parts);
  /// Fails on what it does not understand.
  DecodedWeight (*decode)(WeightParts& parts);
};

extern const WeightDecoder kAwqDecoder;
extern const WeightDecoder kBitsAndBytesDecoder;
extern const WeightDecoder kComfyDecoder;
extern const WeightDecoder kCompressedTensorsDecoder;
extern const WeightDecoder kFp8Decoder;
extern const WeightDecoder kGgufScaleDecoder;
extern const WeightDecoder kGptOssDecoder;
extern const WeightDecoder kGptqDecoder;
extern const WeightDecoder kMlxDecoder;
extern const WeightDecoder kModelOptDecoder;
extern const WeightDecoder kNamedScaleDecoder;
extern const WeightDecoder kTorchaoDecoder;

// Each of these starts a DecodedWeight with its codes.

/// One FP8, e2m1 or int8 code in each element. @param bit_width of the integers, if they use fewer than 8
DecodedWeight decode_typed_codes(const Tensor& codes, int bit_width = 8);
/// A bit stream in each row, which holds as many codes as fit.
DecodedWeight decode_minifloat_stream(const Tensor& words, Minifloat format);
/// Packed integers, of which `codes.values` gives the width.
DecodedWeight decode_integer_codes(PackedCodes codes);

/// Whether the elements are FP8, e2m1 or 8-bit integers.
bool has_narrow_type(const Tensor& tensor);
/// Scales that are stored as bytes get this type; others are returned as they are.
Tensor retype_byte_scales(const Tensor& scales, DType type);
/// The block of scales for the tensor, for each matrix or for each row; empty for any other number of scales.
std::optional<BlockShape> find_coarse_block(std::span<const std::int64_t> shape, const Tensor& scales);
/// The same, but it fails for any other.
BlockShape get_coarse_block(std::span<const std::int64_t> shape, const Tensor& scales);
/// A block from a list of two extents under `key`.
BlockShape get_block_setting(const Settings& settings, const std::string& key);

}  // namespace lanescope
