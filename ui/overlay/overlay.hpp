#pragma once

#include <QByteArray>
#include <QSizeF>

#include "core/scene/figure.hpp"

struct ImGuiContext;

namespace lanescope {

struct OverlayContent {
  std::optional<Inspection> inspection;
  /// The point that the inspector stands beside.
  Point anchor;
  std::string timing;
  bool dark = false;
};

/// Draws the inspector and the timing display with Dear ImGui. It takes no input and keeps no state.
/// The same OpenGL context must be current for its whole life.
class Overlay {
 public:
  /// @param scale device pixels for each logical one
  explicit Overlay(double scale);
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;
  ~Overlay();

  double scale() const { return scale_; }
  void draw(const OverlayContent& content, QSizeF size);

 private:
  double scale_;
  QByteArray font_;
  ImGuiContext* context_;
};

}  // namespace lanescope
