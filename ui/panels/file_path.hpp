#pragma once

#include <QString>
#include <filesystem>

// A file name is bytes, which need not be UTF-8, and Qt's own conversions lose those that are not. These keep
// each such byte as a lone surrogate from U+DC80 to U+DCFF, as Python does.

namespace lanescope {

QString to_qstring(const std::filesystem::path& path);
std::filesystem::path to_path(const QString& text);
/// Empty for empty text.
std::string to_absolute_path(const QString& text);
bool path_exists(const QString& text);

}  // namespace lanescope
