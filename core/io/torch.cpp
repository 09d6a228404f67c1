#include <algorithm>
#include <bit>
#include <map>
#include <unordered_set>

#include "core/base/checked.hpp"
#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/pickle.hpp"
#include "core/io/tensor_views.hpp"
#include "core/io/zip_archive.hpp"

namespace lanescope {
namespace {

using Kind = Pickle::Kind;
using Node = Pickle::Node;

constexpr std::string_view kPickleName = "data.pkl";
constexpr std::string_view kPackedFloat4 = "torch.float4_e2m1fn_x2";
constexpr std::int64_t kMaxPickleBytes = std::int64_t{256} << 20;
/// Shared and nested containers could otherwise make a short pickle endless to walk.
constexpr std::size_t kMaxDepth = 64;
constexpr std::int64_t kMaxVisits = 5'000'000;
constexpr std::size_t kMaxTensors = 500'000;
/// A stride of 0 lets a few bytes claim any size.
constexpr std::int64_t kMaxExpanded = std::int64_t{1} << 28;

const Node& item(const Node& tuple, std::size_t index) {
  if (index >= tuple.items.size()) fail("its description is incomplete");
  return *tuple.items[index];
}

std::int64_t read_count(const Node& node) {
  if (node.kind != Kind::integer || node.integer < 0) fail("its shape, strides or offset are not counts");
  return node.integer;
}

std::vector<std::int64_t> read_counts(const Node& tuple) {
  if (tuple.items.size() > kMaxDepth) fail("it has over {} dimensions", kMaxDepth);
  std::vector<std::int64_t> counts;
  for (const Node* node : tuple.items) counts.push_back(read_count(*node));
  return counts;
}

/// From "torch.FloatStorage" or "torch.float8_e4m3fn".
DType parse_storage_type(std::string_view name) {
  if (name == "torch.CharStorage") return DType::i8;
  if (name == kPackedFloat4) return DType::u8;
  const std::optional<DType> type = find_dtype(name.substr(0, name.rfind("Storage")));
  if (!type || get_bit_width(*type) < 8) fail("the type {:.60} is not supported", name);
  return *type;
}

/// A dict's key as a part of a tensor's name. A tuple reads "(0,k)".
std::string format_key(const Node& key, int depth = 0) {
  constexpr std::size_t kMaxItems = 8;
  if (key.kind == Kind::integer) return std::to_string(key.integer);
  if (key.kind == Kind::real) return fmt::format("{}", std::bit_cast<double>(key.integer));
  if (key.kind == Kind::boolean) return key.integer != 0 ? "True" : "False";
  if (key.kind == Kind::none) return "None";
  if (key.kind != Kind::sequence || depth > 2) return std::string(key.text.substr(0, 1000));
  std::vector<std::string> items;
  for (const Node* node : std::span(key.items).first(std::min(key.items.size(), kMaxItems)))
    items.push_back(format_key(*node, depth + 1));
  return fmt::format("({})", fmt::join(items, ","));
}

/// The metadata holds the operations that PyTorch defers, such as the negation in `z.conj().imag`.
void check_metadata(const Node& metadata) {
  for (const auto& [key, value] : metadata.entries) {
    // Conjugation does not change a real number.
    if (value->integer == 0 || key->text == "conj") continue;
    fail("its '{:.40}' flag is set, so the stored values are not its own{}", key->text,
         key->text == "neg" ? "; save tensor.resolve_neg()" : "");
  }
}

bool is_tensor(const Node& node) {
  return node.callable && node.callable->text.starts_with("torch.") &&
         node.callable->text.contains("._rebuild_");
}

/// An attribute as torchao writes it into safetensors metadata; null for a kind that no decoder reads.
nlohmann::json convert_attribute(const Node& node) {
  if (node.kind == Kind::boolean) return node.integer != 0;
  if (node.kind == Kind::integer) return node.integer;
  if (node.kind == Kind::text) return node.text.substr(0, 100);
  if (node.kind == Kind::global) return {{"_data", node.text.substr(node.text.rfind('.') + 1)}};
  if (node.kind != Kind::sequence || node.items.size() > kMaxDepth) return nullptr;
  nlohmann::json list = nlohmann::json::array();
  for (const Node* entry : node.items) list.push_back(entry->kind == Kind::integer ? entry->integer : -1);
  return list;
}

class PickleTensorFinder {
 public:
  PickleTensorFinder(const std::vector<ZipEntry>& entries, const std::string& directory,
                     std::string root_name)
      : root_name_(std::move(root_name)) {
    for (const ZipEntry& entry : entries) {
      if (entry.name == directory + "byteorder") big_endian_ = entry.head(3) == "big";
      if (entry.name.starts_with(directory + "data/"))
        storages_[entry.name.substr(directory.size() + 5)] = entry.contents;
    }
  }

