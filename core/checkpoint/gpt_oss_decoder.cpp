#include "core/base/checked.hpp"
#include "core/checkpoint/weight_decoder.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

bool matches_gpt_oss(const WeightParts& parts) {
  return parts.codes.type == DType::u8 && parts.codes.name.ends_with("blocks");
}

/// The codes are [.., out, in / 32, 16 bytes].
DecodedWeight decode_gpt_oss(WeightParts& parts) {
  const Tensor& codes = parts.codes;
  if (codes.shape.size() < 2 || codes.shape.back() != 16)
    fail("it is {}, and expected blocks of 16 bytes", format_shape(codes.shape));
  std::vector<std::int64_t> shape(codes.shape.begin(), codes.shape.end() - 1);
  shape.back() = checked_mul(shape.back(), 16);
  DecodedWeight weight = decode_minifloat_stream(reshape_tensor(codes, shape), kE2m1);
  weight.encoding.scales = retype_byte_scales(
      parts.require(codes.name.substr(0, codes.name.rfind("blocks")) + "scales"), DType::e8m0);
  weight.encoding.block = {1, 32};
  weight.is_output_major = true;
  return weight;
}

}  // namespace

const WeightDecoder kGptOssDecoder{"gpt-oss", matches_gpt_oss, decode_gpt_oss};

}  // namespace lanescope
