#include "ui/canvas/surface.hpp"

#include <fmt/format.h>

#include <QPainter>

#include "ui/canvas/gl_surface.hpp"

namespace lanescope {
namespace {

class PlainSurface : public Surface {
 public:
  PlainSurface(SurfaceClient client, QWidget* parent) : Surface(parent), client_(std::move(client)) {}

 private:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    const OverlayContent content = client_.paint(painter);
    const Theme& theme = Theme::of(content.dark);
    QFont font("DejaVu Sans Mono");
    font.setPixelSize(11);
    painter.setFont(font);
    const std::string text = (content.inspection ? to_text(*content.inspection) : "") + content.timing;
    const QString lines = QString::fromStdString(text).trimmed();
    QRect box = painter.boundingRect(rect(), Qt::AlignLeft, lines);
    box.moveBottomRight(rect().bottomRight() - QPoint(8, 4));
    painter.fillRect(box.adjusted(-6, -3, 6, 3), QColor::fromRgba(theme.empty));
    painter.setPen(QColor::fromRgba(theme.text));
    painter.drawText(box, Qt::AlignLeft, lines);
    client_.presented();
  }

  SurfaceClient client_;
};

}  // namespace

Surface* make_surface(SurfaceClient client, QWidget* parent) {
  if (Surface* surface = make_gl_surface(client, parent)) return surface;
  return new PlainSurface(std::move(client), parent);
}

std::string to_text(const Inspection& inspection) {
  std::string text = inspection.title + "\n";
  for (const auto& [label, value] : inspection.lines) text += fmt::format("{:14} {}\n", label, value);
  for (const BitRow& row : inspection.bit_rows) {
    const std::uint64_t mask = row.width < 64 ? (std::uint64_t{1} << row.width) - 1 : ~std::uint64_t{0};
    text += fmt::format("{:14} {:0{}b}  {}\n", row.label, row.bits & mask, row.width, row.note);
  }
  return text;
}

}  // namespace lanescope
