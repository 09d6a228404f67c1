#include "app/choose_backend.hpp"
#include "app/command.hpp"
#include "core/base/simd.hpp"
#include "core/base/text.hpp"
#include "core/bench/bench.hpp"

namespace lanescope {

void add_bench_command(Commands& commands, CLI::App& program) {
  Command& command =
      add_command(commands, program, "bench", "Time the backend's kernels and check their results");
  struct Arguments {
    std::string filter;
    bool wide = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  command.options.add_option("--filter", arguments->filter, "Only the cases whose name holds this text");
  command.options.add_flag("--wide", arguments->wide, "Every recipe and type, and awkward shapes and data");
  command.options
      .add_option_function<std::string>(
          "--instructions",
          [](const std::string& name) {
            if (!cpu::limit_instructions(find_by_name(cpu::kInstructionSets, name, "instruction set").value))
              throw CLI::ValidationError("this processor has no " + name);
          },
          "Keep the CPU to baseline or avx2")
      ->check(CLI::IsMember(get_names(cpu::kInstructionSets)));
  command.shows_progress = false;
  command.run = [&command, arguments] {
    AnalysisResult analysis;
    Json& cases = analysis.data["cases"] = Json::array();
    run_benchmarks(command.backend(kEndlessWork), arguments->filter, arguments->wide,
                   [&](const BenchResult& result) {
                     cases.push_back({{"name", result.name},
                                      {"ms", result.seconds * 1e3},
                                      {"bytes", result.bytes},
                                      {"bandwidth_share", json_number(result.bandwidth_fraction)},
                                      {"correct", result.correct}});
                     command.check_failed |= !result.correct;
                     if (command.has_json_output()) return;
                     fmt::print("{:64} {:9.3f} ms {:>10} {:6.0f}% of a plain read{}\n", result.name,
                                result.seconds * 1e3, format_bytes(result.bytes),
                                100 * result.bandwidth_fraction, result.correct ? "" : "  WRONG RESULT");
                     std::fflush(stdout);
                   });
    analysis.verdict = fmt::format("{} timed; {}.", format_count(std::ssize(cases), "case"),
                                   command.check_failed ? "some results are wrong" : "every result is right");
    return analysis;
  };
}

}  // namespace lanescope
