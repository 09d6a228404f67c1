#include "core/numerics/trial.hpp"

#include "core/io/mapped_file.hpp"
#include "core/io/output_file.hpp"

namespace lanescope {
namespace {

bool has_scale_rounding(const Recipe& recipe) { return recipe.rule >= ScaleRule::mx_floor; }

}  // namespace

std::vector<Trial> run_trials(const std::shared_ptr<PiecedTensor>& tensor,
                              std::span<const QuantizeOptions> options, Backend& backend) {
  std::vector<Quantizer> quantizers;
  for (const QuantizeOptions& choice : options)
    quantizers.push_back(make_quantizer(choice, needs_absmax(choice) ? tensor->finite_absmax(backend) : 0));
  const std::vector<ErrorReport> reports = tensor->reports(quantizers, backend);
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < options.size(); ++i)
    trials.push_back({tensor, options[i], quantizers[i], reports[i]});
  return trials;
}

Trial run_trial(const std::shared_ptr<PiecedTensor>& tensor, const QuantizeOptions& options,
                Backend& backend) {
  return run_trials(tensor, {&options, 1}, backend).front();
}

std::string recipe_label(const QuantizeOptions& options) {
  const Recipe& recipe = find_by_name(recipes(), options.recipe, "recipe");
  if (!recipe.is_flexpoint() && !has_scale_rounding(recipe)) return std::string(recipe.name);
  return fmt::format("{}:{}", recipe.name,
                     to_lower(recipe.is_flexpoint() ? options.format : options.scale_rounding));
}

QuantizeOptions with_recipe(QuantizeOptions base, std::string_view label) {
  const std::size_t colon = label.find(':');
  const Recipe& recipe = find_by_name(recipes(), label.substr(0, colon), "recipe");
  base.recipe = recipe.name;
  if (colon != std::string_view::npos) {
    if (!recipe.is_flexpoint() && !has_scale_rounding(recipe))
      fail("{} has no format or scale rounding to choose, so '{}' is not a recipe", recipe.name, label);
    (recipe.is_flexpoint() ? base.format : base.scale_rounding) = label.substr(colon + 1);
  }
  make_quantizer(base, 1);
  return base;
}

std::vector<std::string> recipe_labels() {
  std::vector<std::string> labels;
  for (const Recipe& recipe : recipes()) {
    std::vector<std::string> variants{""};
    if (recipe.is_flexpoint()) variants = get_names(flex_formats());
    if (has_scale_rounding(recipe)) variants = get_names(scale_roundings());
    for (const std::string& variant : variants)
      labels.push_back(recipe_label({std::string(recipe.name), variant, {}, true, variant}));
  }
  return labels;
}

void write_quantized(const Trial& trial, const std::filesystem::path& codes,
                     const std::filesystem::path& dequantized, Backend& backend) {
  if (codes.empty() && dequantized.empty()) return;
  std::vector<std::filesystem::path> inputs;
  for (const auto& origin : trial.tensor->tensor().origins) inputs.push_back(origin->path());
  check_outputs({{{"the codes file", codes}, {"the values file", dequantized}}}, inputs);
  const auto start = [&](const std::filesystem::path& path, DType type) {
    if (path.empty()) return std::unique_ptr<OutputFile>();
    auto file = std::make_unique<OutputFile>(path);
    const std::string header = npy_header(type, trial.tensor->tensor().shape);
    file->write(std::as_bytes(std::span(header)));
    return file;
  };
  const auto code_file = start(codes, trial.quantizer.code_bytes() == 1 ? DType::u8 : DType::u16);
  const auto value_file = start(dequantized, DType::f32);
  trial.tensor->quantize({&trial.quantizer, 1}, backend, [&](std::int64_t, const auto& results) {
    if (code_file) code_file->write(backend.download_vector<std::byte>(results[0].codes));
    if (value_file) value_file->write(backend.download_vector<std::byte>(results[0].dequantized));
  });
  if (code_file) code_file->commit();
  if (value_file) value_file->commit();
}

}  // namespace lanescope
