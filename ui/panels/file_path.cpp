#include "ui/panels/file_path.hpp"

namespace lanescope {
namespace {

constexpr char16_t kEscapeBase = 0xDC00;

}  // namespace

QString to_qstring(const std::filesystem::path& path) {
  QString text = QString::fromStdString(path.native());
  if (text.toStdString() == path.native()) return text;
  text.clear();
  for (const unsigned char byte : path.native()) text += QChar(byte < 0x80 ? byte : kEscapeBase + byte);
  return text;
}

std::filesystem::path to_path(const QString& text) {
  std::string bytes;
  qsizetype begin = 0;
  for (qsizetype i = 0; i < text.size(); ++i) {
    if (!text[i].isLowSurrogate() || (i > 0 && text[i - 1].isHighSurrogate())) continue;
    bytes += text.mid(begin, i - begin).toStdString() + static_cast<char>(text[i].unicode() - kEscapeBase);
    begin = i + 1;
  }
  return bytes + text.mid(begin).toStdString();
}

std::string to_absolute_path(const QString& text) {
  std::error_code ignored;
  return text.isEmpty() ? "" : std::filesystem::absolute(to_path(text), ignored).string();
}

bool path_exists(const QString& text) {
  std::error_code ignored;
  return std::filesystem::exists(to_path(text), ignored);
}

}  // namespace lanescope
