#include <algorithm>

#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;

std::vector<std::int64_t> read_counts(const Json& entry, const char* key) {
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_count)) {
    fail("'{}' is not a list of counts", key);
  }
  return list->get<std::vector<std::int64_t>>();
}

struct Positioned {
  /// Its begin and end in the data.
  std::pair<std::int64_t, std::int64_t> offsets;
  Tensor tensor;
};

Positioned read_entry(const std::string& name, const Json& entry, const Bytes& data) {
  std::vector<std::int64_t> shape = read_counts(entry, "shape");
  const std::vector<std::int64_t> range = read_counts(entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1])
    fail("'data_offsets' is not a begin and an end: [{}]", fmt::join(range, ", "));
  if (range[1] > std::ssize(data.data)) {
    fail("the file is truncated: the values end at byte {} of {}", format_integer(range[1]),
         format_integer(std::ssize(data.data)));
  }
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) fail("'dtype' is missing");
  const std::int64_t count = element_count(shape);
  const std::optional<DType> type = find_dtype(dtype->get<std::string>());
  if (!type) {
    Tensor tensor{name, DType::unsupported, std::move(shape)};
    tensor.error_message = fmt::format("the type {} is not supported", dtype->get<std::string>());
    return {{range[0], range[1]}, std::move(tensor)};
  }
  if (stored_bytes(*type, count) != range[1] - range[0]) {
    fail("{} values of {} need {}, but 'data_offsets' spans {}", format_shape(shape), get_name(*type),
         format_count(stored_bytes(*type, count), "byte"), format_integer(range[1] - range[0]));
  }
  return {{range[0], range[1]}, make_tensor(name, *type, std::move(shape), bytes_from(data, range[0]))};
}

}  // namespace

bool is_safetensors(std::string_view file) {
  // There is no magic number: a plausible length, then the start of a JSON object.
  if (file.size() < 10) return false;
  const std::uint64_t length = little_endian(file.substr(0, 8));
  if (length < 2 || length > std::max<std::uint64_t>(kMaxHeaderBytes, file.size() - 8)) return false;
  const std::string_view header = file.substr(8, length);
  const std::size_t start = header.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && header[start] == '{';
}

std::vector<Tensor> read_safetensors(const Bytes& file) {
  const std::uint64_t length = little_endian(as_string_view(file).substr(0, 8));
  if (length > kMaxHeaderBytes) {
    fail("the safetensors header has {} bytes, and the format's limit is 100 MB ({} bytes)",
         format_integer(static_cast<std::int64_t>(length)), format_integer(kMaxHeaderBytes));
  }
  if (length > file.data.size() - 8) fail("truncated inside the safetensors header of {} bytes", length);
  const Json header = parse_json_object(as_string_view(file).substr(8, length), "the safetensors header");

  const Bytes data = bytes_from(file, 8 + length);
  std::vector<Positioned> placed;
  placed.reserve(header.size());
  const auto metadata = std::make_shared<Metadata>();
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      for (const auto& item : entry.items()) {
        if (item.value().is_string()) (*metadata)[item.key()] = item.value().get<std::string>();
      }
      continue;
    }
    try {
      placed.emplace_back(read_entry(name, entry, data)).tensor.metadata = metadata;
    } catch (const Error& error) {
      fail("tensor '{}': {}", name, error.what());
    }
  }
  std::vector<std::reference_wrapper<Positioned>> order(placed.begin(), placed.end());
  std::ranges::stable_sort(order, {}, &Positioned::offsets);
  // The format requires the tensors to cover the data exactly.
  std::vector<Tensor> tensors;
  tensors.reserve(placed.size());
  std::int64_t end = 0;
  for (Positioned& entry : order) {
    auto& [offsets, tensor] = entry;
    if (offsets.first < end) {
      fail("tensor '{}' starts at byte {}, inside tensor '{}'", tensor.name, format_integer(offsets.first),
           tensors.back().name);
    }
    if (offsets.first > end) {
      fail("tensor '{}' starts at byte {}, after {} of no tensor", tensor.name, format_integer(offsets.first),
           format_count(offsets.first - end, "byte"));
    }
    end = offsets.second;
    tensors.push_back(std::move(tensor));
  }
  if (end != std::ssize(data.data))
    fail("the file has {} after its last tensor", format_count(std::ssize(data.data) - end, "trailing byte"));
  return tensors;
}

}  // namespace lanescope
