#include <gmock/gmock.h>

#include <QAbstractItemView>
#include <QClipboard>
#include <QCompleter>
#include <QDoubleSpinBox>
#include <QMenuBar>
#include <QScreen>
#include <QSlider>

#include "tests/cli/run_cli.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

TEST(Window, EvaluatesWhileTypingAndKeepsTheLastGoodPicture) {
  Driver driver;
  auto& editor = driver.control<QPlainTextEdit>();
  driver.type(editor, "(4,8):(8,1)");
  EXPECT_EQ(driver.data()["size"], 32);
  QTest::keyClick(&editor, Qt::Key_Backspace);
  driver.wait_until_idle();
  EXPECT_THAT(driver.verdict(), HasSubstr("not closed"));
  EXPECT_EQ(driver.window.canvas().get_frame()->figure->pane(0).columns, 8);
  ASSERT_FALSE(editor.extraSelections().isEmpty());
  EXPECT_EQ(editor.extraSelections()[0].cursor.selectionStart(), 6);
}

TEST(Window, TakesRightToLeftText) {
  Driver driver;
  auto& editor = driver.control<QPlainTextEdit>();
  editor.clear();
  const QString word = "שלום";
  for (const QChar letter : word) QTest::sendKeyEvent(QTest::Click, &editor, Qt::Key_unknown, letter, {});
  driver.wait_until_idle();
  EXPECT_EQ(editor.toPlainText(), word);
  EXPECT_FALSE(editor.extraSelections().isEmpty());
}

TEST(Window, KeepsItsTextWhenGivenABinaryFile) {
  Driver driver;
  const TemporaryDirectory temporary;
  const QString before = driver.control<QPlainTextEdit>().toPlainText();
  driver.window.open(temporary.write_npy("x.npy", DType::f32, {2}, std::vector{1.0F, 2.0F}).c_str());
  driver.wait_until_idle();
  EXPECT_THAT(driver.verdict(), HasSubstr("x.npy: it is not text"));
  EXPECT_EQ(driver.control<QPlainTextEdit>().toPlainText(), before);
}

TEST(Window, DrawsAtTheSizeThatAPanelLeavesAfterMakingItsJob) {
  struct Resizing : Panel {
    Resizing() : Panel(WorkspaceView::layout) {}
    void save(Workspace& /*workspace*/) const override {}
    void load(const Workspace& /*workspace*/) override {}
    Job job() override {
      resize(320, 240);
      return [](Backend&) { return AnalysisResult(); };
    }
  } panel;
  Engine engine([] { return choose_backend("cpu", 0); });
  View view(panel, engine);
  view.request(panel, false);
  engine.worker.wait_until_idle();
  ASSERT_TRUE(QTest::qWaitFor([&] { return !view.is_busy(); }));
  EXPECT_EQ(view.get_frame()->frame.height, 240);
}

TEST(Window, ChangesTheSwizzleFromItsBoxes) {
  Driver driver;
  QTest::keyClick(&driver.control<QDoubleSpinBox>("B"), Qt::Key_Down);
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["layout"], "Sw<2,3,3> o 0 o (8,64):(64,1)");
  driver.type(driver.control<QDoubleSpinBox>("S"), "1");
  EXPECT_THAT(driver.verdict(), HasSubstr("overlap"));
}

TEST(Window, AResultDoesNotChangeTheSettings) {
  Driver driver;
  const auto open = [&](const QString& text) {
    driver.control<QPlainTextEdit>().setPlainText(text);
    driver.wait_until_idle();
  };
  open("SM80_16x8x16_F32F16F16F32_TN");
  driver.type(driver.control<QDoubleSpinBox>("Thread"), "5");
  driver.choose("Colour by", "warp");
  driver.choose("View", "bits");
  const LayoutParameters chosen = driver.window.document().workspace().layout;
  EXPECT_EQ(chosen.thread, 5);
  open("(3,5):(5,1)");
  EXPECT_THAT(driver.window.view().analysis()->notes, ::testing::Contains("This has no bits picture."));
  EXPECT_EQ(driver.control<QComboBox>("View").currentText().toStdString(), "bits");
  open(chosen.text.c_str());
  EXPECT_TRUE(driver.window.document().workspace().layout == chosen);
  EXPECT_TRUE(driver.data().contains("holdings"));
}

