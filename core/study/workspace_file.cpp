#include "core/study/workspace_file.hpp"

#include <ranges>

#include "core/base/json_text.hpp"
#include "core/io/formats.hpp"
#include "core/io/output_file.hpp"

namespace lanescope {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVersionKey = "lanescope_workspace";

/// Relative to the directory; a list of bytes if it is not UTF-8.
Json encode_path(const fs::path& file, const fs::path& directory) {
  // The file's own name stays, even if it is a link, as model caches link names to nameless blobs.
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(file.parent_path(), ignored);
  const std::string relative =
      file.empty() ? ""
                   : (real.empty() ? file : real / file.filename()).lexically_proximate(directory).string();
  if (replace_invalid_utf8(relative) == relative) return relative;
  return std::vector<std::uint8_t>(relative.begin(), relative.end());
}

nlohmann::json parse_envelope(std::string_view text) {
  if (text.size() > kMaxWorkspaceBytes) fail("a workspace has at most {}", format_bytes(kMaxWorkspaceBytes));
  nlohmann::json object = parse_json_object(text, "the workspace");
  if (!object[kVersionKey].is_number_unsigned() || object[kVersionKey] == 0)
    fail("it is not a workspace: it has no '{}' version", kVersionKey);
  return object;
}

void reject_newer_version(const nlohmann::json& object) {
  if (object[kVersionKey] > kWorkspaceVersion)
    fail("it is from a newer Lanescope: its format is version {}, and this one reads up to {}",
         object[kVersionKey].dump(), kWorkspaceVersion);
}

fs::path get_directory(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored).parent_path();
}

/// @param version the lowest to write
Json make_workspace_json(Workspace workspace, const fs::path& directory, int version = 1) {
  Workspace defaults;
  const ParameterSchema schema = describe_parameters(workspace);
  const ParameterSchema default_schema = describe_parameters(defaults);
  // A release that lacks a view cannot open a workspace on it.
  const ParameterSchema view_schema = find_by_value(list_views(), workspace.view).describe(workspace);
  version = std::max(version,
                     std::ranges::min(view_schema.parameters() | std::views::transform(&Parameter::version)));
  std::vector<Json> values;
  for (const auto [parameter, by_default] :
       std::views::zip(schema.parameters(), default_schema.parameters())) {
    values.push_back(parameter.path ? encode_path(*parameter.path, directory) : parameter.get());
    if (!parameter.key.empty() && values.back() != by_default.get())
      version = std::max(version, parameter.version);
    if (parameter.path && values.back().is_array()) version = std::max(version, 2);
  }
  Json object{{kVersionKey, version}};
  for (const auto [parameter, value] : std::views::zip(schema.parameters(), values)) {
    if (!parameter.key.empty() && parameter.version <= version)
      object[make_key_pointer(parameter.key)] = std::move(value);
  }
  return object;
}

std::string format_workspace_json(const Json& object) {
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// The JSON of a workspace file; null for any other file.
nlohmann::json read_envelope(const fs::path& path) {
  try {
    return parse_envelope(as_string_view(std::make_shared<MappedFile>(path)->bytes()));
  } catch (const Error&) {
    return {};
  }
}

/// Copies the keys of `original` that `known`, which is what Lanescope would write for it, does not have.
void copy_unknown_keys(const nlohmann::json& original, const Json& known, Json& object) {
  if (!original.is_object() || !known.is_object() || !object.is_object()) return;
  for (const auto& [key, value] : original.items()) {
    if (known.contains(key)) {
      if (object.contains(key)) copy_unknown_keys(value, known[key], object[key]);
    } else if (!object.contains(key)) {
      object[key] = Json::parse(value.dump());
    }
  }
}

}  // namespace

std::string serialize_workspace(const Workspace& workspace, const fs::path& directory) {
  return format_workspace_json(make_workspace_json(workspace, directory));
}

Workspace parse_workspace(std::string_view text, const fs::path& base_directory) {
  const nlohmann::json object = parse_envelope(text);
  reject_newer_version(object);
  Workspace workspace;
  describe_parameters(workspace).read_values(object);
  for (std::string* file : workspace.files()) {
    if (!file->empty()) *file = (base_directory / *file).lexically_normal();
  }
  for (std::string& label : workspace.scan.recipes) label = recipe_label(with_recipe({}, label));
  return workspace;
}

Workspace load_workspace(const fs::path& path) {
  try {
    const Bytes file = std::make_shared<MappedFile>(path)->bytes();
    return parse_workspace(as_string_view(file), get_directory(path));
  } catch (const Error& error) {
    fail("cannot open {}: {}", path.string(), error.what());
  }
}

void save_workspace(const Workspace& workspace, const fs::path& path, const fs::path& original) {
  check_outputs({{{"the workspace", path}}}, workspace.list_input_files());
  try {
    if (const nlohmann::json old = read_envelope(path); !old.is_null()) reject_newer_version(old);
  } catch (const Error& error) {
    fail("cannot write over {}: {}", path.string(), error.what());
  }
  Json object = make_workspace_json(workspace, get_directory(path));
  try {
    const fs::path& source = original.empty() ? path : original;
    copy_unknown_keys(read_envelope(source),
                      make_workspace_json(load_workspace(source), get_directory(source), kWorkspaceVersion),
                      object);
  } catch (const Error&) {
    // There is no earlier workspace to take keys from.
  }
  write_file(path, format_workspace_json(object));
}

}  // namespace lanescope
