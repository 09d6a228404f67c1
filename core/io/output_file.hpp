#pragma once

#include <cstdio>
#include <filesystem>

#include "core/io/output_target.hpp"
#include "core/io/tensor.hpp"

namespace lanescope {

/// A file that appears complete or not at all: an error, a full disk or a signal leaves the old one
/// unchanged. Descriptors, pipes and devices are written in place; see `resolve_output`.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  class TemporaryName;

  int open_temporary();

  std::filesystem::path path_;
  OutputTarget target_;
  /// Null while the file has no name, which with O_TMPFILE is until `commit`.
  std::unique_ptr<TemporaryName> temporary_name_;
  std::FILE* file_ = nullptr;
  bool replaces_ = false;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

/// Makes SIGINT, SIGTERM and SIGHUP remove the named temporary files before they end the process. Such files
/// exist where the file system lacks O_TMPFILE, as NFS does. A signal that is ignored stays ignored.
void remove_temporaries_on_signal();

/// The bytes that precede the data in a C-order .npy file.
std::string npy_header(DType type, std::span<const std::int64_t> shape);

}  // namespace lanescope
