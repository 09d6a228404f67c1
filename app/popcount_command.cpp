#include "app/command.hpp"
#include "core/element/popcount.hpp"
#include "core/io/output_file.hpp"
#include "core/study/kernels/kernel_study.hpp"
#include "core/study/routing/routing_study.hpp"

namespace lanescope {
namespace {

struct PopcountArguments {
  RoutingParameters parameters;
  std::string partials;
  std::string placement;
  bool steps = false;
  std::int64_t word = 0;
};

void write_partials(const std::string& path, const BitMatrix& bits, std::int64_t block, Backend& backend) {
  // In chunks, as the partials of small blocks are many times the size of the bits.
  block = std::min(block, bits.rows);
  const std::int64_t chunk = std::max<std::int64_t>((1 << 22) / bits.columns, 1) * block;
  OutputFile file(path);
  const std::string header = npy_header(DType::i32, std::array{ceil_div(bits.rows, block), bits.columns});
  file.write(std::as_bytes(std::span(header)));
  for (std::int64_t first = 0; first < bits.rows; first += chunk) {
    file.write(backend.download_vector<std::byte>(
        backend.sum_bits(row_range(bits, first, std::min(chunk, bits.rows - first)), block).partials));
  }
  file.commit();
}

std::string totals_table(const std::vector<std::int64_t>& totals) {
  constexpr std::size_t kPerLine = 8;
  const std::size_t width = fmt::formatted_size("{}", std::ranges::max(totals));
  std::string text = "\nTotals";
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (i % kPerLine == 0) text += fmt::format("\n{:6}:", i);
    text += fmt::format(" {:{}}", totals[i], width);
  }
  return text + "\n";
}

}  // namespace

void add_popcount_command(Commands& commands, CLI::App& program) {
  Command& command = add_command(commands, program, kRoutingView.command, kRoutingView.description);
  const auto arguments = std::make_shared<PopcountArguments>();
  RoutingParameters& p = arguments->parameters;
  CLI::App& options = command.options;
  p.source.options.layer = kFirstActiveLayer;
  command.add_parameters(describe_parameters(p));
  command.add_output("--partials", arguments->partials, "Write int32 [blocks, columns] to this .npy file");
  command.add_output("--placement", arguments->placement,
                     "Write the rebalanced placement for SGLang to this JSON file");
  options.add_flag("--steps", arguments->steps,
                   "Print the stages of the vertical popcount, on the first 128 valid rows");
  options.add_option("--word", arguments->word, "The word column that they count")->capture_default_str();
  command.add_picture_options();
  command.run = [&command, arguments, open = command.add_file_options()] {
    RoutingParameters& parameters = arguments->parameters;
    parameters.open = open();
    parameters.rebalances =
        parameters.rebalances || command.options.count("--redundant") > 0 || !arguments->placement.empty();
    // One pass over the bits runs at the speed of memory, which no copy to a GPU beats.
    Backend& backend = command.backend();
    RoutingStudy study;
    AnalysisResult analysis = study.run(parameters, backend);
    if (analysis.error) return analysis;
    if (!arguments->partials.empty())
      write_partials(arguments->partials, study.bits(), parameters.block, backend);
    if (!arguments->placement.empty())
      Command::write_text(arguments->placement, analysis.get_details<RoutingDetails>().placement_json);
    command.extra_text = totals_table(analysis.data["totals"]);
    if (arguments->steps) {
      analysis.data["steps"] =
          study_popcount(word_column(study.bits(), arguments->word, ByteSums::kWords, backend), -1)
              .data["steps"];
      command.extra_text += format_steps(analysis);
    }
    return analysis;
  };
}

}  // namespace lanescope
