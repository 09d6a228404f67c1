#include <algorithm>

#include "core/cpu/cpu_backend.hpp"
#include "core/study/banks/banks_study.hpp"
#include "tests/banks/support.hpp"

namespace lanescope::testing {
namespace {

AnalysisResult study(const BanksParameters& parameters) {
  return study_banks(parameters, *make_cpu_backend());
}

std::string refusal(const BanksParameters& parameters) {
  const AnalysisResult analysis = study(parameters);
  return analysis.error ? analysis.error->what() : "(no error)";
}

/// Draws the figure, and inspects every cell.
void expect_sound_figure(const AnalysisResult& analysis) {
  ASSERT_FALSE(analysis.error) << analysis.error->what();
  const Figure& figure = *analysis.figure;
  figure.draw({}, *make_cpu_backend());
  figure.draw({200, 150, true}, *make_cpu_backend());
  for (int pane = 0; pane < figure.pane_count(); ++pane) {
    for (std::int64_t i = 0; i < figure.pane(pane).rows * figure.pane(pane).columns; ++i) {
      const Inspection inspection =
          figure.inspect({pane, i / figure.pane(pane).columns, i % figure.pane(pane).columns});
      ASSERT_TRUE(
          std::ranges::all_of(inspection.links, [&](const Cell& cell) { return figure.contains(cell); }));
    }
  }
}

TEST(BanksStudy, LeadsWithTheWorstAccess) {
  AnalysisResult analysis = study({});
  EXPECT_EQ(analysis.verdict, "8-way conflict: 32 wavefronts (ideal: 4), in ldmatrix.x4.");
  EXPECT_EQ(analysis.data["conflict_free"], false);
  EXPECT_EQ(analysis.data["accesses"][0]["wavefronts"], 4);
  EXPECT_EQ(analysis.data["accesses"][1]["ideal"], 4);
  EXPECT_EQ(analysis.get_details<BanksDetails>().access_index, 1);
}

TEST(BanksStudy, LinksALaneToItsElementsAndConflictingLanes) {
  const AnalysisResult analysis = study({.selected_phase = 1});
  const int lanes_pane = 2;
  EXPECT_EQ(analysis.figure->pane(lanes_pane).rows, 8);
  const Inspection inspection = analysis.figure->inspect({lanes_pane, 1, 0});
  EXPECT_THAT(inspection.lines,
              ::testing::Contains(std::pair<std::string, std::string>("collides with", "lanes 8, 10-15")));
  EXPECT_THAT(inspection.links, ::testing::Contains(Cell{0, 9, 7}));
}

TEST(BanksStudy, TheGalleryShowsWhatItSaysAndCanBeSolved) {
  std::vector<int> ways;
  for (const BanksExample& example : banks_examples()) {
    BanksParameters parameters = example.parameters;
    AnalysisResult analysis = study(parameters);
    expect_sound_figure(analysis);
    ways.push_back(analysis.data["accesses"][analysis.get_details<BanksDetails>().access_index]["ways"]);

    parameters.solve = parameters.apply_best = true;
    analysis = study(parameters);
    expect_sound_figure(analysis);
    EXPECT_EQ(analysis.data["conflict_free"], true) << example.name;
    for (Json& candidate : analysis.data["candidates"]) {
      for (const char* language : {"Layout", "CuTe C++", "CuTe DSL"}) {
        BanksParameters applied = example.parameters;
        applied.text = candidate["source"][language];
        EXPECT_EQ(study(applied).data["conflict_free"], true) << applied.text;
      }
    }
  }
  EXPECT_THAT(ways, ElementsAre(32, 8, 1, 2, 4));
}

TEST(BanksStudy, DrawsEveryKindOfResult) {
  expect_sound_figure(study({.text = "(128,64):(68,1)"}));
  expect_sound_figure(study({.text = "(128,64):(72,1)", .baseline = "(128,64):(68,1)"}));
  expect_sound_figure(study({.text = "(5,3):(3,1)", .selected_instruction = 99, .selected_phase = 99}));
  expect_sound_figure(study({.text = "1:0", .accesses = {"ld.b16"}, .solve = true}));
  expect_sound_figure(
      study({.text = "(4,8,3):(8,1,40)", .accesses = {"ld.b16=column", "st.b64"}, .global = true}));
  expect_sound_figure(study({.accesses = {"ld.b64"}, .addresses = "-1"}));
  expect_sound_figure(study({.accesses = {"ld.b64"}, .addresses = "0,4", .global = true}));
}

TEST(BanksStudy, AnalyzesBareAddresses) {
  AnalysisResult analysis = study({.accesses = {"ld.b32"}, .addresses = "0,128,256,4,4"});
  EXPECT_EQ(analysis.data["wavefronts"], 3);
  EXPECT_EQ(analysis.data["ideal"], 1);
  analysis = study({.accesses = {"ld.b64"}, .addresses = "0,4"});
  EXPECT_EQ(analysis.data["possible"], false);
  EXPECT_EQ(analysis.data["conflict_free"], false);
}

TEST(BanksStudy, RefusesWithTheCause) {
  EXPECT_THAT(refusal({.accesses = {"ld.b32", "ld.b33"}}), HasSubstr("access 2: unknown instruction"));
  EXPECT_THAT(refusal({.accesses = {}}), HasSubstr("add an access"));
  EXPECT_THAT(refusal({.text = "GMMA::Layout_K_SW128_Atom<half_t>{}", .element_type = "f32"}),
              HasSubstr("written for f16"));
  EXPECT_THAT(refusal({.measure = true}), HasSubstr("needs an NVIDIA GPU"));
}

}  // namespace
}  // namespace lanescope::testing
