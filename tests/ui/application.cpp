#include <gtest/gtest.h>

#include <QApplication>

namespace {

/// Made here and not in main, so that listing the tests needs no display.
class Application : public ::testing::Environment {
  void SetUp() override {
    if (qEnvironmentVariableIsEmpty("DISPLAY")) qputenv("QT_QPA_PLATFORM", "offscreen");
    application_.emplace(count_, &name_);
  }
  void TearDown() override { application_.reset(); }

  std::string program_ = "lanescope-window-tests";
  char* name_ = program_.data();
  int count_ = 1;
  std::optional<QApplication> application_;
};

[[maybe_unused]] const auto* const kApplication = ::testing::AddGlobalTestEnvironment(new Application);

}  // namespace
