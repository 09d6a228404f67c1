#include "core/study/analyze/access_view.hpp"

#include "core/base/text.hpp"
#include "core/study/banks/banks_figure.hpp"

namespace lanescope {
namespace {

std::int64_t compute_excess(const sass::AccessSite& site, const WarpAddresses& addresses) {
  if (site.space == sass::Space::shared) {
    const sass::SharedCost cost = sass::compute_shared_cost(site, addresses);
    return cost.wavefronts - cost.ideal;
  }
  const Footprint footprint = compute_footprint(site.instruction, addresses);
  return footprint.sectors - footprint.ideal_sectors;
}

std::size_t find_worst_iteration(const sass::AccessSite& site, const std::vector<WarpAddresses>& iterations) {
  return std::ranges::max_element(
             iterations, {},
             [&](const WarpAddresses& addresses) { return compute_excess(site, addresses); }) -
         iterations.begin();
}

/// Shared addresses count from the kernel's first byte, and global ones from the lowest line.
WarpAddresses rebase_addresses(const KernelReport& report, const sass::AccessSite& site,
                               WarpAddresses addresses) {
  const auto lowest = static_cast<std::int64_t>(std::ranges::min(
      addresses, {}, [](std::int64_t address) { return static_cast<std::uint64_t>(address); }));
  const std::int64_t origin = site.space == sass::Space::shared
                                  ? std::min<std::int64_t>(report.analysis.launch.kernel.shared_begin, lowest)
                                  : lowest;
  for (std::int64_t& address : addresses)
    address -= address == kInactiveLane ? 0 : origin - origin % kLineBytes;
  return addresses;
}

const AccessRow& find_access_row(const KernelReport& report, int offset) {
  const auto found = std::ranges::find_if(report.accesses, [&](const AccessRow& row) {
    return std::cmp_equal(report.get_instruction(row).offset, offset);
  });
  return found != report.accesses.end() ? *found : report.accesses[report.lines[0].accesses[0]];
}

}  // namespace

void draw_kernel_access(const KernelReport& report, const AnalyzeParameters& parameters,
                        AnalysisResult& analysis) {
  if (report.accesses.empty()) return;
  const sass::KernelAnalysis& kernel = report.analysis;
  const AccessRow& row = find_access_row(report, parameters.access_offset);
  AnalyzeDetails& details = analysis.edit_details<AnalyzeDetails>();
  details.access_offset = static_cast<int>(report.get_instruction(row).offset);
  const bool is_global =
      !row.shared_site || row.totals.get_excess_sectors() > row.totals.get_excess_wavefronts();
  const std::uint32_t site_index = is_global ? *row.global_site : *row.shared_site;
  const sass::AccessSite& site = kernel.program.sites[site_index];
  const sass::WarpIndex worst = kernel.counts[site_index].worst_warp;
  const std::string name =
      fmt::format("{} at {}", site.instruction.name, report.format_location(row.instruction_index));
  if (kernel.counts[site_index].unknown_cause)
    return analysis.metrics.push_back({"Selected", fmt::format("{}: {}", name, row.unknown_reason)});

  details.block_index = parameters.block_index < 0
                            ? worst.block
                            : std::min(parameters.block_index, kernel.launch.get_block_count() - 1);
  const std::vector<std::vector<WarpAddresses>> warps =
      sass::record_site(kernel, site_index, details.block_index);
  details.warp_count = static_cast<int>(warps.size());
  details.warp = parameters.warp < 0 ? worst.warp : std::min(parameters.warp, details.warp_count - 1);
  const std::vector<WarpAddresses>& iterations = warps[details.warp];
  const std::string title = fmt::format("{}, block {}, warp {}", name, details.block_index, details.warp);
  if (iterations.empty()) return analysis.metrics.push_back({"Selected", title + ": no lane is active"});
  details.iteration_count = static_cast<int>(iterations.size());
  details.iteration = parameters.iteration < 0 ? static_cast<int>(find_worst_iteration(site, iterations))
                                               : std::min(parameters.iteration, details.iteration_count - 1);

  const WarpAddresses addresses = rebase_addresses(report, site, iterations[details.iteration]);
  const std::string alignment_error = misalignment(site.instruction, addresses);
  const std::string verdict =
      !alignment_error.empty() ? alignment_error
      : is_global              ? format_verdict(compute_footprint(site.instruction, addresses))
      : site.merges_lanes ? format_verdict(cost_of(site.instruction, addresses))
                          : format_count(sass::compute_shared_cost(site, addresses).wavefronts, "wavefront") +
                                ", as atomics on one address take turns";
  analysis.metrics.push_back({"Selected",
                              fmt::format("{}, iteration {}: {}", title, details.iteration, verdict),
                              "The warp instruction in the picture."});
  if (!alignment_error.empty()) return;
  // The figure outlives the report's text, so it takes a name that is static.
  Instruction instruction = site.instruction;
  instruction.name = instruction.reads() ? "load" : "store";
  analysis.figure =
      std::make_shared<Figure>(banks_figure({{"", nullptr, instruction, addresses}}, {}, is_global, -1));
}

void measure_kernel_accesses(const KernelReport& report, Backend& backend, AnalysisResult& analysis) {
  if (const std::string reason = backend.why_no_timing(); !reason.empty()) throw Error(reason);
  const sass::KernelAnalysis& kernel = report.analysis;
  int measured_count = 0;
  int agreeing_count = 0;
  std::optional<std::pair<double, std::string>> slowest;
  for (std::size_t index = 0; index < report.accesses.size(); ++index) {
    const AccessRow& row = report.accesses[index];
    if (row.totals.wavefronts == 0) continue;
    const sass::AccessSite& site = kernel.program.sites[*row.shared_site];
    const sass::SiteCounts& counts = kernel.counts[*row.shared_site];
    if (site.is_atomic || counts.misaligned || counts.out_of_bounds) continue;
    const std::vector<WarpAddresses> iterations =
        sass::record_site(kernel, *row.shared_site, counts.worst_warp.block)[counts.worst_warp.warp];
    const WarpAddresses addresses =
        rebase_addresses(report, site, iterations.at(find_worst_iteration(site, iterations)));
    const auto instruction = std::ranges::find_if(instructions(), [&](const Instruction& other) {
      return std::tie(other.kind, other.bytes, other.matrices, other.transposed) ==
             std::tie(site.instruction.kind, site.instruction.bytes, site.instruction.matrices,
                      site.instruction.transposed);
    });
    if (instruction == instructions().end()) continue;
    const Measurement measurement = measure(backend, *instruction, {&addresses, 1});
    const double cycles = measurement.measured_cycles[0];
    analysis.data["instructions"][index]["measured"] = {{"cycles", cycles},
                                                        {"predicted_cycles", measurement.expected_cycles[0]},
                                                        {"agrees", measurement.disagreements.empty()}};
    ++measured_count;
    agreeing_count += measurement.disagreements.empty();
    if (!slowest || cycles > slowest->first)
      slowest = {cycles, fmt::format(" The slowest, {} at {}, takes {:.2f} cycles; predicted: {}.",
                                     site.instruction.name, report.format_location(row.instruction_index),
                                     cycles, measurement.expected_cycles[0])};
  }
  analysis.data["measured_on"] = backend.info.device;
  analysis.notes.push_back(
      fmt::format("Measured on {}: {} of {} shared accesses take their predicted cycles.{}",
                  backend.info.device, agreeing_count, measured_count, slowest ? slowest->second : ""));
}

}  // namespace lanescope
