#include "core/study/banks/measure.hpp"

#include <algorithm>
#include <random>

#include "core/cpu/cpu_backend.hpp"
#include "core/study/banks/banks_study.hpp"
#include "tests/banks/support.hpp"

#ifdef LANESCOPE_HAS_CUDA
#include "gpu/cuda_backend.hpp"
#endif

namespace lanescope::testing {
namespace {

class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string reason = "this build has no CUDA backend";
#ifdef LANESCOPE_HAS_CUDA
    reason = capture_error_message([&] { backend = make_cuda_backend(); });
#endif
    if (!backend) GTEST_SKIP() << "nothing is measured: " << reason;
  }

  std::unique_ptr<Backend> backend;
};

/// Strided, swizzled or scattered addresses, in which lanes may share an address or be inactive.
WarpAddresses random_addresses(const Instruction& instruction, std::mt19937_64& random) {
  const auto below = [&](std::int64_t count) { return static_cast<std::int64_t>(random() % count); };
  const std::int64_t slots = (std::int64_t{256} << below(8)) / instruction.bytes;
  const std::int64_t stride = below(2) == 0 ? std::int64_t{1} << below(8) : below(140);
  const Swizzle swizzle(below(4), below(3), 3);
  const bool scattered = below(3) == 0;
  const std::int64_t shared_bits = below(2) == 0 ? 0 : below(8);
  const std::uint64_t masks[] = {~0ULL, ~0ULL, ~0ULL, random(), (2ULL << below(32)) - 1};
  const std::uint64_t active = instruction.matrices > 0 ? ~0ULL : masks[below(5)] | 1;
  WarpAddresses addresses;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    addresses[lane] = (scattered ? below(slots) : swizzle(lane * stride) % slots) * instruction.bytes;
    addresses[lane] = addresses[lane & ~shared_bits];
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if ((active >> lane & 1) == 0) addresses[lane] = kInactiveLane;
  }
  return addresses;
}

TEST_F(OnGpu, RandomPatternsTakeTheirPredictedCycles) {
  const char* seed = std::getenv("LANESCOPE_SEED");
  std::mt19937_64 random(seed ? std::stoull(seed) : 1);
  for (const Instruction& instruction : instructions()) {
    std::vector<WarpAddresses> warps(40);
    for (WarpAddresses& addresses : warps) addresses = random_addresses(instruction, random);
    Measurement result;
    const std::string refusal =
        capture_error_message([&] { result = measure(*backend, instruction, warps); });
    if (result.measured_cycles.empty()) {
      EXPECT_THAT(refusal, HasSubstr("needs sm_"));
      continue;
    }
    std::vector<double> over;
    for (std::size_t i = 0; i < warps.size(); ++i)
      over.push_back(result.measured_cycles[i] - result.expected_cycles[i]);
    fmt::print("{:18} measured less predicted: {:+.3f} to {:+.3f} cycles\n", instruction.name,
               std::ranges::min(over), std::ranges::max(over));
    for (const std::size_t i : result.disagreements) {
      ADD_FAILURE() << fmt::format("{} took {:.2f} cycles, not {}, at {}", instruction.name,
                                   result.measured_cycles[i], result.expected_cycles[i],
                                   fmt::join(warps[i], ","));
    }
  }
}

TEST_F(OnGpu, TheGalleryTakesItsPredictedCyclesBeforeAndAfterSolving) {
  for (const BanksExample& example : banks_examples()) {
    for (const bool solved : {false, true}) {
      BanksParameters parameters = example.parameters;
      parameters.measure = true;
      parameters.solve = parameters.apply_best = solved;
      AnalysisResult analysis = study_banks(parameters, *backend);
      if (analysis.error) {
        EXPECT_THAT(analysis.error->what(), HasSubstr("needs sm_"));
        continue;
      }
      for (const Json& access : analysis.data["accesses"]) {
        EXPECT_EQ(access["measured"]["agrees"], true) << example.name << access;
        fmt::print("{}{} {} {}\n", example.name, solved ? ", solved" : "", access["instruction"].dump(),
                   access["measured"].dump());
      }
    }
  }
}

TEST_F(OnGpu, AddressesPastSharedMemoryAreRefused) {
  const std::vector warps{parse_addresses("0,4194304")};
  EXPECT_THAT(capture_error_message([&] { measure(*backend, parse_instruction("ld.b32"), warps); }),
              HasSubstr("is past the"));
}

TEST(Measure, ExpectsTheKnownExceptions) {
  const auto cycles = [](std::string_view instruction, std::string_view addresses) {
    return expected_cycles(parse_instruction(instruction), parse_addresses(addresses));
  };
  EXPECT_EQ(cycles("st.b128", "0,128,256"), 4);
  EXPECT_EQ(cycles("st.b128", "0,128,256,384,512"), 5);
  EXPECT_EQ(cycles("cp.async.4", "0,4"), 2);
  EXPECT_EQ(cycles("cp.async.16", "0,0,0,0,0"), 5);
}

TEST(Measure, SaysWhyItCannot) {
  const auto backend = make_cpu_backend();
  const auto refusal = [&](std::string_view instruction, std::string_view addresses) {
    return capture_error_message(
        [&] { measure(*backend, parse_instruction(instruction), std::vector{parse_addresses(addresses)}); });
  };
  EXPECT_THAT(refusal("ld.b32", "0,4"), HasSubstr("needs an NVIDIA GPU"));
  EXPECT_THAT(refusal("ld.b32", "0,2"), HasSubstr("multiple of 4"));
  EXPECT_THAT(refusal("ldmatrix.x1", "0,16"), HasSubstr("first 8 lanes"));
}

}  // namespace
}  // namespace lanescope::testing
