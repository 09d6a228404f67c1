#include <gmock/gmock.h>
#include <malloc.h>

#include <QAbstractSpinBox>
#include <QMenuBar>
#include <QSlider>
#include <QTableView>
#include <random>

#include "core/cpu/cpu_backend.hpp"
#include "core/study/workspace_file.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/ui/driver.hpp"

// Seeded random use of every control. $LANESCOPE_SOAK sets the number of actions, and $LANESCOPE_SEED the
// seed.

namespace lanescope::testing {
namespace {

class Soak : public ::testing::Test, protected Driver {
 protected:
  Soak() : Driver("cpu") {
    std::vector<float> values(48 * 70);
    for (float& value : values) value = static_cast<float>(below(200)) / 7 - 9;
    files = {temporary.write_npy("x.npy", DType::f32, {48, 70}, values).c_str(),
             temporary.write("ids.csv", "0,1\n1,2\n5,3\n").c_str(),
             temporary.write("scripts.txt", "שלום (4,8):(8,1) سلام\n布局 e\u0301 🙂").c_str(),
             temporary.write("bad.npy", "\x93NUMPY").c_str()};
  }

  int below(qsizetype count) { return static_cast<int>(random() % count); }
  template <class List>
  auto pick_random(const List& list) {
    return list[below(std::ssize(list))];
  }

  /// Whether it is a control that neither opens a dialog nor runs for seconds.
  static bool is_fair(const QWidget* widget) {
    if (!widget->isVisible() || !widget->isEnabled() || widget->focusPolicy() == Qt::NoFocus) return false;
    const auto* button = qobject_cast<const QAbstractButton*>(widget);
    return !button || (!button->findChild<QMenu*>() && !button->property("popupMode").toInt() &&
                       !button->text().contains(QRegularExpression("…|Time|Verify|Play|Original|Recipes")));
  }

  void use_a_control() {
    QWidgetList controls = window.findChildren<QWidget*>();
    controls.removeIf([](const QWidget* widget) { return !is_fair(widget); });
    QWidget* widget = pick_random(controls);
    widget->setFocus();
    if (auto* button = qobject_cast<QAbstractButton*>(widget)) {
      QAbstractButton* neighbour = pick_random(button->parentWidget()->findChildren<QAbstractButton*>());
      button->click();
      // A second click, before the first has a result.
      if (below(2) == 0 && is_fair(neighbour)) neighbour->click();
      return;
    }
    if (auto* box = qobject_cast<QComboBox*>(widget); box && box->count() > 0)
      return box->setCurrentIndex(below(box->count()));
    if (auto* tabs = qobject_cast<QTabBar*>(widget)) return tabs->setCurrentIndex(below(tabs->count()));
    const bool is_text = qobject_cast<QLineEdit*>(widget) || qobject_cast<QPlainTextEdit*>(widget);
    if (is_text && below(2) == 0) QTest::keyClick(widget, Qt::Key_A, Qt::ControlModifier);
    if (is_text && below(3) != 0)
      return QTest::keyClicks(widget, pick_random(QStringList{"1", "8", "3,5", "-", "(", ")", "0.5",
                                                              "(16,16):(16,1)", "64x32", "?"}));
    QTest::keyClick(widget, pick_random(std::array{Qt::Key_Left, Qt::Key_Right, Qt::Key_Up, Qt::Key_Down,
                                                   Qt::Key_Backspace}));
  }

  void act() {
    Canvas& canvas = window.canvas();
    const auto somewhere = [&] { return QPoint(below(canvas.width()), below(canvas.height())); };
    switch (below(24)) {
      case 0: return pick_random(window.menuBar()->actions().at(4)->menu()->actions())->trigger();
      case 1:
        return window.select_view(
            pick_random(QStringList{"layout", "banks", "routing", "quantize", "kernels", "analyze"}));
      case 2: return window.document().history().undo();
      case 3: return window.document().history().redo();
      case 4: return wheel(somewhere(), below(9) - 3);
      case 5: return QTest::mouseClick(&canvas, Qt::LeftButton, {}, somewhere());
      case 6:
        QTest::mousePress(&canvas, Qt::LeftButton, {}, somewhere());
        QTest::mouseMove(&canvas, somewhere());
        return QTest::mouseRelease(&canvas, Qt::LeftButton, {}, somewhere());
      case 7:
        return below(8) == 0 ? window.set_dark(!window.is_dark())
                             : window.resize(1000 + below(400), 700 + below(200));
      case 8: return below(2) == 0 ? window.open(pick_random(files)) : canvas.fit();
      default: use_a_control();
    }
  }

  /// The window shows what a new study gives for its inputs, once they have been saved and read back.
  void expect_fresh() {
    wait_until_idle();
    const View& view = window.view();
    const std::string text = serialize_workspace(window.document().workspace(), "/");
    const Workspace workspace = parse_workspace(text, "/");
    if (!view.error().empty()) return;
    const AnalysisResult expected = study_view(workspace, workspace.view, *make_cpu_backend());
    ASSERT_FALSE(expected.error) << expected.error->what() << text;
    ASSERT_EQ(data().dump(), expected.data.dump()) << text;
    ASSERT_EQ(view.analysis()->verdict, expected.verdict) << text;
    ASSERT_EQ(view.analysis()->notes, expected.notes) << text;
    const RenderedFrame& picture = *window.canvas().get_frame();
    ASSERT_TRUE(!view.analysis()->figure || picture.figure == view.analysis()->figure);
    ASSERT_EQ(QSizeF(picture.frame.width, picture.frame.height), window.canvas().size());
    ++compared;
  }

  /// The heap in use once every view is back at its start.
  double megabytes_at_rest() {
    window.document().resume({}, {}, {});
    window.resize(1200, 800);
    for (const char* name : {"banks", "routing", "quantize", "kernels", "layout"}) {
      window.select_view(name);
      wait_until_idle();
    }
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd) / 1e6;
  }

  std::mt19937 random{qEnvironmentVariable("LANESCOPE_SEED", "1").toUInt()};
  TemporaryDirectory temporary;
  QStringList files;
  int compared = 0;
};

TEST_F(Soak, NeverCrashesHangsGoesStaleOrGrows) {
  const int actions = qEnvironmentVariable("LANESCOPE_SOAK", "300").toInt();
  ASSERT_GE(actions, 1) << "LANESCOPE_SOAK must be a positive number";
  std::vector<double> heap;
  for (int done = 1; done <= actions; ++done) {
    act();
    // Some actions arrive while the last is still being worked on.
    QApplication::processEvents();
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    if (below(3) == 0) {
      ASSERT_NO_FATAL_FAILURE(expect_fresh()) << "after action " << done;
    }
    while (std::ssize(heap) < std::int64_t{5} * done / actions) heap.push_back(megabytes_at_rest());
  }
  fmt::print("{} actions, {} results compared; heap at each fifth: {:.1f} MB\n", actions, compared,
             fmt::join(heap, ", "));
  EXPECT_GE(compared, actions / 20);
  // The caches of glyphs and shaders fill at first.
  EXPECT_LT(heap.back(), std::ranges::max(std::span(heap).first(3)) + 40);
}

}  // namespace
}  // namespace lanescope::testing
