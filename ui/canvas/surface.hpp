#pragma once

#include <QWidget>
#include <functional>

#include "ui/overlay/overlay.hpp"

namespace lanescope {

struct SurfaceClient {
  /// Paints the picture, and returns what to lay over it.
  std::function<OverlayContent(QPainter&)> paint;
  /// Called once a frame has been handed to the screen.
  std::function<void()> presented;
};

/// What a canvas draws on. It takes no input.
class Surface : public QWidget {
 public:
  using QWidget::QWidget;

  /// Asks for a new frame. Several calls before it give one.
  virtual void redraw() { update(); }
  /// What it shows, which `grab` on its parents may leave out.
  virtual QImage snapshot() { return grab().toImage(); }
};

/// An OpenGL surface with the Dear ImGui overlay. On a display without OpenGL, a plain widget that shows
/// the inspector as text.
Surface* make_surface(SurfaceClient client, QWidget* parent);

/// An inspection as aligned plain text.
std::string to_text(const Inspection& inspection);

}  // namespace lanescope
