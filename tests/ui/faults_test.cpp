#include <gmock/gmock.h>

#include <QSlider>
#include <atomic>

#include "core/cpu/cpu_backend.hpp"
#include "core/cpu/implementation.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

using ::testing::HasSubstr;

enum class Fault : std::uint8_t { none, out_of_memory, lost };

/// Fails on demand as a GPU does.
class FailingBackend : public cpu::CpuBackend {
 public:
  explicit FailingBackend(const std::atomic<Fault>& fault) : fault_(fault) { info.name = "cuda"; }

  bool is_lost() const override { return fault_ == Fault::lost; }

  ErrorReport error_report(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) override {
    if (fault_ == Fault::out_of_memory) fail("the GPU ran out of memory");
    if (fault_ == Fault::lost) fail("the GPU failed");
    return CpuBackend::error_report(x, quantizer, maxima);
  }

 private:
  const std::atomic<Fault>& fault_;
};

TEST(Faults, WorkSurvivesGpuOutOfMemoryAndMovesToTheCpuOnDeviceLoss) {
  std::atomic<Fault> fault = Fault::none;
  Driver driver(
      [&] { return fault == Fault::lost ? make_cpu_backend() : std::make_unique<FailingBackend>(fault); });
  driver.window.select_view("quantize");
  driver.wait_until_idle();
  driver.control<QSlider>("Times").setFocus();
  fault = Fault::out_of_memory;
  driver.press(Qt::Key_Right);
  EXPECT_THAT(driver.verdict(), HasSubstr("out of memory"));
  EXPECT_EQ(driver.window.canvas().get_frame()->figure->pane_count(), 4);

  fault = Fault::lost;
  driver.press(Qt::Key_Home);
  EXPECT_EQ(driver.window.view().backend().name, "cpu");
  EXPECT_THAT(driver.window.view().analysis()->notes.at(0), HasSubstr("the GPU failed"));
  EXPECT_GT(driver.data()["clipped"], 0);
  driver.window.select_view("layout");
  driver.wait_until_idle();
  EXPECT_EQ(driver.data()["size"], 512);
}

TEST(Faults, AFileThatChangesIsReadAgainUnasked) {
  const TemporaryDirectory temporary;
  const auto write = [&](std::int64_t count) {
    return temporary.write_npy("x.npy", DType::f32, {count}, std::vector<float>(count, 1));
  };
  Driver driver;
  driver.window.select_view("quantize");
  driver.window.open(write(100'000).c_str());
  driver.wait_until_idle();
  write(50'000);
  EXPECT_TRUE(QTest::qWaitFor([&] { return driver.data()["count"] == 50'000; }, 60'000));

  std::filesystem::resize_file(temporary.path("x.npy"), 200);
  QTest::mouseClick(&driver.window.canvas(), Qt::LeftButton, {}, driver.get_point({0, 0, 25'000}));
  EXPECT_THAT(driver.window.canvas().inspection().value().title, HasSubstr("changed on disk"));
  EXPECT_TRUE(QTest::qWaitFor([&] { return driver.verdict().contains("truncated"); }, 60'000));
}

}  // namespace
}  // namespace lanescope::testing
