#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/output_file.hpp"

namespace lanescope {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// numpy has no bf16 or 8-bit floats; these are the codes under which ml_dtypes' types are saved.
constexpr Named<DType> kDescriptors[] = {
    {"f8", DType::f64}, {"f4", DType::f32}, {"f2", DType::f16}, {"V2", DType::bf16},    {"f1", DType::e5m2},
    {"i8", DType::i64}, {"i4", DType::i32}, {"i2", DType::i16}, {"i1", DType::i8},      {"u8", DType::u64},
    {"u4", DType::u32}, {"u2", DType::u16}, {"u1", DType::u8},  {"b1", DType::boolean}, {"V1", DType::raw8},
};

/// The header from the value of `key` on.
std::string_view field(std::string_view header, std::string_view key) {
  auto at = header.find(fmt::format("'{}'", key));
  if (at == std::string_view::npos) at = header.find(fmt::format("\"{}\"", key));
  at = header.find(':', at);
  if (at == std::string_view::npos) fail("the .npy header has no '{}'", key);
  return trim(header.substr(at + 1));
}

std::string_view get_header(std::string_view file) {
  if (file.size() < 12) fail("truncated inside the .npy header");
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3) fail(".npy version {} is not supported; 1 to 3 are", version);
  const std::size_t start = version == 1 ? 10 : 12;
  const std::uint64_t length = little_endian(file.substr(8, start - 8));
  if (length > file.size() - start) fail("truncated inside the .npy header of {} bytes", length);
  return file.substr(start, length);
}

std::vector<std::int64_t> read_shape(std::string_view header) {
  const std::string_view rest = field(header, "shape");
  const auto end = rest.find(')');
  if (!rest.starts_with('(') || end == std::string_view::npos) fail("the .npy header's shape is not a tuple");
  std::string tuple(rest.substr(0, end + 1));
  std::erase(tuple, 'L');  // Python 2 wrote 3L.
  return parse_shape(tuple);
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(kMagic); }

Tensor read_npy(std::string_view head, const Blob& file, std::string name, const OpenOptions& options) {
  const std::string_view header = get_header(head);
  std::string_view descriptor = field(header, "descr");
  if (descriptor.starts_with('[')) fail("structured arrays are not supported; save one field on its own");
  if (descriptor.size() < 3) fail("the .npy header's descr is not a string");
  descriptor = descriptor.substr(1, descriptor.find(descriptor[0], 1) - 1);
  const auto code = descriptor.substr(std::min(descriptor.find_first_not_of("<>|="), descriptor.size()));
  const auto* row = std::ranges::find(kDescriptors, code, &Named<DType>::name);
  if (row == std::end(kDescriptors)) {
    const std::string_view kind = code.starts_with('O')   ? "Python objects"
                                  : code.starts_with('c') ? "complex numbers"
                                                          : "values";
    fail("{} of numpy type '{}' are not supported", kind, descriptor.substr(0, 32));
  }

  const DType named = row->value == DType::raw8 ? options.type.value_or(DType::raw8) : row->value;
  if (row->value == DType::raw8 && get_bit_width(named) > 8) {
    fail("its values take one byte each, so they cannot be {}", get_name(named));
  }
  const Blob data = blob_from(file, header.data() + header.size() - head.data());
  Tensor tensor =
      make_tensor(std::move(name), get_bit_width(named) == 4 ? DType::u8 : named, read_shape(header), data);
  tensor.type = named;
  tensor.big_endian = descriptor.starts_with('>') && get_bit_width(named) > 8;

  // A 4-bit value has a byte to itself, which is a stride of two nibbles.
  const bool fortran = field(header, "fortran_order").starts_with("True") && tensor.shape.size() > 1;
  if ((fortran || get_bit_width(named) == 4) && tensor.size() > 0) {
    const std::size_t rank = tensor.shape.size();
    tensor.strides.resize(rank);
    std::int64_t stride = get_bit_width(named) == 4 ? 2 : 1;
    for (std::size_t i = 0; i < rank; ++i) {
      const std::size_t dimension = fortran ? i : rank - 1 - i;
      tensor.strides[dimension] = stride;
      stride *= tensor.shape[dimension];
    }
  }
  return tensor;
}

std::string npy_header(DType type, std::span<const std::int64_t> shape) {
  if (get_bit_width(type) < 8 || type == DType::unsupported) fail(".npy cannot hold {}", get_name(type));
  const auto* row = std::ranges::find(kDescriptors, type, &Named<DType>::value);
  std::string header = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", get_bit_width(type) > 8 ? '<' : '|',
      row == std::end(kDescriptors) ? "V1" : row->name, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  if (header.size() > 0xFFFF) fail("{} dimensions are too many for an .npy file", shape.size());
  const std::string prefix{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return std::string(kMagic) + prefix + header;
}

}  // namespace lanescope
