#include "core/routing/routing_dump.hpp"

#include "core/base/checked.hpp"
#include "core/base/containers.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

constexpr std::string_view kPlacementKey = "last_physical_to_logical_map";
/// More than any model has.
constexpr std::int64_t kPlausibleLayers = 512;

std::vector<std::int64_t> read_all_integers(const Tensor& tensor) {
  if (tensor.size() > kMaxRoutingBytes / 8)
    fail("'{}' has {} values, which is over the limit", tensor.name, format_integer(tensor.size()));
  std::vector<std::int64_t> values(tensor.size());
  read_integers(tensor, 0, values);
  return values;
}

std::string_view get_key(const Tensor& tensor) {
  return std::string_view(tensor.name).substr(tensor.name.find_last_of("./") + 1);
}

/// The tensors under this key, at any depth of any file.
std::vector<const Tensor*> select_by_key(std::span<const Tensor* const> tensors, std::string_view key) {
  std::vector<const Tensor*> selected;
  for (const Tensor* tensor : tensors) {
    if (get_key(*tensor) == key) selected.push_back(tensor);
  }
  return selected;
}

/// [layers, experts] as [1, layers, experts].
Tensor add_step_dimension(Tensor tensor) {
  tensor.shape.insert(tensor.shape.begin(), 1);
  if (!tensor.strides.empty()) tensor.strides.insert(tensor.strides.begin(), 0);
  return tensor;
}

void check_rank(const Tensor& tensor, std::size_t rank, std::string_view layout) {
  if (!tensor.error_message.empty()) fail("cannot read '{}': {}", tensor.name, tensor.error_message);
  if (tensor.shape.size() != rank)
    fail("'{}' is {}, and expected {}", tensor.name, format_shape(tensor.shape), layout);
}

/// Appends [rows, layers, n] tensors along their first dimension.
template <class T>
class RowConcatenation {
 public:
  void append(const Tensor& source, std::span<const std::int64_t> shape,
              std::span<const std::int64_t> values) {
    if (shape_.empty()) shape_ = {0, shape[1], shape[2]};
    if (shape[1] != shape_[1] || shape[2] != shape_[2])
      fail("'{}' has {} layers of {}, and those before it have {} of {}", source.name, shape[1], shape[2],
           shape_[1], shape_[2]);
    if (!std::ranges::all_of(values, [](std::int64_t value) { return std::in_range<T>(value); }))
      fail("'{}' holds a value that is too large for an expert id", source.name);
    shape_[0] += shape[0];
    append_range(values_, values);
    if (origins_.empty() || source.origins.empty() || origins_.back() != source.origins.back())
      append_range(origins_, source.origins);
  }

  Tensor take(std::string name) {
    Tensor tensor =
        make_tensor(std::move(name), sizeof(T) == 4 ? DType::i32 : DType::i64, shape_, std::move(values_));
    tensor.origins = origins_;
    return tensor;
  }

 private:
  std::vector<std::int64_t> shape_;
  std::vector<T> values_;
  decltype(Tensor::origins) origins_;
};

template <class T>
Tensor concatenate_rows(const std::vector<Tensor>& tensors) {
  if (tensors.size() == 1) return tensors.front();
  RowConcatenation<T> rows;
  for (const Tensor& tensor : tensors) rows.append(tensor, tensor.shape, read_all_integers(tensor));
  return rows.take(tensors.front().name);
}

RoutingDump read_logical_counts(std::span<const Tensor* const> sources) {
  std::vector<Tensor> tensors;
  for (const Tensor* source : sources) {
    const std::vector<std::int64_t>& shape = source->shape;
    check_rank(tensors.emplace_back(shape.size() == 2 ? add_step_dimension(*source) : *source), 3,
               "[steps, layers, experts] or [layers, experts]");
  }
  return {concatenate_rows<std::int64_t>(tensors), RoutingKind::counts, "SGLang's logical_count"};
}

