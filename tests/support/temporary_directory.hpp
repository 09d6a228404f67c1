#pragma once

#include <filesystem>
#include <fstream>

#include "core/io/output_file.hpp"

namespace lanescope::testing {

/// A temporary directory that the destructor removes.
class TemporaryDirectory {
 public:
  TemporaryDirectory() : directory_((std::filesystem::temp_directory_path() / "lanescope-XXXXXX").string()) {
    if (!mkdtemp(directory_.data())) throw std::runtime_error("cannot make " + directory_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(directory_); }

  std::string path(const std::string& name) const { return directory_ + "/" + name; }

  std::string write(const std::string& name, std::string_view contents) const {
    write_file(path(name), contents);
    return path(name);
  }

  template <class T>
  std::string write_npy(const std::string& name, DType type, const std::vector<std::int64_t>& shape,
                        const std::vector<T>& values) const {
    return write(name, npy_header(type, shape)
                           .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
  }

  std::string read(const std::string& name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string directory_;
};

}  // namespace lanescope::testing
