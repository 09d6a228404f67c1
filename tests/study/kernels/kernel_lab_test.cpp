#include <numeric>

#include "core/base/containers.hpp"
#include "core/routing/routing.hpp"
#include "core/study/kernels/reduce_trace.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

TEST_P(BackendTest, TraceEndsInTheBitsOfTheReduction) {
  for_all(150, [&] {
    const Scalar type = kReduceTypes[draw(0, 4)].value;
    const ReduceRequest request{kReduceOps[draw(0, 3)].value, draw({ReduceScope::warp, ReduceScope::block}),
                                draw({32, 100, 128, 256, 1024})};
    const std::int64_t count = request.scope == ReduceScope::warp ? kWarpSize : request.threads;
    const std::uint64_t seed = draw(0, 1 << 30);
    std::vector<Number> values;
    std::vector<std::byte> bytes;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint64_t word = random_word(seed, i);
      const long double value = Number{type}.is_integer()
                                    ? static_cast<std::int32_t>(word)
                                    : std::ldexp(unit_interval(word) - 0.5, static_cast<int>(word >> 61));
      values.push_back(Number::of(type, value));
      const auto stored = std::as_bytes(std::span(&values.back().bits, 1)).first(get_byte_size(type));
      append_range(bytes, stored);
    }
    const auto result =
        backend->download_vector<std::byte>(backend->reduce({upload_bytes(bytes), type, 1, count}, request));
    RC_ASSERT(Number::at(type, result, 0).bits == trace_reduce(values, request.op).result().bits);
  });
}

TEST_P(BackendTest, FastAndPlainQuotientsAgree) {
  for (const std::uint32_t divisor : {1U, 7U, 640U, 0x7FFFFFFFU}) {
    std::uint32_t expected = 0;
    for (std::uint32_t n = 0; n < 3'000'001; ++n) expected += n / divisor;
    for (const bool fast : {false, true})
      EXPECT_EQ(backend->sum_quotients(FastDivmod(divisor), 3'000'001, fast), expected);
  }
}

TEST_P(BackendTest, VerifyFindsTheFirstWrongDividend) {
  EXPECT_EQ(backend->first_wrong_dividend(FastDivmod(32767)), 2147713014U);
  if (backend->info.name == "cpu" && !backend->info.device.contains("AVX")) return;  // Seconds each.
  EXPECT_EQ(backend->first_wrong_dividend(FastDivmod(7)), 3435973841U);
  EXPECT_EQ(backend->first_wrong_dividend(FastDivmod(64)), std::nullopt);
}

TEST_P(BackendTest, CubBlockAlgorithmsSumEachBlock) {
  std::vector<float> values(2048);
  std::ranges::iota(values, 0);
  const Matrix x{upload(values), Scalar::f32, 1, 2048};
  if (!backend->cub_block_sums(x, 128, BlockAlgorithm::raking))
    GTEST_SKIP() << "CUB's block algorithms run on a GPU only";
  for (const auto algorithm :
       {BlockAlgorithm::warp_reductions, BlockAlgorithm::raking, BlockAlgorithm::raking_commutative}) {
    for (const int threads : {128, 256, 512, 1024}) {
      EXPECT_EQ(
          backend->download_vector<float>(backend->cub_block_sums(x, threads, algorithm).value()).back(),
          std::accumulate(values.end() - threads, values.end(), 0.0F));
    }
  }
}

TEST_P(BackendTest, AnyRangeOfTokensCountsOnlyItsRows) {
  for_all(40, [&] {
    const std::int64_t rows = draw(1, 300);
    const std::int64_t experts = draw(1, 100);
    std::vector<float> logits(rows * experts);
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = unit_interval(random_word(rows, i));
    const BitMatrix bits =
        draw(0, 1) == 0
            ? synthetic_routing({rows, experts, 1, 0.5}, *backend).bits.value()
            : read_routing(make_tensor("x", DType::f32, {rows, experts}, logits), {.top_k = 1}, *backend)
                  .bits.value();
    const std::int64_t first = draw(0, rows - 1);
    const std::int64_t count = draw(1, rows - first);
    const BitMatrix part = row_range(bits, first, count);
    const auto expected = backend->count_bits(bits, {first, 0, 1, experts, count, 1});
    RC_ASSERT(backend->sum_bits(part, 32).totals == expected);
    RC_ASSERT(backend->count_bits(part, {0, 0, 1, experts, count, 1}) == expected);
    RC_ASSERT(backend->row_popcounts(part)[1] == count);
  });
}

}  // namespace
}  // namespace lanescope::testing
