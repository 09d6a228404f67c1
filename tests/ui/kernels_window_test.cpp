#include <gmock/gmock.h>

#include <QPushButton>
#include <QSlider>
#include <QToolButton>

#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

TEST(KernelsView, ReducesTypedValuesAndTimesTheKernel) {
  Driver driver;
  driver.window.select_view("kernels");
  driver.wait_until_idle();
  driver.type(driver.control<QLineEdit>("Values"), "1, 2, 4");
  EXPECT_THAT(driver.verdict(), HasSubstr("The result is 7"));
  driver.choose("Kernel", "popcount");
  QTest::keyClick(&driver.control<QSlider>("Elements"), Qt::Key_Home);
  QTest::mouseClick(&driver.control<QPushButton>("Time"), Qt::LeftButton);
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["run"]["bytes"], 4096);
  driver.choose("Kernel", "divmod");
  driver.type(driver.control<QLineEdit>("Divisor"), "0");
  EXPECT_THAT(driver.verdict(), HasSubstr("divisor is zero"));
}

TEST(KernelsView, StepsThatDoNotFitBecomeASlider) {
  Driver driver;
  driver.window.select_view("kernels");
  for (const int width : {1440, 900, 1440}) {
    driver.window.resize(width, 700);
    driver.wait_until_idle();
    int named_steps = 0;
    for (const auto* button : driver.window.findChildren<QToolButton*>()) {
      if (!button->isVisible() || !button->text().startsWith("Down")) continue;
      ++named_steps;
      EXPECT_GT(button->width(), button->fontMetrics().horizontalAdvance(button->text()));
    }
    EXPECT_EQ(named_steps, width == 900 ? 0 : 5);
    if (width != 900) continue;
    EXPECT_EQ(driver.control<QSlider>("Step").maximum(), 7);
  }
}

}  // namespace
}  // namespace lanescope::testing
