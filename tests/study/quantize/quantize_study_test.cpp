#include "core/study/quantize/quantize_study.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

QuantizeParameters make_text_parameters(const std::string& numbers, QuantizeView view = QuantizeView::errors,
                                        const std::string& recipe = "flexpoint") {
  return {.source = {.text = std::make_shared<const std::string>(numbers)},
          .settings = {with_recipe({}, recipe)},
          .view = view};
}

AnalysisResult run_study(const QuantizeParameters& parameters) {
  AnalysisResult analysis = QuantizeStudy().run(parameters, *make_cpu_backend());
  if (analysis.error) throw Error(*analysis.error);
  return analysis;
}

std::vector<Json> column(const Json& rows, const char* key) {
  std::vector<Json> values;
  for (const Json& row : rows) values.push_back(row.at(key));
  return values;
}

TEST_P(BackendTest, EveryQuantizeViewDrawsAndInspectsAwkwardTensors) {
  QuantizeStudy lab;
  for (const char* numbers :
       {"[[1, -2.5, nan], [inf, 1e-40, 3e38]]", "0", "[nan, nan]", "[[0.1, 7], [30, -0.004]]"}) {
    for (const char* recipe : {"flexpoint", "flexpoint:f16", "flexpoint:e4m3b15", "mxfp4:even", "nvfp4",
                               "fp8-128x128", "int4-g128"}) {
      QuantizeParameters parameters = make_text_parameters(numbers, {}, recipe);
      for (const auto& view :
           std::span(kQuantizeViews).first(std::string_view(recipe).starts_with("flex") ? 5 : 4)) {
        parameters.view = view.value;
        for (parameters.step = 0; parameters.step < (view.value == QuantizeView::steps ? 10 : 1);
             ++parameters.step) {
          SCOPED_TRACE(fmt::format("{} {} {} {}", numbers, recipe, view.name, parameters.step));
          const AnalysisResult analysis = lab.run(parameters, *backend);
          ASSERT_FALSE(analysis.error) << analysis.error->what();
          EXPECT_THAT(to_svg(analysis.figure->draw({400, 400}, *backend)),
                      ::testing::Not(::testing::ContainsRegex("=\"-?(nan|inf)")));
          for (int pane = 0; pane < analysis.figure->pane_count(); ++pane) analysis.figure->inspect({pane});
        }
      }
    }
  }
}

TEST_P(BackendTest, TheSweepsBestScaleGivesWhatItPromises) {
  QuantizeStudy lab;
  QuantizeParameters parameters{
      .source = {.sample = {.rows = 32, .columns = 256}}, .settings = {{}, -3}, .view = QuantizeView::causes};
  const AnalysisResult clipping = lab.run(parameters, *backend);
  EXPECT_EQ(clipping.data["worst"][0]["fate"], "clipped");
  EXPECT_THAT(clipping.notes.back(), HasSubstr("of the columns"));
  double noise = 0;
  for (const double part : clipping.data["by_row"]["squared_error"]) noise += part;
  EXPECT_NEAR(noise / lab.trial().report.noise, 1, 1e-5);
  parameters.settings.scale_shift = clipping.get_details<QuantizeDetails>().best_scale_shift;
  EXPECT_EQ(lab.run(parameters, *backend).data["sqnr_db"], clipping.data["best"]["sqnr_db"]);

  // Halving MX's scales clips the top of every block.
  parameters.settings = {with_recipe({}, "mxfp4")};
  const AnalysisResult blocks = lab.run(parameters, *backend);
  EXPECT_EQ(blocks.data["sweep"][2]["mse"], blocks.data["mse"]);
  EXPECT_GT(blocks.data["sweep"][1]["clipped"], blocks.data["clipped"]);
}

TEST(QuantizeStudy, TheVerdictNamesEveryFault) {
  QuantizeParameters parameters = make_text_parameters("nan 1000 1e-9 1");
  parameters.settings.options.scale = 1;
  const AnalysisResult analysis = run_study(parameters);
  for (const char* warning : {"1 element is NaN or infinite", "1 element is clipped", "1 element is flushed"})
    EXPECT_THAT(analysis.verdict, HasSubstr(warning));
  EXPECT_EQ(analysis.data["actual_scale"], "inf");
  EXPECT_THAT(run_study(make_text_parameters("nan 1 2", {}, "mxfp4")).verdict,
              HasSubstr("2 finite elements are lost"));
}

