#include "core/study/analyze/analyze_study.hpp"

#include <numeric>
#include <ranges>

#include "core/base/containers.hpp"
#include "core/base/parallel.hpp"
#include "core/sass/cuda_tools.hpp"
#include "core/sass/kernel_file.hpp"
#include "core/study/analyze/access_view.hpp"

namespace lanescope {
namespace {

using sass::KernelEntry;

sass::LaunchRequest make_launch_request(const KernelEntry& entry, const AnalyzeParameters& parameters) {
  sass::LaunchRequest request = entry.request;
  if (!trim(parameters.grid).empty()) request.grid = sass::parse_dimensions(parameters.grid, "grid");
  if (!trim(parameters.block).empty()) request.block = sass::parse_dimensions(parameters.block, "block");
  if (parameters.shared_bytes >= 0) request.shared_bytes = parameters.shared_bytes;
  request.arguments = parameters.arguments;
  return request;
}

std::shared_ptr<const KernelReport> make_kernel_report(const KernelEntry& entry,
                                                       const AnalyzeParameters& parameters,
                                                       Progress* progress) {
  const auto cubin = sass::open_cubin(entry);
  const auto kernel = std::ranges::find(cubin->kernels(), entry.name, &sass::Cubin::Kernel::name);
  if (kernel == cubin->kernels().end()) fail("{} has no kernel {}", cubin->path().string(), entry.name);
  sass::Launch launch = sass::make_launch(make_launch_request(entry, parameters),
                                          cubin->read_kernel_info(entry.name), cubin->architecture());
  const auto listing = std::make_shared<const sass::Listing>(sass::disassemble(*cubin, *kernel));
  return std::make_shared<KernelReport>(
      entry.name, cubin->architecture(),
      sass::analyze_launch(listing, std::move(launch),
                           parameters.max_steps > 0 ? parameters.max_steps : sass::kDefaultMaxSteps,
                           progress),
      std::filesystem::absolute(parameters.file).parent_path());
}

void list_kernel_choices(const std::vector<KernelEntry>& entries, AnalyzeDetails& details) {
  details.is_capture = entries[0].occurrence.has_value();
  for (const KernelEntry& entry : entries) {
    const std::string label = details.is_capture ? fmt::format("{}: {}", details.kernel_choices.size(),
                                                               sass::get_short_name(entry.name))
                                                 : sass::demangle(entry.name);
    details.kernel_choices.emplace_back(entry.name, fmt::format("{:.200}", replace_invalid_utf8(label)));
  }
}

std::vector<std::size_t> select_entries(const std::vector<KernelEntry>& entries,
                                        const AnalyzeParameters& parameters) {
  const bool is_capture = entries[0].occurrence.has_value();
  if (is_capture && parameters.launch >= 0) {
    if (parameters.launch >= std::ssize(entries))
      fail("the capture has launches 0 to {}, got {}", entries.size() - 1, parameters.launch);
    return {static_cast<std::size_t>(parameters.launch)};
  }
  const std::vector<std::size_t> indices = sass::find_kernels(entries, trim(parameters.kernel));
  if (indices.size() == 1 || is_capture) return indices;
  constexpr int kMaxListedKernels = 20;
  const auto get_label = [&](std::size_t index) {
    return fmt::format("{:.200}", replace_invalid_utf8(sass::demangle(entries[index].name)));
  };
  fail("there are {} kernels; choose one with --kernel: {}{}", indices.size(),
       fmt::join(indices | std::views::take(kMaxListedKernels) | std::views::transform(get_label), "; "),
       indices.size() > kMaxListedKernels ? "; ..." : "");
}

/// Analyses several launches of a capture, and returns the report with the most excess wavefronts.
std::shared_ptr<const KernelReport> summarize_launches(const std::vector<KernelEntry>& entries,
                                                       const std::vector<std::size_t>& indices,
                                                       const AnalyzeParameters& parameters,
                                                       AnalysisResult& analysis) {
  std::vector<std::shared_ptr<const KernelReport>> reports(indices.size());
  std::vector<Json> results(indices.size());
  if (parameters.progress) parameters.progress->total_element_count = std::ssize(indices);
  parallel_for(std::ssize(indices), 1, [&](std::int64_t index, std::int64_t /*end*/) {
    const KernelEntry& entry = entries[indices[index]];
    AnalysisResult one{
        .data = {{"launch", indices[index]}, {"kernel", entry.name}, {"occurrence", *entry.occurrence}}};
    try {
      reports[index] = make_kernel_report(entry, parameters, nullptr);
      describe_kernel(*reports[index], one);
      one.data["verdict"] = one.verdict;
    } catch (const Error& error) {
      one.data["error"] = error.what();
    }
    results[index] = std::move(one.data);
    if (parameters.progress) ++parameters.progress->element_count;
  });
  const auto get_excess = [](const auto& report) {
    return report ? std::pair(report->totals.get_excess_wavefronts(), report->totals.get_excess_sectors())
                  : std::pair(-1L, -1L);
  };
  std::vector<std::size_t> order(indices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t index) { return get_excess(reports[index]); });
  if (!reports[order[0]]) throw Error(results[order[0]]["error"].get<std::string>());

