#pragma once

#include <limits>

#include "core/base/text.hpp"
#include "core/report/analysis_result.hpp"

// A topic declares each of its parameters once, in a `describe_parameters` function. Workspace keys,
// command-line options, copied commands and the window's simple controls all come from that schema.

namespace lanescope {

struct ParameterInfo {
  /// In a workspace; empty for one that is not saved. A key never changes its name or its meaning.
  std::string key;
  /// On the command line, such as "--tile", or "file" for a positional path; empty for none.
  std::string_view flag;
  /// In the window; empty for one that has no simple control.
  std::string_view label;
  std::string help;
  /// The range of a number, or of the length of a list.
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  /// The names that a text may have.
  std::vector<std::string> choices;
  /// Whether `choices` are only suggestions.
  bool accepts_other_text = false;
  /// What a control shows for an empty text, or for the minimum of a number.
  std::string_view unset_label;
  /// The workspace version that added the key. A later key is written only if it has not its default.
  int version = 1;
};

enum class ParameterType : std::uint8_t { flag, integer, real, text, integer_list, text_list, structure };

/// One member of a parameters struct, which must outlive this.
struct Parameter : ParameterInfo {
  ParameterType type = ParameterType::structure;
  std::function<Json()> get;
  /// Fails on a value of another type. @param name names the parameter in errors
  std::function<void(const Json& value, const std::string& name)> set;
  /// The value as the command line takes it: one text for each use of the flag.
  std::function<std::vector<std::string>()> format;
  /// Set if the member is the path of a data file.
  std::string* path = nullptr;

  /// `set`, but it also fails outside the range.
  void set_checked(const Json& value, const std::string& name) const;
};

class ParameterSchema {
 public:
  /// A flag, a number, a text, or a list, an optional or a described struct of those. It needs
  /// parameter_codec.hpp.
  template <class T>
  void add(T& value, ParameterInfo info);

  /// An enumerator, by its name in the table.
  template <class Enum, class Table>
  void add_enum(Enum& value, const Table& table, ParameterInfo info) {
    info.choices = get_names(table);
    const auto get_name = [&value, &table] { return std::string(find_by_value(table, value).name); };
    parameters_.push_back({std::move(info), ParameterType::text, get_name,
                           [&value, &table](const Json& json, const std::string& name) {
                             require(json.is_string(), name, "text");
                             value = find_by_name(table, json.get<std::string>(), name).value;
                           },
                           [get_name] { return std::vector{get_name()}; }});
  }

  void add_path(std::string& value, ParameterInfo info);
  /// The parameters of a member struct, with their keys under `key` unless that is empty.
  void add_group(std::string_view key, const ParameterSchema& group);

  /// Sets the `version` of every parameter so far, as for a new view.
  void set_version(int version) {
    for (Parameter& parameter : parameters_) parameter.version = version;
  }

  const std::vector<Parameter>& parameters() const { return parameters_; }
  /// By its key or its flag. Throws std::logic_error if there is none.
  const Parameter& get_parameter(std::string_view key_or_flag) const;

  /// Each value that has a key. A dot in a key starts a nested object.
  Json write_values() const;
  /// A key that is left out keeps its value. @param prefix comes before a key in errors
  void read_values(const Json& object, const std::string& prefix = "") const;
  /// Takes each value from a schema of the same parameters.
  void copy_values(const ParameterSchema& source) const;
  /// The options of the values that differ from those of `defaults`, and last the positional path.
  std::vector<std::string> format_options(const ParameterSchema& defaults) const;

  /// Fails with "'name' must be expected" unless the condition holds.
  static void require(bool condition, const std::string& name, std::string_view expected);

 private:
  std::vector<Parameter> parameters_;
};

/// Where a key of a schema lies in its object.
Json::json_pointer make_key_pointer(std::string key);

}  // namespace lanescope
