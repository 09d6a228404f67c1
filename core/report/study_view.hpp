#pragma once

#include "core/report/parameter_schema.hpp"

namespace lanescope {

/// A topic, as the workspace, the window and the command line see it. Its directory also declares
/// `ParameterSchema describe_parameters(Parameters&)`, and core/study/workspace.hpp registers it.
template <class Parameters>
struct StudyView {
  /// The text of its tab.
  std::string_view title;
  /// Its subcommand, and the help of that.
  std::string_view command;
  std::string_view description;
  /// What a new workspace starts with.
  Parameters (*make_parameters)();
  AnalysisResult (*run)(const Parameters& parameters, Backend& backend);
};

/// The options that give these parameters to a command whose own are `defaults`.
template <class Parameters>
std::vector<std::string> format_options(Parameters parameters, Parameters defaults = {}) {
  return describe_parameters(parameters).format_options(describe_parameters(defaults));
}

}  // namespace lanescope
