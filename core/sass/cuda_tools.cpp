#include "core/sass/cuda_tools.hpp"

#include <glob.h>

#include "core/base/text.hpp"

namespace lanescope::sass {
namespace {

namespace fs = std::filesystem;

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::vector<fs::path> list_tool_directories() {
  std::vector<fs::path> directories;
  const std::string path = get_environment_variable("PATH");
  // A relative entry would run a program from whichever directory holds the user's input.
  for (const std::string_view directory : split_text(path, ":")) {
    if (directory.starts_with('/')) directories.emplace_back(directory);
  }
  std::error_code ignored;
  directories.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path());
  return directories;
}

std::optional<fs::path> find_below(const fs::path& root, std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char c : root.string())
    escaped += std::string_view("*?[]{}\\").contains(c) ? std::string{'\\', c} : std::string{c};
  glob_t matches{};
  std::optional<fs::path> found;
  if (glob(fmt::format("{}/{}/{}", escaped, pattern, name).c_str(), GLOB_BRACE, nullptr, &matches) == 0)
    found = matches.gl_pathv[matches.gl_pathc - 1];
  globfree(&matches);
  return found;
}

}  // namespace

std::optional<fs::path> find_cuda_file(std::string_view name) {
  std::vector<fs::path> prefixes;
  std::error_code ignored;
  for (const fs::path& directory : list_tool_directories()) {
    if (fs::is_regular_file(directory / name, ignored)) return directory / name;
    prefixes.push_back(directory.parent_path());
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"})
    prefixes.emplace_back(get_environment_variable(variable));
  prefixes.emplace_back("/usr/local/cuda");
  prefixes.emplace_back(get_environment_variable("HOME") + "/.local");
  for (const std::string_view pattern :
       {"{bin,lib64,lib,extras/CUPTI/lib64}", "lib/python3*/{site,dist}-packages/nvidia/*/{bin,lib}",
        "lib/python3*/{site,dist}-packages/triton/backends/nvidia/bin"}) {
    for (const fs::path& prefix : prefixes) {
      if (!prefix.is_absolute()) continue;
      if (auto found = find_below(prefix, pattern, name)) return found;
    }
  }
  return {};
}

fs::path get_cuda_tool(std::string_view name) {
  if (auto found = find_cuda_file(name)) return *found;
  fail(
      "{} is not on the PATH, in CUDA_HOME or in Python's packages; install the CUDA Toolkit, or run "
      "`pip install nvidia-cuda-{}`",
      name, name == "ptxas" ? "nvcc" : name);
}

fs::path make_cache_path(std::string_view key, std::string_view suffix) {
  fs::path directory = get_environment_variable("XDG_CACHE_HOME");
  if (!directory.is_absolute()) directory = fs::absolute(get_environment_variable("HOME") + "/.cache");
  directory /= "lanescope/kernels";
  std::error_code error;
  if (fs::create_directories(directory, error)) fs::permissions(directory, fs::perms::owner_all, error);
  if (error) fail("cannot create {}: {}; set XDG_CACHE_HOME", directory.string(), error.message());
  return directory / fmt::format("{:016x}-{:x}{}", std::hash<std::string_view>()(key), key.size(), suffix);
}

std::string make_file_stamp(const fs::path& path) {
  std::error_code ignored;
  return fmt::format("{} {} {}", fs::file_size(path, ignored),
                     fs::last_write_time(path, ignored).time_since_epoch().count(), path.string());
}

}  // namespace lanescope::sass
