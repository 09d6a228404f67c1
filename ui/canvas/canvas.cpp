#include "ui/canvas/canvas.hpp"

#include <fmt/format.h>

#include <QApplication>
#include <QMouseEvent>

#include "core/base/error.hpp"
#include "ui/canvas/scene_painter.hpp"

namespace lanescope {
namespace {

Point from_qt(QPointF point) { return {point.x(), point.y()}; }
Point get_centre(const Rect& rect) { return {rect.x + rect.width / 2, rect.y + rect.height / 2}; }

}  // namespace

Canvas::Canvas(QWidget* parent)
    : QWidget(parent),
      surface_(make_surface({[this](QPainter& painter) { return paint(painter); },
                             [this] {
                               if (std::exchange(is_new_, false))
                                 Q_EMIT presented(milliseconds_since(frame_->asked));
                             }},
                            this)) {
  surface_->setAttribute(Qt::WA_TransparentForMouseEvents);
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(320, 200);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setAccessibleName("Picture");
}

void Canvas::show_picture(std::shared_ptr<const RenderedFrame> rendered, Viewpoint& viewpoint, bool stale) {
  is_new_ = rendered && rendered != frame_;
  frame_ = std::move(rendered);
  viewpoint_ = &viewpoint;
  stale_ = stale;
  if (is_new_) latency_ = milliseconds_since(frame_->asked);
  surface_->redraw();
}

std::optional<Cell> Canvas::hovered() const {
  return figure() && pointer_ && !dragging_ ? figure()->cell_at(frame_->frame, from_qt(*pointer_))
                                            : std::nullopt;
}

std::optional<Cell> Canvas::selected() const {
  if (const auto cell = hovered()) return cell;
  return figure() && viewpoint_->pinned && figure()->contains(*viewpoint_->pinned) ? viewpoint_->pinned
                                                                                   : std::nullopt;
}

std::optional<Inspection> Canvas::inspection() const {
  const auto cell = selected();
  if (!cell || !figure()->inspect) return {};
  try {
    return figure()->inspect(*cell);
  } catch (const Error& error) {
    return Inspection{error.what()};
  }
}

OverlayContent Canvas::paint(QPainter& painter) {
  // At a fractional scale the surface may be part of a pixel larger.
  painter.fillRect(rect().adjusted(0, 0, 1, 1),
                   frame_ ? QColor::fromRgba(frame_->scene.background) : palette().base().color());
  if (!frame_) return {};
  paint_scene(painter, frame_->scene);
  OverlayContent content{stale_ ? std::nullopt : inspection()};
  content.dark = frame_->frame.dark;
  if (stale_) painter.fillRect(rect(), QColor::fromRgba(with_alpha(frame_->scene.background, 0.62)));
  if (const auto cell = selected(); cell && content.inspection) {
    Scene selection;
    if (viewpoint_->pinned && viewpoint_->pinned != cell && figure()->contains(*viewpoint_->pinned)) {
      figure()->draw_selection(selection, frame_->frame, *viewpoint_->pinned, {});
    }
    figure()->draw_selection(selection, frame_->frame, *cell, content.inspection->links);
    paint_scene(painter, selection);
    content.anchor = hovered() ? from_qt(*pointer_) : get_centre(figure()->get_rect(frame_->frame, *cell));
    content.anchor = {std::clamp<double>(content.anchor.x, 0, width()),
                      std::clamp<double>(content.anchor.y, 0, height())};
    if (figure()->explains_pinned_cell && cell == viewpoint_->pinned && cell->pane == 0)
      content.inspection.reset();
  }
  if (shows_timing_) content.timing = fmt::format("{} · ready in {:.1f} ms", frame_->timing, latency_);
  return content;
}

void Canvas::move_cameras(const std::function<void(Frame&)>& move) {
  if (!figure() || figure()->pane_count() == 0) return;
  Frame frame = frame_->frame;
  frame.cameras = viewpoint_->cameras;
  move(frame);
  viewpoint_->cameras = frame.cameras;
  Q_EMIT moved();
}

void Canvas::zoom(double factor) {
  move_cameras([&](Frame& frame) {
    const auto cell = selected();
    figure()->move_camera(
        frame, cell ? get_centre(figure()->get_rect(frame, *cell)) : Point{frame.width / 4, frame.height / 4},
        factor, {});
  });
}

void Canvas::fit() {
  move_cameras([](Frame& frame) { frame.cameras.clear(); });
}

void Canvas::jump_to(const Cell& cell) {
  if (!figure() || !figure()->contains(cell)) return;
  pointer_.reset();
  move_cameras([&](Frame& frame) {
    figure()->reveal(frame, cell);
    const Rect rect = figure()->get_rect(frame, cell);
    const double side = std::min(rect.width, rect.height);
    if (side < 6) figure()->move_camera(frame, get_centre(rect), 14 / side, {});
    figure()->reveal(frame, cell);
  });
  pin(cell);
}

void Canvas::show_timing(bool is_visible) {
  shows_timing_ = is_visible;
  surface_->redraw();
}

void Canvas::pin(std::optional<Cell> cell) {
  if (!viewpoint_) return;
  viewpoint_->pinned = cell;
  surface_->redraw();
  Q_EMIT pinned(cell);
}

bool Canvas::unpin() {
  if (!viewpoint_ || !viewpoint_->pinned) return false;
  pin({});
  return true;
}

void Canvas::resizeEvent(QResizeEvent* /*event*/) {
  surface_->resize(size());
  Q_EMIT moved();
}

void Canvas::mousePressEvent(QMouseEvent* event) { pointer_ = pressed_at_ = event->position(); }

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  const QPointF position = event->position();
  if (event->buttons() != Qt::NoButton && (position - pressed_at_).manhattanLength() > 4) dragging_ = true;
  if (dragging_) {
    setCursor(Qt::ClosedHandCursor);
    const Point shift = from_qt(position - pointer_.value_or(position));
    move_cameras([&](Frame& frame) { figure()->move_camera(frame, from_qt(pressed_at_), 1, shift); });
  } else {
    surface_->redraw();
  }
  pointer_ = position;
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  unsetCursor();
  if (std::exchange(dragging_, false) || event->button() != Qt::LeftButton || !viewpoint_)
    return surface_->redraw();
  pin(hovered() == viewpoint_->pinned ? std::nullopt : hovered());
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
  mousePressEvent(event);
  fit();
}

void Canvas::wheelEvent(QWheelEvent* event) {
  pointer_ = event->position();
  move_cameras([&](Frame& frame) {
    figure()->move_camera(frame, from_qt(event->position()), std::exp2(event->angleDelta().y() / 240.0), {});
  });
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  const int row_step = (event->key() == Qt::Key_Down ? 1 : 0) - (event->key() == Qt::Key_Up ? 1 : 0);
  const int column_step = (event->key() == Qt::Key_Right ? 1 : 0) - (event->key() == Qt::Key_Left ? 1 : 0);
  const int panes = (event->key() == Qt::Key_PageDown ? 1 : 0) - (event->key() == Qt::Key_PageUp ? 1 : 0);
  if (event->key() == Qt::Key_Escape && unpin()) return;
  if (!figure() || (row_step == 0 && column_step == 0 && panes == 0)) return QWidget::keyPressEvent(event);
  const std::optional<Cell>& from = viewpoint_->pinned;
  if (!from || !figure()->contains(*from)) return jump_to(hovered().value_or(Cell{}));
  jump_to(panes != 0 ? Cell{from->pane + panes}
                     : Cell{from->pane, from->row + row_step, from->column + column_step});
}

void Canvas::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  surface_->redraw();
}

}  // namespace lanescope
