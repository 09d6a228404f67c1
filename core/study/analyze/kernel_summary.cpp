#include <set>

#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/study/analyze/kernel_report.hpp"

// A kernel's report as sentences and as JSON.

namespace lanescope {
namespace {

constexpr std::size_t kMaxNotesOfAKind = 3;

Json get_line_number(sass::SourceLine source) { return source.file < 0 ? Json() : Json(source.line); }

Json locate_instruction(const KernelReport& report, std::size_t instruction_index) {
  const sass::MachineInstruction& instruction = report.analysis.listing->instructions[instruction_index];
  return {
      {"offset", instruction.offset},
      {"opcode", instruction.opcode},
      {"file",
       instruction.source.file < 0 ? Json() : Json(report.analysis.listing->files[instruction.source.file])},
      {"line", get_line_number(instruction.source)}};
}

/// A count is null where no access of its space is known.
void add_totals(Json& object, const AccessTotals& totals, bool has_shared, bool has_global) {
  object["wavefronts"] = has_shared ? Json(totals.wavefronts) : Json();
  object["ideal_wavefronts"] = has_shared ? Json(totals.ideal_wavefronts) : Json();
  object["sectors"] = has_global ? Json(totals.sectors) : Json();
  object["ideal_sectors"] = has_global ? Json(totals.ideal_sectors) : Json();
}

void add_access_tables(const KernelReport& report, Json& data) {
  const auto is_known = [&](std::optional<std::uint32_t> site) {
    return site && !report.analysis.counts[*site].unknown_cause;
  };
  Json& instructions = data["instructions"] = Json::array();
  for (const AccessRow& row : report.accesses) {
    Json& object = instructions.emplace_back(locate_instruction(report, row.instruction_index));
    object["executed"] = row.unknown_reason.empty() ? Json(row.executed) : Json();
    add_totals(object, row.totals, is_known(row.shared_site), is_known(row.global_site));
    object["data_dependent"] = !row.unknown_reason.empty();
    if (is_known(row.shared_site) && report.analysis.counts[*row.shared_site].is_estimate)
      object["estimated"] = true;
    if (!row.unknown_reason.empty()) object["reason"] = row.unknown_reason;
  }
  Json& lines = data["lines"] = Json::array();
  for (const LineRow& line : report.lines) {
    const AccessRow& worst = report.accesses[line.accesses[0]];
    if (line.totals.wavefronts + line.totals.sectors + line.totals.unknown_count == 0) continue;
    Json& object = lines.emplace_back(Json{{"location", report.format_location(worst.instruction_index)}});
    add_totals(object, line.totals, line.totals.wavefronts > 0, line.totals.sectors > 0);
    object["data_dependent_count"] = line.totals.unknown_count > 0 ? Json(line.totals.unknown_count) : Json();
    const std::string_view source = trim(report.get_source_text(line.source));
    object["source"] = source.empty() ? report.get_instruction(worst).format()
                                      : fmt::format("{:.90}", replace_invalid_utf8(source));
  }
}

void add_races(const KernelReport& report, AnalysisResult& analysis, std::vector<std::string>& hazards) {
  const sass::KernelAnalysis& kernel = report.analysis;
  Json& races = analysis.data["races"] = Json::array();
  std::set<std::pair<std::string, std::string>> reported;
  for (const auto& [sites, race] : kernel.races) {
    const sass::AccessSite& writer = kernel.program.sites[sites.first];
    const sass::AccessSite& other = kernel.program.sites[sites.second];
    const std::array locations{report.format_location(writer.instruction_index),
                               report.format_location(other.instruction_index)};
    const bool reads = other.instruction.reads();
    if (!reported.emplace(locations[0], locations[1] + (reads ? "r" : "w")).second) continue;
    hazards.push_back(fmt::format(
        "Race: warp {} writes shared byte {} at {}, and warp {} {} it at {}, with no barrier between them{}.",
        race.warps[0], std::int64_t{race.address} - kernel.launch.kernel.shared_begin, locations[0],
        race.warps[1], reads ? "reads" : "writes", locations[1],
        reads ? "" : "; that is harmless only if both write the same value"));
    races.push_back({{"lines",
                      {get_line_number(report.get_site_source(sites.first)),
                       get_line_number(report.get_site_source(sites.second))}},
                     {"offsets",
                      {kernel.listing->instructions[writer.instruction_index].offset,
                       kernel.listing->instructions[other.instruction_index].offset}},
                     {"kind", reads ? "write-read" : "write-write"},
                     {"message", hazards.back()}});
  }
  analysis.data["races_checked"] = kernel.unchecked_races_reason.empty();
}

void add_bad_addresses(const KernelReport& report, AnalysisResult& analysis,
                       std::vector<std::string>& hazards) {
  const sass::KernelAnalysis& kernel = report.analysis;
  const sass::Launch& launch = kernel.launch;
  Json& list = analysis.data["hazards"] = Json::array();
  for (std::size_t site = 0; site < kernel.counts.size(); ++site) {
    const sass::AccessSite& access = kernel.program.sites[site];
    const auto add = [&](const std::optional<sass::BadAddress>& bad, std::string_view kind,
                         std::string_view title, const std::string& rule) {
      if (!bad) return;
      // The address has 24 bits, so a negative index wraps.
      const std::int64_t byte =
          (sass::to_signed(bad->address << 8) >> 8) - std::int64_t{launch.kernel.shared_begin};
      hazards.push_back(fmt::format("{}: {} at {} uses shared byte {} in thread {} of block {}, but {}.",
                                    title, access.instruction.name,
                                    report.format_location(access.instruction_index), byte,
                                    bad->warp.warp * kWarpSize + bad->lane, bad->warp.block, rule));
      list.emplace_back(locate_instruction(report, access.instruction_index))
          .update({{"kind", kind}, {"message", hazards.back()}});
    };
    add(kernel.counts[site].out_of_bounds, "out-of-bounds", "Out of bounds",
        fmt::format("the block has {} bytes{}", launch.get_shared_end() - launch.kernel.shared_begin,
                    launch.dynamic_shared_bytes == 0 ? "; dynamic shared memory needs --shared-bytes" : ""));
    add(kernel.counts[site].misaligned, "misaligned", "Misaligned",
        fmt::format("it needs a multiple of {}", access.instruction.bytes));
  }
}

std::string summarize_costs(const KernelReport& report) {
  const AccessTotals& totals = report.totals;
  const auto locate_worst = [&](auto get_excess) {
    const auto line = std::ranges::max_element(
        report.lines, {}, [&](const LineRow& row) { return std::invoke(get_excess, row.totals); });
    return report.format_location(report.accesses[line->accesses[0]].instruction_index);
  };
  std::vector<std::string> sentences;
  if (report.analysis.program.has_hidden_code)
    sentences.emplace_back(
        "Incomplete: the functions that the kernel calls are not counted; compile it without -G and -rdc.");
  if (totals.get_excess_wavefronts() > 0) {
    sentences.push_back(fmt::format(
        "Bank conflicts: {} wavefronts (ideal: {}), worst at {}.", format_integer(totals.wavefronts),
        format_integer(totals.ideal_wavefronts), locate_worst(&AccessTotals::get_excess_wavefronts)));
  }
  if (totals.get_excess_sectors() > 0) {
    sentences.push_back(fmt::format("Uncoalesced: {} sectors (ideal: {}), worst at {}.",
                                    format_integer(totals.sectors), format_integer(totals.ideal_sectors),
                                    locate_worst(&AccessTotals::get_excess_sectors)));
  }
  if (sentences.empty() && totals.wavefronts + totals.sectors > 0)
    sentences.push_back(fmt::format("No bank conflict and no uncoalesced access{}.",
                                    totals.unknown_count > 0 ? " among those that are known" : ""));
  if (totals.unknown_count > 0)
    sentences.push_back(fmt::format("{} of {} accesses {} on data.", totals.unknown_count,
                                    report.accesses.size(),
                                    totals.unknown_count == 1 ? "depends" : "depend"));
  return sentences.empty() ? "The launch has no shared or global access to count."
                           : fmt::format("{}", fmt::join(sentences, " "));
}

void add_limited_notes(AnalysisResult& analysis, std::span<const std::string> notes) {
  append_range(analysis.notes, notes.first(std::min(notes.size(), kMaxNotesOfAKind)));
  if (notes.size() > kMaxNotesOfAKind)
    analysis.notes.back() +=
        fmt::format(" {} more like this are in the JSON.", notes.size() - kMaxNotesOfAKind);
}

void add_coverage_notes(const KernelReport& report, AnalysisResult& analysis) {
  const sass::KernelAnalysis& kernel = report.analysis;
  std::vector<std::string> unknown_notes;
  std::set<std::string_view> reasons;
  for (const AccessRow& row : report.accesses) {
    if (!row.unknown_reason.empty() && reasons.insert(row.unknown_reason).second)
      unknown_notes.push_back(fmt::format("{} at {} is not counted, as {}.",
                                          report.get_instruction(row).opcode,
                                          report.format_location(row.instruction_index), row.unknown_reason));
  }
  add_limited_notes(analysis, unknown_notes);
  if (const auto count = std::ranges::count(kernel.counts, true, &sass::SiteCounts::is_estimate); count > 0)
    analysis.notes.push_back(
        fmt::format("The wavefronts of {} are estimates, as cp.async reads scattered addresses there.",
                    format_count(count, "instruction")));
  for (const std::size_t index : kernel.overwritten_arguments)
    analysis.notes.push_back(fmt::format(
        "The kernel writes to the buffer of argument {}, so its contents were not used.", index + 1));
  Json& uncounted = analysis.data["not_counted"] = Json::array();
  std::set<std::string_view> mnemonics;
  for (const std::size_t index : kernel.program.uncounted_instructions) {
    uncounted.push_back(locate_instruction(report, index));
    const std::string_view mnemonic = split_text(kernel.listing->instructions[index].opcode, ".").at(0);
    mnemonics.insert(mnemonic == "CALL" ? "calls outside the kernel, such as printf and assert" : mnemonic);
  }
  if (!mnemonics.empty())
    analysis.notes.push_back(fmt::format("Not counted: {}.", fmt::join(mnemonics, ", ")));
  if (!kernel.unchecked_races_reason.empty())
    analysis.notes.push_back(fmt::format("Not all races were checked: {}.", kernel.unchecked_races_reason));
  if (kernel.is_sampled()) {
    analysis.notes.push_back(fmt::format(
        "Sampled: the counts are scaled from {} of {}. Raise --max-steps to run all.",
        format_integer(kernel.covered_block_count), format_count(kernel.launch.get_block_count(), "block")));
  }
  if (kernel.listing->files.empty())
    analysis.notes.emplace_back("The code has no line information; compile it with -lineinfo.");
}

void add_fixes(const KernelReport& report, AnalysisResult& analysis) {
  Json& fixes = analysis.data["fixes"] = Json::array();
  std::vector<std::string> notes;
  std::set<std::uint32_t> arrays;
  for (const sass::Fix& fix : report.analysis.fixes) {
    FixText text = describe_fix(report, fix);
    if (arrays.insert(fix.array.begin).second) {
      notes.push_back(fmt::format("Fix: {}. The kernel's {} wavefronts become {}.", text.description,
                                  format_integer(report.totals.wavefronts),
                                  format_integer(report.totals.wavefronts - fix.saved_wavefronts)));
    }
    analysis.snippets.push_back({text.description, text.code});
    fixes.push_back(std::move(text.data));
  }
  add_limited_notes(analysis, notes);
  if (fixes.empty() && report.totals.get_excess_wavefronts() > 0) {
    analysis.notes.push_back(report.analysis.no_fix_reason.empty()
                                 ? "No padding or swizzle that keeps the vectors whole has fewer wavefronts."
                                 : fmt::format("No fix is proposed, as {}.", report.analysis.no_fix_reason));
  }
}

}  // namespace

void describe_kernel(const KernelReport& report, AnalysisResult& analysis) {
  const sass::Launch& launch = report.analysis.launch;
  const AccessTotals& totals = report.totals;
  Json& data = analysis.data;
  data.update({{"kernel", report.kernel_name},
               {"architecture", fmt::format("sm_{}", report.architecture)},
               {"grid", launch.grid},
               {"block", launch.block},
               {"shared_bytes", launch.dynamic_shared_bytes},
               {"sampled", report.analysis.is_sampled()},
               {"steps", report.analysis.step_count}});
  data["conflict_free"] = totals.get_excess_wavefronts() > 0 ? Json(false)
                          : totals.unknown_shared_count > 0 || report.analysis.program.has_hidden_code
                              ? Json()
                              : Json(true);
  add_totals(data, totals, true, true);
  add_access_tables(report, data);
  analysis.table_key = "lines";

  std::vector<std::string> hazards;
  add_bad_addresses(report, analysis, hazards);
  add_races(report, analysis, hazards);
  analysis.verdict = hazards.empty() ? summarize_costs(report) : hazards[0];
  if (!hazards.empty()) {
    add_limited_notes(analysis, std::span(hazards).subspan(1));
    analysis.notes.push_back(summarize_costs(report));
  }
  analysis.severity =
      !hazards.empty() || totals.get_excess_wavefronts() > 0 ? Severity::bad
      : totals.get_excess_sectors() + totals.unknown_count > 0 || report.analysis.program.has_hidden_code
          ? Severity::warning
          : Severity::good;
  add_fixes(report, analysis);
  add_coverage_notes(report, analysis);
  analysis.metrics = {
      {"Kernel", fmt::format("{:.80}, sm_{}", sass::get_short_name(report.kernel_name), report.architecture),
       sass::demangle(report.kernel_name)},
      {"Launch",
       fmt::format("{} blocks of {} threads", format_shape(launch.grid), format_shape(launch.block)),
       "The grid and the block."},
      {"Wavefronts",
       fmt::format("{} (ideal: {})", format_integer(totals.wavefronts),
                   format_integer(totals.ideal_wavefronts)),
       "The passes through shared memory over the whole launch, of the accesses that are known."},
      {"Sectors",
       fmt::format("{} (ideal: {})", format_integer(totals.sectors), format_integer(totals.ideal_sectors)),
       "The 32-byte sectors of global memory that warps ask for over the whole launch, before any cache."}};
}

}  // namespace lanescope
