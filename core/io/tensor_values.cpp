#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "core/base/parallel.hpp"
#include "core/base/simd.hpp"
#include "core/base/text.hpp"
#include "core/element/minifloat.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Even, so that no two threads share a byte of 4-bit values.
constexpr std::int64_t kGrain = std::int64_t{1} << 16;
constexpr std::int64_t kTileExtent = 32;
/// From this many bytes on, faulting in small pages takes longer than filling them.
constexpr std::size_t kHugePagesFrom = 4 << 20;

Bytes load_range(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  if (first < 0 || count < 0 || count > tensor.size() - first) {
    fail("'{}' has {}, so {} from {} cannot be read", tensor.name, format_count(tensor.size(), "value"),
         count, first);
  }
  return load_values(tensor);
}

bool is_transposed(const Tensor& tensor) {
  const std::size_t rank = tensor.strides.size();
  return rank >= 2 && tensor.strides[rank - 2] < tensor.strides[rank - 1];
}

/// The elements that one thread reads at a time. A transposed tensor needs whole tiles of rows.
std::int64_t get_grain(const Tensor& tensor) {
  return is_transposed(tensor)
             ? std::clamp(kTileExtent * min_value(tensor.shape.back(), kGrain), kGrain, 32 * kGrain)
             : kGrain;
}

std::int64_t get_stored_index(const Tensor& tensor, std::int64_t index) {
  if (tensor.strides.empty()) return index;
  std::int64_t stored = 0;
  for (std::int64_t d = std::ssize(tensor.shape); d-- > 0; index /= tensor.shape[d])
    stored += index % tensor.shape[d] * tensor.strides[d];
  return stored;
}

template <class T>
T load_unaligned(const std::byte* data, std::int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

/// Copies up to kTileExtent rows whose elements are far apart. The tile between them keeps the reads and the
/// writes each within a few cache lines.
template <class T>
void gather_rows(const std::byte* data, std::int64_t row_stride, std::int64_t column_stride,
                 std::int64_t row_count, std::int64_t column_count, T* out) {
  T tile[kTileExtent][kTileExtent];
  for (std::int64_t first = 0; first < column_count; first += kTileExtent) {
    const std::int64_t width = min_value(kTileExtent, column_count - first);
    for (std::int64_t c = 0; c < width; ++c) {
      const std::byte* column = data + (first + c) * column_stride * sizeof(T);
      if (first + c + kTileExtent < column_count)
        __builtin_prefetch(column + kTileExtent * column_stride * sizeof(T));
      for (std::int64_t r = 0; r < row_count; ++r) tile[r][c] = load_unaligned<T>(column, r * row_stride);
    }
    for (std::int64_t r = 0; r < row_count; ++r) std::copy_n(tile[r], width, out + r * column_count + first);
  }
}

/// Copies elements [first, first + count) into C order and the host's byte order.
template <class T>
void gather_elements(const Tensor& tensor, const std::byte* data, std::int64_t first, std::int64_t count,
                     T* out) {
  if (tensor.strides.empty()) std::memcpy(out, data + first * sizeof(T), count * sizeof(T));
  for (std::int64_t i = 0; !tensor.strides.empty() && i < count;) {
    const std::int64_t width = tensor.shape.back();
    const std::int64_t stride = tensor.strides.back();
    const std::byte* start = data + get_stored_index(tensor, first + i) * sizeof(T);
    if (is_transposed(tensor) && (first + i) % width == 0 && count - i >= width) {
      const std::int64_t height = tensor.shape.end()[-2];
      const std::int64_t row_count =
          std::min({kTileExtent, (count - i) / width, height - (first + i) / width % height});
      gather_rows(start, tensor.strides.end()[-2], stride, row_count, width, out + i);
      i += row_count * width;
      continue;
    }
    const std::int64_t run = min_value(count - i, width - (first + i) % width);
    for (std::int64_t k = 0; k < run; ++k) out[i + k] = load_unaligned<T>(start, k * stride);
    i += run;
  }
  if (tensor.big_endian) std::transform(out, out + count, out, [](T value) { return std::byteswap(value); });
}

/// The same for any type. 4-bit values are packed again, low nibble first. @pre `out` is aligned to 8 bytes
void gather_bytes(const Tensor& tensor, const std::byte* data, std::int64_t first, std::int64_t count,
                  std::byte* out) {
  switch (get_bit_width(tensor.type)) {
    case 64: return gather_elements(tensor, data, first, count, reinterpret_cast<std::uint64_t*>(out));
    case 32: return gather_elements(tensor, data, first, count, reinterpret_cast<std::uint32_t*>(out));
    case 16: return gather_elements(tensor, data, first, count, reinterpret_cast<std::uint16_t*>(out));
    case 8: return gather_elements(tensor, data, first, count, reinterpret_cast<std::uint8_t*>(out));
    default: break;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t stored = get_stored_index(tensor, first + i);
    const std::byte nibble = data[stored / 2] >> (stored % 2 * 4) & std::byte{15};
    out[i / 2] = i % 2 == 0 ? nibble : out[i / 2] | nibble << 4;
  }
}

/// Whether the elements from `first` on lie in the file as a dense array of the host's.
bool is_dense(const Tensor& tensor, std::int64_t first) {
  return tensor.strides.empty() && !tensor.big_endian && (get_bit_width(tensor.type) >= 8 || first % 2 == 0);
}

float decode_small(DType type, std::uint32_t code) {
  switch (type) {
    case DType::e4m3: return decode(kE4m3, code);
    case DType::e5m2: return decode(kE5m2, code);
    case DType::e4m3fnuz: return decode(kE4m3b8, code);
    case DType::e5m2fnuz: return decode(kE5m2b16, code);
    case DType::e2m1: return decode(kE2m1, code & 15);
    case DType::e8m0: return decode_e8m0(code);
    case DType::i8: return static_cast<std::int8_t>(code);
    case DType::u8: return static_cast<float>(code);
    default: return code != 0 ? 1.0F : 0.0F;
  }
}

/// Stores `convert(value)` for each element of a dense array, where `value` has a C++ type that holds it
/// exactly.
template <class Out, class Convert>
void convert_dense(DType type, const std::byte* data, std::span<Out> out, Convert convert) {
  const auto read = [&]<class T>(T, auto widen) {
    const auto loop = [=] {
      Out* __restrict to = out.data();
      for (std::size_t i = 0, count = out.size(); i < count; ++i)
        to[i] = convert(widen(load_unaligned<T>(data, i)));
    };
    // The types that checkpoints hold their weights in.
    if constexpr (std::is_same_v<Out, float> && (std::is_class_v<T> || std::is_same_v<T, std::int8_t>))
      return cpu::vectorized(loop);
    loop();
  };
  const std::identity same;
  switch (type) {
    case DType::f64: return read(double{}, same);
    case DType::f32: return read(float{}, same);
    case DType::f16: return read(Half{}, [](Half x) { return to_float(x); });
    case DType::bf16: return read(Bfloat16{}, [](Bfloat16 x) { return to_float(x); });
    case DType::i64: return read(std::int64_t{}, same);
    case DType::i32: return read(std::int32_t{}, same);
    case DType::i16: return read(std::int16_t{}, same);
    case DType::i8: return read(std::int8_t{}, same);
    case DType::u64: return read(std::uint64_t{}, same);
    case DType::u32: return read(std::uint32_t{}, same);
    case DType::u16: return read(std::uint16_t{}, same);
    case DType::u8: return read(std::uint8_t{}, same);
    default: break;
  }
  const float* table = get_code_values(type).data();
  if (get_bit_width(type) == 8)
    return read(std::uint8_t{}, [table](std::uint8_t code) { return table[code]; });
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = convert(table[std::to_integer<unsigned>(data[i / 2]) >> (i % 2 * 4) & 15]);
}

template <class Out, class Convert>
void read_converted(const Tensor& tensor, std::int64_t first, std::span<Out> out, Convert convert) {
  const Bytes bytes = load_range(tensor, first, std::ssize(out));
  const auto read_run = [&](std::int64_t begin, std::int64_t end) {
    const std::span<Out> run = out.subspan(begin, end - begin);
    if (tensor.compute) {
      if constexpr (std::is_same_v<Out, float>) return tensor.compute(first + begin, run);
      std::vector<float> values(run.size());
      tensor.compute(first + begin, values);
      std::ranges::transform(values, run.begin(), convert);
    } else if (is_dense(tensor, first + begin)) {
      convert_dense(tensor.type, bytes.data.data() + stored_bytes(tensor.type, first + begin), run, convert);
    } else {
      const auto dense = std::make_unique_for_overwrite<std::byte[]>(stored_bytes(tensor.type, end - begin));
      gather_bytes(tensor, bytes.data.data(), first + begin, end - begin, dense.get());
      convert_dense(tensor.type, dense.get(), run, convert);
    }
  };
  parallel_for(std::ssize(out), get_grain(tensor), std::ref(read_run));
}

}  // namespace

