#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Each function gives the cubins of one kind of input, as files in the cache. None runs the input.

namespace lanescope::sass {

struct CompileOptions {
  /// Such as "sm_90". If it is empty: sm_90 for source, the `.target` of PTX, and for a program sm_90 or else
  /// its newest.
  std::string architecture;
  /// Flags for nvcc, separated as in a shell. Relative paths in them start at the source's directory.
  std::string flags;

  bool operator==(const CompileOptions&) const = default;
};

std::filesystem::path compile_cuda(const std::filesystem::path& source, const CompileOptions& options);
std::filesystem::path assemble_ptx(const std::filesystem::path& path, std::string_view ptx,
                                   const CompileOptions& options);
/// @param path an executable, a library, an object file or a fatbin
std::vector<std::filesystem::path> extract_cubins(const std::filesystem::path& path,
                                                  const CompileOptions& options);

}  // namespace lanescope::sass
