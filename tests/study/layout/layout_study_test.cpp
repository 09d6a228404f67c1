#include "core/study/layout/layout_study.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "tests/support/random_layouts.hpp"

namespace lanescope::testing {
namespace {

AnalysisResult study_layout(const LayoutParameters& parameters) {
  static const auto kBackend = make_cpu_backend();
  AnalysisResult analysis = study_layout(parameters, *kBackend);
  if (analysis.error) throw Error(*analysis.error);
  analysis.edit_details<std::string>() = to_svg(analysis.figure->draw({700, 500}, *kBackend));
  return analysis;
}

std::string render_svg(const LayoutParameters& parameters) {
  return study_layout(parameters).get_details<std::string>();
}

TEST(LayoutStudy, ShowsTheXorOfASwizzle) {
  const Inspection inspection = study_layout({}).figure->inspect({1, 3, 10});
  EXPECT_EQ(inspection.title, "(3,10) -> offset 210");
  ASSERT_EQ(inspection.bit_rows.size(), 3U);
  EXPECT_EQ(inspection.bit_rows[0].bits, 202U);
  EXPECT_EQ(inspection.bit_rows[1].bits, 0b011000U);
  EXPECT_EQ(inspection.bit_rows[2].bits, 210U);
}

TEST(LayoutStudy, LinksAResultToItsOperands) {
  const auto division = study_layout({.text = "zipped_divide((8,6):(0,1), (4,3))"}).figure;
  EXPECT_THAT(division->inspect({1, 5, 1}).links, ElementsAre(Cell{0, 5, 1}));
  EXPECT_THAT(division->inspect({0, 5, 4}).links, ElementsAre(Cell{1, 5, 3}));
  const auto product = study_layout({.text = "blocked_product((2,2):(1,2), (3,2):(2,1))"}).figure;
  EXPECT_THAT(product->inspect({2, 5, 2}).links, ElementsAre(Cell{0, 1, 0}, Cell{1, 2, 1}));
  EXPECT_EQ(product->inspect({0, 1, 0}).links.size(), 6U);
  EXPECT_EQ(product->inspect({1, 2, 1}).links.size(), 4U);
}

TEST(LayoutStudy, MarksHolesAndAliasesInMemory) {
  const auto figure = study_layout({.text = "(2,3):(0,2)", .picture = "memory"}).figure;
  EXPECT_EQ(figure->inspect({1, 0, 1}).title, "offset 1 is a hole");
  EXPECT_THAT(figure->inspect({1, 0, 2}).links, ElementsAre(Cell{0, 0, 1}, Cell{0, 1, 1}, Cell{1, 0, 2}));
}

TEST(LayoutStudy, SlicesHigherRanksAlongTheChosenAxes) {
  EXPECT_EQ(study_layout({.text = "(2,3,4):(1,10,100)", .row_mode = 2, .column_mode = 0, .slice = 2})
                .figure->inspect({0, 3, 1})
                .title,
            "(1,2,3) -> offset 321");
}

TEST(LayoutStudy, ComparesTwoLayouts) {
  EXPECT_EQ(study_layout({.text = "A = (4,8):(1,4)", .other = "coalesce(A)"}).data["same_map"], true);
  EXPECT_EQ(study_layout({.text = "Sw<1,3,3> o (8,64):(64,1)", .other = "Sw<3,3,3> o (8,64):(64,1)"})
                .data["first_difference"]["coordinate"],
            "(2,0)");
}

TEST(LayoutStudy, AnswersWhatAThreadHolds) {
  EXPECT_EQ(study_layout({.text = "SM80_16x8x16_F32F16F16F32_TN", .thread = 6}).data["holdings"],
            "(1,4) (1,5) (9,4) (9,5)");
  EXPECT_EQ(study_layout({.text = "(4,2):(2,1)", .shape = "2x4", .at = "1,3"}).verdict,
            "(1,3) of the tile is held by thread 3, value 1.");
}

TEST(LayoutStudy, ReadsCoordinateTensors) {
  EXPECT_EQ(study_layout({.text = "ArithTuple(_1,(_0,_5)) o (_2,_2):(_1@0,_2@0@1)", .list_offsets = true})
                .data["coordinates"],
            Json({"(1,(0,5))", "(2,(0,5))", "(1,(2,5))", "(2,(2,5))"}));
}

TEST(LayoutStudy, SamplesAHugeLayoutAndSaysSo) {
  EXPECT_THAT(render_svg({.text = "(1048576,1048576):(1048576,1)"}), HasSubstr("sampled"));
  EXPECT_THAT(render_svg({.text = "4611686018427387904:1"}), HasSubstr("sampled"));
}

TEST(LayoutStudy, DrawsEveryPictureOfEveryExample) {
  for (const LayoutExample& example : layout_examples()) {
    if (example.title == "A composition with no answer") continue;
    const std::string text(example.text);
    const LayoutDetails details = study_layout({.text = text}).get_details<LayoutDetails>();
    for (const std::string& picture : details.picture_names) {
      if (picture == "threads" && details.picture_name != "threads") continue;
      EXPECT_THAT(render_svg({.text = text, .picture = picture}), HasSubstr("<path"))
          << example.title << picture;
    }
  }
}

TEST(LayoutStudy, InspectsAnyCellOfAnyPicture) {
  for_all(150, [] {
    const ComposedLayout layout = draw_composed(true);
    RC_LOG() << to_string(layout);
    const auto figure =
        study_layout({.text = "flatten(" + to_string(layout) + ")",
                      .picture = draw<std::string>({"offsets", "memory", "operation", "bits"})})
            .figure;
    const int pane = static_cast<int>(draw(0, figure->pane_count() - 1));
    const Inspection inspection = figure->inspect(
        {pane, draw(0, figure->pane(pane).rows - 1), draw(0, figure->pane(pane).columns - 1)});
    for (const Cell& link : inspection.links) RC_ASSERT(figure->contains(link));
  });
}

}  // namespace
}  // namespace lanescope::testing
