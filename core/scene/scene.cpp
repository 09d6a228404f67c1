#include "core/scene/scene.hpp"

#include <algorithm>

namespace lanescope {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

double text_width(std::string_view text, double size) {
  return static_cast<double>(std::ranges::count_if(text, starts_character)) * size * kCharacterWidth;
}

std::string elided(std::string_view text, double size, double width) {
  if (text_width(text, size) <= width) return std::string(text);
  std::size_t end = 0;
  for (double available_size = width / (size * kCharacterWidth) - 1; end < text.size(); ++end) {
    if (starts_character(text[end]) && (available_size -= 1) < 0) break;
  }
  return end == 0 ? "" : std::string(text.substr(0, end)) + "…";
}

}  // namespace lanescope
