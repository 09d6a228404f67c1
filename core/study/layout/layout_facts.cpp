#include "core/study/layout/layout_facts.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/expr/source_code.hpp"
#include "core/layout/facts.hpp"

namespace lanescope {
namespace {

constexpr const char* kOpen = "not determined";

std::string format_tristate(Tristate truth) {
  return truth == Tristate::yes ? "yes" : truth == Tristate::no ? "no" : kOpen;
}
Json tristate_to_json(Tristate truth) {
  return truth == Tristate::not_determined ? Json() : Json(truth == Tristate::yes);
}

void report_extent(AnalysisResult& analysis, const ComposedLayout& layout,
                   const std::optional<OffsetRange>& range, ElementType type) {
  const std::int64_t extent = range ? range->maximum + 1 : 0;
  analysis.data["extent"] = range ? Json(extent) : Json();
  analysis.data["lowest"] = range ? Json(range->minimum) : Json();
  analysis.metrics.push_back(
      {"Extent",
       range ? fmt::format("{} ({} of {})", format_integer(extent),
                           format_bytes(static_cast<double>(extent) * type.bits / 8), type.name)
             : kOpen,
       "The largest offset + 1: the elements that a buffer for this layout needs."});
  if (range && range->minimum != 0)
    analysis.metrics.push_back(
        {"Lowest offset", format_integer(range->minimum), "The smallest offset of any coordinate."});
  const auto cosize = [&](const char* key, const char* label, std::int64_t value, const char* help) {
    analysis.data[key] = value;
    if (range && value != extent)
      analysis.metrics.push_back(
          {label, format_integer(value) + (value < extent ? ", too small" : ""), help});
  };
  cosize("cpp_cosize", "CuTe's cosize", layout.inner().cosize(),
         "What cosize() gives in CuTe C++: that of the innermost layout.");
  if (!layout.is_plain() && !layout.stages().back().is_shift()) {
    cosize("pycute_cosize", "pycute's cosize", pycute_cosize(layout),
           "What cosize() gives in pycute: that of the outermost swizzle or layout.");
  }
  if (range && layout.inner().cosize() < extent && !layout.stages().back().is_shift()) {
    analysis.verdict += fmt::format(" It needs {}, but CuTe's cosize says {}.",
                                    format_count(extent, "element"), format_integer(layout.inner().cosize()));
    analysis.severity = Severity::warning;
  }
}

}  // namespace

void report_layout(AnalysisResult& analysis, const ComposedLayout& layout, ElementType type) {
  const auto range = offset_range(layout);
  const PropertyCheck injective = is_injective(layout);
  const Tristate compact = is_compact(layout);
  const std::string subject = layout.rank() > 1 ? format_shape(layout.shape().mode_sizes()) + " elements"
                                                : format_count(layout.size(), "element");
  if (injective.truth == Tristate::no) {
    analysis.verdict =
        fmt::format("{}, some at the same offset: {}.", subject, format_collision(layout, injective));
    analysis.severity = Severity::warning;
  } else if (injective.truth == Tristate::yes && range) {
    const std::int64_t holes = range->maximum - range->minimum + 1 - layout.size();
    analysis.verdict = fmt::format("{}, each at its own offset from {} to {}, with {}.", subject,
                                   format_integer(range->minimum), format_integer(range->maximum),
                                   holes == 0 ? "no holes" : format_count(holes, "hole"));
    analysis.severity = Severity::good;
  } else {
    analysis.verdict = subject + ", too many for every fact to be determined.";
  }

  analysis.data["layout"] = to_string(layout);
  analysis.data["size"] = layout.size();
  analysis.data["shape"] = layout.shape().mode_sizes();
  analysis.data["dtype"] = type.name;
  analysis.metrics.push_back(
      {"Layout", to_string(layout), "The layout that was read, with offsets in elements."});
  analysis.metrics.push_back({"Size", format_integer(layout.size()), "The number of coordinates."});
  report_extent(analysis, layout, range, type);
  analysis.data["injective"] = tristate_to_json(injective.truth);
  analysis.data["compact"] = tristate_to_json(compact);
  analysis.metrics.push_back(
      {"Injective", format_tristate(injective.truth), "Whether every coordinate has an offset of its own."});
  analysis.metrics.push_back(
      {"Compact", format_tristate(compact),
       "Whether the offsets are distinct and leave no hole between the lowest and the highest."});
  for (int mode = 0; mode < layout.rank(); ++mode) {
    const std::int64_t width = vector_width(layout, mode);
    analysis.data["vector_widths"].push_back(width);
    analysis.metrics.push_back(
        {fmt::format("Vector, mode {}", mode),
         fmt::format("{} ({})", format_integer(width),
                     format_bytes(static_cast<double>(width) * type.bits / 8)),
         "The widest access along this mode whose elements are always contiguous and aligned."});
  }
  analysis.snippets = source_snippets(layout, type);
}

std::vector<Snippet> source_snippets(const ComposedLayout& layout, ElementType type) {
  std::vector<Snippet> snippets{{"Layout", to_string(layout)},
                                {"CuTe C++", to_cute_cpp(layout)},
                                {"CuTe DSL", to_cute_dsl(layout)},
                                {"pycute", to_pycute(layout)},
                                {"CUDA", to_cuda_function(layout)}};
  if (const auto attribute = to_triton(layout, type.bits)) snippets.push_back({"Triton", *attribute});
  return snippets;
}

void report_swizzles(AnalysisResult& analysis, const LayoutValue& value, ElementType type) {
  constexpr std::array kUnits{"element offsets", "bytes", "the byte address"};
  const char* unit = kUnits.at(static_cast<std::size_t>(value.unit));
  for (const Stage& stage : value.layout.stages()) {
    const Swizzle* swizzle = stage.swizzle();
    if (!swizzle || swizzle->bits() == 0) continue;
    const int base = swizzle->base() + std::countr_zero(static_cast<unsigned>(type.bits)) - 3;
    const std::string on_bytes = base < 0
                                     ? "none: it splits bytes"
                                     : fmt::format("Sw<{},{},{}>", swizzle->bits(), base, swizzle->shift());
    analysis.metrics.push_back(
        {"On elements", to_string(*swizzle), "The swizzle as it acts on element offsets."});
    analysis.metrics.push_back(
        {"On bytes", on_bytes,
         "The same permutation as a swizzle of byte addresses, as TMA, wgmma and smem_ptr take it."});
    analysis.data["swizzles"].push_back({{"acts_on", unit},
                                         {"on_elements", to_string(*swizzle)},
                                         {"on_bytes", base < 0 ? Json() : Json(on_bytes)}});
  }
  if (!analysis.data.contains("swizzles")) return;
  const Json& last = analysis.data["swizzles"].back();
  const bool on_elements = value.unit == SwizzleUnit::elements;
  std::string note = fmt::format("The swizzle is read as acting on {}.", unit);
  if (!last["on_bytes"].is_null()) {
    note += fmt::format(" For {} that is {} on {}.", type.name,
                        last[on_elements ? "on_bytes" : "on_elements"].get<std::string>(),
                        on_elements ? "bytes" : "elements");
  }
  if (on_elements) note += " If your kernel moves it onto a pointer, read it on bytes.";
  if (value.unit == SwizzleUnit::address && value.layout.stages().back().is_shift())
    note += " The pointer is not aligned to the swizzle, which shifts the pattern.";
  analysis.notes.insert(analysis.notes.begin(), note);
}

void report_comparison(AnalysisResult& analysis, const ComposedLayout& a, const ComposedLayout& b) {
  const PropertyCheck same = a.size() == b.size() ? same_map(a, b) : PropertyCheck{Tristate::no};
  analysis.data["same_map"] = tristate_to_json(same.truth);
  analysis.severity = same.truth == Tristate::yes ? Severity::good : Severity::warning;
  if (a.size() != b.size()) {
    analysis.verdict = fmt::format("Different maps: one has {} and the other {}.",
                                   format_count(a.size(), "element"), format_integer(b.size()));
  } else if (same.truth == Tristate::no) {
    const std::string position = format_coordinate(same.index, a.shape());
    analysis.data["first_difference"] = {{"index", same.index}, {"coordinate", position}};
    analysis.verdict = fmt::format("Different maps: at coordinate {} one gives {} and the other {}.",
                                   position, a(same.index), b(same.index));
  } else if (same.truth == Tristate::yes) {
    analysis.verdict = a.shape().mode_sizes() == b.shape().mode_sizes()
                           ? "The same map: every coordinate has the same offset in both."
                           : "The same map by 1-D index, under different shapes.";
  } else {
    analysis.verdict = fmt::format("Whether they are the same map is {}: the first {} offsets agree.", kOpen,
                                   format_integer(kEnumerationLimit));
  }
}

}  // namespace lanescope
