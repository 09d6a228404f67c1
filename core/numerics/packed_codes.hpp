#pragma once

#include "core/element/minifloat.hpp"
#include "core/io/tensor.hpp"

namespace lanescope {

/// A bit stream takes bytes in order, lowest bit first: code i of b bits is bits i·b to i·b + b − 1.
enum class Packing : std::uint8_t {
  none,         ///< Each element of `words` is one code, with the value that its type gives it.
  along_rows,   ///< Each row of `words` is a bit stream of one row's codes.
  down_columns  ///< Each column of `words` is a bit stream of one column's codes.
};

/// The order of 4-bit codes.
enum class CodeOrder : std::uint8_t {
  sequential,
  high_nibble_first,
  awq,  ///< From the lowest nibble of a 32-bit word: codes 0, 2, 4, 6, 1, 3, 5, 7.
  awq_high_nibble_first,
};

/// Where code `index` lies in its stream.
std::int64_t get_stream_index(CodeOrder order, std::int64_t index);

/// A matrix of codes, or a stack of matrices, as a file stores it.
struct PackedCodes {
  Tensor words;
  /// The shape of the codes.
  std::vector<std::int64_t> shape;
  Packing packing = Packing::none;
  /// The value of each code. There are 2^b for a width of b bits, where b is at most 8.
  std::vector<float> values;
  CodeOrder order = CodeOrder::sequential;
};

/// Codes that are not packed.
PackedCodes make_plain_codes(const Tensor& tensor);

/// `code - offset` for each code of `bit_width` bits.
std::vector<float> list_offset_values(int bit_width, int offset);
/// The same for two's complement.
std::vector<float> list_signed_values(int bit_width);
std::vector<float> list_minifloat_values(Minifloat format);

/// The value of each code. Fails if `words` does not have the shape that the packing needs.
Tensor unpack_codes(const PackedCodes& codes);

}  // namespace lanescope
