#include <gmock/gmock.h>

#include <QClipboard>

#include "tests/cli/run_cli.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/tensor_files.hpp"
#include "tests/ui/driver.hpp"
#include "ui/panels/scan_widget.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

class QuantizeWindow : public ::testing::Test, protected Driver {
 protected:
  QuantizeWindow() {
    window.select_view("quantize");
    wait_until_idle();
  }

  void click(QWidget& widget, QPoint at = {}) {
    QTest::mouseClick(&widget, Qt::LeftButton, {}, at);
    wait_until_idle();
  }

  void press(Qt::Key key) {
    window.canvas().setFocus();
    Driver::press(key);
  }

  void open_tab(const QString& title) {
    auto& tabs = control<QTabBar>("studies");
    for (int i = 0; i < tabs.count(); ++i) {
      if (tabs.tabText(i) == title) click(tabs, tabs.tabRect(i).center());
    }
  }

  void click_row(const QString& name, int row) {
    auto& table = control<QTableView>(name);
    click(*table.viewport(), table.visualRect(table.model()->index(row, 0)).center());
  }

  void paste(const QString& numbers) {
    QApplication::clipboard()->setText(numbers);
    click(control<QPushButton>("Paste"));
  }

  ScanWidget& scanner() const {
    return dynamic_cast<ScanWidget&>(*control<QTableView>("scan").parentWidget());
  }
  bool finish_scan() const {
    return QTest::qWaitFor([&] { return !scanner().is_running(); }, 60'000);
  }

  TemporaryDirectory temporary;
};

TEST_F(QuantizeWindow, TheScaleClipsAndABadOneKeepsThePicture) {
  EXPECT_EQ(data()["clipped"], 0);
  QTest::keyClick(&control<QSlider>("Times"), Qt::Key_PageDown);
  wait_until_idle();
  EXPECT_THAT(verdict(), HasSubstr("are clipped"));
  type(control<QLineEdit>("Scale"), "x");
  EXPECT_THAT(verdict(), HasSubstr("not a number"));
  EXPECT_EQ(window.canvas().get_frame()->figure->pane_count(), 4);
}

TEST_F(QuantizeWindow, VerifyListsFindingsAndARowOpensItsTensor) {
  window.view().panel.open_file(
      QString::fromStdString(source_directory() / "tests/data/checkpoints/fault-fused-global-scale"));
  open_tab("Verify");
  ASSERT_TRUE(finish_scan());
  EXPECT_THAT(control<QLabel>("scan state").text().toStdString(), HasSubstr("Failed: 1 finding"));
  click_row("scan", 0);
  EXPECT_EQ(data()["name"], "model.layers.0.mlp.experts.1.gate_proj.weight");
  open_tab("Scan");
  ASSERT_TRUE(finish_scan());
  EXPECT_THAT(control<QLabel>("scan state").text().toStdString(), HasSubstr("lowest SQNR"));
}

TEST_F(QuantizeWindow, StepsFollowTheClickedElementAndPlayToTheEnd) {
  paste("1 2\n3 4.3");
  open_tab("Steps");
  click(window.canvas(), get_point({0, 1, 0}));
  EXPECT_EQ(data()["steps"][0]["value"], 3);
  const auto title = [&] { return window.canvas().get_frame()->figure->pane(0).title; };
  for (int i = 0; i < 8; ++i) press(Qt::Key_BracketRight);
  press(Qt::Key_BracketLeft);
  EXPECT_EQ(title(), "Cast values q");
  press(Qt::Key_P);
  EXPECT_TRUE(QTest::qWaitFor([&] { return title() == "Errors"; }, 60'000));
}

TEST_F(QuantizeWindow, TablesLeadToElementsAndRecipesAndTheBaselineFlips) {
  paste("1 2\n448 300");
  open_tab("Causes");
  click_row("findings", 0);
  EXPECT_THAT(window.canvas().inspection().value().title, HasSubstr("[1, 1] = 300"));
  open_tab("Recipes");
  click(control<QPushButton>("Pin"));
  click_row("findings", 5);
  EXPECT_EQ(data()["recipe"], "fp8-row");
  EXPECT_EQ(window.canvas().get_frame()->figure->pane_count(), 2);
  press(Qt::Key_B);
  EXPECT_EQ(data()["recipe"], "flexpoint:e4m3");
}

TEST_F(QuantizeWindow, AFlipRightAfterUnpinningDoesNothing) {
  window.select_view("quantize");
  choose("Recipe", "mxfp4");
  click(control<QPushButton>("Pin"));
  choose("Recipe", "nvfp4");
  // No result arrives between the two, as with a large tensor.
  control<QPushButton>("Pin").click();
  control<QPushButton>("Flip").click();
  wait_until_idle();
  EXPECT_EQ(data()["recipe"], "nvfp4");
  EXPECT_FALSE(window.document().workspace().quantize.baseline);
}

TEST_F(QuantizeWindow, AScanFillsItsTableAndOpensARow) {
  window.open(QString::fromStdString(
      temporary.write("m.safetensors", make_safetensors({{"a", "F32", {1, 2}, to_bytes<float>({1, 2})},
                                                         {"b", "F32", {2}, to_bytes<float>({448, 300})}}))));
  open_tab("Scan");
  ASSERT_TRUE(finish_scan());
  EXPECT_EQ(data()["name"], "a");
  click_row("scan", 0);
  EXPECT_EQ(data()["name"], "b");
  EXPECT_THAT(run_shell(window.view().analysis()->snippets.back().text).out,
              HasSubstr(window.view().analysis()->verdict));
  scanner().export_table(QString::fromStdString(temporary.path("s.json")));
  EXPECT_EQ(Json::parse(temporary.read("s.json"))["tensors"][1]["name"], "a");

  choose("Recipe", "mxfp4");
  ASSERT_TRUE(finish_scan());
  EXPECT_THAT(control<QLabel>("scan state").text().toStdString(), HasSubstr("under mxfp4"));
}

TEST_F(QuantizeWindow, EscapeStopsAScan) {
  // A sparse file of 256 GiB, whose first tensor is small enough to show.
  const std::vector<std::int64_t> shape{std::int64_t{1} << 36};
  temporary.write_npy<float>("a.npy", DType::f32, {1, 2}, {1, 2});
  std::filesystem::resize_file(temporary.write("b.npy", npy_header(DType::f32, shape)), 4 * shape[0] + 128);
  window.open(QString::fromStdString(temporary.path("")));
  open_tab("Scan");
  ASSERT_TRUE(scanner().is_running());
  press(Qt::Key_Escape);
  ASSERT_TRUE(finish_scan());
  EXPECT_THAT(control<QLabel>("scan state").text().toStdString(), HasSubstr("Stopped"));
}

TEST_F(QuantizeWindow, ARawFileAsksForItsType) {
  window.open(QString::fromStdString(temporary.write("x.bin", to_bytes<float>({1, 2, 3}))));
  wait_until_idle();
  EXPECT_THAT(verdict(), HasSubstr("no known format"));
  choose("Raw type", "f32");
  EXPECT_EQ(data()["count"], 3);
}

}  // namespace
}  // namespace lanescope::testing