/// The map of the file that a record is in.
LayerTable read_placement(const std::vector<Tensor>& tensors, const std::string& file_prefix) {
  const auto map = std::ranges::find(tensors, file_prefix + std::string(kPlacementKey), &Tensor::name);
  if (map == tensors.end())
    fail("its records count physical slots, and '{}{}' is missing", file_prefix, kPlacementKey);
  check_rank(*map, 2, "[layers, slots]");
  check_routing_tensor(*map);
  const std::vector<std::int64_t> values = read_all_integers(*map);
  const auto [smallest, largest] = std::ranges::minmax(values);
  if (smallest < 0 || largest >= map->shape[1])
    fail("'{}' holds {}, and the experts of {} slots are 0 to {} at most", map->name,
         smallest < 0 ? smallest : largest, map->shape[1], map->shape[1] - 1);
  LayerTable placement;
  for (auto row = values.begin(); row != values.end(); row += map->shape[1])
    placement.emplace_back(row, row + map->shape[1]);
  return placement;
}

/// Replaces the slots of [tokens, layers, k] ids with their experts.
void map_physical_ids(const Tensor& record, const LayerTable& placement, std::span<std::int64_t> ids) {
  for_each_row_run(
      0, record.shape[2], ids, [&](std::int64_t row, std::int64_t, std::span<std::int64_t> slots) {
        if (is_padding_row(slots)) std::ranges::fill(slots, -1);
        const std::vector<std::int64_t>& experts = placement[row % placement.size()];
        for (std::int64_t& slot : slots) {
          if (slot < -1 || slot >= std::ssize(experts))
            fail("'{}' holds {}, and the slots are 0 to {}", record.name, slot, experts.size() - 1);
          if (slot >= 0) slot = experts[slot];
        }
      });
}

/// The records of `per_token` as ids, or those of `per_pass` as counts.
RoutingDump read_records(const std::vector<Tensor>& tensors, std::span<const Tensor* const> records,
                         RoutingKind kind) {
  RoutingDump dump{.kind = kind,
                   .origin = fmt::format("{} of SGLang", format_count(std::ssize(records), "record"))};
  RowConcatenation<std::int32_t> ids;
  std::vector<std::int64_t> counts;
  std::optional<std::string> file_prefix;
  std::int64_t file_count = 0;
  for (const Tensor* record : records) {
    if (const std::string prefix = record->name.substr(0, record->name.rfind('/') + 1);
        prefix != file_prefix) {
      file_prefix = prefix;
      dump.placement = read_placement(tensors, prefix);
      const std::int64_t expert_count = std::ranges::max(dump.placement.front()) + 1;
      for (const auto& layer : dump.placement) {
        if (std::ranges::max(layer) >= expert_count || (file_count > 0 && expert_count != dump.expert_count))
          fail("the layers or the files of '{}' differ in their number of experts", kPlacementKey);
      }
      dump.expert_count = expert_count;
      if (file_count++ == 0) counts.resize(dump.placement.size() * expert_count);
    }
    check_rank(*record, kind == RoutingKind::ids ? 3 : 2,
               kind == RoutingKind::ids ? "[layers, tokens, k]" : "[layers, slots]");
    const std::int64_t slot_count = std::ssize(dump.placement.front());
    if (record->shape[0] != std::ssize(dump.placement) ||
        record->shape[0] * dump.expert_count != std::ssize(counts) ||
        (kind == RoutingKind::counts && record->shape[1] != slot_count))
      fail("'{}' is {}, and '{}' is {}x{}", record->name, format_shape(record->shape), kPlacementKey,
           dump.placement.size(), slot_count);
    if (kind == RoutingKind::ids) {
      const Tensor token_major = swap_dimensions(*record, 0, 1);
      std::vector<std::int64_t> values = read_all_integers(token_major);
      map_physical_ids(*record, dump.placement, values);
      ids.append(*record, token_major.shape, values);
      continue;
    }
    const std::vector<std::int64_t> values = read_all_integers(*record);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::int64_t& count =
          counts[i / slot_count * dump.expert_count + dump.placement[i / slot_count][i % slot_count]];
      count = checked_add(count, values[i]);
    }
  }
  dump.tensor = kind == RoutingKind::ids
                    ? ids.take("records")
                    : make_tensor("records", DType::i64, {1, std::ssize(dump.placement), dump.expert_count},
                                  std::move(counts));
  if (kind == RoutingKind::counts) dump.tensor.origins = records.front()->origins;
  dump.notes.push_back(
      file_count > 1 ? fmt::format("The records of {} files are added up.", file_count)
                     : "SGLang writes a file of records for each rank; open their directory to add them up.");
  return dump;
}