TEST(QuantizeStudy, OneNanStaysVisibleZoomedOut) {
  const auto backend = make_cpu_backend();
  const AnalysisResult analysis = QuantizeStudy().run({.source = {.sample = {.nonfinite = true}}}, *backend);
  const Scene scene = analysis.figure->draw({400, 400}, *backend);
  const auto map = std::ranges::find_if(
      scene.shapes, [](const Shape& shape) { return std::holds_alternative<Raster>(shape); });
  EXPECT_EQ(std::ranges::count(std::get<Raster>(*map).pixels, kNanColor), 3);
  EXPECT_EQ(std::ranges::count(std::get<Raster>(*map).pixels, kInfinityColor), 2);
}

TEST(QuantizeStudy, StepsShowTheNumbersOfEachStage) {
  QuantizeParameters parameters = make_text_parameters("[[1, 2.375], [4, 9000]]", QuantizeView::steps);
  parameters.settings.options.scale = 0.5;
  parameters.element = {0, 1};
  parameters.valid_extent = {1, 0};
  const Json data = run_study(parameters).data;
  EXPECT_THAT(column(data["steps"], "stage"), ElementsAre("load", "mask", "checksum", "abs-max", "scale",
                                                          "multiply", "clip", "cast", "decode", "error"));
  EXPECT_THAT(column(data["steps"], "value"),
              ElementsAre(2.375, 2.375, 2.375, 2.375, 2.375, 4.75, 4.75, 5, 2.5, 0.125));
  EXPECT_EQ(data["steps"][7]["numbers"], "4.75 lies between 4.5 and 5, so q = 5");
  EXPECT_EQ(data["steps"][7]["bits"][1]["bits"], "0 1001 010");
  EXPECT_EQ(data["checksum"], to_bits(1.0F) ^ to_bits(2.375F));
  EXPECT_EQ(data["actual_scale"], flex_scale(flex_formats()[0], 2.375F));
  EXPECT_EQ(run_study(make_text_parameters("1 20", QuantizeView::steps, "mxfp4")).data["steps"][3]["numbers"],
            "s = 2^(floor(log2(20)) - 2) = 2^2");
}

TEST(QuantizeStudy, DelayedScalingClipsWhenATensorGrows) {
  const Json rows =
      run_study(make_text_parameters("[[448, 1], [896, 500], [nan, 448], [1, 2]]", QuantizeView::delayed))
          .data["sequence"];
  EXPECT_THAT(column(rows, "expected_scale"), ElementsAre(1, 1, 2, 1));
  EXPECT_THAT(column(rows, "clipped"), ElementsAre(0, 2, 0, 0));
  EXPECT_EQ(rows[2]["actual_scale"], "inf");
  std::vector<Tensor> layers;
  for (const char* name : {"h.10.w", "h.2.b", "h.2.w"})
    layers.push_back(make_tensor(name, DType::f32, {1}, std::vector{1.0F}));
  EXPECT_THAT(get_names(sequence_around(layers[0], layers)), ElementsAre("h.2.w", "h.10.w"));
}

TEST(QuantizeStudy, CastsDisagreeWhereTheirImplementationsDo) {
  QuantizeParameters parameters = make_text_parameters("1.0625001 500 3", QuantizeView::casts);
  parameters.settings.options = {.scale = 1, .saturate = false, .cast = "sm89"};
  const Json data = run_study(parameters).data;
  EXPECT_EQ(data["disagreements"], Json({{"ml_dtypes", 1}, {"sm89", 1}, {"sm80", 0}}));
  EXPECT_EQ(data["differing"][0]["rounded"], 1);
  EXPECT_EQ(data["differing"][0]["hardware"], 1.125);
}

}  // namespace
}  // namespace lanescope::testing
