#pragma once

#include "core/scene/scene.hpp"

namespace lanescope {

struct Theme {
  bool dark = false;
  Color background = 0;
  /// Cells that hold nothing, and the ground of plots.
  Color empty = 0;
  Color rule = 0;
  Color muted = 0;
  Color text = 0;
  Color accent = 0;

  static const Theme& of(bool dark);
};

// Reserved: no ramp below comes near them.
constexpr Color kNanColor = 0xFFFF2FD2;
constexpr Color kInfinityColor = 0xFF16C75A;
constexpr Color kClippedColor = 0xFFFFD21E;
/// Conflicts, aliases and differences.
constexpr Color kFaultColor = 0xFFE0442F;

/// @param share 0 gives `from` and 1 gives `to`
Color mix(Color from, Color to, double fraction);
Color with_alpha(Color color, double alpha);
/// Black or white, whichever reads better on this ground.
Color get_contrast_color(Color background);

/// For sizes, from 0 to 1.
Color sequential(double fraction);
/// For counts, from 0 to 1: the more, the further from the theme's background.
Color density(double fraction, const Theme& theme);
/// For signed values, from -1 to 1. Zero is the theme's empty colour.
Color diverging(double fraction, const Theme& theme);
/// Eight colour-blind-safe hues; the index wraps.
Color get_categorical_color(std::int64_t index);
/// 32 colours for banks or lanes: each four in a row are shades of one hue.
Color get_shaded_categorical_color(std::int64_t index);

}  // namespace lanescope
