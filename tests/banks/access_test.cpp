#include <set>

#include "tests/banks/support.hpp"

namespace lanescope::testing {
namespace {

constexpr std::string_view kRowMajor = "(128,64):(64,1)";
constexpr std::string_view kSwizzled = "Sw<3,3,3> o (128,64):(64,1)";
const std::string kMma = "mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, (2,2,1), (32,32,16));";

int worst(std::string_view layout, std::string_view type, std::string_view access) {
  const Conflicts conflicts = analyze_access(layout, type, access);
  EXPECT_EQ(conflicts.reason, "") << access;
  return conflicts.worst_cost().wavefronts;
}

TEST(Access, TheAmpereTileHasItsKnownCosts) {
  for (const auto& [layout, read] : {std::pair{"(128,64):(64,1)", 32},
                                     {"Sw<1,3,3> o (128,64):(64,1)", 16},
                                     {"Sw<2,3,3> o (128,64):(64,1)", 8},
                                     {"Sw<3,4,3> o (128,64):(64,1)", 8},
                                     {"Sw<3,3,3> o (128,64):(64,1)", 4},
                                     {"(128,64):(72,1)", 4}}) {
    EXPECT_EQ(worst(layout, "f16", "cp.async.16"), 4) << layout;
    EXPECT_EQ(worst(layout, "f16", "ldmatrix.x4"), read) << layout;
  }
}

TEST(Access, TheUsualOneMovesEveryElementOnce) {
  for (const char* layout :
       {"(48,64):(64,1)", "(64,48):(1,64)", "(16,32,3):(32,1,512)", "(8,64):(64,1)", "512:1"}) {
    const Tile tile = make_tile(layout, "f16");
    for (const Instruction& instruction : instructions().subspan(1)) {
      if (instruction.bytes == 1) continue;
      for (const auto along :
           {std::optional<int>(), std::optional(0), std::optional(tile.layout.rank() > 1 ? 1 : 0)}) {
        const Access access = usual_access(tile, instruction, along);
        ASSERT_EQ(build_address_trace(tile, access).reason, "") << layout << instruction.name;
        std::vector<std::int32_t> moved = access.elements;
        std::erase(moved, Access::kNone);
        EXPECT_EQ(std::ssize(moved), tile.layout.size()) << layout << instruction.name;
        EXPECT_EQ(std::set(moved.begin(), moved.end()).size(), moved.size()) << layout << instruction.name;
      }
    }
  }
}

TEST(Access, ATypedLayoutIndexesTheTileAndRepeats) {
  EXPECT_EQ(worst("(32,32):(32,1)", "f32", "ld.b32=(32,1):(1,0)"), 32);
  EXPECT_EQ(worst("(32,32):(33,1)", "f32", "ld.b32=32:1"), 1);
  EXPECT_EQ(analyze_access("(32,32):(32,1)", "f32", "ld.b32=(32,1):(32,0)").costs.size(), 32);
  EXPECT_EQ(analyze_access("128:1", "f32", "ld.b32=32:2").wavefronts, 4 * 2);
  EXPECT_EQ(worst(kRowMajor, "f16", "ldmatrix.x4=((16,2),8):((1,1024),128)"), 32);
  EXPECT_EQ(worst(kSwizzled, "f16", "ldmatrix.x4=((16,2),1):((1,1024),0)"), 4);
  EXPECT_EQ(worst(kSwizzled, "f16", "st.b128=thread_value(((8,16),8):((128,1),16), (16,64))"), 4);
}

TEST(Access, EveryWarpAndRepetitionIsChecked) {
  // Only the rows from 32 on straddle a gap that brings two lanes to one bank.
  const Conflicts conflicts = analyze_access("((48,2),1):((1,76),0)", "f32", "ld.b32=(64,1):(1,0)");
  EXPECT_THAT(std::vector({conflicts.costs[0].ways, conflicts.costs[1].ways, conflicts.costs[2].ways}),
              ElementsAre(1, 2, 1));
  EXPECT_EQ(conflicts.worst, 1);
}

TEST(Access, OperandsGiveTheRowsThatCutesCopiesDo) {
  for (const auto& [layout, instruction, atom, operand] :
       {std::tuple{"(64,64):(64,1)", "ldmatrix.x4", "SM75_U32x4_LDSM_N", 'A'},
        {"(64,64):(64,1)", "ldmatrix.x2", "SM75_U32x2_LDSM_N", 'B'},
        {"(64,64):(1,64)", "ldmatrix.x4.trans", "SM75_U16x8_LDSM_T", 'B'},
        {"(64,64):(1,64)", "stmatrix.x2.trans", "SM90_U16x4_STSM_T", 'C'},
        {"(64,64):(64,1)", "stmatrix.x4", "SM90_U32x4_STSM_N", 'C'}}) {
    const Tile tile = make_tile(layout, "f16");
    const Access derived =
        read_access(tile, fmt::format("{}={}operand_{:c}(mma)", instruction, kMma, operand + 32));
    const Access copied =
        read_access(tile, fmt::format("{}={}make_tiled_copy_{}(Copy_Atom<{}, half_t>{{}}, mma)", instruction,
                                      kMma, operand, atom));
    EXPECT_EQ(build_address_trace(tile, derived).reason, "") << instruction;
    EXPECT_EQ(derived.elements, copied.elements) << instruction;
  }
}

TEST(Access, RegistersAreGroupedIntoVectors) {
  EXPECT_EQ(worst(kRowMajor, "f16", "ld.b32=" + kMma + "operand_a(mma)"), 8);
  EXPECT_EQ(worst(kSwizzled, "f16", "ld.b32=" + kMma + "operand_a(mma)"), 1);
  const std::string blocked =
      "#ttg.blocked<{sizePerThread = [2, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>";
  EXPECT_EQ(worst(kSwizzled, "f16", "st.b128=" + blocked), 4);
  EXPECT_EQ(worst("(128,64):(1,128)", "f16", "st.b32=" + blocked), 8);
  EXPECT_EQ(worst(kSwizzled, "f16",
                  "ldmatrix.x4=#mma = #ttg.nvidia_mma<{versionMajor = 2, warpsPerCTA = [2, 2], instrShape = "
                  "[16, 8]}>\n"
                  "#ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>"),
            4);
}

TEST(Access, AnImpossibleOneSaysWhy) {
  EXPECT_THAT(analyze_access("(128,64):(68,1)", "f16", "ld.b128").reason,
              HasSubstr("misaligned: element (1,0) is at offset 68"));
  EXPECT_THAT(analyze_access("Sw<3,2,3> o (128,64):(64,1)", "f16", "cp.async.16").reason,
              HasSubstr("is split"));
  EXPECT_THAT(analyze_access(kRowMajor, "f16", "ld.b128=(32,8):(8,1)").reason, HasSubstr("thread_value"));
  EXPECT_THAT(analyze_access(kRowMajor, "f16", "ld.b128=(32,4):(1,128)").reason,
              HasSubstr("each thread has 4"));
  EXPECT_THAT(analyze_access(kRowMajor, "f64", "ld.b32").reason, HasSubstr("less than one f64"));
  EXPECT_THAT(analyze_access("(12,64):(64,1)", "f16", "ldmatrix.x2").reason, HasSubstr("past the edge"));
  EXPECT_THAT(analyze_access(kRowMajor, "f16", "ldmatrix.x4.trans=" + kMma + "operand_a(mma)").reason,
              HasSubstr("without .trans"));
  EXPECT_FALSE(analyze_access(kRowMajor, "f64", "ld.b32").conflict_free());
}

TEST(Access, BadInputIsRejectedAtItsPosition) {
  const Tile tile = make_tile("(8,8):(8,1)", "f32");
  const auto refusal = [&](const std::string& text) {
    return capture_error_message([&] { read_access(tile, text); });
  };
  EXPECT_THAT(refusal("ld.b32=(32,4):(1,32)"), HasSubstr("outside the 8x8 tile"));
  EXPECT_THAT(refusal("ld.b32=" + kMma + "operand_a(mma)"), HasSubstr("does not fit"));
  EXPECT_THAT(refusal("ld.b32=" + kMma + "mma"), HasSubstr("which operand"));
  EXPECT_THAT(capture_error_message([] { make_tile("(4096,4096):(4096,1)", "f32"); }),
              HasSubstr("give one tile"));
  EXPECT_THAT(capture_error_message([] { make_tile("8:-1", "f32"); }), HasSubstr("before the start"));
  try {
    read_access(tile, "ld.b32=(4,4):(1,2,3)");
    FAIL();
  } catch (const Error& error) {
    EXPECT_GE(error.span.value().begin, 7);
  }
}

}  // namespace
}  // namespace lanescope::testing