/// SGLang's ids have no shape, and the response does not give the layers or k.
Tensor shape_flat_ids(const Tensor& ids, const RoutingOptions& options) {
  if (options.layer_count < 1 || options.top_k < 1) {
    fail(
        "'{}' is {} ids with no shape. Give --layers, the model's num_hidden_layers, and --top-k, its "
        "num_experts_per_tok",
        ids.name, format_integer(ids.size()));
  }
  const std::int64_t token_size = checked_mul(options.layer_count, options.top_k);
  if (ids.size() % token_size != 0)
    fail("the {} ids of '{}' are not whole tokens of {} layers and top-{}", format_integer(ids.size()),
         ids.name, options.layer_count, options.top_k);
  return reshape_tensor(ids, {ids.size() / token_size, options.layer_count, options.top_k});
}

RoutingDump read_responses(std::span<const Tensor* const> sources, const RoutingOptions& options) {
  std::vector<Tensor> tensors;
  for (const Tensor* source : sources)
    check_rank(tensors.emplace_back(source->shape.size() == 1 ? shape_flat_ids(*source, options) : *source),
               3, "[tokens, layers, k]");
  return {concatenate_rows<std::int32_t>(tensors), RoutingKind::ids,
          fmt::format("routed_experts of {}", format_count(std::ssize(sources), "response"))};
}

std::optional<RoutingDump> read_server_dump(const std::vector<Tensor>& tensors,
                                            std::span<const Tensor* const> candidates,
                                            const RoutingOptions& options) {
  const auto logical = select_by_key(candidates, "logical_count");
  const auto physical = select_by_key(candidates, "global_physical_count");
  const auto slots = select_by_key(candidates, "topk_ids_of_layer");
  auto responses = select_by_key(candidates, "prompt_routed_experts");
  append_range(responses, select_by_key(candidates, "routed_experts"));
  if ((logical.empty() ? 0 : 1) + (physical.empty() && slots.empty() ? 0 : 1) + (responses.empty() ? 0 : 1) >
      1)
    fail("it holds dumps of several kinds, which may count the same tokens; open one file, or give --tensor");
  if (logical.empty() && physical.empty() && slots.empty() && responses.empty()) return {};
  for (const Tensor* tensor : candidates) {
    if (!tensor->error_message.empty()) fail("cannot read '{}': {}", tensor->name, tensor->error_message);
  }
  if (!logical.empty()) return read_logical_counts(logical);
  if (!responses.empty()) return read_responses(responses, options);
  const bool reads_ids = !slots.empty() && slots.size() >= physical.size() &&
                         (options.kind != RoutingKind::counts || physical.empty());
  return read_records(tensors, reads_ids ? slots : physical,
                      reads_ids ? RoutingKind::ids : RoutingKind::counts);
}

/// With one id for each token, zeros are not padding by themselves. A whole layer of them is dense.
void clear_dense_top1_layers(Tensor& ids) {
  if (ids.shape.size() != 3 || ids.shape[2] != 1 || ids.shape[0] < 4 || ids.shape[1] < 2) return;
  std::vector<std::int64_t> values = read_all_integers(ids);
  std::vector<bool> is_active(ids.shape[1]);
  for (std::size_t i = 0; i < values.size(); ++i)
    is_active[i % is_active.size()] = is_active[i % is_active.size()] || values[i] > 0;
  if (std::ranges::none_of(is_active, std::identity())) return;
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = is_active[i % is_active.size()] ? values[i] : -1;
  RowConcatenation<std::int32_t> rows;
  rows.append(ids, ids.shape, values);
  ids = rows.take(ids.name);
}

