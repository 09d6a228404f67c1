#include <algorithm>
#include <cstring>

#include "core/base/checked.hpp"
#include "core/routing/routing_dump.hpp"

// Tables whose heading says what their columns hold.

namespace lanescope {
namespace {

enum class ColumnRole : std::uint8_t { layer, expert, count, token, ignored, value };

constexpr Named<ColumnRole> kColumnRoles[] = {
    {"layer layerid layeridx layerindex", ColumnRole::layer},
    {"expert expertid expertidx expertindex logicalexpertid", ColumnRole::expert},
    {"count counts tokens tokencount numtokens ntokens load hits", ColumnRole::count},
    {"token tokenid tokenidx tokenindex position pos idx row", ColumnRole::token},
    {"step timestamp forwardpassid requestid batch rank", ColumnRole::ignored}};

ColumnRole get_column_role(std::string_view name) {
  std::string word = to_lower(name);
  std::erase_if(word, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  const auto* row =
      std::ranges::find_if(kColumnRoles, [&](const auto& role) { return contains_word(role.name, word); });
  return row == std::end(kColumnRoles) ? ColumnRole::value : row->value;
}

class HeadedTable {
 public:
  explicit HeadedTable(const Tensor& table)
      : table_(table), width_(std::ssize(table.column_names)), cells_(read_dense(table, 0, table.size())) {
    for (const std::string& name : table.column_names) roles_.push_back(get_column_role(name));
  }

  std::int64_t row_count() const { return table_.size() / width_; }

  std::vector<std::int64_t> list_columns(ColumnRole role) const {
    std::vector<std::int64_t> columns;
    for (std::int64_t column = 0; column < width_; ++column) {
      if (roles_[column] == role) columns.push_back(column);
    }
    return columns;
  }

  /// These columns as a matrix. @pre the table's cells have 8 bytes, as those of text do
  Tensor select_columns(std::span<const std::int64_t> columns) const {
    std::vector<std::uint64_t> values(row_count() * columns.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      std::memcpy(&values[i], &cells_.data[8 * (i / columns.size() * width_ + columns[i % columns.size()])],
                  8);
    return make_result(table_.type, {row_count(), std::ssize(columns)}, std::move(values));
  }

  /// The only column with this role, whose values must be from 0 to `maximum`; `default_value` if there is
  /// none.
  std::vector<std::int64_t> read_column(ColumnRole role, std::int64_t maximum,
                                        std::int64_t default_value) const {
    const std::vector<std::int64_t> columns = list_columns(role);
    std::vector<std::int64_t> values(row_count(), default_value);
    if (columns.empty()) return values;
    const std::string& name = table_.column_names[columns.front()];
    if (columns.size() > 1)
      fail("the columns '{}' and '{}' mean the same", name, table_.column_names[columns[1]]);
    Tensor column = select_columns(columns);
    column.name = name;
    read_integers(column, 0, values);
    const auto [smallest, largest] = std::ranges::minmax(values);
    if (smallest < 0 || largest > maximum)
      fail("the column '{}' holds {}, and expected 0 to {}", name, smallest < 0 ? smallest : largest,
           maximum);
    return values;
  }

  template <class T>
  Tensor make_result(DType type, std::vector<std::int64_t> shape, std::vector<T> values) const {
    Tensor tensor = make_tensor(table_.name, type, std::move(shape), std::move(values));
    tensor.origins = table_.origins;
    return tensor;
  }

 private:
  const Tensor& table_;
  std::int64_t width_;
  Bytes cells_;
  std::vector<ColumnRole> roles_;
};

/// A row for each expert of each layer with its count, or for each assignment.
RoutingDump read_long_table(const Tensor& source, const HeadedTable& table, const RoutingOptions& options) {
  if (const auto others = table.list_columns(ColumnRole::value);
      !others.empty() && table.list_columns(ColumnRole::count).empty() &&
      table.list_columns(ColumnRole::token).empty())
    fail("the column '{}' is not understood; if it holds the counts, name it 'count'",
         source.column_names[others.front()]);
  const std::vector<std::int64_t> layers = table.read_column(ColumnRole::layer, kMaxLayers - 1, 0);
  const std::vector<std::int64_t> experts =
      table.read_column(ColumnRole::expert,
                        (options.columns > 0 ? std::min(options.columns, kMaxExperts) : kMaxExperts) - 1, 0);
  const std::vector<std::int64_t> counts = table.read_column(ColumnRole::count, INT64_MAX, 1);
  const std::int64_t layer_count = std::ranges::max(layers) + 1;
  const std::int64_t expert_count = std::max(std::ranges::max(experts) + 1, options.columns);
  if (expert_count > kMaxLayerCounts / layer_count)
    fail("{} layers of {} experts are over the limit of {} counts", layer_count, expert_count,
         format_integer(kMaxLayerCounts));
  std::vector<std::int64_t> totals(layer_count * expert_count);
  for (std::size_t row = 0; row < counts.size(); ++row) {
    std::int64_t& total = totals[layers[row] * expert_count + experts[row]];
    total = checked_add(total, counts[row]);
  }
  return {table.make_result(DType::i64, {1, layer_count, expert_count}, std::move(totals)),
          RoutingKind::counts, fmt::format("a table of {}", fmt::join(source.column_names, ", "))};
}

/// A row for each layer, or for each token in each layer.
RoutingDump read_layered_table(const HeadedTable& table, const Tensor& values,
                               const RoutingOptions& options) {
  const std::vector<std::int64_t> layers = table.read_column(ColumnRole::layer, kMaxLayers - 1, 0);
  std::vector<std::int64_t> row_counts(std::ranges::max(layers) + 1);
  for (const std::int64_t layer : layers) ++row_counts[layer];
  const std::vector<std::int64_t> shape{std::ranges::max(row_counts), std::ssize(row_counts),
                                        values.columns()};
  RoutingOptions layered = options;
  layered.is_layer_major = true;
  const RoutingKind kind = options.kind != RoutingKind::automatic ? options.kind
                           : shape[0] == 1 && table.list_columns(ColumnRole::token).empty()
                               ? RoutingKind::counts
                               : classify_routing(values, layered);
  const std::int64_t size = checked_mul(shape[0] * shape[1], shape[2]);
  if (kind == RoutingKind::logits && size != values.size())
    fail("logits need a row for each token in every layer from 0 on");
  if (size > std::max(kMaxLayerCounts, 2 * values.size()))
    fail("its layers differ too much in their number of rows");
  // What a layer lacks is padding.
  const std::int64_t padding = kind == RoutingKind::ids ? -1 : 0;
  std::vector<std::int64_t> cells(
      size, values.type == DType::f64 ? std::bit_cast<std::int64_t>(static_cast<double>(padding)) : padding);
  const Bytes rows = read_dense(values, 0, values.size());
  std::ranges::fill(row_counts, 0);
  for (std::size_t row = 0; row < layers.size(); ++row)
    std::memcpy(&cells[(row_counts[layers[row]]++ * shape[1] + layers[row]) * shape[2]],
                &rows.data[8 * row * shape[2]], 8 * shape[2]);
  return {table.make_result(values.type, shape, std::move(cells)), kind};
}

}  // namespace

RoutingDump read_routing_table(const Tensor& source, const RoutingOptions& options) {
  const HeadedTable table(source);
  const std::vector<std::int64_t> experts = table.list_columns(ColumnRole::expert);
  std::vector<std::int64_t> columns = table.list_columns(ColumnRole::value);
  const bool has_layers = !table.list_columns(ColumnRole::layer).empty();
  if (experts.size() == 1 && source.column_names.size() > 1 && options.kind != RoutingKind::ids)
    return read_long_table(source, table, options);
  if (!experts.empty()) columns = experts;
  if (columns.empty() && source.column_names.size() == 1 && !table.list_columns(ColumnRole::count).empty())
    return {source, RoutingKind::counts};
  if (columns.empty()) fail("no column of {} holds experts", fmt::join(source.column_names, ", "));
  if (source.column_names.size() == 1)
    return {source, experts.empty() ? RoutingKind::automatic : RoutingKind::ids};
  const Tensor values = table.select_columns(columns);
  RoutingDump dump = has_layers ? read_layered_table(table, values, options) : RoutingDump{values};
  if (columns.size() < source.column_names.size()) {
    dump.origin = fmt::format("the columns '{}' to '{}'", source.column_names[columns.front()],
                              source.column_names[columns.back()]);
  }
  return dump;
}

}  // namespace lanescope
