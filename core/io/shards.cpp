#include <map>
#include <set>

#include "core/base/containers.hpp"
#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

namespace fs = std::filesystem;

/// A directory's files of the first of these kinds that it has, as a model often comes in several formats.
const std::vector<std::vector<std::string_view>> kPreferred = {
    {".safetensors.index.json"},
    {".safetensors"},
    {".gguf"},
    {".index.json"},
    {".pt", ".pth", ".bin", ".ckpt", ".npz", ".npy"},
    {".csv", ".tsv"},
    {".json", ".jsonl"}};

/// Joins files' tensors. A name that several files use gets its file's name first.
std::vector<Tensor> joined(std::vector<std::pair<fs::path, std::vector<Tensor>>> files) {
  if (files.size() == 1) return std::move(files.front().second);
  std::map<std::string, int> uses;
  for (const auto& file : files) {
    for (const Tensor& tensor : file.second) ++uses[tensor.name];
  }
  std::vector<Tensor> all;
  for (auto& [path, tensors] : files) {
    const bool clashes =
        std::ranges::any_of(tensors, [&](const Tensor& tensor) { return uses[tensor.name] > 1; });
    for (Tensor& tensor : tensors) {
      if (clashes) tensor.name = path.filename().string() + "/" + tensor.name;
      all.push_back(std::move(tensor));
    }
  }
  return all;
}

/// The tensor names of each shard, by its path relative to the index.
std::map<fs::path, std::set<std::string>> list_shards(const nlohmann::json& index) {
  if (!index.contains("weight_map") || !index["weight_map"].is_object())
    fail("the index is not valid JSON with a 'weight_map'");
  std::map<fs::path, std::set<std::string>> shards;
  for (const auto& item : index["weight_map"].items()) {
    const fs::path shard =
        item.value().is_string() ? fs::path(item.value().get<std::string>()).lexically_normal() : "";
    if (shard.empty() || shard.is_absolute() || *shard.begin() == "..")
      fail("the index puts '{}' in something other than a file in its directory", item.key());
    shards[shard].insert(item.key());
  }
  return shards;
}

/// The paths of all parts if this one is named as "model-00002-of-00003.gguf"; otherwise none.
std::vector<fs::path> list_gguf_parts(const fs::path& path) {
  constexpr std::size_t kSuffixLength = std::string_view("-00002-of-00003.gguf").size();
  const std::string name = path.filename().string();
  if (name.size() < kSuffixLength) return {};
  const std::size_t at = name.size() - kSuffixLength;
  const auto get_name = [&](std::int64_t number, std::int64_t count) {
    return fmt::format("{}-{:05}-of-{:05}.gguf", name.substr(0, at), number, count);
  };
  const std::int64_t count = parse_integer(name.substr(at + 10, 5)).value_or(0);
  if (name != get_name(parse_integer(name.substr(at + 1, 5)).value_or(0), count)) return {};
  std::vector<fs::path> parts;
  for (std::int64_t number = 1; number <= count; ++number)
    parts.push_back(path.parent_path() / get_name(number, count));
  return parts;
}

/// The files of the most preferred kind that the directory has. One part stands for a split GGUF model.
std::vector<fs::path> list_preferred_files(const fs::path& directory) {
  std::set<fs::path> paths;
  std::error_code code;
  for (fs::directory_iterator entry(directory, code); entry != fs::directory_iterator();
       entry.increment(code)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored) && !entry->path().filename().string().starts_with('.'))
      paths.insert(entry->path());
  }
  if (code) fail("{}", code.message());
  for (const auto& suffixes : kPreferred) {
    std::vector<fs::path> matches;
    for (const fs::path& path : paths) {
      const std::string name = to_lower(path.filename().string());
      if (std::ranges::any_of(suffixes, [&](std::string_view suffix) { return name.ends_with(suffix); }) &&
          (matches.empty() || !std::ranges::contains(list_gguf_parts(matches.back()), path)))
        matches.push_back(path);
    }
    if (!matches.empty()) return matches;
  }
  fail("it is a directory with no safetensors, GGUF, PyTorch, numpy, CSV or JSON files");
}

}  // namespace

