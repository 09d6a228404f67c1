#include <numeric>

#include "core/base/containers.hpp"
#include "core/base/simd.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

TEST_P(BackendTest, NamesItself) {
  EXPECT_EQ(backend->info.name, GetParam() == "cuda" ? "cuda" : "cpu");
  EXPECT_THAT(backend->info.device, HasSubstr(GetParam() == "avx512" ? "AVX-512"
                                              : GetParam() == "avx2" ? "AVX2"
                                                                     : ""));
}

TEST_P(BackendTest, GivesBackWhatWasUploaded) {
  // The largest passes through each of the GPU's staging buffers more than once.
  for (const int count : {0, 5, 300'001, GetParam() == "cuda" ? 5'000'001 : 1}) {
    std::vector<std::uint32_t> words(count);
    for (int i = 0; i < count; ++i) words[i] = random_word(1, i);
    const Buffer buffer = upload(words);
    EXPECT_EQ(difference(backend->download_vector<std::uint32_t>(buffer), words), "");
    EXPECT_EQ(backend->xor_words(buffer), std::accumulate(words.begin(), words.end(), 0U, std::bit_xor()));
  }
  std::uint8_t part[2];
  backend->download(upload<std::uint8_t>({1, 2, 3, 4}), 1, std::as_writable_bytes(std::span(part)));
  EXPECT_THAT(part, ElementsAre(2, 3));
}

TEST_P(BackendTest, BuffersOutliveTheBackend) {
  const Buffer buffer = upload<int>({1, 2, 3});
  backend.reset();
  EXPECT_EQ(buffer.bytes, 12);
}

TEST_P(BackendTest, TakesEmptyInput) {
  const Quantizer blocks = make_quantizer({.recipe = "mxfp4"}, 0);
  for (const Matrix& x : {Matrix{.rows = 0, .columns = 64}, Matrix{.rows = 3, .columns = 0}}) {
    EXPECT_EQ(backend->finite_absmax(x), 0);
    EXPECT_EQ(backend->error_report(x, blocks, nullptr).count, 0);
    EXPECT_EQ(backend->quantize(x, blocks, nullptr).codes.bytes, 0);
    EXPECT_THAT(backend->probe_cells(x, blocks, nullptr, {}, {.rows = 1, .columns = 2}), ElementsAre(0, 0));
    EXPECT_EQ(backend->probe_histogram(x, blocks, nullptr, {}), std::vector<std::int64_t>(Probe::kBins));
    EXPECT_EQ(backend->float_to_flex(x, make_quantizer({}, 0), {}).checksum, 0);
    EXPECT_EQ(backend->reduce(x, {}).bytes, 0);
    const BitMatrix bits = backend->top_k(x, 0);
    EXPECT_EQ(backend->sum_bits(bits, 32).totals, std::vector<std::int64_t>(x.columns));
    EXPECT_EQ(backend->row_popcounts(bits)[0], x.rows);
    EXPECT_THAT(backend->count_bits(bits, {.rows = 1, .columns = 1}), ElementsAre(0));
  }
}

TEST_P(BackendTest, RefusesBadRequests) {
  const Buffer buffer = upload(std::vector<float>(64));
  const Matrix x{buffer, Scalar::f32, 2, 32};
  const Quantizer blocks = make_quantizer({.recipe = "mxfp4"}, 0);
  const Buffer tiny = upload<int>({0});
  std::byte byte[1];
  EXPECT_THAT(capture_error_message([&] { backend->download(buffer, 256, byte); }), HasSubstr("offset 256"));
  EXPECT_THAT(capture_error_message([&] { backend->finite_absmax({buffer, Scalar::f32, 5, 13}); }),
              HasSubstr("needs 260 bytes"));
  EXPECT_THAT(capture_error_message([&] { backend->finite_absmax({buffer, Scalar::i32, 1, 1}); }),
              HasSubstr("f32, f16 or bf16"));
  EXPECT_THAT(capture_error_message([&] { backend->finite_absmax({buffer, Scalar::f32, 1 << 16, 1 << 15}); }),
              HasSubstr("chunks"));
  EXPECT_THAT(capture_error_message([&] { backend->error_report(x, blocks, &tiny); }), HasSubstr("maxima"));
  EXPECT_THAT(capture_error_message([&] { backend->float_to_flex(x, blocks, {}); }), HasSubstr("one scale"));
  EXPECT_THAT(
      capture_error_message([&] { backend->float_to_flex(x, make_quantizer({}, 1), {.mask = tiny}); }),
      HasSubstr("mask"));
  EXPECT_THAT(capture_error_message([&] { backend->top_k(x, 33); }), HasSubstr("33 of 32"));
  EXPECT_THAT(capture_error_message([&] { backend->sum_bits({buffer, 33, 64, 2}, 0); }),
              HasSubstr("needs 264 bytes"));
  EXPECT_THAT(capture_error_message([&] { backend->count_bits({buffer, 1, 1}, {.row_step = 0}); }),
              HasSubstr("got 0 and 1"));
  EXPECT_THAT(capture_error_message([&] { backend->reduce({buffer, Scalar::bf16, 1, 1}, {}); }),
              HasSubstr("not bf16"));
  EXPECT_THAT(capture_error_message([&] { backend->reduce(x, {.scope = ReduceScope::block, .threads = 0}); }),
              HasSubstr("1 to 1024"));
}

TEST_P(BackendTest, NamesAnAllocationThatTheGpuCannotMakeAndCarriesOn) {
  if (GetParam() != "cuda") GTEST_SKIP() << "this is a test of the GPU";
  const BitMatrix repeated{upload<std::uint32_t>({1}), std::int64_t{1} << 36, 32, 0};
  EXPECT_THAT(capture_error_message([&] { backend->sum_bits(repeated, 1); }),
              HasSubstr("out of memory while allocating 8"));
  EXPECT_FALSE(backend->is_lost());
  EXPECT_EQ(backend->xor_words(repeated.words), 1);
}

// Large enough that every thread of a GPU's grid takes several turns, and the CPU many chunks.
TEST_P(BackendTest, AgreesWithAnotherInstructionSetOnALargeTensor) {
  const std::int64_t rows = GetParam() == "cuda" ? 4099 : 259;
  constexpr std::int64_t kColumns = 1280;
  std::vector<Bfloat16> values(rows * kColumns);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = to_bfloat16(i % 99'991 == 0 ? NAN : unit_interval(random_word(2, i)) - 0.5F);
  const auto results_on = [&](Backend& on) {
    const Matrix x{on.upload_vector(values), Scalar::bf16, rows, kColumns};
    std::vector<std::int64_t> all;
    const auto keep = [&](const auto& more) { append_range(all, more); };
    for (const char* recipe : {"flexpoint", "mxfp4", "nvfp4", "fp8-128x128"}) {
      const Quantizer quantizer = make_quantizer({.recipe = recipe}, on.finite_absmax(x));
      const ErrorReport report = on.error_report(x, quantizer, nullptr);
      keep(report.codes);
      keep(std::vector{report.nonfinite, report.nan_output_count, report.clipped, report.flushed});
      keep(on.probe_histogram(x, quantizer, nullptr, {.range = 0.05F}));
      keep(on.probe_cells(x, quantizer, nullptr, {}, {0, 0, 50, 50, 100, 30}));
    }
    const FlexResult flex = on.float_to_flex(x, make_quantizer({}, 1), {});
    keep(std::vector{flex.checksum, on.xor_words(flex.codes)});
    keep(on.sum_bits(on.top_k(x, 8), 0).totals);
    return all;
  };
  const std::vector<std::int64_t> found = results_on(*backend);
  if (GetParam() == "baseline") {
    TearDown();
  } else {
    cpu::limit_instructions(cpu::InstructionSet::baseline);
  }
  EXPECT_EQ(difference(found, results_on(*make_cpu_backend())), "");
}

}  // namespace
}  // namespace lanescope::testing
