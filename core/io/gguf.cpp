#include <bit>
#include <ranges>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/element/bits.hpp"
#include "core/io/formats.hpp"
#include "core/io/ggml_types.hpp"

namespace lanescope {
namespace {

constexpr std::uint64_t kMaxGgufEntries = 1'000'000;
constexpr std::uint64_t kMaxGgufRank = 8;
/// A longer array, such as a vocabulary, is left out of the metadata.
constexpr std::uint64_t kMaxListedItems = 1024;

class GgufHeaderReader {
 public:
  explicit GgufHeaderReader(std::string_view file) : file_(file) {}

  std::size_t position() const { return position_; }

  std::string_view read_bytes(std::uint64_t count) {
    if (count > file_.size() - position_) fail("truncated inside the GGUF header, at byte {}", position_);
    return file_.substr(std::exchange(position_, position_ + count), count);
  }

  std::uint64_t read_unsigned(int byte_count) { return little_endian(read_bytes(byte_count)); }
  std::string_view read_string() { return read_bytes(read_unsigned(8)); }

  std::uint64_t read_count(std::uint64_t maximum, std::string_view what, int byte_count = 8) {
    const std::uint64_t count = read_unsigned(byte_count);
    if (count > maximum) fail("{} is {}, and the limit is {}", what, count, maximum);
    return count;
  }

