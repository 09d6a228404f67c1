#include "core/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <random>

#include "core/base/error.hpp"

namespace lanescope {
namespace {

namespace fs = std::filesystem;

/// The paths that the signal handler removes.
std::array<std::atomic<const char*>, 64> temporary_paths;

void remove_temporaries_and_raise(int signal_number) {
  for (const auto& slot : temporary_paths) {
    if (const char* path = slot) ::unlink(path);
  }
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

}  // namespace

/// A unique path in a directory. Its file is removed by the destructor, or by a signal.
class OutputFile::TemporaryName {
 public:
  explicit TemporaryName(const fs::path& directory)
      : path(directory / fmt::format(".lanescope-{}-{:x}.tmp", ::getpid(), std::random_device()())) {
    for (auto& slot : temporary_paths) {
      if (const char* expected = nullptr; slot.compare_exchange_strong(expected, path.c_str())) break;
    }
  }

  ~TemporaryName() {
    ::unlink(path.c_str());
    for (auto& slot : temporary_paths) {
      if (const char* expected = path.c_str(); slot.compare_exchange_strong(expected, nullptr)) break;
    }
  }

  const fs::path path;
};

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(resolve_output(path_)) {
  int descriptor = -1;
  if (target_.kind == OutputTarget::Kind::descriptor) {
    std::fflush(nullptr);
    descriptor = ::fcntl(target_.descriptor, F_DUPFD_CLOEXEC, 0);
  } else if (target_.kind == OutputTarget::Kind::stream) {
    descriptor = ::open(target_.path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    descriptor = open_temporary();
  }
  file_ = descriptor < 0 ? nullptr : ::fdopen(descriptor, "wb");
  if (file_ == nullptr) throw_write_error(path_, errno);
}

int OutputFile::open_temporary() {
  const fs::path directory = target_.path.parent_path() / ".";
  // A file without a name disappears with the process, even after SIGKILL. `commit` links it through /proc.
  int descriptor = ::access("/proc/self/fd", X_OK) == 0
                       ? ::open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                       : -1;
  if (descriptor < 0) {
    temporary_name_ = std::make_unique<TemporaryName>(directory);
    descriptor = ::open(temporary_name_->path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (struct stat old{}; descriptor >= 0 && ::stat(target_.path.c_str(), &old) == 0) {
    replaces_ = true;
    // Only root can keep another user's ownership.
    std::ignore = ::fchown(descriptor, old.st_uid, old.st_gid);
    ::fchmod(descriptor, old.st_mode & 0777);
  }
  return descriptor;
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size())
    throw_write_error(path_, errno);
}

void OutputFile::commit() {
  const auto check = [&](int status) {
    if (status != 0) throw_write_error(path_, errno);
  };
  check(std::fflush(file_));
  // Without this, a power cut could leave the new name on data that never reached the disk.
  if (replaces_) check(::fsync(::fileno(file_)));
  if (target_.kind == OutputTarget::Kind::file && !temporary_name_) {
    temporary_name_ = std::make_unique<TemporaryName>(target_.path.parent_path());
    check(::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", ::fileno(file_)).c_str(), AT_FDCWD,
                   temporary_name_->path.c_str(), AT_SYMLINK_FOLLOW));
  }
  check(std::fclose(std::exchange(file_, nullptr)));
  if (temporary_name_) check(std::rename(temporary_name_->path.c_str(), target_.path.c_str()));
  temporary_name_.reset();
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(std::as_bytes(std::span(contents)));
  file.commit();
}

void remove_temporaries_on_signal() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal_number, remove_temporaries_and_raise) == SIG_IGN)
      std::signal(signal_number, SIG_IGN);
  }
}

}  // namespace lanescope