RoutingDump read_plain_tensor(const Tensor& source, const RoutingOptions& options) {
  check_routing_tensor(source);
  RoutingDump dump = source.column_names.empty() ? RoutingDump{source} : read_routing_table(source, options);
  if (dump.kind != RoutingKind::automatic) return dump;
  Tensor& tensor = dump.tensor;
  if (options.layer_count > 0 && tensor.shape.size() == 1)
    return {shape_flat_ids(tensor, options), RoutingKind::ids};
  if (options.is_layer_major && tensor.shape.size() == 3) tensor = swap_dimensions(tensor, 0, 1);
  if (tensor.shape.size() == 3 && tensor.shape[1] > kPlausibleLayers && tensor.shape[0] <= kPlausibleLayers &&
      !options.is_layer_major)
    fail("'{}' is {}, which would be {} layers. If the layers come first, give --layer-major", tensor.name,
         format_shape(tensor.shape), tensor.shape[1]);
  dump.kind = options.kind == RoutingKind::automatic ? classify_routing(tensor, options) : options.kind;
  if (options.is_layer_major && tensor.shape.size() == 2 && dump.kind == RoutingKind::counts)
    tensor = add_step_dimension(tensor);
  return dump;
}

}  // namespace

bool is_routing_file(const std::filesystem::path& path) try {
  constexpr std::uintmax_t kMaxSniffedTableBytes = 4 << 20;
  const std::string extension = to_lower(path.extension().string());
  std::error_code ignored;
  if (!contains_word(".npy .pt .json .jsonl", extension) &&
      (!contains_word(".csv .tsv", extension) || file_size(path, ignored) > kMaxSniffedTableBytes))
    return false;
  return std::ranges::any_of(open_tensors(path), [&](const Tensor& tensor) {
    if (extension == ".npy") return is_integer(tensor.type) && tensor.type != DType::i8;
    return contains_word("logical_count global_physical_count topk_ids_of_layer routed_experts",
                         get_key(tensor)) ||
           std::ranges::any_of(tensor.column_names,
                               [](const std::string& name) { return to_lower(name).starts_with("expert"); });
  });
} catch (const Error&) {
  return false;
}

RoutingDump read_routing_dump(const std::vector<Tensor>& tensors, const std::string& tensor_name,
                              const RoutingOptions& options) {
  std::vector<const Tensor*> candidates;
  if (!tensor_name.empty()) candidates.push_back(&find_tensor(tensors, tensor_name));
  for (const Tensor& tensor : tensor_name.empty() ? std::span(tensors) : std::span<const Tensor>())
    candidates.push_back(&tensor);
  std::optional<RoutingDump> dump = read_server_dump(tensors, candidates, options);
  if (!dump) dump = read_plain_tensor(find_tensor(tensors, tensor_name), options);
  if (options.kind != RoutingKind::automatic && options.kind != dump->kind)
    fail("it holds {}, and --as says {}", find_by_value(kRoutingKinds, dump->kind).name,
         find_by_value(kRoutingKinds, options.kind).name);
  check_routing_tensor(dump->tensor);
  if (dump->tensor.shape.size() == 3 && dump->tensor.shape[1] > kMaxLayers)
    fail("there may be at most {} layers, got {}", kMaxLayers, dump->tensor.shape[1]);
  if (dump->kind == RoutingKind::ids) {
    dump->tensor = reinterpret_as_signed(dump->tensor);
    clear_dense_top1_layers(dump->tensor);
  }
  return std::move(*dump);
}

}  // namespace lanescope
