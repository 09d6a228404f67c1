#pragma once

#include <any>
#include <nlohmann/json.hpp>
#include <typeindex>

#include "core/base/error.hpp"
#include "core/scene/figure.hpp"

// A study turns a topic's parameters into an AnalysisResult. The window and the command line only show it.

namespace lanescope {

using Json = nlohmann::ordered_json;

enum class Severity : std::uint8_t { neutral, good, warning, bad };

struct Metric {
  std::string label;
  std::string value;
  /// Defines the metric.
  std::string help;
};

/// Something to copy, such as source code.
struct Snippet {
  std::string label;
  std::string text;

  bool operator==(const Snippet&) const = default;
};

struct AnalysisResult {
  /// The finding, in a sentence.
  std::string verdict;
  Severity severity = Severity::neutral;
  /// Whether the command line exits with status 1.
  bool has_failed_check = false;
  std::vector<std::string> notes;
  std::vector<Metric> metrics;
  std::vector<Snippet> snippets;
  /// What `--json` prints.
  Json data = Json::object();
  /// The key in `data` of a table to show; empty if there is none.
  std::string table_key;
  /// For a result with steps: their names, and the one that the figure shows.
  std::vector<std::string> step_names;
  int step_index = 0;
  std::shared_ptr<Figure> figure;
  /// Set by a study that failed. Its details may still be of use.
  std::optional<Error> error;
  /// One value of each struct that `edit_details` was called with.
  std::map<std::type_index, std::any> details_by_type;

  /// What a topic's controls need to know, such as the names to choose from. Each topic has its own struct.
  template <class Details>
  Details& edit_details() {
    return std::any_cast<Details&>(details_by_type.try_emplace(typeid(Details), Details()).first->second);
  }

  /// The struct's defaults if the study did not set it.
  template <class Details>
  const Details& get_details() const {
    static const Details defaults;
    const auto found = details_by_type.find(typeid(Details));
    return found == details_by_type.end() ? defaults : std::any_cast<const Details&>(found->second);
  }
};

/// The number, or for a non-finite one "inf", "-inf" or "nan".
Json json_number(double value);

/// The verdict, notes and metrics as aligned plain text.
std::string to_text(const AnalysisResult& analysis);

/// A `lanescope-cli` command for a POSIX shell, with each argument quoted as it needs.
Snippet command_line(const std::vector<std::string>& arguments);

}  // namespace lanescope
