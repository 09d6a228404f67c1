#include "core/io/tensor_file.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/io/zip_archive.hpp"

namespace lanescope {
namespace {

/// Formats that can be told by their first bytes, so that the refusal names them.
constexpr Named<std::string_view> kUnsupported[] = {
    {"an HDF5 file", "\x89HDF"},
    {"a bare pickle, such as the legacy format of PyTorch before 1.6", "\x80\x02"},
    {"a bare pickle of protocol 3", "\x80\x03"},
    {"a bare pickle of protocol 4", "\x80\x04\x95"},
    {"a bare pickle of protocol 5", "\x80\x05\x95"},
    {"a Git LFS pointer, whose data was not downloaded", "version https://git-lfs"},
};

/// Adds "#2", "#3" and so on to repeated names, as those of {"a.b": x, "a": {"b": y}}, so each can be chosen.
std::vector<Tensor> make_names_unique(std::vector<Tensor> tensors) {
  std::unordered_map<std::string, int> use_counts;
  for (const Tensor& tensor : tensors) use_counts.emplace(tensor.name, 0);
  for (Tensor& tensor : tensors) {
    int& use_count = use_counts[tensor.name];
    if (++use_count == 1) continue;
    while (use_counts.contains(fmt::format("{}#{}", tensor.name, use_count))) ++use_count;
    tensor.name += fmt::format("#{}", use_count);
  }
  return tensors;
}

}  // namespace

std::vector<Tensor> read_file(const Bytes& file, const std::string& name, const OpenOptions& options) {
  const std::string_view text = as_string_view(file);
  if (is_npy(text)) return {read_npy(text, make_blob(file), name, options)};
  if (is_gguf(text)) return make_names_unique(read_gguf(file));
  if (is_safetensors(text)) return read_safetensors(file);
  if (is_zip(text)) {
    const std::vector<ZipEntry> entries = read_zip(file);
    std::optional<std::vector<Tensor>> tensors = read_torch(entries, name);
    return make_names_unique(tensors ? std::move(*tensors) : read_npz(entries, options));
  }
  if (options.type) return {read_raw(file, name, options)};
  if (is_json_document(text)) return make_names_unique(read_json_arrays(text));
  std::string_view kind = text.empty() ? "empty" : "";
  for (const auto& [description, magic] : kUnsupported) {
    if (text.starts_with(magic)) kind = description;
  }
  if (kind.empty() && is_text(text)) return {read_text(text, name)};
  fail(
      "it is {}; the formats supported are safetensors, GGUF, .npy, .npz, PyTorch's ZIP files, JSON, CSV and "
      "other text, "
      "and raw values of a type that you give",
      kind.empty() ? "in no known format" : kind);
}

std::vector<Tensor> read_file(const std::shared_ptr<const MappedFile>& file, const OpenOptions& options) {
  std::vector<Tensor> tensors = read_file(file->bytes(), file->path().stem().string(), options);
  for (Tensor& tensor : tensors) tensor.origins = {file};
  return tensors;
}

std::vector<Tensor> open_tensors(const std::filesystem::path& path, const OpenOptions& options) {
  try {
    if (std::error_code ignored; is_directory(path, ignored)) return read_directory(path, options);
    const auto file = std::make_shared<MappedFile>(path);
    const std::string_view text = as_string_view(file->bytes());
    if (is_gguf(text)) return make_names_unique(read_gguf_parts(file));
    return is_index(text) ? read_index(text, path.parent_path(), options) : read_file(file, options);
  } catch (const Error& error) {
    fail("cannot open {}: {}", path.string(), error.what());
  }
}

bool is_prose_file(const std::filesystem::path& path) {
  constexpr std::size_t kSampleBytes = 1 << 20;
  Bytes file;
  try {
    file = std::make_shared<MappedFile>(path)->bytes();
    const std::string_view text = as_string_view(file);
    if (!is_text(text) || is_json_document(text)) return false;
    // A long file is decided by its first lines. A printed array cannot be cut, but has next to no letters.
    const std::string_view head = text.substr(0, kSampleBytes);
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 && c != 'e'; };
    if (text.size() > head.size() && std::ranges::count_if(head, is_letter) < std::ssize(head) / 50)
      return false;
    read_text(text.size() > head.size() ? head.substr(0, head.rfind('\n')) : text, {});
    return false;
  } catch (const Error&) {
    return !file.data.empty();
  }
}

std::optional<std::int64_t> find_metadata_integer(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::nullopt : parse_integer(found->second);
}

const Tensor& find_tensor(const std::vector<Tensor>& tensors, std::string_view name) {
  constexpr std::size_t kListed = 8;
  if (tensors.empty()) fail("the file holds no tensors");
  if (name.empty() && tensors.size() == 1) return tensors.front();
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  if (found != tensors.end()) return *found;

  std::vector<std::string> names = get_names(tensors);
  std::ranges::stable_partition(names, [&](const auto& other) { return other.contains(name); });
  if (names.size() > kListed) {
    names.resize(kListed);
    names.push_back(fmt::format("and {} more", tensors.size() - kListed));
  }
  if (name.empty()) fail("the file holds {} tensors; name one of {}", tensors.size(), fmt::join(names, ", "));
  fail("there is no tensor '{}'; the file holds {}", name, fmt::join(names, ", "));
}

}  // namespace lanescope
