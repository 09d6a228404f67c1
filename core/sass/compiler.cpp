#include "core/sass/compiler.hpp"

#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/io/output_file.hpp"
#include "core/io/process.hpp"
#include "core/sass/cuda_tools.hpp"

namespace lanescope::sass {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDefaultArchitecture = "sm_90";

/// A directory in the cache that is removed unless it has been renamed.
struct BuildDirectory {
  fs::path path = make_cache_path(std::to_string(gettid()), ".partial");

  BuildDirectory() {
    fs::remove_all(path);
    fs::create_directory(path);
  }
  ~BuildDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

std::string normalize_architecture(std::string_view text) {
  const std::string name = to_lower(trim(text));
  const std::string_view number = std::string_view(name).substr(name.starts_with("sm_")  ? 3
                                                                : name.starts_with("sm") ? 2
                                                                                         : 0);
  if (!parse_integer(number.substr(0, number.find_last_not_of("af") + 1)))
    fail("the architecture must be like sm_90 or sm_90a, got '{}'", text);
  return fmt::format("sm_{}", number);
}

/// nvcc passes its arguments to a shell, in double quotes at best.
void require_inert_text(std::string_view text, std::string_view special_characters) {
  if (const std::size_t index = text.find_first_of(special_characters); index != std::string_view::npos)
    fail("nvcc would pass the '{}' in '{}' to a shell", text[index], text);
}

/// A workspace holds flags, and opening one must run no program that it names, as -ccbin and -Xcompiler can.
std::vector<std::string> parse_flags(const std::string& text) {
  require_inert_text(text, "$`\\\n;&|<>()'");
  std::vector<std::string> flags;
  std::istringstream stream(text);
  for (std::string flag; stream >> std::quoted(flag);) {
    require_inert_text(flag, "\"");
    const std::string name = flag.substr(0, flag.find('='));
    const bool is_value = !flag.starts_with('-') && !flags.empty() &&
                          contains_word("-I -D -U -isystem -include -std -maxrregcount -arch", flags.back());
    const bool is_safe =
        flag.starts_with("-I") || flag.starts_with("-D") || flag.starts_with("-U") ||
        flag.starts_with("-O") ||
        contains_word(
            "std isystem include arch maxrregcount use_fast_math fmad ftz prec-div prec-sqrt w lineinfo "
            "restrict "
            "expt-relaxed-constexpr expt-extended-lambda extended-lambda",
            std::string_view(name).substr(std::min(name.find_first_not_of('-'), name.size())));
    if (!is_value && !(is_safe && flag.starts_with('-')))
      fail("the nvcc flag '{}' is not one that Lanescope passes on; put it in NVCC_APPEND_FLAGS", flag);
    flags.push_back(flag);
  }
  return flags;
}

/// The stamp of each prerequisite of a Makefile rule, one to a line.
std::string stamp_dependencies(const fs::path& rule_path, const fs::path& directory) {
  std::ifstream rule(rule_path);
  std::string stamps;
  std::string path;
  for (std::string word; rule >> word;) {
    if (word == "\\" || word == ":") continue;
    path += word;
    // A space in a name is escaped.
    if (path.ends_with('\\')) {
      path.back() = ' ';
    } else {
      stamps += make_file_stamp(directory / std::exchange(path, "")) + "\n";
    }
  }
  return stamps;
}

/// "sm_90" of "program.2.sm_90.cubin".
std::string_view get_listed_architecture(std::string_view name) {
  const std::size_t begin = name.rfind("sm_");
  return begin == std::string_view::npos ? "" : name.substr(begin, name.find('.', begin) - begin);
}

}  // namespace

fs::path compile_cuda(const fs::path& source, const CompileOptions& options) {
  const fs::path path = fs::absolute(source);
  require_inert_text(path.string(), "$`\"\\\n");
  std::vector<std::string> command{get_cuda_tool("nvcc"), "-cubin", "-lineinfo", "-x", "cu", path};
  const std::vector<std::string> flags = parse_flags(options.flags);
  append_range(command, flags);
  if (!options.architecture.empty() ||
      !std::ranges::any_of(flags, [](const std::string& flag) { return flag.starts_with("-arch"); }))
    command.push_back("-arch=" + normalize_architecture(options.architecture.empty() ? kDefaultArchitecture
                                                                                     : options.architecture));
  std::string key = fmt::format("{}\n{}", make_file_stamp(command[0]), fmt::join(command, "\n"));
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH"})
    key += std::getenv(name) ? std::getenv(name) : "\n";

  // The cubin is named after every file that the last compilation read, so editing a header misses the cache.
  const fs::path rule = make_cache_path(key, ".d");
  const auto get_cubin_path = [&] {
    return make_cache_path(key + stamp_dependencies(rule, path.parent_path()), ".cubin");
  };
  if (fs::path cached = get_cubin_path(); exists(cached)) return cached;
  const BuildDirectory build;
  append_range(command, std::vector<std::string>{"-MD", "-MT", "target", "-MF", build.path / "rule", "-o",
                                                 build.path / "cubin"});
  for (std::string stamp; stamp != make_file_stamp(path);) {
    stamp = make_file_stamp(path);
    read_process_output(command, path.parent_path());
  }
  fs::rename(build.path / "rule", rule);
  const fs::path cubin = get_cubin_path();
  fs::rename(build.path / "cubin", cubin);
  return cubin;
}

fs::path assemble_ptx(const fs::path& path, std::string_view ptx, const CompileOptions& options) {
  std::string architecture = options.architecture;
  for (const std::string_view line : split_text(ptx, "\n")) {
    if (!architecture.empty()) break;
    const std::vector<std::string_view> words = split_text(line, " \t\r,");
    if (words.size() > 1 && words[0] == ".target") architecture = words[1];
  }
  if (architecture.empty()) fail("the PTX has no .target directive");
  architecture = normalize_architecture(architecture);
  const fs::path ptxas = get_cuda_tool("ptxas");
  const fs::path cubin =
      make_cache_path(fmt::format("{}\n{}\n{}", make_file_stamp(ptxas), architecture, ptx), ".cubin");
  if (exists(cubin)) return cubin;
  const BuildDirectory build;
  read_process_output(
      {ptxas, "-lineinfo", "-arch=" + architecture, fs::absolute(path), "-o", build.path / "cubin"});
  fs::rename(build.path / "cubin", cubin);
  return cubin;
}

std::vector<fs::path> extract_cubins(const fs::path& path, const CompileOptions& options) {
  const std::string requested =
      options.architecture.empty() ? "" : normalize_architecture(options.architecture);
  const fs::path directory = make_cache_path(make_file_stamp(fs::canonical(path)) + requested, ".cubins");
  if (!exists(directory)) {
    const std::string cuobjdump = get_cuda_tool("cuobjdump");
    const std::string names = read_process_output({cuobjdump, "--list-elf", fs::absolute(path)});
    // By number, so that sm_90 and sm_90a are one.
    std::map<int, std::string> architectures;
    for (const std::string_view name : split_text(names, "\n")) {
      const std::string architecture(get_listed_architecture(name));
      if (const int number = architecture.empty() ? 0 : std::atoi(&architecture[3]))
        architectures[number] = fmt::format("sm_{}", number);
    }
    if (architectures.empty())
      fail("it holds no machine code; if it holds PTX, extract that with `cuobjdump -xptx all`");
    auto chosen = architectures.find(
        std::atoi(&(requested.empty() ? kDefaultArchitecture.data() : requested.c_str())[3]));
    if (chosen == architectures.end() && !requested.empty())
      fail("it has no code for {}, only for {}", requested,
           fmt::join(architectures | std::views::values, ", "));
    if (chosen == architectures.end()) --chosen;
    const BuildDirectory build;
    read_process_output({cuobjdump, "--extract-elf", "." + chosen->second, fs::absolute(path)}, build.path);
    // Another process may have filled the cache meanwhile.
    std::error_code ignored;
    fs::rename(build.path, directory, ignored);
  }
  std::vector<fs::path> cubins(fs::directory_iterator(directory), {});
  std::ranges::sort(cubins);
  return cubins;
}

}  // namespace lanescope::sass
