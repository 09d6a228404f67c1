#pragma once

#include <filesystem>
#include <optional>

#include "core/io/tensor.hpp"

namespace lanescope {

/// What the user says of a file that does not say it itself.
struct OpenOptions {
  /// The type of a raw file, or of an .npy whose descr is `<V1`.
  std::optional<DType> type;
  /// The shape of a raw file; empty for one dimension.
  std::vector<std::int64_t> shape;
  /// The bytes to skip in a raw file.
  std::int64_t offset = 0;

  bool operator==(const OpenOptions&) const = default;
};

constexpr std::size_t kMaxTextBytes = std::size_t{64} << 20;

/// CSV, other tables and printed arrays. Errors name the line.
Tensor read_text(std::string_view text, std::string name);

/// Whether the file is text other than numbers, such as a log or source code.
bool is_prose_file(const std::filesystem::path& path);

/// The tensors of a file, a sharded index or a directory, in the files' order. One that cannot be read is
/// listed with its `error_message`. Every error names the file.
std::vector<Tensor> open_tensors(const std::filesystem::path& path, const OpenOptions& options = {});

/// `path` and every file that `open_tensors` reads through it: the shards of an index, the parts of a split
/// GGUF file or the files of a directory, and their `kConfigFileNames`. It reads no tensor header, and a path
/// that does not open gives itself alone.
std::vector<std::filesystem::path> list_source_files(const std::filesystem::path& path);

/// The files beside a checkpoint that say how it is quantized.
inline constexpr std::string_view kConfigFileNames[] = {"config.json", "quantize_config.json",
                                                        "quant_config.json", "hf_quant_config.json"};

/// The value of a key, if it is an integer.
std::optional<std::int64_t> find_metadata_integer(const Metadata& metadata, std::string_view key);

/// The tensor of this name; for "" the only one, or else an error that lists some names.
const Tensor& find_tensor(const std::vector<Tensor>& tensors, std::string_view name);

}  // namespace lanescope
