#pragma once

#include "core/study/workspace.hpp"

// The saved form of a Workspace, which docs/workspaces.md describes.

namespace lanescope {

/// The newest version that can be read. A workspace is written in the lowest version that holds it.
constexpr int kWorkspaceVersion = 4;
constexpr std::string_view kWorkspaceSuffix = ".lanescope";
constexpr std::size_t kMaxWorkspaceBytes = std::size_t{512} << 20;

/// @param directory what the paths in the text are relative to; absolute
std::string serialize_workspace(const Workspace& workspace, const std::filesystem::path& directory);
/// Fails on a newer version, and on a value that no view could show, naming its key.
Workspace parse_workspace(std::string_view text, const std::filesystem::path& base_directory);

Workspace load_workspace(const std::filesystem::path& path);
/// Writes the file whole or not at all, and never over a workspace of a newer version or one of its own
/// inputs.
/// @param original the file whose unknown keys are kept; by default `path`
void save_workspace(const Workspace& workspace, const std::filesystem::path& path,
                    const std::filesystem::path& original = {});

}  // namespace lanescope
