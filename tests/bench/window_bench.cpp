// Times the window from an input event to the frame that shows its result.
// Usage: lanescope-window-bench [auto|cpu|cuda] [WIDTHxHEIGHT] [FILE to drag the scale on]

#include <QEventLoop>
#include <QSlider>
#include <algorithm>
#include <ctime>

#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

constexpr int kEvents = 100;

void time_events(Driver& driver, std::string_view name, const std::function<void(int)>& send) {
  driver.wait_until_idle();
  QEventLoop loop;
  QObject::connect(&driver.window.canvas(), &Canvas::presented, &loop, [&] {
    if (!driver.window.view().is_busy()) loop.quit();
  });
  std::vector<double> times;
  for (int i = 0; i < kEvents; ++i) {
    const Clock::time_point start = Clock::now();
    send(i);
    loop.exec();
    times.push_back(milliseconds_since(start));
  }
  if (!driver.window.view().error().empty()) fail("{}: {}", name, driver.window.view().error());
  std::ranges::sort(times);
  fmt::print("{:36} median {:6.1f} ms   99th percentile {:6.1f} ms   ({})\n", name, times[kEvents / 2],
             times[kEvents * 99 / 100 - 1], driver.window.canvas().get_frame()->timing);
}

/// Types over the first digit of a swizzle.
void time_typing(Driver& driver, std::string_view name) {
  auto& editor = driver.control<QPlainTextEdit>();
  time_events(driver, name, [&](int i) {
    QTextCursor cursor = editor.textCursor();
    cursor.setPosition(3);
    cursor.setPosition(4, QTextCursor::KeepAnchor);
    editor.setTextCursor(cursor);
    QTest::keyClick(&editor, i % 2 == 0 ? '2' : '3');
  });
}

void time_layout(Driver& driver, int side) {
  driver.window.open(QString("Sw<3,3,3> o (%1,%1):(%1,1)").arg(side));
  time_typing(driver, fmt::format("edit a {0}x{0} layout", side));
  time_events(driver, fmt::format("zoom a {0}x{0} layout", side),
              [&](int i) { driver.wheel({200, 200}, i % 40 < 20 ? 1 : -1); });
  driver.wheel({200, 200}, 4);
  Canvas& canvas = driver.window.canvas();
  QTest::mousePress(&canvas, Qt::LeftButton, {}, {200, 200});
  time_events(driver, fmt::format("pan a {0}x{0} layout", side),
              [&](int i) { QTest::mouseMove(&canvas, {220 + i % 40, 220 + i % 40}); });
  QTest::mouseRelease(&canvas, Qt::LeftButton);
}

void time_idling(Driver& driver) {
  driver.window.canvas().setFocus();
  QEventLoop loop;
  const auto wait = [&](int milliseconds) {
    QTimer::singleShot(milliseconds, &loop, &QEventLoop::quit);
    loop.exec();
  };
  wait(1000);
  const std::clock_t start = std::clock();
  wait(2000);
  fmt::print("idle for 2 s: {:.1f} ms of processor time\n",
             1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void time_slider(Driver& driver, std::string_view name, const QString& label) {
  driver.wait_until_idle();
  auto& slider = driver.control<QSlider>(label);
  time_events(driver, name,
              [&](int i) { QTest::keyClick(&slider, i % 20 < 10 ? Qt::Key_Left : Qt::Key_Right); });
}

}  // namespace
}  // namespace lanescope::testing

int main(int argc, char** argv) {
  using namespace lanescope::testing;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const QApplication application(argc, argv);
  const QStringList arguments = QApplication::arguments();
  Driver driver(arguments.value(1, "auto").toStdString());
  const QStringList size = arguments.value(2, "1440x900").split('x');
  driver.window.resize(size.value(0).toInt(), size.value(1).toInt());
  fmt::print("{}, {}x{}\n", driver.window.view().backend().device, driver.window.width(),
             driver.window.height());
  for (const int side : {128, 16384}) time_layout(driver, side);
  driver.window.select_view("banks");
  driver.window.open("Sw<3,3,3> o (128,64):(64,1)");
  time_typing(driver, "edit a 128x64 tile in Banks");
  driver.window.select_view("routing");
  time_slider(driver, "drag the skew of 65,536 tokens", "Skew");
  driver.window.select_view("kernels");
  driver.wait_until_idle();
  time_events(driver, "step through a reduction",
              [&](int i) { driver.control<QAbstractButton>(i % 2 == 0 ? "Back" : "Forward").click(); });
  driver.window.select_view("quantize");
  if (arguments.size() > 3) driver.window.open(arguments[3]);
  time_slider(driver, "drag the scale", "Times");
  time_idling(driver);
}
