#include <regex>

#include "core/checkpoint/tensor_names.hpp"
#include "core/checkpoint/weight_decoder.hpp"

namespace lanescope {
namespace {

/// Chooses a module's config group as the library does: by name, then by pattern in sorted order, then by
/// class.
class SchemeTable {
 public:
  explicit SchemeTable(const Settings& groups) {
    std::map<std::string, Settings> by_pattern;
    for (const std::string& key : groups.list_keys()) {
      const Settings scheme = groups.get_object(key);
      if (scheme.get_object("weights").empty()) continue;
      schemes_.push_back(scheme);
      for (const nlohmann::json& target : scheme.get_value("targets")) {
        if (!target.is_string()) fail("a target of the config group '{}' is not a string", key);
        const auto& text = target.get_ref<const std::string&>();
        (text.starts_with("re:") ? by_pattern : by_name_)[text] = scheme;
      }
    }
    if (schemes_.size() == 1) return;
    for (const auto& [target, scheme] : by_pattern) {
      try {
        if (target.size() > kMaxPatternLength) throw std::regex_error(std::regex_constants::error_space);
        // libstdc++'s polynomial mode does not backtrack.
        patterns_.emplace_back(
            std::regex(target.substr(3), std::regex::ECMAScript | std::regex_constants::__polynomial),
            scheme);
      } catch (const std::regex_error&) {
        fail("the target '{:.200}' is not a supported regular expression", target);
      }
    }
  }

  const Settings& find_scheme(const std::string& module) const {
    if (schemes_.size() == 1) return schemes_.front();
    if (const auto found = by_name_.find(module); found != by_name_.end()) return found->second;
    for (const auto& [pattern, scheme] : patterns_) {
      if (module.size() <= kMaxPatternLength &&
          std::regex_search(module, pattern, std::regex_constants::match_continuous))
        return scheme;
    }
    const auto found = by_name_.find(is_embedding(module + ".weight") ? "Embedding" : "Linear");
    if (found == by_name_.end()) fail("no group in 'config_groups' targets '{}'", module);
    return found->second;
  }

 private:
  static constexpr std::size_t kMaxPatternLength = 4096;

  std::vector<Settings> schemes_;
  std::map<std::string, Settings> by_name_;
  std::vector<std::pair<std::regex, Settings>> patterns_;
};

BlockShape get_strategy_block(const Settings& weights) {
  const std::string strategy = weights.get_word("strategy");
  if (strategy == "tensor") return {};
  if (strategy == "channel") return {.rows = 1};
  if (strategy == "block") return get_block_setting(weights, "block_structure");
  if (strategy != "group" && strategy != "tensor_group") fail("the strategy '{}' is not supported", strategy);
  return {1, weights.get_integer("group_size", 1)};
}

DecodedWeight decode_compressed_codes(WeightParts& parts, const Settings& weights) {
  const int bit_width = static_cast<int>(weights.get_integer("num_bits", 1, 8));
  const bool is_float = weights.get_word("type") == "float";
  if (!parts.codes.name.ends_with("_packed")) {
    if (is_float == is_integer(parts.codes.type))
      fail("it is {}, and the config says {}", get_name(parts.codes.type), is_float ? "float" : "int");
    return decode_typed_codes(parts.codes, bit_width);
  }
  if (is_float && bit_width != 4 && bit_width != 6)
    fail("packed floats of {} bits are not supported", bit_width);
  if (is_float) return decode_minifloat_stream(parts.codes, bit_width == 4 ? kE2m1 : kE2m3);
  const Tensor stored_shape = parts.require(parts.name + "_shape");
  if (stored_shape.size() != std::ssize(parts.codes.shape))
    fail("'{}' has {} extents, and the codes have {}", stored_shape.name, stored_shape.size(),
         parts.codes.shape.size());
  std::vector<std::int64_t> shape(stored_shape.size());
  read_integers(stored_shape, 0, shape);
  return decode_integer_codes(
      {parts.codes, shape, Packing::along_rows, list_offset_values(bit_width, 1 << (bit_width - 1))});
}

bool matches_compressed_tensors(const WeightParts& parts) {
  return parts.config.method == "compressed-tensors" &&
         (parts.codes.name.ends_with("weight_packed") ||
          (has_narrow_type(parts.codes) &&
           (parts.name.ends_with("weight") || parts.contains(parts.name + "_scale"))));
}

DecodedWeight decode_compressed_tensors(WeightParts& parts) {
  const Settings& config = parts.config.quantization;
  std::any& cache = parts.context.caches[kCompressedTensorsDecoder.family];
  if (!cache.has_value()) cache = SchemeTable(config.get_object("config_groups"));
  const Settings& scheme = std::any_cast<const SchemeTable&>(cache).find_scheme(parts.get_module());
  const std::string format = (scheme.get_word("format").empty() ? config : scheme).get_word("format");
  if (!format.ends_with("-quantized") && !contains_word("mixed-precision dense", format) && !format.empty())
    fail("the format '{}' is not supported", format);

  const Settings weights = scheme.get_object("weights");
  DecodedWeight weight = decode_compressed_codes(parts, weights);
  ScaledCodes& encoding = weight.encoding;
  const bool has_global_scale = weights.get_word("strategy") == "tensor_group";
  encoding.block = get_strategy_block(weights);
  encoding.scales =
      retype_byte_scales(parts.require(parts.name + "_scale"), has_global_scale ? DType::e4m3 : DType::e8m0);
  if (has_global_scale) encoding.global_scale = parts.require(parts.name + "_global_scale");
  encoding.divides_by_global_scale = weight.scale_rules.shares_global_scale = has_global_scale;

  const std::string zero_point_name = parts.name + "_zero_point";
  encoding.zero_points =
      weights.get_flag("symmetric", true) ? parts.take(zero_point_name) : parts.require(zero_point_name);
  if (encoding.zero_points && encoding.zero_points->type == DType::i32 &&
      encoding.codes.packing != Packing::none)
    encoding.zero_points = unpack_codes(
        {*encoding.zero_points, encoding.scales.shape, Packing::down_columns, encoding.codes.values});
  encoding.group_indices = parts.take(parts.name + "_g_idx");
  if (encoding.group_indices && encoding.group_indices->size() > 0) {
    // The library fills it with -1 until the columns are reordered.
    std::int64_t first_index = 0;
    read_integers(*encoding.group_indices, 0, {&first_index, 1});
    if (first_index == -1) encoding.group_indices.reset();
  }

  const Settings inputs = scheme.get_object("input_activations");
  const nlohmann::json& dynamic = inputs.get_value("dynamic");
  if (!inputs.empty() && dynamic != true)
    weight.input_scale_name =
        parts.prefix + (inputs.get_word("strategy") == "tensor_group" ? "input_global_scale" : "input_scale");
  return weight;
}

}  // namespace

const WeightDecoder kCompressedTensorsDecoder{"compressed-tensors", matches_compressed_tensors,
                                              decode_compressed_tensors};

}  // namespace lanescope
