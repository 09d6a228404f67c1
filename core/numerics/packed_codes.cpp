#include "core/numerics/packed_codes.hpp"

#include <cstring>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

int get_code_width(const PackedCodes& codes) { return std::countr_zero(codes.values.size()); }

bool is_awq_order(CodeOrder order) {
  return order == CodeOrder::awq || order == CodeOrder::awq_high_nibble_first;
}

void unpack_along_rows(const PackedCodes& codes, std::int64_t first, std::span<float> out) {
  const int width = get_code_width(codes);
  const unsigned mask = (1U << width) - 1;
  const float* values = codes.values.data();
  const std::int64_t column_count = codes.shape.back();
  const std::int64_t row_words = codes.words.shape.back();
  const int word_bits = get_bit_width(codes.words.type);

  // The words of the run, from and to a multiple of 32 codes, where every width has a word boundary.
  const std::int64_t last = first + std::ssize(out) - 1;
  const std::int64_t first_word =
      first / column_count * row_words + first % column_count / 32 * 32 * width / word_bits;
  const std::int64_t end_word = last / column_count * row_words +
                                min_value(row_words, (last % column_count / 32 + 1) * 32 * width / word_bits);
  const Bytes dense = read_dense(codes.words, first_word, end_word - first_word);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(dense.data.data());

  const bool has_pairs = width == 4 && !is_awq_order(codes.order) && out.size() > 1024;
  std::array<std::array<float, 2>, 256> pairs;
  const int low_index = codes.order == CodeOrder::high_nibble_first ? 1 : 0;
  for (unsigned byte = 0; has_pairs && byte < 256; ++byte) {
    pairs[byte][low_index] = values[byte & 15];
    pairs[byte][1 - low_index] = values[byte >> 4];
  }

  for_each_row_run(first, column_count, out,
                   [&](std::int64_t row, std::int64_t column, std::span<float> run) {
                     const std::int64_t row_offset = (row * row_words - first_word) * word_bits / 8;
                     const auto get_value = [&](std::int64_t index) {
                       const std::int64_t bit = get_stream_index(codes.order, index) * width;
                       const std::uint8_t* at = &bytes[row_offset + bit / 8];
                       return values[(at[0] | (bit % 8 + width > 8 ? at[1] << 8 : 0)) >> bit % 8 & mask];
                     };
                     float* __restrict to = run.data();
                     const std::int64_t end = column + std::ssize(run);
                     for (; column < end && column % 8 != 0; ++column) *to++ = get_value(column);
                     // Eight codes take `width` whole bytes.
                     for (std::int64_t offset = row_offset + column / 8 * width; column + 8 <= end;
                          column += 8, offset += width, to += 8) {
                       if (has_pairs) {
                         for (int i = 0; i < 4; ++i)
                           std::memcpy(to + 2 * i, &pairs[bytes[offset + i]], sizeof pairs[0]);
                         continue;
                       }
                       if (codes.order != CodeOrder::sequential || offset + 8 > std::ssize(dense.data)) break;
                       std::uint64_t word = 0;
                       std::memcpy(&word, bytes + offset, sizeof word);
                       for (int i = 0; i < 8; ++i, word >>= width) to[i] = values[word & mask];
                     }
                     for (; column < end; ++column) *to++ = get_value(column);
                   });
}

