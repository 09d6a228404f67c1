#include "core/base/checked.hpp"
#include "core/checkpoint/weight_decoder.hpp"
#include "core/io/tensor_views.hpp"

// GPTQ and AWQ. Both store `qweight`, `qzeros` and `scales` with the outputs as columns, so each is
// transposed.

namespace lanescope {
namespace {

/// "gptq", "gptq_v2", "awq", or another name for a format that is not decoded. Empty for other families.
std::string get_qweight_format(const ModelConfig& config) {
  const Settings& settings = config.quantization;
  if (config.method == "awq") {
    const std::string version = settings.get_word("version");
    return version.empty() || version == "gemm" ? "awq" : "awq " + version;
  }
  if (config.method == "gptq") {
    if (settings.get_flag("is_marlin_format")) return "marlin";
    const std::string format =
        settings.get_word(settings.get_word("checkpoint_format").empty() ? "format" : "checkpoint_format");
    return format.empty() ? "gptq" : format;
  }
  if (!config.method.ends_with("auto-round")) return {};
  const std::string format = settings.get_word("packing_format");
  if (format == "auto_round:auto_gptq") return "gptq";
  if (format == "auto_round:auto_awq") return "awq";
  return contains_word("auto_round auto_round:gptqmodel", format) ? "gptq_v2" : "auto-round " + format;
}

Tensor transpose_matrix(const Tensor& tensor) {
  if (tensor.shape.size() != 2 || tensor.size() == 0)
    fail("'{}' is {}, and expected a matrix", tensor.name, format_shape(tensor.shape));
  return transpose_tensor(tensor);
}

/// Symmetric GPTQ has one zero point, the middle code. Any other shows that the version is mislabelled.
void check_symmetric_zero_point(const Tensor& zero_points, int bit_width, std::string_view format,
                                DecodedWeight& weight) {
  float zero_point = 0;
  read_floats(zero_points, 0, {&zero_point, 1});
  const auto expected = static_cast<float>(1 << (bit_width - 1));
  if (std::abs(zero_point - expected) != 1) return;
  weight.warnings.push_back(
      fmt::format("its zero point is off by one: 'sym' is true, so it must be {}, and read as '{}' it is {}; "
                  "set 'checkpoint_format' to '{}'",
                  expected, format, zero_point, format == "gptq" ? "gptq_v2" : "gptq"));
}

DecodedWeight decode_qweight(WeightParts& parts) {
  const Settings& settings = parts.config.quantization;
  const std::string format = get_qweight_format(parts.config);
  if (!contains_word("gptq gptq_v2 awq", format)) fail("the format '{}' is not supported", format);
  const bool is_awq = format == "awq";
  const Tensor words = transpose_matrix(parts.codes);
  const Tensor scales = transpose_matrix(parts.require(parts.prefix + "scales"));
  const Tensor zero_words = transpose_matrix(parts.require(parts.prefix + "qzeros"));
  const std::int64_t output_count = scales.shape[0];

  // Where modules may override the settings, the shapes give both exactly.
  const bool has_overrides =
      !settings.get_object("dynamic").empty() || !settings.get_object("extra_config").empty();
  const std::int64_t stored_width =
      has_overrides ? checked_mul(zero_words.shape[0], 32) / output_count
                    : settings.get_integer(settings.find_integer("w_bit") ? "w_bit" : "bits", 1, 8);
  if (stored_width < 1 || stored_width > 8 || (is_awq && stored_width != 4))
    fail("codes of {} bits are not supported", stored_width);
  const int bit_width = static_cast<int>(stored_width);
  const std::int64_t input_count = is_awq ? words.shape[1] : checked_mul(words.shape[1], 32) / bit_width;
  const std::int64_t group_size =
      has_overrides && input_count % scales.shape[1] == 0
          ? input_count / scales.shape[1]
          : settings.get_integer(settings.find_integer("q_group_size") ? "q_group_size" : "group_size", -1);

  const CodeOrder order = is_awq ? CodeOrder::awq : CodeOrder::sequential;
  DecodedWeight weight = decode_integer_codes({words,
                                               {output_count, input_count},
                                               is_awq ? Packing::down_columns : Packing::along_rows,
                                               list_offset_values(bit_width, 0),
                                               order});
  ScaledCodes& encoding = weight.encoding;
  encoding.scales = scales;
  encoding.block = {1, group_size == -1 ? BlockShape::kWhole : group_size};
  encoding.zero_points = unpack_codes({zero_words, scales.shape, Packing::down_columns,
                                       list_offset_values(bit_width, format == "gptq" ? -1 : 0), order});
  const std::string index_name = parts.prefix + "g_idx";
  encoding.group_indices =
      settings.get_flag("desc_act") && group_size != -1 ? parts.require(index_name) : parts.take(index_name);
  weight.is_output_major = true;
  if (!is_awq && !has_overrides && settings.get_flag("sym"))
    check_symmetric_zero_point(*encoding.zero_points, bit_width, format, weight);
  return weight;
}

bool matches_awq(const WeightParts& parts) {
  return parts.codes.name.ends_with("qweight") && get_qweight_format(parts.config).starts_with("awq");
}

bool matches_gptq(const WeightParts& parts) {
  return parts.codes.name.ends_with("qweight") && !get_qweight_format(parts.config).empty() &&
         !matches_awq(parts);
}

}  // namespace

const WeightDecoder kAwqDecoder{"AWQ", matches_awq, decode_qweight};
const WeightDecoder kGptqDecoder{"GPTQ", matches_gptq, decode_qweight};

}  // namespace lanescope
