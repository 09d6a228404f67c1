#pragma once

#include "ui/canvas/surface.hpp"

namespace lanescope {

/// Null on a display without OpenGL 3.
Surface* make_gl_surface(const SurfaceClient& client, QWidget* parent);

}  // namespace lanescope
