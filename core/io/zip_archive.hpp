#pragma once

#include "core/io/formats.hpp"

namespace lanescope {

struct ZipEntry {
  std::string name;
  /// A stored entry is part of the file's mapping. A compressed one is inflated when it is loaded.
  Blob contents;
  /// Up to this many of its first bytes, without inflating the rest.
  std::function<std::string(std::size_t)> head;
};

/// The files of a ZIP archive, in its order.
std::vector<ZipEntry> read_zip(const Bytes& file);

std::vector<Tensor> read_npz(const std::vector<ZipEntry>& entries, const OpenOptions& options);
/// Nothing if the archive is not PyTorch's. @param name for a file that holds one bare tensor
std::optional<std::vector<Tensor>> read_torch(const std::vector<ZipEntry>& entries, const std::string& name);

}  // namespace lanescope