TEST(Window, TabReachesEveryControlDownThePanel) {
  Driver driver;
  for (const char* name : {"layout", "banks", "routing", "quantize", "kernels"}) {
    driver.window.select_view(name);
    driver.wait_until_idle();
    Canvas& canvas = driver.window.canvas();
    const Panel& panel = driver.window.view().panel;
    canvas.setFocus();
    QWidgetList reached;
    int last_top = 0;
    do {
      QTest::keyClick(driver.window.focusWidget(), Qt::Key_Tab);
      QWidget* control = driver.window.focusWidget();
      ASSERT_FALSE(reached.contains(control)) << name << " traps the focus";
      reached << control;
      if (!panel.isAncestorOf(control)) continue;
      const int top = control->mapTo(&panel, QPoint()).y();
      EXPECT_GE(top, std::exchange(last_top, top) - 4) << name << " " << control->objectName().toStdString();
    } while (reached.back() != &canvas);
    for (QWidget* control : driver.window.centralWidget()->findChildren<QWidget*>()) {
      // A group of buttons is one stop, with the arrow keys inside it.
      const auto* button = qobject_cast<QAbstractButton*>(control);
      if (!control->isVisible() || !control->isEnabled() || control->focusProxy() ||
          (control->focusPolicy() & Qt::TabFocus) == 0 || (button && button->group()))
        continue;
      EXPECT_TRUE(reached.contains(control)) << name << " " << control->objectName().toStdString();
    }
  }
}

TEST(Window, PinsStepsZoomsAndFits) {
  Driver driver;
  Canvas& canvas = driver.window.canvas();
  QTest::mouseClick(&canvas, Qt::LeftButton, {}, driver.get_point({1, 3, 10}));
  QTest::keyClick(&canvas, Qt::Key_Right);
  driver.wait_until_idle();
  EXPECT_EQ(canvas.inspection().value().title, "(3,11) -> offset 211");
  const auto cell_width = [&] {
    return canvas.get_frame()->figure->get_rect(canvas.get_frame()->frame, {}).width;
  };
  const double fitted = cell_width();
  driver.wheel(driver.get_point({1, 3, 10}), 4);
  driver.wait_until_idle();
  EXPECT_DOUBLE_EQ(cell_width(), 4 * fitted);
  canvas.setFocus();
  QTest::keyClick(&canvas, Qt::Key_F);
  driver.wait_until_idle();
  EXPECT_DOUBLE_EQ(cell_width(), fitted);
}

TEST(Window, DrawsTheSceneAndTheInspector) {
  Driver driver;
  Canvas& canvas = driver.window.canvas();
  const QImage plain = canvas.snapshot();
  EXPECT_EQ(plain.pixel(driver.get_point({0, 0, 0}) + QPoint(0, 10)), get_shaded_categorical_color(0));
  QTest::mouseClick(&canvas, Qt::LeftButton, {}, driver.get_point({0, 1, 1}));
  const QRect beside(driver.get_point({0, 1, 1}) + QPoint(30, 30), QSize(100, 60));
  if (QApplication::platformName() == "offscreen") GTEST_SKIP() << "no display with OpenGL";
  EXPECT_NE(canvas.snapshot().copy(beside), plain.copy(beside));
}

TEST(Window, TheDisplayShowsThePictureAndItsPointerReachesIt) {
  if (QApplication::platformName() != "xcb") GTEST_SKIP() << "no X display";
  Driver driver;
  MainWindow& window = driver.window;
  QCursor::setPos(window.canvas().mapToGlobal(driver.get_point({0, 1, 1})));
  ASSERT_TRUE(QTest::qWaitFor([&] { return window.canvas().inspection().has_value(); }));
  EXPECT_EQ(window.canvas().inspection().value().title, "(1,1) -> offset 73");
  QCursor::setPos(window.mapToGlobal(QPoint(1, 1)));
  EXPECT_TRUE(QTest::qWaitFor([&] { return !window.canvas().inspection(); }));

  window.resize(900, 600);
  driver.wait_until_idle();
  const QRect picture(window.canvas().mapTo(&window, QPoint()), window.canvas().size());
  const auto matches = [&] {
    const QImage selected = window.screen()->grabWindow(window.winId()).toImage().copy(picture);
    const QImage saved = window.screenshot().copy(picture);
    // Blending may round differently on the screen.
    for (int y = 0; y < selected.height(); ++y) {
      for (int x = 0; x < selected.width(); ++x) {
        if (std::abs(qGray(selected.pixel(x, y)) - qGray(saved.pixel(x, y))) > 2) return false;
      }
    }
    return true;
  };
  EXPECT_TRUE(QTest::qWaitFor(matches));
  for (const QLabel* label : window.banner().findChildren<QLabel*>())
    EXPECT_GE(label->height(), label->heightForWidth(label->width()));
}

