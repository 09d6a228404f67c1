#include "core/io/ggml_types.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/simd.hpp"
#include "core/element/minifloat.hpp"
#include "core/io/ggml_codebooks.hpp"

// Each function decodes one block. Its comment lists the block's fields in order; d and m are float16.
// The products are taken in gguf-py's order, so that the values are equal to the bit.

namespace lanescope {
namespace ggml {
namespace {

using Block = const std::uint8_t* __restrict;
using Values = float* __restrict;

constexpr float kNonLinearLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};
/// Twice the values of e2m1, with no negative zero.
constexpr float kDoubledE2m1[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

template <class T>
T load_field(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

float load_half(const std::uint8_t* bytes) { return to_float(load_field<Half>(bytes)); }

/// Field `index` of a stream of `width`-bit fields. @pre width divides 8
int get_field(const std::uint8_t* bytes, int index, int width) {
  return bytes[index * width / 8] >> (index * width % 8) & ((1 << width) - 1);
}

/// The low nibbles of `count` bytes are the first `count` elements, and their high nibbles the next.
void decode_halves(Block bytes, int count, Values out, auto get_value) {
  for (int i = 0; i < count; ++i) out[i] = get_value(bytes[i] & 15, i);
  for (int i = 0; i < count; ++i) out[count + i] = get_value(bytes[i] >> 4, count + i);
}

/// 16 if bit `index` of `bits` is set. A table of masks vectorises where a shift by the index does not.
int get_fifth_bit(std::uint32_t bits, int index) {
  static constexpr auto kMasks = [] {
    std::array<std::uint32_t, 32> masks{};
    for (int i = 0; i < 32; ++i) masks[i] = 1U << i;
    return masks;
  }();
  return (bits & kMasks[index]) != 0 ? 16 : 0;
}

/// d, 16 bytes of halves.
void decode_q4_0(Block block, Values out) {
  decode_halves(block + 2, 16, out,
                [d = load_half(block)](int q, int) { return d * static_cast<float>(q - 8); });
}

/// d, m, halves.
void decode_q4_1(Block block, Values out) {
  decode_halves(block + 4, 16, out, [d = load_half(block), m = load_half(block + 2)](int q, int) {
    return d * static_cast<float>(q) + m;
  });
}

/// d, 32 fifth bits, halves.
void decode_q5_0(Block block, Values out) {
  decode_halves(block + 6, 16, out,
                [d = load_half(block), high = load_field<std::uint32_t>(block + 2)](int q, int i) {
                  return d * static_cast<float>(q + get_fifth_bit(high, i) - 16);
                });
}

/// d, m, 32 fifth bits, halves.
void decode_q5_1(Block block, Values out) {
  const auto high = load_field<std::uint32_t>(block + 4);
  decode_halves(block + 8, 16, out, [d = load_half(block), m = load_half(block + 2), high](int q, int i) {
    return d * static_cast<float>(q + get_fifth_bit(high, i)) + m;
  });
}

/// d, 32 int8.
void decode_q8_0(Block block, Values out) {
  const float d = load_half(block);
  for (int i = 0; i < 32; ++i) out[i] = d * static_cast<float>(static_cast<std::int8_t>(block[2 + i]));
}

/// d, 128 sign bits.
void decode_q1_0(Block block, Values out) {
  const float d = load_half(block);
  for (int i = 0; i < 128; ++i) out[i] = get_field(block + 2, i, 1) != 0 ? d : -d;
}

/// d, 64 two-bit codes.
void decode_q2_0(Block block, Values out) {
  const float d = load_half(block);
  for (int i = 0; i < 64; ++i) out[i] = d * static_cast<float>(get_field(block + 2, i, 2) - 1);
}

/// Element i of group `group` of 16, where each 32 bytes hold 128 two-bit codes as four planes.
int get_planar_code(Block codes, int group, int i) {
  return codes[group / 8 * 32 + group % 2 * 16 + i] >> (group / 2 % 4 * 2) & 3;
}

/// 16 bytes of a scale and a minimum, 64 bytes of planes, d, m.
void decode_q2_k(Block block, Values out) {
  for (int group = 0; group < 16; ++group) {
    const float scale = load_half(block + 80) * static_cast<float>(block[group] & 15);
    const float minimum = load_half(block + 82) * static_cast<float>(block[group] >> 4);
    for (int i = 0; i < 16; ++i)
      out[16 * group + i] = scale * static_cast<float>(get_planar_code(block + 16, group, i)) - minimum;
  }
}

/// 32 bytes of third bits, 64 bytes of planes, 16 six-bit scales in 12 bytes, d.
void decode_q3_k(Block block, Values out) {
  for (int group = 0; group < 16; ++group) {
    const int low = block[96 + group % 8] >> (group / 8 * 4) & 15;
    const int high = block[104 + group % 4] >> (group / 4 * 2) & 3;
    const float scale = load_half(block + 108) * static_cast<float>(low + 16 * high - 32);
    for (int i = 0; i < 16; ++i) {
      const int third_bit = block[group % 2 * 16 + i] >> (group / 2) & 1;
      out[16 * group + i] =
          scale * static_cast<float>(get_planar_code(block + 32, group, i) + 4 * third_bit - 4);
    }
  }
}

/// d, m, 8 six-bit scales and minima in 12 bytes, for Q5_K 32 bytes of fifth bits, 4 x 32 bytes of halves.
template <bool kHasFifthBits>
void decode_q4_k(Block block, Values out) {
  const float d = load_half(block);
  const float m = load_half(block + 2);
  const std::uint8_t* packed = block + 4;
  for (int group = 0; group < 8; ++group) {
    const int scale_code =
        group < 4 ? packed[group] & 63 : (packed[group + 4] & 15) | packed[group - 4] >> 6 << 4;
    const int minimum_code =
        group < 4 ? packed[group + 4] & 63 : packed[group + 4] >> 4 | packed[group] >> 6 << 4;
    const float scale = d * static_cast<float>(scale_code);
    const float minimum = m * static_cast<float>(minimum_code);
    const std::uint8_t* codes = block + (kHasFifthBits ? 48 : 16) + group / 2 * 32;
    for (int i = 0; i < 32; ++i) {
      const int fifth_bit = kHasFifthBits ? block[16 + i] >> group & 1 : 0;
      out[32 * group + i] =
          scale * static_cast<float>((codes[i] >> (group % 2 * 4) & 15) + 16 * fifth_bit) - minimum;
    }
  }
}

/// 2 x 64 bytes of halves, 64 bytes of planes with the top two bits, 16 int8 scales, d.
void decode_q6_k(Block block, Values out) {
  const float d = load_half(block + 208);
  for (int group = 0; group < 16; ++group) {
    const float scale = d * static_cast<float>(static_cast<std::int8_t>(block[192 + group]));
    const std::uint8_t* low = block + group / 8 * 64 + group % 4 * 16;
    for (int i = 0; i < 16; ++i) {
      const int q = (low[i] >> (group / 4 % 2 * 4) & 15) + 16 * get_planar_code(block + 128, group, i);
      out[16 * group + i] = scale * static_cast<float>(q - 32);
    }
  }
}

/// Two runs of bytes with five base-3 digits each, one with four, d. A byte is a fraction of 256.
template <int kFirstRun>
void decode_tq1_0(Block block, Values out) {
  const float d = load_half(block + kFirstRun * 13 / 8);
  for (const int run : {kFirstRun, kFirstRun / 2, kFirstRun / 8}) {
    for (int power = 1; power <= (run == kFirstRun / 8 ? 27 : 81); power *= 3) {
      for (int i = 0; i < run; ++i) *out++ = d * static_cast<float>((block[i] * power % 256 * 3 >> 8) - 1);
    }
    block += run;
  }
}

/// 64 bytes of planes, d.
void decode_tq2_0(Block block, Values out) {
  const float d = load_half(block + 64);
  for (int i = 0; i < 256; ++i) out[i] = d * static_cast<float>(get_planar_code(block, i / 16, i % 16) - 1);
}

/// An E8M0 scale, in which 255 is a number; halves.
void decode_mxfp4(Block block, Values out) {
  const float scale = block[0] == 0 ? 0x1p-128F : decode_e8m0(block[0] - 1);
  decode_halves(block + 1, 16, out, [scale](int q, int) { return scale * kDoubledE2m1[q]; });
}

/// 4 unsigned e4m3 scales, in which 0x7F is zero; 4 x 8 bytes of halves.
void decode_nvfp4(Block block, Values out) {
  for (int group = 0; group < 4; ++group) {
    const std::uint32_t code = block[group];
    const float scale = code == 0x7F ? 0 : decode({4, 3, 7, Specials::none, 0x7F}, code & 0x7F) / 2;
    decode_halves(block + 4 + 8 * group, 8, out + 16 * group,
                  [scale](int q, int) { return scale * kDoubledE2m1[q]; });
  }
}

/// d, halves.
void decode_iq4_nl(Block block, Values out) {
  decode_halves(block + 2, 16, out, [d = load_half(block)](int q, int) { return d * kNonLinearLevels[q]; });
}

/// d, the top two bits and the low four of 8 scales, 8 x 16 bytes of halves.
void decode_iq4_xs(Block block, Values out) {
  for (int group = 0; group < 8; ++group) {
    const int code = get_field(block + 4, group, 4) + 16 * get_field(block + 2, group, 2) - 32;
    decode_halves(block + 8 + 16 * group, 16, out + 32 * group,
                  [scale = load_half(block) * static_cast<float>(code)](int q, int) {
                    return scale * kNonLinearLevels[q];
                  });
  }
}

/// Seven sign bits, and an eighth that makes their parity even.
unsigned complete_signs(std::uint32_t bits) {
  return (bits & 127) | static_cast<unsigned>(std::popcount(bits & 127) % 2) << 7;
}

/// A codebook entry of 8 two-bit levels.
void decode_iq2_entry(unsigned entry, unsigned signs, float scale, Values out) {
  constexpr float kLevels[] = {8, 25, 43};
  for (int i = 0; i < 8; ++i)
    out[i] = scale * kLevels[entry >> 2 * i & 3] * ((signs >> i & 1) != 0 ? -1.0F : 1.0F);
}

float get_iq2_scale(Block block, std::uint32_t code) {
  return load_half(block) * (0.5F + static_cast<float>(code)) * 0.25F;
}

/// d; for each 32 elements, 4 indices and a word of 4 x 7 signs and a scale.
void decode_iq2_xxs(Block block, Values out) {
  for (int run = 0; run < 32; ++run) {
    const std::uint8_t* group = block + 2 + run / 4 * 8;
    const auto word = load_field<std::uint32_t>(group + 4);
    decode_iq2_entry(kIq2XxsCodebook[group[run % 4]], complete_signs(word >> (run % 4 * 7)),
                     get_iq2_scale(block, word >> 28), out + 8 * run);
  }
}

/// d, 32 x (a 9-bit index and 7 signs), 16 scales.
void decode_iq2_xs(Block block, Values out) {
  for (int run = 0; run < 32; ++run) {
    const auto word = load_field<std::uint16_t>(block + 2 + 2 * run);
    decode_iq2_entry(kIq2XsCodebook[word & 511], complete_signs(word >> 9),
                     get_iq2_scale(block, get_field(block + 66, run / 2, 4)), out + 8 * run);
  }
}

/// d, the low bytes of 32 indices, 256 signs, the indices' top two bits, 16 scales.
void decode_iq2_s(Block block, Values out) {
  for (int run = 0; run < 32; ++run) {
    decode_iq2_entry(kIq2SCodebook[block[2 + run] + 256 * get_field(block + 66, run, 2)], block[34 + run],
                     get_iq2_scale(block, get_field(block + 74, run / 2, 4)), out + 8 * run);
  }
}

/// A codebook entry of 4 three-bit levels.
void decode_iq3_entry(unsigned entry, const float* levels, unsigned signs, float scale, Values out) {
  for (int i = 0; i < 4; ++i)
    out[i] = scale * levels[entry >> 3 * i & 7] * ((signs >> i & 1) != 0 ? -1.0F : 1.0F);
}

/// d, 64 indices; for each 32 elements, a word of 4 x 7 signs and a scale.
void decode_iq3_xxs(Block block, Values out) {
  constexpr float kLevels[] = {4, 12, 20, 28, 36, 44, 52, 62};
  for (int run = 0; run < 64; ++run) {
    const auto word = load_field<std::uint32_t>(block + 66 + run / 8 * 4);
    decode_iq3_entry(kIq3XxsCodebook[block[2 + run]], kLevels,
                     complete_signs(word >> (run / 2 % 4 * 7)) >> (run % 2 * 4),
                     load_half(block) * (0.5F + static_cast<float>(word >> 28)) * 0.5F, out + 4 * run);
  }
}

/// d, the low bytes of 64 indices, their ninth bits, 256 signs, 8 scales.
void decode_iq3_s(Block block, Values out) {
  constexpr float kLevels[] = {1, 3, 5, 7, 9, 11, 13, 15};
  for (int run = 0; run < 64; ++run) {
    decode_iq3_entry(kIq3SCodebook[block[2 + run] + 256 * get_field(block + 66, run, 1)], kLevels,
                     get_field(block + 74, run, 4),
                     load_half(block) * static_cast<float>(1 + 2 * get_field(block + 106, run / 8, 4)),
                     out + 4 * run);
  }
}

/// A codebook entry of 8 values of -1, 0 or 1, all shifted by an eighth.
void decode_iq1_entry(int index, bool is_shifted_down, float d, int scale_code, Values out) {
  const float scale = d * static_cast<float>(2 * (scale_code & 7) + 1);
  for (int i = 0; i < 8; ++i)
    out[i] =
        scale * (static_cast<float>(kIq1Codebook[index] >> 2 * i & 3) - (is_shifted_down ? 1.125F : 0.875F));
}

/// d, the low bytes of 32 indices; for each 32 elements, 4 x 3 more index bits, a scale and the shift's sign.
void decode_iq1_s(Block block, Values out) {
  for (int run = 0; run < 32; ++run) {
    const auto word = load_field<std::uint16_t>(block + 34 + run / 4 * 2);
    decode_iq1_entry(block[2 + run] + 256 * (word >> (run % 4 * 3) & 7), word >> 15 != 0, load_half(block),
                     word >> 12, out + 8 * run);
  }
}

/// The low bytes of 32 indices, 32 x (3 more index bits and the shift's sign), 4 x (4 scales and a nibble of
/// d).
void decode_iq1_m(Block block, Values out) {
  std::uint16_t d_bits = 0;
  for (int i = 0; i < 4; ++i) d_bits |= block[49 + 2 * i] >> 4 << 4 * i;
  for (int run = 0; run < 32; ++run) {
    const int high = get_field(block + 32, run, 4);
    decode_iq1_entry(block[run] + 256 * (high & 7), high >= 8, to_float(Half{d_bits}),
                     load_field<std::uint16_t>(block + 48 + run / 8 * 2) >> (run / 2 % 4 * 3), out + 8 * run);
  }
}

/// @tparam kIsVectorized whether the decoder gains from wider instructions
template <auto kDecode, int kElements, int kBytes, bool kIsVectorized = false>
constexpr GgmlType make_type(std::uint32_t id, std::string_view name, int group_size, double level_count) {
  const auto decode_blocks = [](const std::uint8_t* blocks, std::int64_t block_count, float* out) {
    const auto loop = [=] {
      for (std::int64_t i = 0; i < block_count; ++i) kDecode(blocks + i * kBytes, out + i * kElements);
    };
    if constexpr (kIsVectorized) return cpu::vectorized(loop);
    loop();
  };
  return {id, name, DType::unsupported, kElements, kBytes, decode_blocks, group_size, level_count};
}

constexpr GgmlType kTypes[] = {
    {0, "f32", DType::f32, 1, 4},
    {1, "f16", DType::f16, 1, 2},
    make_type<decode_q4_0, 32, 18, true>(2, "q4_0", 32, 16),
    make_type<decode_q4_1, 32, 20, true>(3, "q4_1", 32, 16),
    make_type<decode_q5_0, 32, 22, true>(6, "q5_0", 32, 32),
    make_type<decode_q5_1, 32, 24, true>(7, "q5_1", 32, 32),
    make_type<decode_q8_0, 32, 34, true>(8, "q8_0", 32, 255),
    {9, "q8_1", DType::unsupported, 32, 40},
    make_type<decode_q2_k, 256, 84>(10, "q2_k", 16, 4.5),
    make_type<decode_q3_k, 256, 110>(11, "q3_k", 16, 8),
    make_type<decode_q4_k<false>, 256, 144, true>(12, "q4_k", 32, 16),
    make_type<decode_q4_k<true>, 256, 176, true>(13, "q5_k", 32, 32),
    make_type<decode_q6_k, 256, 210, true>(14, "q6_k", 16, 64),
    {15, "q8_k", DType::unsupported, 256, 292},
    make_type<decode_iq2_xxs, 256, 66>(16, "iq2_xxs", 32, 4),
    make_type<decode_iq2_xs, 256, 74>(17, "iq2_xs", 16, 4),
    make_type<decode_iq3_xxs, 256, 98>(18, "iq3_xxs", 32, 7),
    make_type<decode_iq1_s, 256, 50>(19, "iq1_s", 32, 3),
    make_type<decode_iq4_nl, 32, 18>(20, "iq4_nl", 32, 16),
    make_type<decode_iq3_s, 256, 110>(21, "iq3_s", 32, 8),
    make_type<decode_iq2_s, 256, 82>(22, "iq2_s", 16, 4.5),
    make_type<decode_iq4_xs, 256, 136>(23, "iq4_xs", 32, 16),
    {24, "i8", DType::i8, 1, 1},
    {25, "i16", DType::i16, 1, 2},
    {26, "i32", DType::i32, 1, 4},
    {27, "i64", DType::i64, 1, 8},
    {28, "f64", DType::f64, 1, 8},
    make_type<decode_iq1_m, 256, 56>(29, "iq1_m", 16, 3),
    {30, "bf16", DType::bf16, 1, 2},
    make_type<decode_tq1_0<32>, 256, 54>(34, "tq1_0", 256, 3),
    make_type<decode_tq2_0, 256, 66>(35, "tq2_0", 256, 3),
    make_type<decode_mxfp4, 32, 17>(39, "mxfp4", 32, 12),
    make_type<decode_nvfp4, 64, 36>(40, "nvfp4", 16, 12),
    make_type<decode_q1_0, 128, 18>(41, "q1_0", 128, 3),
    make_type<decode_q2_0, 64, 18>(42, "q2_0", 64, 3),
    {43, "e4m3", DType::e4m3, 1, 1},
    make_type<decode_tq1_0<16>, 128, 28>(143, "ptq1_0", 128, 3),
};

}  // namespace
}  // namespace ggml

const GgmlType* find_ggml_type(std::uint32_t id) {
  const auto* found = std::ranges::find(ggml::kTypes, id, &GgmlType::id);
  return found == std::end(ggml::kTypes) ? nullptr : found;
}

}  // namespace lanescope
