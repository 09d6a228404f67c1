#include "core/study/kernels/kernel_study.hpp"

#include "core/base/random.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/study/routing/routing_study.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

std::vector<Number> numbers(Scalar type, std::string_view text) {
  std::vector<Number> values;
  for (const long double value : parse_numbers(text)) values.push_back(Number::of(type, value));
  return values;
}

TEST(PopcountSteps, CountEachBitAndLightTheBitsThatMadeACount) {
  for_all(60, [] {
    std::vector<std::uint32_t> words(draw(1, 300));
    const bool full = draw(0, 3) == 0;
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = full ? ~0U : static_cast<std::uint32_t>(random_word(words.size(), i));
    const int bit = static_cast<int>(draw(0, 31));
    const auto expected =
        std::ranges::count_if(words, [&](std::uint32_t word) { return (word >> bit & 1) != 0; });
    const AnalysisResult analysis = study_popcount(words, -1);
    RC_ASSERT(analysis.data["counts"][bit].get<std::int64_t>() == expected);
    const auto links = analysis.figure->inspect({3, 0, 31 - bit}).links;
    RC_ASSERT(std::ranges::count_if(links, [&](const Cell& cell) {
                return cell.pane == 0 && cell.column == 31 - bit;
              }) == expected);
    for (const Cell& link : analysis.figure->inspect({0, std::ssize(words) - 1, 31 - bit}).links)
      RC_ASSERT(analysis.figure->contains(link));
  });
}

TEST(ReduceSteps, ShowHowTheOrderChangesAFloatSum) {
  const AnalysisResult analysis =
      study_reduce(numbers(Scalar::f32, "[1e8, 1, 1, 1; -1e8 1 1 1]"), ReduceOp::sum, 0, -1);
  EXPECT_EQ(analysis.data["result"], "0");
  EXPECT_EQ(analysis.data["sequential_sum"], 3);
  EXPECT_EQ(analysis.data["exact_sum"], 6);
  EXPECT_THAT(analysis.figure->inspect({0, 4, 4}).title, HasSubstr("thread 4: -100000000"));
}

TEST(ReduceSteps, SayWhatWrapsAndWhatNanDoes) {
  EXPECT_THAT(study_reduce(numbers(Scalar::i32, "2147483647 1"), ReduceOp::sum, 0, -1).notes.at(0),
              HasSubstr("2147483648"));
  EXPECT_EQ(study_reduce(numbers(Scalar::f16, "1 NaN -5"), ReduceOp::absmax, 0, -1).data["result"], "nan");
  EXPECT_EQ(
      study_reduce(numbers(Scalar::i64, "3 -9223372036854775808"), ReduceOp::absmax, 0, -1).data["result"],
      "9223372036854775808");
  EXPECT_THAT(capture_error_message([] { numbers(Scalar::i32, "1.5"); }), HasSubstr("not a 32-bit integer"));
  EXPECT_THAT(capture_error_message([] { study_reduce({}, ReduceOp::sum, 0, 0); }), HasSubstr("no values"));
}

TEST(KernelSteps, DrawAtEveryStep) {
  const auto backend = make_cpu_backend();
  for (int step = 0; step < 8; ++step) {
    for (const AnalysisResult& analysis :
         {study_popcount({7, 9}, step), study_divmod(100, 7, step),
          study_reduce(std::vector(100, Number::of(Scalar::f64, 1)), ReduceOp::max, 3, step)}) {
      EXPECT_EQ(analysis.verdict,
                analysis.data["steps"][std::min<std::size_t>(step, analysis.data["steps"].size() - 1)]["text"]
                    .get<std::string>());
      EXPECT_THAT(to_svg(analysis.figure->draw({}, *backend)), HasSubstr("<path"));
    }
  }
}

TEST(RoutingStudy, GivesTheStatedCountsOfTheSampleFiles) {
  const char* supplied = std::getenv("LANESCOPE_SAMPLE_FILES");
  const std::filesystem::path directory = supplied ? supplied : source_directory() / "../shared/files";
  if (!exists(directory / "routing-ids-u8.npy")) GTEST_SKIP() << "no sample files in " << directory;
  const auto backend = make_cpu_backend();
  const AnalysisResult layered = RoutingStudy().run({.source = {directory / "routing-ids-u8.npy"}}, *backend);
  EXPECT_EQ(layered.data["set_bits"], 2400);
  EXPECT_EQ(layered.data["busiest"], 231);
  EXPECT_EQ(layered.data["totals"][231], 175);
  EXPECT_EQ(layered.data["totals"][255], 81);
  EXPECT_EQ(layered.data["unused"], 101);
  const AnalysisResult padded =
      RoutingStudy().run({.source = {directory / "routing-ids-padded.npy"}}, *backend);
  EXPECT_EQ(padded.data["set_bits"], 180);
  EXPECT_EQ(padded.data["totals"][31], 4);
  EXPECT_EQ(padded.data["experts_per_token"], Json({10, 0, 90}));
}

}  // namespace
}  // namespace lanescope::testing
