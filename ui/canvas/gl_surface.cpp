#include "ui/canvas/gl_surface.hpp"

#include <QGuiApplication>
#include <QOffscreenSurface>
#include <QOpenGLContext>
#include <QOpenGLFramebufferObject>
#include <QOpenGLPaintDevice>
#include <QPainter>
#include <QWindow>

namespace lanescope {
namespace {

/// A context, which can be made current whether or not a window is open.
struct Gl {
  QOpenGLContext context;
  QOffscreenSurface offscreen;

  bool create() {
    QSurfaceFormat format;
    format.setStencilBufferSize(8);
    context.setFormat(format);
    if (!context.create()) return false;
    offscreen.setFormat(context.format());
    offscreen.create();
    return context.makeCurrent(&offscreen) && !context.isOpenGLES() && context.format().majorVersion() >= 3;
  }
};

/// A window of its own inside the main one. A QOpenGLWidget would have Qt copy and compose all of the main
/// window for each frame, which takes longer than everything else in it.
class GlSurface : public Surface {
 public:
  GlSurface(std::unique_ptr<Gl> gl, SurfaceClient client, QWidget* parent)
      : Surface(parent), gl_(std::move(gl)), client_(std::move(client)) {
    window_->setSurfaceType(QSurface::OpenGLSurface);
    window_->setFormat(gl_->context.format());
    container_ = createWindowContainer(window_, this);
    container_->setFocusPolicy(Qt::NoFocus);
    window_->setFlags(window_->flags() | Qt::WindowTransparentForInput | Qt::WindowDoesNotAcceptFocus);
    // Qt 6.4 ignores the first flag on Wayland, where a mask is the region that takes input.
    if (QGuiApplication::platformName().startsWith("wayland")) window_->setMask(QRect(-1, -1, 1, 1));
    window_->installEventFilter(this);
  }

  ~GlSurface() override {
    window_->removeEventFilter(this);
    gl_->context.makeCurrent(&gl_->offscreen);
    overlay_.reset();
  }

  void redraw() override {
    // After the widgets, whose layout may still change its size.
    if (!std::exchange(is_due_, true))
      QCoreApplication::postEvent(this, new QEvent(QEvent::User), Qt::LowEventPriority - 1);
  }

  QImage snapshot() override {
    if (!gl_->context.makeCurrent(&gl_->offscreen)) return {};
    QOpenGLFramebufferObject buffer(size() * devicePixelRatioF(),
                                    QOpenGLFramebufferObject::CombinedDepthStencil);
    buffer.bind();
    draw(size());
    QImage image = buffer.toImage();
    image.setDevicePixelRatio(devicePixelRatioF());
    return image;
  }

 private:
  void resizeEvent(QResizeEvent* /*event*/) override {
    container_->resize(size());
    redraw();
  }

  bool eventFilter(QObject* /*window*/, QEvent* event) override {
    if (event->type() == QEvent::Expose) present();
    return false;
  }

  void customEvent(QEvent* /*event*/) override {
    is_due_ = false;
    present();
  }

  void present() {
    if (!window_->isExposed() || !gl_->context.makeCurrent(window_)) return;
    draw(window_->size());
    gl_->context.swapBuffers(window_);
    client_.presented();
  }

  void draw(QSize logical) {
    const double scale = devicePixelRatioF();
    QOpenGLPaintDevice device(logical * scale);
    device.setDevicePixelRatio(scale);
    QPainter painter(&device);
    const OverlayContent content = client_.paint(painter);
    painter.beginNativePainting();
    if (!overlay_ || overlay_->scale() != scale) overlay_.emplace(scale);
    overlay_->draw(content, logical);
    painter.endNativePainting();
  }

  std::unique_ptr<Gl> gl_;
  SurfaceClient client_;
  /// The container owns it.
  QWindow* window_ = new QWindow;
  QWidget* container_ = nullptr;
  std::optional<Overlay> overlay_;
  bool is_due_ = false;
};

}  // namespace

Surface* make_gl_surface(const SurfaceClient& client, QWidget* parent) {
  // These can make a context, but have no window to show it in.
  if (QGuiApplication::platformName() == "offscreen" || QGuiApplication::platformName() == "minimal")
    return nullptr;
  auto gl = std::make_unique<Gl>();
  return gl->create() ? new GlSurface(std::move(gl), client, parent) : nullptr;
}

}  // namespace lanescope
