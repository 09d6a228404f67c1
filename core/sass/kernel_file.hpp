#pragma once

#include "core/sass/compiler.hpp"
#include "core/sass/launch.hpp"

namespace lanescope::sass {

/// A kernel of a file, or a launch of a capture.
struct KernelEntry {
  /// Mangled.
  std::string name;
  /// The cubins that may hold its code.
  std::vector<std::filesystem::path> cubin_paths;
  /// What the file says of its launch.
  LaunchRequest request;
  /// Set for a captured launch; see `CapturedLaunch`.
  std::optional<std::int64_t> occurrence;
};

/// The kernels of CUDA source, PTX, a cubin, a program or library, a Triton cache entry or a capture.
std::vector<KernelEntry> open_kernels(const std::filesystem::path& path, const CompileOptions& options);

/// The indices of the entries with this name: mangled, demangled or short; or else of those whose names
/// contain it. Fails if there is none. "" gives all.
std::vector<std::size_t> find_kernels(const std::vector<KernelEntry>& entries, std::string_view name);

/// Fails if the entry's cubins hold different code for it.
std::shared_ptr<const Cubin> open_cubin(const KernelEntry& entry);

/// Whether the path is plainly one for `open_kernels`, and not text to read a layout from.
bool is_compiled_kernel_path(const std::filesystem::path& path);

}  // namespace lanescope::sass
