#pragma once

#include "core/io/mapped_file.hpp"
#include "core/io/tensor_file.hpp"

// The readers behind `open_tensors`, one to a file, and what they share.

namespace lanescope {

/// Bytes whose size is known before they are loaded.
struct Blob {
  std::int64_t size = 0;
  std::function<Bytes()> load;
  bool compressed = false;
};

Blob make_blob(Bytes bytes);
/// The bytes from `offset` on; none if that is past the end.
Blob blob_from(const Blob& blob, std::int64_t offset);
Tensor make_tensor(std::string name, DType type, std::vector<std::int64_t> shape, const Blob& blob);
Tensor unreadable_tensor(std::string name, std::string error_message);

inline std::string_view as_string_view(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data.data()), bytes.data.size()};
}

/// The bytes from `offset` on. @pre offset <= size
inline Bytes bytes_from(const Bytes& bytes, std::size_t offset) {
  return {bytes.data.subspan(offset), bytes.owner};
}

/// The unsigned little-endian number that these bytes spell.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

/// Fails on a negative extent and on overflow.
std::int64_t element_count(std::span<const std::int64_t> shape);
std::int64_t stored_bytes(DType type, std::int64_t count);

bool is_npy(std::string_view file);
/// @param head the start of the file, up to the end of the header at least
Tensor read_npy(std::string_view head, const Blob& file, std::string name, const OpenOptions& options);

bool is_safetensors(std::string_view file);
std::vector<Tensor> read_safetensors(const Bytes& file);

bool is_gguf(std::string_view file);
/// One file, even if it is a part of a split model. @param metadata_out is set even if there is no tensor
std::vector<Tensor> read_gguf(const Bytes& file, std::shared_ptr<const Metadata>* metadata_out = nullptr);
/// Every part of the split model that `file` belongs to. A part that does not open is listed with the cause.
std::vector<Tensor> read_gguf_parts(const std::shared_ptr<const MappedFile>& file);

/// A JSON object, a list of objects, or one object on each line.
bool is_json_document(std::string_view file);
std::vector<Tensor> read_json_arrays(std::string_view file);

bool is_zip(std::string_view file);
bool is_text(std::string_view file);

/// The tensors of one file of any format. @param name for a format that does not name its tensor
std::vector<Tensor> read_file(const Bytes& file, const std::string& name, const OpenOptions& options);
/// The same, with the file as each tensor's origin.
std::vector<Tensor> read_file(const std::shared_ptr<const MappedFile>& file, const OpenOptions& options);

/// A sharded checkpoint's `*.index.json`. The tensors of a shard that does not open are listed with the
/// cause.
bool is_index(std::string_view file);
std::vector<Tensor> read_index(std::string_view file, const std::filesystem::path& directory,
                               const OpenOptions& options);
std::vector<Tensor> read_directory(const std::filesystem::path& directory, const OpenOptions& options);

/// @pre options.type is set
Tensor read_raw(const Bytes& file, std::string name, const OpenOptions& options);

}  // namespace lanescope
