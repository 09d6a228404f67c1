#pragma once

#include <QWidget>
#include <chrono>

#include "core/scene/figure.hpp"
#include "ui/canvas/surface.hpp"

namespace lanescope {

using Clock = std::chrono::steady_clock;

inline double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// A scene, with the figure and frame that it was drawn from.
struct RenderedFrame {
  std::shared_ptr<const Figure> figure;
  Frame frame;
  Scene scene;
  /// The input that asked for it, and where the worker's time went.
  Clock::time_point asked;
  std::string timing;
};

/// What the user has done to one view's picture.
struct Viewpoint {
  std::map<int, Camera> cameras;
  std::optional<Cell> pinned;
};

/// Shows a picture, and turns the mouse and keys into zoom, pan, hover and pin.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  explicit Canvas(QWidget* parent = nullptr);

  /// @param viewpoint changed in place; it must outlive its use here
  /// @param stale dims a picture that no longer matches its input
  void show_picture(std::shared_ptr<const RenderedFrame> rendered, Viewpoint& viewpoint, bool stale);
  const std::shared_ptr<const RenderedFrame>& get_frame() const { return frame_; }
  /// The hovered cell, or else the pinned one.
  std::optional<Inspection> inspection() const;
  /// What it shows. `grab` may leave the picture out.
  QImage snapshot() const { return surface_->snapshot(); }

  void zoom(double factor);
  void fit();
  /// Pins a cell and brings it into view, zooming in if it is too small to see.
  void jump_to(const Cell& cell);
  void show_timing(bool is_visible);
  /// Returns whether a cell was pinned.
  bool unpin();

 Q_SIGNALS:
  /// The size or a camera changed, so the picture must be drawn again.
  void moved();
  void pinned(std::optional<lanescope::Cell> cell);
  /// A new picture reached the screen, this long after the input that asked for it.
  void presented(double milliseconds);

 private:
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* event) override;

  const Figure* figure() const { return frame_ ? frame_->figure.get() : nullptr; }
  std::optional<Cell> hovered() const;
  std::optional<Cell> selected() const;
  /// Applies `move` to the cameras as they are now, which may be ahead of the picture.
  void move_cameras(const std::function<void(Frame&)>& move);
  void pin(std::optional<Cell> cell);
  OverlayContent paint(QPainter& painter);

  Surface* surface_;
  std::shared_ptr<const RenderedFrame> frame_;
  Viewpoint* viewpoint_ = nullptr;
  bool stale_ = false;
  bool shows_timing_ = true;
  bool is_new_ = false;
  double latency_ = 0;
  std::optional<QPointF> pointer_;
  QPointF pressed_at_;
  bool dragging_ = false;
};

}  // namespace lanescope
