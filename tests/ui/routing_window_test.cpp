#include <gmock/gmock.h>

#include <QCheckBox>

#include "tests/support/golden.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

TEST(RoutingWindow, TheLayerMapOpensALayerAndRebalancingAddsItsChart) {
  Driver driver;
  driver.window.select_view("routing");
  const QString dump = QString::fromStdString(source_directory() / "tests/data/routing/sglang-stat.pt");
  Panel& panel = driver.window.view().panel;
  EXPECT_TRUE(panel.accepts_file(dump));
  panel.open_file(dump);
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["layer"], 1);
  QTest::mouseClick(&driver.window.canvas(), Qt::LeftButton, {}, driver.get_point({1, 4, 10}));
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["totals"], driver.data()["totals_by_layer"][4]);

  QTest::keyClick(&driver.control<QCheckBox>("Rebalance"), Qt::Key_Space);
  driver.wait_until_idle();
  EXPECT_GT(driver.data()["rebalanced"]["overall_balance"], driver.data()["overall_balance"]);
  EXPECT_EQ(driver.window.canvas().get_frame()->figure->pane(3).title, "After rebalancing");
  EXPECT_TRUE(driver.control<QPushButton>("Export for SGLang…").isEnabled());
}

}  // namespace
}  // namespace lanescope::testing