template <class Word>
void unpack_down_columns(const PackedCodes& codes, std::int64_t first, std::span<float> out) {
  constexpr int kWordBits = 8 * sizeof(Word);
  const int width = get_code_width(codes);
  const unsigned mask = (1U << width) - 1;
  const float* values = codes.values.data();
  const std::int64_t column_count = codes.shape.back();
  const std::int64_t matrix_rows = codes.shape.end()[-2];
  const std::int64_t matrix_words = codes.words.shape.end()[-2];
  const auto get_bit = [&](std::int64_t row) {
    return row / matrix_rows * matrix_words * kWordBits +
           get_stream_index(codes.order, row % matrix_rows) * width;
  };
  // No order moves a code out of its word.
  const std::int64_t first_row = get_bit(first / column_count) / kWordBits;
  const std::int64_t end_row =
      (get_bit((first + std::ssize(out) - 1) / column_count) + width - 1) / kWordBits + 1;
  const Bytes dense = read_dense(codes.words, first_row * column_count, (end_row - first_row) * column_count);
  for_each_row_run(
      first, column_count, out, [&](std::int64_t row, std::int64_t column, std::span<float> run) {
        const std::int64_t bit = get_bit(row);
        const int shift = static_cast<int>(bit % kWordBits);
        const Word* words = reinterpret_cast<const Word*>(dense.data.data()) +
                            (bit / kWordBits - first_row) * column_count + column;
        float* __restrict to = run.data();
        if (shift + width <= kWordBits) {
          for (std::size_t i = 0; i < run.size(); ++i) to[i] = values[words[i] >> shift & mask];
          return;
        }
        for (std::size_t i = 0; i < run.size(); ++i)
          to[i] = values[(words[i] >> shift | words[column_count + i] << (kWordBits - shift)) & mask];
      });
}

}  // namespace

std::int64_t get_stream_index(CodeOrder order, std::int64_t index) {
  if (is_awq_order(order)) index = index / 8 * 8 + index % 2 * 4 + index % 8 / 2;
  return order == CodeOrder::high_nibble_first || order == CodeOrder::awq_high_nibble_first ? index ^ 1
                                                                                            : index;
}

PackedCodes make_plain_codes(const Tensor& tensor) { return {tensor, tensor.shape}; }

std::vector<float> list_offset_values(int bit_width, int offset) {
  std::vector<float> values(std::size_t{1} << bit_width);
  for (int code = 0; code < std::ssize(values); ++code) values[code] = static_cast<float>(code - offset);
  return values;
}

std::vector<float> list_signed_values(int bit_width) {
  std::vector<float> values = list_offset_values(bit_width, 1 << (bit_width - 1));
  std::ranges::rotate(values, values.begin() + std::ssize(values) / 2);
  return values;
}

std::vector<float> list_minifloat_values(Minifloat format) {
  std::vector<float> values(std::size_t{1} << format.width());
  for (std::uint32_t code = 0; code < values.size(); ++code) values[code] = decode(format, code);
  return values;
}

Tensor unpack_codes(const PackedCodes& codes) {
  const Tensor& words = codes.words;
  if (codes.packing == Packing::none) return reshape_tensor(words, codes.shape);
  const int word_bits = get_bit_width(words.type);
  if (!is_integer(words.type) || (word_bits != 8 && word_bits != 32))
    fail("'{}' is {}, and packed codes must be 8- or 32-bit integers", words.name, get_name(words.type));
  const bool is_along_rows = codes.packing == Packing::along_rows;
  std::vector<std::int64_t> expected = codes.shape;
  if (expected.size() < (is_along_rows ? 1 : 2))
    fail("'{}' is {}, which is not a matrix", words.name, format_shape(expected));
  std::int64_t& extent = expected.end()[is_along_rows ? -1 : -2];
  extent = ceil_div(checked_mul(extent, get_code_width(codes)), word_bits);
  if (words.shape != expected || (is_awq_order(codes.order) && word_bits != 32)) {
    fail("'{}' is {} {}, and {} codes of {} bits need {}", words.name, format_shape(words.shape),
         get_name(words.type), format_shape(codes.shape), get_code_width(codes), format_shape(expected));
  }
  const auto unpack = is_along_rows    ? unpack_along_rows
                      : word_bits == 8 ? unpack_down_columns<std::uint8_t>
                                       : unpack_down_columns<std::uint32_t>;
  return computed_tensor(
      words.name, codes.shape, {words},
      [codes, unpack](std::int64_t first, std::span<float> out) { unpack(codes, first, out); });
}

}  // namespace lanescope