  std::vector<Tensor> tensors;
  const std::shared_ptr<Metadata> metadata = std::make_shared<Metadata>();

  /// Finds the tensors in dicts, lists and objects, and names each by its path.
  void visit(const Node& node, const std::string& name) {
    if (++visits_ > kMaxVisits) fail("its pickle holds over {} values", format_integer(kMaxVisits));
    if (tensors.size() > kMaxTensors) fail("its pickle holds over {} tensors", format_integer(kMaxTensors));
    if (node.kind != Kind::object && node.kind != Kind::sequence) return;
    if (barren_.contains(&node) || std::ranges::contains(path_, &node)) return;
    if (path_.size() >= kMaxDepth) fail("its pickle nests over {} deep", kMaxDepth);
    if (is_tensor(node)) return add_tensor(node, name.empty() ? root_name_ : name);
    const auto inside = [&](std::string_view key) {
      // A whole module is named as its state_dict would be.
      if (key == "_modules" || key == "_parameters" || key == "_buffers") return name;
      return fmt::format("{:.1000}{}{:.1000}", name, name.empty() ? "" : ".", key);
    };
    const std::size_t known = tensors.size();
    path_.push_back(&node);
    for (std::size_t i = 0; i < node.items.size(); ++i) visit(*node.items[i], inside(std::to_string(i)));
    for (const auto& [key, value] : node.entries) visit(*value, inside(format_key(*key)));
    for (const Node* part : {node.arguments, node.state}) {
      if (part) visit(*part, name);
    }
    path_.pop_back();
    if (tensors.size() == known) barren_.insert(&node);
  }

 private:
  void add_tensor(const Node& call, const std::string& name, bool may_flatten = true) {
    try {
      const Node* function = call.callable;
      const Node* arguments = call.arguments;
      const Node* subclass = nullptr;
      // Parameters and subclasses wrap a plain tensor.
      for (std::size_t depth = 0; depth < kMaxDepth; ++depth) {
        if (function->text.starts_with("torch._utils._rebuild_parameter") && item(*arguments, 0).callable) {
          function = item(*arguments, 0).callable;
          arguments = item(*arguments, 0).arguments;
        } else if (function->text.starts_with("torch._tensor._rebuild_from_type")) {
          subclass = arguments;
          function = &item(*arguments, 0);
          arguments = &item(*arguments, 2);
        }
      }
      if (function->text == "torch._utils._rebuild_wrapper_subclass" && subclass && may_flatten)
        return add_subclass(item(*subclass, 1).text, item(*subclass, 3), name);
      if (!function->text.starts_with("torch._utils._rebuild_tensor"))
        fail("only dense tensors are supported, and this is built by {:.80}", function->text);
      tensors.push_back(dense_tensor(*arguments, function->text.ends_with("v3"), name));
    } catch (const Error& error) {
      tensors.push_back(unreadable_tensor(name, error.what()));
    }
  }

