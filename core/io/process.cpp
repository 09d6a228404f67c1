#include "core/io/process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/mapped_file.hpp"

namespace lanescope {
namespace {

std::vector<char*> make_pointer_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string read_descriptor(const Descriptor& file) {
  return std::string(as_string_view(std::make_shared<MappedFile>(file)->bytes()));
}

}  // namespace

int run_process(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  std::vector<std::string> environment;
  for (const auto& [name, value] : options.environment) environment.push_back(name + "=" + value);
  for (char** variable = environ; *variable; ++variable) {
    if (!options.environment.contains({*variable, std::strcspn(*variable, "=")}))
      environment.emplace_back(*variable);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, options.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, options.errors, STDERR_FILENO);
  if (!options.working_directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, options.working_directory.c_str());
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, arguments.at(0).c_str(), &actions, nullptr, make_pointer_array(arguments).data(),
                   make_pointer_array(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", arguments[0], std::strerror(error));
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) < 0)
    fail("cannot wait for {}: {}", arguments[0], std::strerror(errno));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string read_process_output(const std::vector<std::string>& arguments,
                                const std::filesystem::path& working_directory) {
  const Descriptor output{memfd_create("output", MFD_CLOEXEC)};
  const Descriptor errors{memfd_create("errors", MFD_CLOEXEC)};
  const int status = run_process(
      arguments, {.working_directory = working_directory, .output = output.number, .errors = errors.number});
  if (status != 0) {
    fail("{} failed with status {}: {:.2000}", std::filesystem::path(arguments[0]).filename().string(),
         status, trim(read_descriptor(errors)));
  }
  return read_descriptor(output);
}

}  // namespace lanescope
