#include <gmock/gmock.h>

#include <QClipboard>
#include <QMenu>
#include <QMenuBar>
#include <QMessageBox>
#include <QTabBar>

#include "core/scene/grid_pane.hpp"
#include "core/study/kernels/kernel_study.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/ui/driver.hpp"

// What one input, example or view leaves behind must not change the result of the next.

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

class StaleState : public ::testing::Test, protected Driver {
 protected:
  void show_view(const char* name) {
    window.select_view(name);
    wait_until_idle();
  }

  void click(const char* label) {
    QTest::mouseClick(&control<QPushButton>(label), Qt::LeftButton);
    wait_until_idle();
  }

  void show_tab(QuantizeView view) {
    control<QTabBar>("studies").setCurrentIndex(static_cast<int>(view));
    wait_until_idle();
  }

  std::string get_svg() const { return to_svg(window.canvas().get_frame()->scene); }

  TemporaryDirectory temporary;
};

TEST_F(StaleState, ThePastedTypeOverridesTheExample) {
  show_view("banks");
  for (const char* text : {"smem_ptr[32b](0x7f0000000400) o (_32,_32):(_32,_1)",
                           "Sw<3,4,3> o smem_ptr[32b](unset) o (_32,_32):(_32,_1)"}) {
    type(control<QPlainTextEdit>(), text);
    EXPECT_EQ(window.view().error(), "");
    EXPECT_THAT(data()["dtype"].get<std::string>(), ::testing::EndsWith("32"));
  }
}

TEST_F(StaleState, LookingAtCastsKeepsTheRecipe) {
  show_view("quantize");
  choose("Recipe", "mxfp4");
  show_tab(QuantizeView::casts);
  EXPECT_EQ(data()["recipe"], "flexpoint:e4m3");
  EXPECT_EQ(window.document().workspace().quantize.settings.options.recipe, "mxfp4");
  show_tab(QuantizeView::errors);
  EXPECT_EQ(data()["recipe"], "mxfp4:floor");
}

TEST_F(StaleState, EscapeUnpinsFromAnyControl) {
  show_view("quantize");
  window.canvas().jump_to({0, 3, 4});
  show_tab(QuantizeView::steps);
  EXPECT_TRUE(window.canvas().get_frame()->figure->explains_pinned_cell);
  ASSERT_TRUE(window.view().viewpoint.pinned);
  control<QTabBar>("studies").setFocus();
  press(Qt::Key_Escape);
  EXPECT_FALSE(window.view().viewpoint.pinned);
}

TEST_F(StaleState, RevertReturnsToTheLastTypedTile) {
  show_view("banks");
  click("Solve");
  click("Apply");
  type(control<QPlainTextEdit>(), "(64,64):(64,1)");
  EXPECT_FALSE(control<QPushButton>("Revert").isEnabled());
  click("Apply");
  click("Revert");
  EXPECT_EQ(window.document().workspace().banks.text, "(64,64):(64,1)");
}

TEST_F(StaleState, CopyGivesTheFixOnceSolved) {
  show_view("banks");
  click("Solve");
  EXPECT_THAT(window.view().panel.list_snippets(*window.view().analysis()).front().text, HasSubstr("3,3,3"));
}

TEST_F(StaleState, TopKIsShownForLogitsOnly) {
  show_view("routing");
  window.open(temporary.write("ids.csv", "9,1,2,3,4,5,6,7\n8,7,6,5,4,3,2,1\n").c_str());
  wait_until_idle();
  EXPECT_THROW(control<QWidget>("Top-k"), std::runtime_error);
  choose("Holds", "logits");
  EXPECT_THAT(verdict(), HasSubstr("Logits need --top-k"));
  QTest::keyClick(&control<QWidget>("Top-k"), Qt::Key_Up);
  wait_until_idle();
  EXPECT_THAT(window.view().analysis()->notes.front(), HasSubstr("router logits, top-1"));
}

TEST_F(StaleState, ACoordinateOutsideTheNewLayoutIsMarked) {
  type(control<QPlainTextEdit>(), "SM90_64x64x16_F32F16F16_SS");
  type(control<QLineEdit>("Coordinate"), "37,21");
  EXPECT_EQ(control<QLineEdit>("Coordinate").accessibleDescription(), "");
  type(control<QPlainTextEdit>(), "(4,8):(8,1)");
  EXPECT_EQ(window.view().error(), "");
  EXPECT_EQ(data()["size"], 32);
  EXPECT_NE(control<QLineEdit>("Coordinate").accessibleDescription(), "");
}

TEST_F(StaleState, MagnitudesHaveUnsignedLegendsAndAxes) {
  show_view("quantize");
  choose("Recipe", "mxfp4");
  Workspace workspace = window.document().workspace();
  workspace.quantize.source.sample.rows = workspace.quantize.source.sample.columns = 1024;
  window.document().replace(workspace, {});
  wait_until_idle();
  EXPECT_THAT(get_svg(), HasSubstr(">|error|<"));
  workspace.quantize.view = QuantizeView::steps;
  workspace.quantize.step = 3;
  window.document().replace(workspace, {});
  wait_until_idle();
  ASSERT_EQ(window.canvas().get_frame()->figure->pane(2).title, "Block scales s");
  EXPECT_EQ(window.canvas().get_frame()->figure->pane(2).columns, Probe::kBins / 2 + 1);
}

TEST_F(StaleState, EveryRunningSumOfABlockReachesTheResult) {
  const auto backend = choose_backend("cpu", 0);
  const AnalysisResult analysis =
      study_reduce(std::vector(96, Number::of(Scalar::f32, 1)), ReduceOp::sum, 0, -1);
  const auto& block = dynamic_cast<const GridPane&>(analysis.figure->pane(1));
  EXPECT_THAT(block.source({{2, 0, 1, 3}, false, Theme::of(false), *backend}).colors,
              ::testing::Each(get_categorical_color(0)));
}

TEST_F(StaleState, HelpListsEachKeyOnce) {
  QString text;
  QTimer::singleShot(0, [&] {
    auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
    text = box->text();
    box->close();
  });
  window.menuBar()->actions().back()->menu()->actions().front()->trigger();
  const QStringList keys = text.split("<b>").mid(1).replaceInStrings(QRegularExpression("</b>.*"), "");
  EXPECT_GT(keys.size(), 10);
  EXPECT_EQ(QStringList(keys).removeDuplicates(), 0);
}

}  // namespace
}  // namespace lanescope::testing
