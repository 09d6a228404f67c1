#include <gmock/gmock.h>

#include <QClipboard>
#include <QDoubleSpinBox>
#include <QMenu>
#include <QToolButton>

#include "core/study/banks/banks_study.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

class BanksWindow : public ::testing::Test {
 protected:
  BanksWindow() {
    driver.window.select_view("banks");
    driver.wait_until_idle();
  }

  void click(const QString& name) {
    QTest::mouseClick(&driver.control<QAbstractButton>(name), Qt::LeftButton);
    driver.wait_until_idle();
  }
  const Figure& figure() const { return *driver.window.canvas().get_frame()->figure; }

  Driver driver{"cpu"};
};

TEST_F(BanksWindow, SolvesAppliesAndReverts) {
  EXPECT_THAT(driver.verdict(), HasSubstr("8-way conflict"));
  EXPECT_FALSE(driver.control<QPushButton>("Measure").isEnabled());
  click("Solve");
  QMenu& copy = *driver.control<QPushButton>("Copy as").menu();
  Q_EMIT copy.aboutToShow();
  copy.actions().back()->trigger();
  EXPECT_THAT(QApplication::clipboard()->text().toStdString(), HasSubstr("#ttg."));

  click("Apply");
  EXPECT_EQ(driver.verdict(), "Both accesses are conflict-free.");
  EXPECT_EQ(figure().pane(0).title, "Before");
  EXPECT_EQ(run_shell(driver.window.view().analysis()->snippets.back().text + " --fail-on-conflict").status,
            0);
  click("Revert");
  EXPECT_THAT(driver.verdict(), HasSubstr("8-way conflict"));
  EXPECT_FALSE(driver.data().contains("before"));
}

TEST_F(BanksWindow, ADoubleClickOnRevertKeepsTheText) {
  const QString before = driver.control<QPlainTextEdit>().toPlainText();
  click("Solve");
  click("Apply");
  auto& revert = driver.control<QPushButton>("Revert");
  revert.click();
  revert.click();
  EXPECT_EQ(driver.control<QPlainTextEdit>().toPlainText(), before);
}

TEST_F(BanksWindow, EditsAddsAndRemovesAccesses) {
  click("Add an access 2");
  driver.type(driver.control<QLineEdit>("Threads 3"), "colum");
  EXPECT_THAT(driver.verdict(), HasSubstr("ccess 3"));
  driver.type(driver.control<QLineEdit>("Threads 3"), "column");
  EXPECT_THAT(driver.verdict(), HasSubstr("32-way conflict"));
  click("Remove this access 2");
  driver.choose("Memory", "global");
  EXPECT_EQ(driver.data()["accesses"][1]["sectors"], 32);
}

TEST_F(BanksWindow, StepsThroughPhasesAndInstructions) {
  QTest::keyClick(&driver.control<QDoubleSpinBox>("Phase"), Qt::Key_Up);
  driver.wait_until_idle();
  EXPECT_EQ(figure().pane(2).title, "Phase 1 of 4");
  QTest::mouseClick(&driver.window.canvas(), Qt::LeftButton, {}, driver.get_point({kOverviewPane, 5, 0}));
  driver.wait_until_idle();
  EXPECT_EQ(figure().pane(0).title, "cp.async.16");
  EXPECT_EQ(driver.control<QDoubleSpinBox>("Instruction").value(), 5);
}

}  // namespace
}  // namespace lanescope::testing
