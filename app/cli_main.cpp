#include <malloc.h>

#include "app/command.hpp"
#include "core/base/text.hpp"
#include "core/io/output_file.hpp"

int main(int argc, char** argv) {
  using namespace lanescope;
  // Merging glibc's fast bins takes a third of a scan of 100,000 tensors.
  mallopt(M_MXFAST, 0);
  CLI::App program("Lanescope: GPU layouts, bank conflicts, routing and quantization", "lanescope-cli");
  program.set_version_flag("--version", LANESCOPE_VERSION);
  program.require_subcommand(1);
  remove_temporaries_on_signal();
  Commands commands;
  add_layout_commands(commands, program);
  add_banks_commands(commands, program);
  add_popcount_command(commands, program);
  add_quantize_commands(commands, program);
  add_kernel_commands(commands, program);
  add_analyze_commands(commands, program);
  add_view_commands(commands, program);
  add_workspace_command(commands, program);
  add_bench_command(commands, program);
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream message;
    const int status = program.exit(error, std::cout, message);
    std::cerr << sanitize_text(message.str(), "\n");
    return status == 0 ? 0 : 2;
  }
  const auto chosen =
      std::ranges::find_if(commands, [](const auto& command) { return command->options.parsed(); });
  return (*chosen)->execute();
}
