#pragma once

#include <sys/wait.h>

#include "core/report/analysis_result.hpp"
#include "tests/support/temporary_directory.hpp"

namespace lanescope::testing {

struct CliResult {
  int status = 0;
  std::string out;
  std::string err;

  nlohmann::json json() const {
    if (out.empty()) throw std::runtime_error("no output: " + err);
    return nlohmann::json::parse(out);
  }
};

/// Runs a shell command with the programs that were built beside this test first on the path.
inline CliResult run_shell(const std::string& command, std::string_view input = "") {
  const TemporaryDirectory temporary;
  const int status =
      std::system(fmt::format("export PATH='{}':\"$PATH\"; ({}\n) <{} >{} 2>{}",
                              std::filesystem::read_symlink("/proc/self/exe").parent_path().string(), command,
                              temporary.write("in", input), temporary.path("out"), temporary.path("err"))
                      .c_str());
  return {WEXITSTATUS(status), temporary.read("out"), temporary.read("err")};
}

inline CliResult run_cli(const std::vector<std::string>& arguments, std::string_view input = "") {
  return run_shell(command_line(arguments).text, input);
}

}  // namespace lanescope::testing
