#include "tests/compute/backend_suite.hpp"

#include <cmath>

#include "core/base/simd.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "gpu/cuda_backend.hpp"

namespace lanescope::testing {

INSTANTIATE_TEST_SUITE_P(On, BackendTest, ::testing::Values("baseline", "avx2", "avx512", "cuda"),
                         [](const auto& test) { return test.param; });

void BackendTest::SetUp() {
  if (GetParam() == "cuda") {
#ifdef LANESCOPE_HAS_CUDA
    const std::string reason = capture_error_message([&] { backend = make_cuda_backend(); });
#else
    const std::string reason = "this build has no CUDA backend";
#endif
    if (!backend) GTEST_SKIP() << "no GPU: " << reason;
    return;
  }
  if (!cpu::limit_instructions(find_by_name(cpu::kInstructionSets, GetParam(), "set").value))
    GTEST_SKIP() << "this processor has no " << GetParam();
  backend = make_cpu_backend();
}

void BackendTest::TearDown() { cpu::limit_instructions(cpu::InstructionSet::avx512); }

Buffer BackendTest::upload_bytes(std::span<const std::byte> bytes) {
  const auto owner = std::make_shared<std::vector<std::byte>>(bytes.size() + 1);
  std::copy(bytes.begin(), bytes.end(), owner->begin() + 1);
  return backend->upload(std::span(*owner).subspan(1), owner);
}

Matrix BackendTest::upload_floats(std::vector<float>& values, Scalar type, std::int64_t rows,
                                  std::int64_t columns) {
  if (type == Scalar::f32) return {upload(values), type, rows, columns};
  std::vector<std::uint16_t> narrow;
  for (float& value : values) {
    narrow.push_back(type == Scalar::f16 ? to_half(value).bits : to_bfloat16(value).bits);
    value = type == Scalar::f16 ? to_float(Half{narrow.back()}) : to_float(Bfloat16{narrow.back()});
  }
  return {upload(narrow), type, rows, columns};
}

std::vector<std::uint32_t> BackendTest::download_codes(const Buffer& codes, const Quantizer& quantizer) {
  const auto widen = [](const auto& narrow) {
    return std::vector<std::uint32_t>(narrow.begin(), narrow.end());
  };
  return quantizer.code_bytes() == 1 ? widen(backend->download_vector<std::uint8_t>(codes))
                                     : widen(backend->download_vector<std::uint16_t>(codes));
}

std::vector<float> draw_floats(std::int64_t count) {
  enum Kind { is_fast, spread, ties, mostly_zero, any_bits };
  constexpr std::uint32_t kRare[] = {0,   kSignBit, kInfinityBits,    kInfinityBits | kSignBit, kNanBits,
                                     ~0U, 1,        kInfinityBits - 1};
  const Kind kind = draw({is_fast, is_fast, spread, ties, mostly_zero, any_bits});
  const float size = draw({1.0F, 1.0F, 500.0F, 1e-3F, 1e-25F, 1e-40F, 1e25F});
  const std::uint64_t rarity = draw<std::uint64_t>({0, 0, 20, 500});
  const std::uint64_t seed = draw(0, 1 << 30);
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t word = random_word(seed, i);
    float value = (unit_interval(word) - unit_interval(word >> 24)) * size;
    if (kind == spread) value = std::ldexp(value, static_cast<int>(word >> 59) - 24);
    if (kind == ties)
      value = std::ldexp(static_cast<float>(word % 65) - 32, static_cast<int>(word >> 60) - 11);
    if (kind == mostly_zero && word >> 58 != 0) value = 0;
    if (kind == any_bits) value = from_bits(static_cast<std::uint32_t>(word));
    if (rarity != 0 && (word >> 32) % rarity == 0) value = from_bits(kRare[word % std::size(kRare)]);
    values[i] = value;
  }
  return values;
}

Scalar draw_float_type() { return draw({Scalar::f32, Scalar::f16, Scalar::bf16}); }

SamplingGrid draw_window(std::int64_t rows, std::int64_t columns) {
  SamplingGrid window{.first_row = draw(-5, rows / 2),
                      .first_column = draw(-40, columns / 2),
                      .row_step = draw({1, 2, 7, 100, 5000}),
                      .column_step = draw({1, 3, 16, 45, 5000})};
  window.rows = draw(1, rows / window.row_step + 3);
  window.columns = draw(1, columns / window.column_step + 42);
  return window;
}

std::int64_t get_cell(const SamplingGrid& window, std::int64_t row, std::int64_t column) {
  if (row < window.first_row || column < window.first_column) return -1;
  const std::int64_t r = (row - window.first_row) / window.row_step;
  const std::int64_t c = (column - window.first_column) / window.column_step;
  return r < window.rows && c < window.columns ? r * window.columns + c : -1;
}

}  // namespace lanescope::testing
