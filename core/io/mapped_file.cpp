#include "core/io/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>

#include "core/base/error.hpp"

namespace lanescope {

/// A mapping's addresses, in a list that a signal handler can walk. Guards are reused and never freed.
struct MappedFile::Guard {
  std::atomic<std::byte*> begin = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> damaged = false;
  Guard* next = nullptr;
  Guard* next_unused = nullptr;
};

namespace {

using Guard = MappedFile::Guard;

std::atomic<Guard*> all_guards = nullptr;
Guard* unused_guards = nullptr;
std::mutex guards_mutex;
struct sigaction earlier_handler{};

void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  for (Guard* guard = all_guards; guard != nullptr; guard = guard->next) {
    std::byte* begin = guard->begin;
    const std::size_t size = guard->size;
    if (begin == nullptr || info->si_addr < begin || info->si_addr >= begin + size) continue;
    guard->damaged = true;
    if (::mmap(begin, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == begin) return;
  }
  // It is not a mapping's. A fault recurs on return, and a signal that was sent is sent again.
  ::sigaction(number, &earlier_handler, nullptr);
  if (info->si_code <= 0) std::raise(number);
}

Guard* take_guard() {
  const std::scoped_lock lock(guards_mutex);
  if (unused_guards != nullptr) return std::exchange(unused_guards, unused_guards->next_unused);
  if (all_guards == nullptr) {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, &earlier_handler);
  }
  return all_guards = new Guard{.next = all_guards};
}

[[noreturn]] void fail_with_errno() { fail("{}", std::generic_category().message(errno)); }

auto identity(const struct stat& status) {
  return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec);
}

}  // namespace

void advise(std::span<const std::byte> bytes, int advice) {
  if (bytes.empty()) return;
  const std::size_t slack = reinterpret_cast<std::uintptr_t>(bytes.data()) % ::getpagesize();
  ::madvise(const_cast<std::byte*>(bytes.data()) - slack, bytes.size() + slack, advice);
}

Descriptor::~Descriptor() {
  if (number >= 0) ::close(number);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
MappedFile::MappedFile(const std::filesystem::path& name)
    : MappedFile(Descriptor{::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)}) {
  path_ = std::filesystem::absolute(name);
}

MappedFile::MappedFile(const Descriptor& file) {
  if (file.number < 0 || ::fstat(file.number, &status_) != 0) fail_with_errno();
  if (S_ISDIR(status_.st_mode)) fail("it is a directory");
  if (!S_ISREG(status_.st_mode)) fail("it is not a regular file");
  const auto size = static_cast<std::size_t>(status_.st_size);
  if (size == 0) return;
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED) fail_with_errno();
  data_ = {static_cast<const std::byte*>(start), size};
  guard_ = take_guard();
  guard_->damaged = false;
  guard_->size = size;
  guard_->begin = static_cast<std::byte*>(start);
}

MappedFile::~MappedFile() {
  if (guard_ == nullptr) return;
  ::munmap(guard_->begin.exchange(nullptr), data_.size());
  const std::scoped_lock lock(guards_mutex);
  guard_->next_unused = std::exchange(unused_guards, guard_);
}

bool MappedFile::is_current() const {
  struct stat now{};
  return (guard_ == nullptr || !guard_->damaged) && ::stat(path_.c_str(), &now) == 0 &&
         identity(now) == identity(status_);
}

}  // namespace lanescope
