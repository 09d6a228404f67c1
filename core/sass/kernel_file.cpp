#include "core/sass/kernel_file.hpp"

#include <ranges>

#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/mapped_file.hpp"
#include "core/sass/capture.hpp"

namespace lanescope::sass {
namespace {

namespace fs = std::filesystem;

Bytes map_file(const fs::path& path) { return std::make_shared<MappedFile>(path)->bytes(); }

std::vector<KernelEntry> list_cubin_kernels(const std::vector<fs::path>& cubin_paths) {
  // A template that several translation units instantiate is in each one's cubin.
  std::map<std::string, std::vector<fs::path>> paths_by_name;
  for (const fs::path& path : cubin_paths) {
    const auto cubin = Cubin::open(path);
    for (const Cubin::Kernel& kernel : cubin->kernels()) paths_by_name[kernel.name].push_back(path);
  }
  std::vector<KernelEntry> entries;
  for (auto& [name, paths] : paths_by_name) entries.push_back({name, std::move(paths)});
  return entries;
}

std::vector<KernelEntry> open_capture(const fs::path& directory) {
  std::vector<KernelEntry> entries;
  for (CapturedLaunch& launch : parse_capture(as_string_view(map_file(directory / kCaptureIndexName)))) {
    entries.push_back({launch.kernel_name, {}, std::move(launch.request), launch.occurrence});
    for (const std::string& name : launch.cubin_names) entries.back().cubin_paths.push_back(directory / name);
  }
  return entries;
}

/// A cubin, with what Triton's metadata beside it says. Triton appends scratch pointers to the arguments,
/// which the cubin marks as pointers.
std::vector<KernelEntry> open_cubin_file(const fs::path& path) {
  std::vector<KernelEntry> entries = list_cubin_kernels({path});
  const fs::path metadata_path = fs::path(path).replace_extension(".json");
  if (!exists(metadata_path)) return entries;
  nlohmann::json metadata =
      parse_json(as_string_view(map_file(metadata_path)), metadata_path.filename().string());
  if (!metadata.is_object() || !metadata["num_warps"].is_number_unsigned() ||
      !metadata["shared"].is_number_unsigned())
    return entries;
  for (KernelEntry& entry : entries) entry.request.shared_bytes = metadata["shared"].get<std::int64_t>();
  return entries;
}

std::vector<fs::path> list_cubin_files(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(directory, ignored)) {
    if (path.extension() == ".cubin") paths.push_back(path);
  }
  return paths;
}

bool is_binary_container(std::string_view contents) {
  return contents.starts_with("\177ELF") || contents.starts_with("!<arch>") ||
         contents.starts_with("\x50\xed\x55\xba");
}

std::vector<KernelEntry> list_kernels(const fs::path& path, const CompileOptions& options) {
  if (path.filename() == kCaptureIndexName) return open_capture(fs::absolute(path).parent_path());
  if (is_directory(path)) {
    if (exists(path / kCaptureIndexName)) return open_capture(path);
    const std::vector<fs::path> cubins = list_cubin_files(path);
    if (cubins.size() != 1)
      fail("a directory must be a capture, or a Triton cache entry with one cubin; it has {}", cubins.size());
    return open_cubin_file(cubins[0]);
  }
  const Bytes file = map_file(path);
  const std::string_view contents = as_string_view(file);
  const std::string extension = to_lower(path.extension().string());
  if (Cubin::is_cubin(contents)) return open_cubin_file(path);
  if (is_binary_container(contents)) return list_cubin_kernels(extract_cubins(path, options));
  const fs::path triton_cubin = fs::path(path).replace_extension(".cubin");
  // Triton's own cubin, as another ptxas would give other code than it runs.
  if (contains_word(".json .ttir .ttgir .llir .source .ptx", extension) && options.architecture.empty() &&
      exists(triton_cubin) && exists(fs::path(path).replace_extension(".json")))
    return open_cubin_file(triton_cubin);
  if (extension == ".ptx") return list_cubin_kernels({assemble_ptx(path, contents, options)});
  if (contains_word(".cu .cuh .cpp .cc .h .hpp", extension))
    return list_cubin_kernels({compile_cuda(path, options)});
  fail("it is not CUDA source (.cu), PTX (.ptx), a cubin, a program or a library");
}

}  // namespace

std::vector<KernelEntry> open_kernels(const fs::path& path, const CompileOptions& options) try {
  std::vector<KernelEntry> entries = list_kernels(path, options);
  if (entries.empty()) fail("it holds no kernel; a template needs an instantiation");
  return entries;
} catch (const std::runtime_error& error) {
  fail("cannot open {}: {}", path.string(), error.what());
}

std::vector<std::size_t> find_kernels(const std::vector<KernelEntry>& entries, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> partial;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const std::string& mangled = entries[index].name;
    const std::string signature = demangle(mangled);
    if (!mangled.contains(name) && !signature.contains(name) && !get_short_name(mangled).contains(name))
      continue;
    partial.push_back(index);
    if (mangled == name || signature == name || get_short_name(mangled) == name) exact.push_back(index);
  }
  if (partial.empty()) {
    fail("no kernel is named '{}'; {} {}", name, entries.size() > 20 ? "the first are" : "there are",
         fmt::join(entries | std::views::take(20) | std::views::transform([](const KernelEntry& entry) {
                     return get_short_name(entry.name);
                   }),
                   ", "));
  }
  return exact.empty() ? partial : exact;
}

std::shared_ptr<const Cubin> open_cubin(const KernelEntry& entry) {
  if (entry.cubin_paths.empty()) fail("the capture has no cubin for {}", get_short_name(entry.name));
  const auto cubin = Cubin::open(entry.cubin_paths[0]);
  for (const fs::path& other : entry.cubin_paths | std::views::drop(1)) {
    if (Cubin::open(other)->read_kernel_info(entry.name).code != cubin->read_kernel_info(entry.name).code) {
      fail("{} and {} hold different code for {}; open one of them", cubin->path().string(), other.string(),
           get_short_name(entry.name));
    }
  }
  return cubin;
}

bool is_compiled_kernel_path(const fs::path& path) try {
  if (is_directory(path)) return exists(path / kCaptureIndexName) || !list_cubin_files(path).empty();
  return path.extension() == ".ptx" || path.filename() == kCaptureIndexName ||
         is_binary_container(as_string_view(map_file(path)));
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace lanescope::sass
