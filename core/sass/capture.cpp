#include "core/sass/capture.hpp"

#include <regex.h>

#include <charconv>

#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/mapped_file.hpp"
#include "core/io/process.hpp"
#include "core/sass/cuda_tools.hpp"

namespace lanescope::sass {
namespace {

namespace fs = std::filesystem;

std::string decode_hexadecimal(std::string_view digits) {
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    std::uint8_t byte = 0;
    if (digits.size() < 2 ||
        std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2)
      fail("'arguments' is not hexadecimal at '{:.8}'", digits);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

CapturedLaunch parse_captured_launch(std::string_view line) {
  const nlohmann::json object = parse_json_object(line, "the launch");
  if (object.at("lanescope_capture") != kCaptureVersion)
    fail("its format is version {}, and this Lanescope reads {}", object["lanescope_capture"].dump(),
         kCaptureVersion);
  CapturedLaunch launch{
      object.at("kernel"),
      object.at("occurrence"),
      object.at("cubins"),
      {object.at("grid").get<Dimensions>(), object.at("block").get<Dimensions>(),
       object.at("cluster").get<Dimensions>(), object.at("shared_bytes").get<std::int64_t>(),
       decode_hexadecimal(object.at("arguments").get<std::string>())}};
  for (const std::string& name : launch.cubin_names) {
    if (name.contains('/')) fail("the cubin '{}' is outside the capture", name);
  }
  return launch;
}

/// Beside the program in a build directory, and in the library directory once installed.
fs::path find_recorder() {
  const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* relative : {".", LANESCOPE_RECORDER_DIRECTORY}) {
    if (const fs::path path = directory / relative / "liblanescope-capture.so"; exists(path))
      return fs::canonical(path);
  }
  fail("liblanescope-capture.so is not in {}; it is built where the CUDA Toolkit has CUPTI",
       directory.string());
}

}  // namespace

std::vector<CapturedLaunch> parse_capture(std::string_view text) {
  std::vector<CapturedLaunch> launches;
  for (const std::string_view line : split_text(text, "\n")) {
    try {
      if (!trim(line).empty()) launches.push_back(parse_captured_launch(line));
    } catch (const std::exception& error) {
      fail("line {} of {}: {}", std::count(text.data(), line.data(), '\n') + 1, kCaptureIndexName,
           error.what());
    }
  }
  return launches;
}

CaptureResult capture_program(const std::vector<std::string>& command, const fs::path& output_directory,
                              const std::string& kernel_pattern, int output) {
  regex_t pattern;
  if (regcomp(&pattern, kernel_pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    fail("'{}' is not an extended regular expression", kernel_pattern);
  regfree(&pattern);
  ProcessOptions options{.environment = {{"CUDA_INJECTION64_PATH", find_recorder()},
                                         {"LANESCOPE_CAPTURE_DIRECTORY", fs::absolute(output_directory)},
                                         {"LANESCOPE_CAPTURE_KERNEL", kernel_pattern}},
                         .output = output};
  if (const auto cupti = find_cuda_file("libcupti.so.[0-9][0-9]"))
    options.environment["LANESCOPE_CAPTURE_CUPTI"] = *cupti;
  std::error_code error;
  fs::create_directories(output_directory, error);
  if (error) fail("cannot create {}: {}", output_directory.string(), error.message());
  if (!fs::is_empty(output_directory))
    fail("{} is not empty; a capture needs a directory of its own", output_directory.string());
  CaptureResult result{.exit_status = run_process(command, options)};
  if (const fs::path index = output_directory / kCaptureIndexName; exists(index))
    result.launches = parse_capture(as_string_view(std::make_shared<MappedFile>(index)->bytes()));
  return result;
}

}  // namespace lanescope::sass
