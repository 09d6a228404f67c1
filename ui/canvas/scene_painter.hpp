#pragma once

#include <QImage>
#include <QPainter>
#include <filesystem>

#include "core/scene/scene.hpp"

namespace lanescope {

/// Draws a scene's shapes, without its background, on an OpenGL surface or an image alike.
void paint_scene(QPainter& painter, const Scene& scene);

/// @param scale device pixels for each logical one
QImage render_scene(const Scene& scene, double scale);

/// Leaves any old file as it was if it fails.
void write_png(const std::filesystem::path& path, const QImage& image);

}  // namespace lanescope
