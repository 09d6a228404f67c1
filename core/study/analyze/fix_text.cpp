#include <climits>
#include <set>

#include "core/arch/element_type.hpp"
#include "core/base/text.hpp"
#include "core/study/analyze/kernel_report.hpp"

namespace lanescope {
namespace {

constexpr std::string_view kPunctuation = " \t\r()[]{}<>,;=+-*/%&|^!~?:.\"";

struct SharedDeclaration {
  std::string_view name;
  std::optional<ElementType> type;
};

/// Whether the statement that this line is part of has the name.
bool statement_mentions(const KernelReport& report, sass::SourceLine source, std::string_view name) {
  constexpr int kMaxDistance = 4;
  const auto ends_statement = [&](int line) {
    const std::string_view text = trim(report.get_source_text({source.file, line}));
    return text.empty() || std::string_view(";{}").contains(text.back());
  };
  int line = source.line;
  while (line > std::max(source.line - kMaxDistance, 1) && !ends_statement(line - 1)) --line;
  for (; line - kMaxDistance <= source.line && line < INT_MAX; ++line) {
    if (std::ranges::contains(split_text(report.get_source_text({source.file, line}), kPunctuation), name))
      return true;
    if (ends_statement(line)) break;
  }
  return false;
}

/// The `__shared__` array that every access of the range names, if there is exactly one.
std::optional<SharedDeclaration> find_shared_declaration(const KernelReport& report,
                                                         const std::set<sass::SourceLine>& accesses) {
  std::map<std::string_view, SharedDeclaration> candidates;
  const sass::SourceLine first = *accesses.begin();
  for (int line = 1;
       line <=
       std::min<std::int64_t>(first.line, first.file < 0 ? 0 : std::ssize(report.source_lines[first.file]));
       ++line) {
    const std::string_view text = report.get_source_text({first.file, line});
    if (!text.contains("__shared__") || trim(text).starts_with("//")) continue;
    std::optional<ElementType> type;
    for (const std::string_view word : split_text(text.substr(0, text.find(';')), " \t,")) {
      if (!word.contains('[')) {
        if (const auto named = find_element_type(word)) type = named;
        continue;
      }
      const std::string_view name = word.substr(0, word.find('['));
      // A later declaration of a name hides an earlier one.
      if (std::ranges::all_of(
              accesses, [&](sass::SourceLine access) { return statement_mentions(report, access, name); }))
        candidates[name] = {name, type};
    }
  }
  return candidates.size() == 1 ? std::optional(candidates.begin()->second) : std::nullopt;
}

}  // namespace

FixText describe_fix(const KernelReport& report, const sass::Fix& fix) {
  const sass::Remapping& remapping = fix.remapping;
  const bool is_padding = remapping.padding_bytes != 0;
  std::set<sass::SourceLine> sources;
  for (const std::uint32_t site : fix.array.sites) sources.insert(report.get_site_source(site));
  std::set<int> lines;
  for (const sass::SourceLine source : sources) {
    if (source.file >= 0) lines.insert(source.line);
  }
  const std::optional<SharedDeclaration> declaration = find_shared_declaration(report, sources);
  std::uint32_t element_bytes =
      declaration && declaration->type ? std::max(declaration->type->bits / 8, 1) : 1;
  if ((is_padding ? remapping.row_bytes | remapping.padding_bytes : 1U << remapping.base) % element_bytes !=
      0)
    element_bytes = 1;
  const std::string_view unit = element_bytes == 1 ? "byte" : "element";
  const std::uint32_t begin = fix.array.begin - report.analysis.launch.kernel.shared_begin;
  const std::uint32_t bytes = fix.array.end - fix.array.begin;
  const std::string array = declaration
                                ? std::string(declaration->name)
                                : fmt::format("shared bytes {} to {}{}{}", begin, begin + bytes - 1,
                                              lines.empty() ? "" : ", at lines ", fmt::join(lines, ", "));
  FixText text;
  text.data = {{"description", ""},
               {"wavefronts_before", report.totals.wavefronts},
               {"wavefronts_after", report.totals.wavefronts - fix.saved_wavefronts},
               {"kind", is_padding ? "padding" : "swizzle"},
               {"array", declaration ? Json(declaration->name) : Json()},
               {"lines", lines},
               {"first_byte", begin},
               {"bytes", bytes},
               {"element_bytes", element_bytes}};
  // The code maps whole vectors, in a form in which the compiler still sees their alignment.
  const std::uint32_t vector_length = std::max(fix.array.vector_bytes / element_bytes, 1U);
  const std::string_view name = vector_length > 1 ? "vector" : "index";
  std::string expression;
  if (is_padding) {
    const std::uint32_t row = remapping.row_bytes / element_bytes;
    const std::uint32_t padding = remapping.padding_bytes / element_bytes;
    text.description = fmt::format("Pad each row of {} by {}, to {}, in {}", format_count(row, unit), padding,
                                   row + padding, array);
    expression = fmt::format("{0} + {0} / {1} * {2}", name, row / vector_length, padding / vector_length);
    text.data.update({{"row", row}, {"padding", padding}});
  } else {
    const int base = remapping.base - std::countr_zero(element_bytes);
    text.description = fmt::format("Swizzle the {}s with Sw<{},{},{}> in {}", unit, remapping.bits, base,
                                   remapping.shift, array);
    expression = fmt::format("{0} ^ (({0} >> {1}) & {2})", name, remapping.shift,
                             (((1U << remapping.bits) - 1) << base) / vector_length);
    text.data["swizzle"] = {remapping.bits, base, remapping.shift};
  }
  const std::string body =
      vector_length == 1
          ? fmt::format("  return {};\n", expression)
          : fmt::format("  const unsigned vector = index / {0};\n  return ({1}) * {0} + index % {0};\n",
                        vector_length, expression);
  const std::string_view function = is_padding ? "pad_index" : "swizzle_index";
  text.code = fmt::format("// {}.\n// Give it at least {}, and pass each flat index through this function.\n",
                          sanitize_text(text.description),
                          format_count(remapping.get_size(bytes) / element_bytes, unit));
  if (vector_length > 1) {
    text.code += fmt::format(
        "// To keep {0} adjacent {1}s one access, use __align__({2}), and index them as {3}(first) + i.\n",
        vector_length, unit, fix.array.vector_bytes, function);
  }
  if (is_padding)
    text.code +=
        "// If the row is its last dimension, lengthen that instead, with any stride given for it.\n";
  text.code += fmt::format("__device__ constexpr unsigned {}(unsigned index) {{\n{}}}\n", function, body);
  text.data["description"] = text.description;
  text.data["code"] = text.code;
  return text;
}

}  // namespace lanescope
