#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "core/io/tensor.hpp"

namespace lanescope {

/// An open file, closed at the end of its scope.
struct Descriptor {
  int number;
  ~Descriptor();
};

/// `madvise` on the pages that hold these bytes. It is a hint, so failing is not an error.
void advise(std::span<const std::byte> bytes, int advice);

/// A whole file, read-only. Pages are read as they are touched. A page that has gone, because the file was
/// cut short or its disk failed, reads as zeros instead of raising SIGBUS, so check `is_current` after use.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
 public:
  explicit MappedFile(const std::filesystem::path& name);
  /// For a file that has no name.
  explicit MappedFile(const Descriptor& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::filesystem::path& path() const { return path_; }
  Bytes bytes() const { return {data_, shared_from_this()}; }
  /// Whether the path still names this file as it was, and every read of it has worked.
  bool is_current() const;

  struct Guard;

 private:
  std::filesystem::path path_;
  struct stat status_{};
  std::span<const std::byte> data_;
  Guard* guard_ = nullptr;
};

}  // namespace lanescope
