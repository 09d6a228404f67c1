#include "core/study/analyze/kernel_report.hpp"

#include <fstream>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

std::vector<std::string> read_source_lines(const std::filesystem::path& path) {
  constexpr std::uintmax_t kMaxSourceBytes = 16 << 20;
  std::vector<std::string> lines;
  // The size of anything but a regular file is an error, and so the largest value.
  if (std::error_code ignored; file_size(path, ignored) > kMaxSourceBytes) return lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(std::move(line));
  return lines;
}

/// What depends on data comes after what is known to have an excess, and before the rest.
auto get_severity_key(const AccessTotals& totals) {
  return std::tuple(totals.get_excess_wavefronts() + totals.get_excess_sectors(), totals.unknown_count,
                    totals.wavefronts + totals.sectors);
}

void add_site(AccessRow& row, const sass::KernelAnalysis& analysis, std::uint32_t site) {
  const sass::SiteCounts& counts = analysis.counts[site];
  const bool is_shared = analysis.program.sites[site].space == sass::Space::shared;
  const bool is_generic = contains_word(
      "LD ST ATOM", split_text(analysis.listing->instructions[row.instruction_index].opcode, ".").at(0));
  row.executed = std::max(row.executed, counts.executed);
  if (is_generic && is_shared && counts.cost == 0 && !counts.unknown_cause) return;
  (is_shared ? row.shared_site : row.global_site) = site;
  (is_shared ? row.totals.shared_count : row.totals.global_count) = 1;
  if (counts.unknown_cause) {
    row.totals.unknown_count = 1;
    row.totals.unknown_shared_count |= is_shared;
    row.unknown_reason =
        fmt::format("{} not known: {}", counts.is_address_unknown ? "its address is" : "its active lanes are",
                    analysis.program.causes[*counts.unknown_cause]);
    return;
  }
  (is_shared ? row.totals.wavefronts : row.totals.sectors) = counts.cost;
  (is_shared ? row.totals.ideal_wavefronts : row.totals.ideal_sectors) = counts.ideal_cost;
}

}  // namespace

void AccessTotals::add(const AccessTotals& other) {
  wavefronts += other.wavefronts;
  ideal_wavefronts += other.ideal_wavefronts;
  sectors += other.sectors;
  ideal_sectors += other.ideal_sectors;
  shared_count += other.shared_count;
  global_count += other.global_count;
  unknown_count += other.unknown_count;
  unknown_shared_count += other.unknown_shared_count;
}

KernelReport::KernelReport(std::string mangled_name, int sm, sass::KernelAnalysis result,
                           const std::filesystem::path& input_directory)
    : kernel_name(std::move(mangled_name)), architecture(sm), analysis(std::move(result)) {
  std::map<std::size_t, AccessRow> rows;
  for (std::uint32_t site = 0; site < analysis.counts.size(); ++site) {
    const std::size_t index = analysis.program.sites[site].instruction_index;
    if (analysis.program.sites[site].is_counted)
      add_site(rows.try_emplace(index, AccessRow{index}).first->second, analysis, site);
  }
  std::map<sass::SourceLine, std::size_t> line_indices;
  for (auto& [index, row] : rows) {
    const sass::SourceLine source = get_instruction(row).source;
    const auto [entry, is_new] = line_indices.try_emplace(source, lines.size());
    if (is_new || source.file < 0) {
      entry->second = lines.size();
      lines.push_back({source});
    }
    lines[entry->second].accesses.push_back(accesses.size());
    lines[entry->second].totals.add(row.totals);
    totals.add(row.totals);
    accesses.push_back(std::move(row));
  }
  for (LineRow& line : lines)
    std::ranges::stable_sort(line.accesses, std::greater(),
                             [&](std::size_t index) { return get_severity_key(accesses[index].totals); });
  std::ranges::stable_sort(lines, std::greater(),
                           [](const LineRow& line) { return get_severity_key(line.totals); });
  for (const std::string& file : analysis.listing->files)
    source_lines.push_back(read_source_lines(source_paths.emplace_back(input_directory / file)));
}

sass::SourceLine KernelReport::get_site_source(std::uint32_t site) const {
  return analysis.listing->instructions[analysis.program.sites[site].instruction_index].source;
}

std::string_view KernelReport::get_source_text(sass::SourceLine source) const {
  if (source.file < 0 || source.line < 1 || source.line > std::ssize(source_lines[source.file])) return "";
  return source_lines[source.file][source.line - 1];
}

std::string KernelReport::format_location(std::size_t instruction_index) const {
  const sass::SourceLine source = analysis.listing->instructions[instruction_index].source;
  return source.file < 0 ? analysis.listing->format_location(instruction_index)
                         : fmt::format("{}:{}", source_paths[source.file].filename().string(), source.line);
}

}  // namespace lanescope
