#include "core/io/text_numbers.hpp"

#include <fast_float/fast_float.h>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

bool is_utf16(std::string_view text) { return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"); }

/// Excel and PowerShell save UTF-16. Only the characters of numbers matter; the rest become '?'.
std::string narrowed(std::string_view text) {
  const std::size_t low = text[0] == '\xFF' ? 0 : 1;
  std::string narrow;
  for (std::size_t i = 2; i + 1 < text.size(); i += 2) {
    const unsigned unit =
        static_cast<unsigned char>(text[i + low]) | static_cast<unsigned char>(text[i + 1 - low]) << 8;
    narrow += unit < 0x80 ? static_cast<char>(unit) : unit == 0x2212 ? '-' : unit == 0xA0 ? ' ' : '?';
  }
  return narrow;
}

/// Drops byte order marks, and leaves one kind of space, minus and line end.
void normalize(std::string& text) {
  constexpr Named<std::string_view> kSpellings[] = {
      {"\xEF\xBB\xBF", ""}, {"\xC2\xA0", " "}, {"−", "-"}, {"\r\n", "\n"}, {"\r", "\n"}};
  std::size_t retained = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const bool plain = rest[0] != '\r' && static_cast<unsigned char>(rest[0]) < 0x80;
    const auto* found =
        plain ? std::end(kSpellings)
              : std::ranges::find_if(kSpellings, [&](const auto& row) { return rest.starts_with(row.name); });
    const bool replaces = found != std::end(kSpellings);
    for (const char c : replaces ? found->value : rest.substr(0, 1)) text[retained++] = c;
    rest.remove_prefix(replaces ? found->name.size() : 1);
  }
  text.resize(retained);
}

/// Whether the first number comes inside brackets that are still open.
bool is_printed(std::string_view text) {
  for (text = trim(text); text.starts_with('#') || text.starts_with("//");)
    text = trim(text.substr(std::min(text.find('\n'), text.size())));
  const std::size_t open = text.find_first_of("[{(");
  if (open == std::string_view::npos) return false;
  const std::string_view before = trim(text.substr(0, open));
  if (before.empty() || before.ends_with('=')) return true;
  // A header such as "weight (kg),bias" is not a call.
  const std::string lower = to_lower(before.substr(before.size() - std::min<std::size_t>(before.size(), 8)));
  return text[open] == '(' &&
         (lower.ends_with("tensor") || lower.ends_with("array") || lower.ends_with("matrix"));
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec == std::errc::invalid_argument) {
    const std::string word = to_lower(text.substr(0, 16));
    for (const std::string_view missing :
         {"na", "n/a", "#n/a", "<na>", "null", "none", "#num!", "#div/0!", "np.nan"}) {
      if (word == missing) return NAN;
    }
    return {};
  }
  if (result.ptr == end || (result.ptr + 1 == end && (*result.ptr == 'f' || *result.ptr == 'F')))
    return value;
  return {};
}

void NumberList::add(double value, std::string_view text) {
  integers_ = integers_ && std::abs(value) < 0x1p53 && (value != 0 || !std::signbit(value)) &&
              text.find_first_not_of("+-0123456789") == std::string_view::npos;
  values_.push_back(value);
}

Tensor NumberList::take(std::string name, std::vector<std::int64_t> shape) {
  if (values_.empty()) fail("the text holds no numbers");
  if (integers_) {
    for (double& value : values_) value = std::bit_cast<double>(static_cast<std::int64_t>(value));
  }
  return make_tensor(std::move(name), integers_ ? DType::i64 : DType::f64, std::move(shape),
                     std::move(values_));
}

bool is_text(std::string_view file) {
  const auto is_control = [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); };
  return is_utf16(file) || (!file.empty() && std::ranges::none_of(file.substr(0, 4096), is_control));
}

Tensor read_text(std::string_view text, std::string name) {
  if (text.size() > kMaxTextBytes)
    fail("text may take up to {}; save more as .npy", format_bytes(kMaxTextBytes));
  std::string plain = is_utf16(text) ? narrowed(text) : std::string(text);
  normalize(plain);
  return is_printed(plain) ? read_printed(plain, std::move(name)) : read_table(plain, std::move(name));
}

}  // namespace lanescope
