#include <fmt/format.h>

#include <array>
#include <map>

#include "core/base/text.hpp"
#include "core/scene/scene.hpp"

namespace lanescope {
namespace {

/// Stands for the prefix of the ids until the figure is complete. No escaped text holds a control character.
constexpr char kIdPlaceholder = '\x01';

std::string paint(std::string_view attribute, Color color) {
  if (color == 0) return fmt::format(R"( {}="none")", attribute);
  std::string text = fmt::format(R"( {}="#{:06x}")", attribute, color & 0xFFFFFF);
  if (color >> 24 != 0xFF) text += fmt::format(R"( {}-opacity="{:.2f}")", attribute, (color >> 24) / 255.0);
  return text;
}

std::string geometry(const Rect& rect) {
  return fmt::format(R"(x="{:.6g}" y="{:.6g}" width="{:.6g}" height="{:.6g}")", rect.x, rect.y, rect.width,
                     rect.height);
}

std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : sanitize_text(text)) {
    if (c == '<' || c == '>' || c == '&') {
      result += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else {
      result += c;
    }
  }
  return result;
}

class SvgWriter {
 public:
  std::string out;

  void operator()(const Box& box) {
    out += fmt::format("<rect {}{}", geometry(box.rect), paint("fill", box.fill));
    if (box.stroke != 0)
      out += fmt::format(R"({} stroke-width="{}")", paint("stroke", box.stroke), box.stroke_width);
    out += "/>\n";
  }

  void operator()(const Text& text) {
    constexpr std::array kAlign{"", R"( text-anchor="middle")", R"( text-anchor="end")"};
    constexpr std::array kFace{"", R"( font-weight="bold")", R"( font-family="DejaVu Sans Mono,monospace")"};
    out += fmt::format(
        R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.3g}"{}{}{}>{}</text>)", text.at.x,
        text.at.y + 0.36 * text.size, text.size, kAlign.at(static_cast<std::size_t>(text.align)),
        kFace.at(static_cast<std::size_t>(text.face)), paint("fill", text.color), escaped(text.text));
    out += '\n';
  }

  /// One path for each colour, of runs along the rows, keeps the cells sharp and the file small.
  void operator()(const Raster& raster) {
    std::map<Color, std::string> paths;
    for (int row = 0; row < raster.rows; ++row) {
      const Color* pixels = &raster.pixels[static_cast<std::size_t>(row) * raster.columns];
      for (int begin = 0, end = 0; begin < raster.columns; begin = end) {
        while (end < raster.columns && pixels[end] == pixels[begin]) ++end;
        fmt::format_to(std::back_inserter(paths[pixels[begin]]), "M{} {}.5h{}", begin, row, end - begin);
      }
    }
    out += fmt::format(R"svg(<g transform="matrix({:.9g} 0 0 {:.9g} {:.6g} {:.6g})">)svg",
                       raster.rect.width / raster.columns, raster.rect.height / raster.rows, raster.rect.x,
                       raster.rect.y);
    for (const auto& [color, path] : paths)
      out += fmt::format("<path{} d=\"{}\"/>\n", paint("stroke", color), path);
    out += "</g>\n";
  }

  void operator()(const Clip& clip) {
    if (std::exchange(clipped_, clip.rect.has_value())) out += "</g>\n";
    if (!clip.rect) return;
    out += fmt::format(R"svg(<clipPath id="{0}-{1}"><rect {2}/></clipPath><g clip-path="url(#{0}-{1})">)svg",
                       kIdPlaceholder, ++clip_count_, geometry(*clip.rect));
  }

 private:
  bool clipped_ = false;
  int clip_count_ = 0;
};

}  // namespace

std::string to_svg(const Scene& scene) {
  SvgWriter writer{};
  // Styles are attributes, as a <style> element would apply to the whole page that embeds the figure.
  writer.out = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" shape-rendering="crispEdges" font-family="DejaVu Sans,sans-serif" xml:space="preserve">
)",
      scene.width, scene.height);
  writer(Box{{0, 0, scene.width, scene.height}, scene.background});
  for (const Shape& shape : scene.shapes) std::visit(writer, shape);
  writer(Clip{});
  // The prefix is a hash of the figure, so that the ids of two figures in one page differ.
  const std::string prefix = fmt::format("lanescope-{:x}", std::hash<std::string>()(writer.out));
  std::string svg;
  for (const char c : writer.out) c == kIdPlaceholder ? svg += prefix : svg += c;
  return svg + "</svg>\n";
}

}  // namespace lanescope
