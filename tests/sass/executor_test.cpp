#include <numeric>

#include "core/banks/wavefronts.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/sass_text.hpp"
#include "tests/support/temporary_directory.hpp"

namespace lanescope::testing {
namespace {

using sass::Dimensions;
using sass::KernelAnalysis;

/// R0 is the thread's index, and R2:R3 the first argument.
KernelAnalysis run_kernel(const std::string& code, sass::LaunchRequest request = {},
                          std::int64_t max_steps = 1 << 20) {
  if (request.arguments.empty()) request.arguments = {"ptr"};
  return analyze_sass("S2R R0, SR_TID.X; LDC.64 R2, c[0x0][0x210];" + code + "; EXIT", request, max_steps);
}

std::string get_unknown_cause(const KernelAnalysis& analysis, std::size_t site) {
  const auto cause = analysis.counts.at(site).unknown_cause;
  return cause ? analysis.program.causes[*cause] : "(known)";
}

/// The low 63 bits of R10:R11 after the code, given 64-bit values in R4:R5 and R6:R7.
std::uint64_t evaluate_sass(const std::string& code, std::uint64_t a, std::uint64_t b) {
  const KernelAnalysis analysis = run_kernel(
      "LDC.64 R4, c[0x0][0x218]; LDC.64 R6, c[0x0][0x220]; CS2R R10, SRZ;" + code + "; STG.E.U8 [R10.64], RZ",
      {.arguments = {"ptr", fmt::format("u64:{}", a), fmt::format("u64:{}", b)}});
  return sass::record_site(analysis, 0, 0).at(0).at(0)[0];
}

TEST(SassExecutor, IntegerSequencesEqualTheArithmeticThatTheyStandFor) {
  using U = std::uint64_t;
  using S = std::int64_t;
  const std::pair<std::string, U (*)(U, U)> sequences[] = {
      {"IADD3 R10, P0, R4, R6, RZ; IADD3.X R11, R5, R7, RZ, P0, !PT", [](U a, U b) { return a + b; }},
      {"IADD3 R10, P0, PT, R4, -R6, RZ; IMAD.X R11, R5, 0x1, ~R7, P0", [](U a, U b) { return a - b; }},
      {"IADD3 R10, P0, P1, R4, R6, R6; IADD3.X R11, R5, R7, R7, P0, P1", [](U a, U b) { return a + 2 * b; }},
      {"IADD3 R4, P0, R6, R4, RZ; IMAD.X R5, R5, 0x1, R7, P0; MOV.64 R10, R4",
       [](U a, U b) { return a + b; }},
      {"IADD.64 R10, R4, -R6", [](U a, U b) { return a - b; }},
      {"LEA R10, P0, R4, R6, 0x3; LEA.HI.X R11, R4, R7, R5, 0x3, P0", [](U a, U b) { return a * 8 + b; }},
      {"LEA R10, P0, R4, R6, 0x1; LEA.HI.X.SX32 R11, R4, R7, 0x1, P0",
       [](U a, U b) { return S{std::int32_t(a)} * 2 + b; }},
      {"IMAD.WIDE R6, R4, R6, R6; MOV.64 R10, R6",
       [](U a, U b) { return S{std::int32_t(a)} * std::int32_t(b) + b; }},
      {"IMAD.HI.U32 R10, R4, R6, RZ", [](U a, U b) { return U{std::uint32_t(a)} * std::uint32_t(b) >> 32; }},
      {"LOP3.LUT R8, R6, 0x3f, RZ, 0xc0, !PT; SHF.R.S64 R10, R4, R8, R5; SHF.R.S32.HI R11, RZ, R8, R5",
       [](U a, U b) { return U(S(a) >> b % 64); }},
      {"LOP3.LUT R8, R6, 0x3f, RZ, 0xc0, !PT; SHF.L.U32 R10, R4, R8, RZ; SHF.L.U64.HI R11, R4, R8, R5",
       [](U a, U b) { return a << b % 64; }},
      {"ISETP.LT.U32.AND P0, PT, R4, R6, PT; ISETP.LT.AND.EX P0, PT, R5, R7, PT, P0; SEL.64 R10, R4, R6, P0",
       [](U a, U b) { return U(std::min(S(a), S(b))); }},
      {"IMNMX.U64 PT, PT, R10, R4, R6, !PT, !PT", [](U a, U b) { return std::max(a, b); }},
      {"VIMNMX.S16x2 R8, R4, R6, PT; PRMT R10, R8, 0x4410, RZ",
       [](U a, U b) { return U{std::uint16_t(std::min(std::int16_t(a), std::int16_t(b)))}; }},
      {"VIADDMNMX.RELU R10, R4, R6, R7, PT",
       [](U a, U b) { return U(std::max(std::min(std::int32_t(a + b), std::int32_t(b >> 32)), 0)); }},
      {"PRMT R10, R4, 0x9910, RZ", [](U a, U) { return U{std::uint32_t(std::int16_t(a))}; }},
      {"R2P PR, R4, 0x7e; P2R R10, PR, R6, 0x1e", [](U a, U b) { return (a & 0x1e) | (b & 0xffffffe1); }},
      {"HFMA2.MMA R10, -RZ, RZ, 0, 2.384185791015625e-07", [](U, U) { return U{4}; }}};
  for_all(400, [&] {
    const auto draw_word = [] {
      return U(draw({S{0}, S{1}, S{0x7fffffff}, S{0x80000000}, S{0xffffffff}, draw(0, 0xffffffff),
                     draw(0, 0xffffffff)}));
    };
    const auto& [code, reference] = sequences[draw(0, std::ssize(sequences) - 1)];
    const U a = draw_word() << 32 | draw_word();
    const U b = draw_word() << 32 | draw_word();
    RC_LOG() << code;
    RC_ASSERT(evaluate_sass(code, a, b) == (reference(a, b) & INT64_MAX));
  });
}

TEST(SassExecutor, AStrideGivesTheWavefrontsAndSectorsOfItsGreatestCommonDivisor) {
  for_all(40, [] {
    const std::int64_t stride = draw(1, 32);
    const std::int64_t block_count = draw(1, 5);
    const KernelAnalysis analysis = run_kernel(
        fmt::format(
            "IMAD R4, R0, {0:#x}, RZ; LDS R5, [R4+0x400]; IMAD.WIDE R6, R0, {0:#x}, R2; STG.E [R6.64], R5",
            4 * stride),
        {.grid = Dimensions{block_count, 1, 1}});
    RC_ASSERT(analysis.counts[0].cost == block_count * std::gcd(stride, 32));
    RC_ASSERT(analysis.counts[1].cost == block_count * std::min<std::int64_t>(31 * stride / 8 + 1, 32));
  });
}

TEST(SassExecutor, DivergentLanesRunApartUntilTheirConvergenceBarrier) {
  const std::string diverge = "ISETP.LT.AND P0, PT, R0, 0x8, PT; @P0 BRA `(.L_1); LDS R5, [RZ+0x400]; .L_1:;";
  const std::string access = "LEA R4, R0, 0x400, 0x2; LDS R5, [R4]";
  EXPECT_EQ(run_kernel(diverge + access).counts[1].executed, 2);
  EXPECT_EQ(run_kernel("BSSY B0, `(.L_1);" + diverge + "BSYNC B0;" + access).counts[1].executed, 1);
}

TEST(SassExecutor, ValuesPassThroughShufflesCallsSpillsAndSharedMemory) {
  const KernelAnalysis analysis = run_kernel(
      "LDC R1, c[0x0][0x28]; VIADD R1, R1, 0xfffffff8; SHFL.BFLY PT, R4, R0, 0x1, 0x1f; MOV R20, 0x70; "
      "CALL.REL.NOINC `($scale);"
      "STL [R1], R4; LDL R6, [R1]; LEA R7, R0, 0x400, 0x2; STS [R7], R6; BAR.SYNC 0x0; LDS R8, [R7]; LDS R9, "
      "[R8+0x400]; EXIT;"
      "$scale:; IMAD.SHL.U32 R4, R4, 0x80, RZ; RET.REL.NODEC R20 `(k)");
  EXPECT_EQ(analysis.counts[2].cost, 32);
  EXPECT_EQ(sass::record_site(analysis, 2, 0)[0][0][0], 0x480);
}

TEST(SassExecutor, WhatIsNotKnownIsNamedOnlyWhereItReachesAnAccess) {
  const KernelAnalysis analysis = run_kernel(
      "FOO.BAR R4, R0; LDS R8, [RZ+0x400]; LDS R8, [R4]; LDG.E R9, [R2.64]; LDS R8, [R9]; LDC R10, "
      "c[0x0][0x218]; LDS R8, [R10]");
  EXPECT_EQ(get_unknown_cause(analysis, 0), "(known)");
  EXPECT_EQ(get_unknown_cause(analysis, 1), "FOO.BAR at line 3 is not modelled");
  EXPECT_EQ(get_unknown_cause(analysis, 3), "LDG.E at line 6 loads data that was not supplied");
  EXPECT_EQ(get_unknown_cause(analysis, 4), "argument 2 was not given");
  // An instruction that is not modelled may write a group of registers.
  EXPECT_THAT(get_unknown_cause(run_kernel("MOV R7, 0x400; FOO R4, R0; LDS R8, [R7]"), 0), HasSubstr("FOO"));
  EXPECT_THAT(get_unknown_cause(run_kernel("VIADD.S16x2 R4, R0, R0; LDS R8, [R4]"), 0),
              HasSubstr("VIADD.S16x2"));
}

TEST(SassExecutor, ABranchOnDataAffectsOnlyWhatItsPathsHold) {
  const KernelAnalysis analysis = run_kernel(
      "LDG.E R4, [R2.64]; MOV R6, 0x400; MOV R7, 0x400; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA `(.L_1); "
      "LDS R8, [R6]; MOV R7, 0x800; .L_1:; LDS R8, [R6]; LDS R8, [R7]");
  EXPECT_THAT(get_unknown_cause(analysis, 1), HasSubstr("LDG.E"));
  EXPECT_EQ(get_unknown_cause(analysis, 2), "(known)");
  EXPECT_THAT(get_unknown_cause(analysis, 3), HasSubstr("LDG.E"));
}

TEST(SassExecutor, UnusedBitsOfAValueMayBeUnknown) {
  const std::string write_low_half = "LDG.E R4, [R2.64]; PRMT R4, R0, 0x7610, R4;";
  EXPECT_EQ(run_kernel(write_low_half + "LOP3.LUT R5, R4, 0xffff, RZ, 0xc0, !PT; LDS R8, [R5.X8+0x400]")
                .counts[1]
                .cost,
            2);
  EXPECT_THAT(get_unknown_cause(run_kernel(write_low_half + "LDS R8, [R4]"), 1), HasSubstr("LDG.E"));
}

TEST(SassExecutor, ASuppliedBufferMakesAnAccessExactUnlessTheKernelWritesIt) {
  const TemporaryDirectory temporary;
  std::vector<std::int32_t> offsets;
  for (int lane = 0; lane < 32; ++lane) offsets.push_back(lane % 4 * 128);
  const sass::LaunchRequest request{
      .arguments = {"ptr:" + temporary.write_npy("a.npy", DType::i32, {32}, offsets)}};
  const std::string code = "IMAD.WIDE R2, R0, 0x4, R2; LDG.E R4, [R2.64]; LDS R8, [R4+0x400]";
  EXPECT_EQ(run_kernel(code, request).counts[1].cost, 4);
  const KernelAnalysis overwriting = run_kernel(code + "; STG.E [R2.64], R8", request);
  EXPECT_THAT(get_unknown_cause(overwriting, 1), HasSubstr("LDG.E"));
  EXPECT_THAT(overwriting.overwritten_arguments, ElementsAre(0));
}

TEST(SassExecutor, AnAsynchronousCopyAlsoConflictsInTheBanksOfItsSource) {
  // Four rows of eight floats, 1,536 bytes apart, into consecutive words. An H100 counts 4 wavefronts.
  const KernelAnalysis analysis = run_kernel(
      "SHF.R.U32.HI R4, RZ, 0x3, R0; LOP3.LUT R5, R0, 0x7, RZ, 0xc0, !PT; IMAD R4, R4, 0x180, R5; IMAD.WIDE "
      "R2, R4, 0x4, R2; LEA R6, R0, 0x400, 0x2; LDGSTS.E [R6], desc[UR4][R2.64]");
  EXPECT_EQ(analysis.counts[1].cost, 4);
  EXPECT_EQ(analysis.counts[1].ideal_cost, 4);
  EXPECT_TRUE(analysis.counts[1].is_estimate);
}

TEST(SassExecutor, AtomicsOnOneAddressTakeTurnsAsOnAnH100) {
  const KernelAnalysis analysis = run_kernel(
      "ATOMS.ADD R4, [RZ+0x400], R0; ATOMS.POPC.INC.32 RZ, [RZ+0x400]; ATOMS.CAS R4, [R0.X4+0x400], R6, R7");
  EXPECT_EQ(analysis.counts[0].cost, 32);
  EXPECT_EQ(analysis.counts[1].cost, 1);
  EXPECT_EQ(analysis.counts[2].cost, 2);
}

TEST(SassExecutor, AnEndlessLoopStopsAtTheLimitAndALargeGridIsSampled) {
  EXPECT_THAT(capture_error_message([] { run_kernel(".L_1:; LDS R4, [RZ+0x400]; BRA `(.L_1)", {}, 1000); }),
              HasSubstr("in the loop at line 4 after 1,000 steps"));
  const sass::LaunchRequest request{.grid = Dimensions{1 << 20, 1, 1}};
  const KernelAnalysis sampled = run_kernel(
      "S2R R4, SR_CTAID.X; LOP3.LUT R4, R4, 0x1, RZ, 0xc0, !PT; LEA R4, R4, R0, 0x2; IMAD.WIDE R2, R4, 0x4, "
      "R2; STG.E [R2.64], RZ",
      request, 100'000);
  EXPECT_TRUE(sampled.is_sampled());
  EXPECT_NEAR(sampled.counts[0].cost, 4.5 * (1 << 20), 0.01 * (1 << 20));
  // Blocks that no address tells apart are not sampled.
  const KernelAnalysis repeating = run_kernel("STG.E [R2.64], RZ", request, 1000);
  EXPECT_FALSE(repeating.is_sampled());
  EXPECT_EQ(repeating.counts[0].cost, 1 << 20);
}

TEST(SassHazards, BadSharedAddressesAreFound) {
  const KernelAnalysis analysis = run_kernel(
      "LDS R4, [R0.X4+0x3fc]; LDS R4, [R0.X4+0x1380]; LDS R4, [R0.X4+0x1384]; LDS.64 R4, [R0.X4+0x400]");
  EXPECT_EQ(analysis.counts[0].out_of_bounds.value().lane, 0);
  EXPECT_FALSE(analysis.counts[1].out_of_bounds);
  EXPECT_EQ(analysis.counts[2].out_of_bounds.value().lane, 31);
  EXPECT_EQ(analysis.counts[3].misaligned.value().lane, 1);
}

TEST(SassHazards, ARaceNeedsTwoWarpsAWriteAndNoBarrier) {
  const sass::LaunchRequest request{.block = Dimensions{64, 1, 1}};
  const auto run_pair = [&](std::string_view between, int flipped_bits) {
    return run_kernel(
        fmt::format("STS [R0.X4+0x400], RZ; {}; LOP3.LUT R4, R0, {:#x}, RZ, 0x3c, !PT; LDS R5, [R4.X4+0x400]",
                    between, flipped_bits),
        request);
  };
  EXPECT_EQ(run_pair("NOP", 32).races.size(), 1);
  EXPECT_TRUE(run_pair("NOP", 1).races.empty());
  EXPECT_TRUE(run_pair("BAR.SYNC 0x0", 32).races.empty());
  EXPECT_EQ(run_kernel("STS [RZ+0x400], R0", request).races.size(), 1);
  EXPECT_TRUE(run_kernel("ATOMS.ADD RZ, [RZ+0x400], R0", request).races.empty());
  for (const char* synchronization :
       {"BAR.SYNC 0x1, 0x20", "SYNCS.ARRIVE.TRANS64 RZ, [RZ], RZ", "CALL.ABS.NOINC `(f)"}) {
    const KernelAnalysis analysis = run_pair(synchronization, 32);
    EXPECT_TRUE(analysis.races.empty());
    EXPECT_THAT(analysis.unchecked_races_reason, HasSubstr("at line 4"));
  }
}

TEST(SassFixes, ReplayingAFixGivesTheWavefrontsThatItPromises) {
  for_all(30, [] {
    const std::int64_t row_words = draw({8, 16, 32});
    const std::int64_t vector_words = draw({1, 2, 4});
    const KernelAnalysis analysis = run_kernel(fmt::format(
        "IMAD R4, R0, {:#x}, RZ; IMAD R5, R0, {:#x}, RZ; STS{} [R5+0x400], R8; LDS{} R8, [R4+0x400]",
        4 * row_words, 4 * vector_words,
        vector_words == 1   ? ""
        : vector_words == 2 ? ".64"
                            : ".128",
        vector_words == 4 ? ".128" : ""));
    RC_ASSERT(!analysis.fixes.empty());
    for (const sass::Fix& fix : analysis.fixes) {
      std::int64_t saving = 0;
      for (std::uint32_t site = 0; site < 2; ++site) {
        WarpAddresses addresses = sass::record_site(analysis, site, 0)[0][0];
        for (std::int64_t& address : addresses) address = fix.remapping.apply(address - 0x400);
        RC_ASSERT(misalignment(analysis.program.sites[site].instruction, addresses).empty());
        saving += analysis.counts[site].cost -
                  cost_of(analysis.program.sites[site].instruction, addresses).wavefronts;
      }
      RC_ASSERT(saving == fix.saved_wavefronts);
    }
  });
}

TEST(SassLaunch, ErrorsNameTheArgumentOrTheDimension) {
  const auto get_error = [](const sass::LaunchRequest& request) {
    return capture_error_message([&] { make_test_launch(request); });
  };
  EXPECT_EQ(get_error({.arguments = {"ptr", "i32:1"}}),
            "argument 2, 'i32:1': it has 4 bytes, but the kernel's parameter has 8");
  EXPECT_THAT(get_error({.arguments = {"7"}}), HasSubstr("it has no type"));
  EXPECT_THAT(get_error({.arguments = {"i64:1e3"}}), HasSubstr("'1e3' is not a value"));
  EXPECT_THAT(get_error({.arguments = {"_", "_", "_", "_", "_"}}), HasSubstr("takes 4 arguments, got 5"));
  EXPECT_THAT(get_error({.block = Dimensions{64, 32, 1}}), HasSubstr("1024 threads, got 2048"));
  EXPECT_THAT(get_error({.grid = Dimensions{1, 0, 1}}), HasSubstr("grid.y must be from 1 to 65535, got 0"));
  EXPECT_EQ(make_test_launch({.arguments = {"{u8:1, I32:-2}"}}).read_constant(0, 0x214, 4), 0xfffffffe);
  EXPECT_EQ(sass::parse_dimensions("(32, 8)", "block"), (Dimensions{32, 8, 1}));
}

TEST(SassListing, InlinedLibraryCodeIsChargedToTheUsersLine) {
  const sass::Listing listing = sass::parse_listing(R"(	.section	.text.k,"ax",@progbits
	.sectioninfo	@"SHI_REGISTERS=8"
	//## File "/cuda/include/cccl/cub/a.cuh", line 1 inlined at "/project/tile.cuh", line 2
	//## File "/project/tile.cuh", line 2 inlined at "/project/k.cu", line 3
	//## File "/project/k.cu", line 3
        /*0000*/              @!P0 LDS R1, [R0.reuse+0x4] ;
)",
                                                    "k");
  EXPECT_THAT(listing.files, ElementsAre("/project/tile.cuh"));
  EXPECT_EQ(listing.instructions.at(0).source.line, 2);
  EXPECT_EQ(listing.instructions[0].format(), "@!P0 LDS R1, [R0+0x4]");
}

}  // namespace
}  // namespace lanescope::testing
