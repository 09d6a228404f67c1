#include "app/command.hpp"
#include "core/study/workspace.hpp"

// Options and whole subcommands that come from a parameter schema.

namespace lanescope {
namespace {

template <class T>
CLI::Option* add_typed_option(CLI::App& options, const Parameter& parameter, const std::string& help) {
  const std::string flag(parameter.flag);
  const auto set_value = [parameter, name = flag.substr(flag.rfind(',') + 1)](const T& value) {
    try {
      parameter.set_checked(value, name);
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  return options.add_option_function<T>(flag, set_value, help);
}

CLI::Option* add_value_option(CLI::App& options, const Parameter& parameter, const std::string& help) {
  switch (parameter.type) {
    case ParameterType::integer: return add_typed_option<std::int64_t>(options, parameter, help);
    case ParameterType::real: return add_typed_option<double>(options, parameter, help);
    case ParameterType::integer_list:
      return add_typed_option<std::vector<std::int64_t>>(options, parameter, help)
          ->delimiter(',')
          ->allow_extra_args(false);
    case ParameterType::text_list:
      return add_typed_option<std::vector<std::string>>(options, parameter, help)->allow_extra_args(false);
    default: return add_typed_option<std::string>(options, parameter, help);
  }
}

}  // namespace

void Command::add_parameters(const ParameterSchema& schema, std::string_view excluded_flags) {
  for (const Parameter& parameter : schema.parameters()) {
    if (parameter.flag.empty() || contains_word(excluded_flags, parameter.flag)) continue;
    const std::string flag(parameter.flag);
    const Json default_value = parameter.get();
    const std::string help =
        parameter.choices.empty() || parameter.accepts_other_text
            ? parameter.help
            : fmt::format("{}. One of {}", parameter.help, fmt::join(parameter.choices, ", "));
    if (parameter.path) {
      add_input(flag, *parameter.path, help)->required(!flag.starts_with('-'));
    } else if (parameter.type == ParameterType::flag) {
      options.add_flag_callback(
          flag, [parameter, value = default_value != true] { parameter.set(value, {}); }, help);
    } else {
      CLI::Option* option = add_value_option(options, parameter, help);
      if (default_value.is_string() ? !parameter.choices.empty()
                                    : default_value.is_number() && default_value > 0)
        option->default_str(parameter.format().at(0));
    }
  }
}

void add_view_commands(Commands& commands, CLI::App& program) {
  for (const ViewDefinition& view : list_views()) {
    if (std::ranges::any_of(commands,
                            [&](const auto& command) { return command->options.get_name() == view.command; }))
      continue;
    Command& command = add_command(commands, program, view.command, view.description);
    const auto workspace = std::make_shared<Workspace>();
    command.add_parameters(view.describe(*workspace));
    command.add_picture_options();
    command.run = [&command, &view, workspace] {
      AnalysisResult analysis = view.run(*workspace, command.backend());
      command.show_table(analysis);
      return analysis;
    };
  }
}

}  // namespace lanescope
