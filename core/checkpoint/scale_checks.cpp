#include "core/checkpoint/scale_checks.hpp"

#include "core/base/containers.hpp"

namespace lanescope {
namespace {

/// Calls `visit(index, value)` for each value in [begin, end) that is not finite and positive.
void visit_unusual_values(const Tensor& tensor, std::int64_t begin, std::int64_t end,
                          const std::function<void(std::int64_t, float)>& visit) {
  constexpr std::int64_t kRun = 1 << 16;
  const Bytes held = load_values(tensor);
  std::vector<float> run;
  for (std::int64_t first = begin; first < end; first += kRun) {
    run.resize(min_value(kRun, end - first));
    read_floats(tensor, first, run);
    for (std::int64_t i = 0; i < std::ssize(run); ++i) {
      if (to_bits(run[i]) - 1 >= kInfinityBits - 1) visit(first + i, run[i]);
    }
  }
}

/// Whether the block at this index of the grid stands for zeros, so that a scale of zero loses nothing.
bool is_zero_block(const Weight& weight, const Tensor& codes, const Tensor& grid, std::int64_t index) {
  const ScaledCodes& encoding = *weight.encoding;
  const std::int64_t matrix_rows = grid.rows() == 1 ? codes.rows() : codes.shape.end()[-2];
  const std::int64_t grid_rows = ceil_div(matrix_rows, encoding.block.rows);
  const std::int64_t block_row = index / grid.columns();
  const std::int64_t first_row = block_row % grid_rows * encoding.block.rows;
  const std::int64_t first_column = index % grid.columns() * encoding.block.columns;
  float expected = 0;
  if (encoding.zero_points) read_floats(*encoding.zero_points, index, {&expected, 1});
  std::vector<float> values(min_value(encoding.block.columns, codes.columns() - first_column));
  for (std::int64_t row = first_row;
       row < first_row + min_value(encoding.block.rows, matrix_rows - first_row); ++row) {
    read_floats(codes, (block_row / grid_rows * matrix_rows + row) * codes.columns() + first_column, values);
    if (weight.scale_rules.allows_any_zero_code && row == first_row) expected = values.front();
    if (std::ranges::count(values, expected) != std::ssize(values)) return false;
  }
  return true;
}

std::vector<std::string> check_block_scales(const Weight& weight) {
  const ScaledCodes& encoding = *weight.encoding;
  const Tensor grid = get_scale_grid(encoding);
  std::int64_t begin = 0;
  std::int64_t count = grid.size();
  if (weight.expert_index && count % encoding.codes.shape[0] == 0) {
    count /= encoding.codes.shape[0];
    begin = *weight.expert_index * count;
  }
  std::optional<Tensor> codes;
  std::int64_t nan_count = 0;
  std::int64_t infinite_count = 0;
  std::int64_t negative_count = 0;
  std::int64_t zero_count = 0;
  visit_unusual_values(grid, begin, begin + count, [&](std::int64_t index, float scale) {
    if (scale == 0 && !codes) codes = unpack_codes(encoding.codes);
    if (scale == 0 && is_zero_block(weight, *codes, grid, index)) return;
    ++(is_nan(scale)       ? nan_count
       : !is_finite(scale) ? infinite_count
       : scale == 0        ? zero_count
                           : negative_count);
  });
  // AutoRound gives each integer block the sign of its largest element, so about half are negative.
  const bool has_either_sign =
      weight.precision.relative_step == 0 && negative_count * 5 >= count && negative_count * 5 <= count * 4;
  if (weight.scale_rules.allows_negative || has_either_sign) negative_count = 0;
  std::vector<std::string> messages;
  for (const auto& [found, noun] : {std::pair{nan_count, "NaN scale"},
                                    {infinite_count, "infinite scale"},
                                    {negative_count, "negative scale"},
                                    {zero_count, "zero scale"}}) {
    if (found > 0) messages.push_back(format_count(found, noun));
  }
  return messages;
}

}  // namespace

std::string check_positive_values(const Tensor& tensor) {
  if (!tensor.error_message.empty())
    return fmt::format("cannot read '{}': {}", tensor.name, tensor.error_message);
  std::string message;
  visit_unusual_values(tensor, 0, tensor.size(), [&](std::int64_t index, float value) {
    if (!message.empty()) return;
    message = fmt::format("'{}'{} is {}, and a scale must be finite and positive", tensor.name,
                          tensor.size() > 1 ? fmt::format("[{}]", index) : "", value);
  });
  return message;
}

std::vector<std::string> check_scales(const Weight& weight) {
  if (!weight.encoding || weight.values.size() == 0) return weight.warnings;
  std::vector<std::string> messages = check_block_scales(weight);
  // What a stack's experts share is reported with the first.
  if (weight.expert_index.value_or(0) > 0) return messages;
  append_range(messages, weight.warnings);
  for (const auto* part : {&weight.encoding->global_scale, &weight.encoding->column_scales}) {
    if (*part) messages.push_back(check_positive_values(**part));
  }
  for (const Tensor& scale : weight.activation_scales) messages.push_back(check_positive_values(scale));
  if (!weight.missing_input_scale.empty())
    messages.push_back(fmt::format("its input scale '{}' is missing, and the config requires one",
                                   weight.missing_input_scale));
  std::erase(messages, "");
  return messages;
}

}  // namespace lanescope
