#include "core/io/output_target.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <map>
#include <system_error>

#include "core/base/error.hpp"
#include "core/io/output_file.hpp"

namespace lanescope {
namespace {

namespace fs = std::filesystem;

/// A device and an inode. A file that does not exist yet has those of its directory, and its name.
using FileIdentity = std::tuple<dev_t, ino_t, std::string>;

/// Empty for a terminal or /dev/null, which any number of outputs may share.
std::optional<FileIdentity> get_identity(const fs::path& path, int descriptor = -1) {
  struct stat status{};
  if ((descriptor >= 0 ? ::fstat(descriptor, &status) : ::stat(path.c_str(), &status)) == 0) {
    if (S_ISCHR(status.st_mode)) return {};
    return FileIdentity(status.st_dev, status.st_ino, "");
  }
  if (descriptor >= 0 || ::stat((path.parent_path() / ".").c_str(), &status) != 0) return {};
  return FileIdentity(status.st_dev, status.st_ino, path.filename());
}

/// N for /proc/self/fd/N, which /dev/stdout and /dev/fd/N lead to; otherwise -1.
int get_descriptor_number(const fs::path& path) {
  std::error_code ignored;
  int number = -1;
  const std::string name = path.filename();
  if (!fs::equivalent(path.parent_path() / ".", "/proc/self/fd", ignored)) return -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

OutputTarget make_descriptor_target(const fs::path& path, int descriptor) {
  const int flags = ::fcntl(descriptor, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) throw_write_error(path, EBADF);
  return {OutputTarget::Kind::descriptor, path, descriptor};
}

}  // namespace

void throw_write_error(const fs::path& path, int error_number) {
  fail("cannot write {}: {}", path.string(), std::generic_category().message(error_number));
}

OutputTarget resolve_output(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  if (path == kStandardStream) return make_descriptor_target(path, STDOUT_FILENO);
  fs::path target = path;
  std::error_code ignored;
  for (int link_count = 0; link_count < kMaxLinks && fs::is_symlink(target, ignored); ++link_count) {
    if (const int number = get_descriptor_number(target); number >= 0)
      return make_descriptor_target(path, number);
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  struct stat status{};
  if (::stat(target.c_str(), &status) != 0) {
    if (errno != ENOENT || !target.has_filename()) throw_write_error(path, errno);
    return {OutputTarget::Kind::file, target};
  }
  if (S_ISDIR(status.st_mode)) throw_write_error(path, EISDIR);
  // access() lets root write to any file, so the permission bits are checked too.
  if ((status.st_mode & 0222) == 0 || (::access(target.c_str(), W_OK) != 0 && errno == EACCES))
    fail("cannot write {}: it is write-protected (mode {:04o})", path.string(), status.st_mode & 07777);
  if (!S_ISREG(status.st_mode)) return {OutputTarget::Kind::stream, target};
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    if (get_identity({}, descriptor) == get_identity(target)) return make_descriptor_target(path, descriptor);
  }
  return {OutputTarget::Kind::file, target};
}

void check_outputs(std::span<const OutputPath> outputs, std::span<const fs::path> inputs) {
  std::map<FileIdentity, std::string> uses;
  for (const fs::path& input : inputs) {
    const bool is_stream = input == kStandardStream;
    std::error_code ignored;
    // A socket may be both standard input and standard output.
    if (input.empty() || (is_stream && !fs::is_regular_file("/proc/self/fd/0", ignored))) continue;
    if (const auto identity = get_identity(input, is_stream ? STDIN_FILENO : -1))
      uses.emplace(*identity, is_stream ? "standard input" : "the input " + input.string());
  }
  for (const auto& [label, path] : outputs) {
    if (path.empty()) continue;
    const OutputTarget target = resolve_output(path);
    if (const auto identity = get_identity(target.path, target.descriptor)) {
      const std::string description = path == kStandardStream ? label : label + " " + path.string();
      const auto [use, is_new] = uses.emplace(*identity, description);
      if (!is_new) fail("{} is the same file as {}; choose another output", description, use->second);
    }
    // Only an attempt shows whether the directory accepts a new file.
    if (target.kind == OutputTarget::Kind::file) const OutputFile attempt(path);
  }
}

}  // namespace lanescope
