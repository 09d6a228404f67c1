#include "core/banks/solver.hpp"

#include <algorithm>

#include "core/banks/arrangements.hpp"
#include "core/layout/facts.hpp"
#include "tests/banks/support.hpp"

namespace lanescope::testing {
namespace {

using Kind = Candidate::Kind;

Solution solve_text(std::string_view layout, std::string_view type,
                    const std::vector<std::string>& accesses) {
  const Tile tile = make_tile(layout, type);
  return solve(tile, parse_accesses(tile, accesses));
}

/// By the plain model, with none of the solver's shortcuts. Empty if an access is impossible.
std::optional<std::int64_t> wavefronts_in(const Tile& tile, const std::vector<Access>& accesses) {
  std::int64_t total = 0;
  for (const Access& access : accesses) {
    const Conflicts conflicts = count_conflicts(build_address_trace(tile, access));
    if (!conflicts.possible()) return {};
    total += conflicts.wavefronts;
  }
  return total;
}

/// An access whose lanes take random bits of the tile's coordinates, or random sums of them.
Access random_access(const Tile& tile, int most_bytes, bool sums) {
  std::vector<Instruction> usable;
  std::ranges::copy_if(instructions(), std::back_inserter(usable), [&](const Instruction& candidate) {
    return candidate.bytes * 8 >= tile.type.bits && candidate.bytes <= most_bytes;
  });
  const Instruction instruction = usable[draw(0, std::ssize(usable) - 1)];
  const auto power = [](std::int64_t extent) {
    return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(extent));
  };
  const std::vector box{power(tile.extents[0]), power(tile.extents[1])};
  std::vector<std::int64_t> values;
  std::vector<std::int64_t> free;
  for (std::int64_t row = 1; row < box[0]; row *= 2) free.push_back(row);
  for (std::int64_t column = 1; column < box[1]; column *= 2) {
    (column * tile.type.bits < instruction.bytes * 8 ? values : free).push_back(column * box[0]);
  }
  RC_PRE(!free.empty());
  std::vector<std::int64_t> lanes;
  for (int bit = 0; bit < 5; ++bit) {
    lanes.push_back(free[draw(0, std::ssize(free) - 1)]);
    if (sums) lanes.back() ^= free[draw(0, std::ssize(free) - 1)] * draw(0, 1);
    if (!sums && free.size() > 1) std::erase(free, lanes.back());
  }
  return tiled_access(tile, instruction, ThreadValue(lanes, values, box), ThreadValueSemantics::addresses);
}

struct Problem {
  Tile tile;
  std::vector<Access> accesses;
};

Problem random_problem() {
  const std::int64_t columns = draw<std::int64_t>({16, 24, 32, 64});
  const Layout layout({draw<std::int64_t>({8, 16, 24}), columns},
                      {columns + draw<std::int64_t>({0, 0, 0, 1, 8}), 1});
  const Swizzle swizzle(draw<std::int64_t>({0, 0, 2}), draw(1, 4), 3);
  Problem problem{Tile(swizzle.bits() > 0 ? ComposedLayout(swizzle, 0, layout) : layout,
                       parse_element_type(draw({"i4", "i8", "f16", "f32", "f64"})))};
  for (std::int64_t count = draw(1, 3); count > 0; --count) {
    problem.accesses.push_back(random_access(problem.tile, 16, draw(0, 3) == 0));
  }
  return problem;
}

TEST(Solver, FindsTheAmpereSwizzleAndPadding) {
  const Solution solution = solve_text("(128,64):(64,1)", "f16", {"cp.async.16", "ldmatrix.x4"});
  EXPECT_EQ(solution.candidates[0].layout, parse_layout("Sw<3,3,3> o (128,64):(64,1)"));
  EXPECT_EQ(solution.candidates[0].hardware_mode, 128);
  EXPECT_THAT(solution.why, HasSubstr("XORs offset bits 6-8 into bits 3-5"));
  const auto padding = std::ranges::find(solution.candidates, Kind::padding, &Candidate::kind);
  ASSERT_NE(padding, solution.candidates.end());
  EXPECT_EQ(padding->layout, parse_layout("(128,64):(72,1)"));
}

TEST(Solver, ReplacesAWrongSwizzleOrNeedlessPadding) {
  for (const char* layout : {"Sw<3,2,3> o (128,64):(64,1)", "(128,64):(72,1)", "(128,64):(65,1)"}) {
    EXPECT_EQ(format_summary(solve_text(layout, "f16", {"cp.async.16", "ldmatrix.x4"}).candidates[0]),
              "Sw<3,3,3>");
  }
  EXPECT_EQ(solve_text("Sw<3,3,3> o (128,64):(64,1)", "f16", {"st.b128"}).candidates[0].kind, Kind::plain);
}

TEST(Solver, MarksOnlyWhatTmaCanWrite) {
  for (const auto& [atom, mode] :
       {std::pair{"K_SW128", 128}, {"K_SW64", 64}, {"MN_SW32", 32}, {"K_INTER", 0}}) {
    EXPECT_EQ(hardware_mode(parse_layout(fmt::format(
                                "tile_to_shape(GMMA::Layout_{}_Atom<half_t>{{}}, (128,128,2))", atom)),
                            16),
              mode);
  }
  EXPECT_EQ(hardware_mode(parse_layout("Sw<3,3,3> o (128,128):(128,1)"), 16), 0);
  const Solution wide = solve_text("(64,128):(128,1)", "f16", {"cp.async.16", "ldmatrix.x4"});
  EXPECT_EQ(format_summary(wide.candidates[0]), "Sw<3,3,4>");
  EXPECT_EQ(wide.candidates[0].hardware_mode, 0);
  EXPECT_EQ(std::ranges::count(wide.candidates, 128, &Candidate::hardware_mode), 1);
}

TEST(Solver, BuildsAGeneralXorWhereNoSwizzleIsEnough) {
  const Solution solution =
      solve_text("(64,64):(64,1)", "f16", {"st.b128", "ldmatrix.x4", "ld.b128=((8,4),8):((8,1),64)"});
  EXPECT_EQ(solution.candidates[0].kind, Kind::general_xor);
  EXPECT_TRUE(solution.candidates[0].score.conflict_free());
}

TEST(Solver, TransposesTilesOfAnySize) {
  for (const char* layout : {"(48,48):(48,1)", "(127,62):(62,1)", "(16,100):(100,1)"}) {
    EXPECT_TRUE(
        solve_text(layout, "f32", {"st.b32=row", "ld.b32=column"}).candidates.at(0).score.conflict_free());
  }
}

TEST(Solver, SaysWhyNothingWorks) {
  const Solution forced = solve_text("(32,32):(32,1)", "f32", {"st.b128", "ld.b32=column"});
  EXPECT_THAT(forced.why, HasSubstr("forces a 4-way conflict"));
  EXPECT_EQ(forced.candidates[0].score.ways, 4);
  const Solution split = solve_text("(32,32):(32,1)", "f32", {"st.b128", "ld.b128=(32,4):(32,1)"});
  EXPECT_TRUE(split.candidates.empty());
  EXPECT_THAT(split.why, HasSubstr("is split"));
  EXPECT_THAT(capture_error_message([] { solve_text("(32,32):(0,1)", "f32", {"ld.b32"}); }),
              HasSubstr("not injective"));
}

TEST(Solver, EveryProposalIsInjectiveAndAsGoodAsClaimed) {
  for_all(1000, [] {
    const Problem problem = random_problem();
    const Tile& tile = problem.tile;
    const std::vector<Access>& accesses = problem.accesses;
    const Solution solution = solve(tile, accesses);
    RC_ASSERT(!solution.why.empty());
    std::pair<std::int64_t, std::int64_t> last;
    for (const Candidate& candidate : solution.candidates) {
      const Tile proposed(parse_layout(to_string(candidate.layout)), tile.type);
      RC_ASSERT(proposed.extents == tile.extents);
      RC_ASSERT(is_injective(proposed.layout).truth == Tristate::yes);
      RC_ASSERT(wavefronts_in(proposed, accesses).value_or(-1) == candidate.score.wavefronts);
      RC_ASSERT(count_conflicts(build_address_trace(proposed, accesses[0])).conflict_free() ||
                !candidate.score.conflict_free());
      RC_ASSERT(proposed.bytes() == candidate.bytes);
      const std::pair rank(candidate.score.wavefronts, candidate.bytes);
      RC_ASSERT(std::exchange(last, rank) <= rank);
    }
  });
}

TEST(Solver, MissesNoSwizzleOrPadding) {
  for_all(1000, [] {
    const Problem problem = random_problem();
    const Tile& tile = problem.tile;
    const std::vector<Access>& accesses = problem.accesses;
    const Solution solution = solve(tile, accesses);
    const Layout dense = packed(tile);
    const auto plain = wavefronts_in(Tile(dense, tile.type), accesses);
    RC_PRE(plain.has_value());
    const Candidate& best = solution.candidates.at(0);
    const auto check = [&](const ComposedLayout& layout) {
      const Tile tried(layout, tile.type);
      const auto wavefronts = wavefronts_in(tried, accesses);
      if (!wavefronts) return false;
      RC_ASSERT(std::pair(best.score.wavefronts, best.bytes) <= std::pair(*wavefronts, tried.bytes()));
      return *wavefronts == best.score.ideal && *wavefronts < *plain;
    };
    check(tile.layout);
    for (std::int64_t padding = 0; padding * tile.type.bits <= 2048; ++padding) check(padded(tile, padding));
    const int width = static_cast<int>(std::bit_width<std::uint64_t>(dense.max_offset()));
    const int vector = std::ranges::max(accesses, {}, &Access::vector).vector;
    for (int base = std::countr_zero<unsigned>(vector); base < width; ++base) {
      for (int shift = -width; shift <= width; ++shift) {
        for (int bits = 1; bits <= std::abs(shift) && bits + base + std::abs(shift) <= width; ++bits) {
          const ComposedLayout layout(Swizzle(bits, base, shift), 0, dense);
          if (check(layout))
            RC_ASSERT(std::ranges::count(solution.candidates, layout, &Candidate::layout) == 1);
        }
      }
    }
  });
}

TEST(XorSearch, AgreesWithTryingEveryMap) {
  for_all(400, [] {
    const int bank_bits = static_cast<int>(draw(1, 3));
    const int bits = static_cast<int>(draw(bank_bits + 1, bank_bits == 3 ? 4 : 6));
    XorProblem problem{2, 2 + bank_bits, 2 + bits};
    const std::int64_t density = draw(1, 9);
    for (std::uint32_t difference = 1; difference >> bits == 0; ++difference) {
      if (draw(0, 9) < density) problem.differences.push_back(difference);
    }
    bool exists = false;
    for (std::uint32_t matrix = 0; matrix >> (bits * bank_bits) == 0 && !exists; ++matrix) {
      exists = std::ranges::all_of(problem.differences, [&](std::uint32_t difference) {
        int bank = 0;
        for (int row = 0; row < bank_bits; ++row)
          bank |= std::popcount(matrix >> (row * bits) & difference) & 1;
        return bank != 0;
      });
    }
    const XorResult result = search_xor(problem);
    RC_ASSERT(result.chain.has_value() == exists);
    RC_ASSERT(result.exhausted == !exists);
    for (std::size_t i = 0; exists && i < problem.differences.size(); ++i) {
      std::int64_t offset = problem.differences[i] << 2;
      for (const Swizzle& swizzle : *result.chain) offset = swizzle(offset);
      RC_ASSERT(offset % 4 == 0 && offset % (4 << bank_bits) != 0 && offset >> problem.width == 0);
    }
  });
}

TEST(Solver, AlwaysSeparatesTwoLinearAccessesOfOneWidth) {
  // Two subspaces of equal dimension always have a common complement, which is the kernel that is needed.
  for_all(150, [] {
    const Tile tile(Layout({64, 64}, {64, 1}), parse_element_type("f32"));
    const std::vector accesses{random_access(tile, 4, true), random_access(tile, 4, true)};
    RC_ASSERT(solve(tile, accesses).candidates.at(0).score.conflict_free());
  });
}

}  // namespace
}  // namespace lanescope::testing
