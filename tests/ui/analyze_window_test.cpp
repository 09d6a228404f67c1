#include <gmock/gmock.h>

#include <QDoubleSpinBox>
#include <QPlainTextEdit>
#include <QTableView>

#include "core/study/workspace_file.hpp"
#include "tests/support/cuda_toolkit.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

std::string make_transpose_source(int row_length) {
  return fmt::format(R"(__global__ void transpose(float* data) {{
  __shared__ float tile[32][{}];
  tile[threadIdx.y][threadIdx.x] = data[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  data[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}})",
                     row_length);
}

TEST(AnalyzeWindow, FindsAConflictShowsItsFixAndFollowsTheEditedFile) {
  LANESCOPE_REQUIRE_CUDA_TOOLS();
  using ::testing::HasSubstr;
  const TemporaryDirectory temporary;
  Driver driver;
  driver.window.select_view("analyze");
  driver.window.open(QString::fromStdString(temporary.write("k.cu", make_transpose_source(32))));
  driver.wait_until_idle();
  EXPECT_THAT(driver.verdict(), HasSubstr("give --grid and --block"));
  driver.type(driver.control<QLineEdit>("Grid"), "2");
  driver.type(driver.control<QLineEdit>("Block"), "32,32");
  EXPECT_THAT(driver.verdict(), HasSubstr("2,112 wavefronts (ideal: 128), worst at k.cu:5"));
  EXPECT_THAT(driver.control<QPlainTextEdit>("Fix").toPlainText().toStdString(), HasSubstr("to 33, in tile"));
  const auto get_selection = [&] { return driver.window.view().analysis()->metrics.back().value; };
  EXPECT_THAT(get_selection(), HasSubstr("LDS at k.cu:5, block 0, warp 0, iteration 0: 32-way conflict"));

  auto& source = driver.control<QTableView>("Source");
  QTest::mouseClick(source.viewport(), Qt::LeftButton, {},
                    source.visualRect(source.model()->index(2, 3)).center());
  driver.wait_until_idle();
  driver.type(driver.control<QDoubleSpinBox>("warp"), "7");
  EXPECT_THAT(get_selection(), HasSubstr("at k.cu:3, block 0, warp 7"));

  const Workspace workspace = driver.window.document().workspace();
  const std::string saved = serialize_workspace(workspace, temporary.path(""));
  EXPECT_THAT(saved, HasSubstr(R"("lanescope_workspace": 4)"));
  EXPECT_EQ(parse_workspace(saved, temporary.path("")).analyze, workspace.analyze);

  temporary.write("k.cu", make_transpose_source(33));
  ASSERT_TRUE(QTest::qWaitFor([&] { return driver.data().value("wavefronts", 0) == 128; }, 60'000));
  EXPECT_THAT(driver.window.view().analysis()->notes.at(0), HasSubstr("wavefronts 2,112 → 128"));
}

}  // namespace
}  // namespace lanescope::testing
