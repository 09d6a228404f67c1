#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace lanescope {

/// A range of bytes in UTF-8 text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool operator==(const Span&) const = default;
};

/// Bad input, or work that cannot be done. The message is written for the user.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::optional<Span> where = {})
      : std::runtime_error(message), span(where) {}

  /// For text, the part that caused the error.
  std::optional<Span> span;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_at(Span span, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), span);
}

}  // namespace lanescope