TEST(Window, CompletesOperationsAndAsksForUnknowns) {
  Driver driver;
  auto& editor = driver.control<QPlainTextEdit>();
  driver.type(editor, "right_i");
  QTest::keyClick(editor.findChild<QCompleter*>()->popup(), Qt::Key_Return);
  QTest::keyClicks(&editor, "(?,2):(2,1))");
  driver.wait_until_idle();
  EXPECT_EQ(editor.toPlainText(), "right_inverse((?,2):(2,1))");
  EXPECT_THAT(driver.verdict(), HasSubstr("must be given"));
  driver.type(driver.control<QLineEdit>("Values of ?"), "5");
  EXPECT_EQ(driver.data()["layout"], "(2,5):(5,1)");
}

TEST(Window, CopiesSourceAndExportsPictures) {
  Driver driver;
  QMenu* copy = driver.window.menuBar()->actions().at(2)->menu();
  Q_EMIT copy->aboutToShow();
  copy->actions().at(1)->trigger();
  EXPECT_EQ(QApplication::clipboard()->text(),
            "composition(Swizzle<3,3,3>{}, Layout<Shape<_8,_64>, Stride<_64,_1>>{})");
  const TemporaryDirectory temporary;
  for (const char* name : {"a.png", "a.svg"}) driver.window.export_picture(temporary.path(name).c_str());
  EXPECT_EQ(QImage(temporary.path("a.png").c_str()).width(), 2 * driver.window.canvas().width());
  EXPECT_THAT(temporary.read("a.svg"), HasSubstr("Bank (f16)"));
}

TEST(Window, RoutingFollowsItsSlidersAndSurvivesABadFile) {
  Driver driver;
  driver.window.select_view("routing");
  driver.wait_until_idle();
  EXPECT_GT(driver.data()["hot"], 0);
  QTest::keyClick(&driver.control<QSlider>("Skew"), Qt::Key_Home);
  QTest::keyClick(&driver.control<QSlider>("Tokens"), Qt::Key_Left);
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["hot"], 0);
  EXPECT_EQ(driver.data()["set_bits"], 4 << 15);

  const TemporaryDirectory temporary;
  driver.window.open(temporary.write_npy<std::uint32_t>("cut.npy", DType::u32, {9, 4}, {1, 2}).c_str());
  driver.wait_until_idle();
  EXPECT_THAT(driver.verdict(), HasSubstr("truncated"));
  EXPECT_EQ(driver.window.canvas().get_frame()->figure->pane_count(), 5);
  driver.window.open(
      temporary.write_npy<std::uint32_t>("bits.npy", DType::u32, {2, 1}, {1U << 30, 3}).c_str());
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["set_bits"], 3);
}

TEST(Window, LoadsEveryExample) {
  Driver driver;
  for (QAction* example : driver.window.menuBar()->actions().at(4)->menu()->actions()) {
    if (example->isSeparator()) continue;
    example->trigger();
    driver.wait_until_idle();
    EXPECT_EQ(driver.window.view().error().empty(), !example->text().contains("no answer"))
        << example->text().toStdString();
  }
}

TEST(Window, SavesAScreenshotWithOrWithoutADisplay) {
  const TemporaryDirectory temporary;
  for (const char* prefix : {"", "env -u DISPLAY -u QT_QPA_PLATFORM"}) {
    EXPECT_EQ(run_shell(fmt::format("{} lanescope '(4,8):(8,1)' --size 900x600 --screenshot {}", prefix,
                                    temporary.path("s.png")))
                  .status,
              0);
    EXPECT_EQ(QImage(temporary.path("s.png").c_str()).size(), QSize(900, 600));
  }
  EXPECT_EQ(run_shell("lanescope '(4,8):(8' --screenshot " + temporary.path("s.png")).status, 2);
  EXPECT_THAT(run_shell("lanescope --view nothing --screenshot " + temporary.path("s.png")).err,
              HasSubstr("unknown view"));
}

}  // namespace
}  // namespace lanescope::testing
