#include <gmock/gmock.h>

#include "core/study/workspace_file.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

TEST(SourceWindow, DefinesSupplyAnUnknownAndAreSaved) {
  Driver driver("cpu");
  driver.type(driver.control<QPlainTextEdit>(), "t = cute.make_layout((2, n // 8))");
  EXPECT_THAT(driver.verdict(), HasSubstr("Defines"));
  EXPECT_EQ(driver.control<QComboBox>("Language").currentText(), "auto (Python)");
  driver.type(driver.control<QPlainTextEdit>("Defines"), "n=48");
  EXPECT_EQ(driver.data()["layout"], "(2,6):(1,2)");
  driver.choose("Language", "python");

  const std::string saved = serialize_workspace(driver.window.document().workspace(), "/");
  EXPECT_EQ(nlohmann::json::parse(saved)["lanescope_workspace"], 2);
  const Workspace workspace = parse_workspace(saved, "/");
  EXPECT_EQ(workspace.layout.language, "python");
  EXPECT_EQ(workspace.layout.definitions, std::vector<std::string>{"n=48"});
}

TEST(SourceWindow, ApplyingACandidateKeepsTheSource) {
  Driver driver("cpu");
  const auto click = [&](const char* name) {
    QTest::mouseClick(&driver.control<QAbstractButton>(name), Qt::LeftButton);
    driver.wait_until_idle();
  };
  driver.window.select_view("banks");
  driver.wait_until_idle();
  const QString source = "__shared__ half tile[128][64];";
  driver.type(driver.control<QPlainTextEdit>(), source);
  click("Solve");
  click("Apply");
  EXPECT_EQ(driver.verdict(), "Both accesses are conflict-free.");
  EXPECT_EQ(driver.control<QPlainTextEdit>().toPlainText(), source);
  EXPECT_EQ(run_shell(driver.window.view().analysis()->snippets.back().text + " --fail-on-conflict").status,
            0);
  click("Revert");
  EXPECT_THAT(driver.verdict(), HasSubstr("8-way conflict"));
}

}  // namespace
}  // namespace lanescope::testing
