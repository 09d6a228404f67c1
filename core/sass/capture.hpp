#pragma once

#include "core/sass/launch.hpp"

// A capture is a directory that holds `launches.jsonl` and the cubins that it names. gpu/capture writes it.

namespace lanescope::sass {

constexpr int kCaptureVersion = 1;
constexpr std::string_view kCaptureIndexName = "launches.jsonl";

struct CapturedLaunch {
  /// Mangled.
  std::string kernel_name;
  /// The launches of a kernel of this name that came before it in its process.
  std::int64_t occurrence = 0;
  /// File names. There are several if the recorder could not tell which one was launched.
  std::vector<std::string> cubin_names;
  LaunchRequest request;
};

/// Errors name the line.
std::vector<CapturedLaunch> parse_capture(std::string_view text);

struct CaptureResult {
  std::vector<CapturedLaunch> launches;
  int exit_status = 0;
};

/// Runs the program with the recorder injected.
/// @param kernel_pattern a POSIX extended regular expression, searched for in mangled and demangled names
/// @param output the descriptor for the program's standard output
CaptureResult capture_program(const std::vector<std::string>& command,
                              const std::filesystem::path& output_directory,
                              const std::string& kernel_pattern, int output);

}  // namespace lanescope::sass