  describe_kernel(*reports[order[0]], analysis);
  analysis.verdict = fmt::format("Of {} launches, launch {} is the worst. {}", indices.size(),
                                 indices[order[0]], analysis.verdict);
  Json& summary = analysis.data["summary"] = Json::array();
  for (const std::size_t index : order) {
    const Json& result = results[index];
    Json& row = summary.emplace_back(Json{
        {"launch", indices[index]},
        {"kernel",
         fmt::format("{:.60}", replace_invalid_utf8(sass::get_short_name(entries[indices[index]].name)))}});
    for (const char* key : {"wavefronts", "ideal_wavefronts", "sectors", "ideal_sectors"})
      row[key] = result.value(key, Json());
    const int unknown_count = reports[index] ? reports[index]->totals.unknown_count : 0;
    row["data_dependent_count"] = unknown_count > 0 ? Json(unknown_count) : Json();
    const std::int64_t hazard_count =
        reports[index] ? std::ssize(result["races"]) + std::ssize(result["hazards"]) : 0;
    row["message"] = hazard_count > 0
                         ? format_count(hazard_count, "hazard")
                         : result.value("error", result.value("sampled", false) ? "sampled" : "");
  }
  analysis.table_key = "summary";
  analysis.data["launches"] = std::move(results);
  return reports[order[0]];
}

std::string describe_change(const KernelReport& before, const KernelReport& after) {
  const auto compare = [](std::string_view name, std::int64_t old_count, std::int64_t new_count) {
    return old_count == new_count
               ? fmt::format("{} unchanged", name)
               : fmt::format("{} {} → {}", name, format_integer(old_count), format_integer(new_count));
  };
  std::vector<std::string> parts{compare("wavefronts", before.totals.wavefronts, after.totals.wavefronts),
                                 compare("sectors", before.totals.sectors, after.totals.sectors)};
  if (before.totals.unknown_count != after.totals.unknown_count)
    parts.push_back(
        compare("data-dependent accesses", before.totals.unknown_count, after.totals.unknown_count));
  if (before.analysis.races.size() != after.analysis.races.size())
    parts.push_back(compare("racing pairs of instructions", std::ssize(before.analysis.races),
                            std::ssize(after.analysis.races)));
  return fmt::format("Since the file changed: {}.", fmt::join(parts, ", "));
}

}  // namespace

std::vector<std::filesystem::path> list_analyze_inputs(const AnalyzeParameters& parameters) {
  std::vector<std::filesystem::path> inputs;
  for (const std::string& argument : parameters.arguments) {
    for (const std::string_view member :
         argument.starts_with('{') ? split_text(argument, "{,}") : std::vector<std::string_view>{argument}) {
      if (const std::string_view path = sass::get_buffer_path(trim(member)); !path.empty())
        inputs.emplace_back(path);
    }
  }
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(parameters.file, ignored)) {
    if (contains_word(".cubin .json .jsonl", entry.path().extension().string()))
      inputs.push_back(entry.path());
  }
  return inputs;
}

void AnalyzeStudy::study(const AnalyzeParameters& parameters, Backend& backend, AnalysisResult& analysis) {
  const std::vector<KernelEntry> entries = sass::open_kernels(parameters.file, parameters.compile);
  AnalyzeDetails& details = analysis.edit_details<AnalyzeDetails>();
  list_kernel_choices(entries, details);
  const std::vector<std::size_t> indices = select_entries(entries, parameters);
  if (indices.size() > 1) {
    details.report = summarize_launches(entries, indices, parameters, analysis);
  } else {
    const KernelEntry& entry = entries[indices[0]];
    const auto cubin = sass::open_cubin(entry);
    const std::vector<sass::KernelParameter> signature = cubin->read_kernel_info(entry.name).parameters;
    details.signature =
        signature.empty()
            ? "no arguments"
            : fmt::format("{}, of {} bytes", format_count(std::ssize(signature), "argument"),
                          fmt::join(signature | std::views::transform(&sass::KernelParameter::size), ", "));
    const std::string request_key = fmt::format(
        "{}", std::tuple(parameters.file, entry.name, parameters.launch, parameters.grid, parameters.block,
                         parameters.shared_bytes, parameters.arguments, parameters.max_steps,
                         parameters.compile.architecture, parameters.compile.flags));
    std::string files_key = sass::make_file_stamp(cubin->path());
    for (const std::filesystem::path& path : list_analyze_inputs(parameters))
      files_key += sass::make_file_stamp(path);
    if (!report_ || request_key != request_key_ || files_key != files_key_) {
      const auto report = make_kernel_report(entry, parameters, parameters.progress.get());
      change_note_ = report_ && request_key == request_key_ ? describe_change(*report_, *report) : "";
      std::tie(report_, request_key_, files_key_) = std::tuple(report, request_key, files_key);
    }
    details.report = report_;
    if (!change_note_.empty()) analysis.notes.push_back(change_note_);
    describe_kernel(*report_, analysis);
    if (entry.occurrence) analysis.data.update({{"launch", indices[0]}, {"occurrence", *entry.occurrence}});
  }
  if (parameters.render_figure) draw_kernel_access(*details.report, parameters, analysis);
  if (parameters.measure) measure_kernel_accesses(*details.report, backend, analysis);
  AnalyzeParameters copied = parameters;
  if (!details.is_capture) copied.launch = -1;
  std::vector<std::string> command{"analyze"};
  append_range(command, format_options(copied));
  analysis.snippets.push_back(command_line(command));
}

AnalysisResult AnalyzeStudy::run(const AnalyzeParameters& parameters, Backend& backend) {
  AnalysisResult analysis;
  if (parameters.file.empty()) {
    analysis.verdict = "Open a kernel to see its bank conflicts by source line, and the fix.";
    analysis.notes = {
        "It may be CUDA source, PTX, a cubin, a program or library, a Triton cache entry or a capture. It is "
        "never run."};
    return analysis;
  }
  try {
    study(parameters, backend, analysis);
  } catch (const Error& error) {
    analysis.error = error;
  }
  return analysis;
}

}  // namespace lanescope
