#include "app/choose_backend.hpp"
#include "app/command.hpp"
#include "core/study/kernels/kernel_runs.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {
namespace {

void add_reduce(Command& command) {
  struct Arguments {
    std::string file;
    std::string tensor;
    std::string op = "sum";
    std::string scope = "device";
    int threads = 256;
    bool steps = false;
    std::int64_t group = 0;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& options = command.options;
  command.add_input("file", arguments->file, "A tensor file")->required();
  options.add_option("--tensor", arguments->tensor, "Which of the file's tensors");
  options.add_option("--op", arguments->op, "sum, min, max or absmax")->capture_default_str();
  options.add_option("--scope", arguments->scope, "warp, block or device")->capture_default_str();
  options.add_option("--threads", arguments->threads, "The size of a block")
      ->capture_default_str()
      ->check(CLI::Range(1, kMaxBlockThreads));
  options.add_flag("--steps", arguments->steps, "Print the steps of one warp or block");
  options.add_option("--group", arguments->group, "Which one")->capture_default_str();
  command.add_picture_options();
  command.run = [&command, arguments, open = command.add_file_options()] {
    const ReduceRequest request{find_by_name(kReduceOps, arguments->op, "operation").value,
                                find_by_name(kReduceScopes, arguments->scope, "scope").value,
                                arguments->threads};
    const std::vector<Tensor> tensors = open_tensors(arguments->file, open());
    const bool traced = arguments->steps || command.has_svg_output();
    AnalysisResult analysis =
        reduce_tensor(find_tensor(tensors, arguments->tensor), request,
                      traced ? std::optional(arguments->group) : std::nullopt, command.backend());
    if (command.has_json_output()) return analysis;
    if (arguments->steps) command.extra_text = format_steps(analysis);
    command.extra_text += "\n";
    for (const Json& result : analysis.data["results"])
      command.extra_text += (result.is_string() ? result.get<std::string>() : result.dump()) + "\n";
    return analysis;
  };
}

void add_divmod(Command& command) {
  struct Arguments {
    std::string dividend;
    std::string divisor;
    bool steps = false;
    bool verify = false;
    bool time = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& options = command.options;
  options.add_option("N", arguments->dividend, "The dividend")->required();
  options.add_option("D", arguments->divisor, "The divisor")->required();
  options.add_flag("--steps", arguments->steps, "Print each step");
  options.add_flag("--verify", arguments->verify, "Try all 2^32 dividends, and report the first that fails");
  options.add_flag("--time", arguments->time, "Time it against the backend's own division");
  command.add_picture_options();
  command.run = [&command, arguments] {
    const std::uint64_t divisor = parse_unsigned(arguments->divisor, "the divisor");
    AnalysisResult analysis = study_divmod(parse_unsigned(arguments->dividend, "the dividend"), divisor, -1);
    if (arguments->time)
      time_divmod(analysis, static_cast<std::uint32_t>(divisor), kLargestRun, command.backend(kEndlessWork));
    if (arguments->verify) verify_divmod(analysis, divisor, command.backend(0x1p33));
    if (arguments->steps) {
      command.extra_text = format_steps(analysis);
    } else {
      analysis.data.erase("steps");
    }
    return analysis;
  };
}

}  // namespace

void add_kernel_commands(Commands& commands, CLI::App& program) {
  add_reduce(add_command(commands, program, "reduce",
                         "Reduce a tensor by warps, blocks or as a whole, in CUB's order"));
  add_divmod(add_command(commands, program, "divmod", "Divide as FastDivmod does"));
}

}  // namespace lanescope
