#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

// NVIDIA's tools may not be redistributed, so the user's own are found and their output is cached.

namespace lanescope::sass {

/// A file of the CUDA Toolkit: on the PATH, beside this program, in a toolkit, or in Python's packages.
std::optional<std::filesystem::path> find_cuda_file(std::string_view name);
/// The same, but it fails and says how to install the tool.
std::filesystem::path get_cuda_tool(std::string_view name);

/// A path in the cache directory that only this key gives. The directory exists.
std::filesystem::path make_cache_path(std::string_view key, std::string_view suffix);
/// Text that changes when the file does: its path, size and modification time.
std::string make_file_stamp(const std::filesystem::path& path);

}  // namespace lanescope::sass
