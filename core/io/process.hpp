#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace lanescope {

struct ProcessOptions {
  /// Empty for this process's own.
  std::filesystem::path working_directory;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  /// Descriptors for its standard output and standard error.
  int output = 1;
  int errors = 2;
};

/// Runs a program with no shell, and returns its exit status, or 128 plus the signal that ended it.
int run_process(const std::vector<std::string>& arguments, const ProcessOptions& options);

/// Runs a program and returns its standard output. Fails with its diagnostics unless its status is 0.
std::string read_process_output(const std::vector<std::string>& arguments,
                                const std::filesystem::path& working_directory = {});

}  // namespace lanescope
