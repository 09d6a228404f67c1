#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace lanescope {

/// How a file stores its numbers.
enum class DType : std::uint8_t {
  f64,
  f32,
  f16,
  bf16,
  e4m3,
  e5m2,
  e4m3fnuz,
  e5m2fnuz,
  e8m0,
  e2m1,
  i64,
  i32,
  i16,
  i8,
  u64,
  u32,
  u16,
  u8,
  boolean,
  /// One byte of a type that the file does not name, as numpy's `<V1`.
  raw8,
  unsupported,
};

/// One row of the table of number types, which files and layouts share.
struct DTypeTraits {
  std::string_view name;
  /// `DType::unsupported` for a type that only a layout can have.
  DType type;
  int bits;
  bool is_integer;
  /// Its other names in files, in lower case and separated by spaces.
  std::string_view file_aliases;
  /// CuTe's name for it. Empty where layouts use the signed type of its width.
  std::string_view cpp_name;
  /// Its other names in source code, among which are the vectors of its width.
  std::string_view source_aliases;
};

std::span<const DTypeTraits> list_dtype_traits();

/// By its name or a file's alias, in any letter case and after any "module.".
std::optional<DType> find_dtype(std::string_view name);
std::string_view get_name(DType type);
/// By its name or a usual alias, in any letter case; otherwise an error that lists the types.
DType parse_dtype(std::string_view name);
int get_bit_width(DType type);
bool is_integer(DType type);

}  // namespace lanescope
