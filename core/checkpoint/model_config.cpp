#include "core/checkpoint/model_config.hpp"

#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

[[noreturn]] void throw_setting_error(const std::string& key, const nlohmann::json& value,
                                      std::string_view expected) {
  fail("the setting '{}' is {:.80}, and expected {}", key,
       value.is_null() ? "missing" : value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
       expected);
}

}  // namespace

Settings Settings::parse(std::string_view text, std::string_view what) {
  nlohmann::json value = parse_json(text, what);
  if (value.is_discarded()) {
    // Python's json module writes these for non-finite floats, as in Mamba's time_step_limit.
    std::string strict(text);
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      for (std::size_t at = 0; (at = strict.find(word, at)) != std::string::npos;)
        strict.replace(at, word.size(), fmt::format("{:{}}", "0", word.size()));
    }
    value = parse_json(strict, what);
  }
  if (!value.is_object()) fail("{} is not a JSON object", what);
  Settings settings;
  settings.object_ = std::make_shared<const nlohmann::json>(std::move(value));
  return settings;
}

std::vector<std::string> Settings::list_keys() const {
  std::vector<std::string> keys;
  if (empty()) return keys;
  for (const auto& item : object_->items()) keys.push_back(item.key());
  return keys;
}

const nlohmann::json& Settings::get_value(const std::string& key) const {
  static const nlohmann::json null;
  if (!object_) return null;
  const auto found = object_->find(key);
  return found == object_->end() ? null : *found;
}

Settings Settings::get_object(const std::string& key) const {
  Settings settings;
  if (const nlohmann::json& value = get_value(key); value.is_object()) settings.object_ = {object_, &value};
  return settings;
}

std::optional<std::int64_t> Settings::find_integer(const std::string& key) const {
  const nlohmann::json& value = get_value(key);
  if (value.is_null()) return {};
  if (!value.is_number_integer()) throw_setting_error(key, value, "an integer");
  return value.get<std::int64_t>();
}

std::int64_t Settings::get_integer(const std::string& key, std::int64_t minimum, std::int64_t maximum) const {
  const std::optional<std::int64_t> value = find_integer(key);
  if (!value || *value < minimum || *value > maximum)
    throw_setting_error(key, get_value(key), fmt::format("an integer from {} to {}", minimum, maximum));
  return *value;
}

std::vector<std::int64_t> Settings::get_integers(const std::string& key) const {
  const nlohmann::json& value = get_value(key);
  if (value.is_null()) return {};
  if (!value.is_array() ||
      !std::all_of(value.begin(), value.end(), std::mem_fn(&nlohmann::json::is_number_integer)))
    throw_setting_error(key, value, "a list of integers");
  return value.get<std::vector<std::int64_t>>();
}

std::string Settings::get_word(const std::string& key) const {
  const nlohmann::json& value = get_value(key);
  if (!value.is_null() && !value.is_string()) throw_setting_error(key, value, "a string");
  return value.is_null() ? "" : to_lower(value.get_ref<const std::string&>());
}

bool Settings::get_flag(const std::string& key, bool default_value) const {
  const nlohmann::json& value = get_value(key);
  if (!value.is_null() && !value.is_boolean()) throw_setting_error(key, value, "true or false");
  return value.is_null() ? default_value : value.get<bool>();
}

ModelConfig make_model_config(const Settings& model) {
  ModelConfig config{model, model.get_object("text_config")};
  if (config.text_model.empty()) config.text_model = model;
  for (const Settings& settings :
       {model.get_object("quantization_config"), config.text_model.get_object("quantization_config"),
        model.get_object("compression_config")}) {
    if (config.quantization.empty()) config.quantization = settings;
  }
  config.method = config.quantization.get_word("quant_method");
  if (contains_word("compressed_tensors sparseml", config.method)) config.method = "compressed-tensors";
  if (config.method.empty() && !config.quantization.get_word("quant_algo").empty())
    config.method = "modelopt";
  return config;
}

ModelConfig read_model_config(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path directory = is_directory(path, ignored) ? path : path.parent_path();
  ModelConfig config;
  for (const std::string_view name : kConfigFileNames) {
    if (!config.method.empty() || !exists(directory / name, ignored)) continue;
    try {
      const Bytes bytes = std::make_shared<MappedFile>(directory / name)->bytes();
      if (bytes.data.size() > kMaxTextBytes) fail("it is over {}", format_bytes(kMaxTextBytes));
      const Settings settings = Settings::parse(as_string_view(bytes), "it");
      if (name == "config.json") {
        config = make_model_config(settings);
      } else if (name == "hf_quant_config.json") {
        config.quantization = settings.get_object("quantization");
        config.method = "modelopt";
      } else {
        config.quantization = settings;
        config.method = settings.get_word("quant_method");
        if (config.method.empty()) config.method = name == "quant_config.json" ? "awq" : "gptq";
      }
    } catch (const Error& error) {
      config.error_message = fmt::format("cannot read {}: {}", name, error.what());
    }
  }
  return config;
}

}  // namespace lanescope
