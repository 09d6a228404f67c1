#include "core/report/analysis_result.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lanescope {

Json json_number(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

std::string to_text(const AnalysisResult& analysis) {
  std::string text = sanitize_text(analysis.verdict) + "\n";
  for (const std::string& note : analysis.notes) text += sanitize_text(note) + "\n";
  std::size_t width = 0;
  for (const Metric& metric : analysis.metrics) width = std::max(width, metric.label.size());
  if (!analysis.metrics.empty()) text += "\n";
  for (const Metric& metric : analysis.metrics)
    text += sanitize_text(fmt::format("{:{}}  {}", metric.label, width, metric.value)) + "\n";
  return text;
}

Snippet command_line(const std::vector<std::string>& arguments) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
  std::string line = "lanescope-cli";
  for (const std::string& argument : arguments) {
    if (!argument.empty() && argument.find_first_not_of(kPlain) == std::string::npos) {
      line += " " + argument;
      continue;
    }
    line += " '";
    // A terminal would act on a pasted control character, so printf makes each from its octal code.
    const bool is_printable = sanitize_text(argument, "\n") == argument;
    for (const char c : argument) {
      if (is_printable || (c >= ' ' && c < 0x7F) || c == '\n') {
        line += c == '\'' ? std::string("'\\''") : std::string(1, c);
      } else {
        line += fmt::format(R"sh('"$(printf '\{:03o}')"')sh", static_cast<unsigned char>(c));
      }
    }
    line += "'";
  }
  return {"Command line", line};
}

}  // namespace lanescope
