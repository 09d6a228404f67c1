#pragma once

#include <QApplication>
#include <QComboBox>
#include <QPlainTextEdit>
#include <QTest>

#include "app/choose_backend.hpp"
#include "ui/shell/main_window.hpp"

namespace lanescope::testing {

/// The real window, used through mouse and key events. QTest is for input only: its checks do not fail a
/// test.
class Driver {
 public:
  explicit Driver(const std::string& backend = "auto")
      : Driver([backend] { return choose_backend(backend, kEndlessWork); }) {}

  explicit Driver(const BackendFactory& factory) : window(factory) {
    window.show();
    window.activateWindow();
    if (!QTest::qWaitForWindowActive(&window)) throw std::runtime_error("the window did not open");
    wait_until_idle();
  }

  /// Waits until the picture matches the input.
  void wait_until_idle() {
    // A result can change the layout, and so ask for another picture a few events later.
    for (int quiet = 0; quiet < 4; quiet = window.view().is_busy() ? 0 : quiet + 1) {
      if (!QTest::qWaitFor([&] { return !window.view().is_busy(); }, 60'000))
        throw std::runtime_error("the window hangs");
      QApplication::processEvents();
    }
  }

  /// The visible control of this type, by its label if one is given.
  template <class Widget>
  Widget& control(const QString& label = {}) const {
    for (Widget* widget : window.findChildren<Widget*>()) {
      if (widget->isVisible() &&
          (label.isEmpty() || widget->objectName() == label || widget->accessibleName() == label))
        return *widget;
    }
    throw std::runtime_error("no visible control " + label.toStdString());
  }

  /// Replaces a control's text by typing.
  void type(QWidget& field, const QString& text) {
    field.setFocus();
    QTest::keyClick(&field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(&field, text);
    wait_until_idle();
  }

  /// Sends keys to whatever has the focus.
  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QTest::keyClick(window.focusWidget() ? window.focusWidget() : &window, key, modifiers);
    wait_until_idle();
  }

  void choose(const QString& label, const QString& name) {
    auto& box = control<QComboBox>(label);
    if (box.findData(name) < 0) throw std::runtime_error("no choice " + name.toStdString());
    box.setCurrentIndex(box.findData(name));
    wait_until_idle();
  }

  QPoint get_point(const Cell& cell) const {
    const RenderedFrame& picture = *window.canvas().get_frame();
    const Rect rect = picture.figure->get_rect(picture.frame, cell);
    return {static_cast<int>(rect.x + rect.width / 2), static_cast<int>(rect.y + rect.height / 2)};
  }

  /// Turns the wheel by some notches, without waiting.
  void wheel(QPointF at, int notches) const {
    QWheelEvent event(at, window.canvas().mapToGlobal(at), {}, {0, 120 * notches}, Qt::NoButton,
                      Qt::NoModifier, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&window.canvas(), &event);
  }

  const Json& data() const { return window.view().analysis()->data; }
  std::string verdict() const { return window.banner().verdict().toStdString(); }

  MainWindow window;
};

}  // namespace lanescope::testing
