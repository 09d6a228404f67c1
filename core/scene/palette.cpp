#include "core/scene/palette.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lanescope {
namespace {

using Ramp = std::array<Color, 255>;

Ramp ramp_through(std::initializer_list<Color> stops) {
  Ramp ramp{};
  for (std::size_t i = 0; i < ramp.size(); ++i) {
    const double position = static_cast<double>(i * (stops.size() - 1)) / (ramp.size() - 1);
    const std::size_t low = std::min(static_cast<std::size_t>(position), stops.size() - 2);
    ramp[i] = mix(stops.begin()[low], stops.begin()[low + 1], position - static_cast<double>(low));
  }
  return ramp;
}

Color pick(const Ramp& ramp, double fraction) {
  return ramp[static_cast<std::size_t>(fraction > 0 ? std::min(fraction * 255, 254.0) : 0)];
}

}  // namespace

const Theme& Theme::of(bool dark) {
  static constexpr Theme kLight{false,      0xFFFFFFFF, 0xFFF1F3F6, 0xFFD5DAE1,
                                0xFF626C7A, 0xFF1B222C, 0xFF2B6CD4};
  static constexpr Theme kDark{true, 0xFF14171C, 0xFF20252D, 0xFF343B46, 0xFF98A2B1, 0xFFE7EBF0, 0xFF63A1FF};
  return dark ? kDark : kLight;
}

Color mix(Color from, Color to, double fraction) {
  Color result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const double channel = (from >> shift & 0xFF) * (1 - fraction) + (to >> shift & 0xFF) * fraction;
    result |= static_cast<Color>(std::lround(channel)) << shift;
  }
  return result;
}

Color with_alpha(Color color, double alpha) {
  return mix(color & 0xFFFFFF, color, std::clamp(alpha, 0.0, 1.0));
}

Color get_contrast_color(Color background) {
  const Color brightness =
      299 * (background >> 16 & 0xFF) + 587 * (background >> 8 & 0xFF) + 114 * (background & 0xFF);
  return brightness > 112'000 ? 0xFF10141A : 0xFFFFFFFF;
}

Color sequential(double fraction) {
  static const Ramp kRamp = ramp_through({0xFF1E2A5A, 0xFF28599B, 0xFF3A90B0, 0xFF7CC3B6, 0xFFEEF3CD});
  return pick(kRamp, fraction);
}

Color density(double fraction, const Theme& theme) {
  return sequential(theme.dark ? fraction : 1 - fraction);
}

Color diverging(double fraction, const Theme& theme) {
  static const Ramp kLight =
      ramp_through({0xFF123F7A, 0xFF5B9BD0, Theme::of(false).empty, 0xFFE58A5C, 0xFF8A1C1C});
  static const Ramp kDark =
      ramp_through({0xFFB4DBFF, 0xFF3877BD, Theme::of(true).empty, 0xFFBD5A32, 0xFFFFC9B0});
  return pick(theme.dark ? kDark : kLight, (fraction + 1) / 2);
}

Color get_categorical_color(std::int64_t index) {
  // Paul Tol's light qualitative scheme.
  constexpr std::array<Color, 8> kHues{0xFF77AADD, 0xFFEE8866, 0xFFEEDD88, 0xFF44BB99,
                                       0xFFFFAABB, 0xFF99DDFF, 0xFFAAAA00, 0xFFDDDDDD};
  return kHues[index & 7];
}

Color get_shaded_categorical_color(std::int64_t index) {
  static const auto kShades = [] {
    std::array<Color, 32> shades{};
    for (int i = 0; i < 32; ++i) {
      shades[i] = mix(mix(get_categorical_color(i / 4), 0xFF000000, 0.1), 0xFFFFFFFF, 0.13 * (i % 4));
    }
    return shades;
  }();
  return kShades[index & 31];
}

}  // namespace lanescope