  /// A value as text. The items of a short array are joined by commas.
  std::string read_value(std::uint64_t type, int depth = 0) {
    constexpr int kByteCounts[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    enum : std::uint8_t { i8 = 1, i16 = 3, i32 = 5, f32 = 6, string = 8, array = 9, i64 = 11, f64 = 12 };
    if (type >= std::size(kByteCounts)) fail("a metadata value has the unknown type {}", type);
    if (type == string) return std::string(read_string());
    if (type == array) {
      if (depth > 8) fail("metadata arrays are nested over 8 deep");
      const std::uint64_t item_type = read_unsigned(4);
      const std::uint64_t count = read_count(file_.size(), "an array's length");
      std::vector<std::string> items;
      for (std::uint64_t i = 0; i < count; ++i) {
        if (count <= kMaxListedItems) {
          items.push_back(read_value(item_type, depth + 1));
        } else if (item_type == string) {
          read_string();
        } else if (item_type < std::size(kByteCounts) && item_type != array) {
          read_bytes(kByteCounts[item_type]);
        } else {
          read_value(item_type, depth + 1);
        }
      }
      return fmt::format("{}", fmt::join(items, ","));
    }
    const std::uint64_t bits = read_unsigned(kByteCounts[type]);
    if (type == f32) return fmt::format("{}", from_bits(static_cast<std::uint32_t>(bits)));
    if (type == f64) return fmt::format("{}", std::bit_cast<double>(bits));
    if (type != i8 && type != i16 && type != i32 && type != i64) return std::to_string(bits);
    const int unused_bits = 64 - 8 * kByteCounts[type];
    return std::to_string(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
  }

 private:
  std::string_view file_;
  std::size_t position_ = 4;
};

struct GgufEntry {
  std::string name;
  std::vector<std::int64_t> shape;
  std::uint32_t type_id = 0;
  std::uint64_t offset = 0;
};

void decode_ggml_range(const GgmlType& type, const Bytes& data, std::int64_t first, std::span<float> out) {
  const std::int64_t width = type.block_elements;
  while (!out.empty()) {
    const auto* block =
        reinterpret_cast<const std::uint8_t*>(data.data.data()) + first / width * type.block_bytes;
    std::int64_t count = std::ssize(out) / width * width;
    if (first % width == 0 && count > 0) {
      type.decode(block, count / width, out.data());
    } else {
      std::array<float, 256> values{};
      type.decode(block, 1, values.data());
      count = min_value(width - first % width, std::ssize(out));
      std::copy_n(values.begin() + first % width, count, out.begin());
    }
    first += count;
    out = out.subspan(count);
  }
}

Tensor make_gguf_tensor(const GgufEntry& entry, const Bytes& data) {
  const GgmlType* type = find_ggml_type(entry.type_id);
  Tensor tensor{entry.name, DType::unsupported, entry.shape};
  const std::int64_t size = tensor.size();
  if (!type) {
    tensor.error_message = fmt::format("the GGUF type {} is not supported", entry.type_id);
    return tensor;
  }
  if (tensor.columns() % type->block_elements != 0)
    fail("its rows of {} are not whole {} blocks of {}", tensor.columns(), type->name, type->block_elements);
  const std::uint64_t byte_count = checked_mul(size / type->block_elements, type->block_bytes);
  if (entry.offset > data.data.size() || byte_count > data.data.size() - entry.offset) {
    fail("the file is truncated: {} bytes from offset {} do not fit its {} bytes of data", byte_count,
         entry.offset, data.data.size());
  }
  const Bytes stored{data.data.subspan(entry.offset, byte_count), data.owner};
  if (type->plain_type != DType::unsupported) {
    tensor = make_tensor(entry.name, type->plain_type, entry.shape, stored);
  } else if (type->decode) {
    tensor.type = DType::f32;
    tensor.load = [stored] { return stored; };
    tensor.compute = [type, stored](std::int64_t first, std::span<float> out) {
      decode_ggml_range(*type, stored, first, out);
    };
  } else {
    tensor.error_message = fmt::format("the GGUF type {} is not supported", type->name);
  }
  tensor.ggml_type = type;
  return tensor;
}

}  // namespace

bool is_gguf(std::string_view file) { return file.starts_with("GGUF"); }

std::vector<Tensor> read_gguf(const Bytes& file, std::shared_ptr<const Metadata>* metadata_out) {
  GgufHeaderReader reader(as_string_view(file));
  const auto version = static_cast<std::uint32_t>(reader.read_unsigned(4));
  if (version != 0 && version % 65536 == 0) fail("it is a big-endian GGUF file, which is not supported");
  if (version != 2 && version != 3)
    fail("it is GGUF version {}, and versions 2 and 3 are supported", version);
  const std::uint64_t tensor_count = reader.read_count(kMaxGgufEntries, "the GGUF tensor count");
  const auto metadata = std::make_shared<Metadata>();
  for (std::uint64_t left = reader.read_count(kMaxGgufEntries, "the GGUF key count"); left > 0; --left) {
    const std::string key(reader.read_string());
    (*metadata)[key] = reader.read_value(reader.read_unsigned(4));
  }
  if (metadata_out) *metadata_out = metadata;

  std::vector<GgufEntry> entries;
  while (entries.size() < tensor_count) {
    GgufEntry& entry = entries.emplace_back(std::string(reader.read_string()));
    entry.shape.resize(reader.read_count(kMaxGgufRank, "a tensor's rank", 4));
    // GGUF lists the innermost dimension first.
    for (std::int64_t& extent : std::views::reverse(entry.shape))
      extent = static_cast<std::int64_t>(reader.read_count(std::int64_t{1} << 62, "a tensor's extent"));
    entry.type_id = static_cast<std::uint32_t>(reader.read_unsigned(4));
    entry.offset = reader.read_unsigned(8);
  }
  const std::uint64_t alignment = find_metadata_integer(*metadata, "general.alignment").value_or(32);
  if (!std::has_single_bit(alignment) || alignment > 1 << 30)
    fail("general.alignment is {}, which is not a power of two up to 2^30", alignment);
  const std::size_t data_offset = (reader.position() + alignment - 1) / alignment * alignment;
  const Bytes data = bytes_from(file, std::min(data_offset, file.data.size()));

  std::vector<Tensor> tensors;
  for (const GgufEntry& entry : entries) {
    try {
      tensors.emplace_back(make_gguf_tensor(entry, data)).metadata = metadata;
    } catch (const Error& error) {
      fail("tensor '{}': {}", entry.name, error.what());
    }
  }
  return tensors;
}

}  // namespace lanescope
