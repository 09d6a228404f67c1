#include "core/report/parameter_schema.hpp"

#include <filesystem>
#include <ranges>

#include "core/report/parameter_codec.hpp"

namespace lanescope {

Json::json_pointer make_key_pointer(std::string key) {
  std::ranges::replace(key, '.', '/');
  return Json::json_pointer("/" + key);
}

void Parameter::set_checked(const Json& value, const std::string& name) const {
  if (value.is_number() || value.is_array()) {
    const double number = value.is_array() ? static_cast<double>(value.size()) : value.get<double>();
    const std::string range = std::isinf(maximum) ? fmt::format("at least {}", minimum)
                                                  : fmt::format("from {} to {}", minimum, maximum);
    ParameterSchema::require(!(number < minimum || number > maximum), name,
                             fmt::format("{}{}, got {}", range, value.is_array() ? " items" : "", number));
  }
  set(value, name);
}

void ParameterSchema::require(bool condition, const std::string& name, std::string_view expected) {
  if (!condition) fail("'{}' must be {}", name, expected);
}

void ParameterSchema::add_path(std::string& value, ParameterInfo info) {
  add(value, std::move(info));
  parameters_.back().path = &value;
}

void ParameterSchema::add_group(std::string_view key, const ParameterSchema& group) {
  for (const Parameter& member : group.parameters_) {
    Parameter& parameter = parameters_.emplace_back(member);
    if (!key.empty() && !member.key.empty()) parameter.key = fmt::format("{}.{}", key, member.key);
  }
}

const Parameter& ParameterSchema::get_parameter(std::string_view key_or_flag) const {
  const auto found = std::ranges::find_if(parameters_, [&](const Parameter& parameter) {
    return parameter.key == key_or_flag || parameter.flag == key_or_flag;
  });
  if (found == parameters_.end())
    throw std::logic_error(fmt::format("the schema has no parameter '{}'", key_or_flag));
  return *found;
}

Json ParameterSchema::write_values() const {
  Json object = Json::object();
  for (const Parameter& parameter : parameters_) {
    if (!parameter.key.empty()) object[make_key_pointer(parameter.key)] = parameter.get();
  }
  return object;
}

void ParameterSchema::read_values(const Json& object, const std::string& prefix) const {
  for (const Parameter& parameter : parameters_) {
    const Json* value = parameter.key.empty() ? nullptr : &object;
    std::string name = prefix.substr(0, prefix.size() - 1);
    for (const auto part : std::views::split(parameter.key, '.')) {
      if (!value) break;
      require(value->is_object(), name, "an object");
      const std::string key(part.begin(), part.end());
      name += (name.empty() ? "" : ".") + key;
      value = value->contains(key) ? &value->at(key) : nullptr;
    }
    if (!value) continue;
    if (parameter.path && value->is_array()) {
      // JSON text is Unicode, and a file name need not be.
      std::vector<std::uint8_t> bytes;
      parameter_codec::decode(*value, name, bytes);
      parameter.path->assign(bytes.begin(), bytes.end());
    } else if (value->is_string() && !parameter.choices.empty() && !parameter.accepts_other_text) {
      const std::string choice = to_lower(trim(value->get_ref<const std::string&>()));
      if (!std::ranges::contains(parameter.choices, choice))
        fail("unknown {} '{}'; the choices are {}", name, value->get<std::string>(),
             fmt::join(parameter.choices, ", "));
      parameter.set(choice, name);
    } else {
      parameter.set_checked(*value, name);
    }
  }
}

void ParameterSchema::copy_values(const ParameterSchema& source) const {
  for (const auto [parameter, other] : std::views::zip(parameters_, source.parameters_))
    parameter.set(other.get(), parameter.key);
}

std::vector<std::string> ParameterSchema::format_options(const ParameterSchema& defaults) const {
  std::vector<std::string> words;
  const std::string* positional_path = nullptr;
  for (const auto [parameter, by_default] : std::views::zip(parameters_, defaults.parameters_)) {
    if (parameter.flag.empty() || parameter.get() == by_default.get()) continue;
    // Of "-D,--define", the long one.
    const std::string_view flag = parameter.flag.substr(parameter.flag.rfind(',') + 1);
    if (!flag.starts_with('-')) {
      positional_path = parameter.path;
    } else if (parameter.type == ParameterType::flag) {
      words.emplace_back(flag);
    } else {
      for (const std::string& argument : parameter.format())
        words.push_back(fmt::format("{}={}", flag, argument));
    }
  }
  if (positional_path) words.push_back(std::filesystem::absolute(*positional_path).string());
  return words;
}

}  // namespace lanescope