  /// Flattens a torchao tensor as its safetensors export does: "m.weight" becomes "m._weight_qdata" and so
  /// on, and the other attributes go into the metadata.
  void add_subclass(std::string_view class_name, const Node& state, const std::string& name) {
    const std::size_t leaf = name.rfind('.') + 1;
    const auto& attributes = (state.kind == Kind::sequence ? item(state, 0) : state).entries;
    const auto is_codes = [](const auto& attribute) { return attribute.first->text == "qdata"; };
    if (!class_name.starts_with("torchao.") || attributes.size() > kMaxDepth ||
        std::ranges::none_of(attributes, is_codes))
      fail("it is a {:.120}, whose format is not decoded", class_name);
    nlohmann::json description{{"_type", class_name.substr(class_name.rfind('.') + 1)}};
    for (const auto& [key, value] : attributes) {
      if (is_tensor(*value)) {
        add_tensor(*value, fmt::format("{}_{}_{:.100}", name.substr(0, leaf), name.substr(leaf), key->text),
                   false);
      } else {
        description["_data"][std::string(key->text.substr(0, 100))] = convert_attribute(*value);
      }
    }
    (*metadata)[name] = description.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  /// The arguments are (storage, offset, shape, strides, requires_grad, hooks), in version 3 a dtype,
  /// and optional metadata.
  /// A storage's id is ("storage", class, key, device, size).
  Tensor dense_tensor(const Node& arguments, bool has_dtype, const std::string& name) const {
    const Node& id = item(item(arguments, 0), 0);
    if (const std::size_t index = has_dtype ? 7 : 6; index < arguments.items.size())
      check_metadata(item(arguments, index));
    const std::string_view type_name = (has_dtype ? item(arguments, 6) : item(id, 1)).text;
    const DType type = parse_storage_type(type_name);
    const auto storage = storages_.find(item(id, 2).text);
    if (storage == storages_.end()) fail("its storage is missing from the archive");
    const std::vector<std::int64_t> shape = read_counts(item(arguments, 2));
    const std::vector<std::int64_t> strides = read_counts(item(arguments, 3));
    if (shape.size() != strides.size())
      fail("its shape and strides differ in length: {} and {}", shape.size(), strides.size());
    const std::int64_t size = element_count(shape);
    if (size == 0) return make_tensor(name, type, shape, Bytes());

    std::int64_t reach = 1;
    bool c_order = true;
    for (std::size_t d = shape.size(); d-- > 0;) {
      c_order = c_order && (shape[d] == 1 || strides[d] == reach);
      reach = checked_add(reach, checked_mul(shape[d] - 1, strides[d]));
    }
    if (size > std::max(reach, kMaxExpanded))
      fail("it expands {} to over {}", format_count(reach, "stored value"), format_integer(kMaxExpanded));
    Tensor tensor = make_tensor(
        name, type, {reach}, blob_from(storage->second, stored_bytes(type, read_count(item(arguments, 1)))));
    tensor.shape = shape;
    if (!c_order) tensor.strides = strides;
    tensor.big_endian = big_endian_ && get_bit_width(type) > 8;
    return type_name == kPackedFloat4 ? reinterpret_tensor(tensor, DType::e2m1) : tensor;
  }

  std::string root_name_;
  std::map<std::string, Blob, std::less<>> storages_;
  bool big_endian_ = false;
  std::vector<const Node*> path_;
  /// Containers that gave no tensor, which need no second walk however often they are shared.
  std::unordered_set<const Node*> barren_;
  std::int64_t visits_ = 0;
};

}  // namespace

std::optional<std::vector<Tensor>> read_torch(const std::vector<ZipEntry>& entries, const std::string& name) {
  for (const ZipEntry& entry : entries) {
    const std::string_view file = std::string_view(entry.name).substr(entry.name.find('/') + 1);
    if (file == "serialized_exported_program.json" || (file == "archive_format" && entry.head(3) == "pt2"))
      fail("it is a .pt2 archive of torch.export, which is not supported; save the program's state_dict");
  }
  const auto pickled = std::ranges::find_if(entries, [](const ZipEntry& entry) {
    return entry.name.substr(entry.name.find('/') + 1) == kPickleName;
  });
  if (pickled == entries.end()) return {};
  if (pickled->contents.size > kMaxPickleBytes) fail("its pickle is over {}", format_bytes(kMaxPickleBytes));
  const Bytes pickle_bytes = pickled->contents.load();
  const Pickle pickle(as_string_view(pickle_bytes));
  PickleTensorFinder finder(entries, pickled->name.substr(0, pickled->name.size() - kPickleName.size()),
                            name);
  finder.visit(pickle.root(), "");
  for (Tensor& tensor : finder.tensors) tensor.metadata = finder.metadata;
  return std::move(finder.tensors);
}

}  // namespace lanescope
