#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

namespace lanescope {

/// A JSON object of settings. A missing key reads as null does; a value of another type is an error that
/// names its key.
class Settings {
 public:
  Settings() = default;
  /// Fails unless the text is a JSON object. @param what names the text in errors
  static Settings parse(std::string_view text, std::string_view what);

  bool empty() const { return !object_ || object_->empty(); }
  std::vector<std::string> list_keys() const;
  /// Null if the key is missing.
  const nlohmann::json& get_value(const std::string& key) const;

  /// Empty unless the key holds an object.
  Settings get_object(const std::string& key) const;
  std::optional<std::int64_t> find_integer(const std::string& key) const;
  /// Fails unless the key holds an integer from `minimum` to `maximum`.
  std::int64_t get_integer(const std::string& key, std::int64_t minimum,
                           std::int64_t maximum = std::int64_t{1} << 40) const;
  std::vector<std::int64_t> get_integers(const std::string& key) const;
  /// In lower case.
  std::string get_word(const std::string& key) const;
  bool get_flag(const std::string& key, bool default_value = false) const;

 private:
  std::shared_ptr<const nlohmann::json> object_;
};

/// What the files beside a checkpoint say about it.
struct ModelConfig {
  /// config.json, and its `text_config` if it has one.
  Settings model;
  Settings text_model;
  /// `quantization_config`, or the file of its own that an older library writes.
  Settings quantization;
  /// `quant_method`, in lower case; empty if there is none.
  std::string method;
  /// Why a config file cannot be read; empty if all can.
  std::string error_message;
};

/// @param path a checkpoint's directory, or a file in it
ModelConfig read_model_config(const std::filesystem::path& path);
ModelConfig make_model_config(const Settings& model);

}  // namespace lanescope
