#include "ui/canvas/scene_painter.hpp"

#include <QBuffer>
#include <QGlyphRun>
#include <QRawFont>
#include <algorithm>
#include <map>

#include "core/io/output_file.hpp"

namespace lanescope {
namespace {

QRectF to_qt(const Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

QFont make_font(Face face, double size) {
  QFont font(face == Face::mono ? "DejaVu Sans Mono" : "DejaVu Sans");
  font.setStyleHint(face == Face::mono ? QFont::Monospace : QFont::SansSerif);
  font.setStyleStrategy(QFont::NoSubpixelAntialias);
  font.setBold(face == Face::bold);
  font.setPixelSize(std::max(static_cast<int>(size), 1));
  return font;
}

/// The glyphs of ASCII in the monospaced font at one size.
struct MonoFont {
  QRawFont raw;
  QList<quint32> glyphs;
  double advance = 0;

  static const MonoFont& of(double size) {
    // Never destroyed: fonts must not outlive the application object.
    static auto& fonts = *new std::map<double, MonoFont>();
    MonoFont& font = fonts[size];
    if (font.raw.isValid()) return font;
    font.raw = QRawFont::fromFont(make_font(Face::mono, size));
    font.raw.setPixelSize(size);
    QString ascii;
    for (char16_t c = ' '; c <= '~'; ++c) ascii += QChar(c);
    font.glyphs = font.raw.glyphIndexesForString(ascii);
    font.advance = size * kCharacterWidth;
    return font;
  }
};

class ShapePainter {
 public:
  explicit ShapePainter(QPainter& painter) : painter_(painter) {}

  void operator()(const Box& box) {
    if (box.fill != 0) painter_.fillRect(to_qt(box.rect), QColor::fromRgba(box.fill));
    if (box.stroke == 0) return;
    const double width = box.stroke_width;
    const QRectF outer = to_qt(box.rect).adjusted(-width / 2, -width / 2, width / 2, width / 2);
    for (const QRectF& side : {QRectF(outer.topLeft(), QSizeF(outer.width(), width)),
                               QRectF(outer.topLeft(), QSizeF(width, outer.height())),
                               QRectF(outer.left(), outer.bottom() - width, outer.width(), width),
                               QRectF(outer.right() - width, outer.top(), width, outer.height())}) {
      painter_.fillRect(side, QColor::fromRgba(box.stroke));
    }
  }

  void operator()(const Text& text) {
    const double fraction = text.align == Align::left ? 0 : text.align == Align::centre ? 0.5 : 1;
    const double baseline = std::round(text.at.y + 0.36 * text.size);
    const bool is_ascii = std::ranges::all_of(text.text, [](char c) { return c >= ' ' && c <= '~'; });
    if (text.face == Face::mono && is_ascii && MonoFont::of(text.size).raw.isValid()) {
      // Thousands of numbers become one glyph run for each size and colour.
      const MonoFont& font = MonoFont::of(text.size);
      Batch& batch = batches_[{text.size, text.color}];
      double x = text.at.x - fraction * font.advance * static_cast<double>(text.text.size());
      for (const char c : text.text) {
        batch.glyphs.push_back(font.glyphs[c - ' ']);
        batch.positions.emplace_back(std::exchange(x, x + font.advance), baseline);
      }
      return;
    }
    const QString string = QString::fromStdString(text.text);
    painter_.setFont(make_font(text.face, std::round(text.size)));
    painter_.setPen(QColor::fromRgba(text.color));
    painter_.drawText(
        QPointF(text.at.x - fraction * painter_.fontMetrics().horizontalAdvance(string), baseline), string);
  }

  void operator()(const Raster& raster) {
    const QImage image(reinterpret_cast<const uchar*>(raster.pixels.data()), raster.columns, raster.rows,
                       QImage::Format_RGB32);
    painter_.drawImage(to_qt(raster.rect), image);
  }

  void operator()(const Clip& clip) {
    flush();
    if (clip.rect) {
      painter_.setClipRect(to_qt(*clip.rect).toRect());
    } else {
      painter_.setClipping(false);
    }
  }

 private:
  struct Batch {
    QList<quint32> glyphs;
    QList<QPointF> positions;
  };

  void flush() {
    for (const auto& [style, batch] : std::exchange(batches_, {})) {
      QGlyphRun run;
      run.setRawFont(MonoFont::of(style.first).raw);
      run.setGlyphIndexes(batch.glyphs);
      run.setPositions(batch.positions);
      painter_.setPen(QColor::fromRgba(style.second));
      painter_.drawGlyphRun({}, run);
    }
  }

  QPainter& painter_;
  std::map<std::pair<double, Color>, Batch> batches_;
};

}  // namespace

void paint_scene(QPainter& painter, const Scene& scene) {
  ShapePainter shapes(painter);
  for (const Shape& shape : scene.shapes) std::visit(shapes, shape);
  shapes(Clip{});
}

QImage render_scene(const Scene& scene, double scale) {
  QImage image((QSizeF(scene.width, scene.height) * scale).toSize(), QImage::Format_RGB32);
  image.setDevicePixelRatio(scale);
  image.fill(scene.background);
  QPainter painter(&image);
  paint_scene(painter, scene);
  return image;
}

void write_png(const std::filesystem::path& path, const QImage& image) {
  QBuffer buffer;
  image.save(&buffer, "PNG");
  write_file(path, {buffer.data().constData(), static_cast<std::size_t>(buffer.size())});
}

}  // namespace lanescope
