#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {

int show_step(AnalysisResult& analysis, const std::vector<std::pair<std::string, std::string>>& steps,
              int step) {
  if (step < 0 || step >= std::ssize(steps)) step = static_cast<int>(steps.size()) - 1;
  for (const auto& [name, text] : steps) {
    analysis.data["steps"].push_back({{"name", name}, {"text", text}});
    analysis.step_names.push_back(name);
  }
  analysis.step_index = step;
  analysis.verdict = steps[step].second;
  return step;
}

std::string format_steps(const AnalysisResult& analysis) {
  std::string text;
  for (const Json& step : analysis.data.at("steps")) {
    text += fmt::format("\n{:11} {}", step["name"].get<std::string>(), step["text"].get<std::string>());
    for (const Json& row : step.value("rows", Json::array()))
      text += fmt::format("\n{:11} {}", "", row.get<std::string>());
  }
  return text + "\n";
}

std::uint64_t to_unsigned(long double number, std::uint64_t largest, std::string_view what) {
  if (number == std::floor(number) && number >= 0 && number <= static_cast<long double>(largest))
    return static_cast<std::uint64_t>(number);
  fail("{} must be a whole number from 0 to {}, not {}", what, largest, number);
}

std::uint64_t parse_unsigned(std::string_view text, std::string_view what) {
  const std::vector<long double> numbers = parse_numbers(text);
  if (numbers.size() != 1) fail("{} must be one number, not '{}'", what, text);
  return to_unsigned(numbers[0], UINT64_MAX, what);
}

}  // namespace lanescope