std::vector<fs::path> list_source_files(const fs::path& path) {
  std::vector<fs::path> files{path};
  try {
    if (std::error_code ignored; is_directory(path, ignored)) {
      for (const fs::path& file : list_preferred_files(path)) append_range(files, list_source_files(file));
    } else if (is_regular_file(path, ignored)) {
      append_range(files, list_gguf_parts(path));
      for (const std::string_view name : kConfigFileNames) {
        if (exists(path.parent_path() / name, ignored)) files.push_back(path.parent_path() / name);
      }
      const Bytes bytes = std::make_shared<MappedFile>(path)->bytes();
      if (!is_index(as_string_view(bytes))) return files;
      for (const auto& shard : list_shards(parse_json_object(as_string_view(bytes), "the index")))
        files.push_back(path.parent_path() / shard.first);
    }
  } catch (const Error&) {
    // `open_tensors` reports the same error.
  }
  return files;
}

bool is_index(std::string_view file) {
  return trim(file.substr(0, 64)).starts_with('{') && file.size() <= kMaxTextBytes &&
         file.contains("\"weight_map\"");
}

std::vector<Tensor> read_index(std::string_view file, const fs::path& search_directory,
                               const OpenOptions& options) {
  const auto index = parse_json_object(file, "the index");
  std::vector<Tensor> tensors;
  for (auto& [shard, names] : list_shards(index)) {
    std::string cause = fmt::format("the index puts it in {}, which does not hold it", shard.string());
    try {
      for (Tensor& tensor : read_file(std::make_shared<MappedFile>(search_directory / shard), options)) {
        // A tensor that the index leaves out is kept, unless the index has it elsewhere.
        if (names.erase(tensor.name) > 0 || !index["weight_map"].contains(tensor.name))
          tensors.push_back(std::move(tensor));
      }
    } catch (const Error& error) {
      cause = fmt::format("cannot open {}: {}", shard.string(), error.what());
    }
    for (const std::string& name : names) tensors.push_back(unreadable_tensor(name, cause));
  }
  return tensors;
}

std::vector<Tensor> read_gguf_parts(const std::shared_ptr<const MappedFile>& file) {
  std::shared_ptr<const Metadata> metadata;
  std::vector<Tensor> tensors = read_gguf(file->bytes(), &metadata);
  for (Tensor& tensor : tensors) tensor.origins = {file};
  const std::int64_t part_count = find_metadata_integer(*metadata, "split.count").value_or(0);
  if (part_count <= 1) return tensors;
  const std::vector<fs::path> parts = list_gguf_parts(file->path());
  if (std::ssize(parts) != part_count)
    fail("it is one of {0} parts, so its name must end in -NNNNN-of-{0:05}.gguf for the others to be found",
         part_count);
  tensors.clear();
  for (const fs::path& path : parts) {
    try {
      const auto part = std::make_shared<MappedFile>(path);
      if (!is_gguf(as_string_view(part->bytes()))) fail("it is not a GGUF file");
      // Only the first part has the model's metadata.
      for (Tensor& tensor : read_gguf(part->bytes(), path == parts.front() ? &metadata : nullptr)) {
        tensor.origins = {part};
        tensor.metadata = metadata;
        tensors.push_back(std::move(tensor));
      }
    } catch (const Error& error) {
      tensors.push_back(unreadable_tensor(path.filename().string(),
                                          fmt::format("cannot open this part: {}", error.what())));
    }
  }
  return tensors;
}

std::vector<Tensor> read_directory(const fs::path& directory, const OpenOptions& options) {
  std::vector<std::pair<fs::path, std::vector<Tensor>>> files;
  for (const fs::path& path : list_preferred_files(directory)) {
    try {
      files.emplace_back(path, open_tensors(path, options));
    } catch (const Error& error) {
      files.emplace_back(path, std::vector{unreadable_tensor(path.filename().string(), error.what())});
    }
  }
  return joined(std::move(files));
}

}  // namespace lanescope