std::span<const float, 256> get_code_values(DType type) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, static_cast<int>(DType::unsupported) + 1> values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
      for (std::uint32_t code = 0; code < 256; ++code)
        values[index][code] = decode_small(static_cast<DType>(index), code);
    }
    return values;
  }();
  return tables[static_cast<int>(type)];
}

Bytes read_dense(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const Bytes bytes = load_range(tensor, first, count);
  if (tensor.compute) return read_float_bytes(tensor, first, count);
  const std::size_t size = stored_bytes(tensor.type, count);
  const std::byte* data = bytes.data.data();
  if (is_dense(tensor, first) && reinterpret_cast<std::uintptr_t>(data) % stored_bytes(tensor.type, 1) == 0)
    return {bytes.data.subspan(stored_bytes(tensor.type, first), size), bytes.owner};
  const std::shared_ptr<std::byte[]> dense = std::make_unique_for_overwrite<std::byte[]>(size);
  if (size >= kHugePagesFrom) advise({dense.get(), size}, MADV_HUGEPAGE);
  parallel_for(count, get_grain(tensor), [&](std::int64_t begin, std::int64_t end) {
    gather_bytes(tensor, data, first + begin, end - begin, dense.get() + stored_bytes(tensor.type, begin));
  });
  return {{dense.get(), size}, dense};
}

void read_floats(const Tensor& tensor, std::int64_t first, std::span<float> out) {
  read_converted(tensor, first, out, [](auto value) { return static_cast<float>(value); });
}

Bytes read_float_bytes(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const Bytes held = load_range(tensor, first, count);
  const std::shared_ptr<float[]> values = std::make_unique_for_overwrite<float[]>(count);
  const std::span<float> out(values.get(), count);
  if (out.size_bytes() >= kHugePagesFrom) advise(std::as_bytes(out), MADV_HUGEPAGE);
  read_floats(tensor, first, out);
  return {std::as_bytes(out), values};
}

void read_integers(const Tensor& tensor, std::int64_t first, std::span<std::int64_t> out) {
  read_converted(tensor, first, out, [&]<class T>(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!(std::abs(value) < 0x1p63) || std::trunc(value) != value) {
        fail("'{}' holds {}, which is not a whole number", tensor.name, value);
      }
    } else if (!std::in_range<std::int64_t>(value)) {
      fail("'{}' holds {}, which does not fit a signed 64-bit integer", tensor.name, value);
    }
    return static_cast<std::int64_t>(value);
  });
}

}  // namespace lanescope
