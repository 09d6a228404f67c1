#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace lanescope {

/// The path that stands for standard input or standard output.
inline constexpr std::string_view kStandardStream = "-";

/// Where the bytes written to an output path go.
struct OutputTarget {
  enum class Kind : std::uint8_t {
    file,        ///< A regular file, new or existing, which is replaced when complete.
    descriptor,  ///< An open descriptor, such as redirected standard output, written at its position.
    stream,      ///< A pipe, a socket or a device, written in place.
  };

  Kind kind = Kind::file;
  /// After symbolic links, including a dangling one.
  std::filesystem::path path;
  int descriptor = -1;
};

/// Fails if `path` is a directory or a write-protected file.
OutputTarget resolve_output(const std::filesystem::path& path);

/// Throws "cannot write PATH: " and the text of the `errno` value `error_number`.
[[noreturn]] void throw_write_error(const std::filesystem::path& path, int error_number);

struct OutputPath {
  /// Names it in errors, such as "--csv".
  std::string label;
  /// Empty if it is not written.
  std::filesystem::path path;
};

/// Fails, without changing any file, if an output cannot be written, or is the same file as an input or as
/// another output. Links do not hide a file. Call it before long work.
void check_outputs(std::span<const OutputPath> outputs, std::span<const std::filesystem::path> inputs);

}  // namespace lanescope
