#include "core/base/dtype.hpp"

#include <map>
#include <ranges>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

constexpr DTypeTraits kDTypeTraits[] = {
    {"f64", DType::f64, 64, false, "float64 fp64 double", "double", "double float64 fp64"},
    {"f32", DType::f32, 32, false, "float32 fp32 float single tf32", "float", "float float32 fp32 single"},
    {"tf32", DType::unsupported, 32, false, "", "tfloat32_t", "tfloat32"},
    {"f16", DType::f16, 16, false, "float16 fp16 half", "half_t", "half __half float16 fp16"},
    {"bf16", DType::bf16, 16, false, "bfloat16", "bfloat16_t", "bfloat16 __nv_bfloat16 nv_bfloat16"},
    {"e4m3", DType::e4m3, 8, false, "f8 fp8 e4m3fn f8_e4m3 fp8_e4m3 float8_e4m3fn fp8e4nv", "float_e4m3_t",
     "f8 fp8 float8 float_e4m3 float8_e4m3 float8_e4m3fn float8e4m3fn f8e4m3 f8e4m3fn f8_e4m3 fp8_e4m3 "
     "fp8e4nv float8e4nv __nv_fp8_e4m3 e4m3fn"},
    {"e5m2", DType::e5m2, 8, false, "f8_e5m2 fp8_e5m2 float8_e5m2 fp8e5", "float_e5m2_t",
     "float_e5m2 float8_e5m2 float8e5m2 f8e5m2 f8_e5m2 fp8_e5m2 fp8e5 float8e5 __nv_fp8_e5m2"},
    {"e4m3fnuz", DType::e4m3fnuz, 8, false, "e4m3b8 f8_e4m3fnuz float8_e4m3fnuz fp8e4b8", "uint8_t",
     "f8e4m3fnuz float8_e4m3fnuz float8e4m3fnuz float8e4b8 fp8e4b8 f8e4m3b11fnuz float8e4m3b11fnuz"},
    {"e5m2fnuz", DType::e5m2fnuz, 8, false, "e5m2b16 f8_e5m2fnuz float8_e5m2fnuz fp8e5b16", "uint8_t",
     "f8e5m2fnuz float8_e5m2fnuz float8e5m2fnuz float8e5b16 fp8e5b16"},
    {"e8m0", DType::e8m0, 8, false, "f8_e8m0 float8_e8m0fnu", "float_ue8m0_t",
     "float_ue8m0 f8e8m0fnu float8e8m0fnu float8_e8m0fnu __nv_fp8_e8m0"},
    {"ue4m3", DType::unsupported, 8, false, "", "float_ue4m3_t", "float_ue4m3"},
    {"e2m3", DType::unsupported, 6, false, "", "float_e2m3_t", "b6 fp6 float_e2m3 f6e2m3fn float6e2m3fn"},
    {"e3m2", DType::unsupported, 6, false, "", "float_e3m2_t", "float_e3m2 f6e3m2fn float6e3m2fn"},
    {"e2m1", DType::e2m1, 4, false, "f4 fp4 float4_e2m1fn", "float_e2m1_t",
     "f4 fp4 float_e2m1 float4e2m1fn f4e2m1fn"},
    {"i128", DType::unsupported, 128, true, "", "uint128_t",
     "u128 b128 uint128 float4 double2 longlong2 ulonglong2"},
    {"i64", DType::i64, 64, true, "int64 s64 long", "int64_t",
     "s64 u64 b64 int64 uint64 float2 int2 uint2 size"},
    {"i32", DType::i32, 32, true, "int32 s32 int", "int32_t",
     "s32 u32 b32 int int32 uint32 unsigned uint half2 __half2 __nv_bfloat162 nv_bfloat162 uchar4 char4"},
    {"i16", DType::i16, 16, true, "int16 s16 short", "int16_t", "s16 u16 b16 int16 uint16 short ushort"},
    {"i8", DType::i8, 8, true, "int8 s8", "int8_t", "s8 u8 b8 int8 uint8 char byte uchar bool"},
    {"i4", DType::unsupported, 4, true, "", "int4b_t", "s4 u4 b4 int4 uint4 int4b uint4b"},
    {"i1", DType::unsupported, 1, true, "", "uint1b_t", "u1 b1 boolean bit uint1 uint1b"},
    {"u64", DType::u64, 64, true, "uint64"},
    {"u32", DType::u32, 32, true, "uint32"},
    {"u16", DType::u16, 16, true, "uint16"},
    {"u8", DType::u8, 8, true, "uint8 byte"},
    {"bool", DType::boolean, 8, true, "boolean"},
};

/// Null for a type that has no row.
const DTypeTraits* find_traits(DType type) {
  const auto* row = std::ranges::find(kDTypeTraits, type, &DTypeTraits::type);
  return row == std::end(kDTypeTraits) || type == DType::unsupported ? nullptr : row;
}

}  // namespace

std::span<const DTypeTraits> list_dtype_traits() { return kDTypeTraits; }

std::string_view get_name(DType type) {
  if (const DTypeTraits* row = find_traits(type)) return row->name;
  return type == DType::raw8 ? "raw8" : "unsupported";
}

std::optional<DType> find_dtype(std::string_view name) {
  name = trim(name);
  name.remove_prefix(name.find_last_of('.') + 1);
  static const auto types_by_name = [] {
    std::map<std::string_view, DType, std::less<>> types;
    for (const DTypeTraits& row : kDTypeTraits) {
      if (row.type == DType::unsupported) continue;
      types[row.name] = row.type;
      for (const auto alias : std::views::split(row.file_aliases, ' '))
        types[std::string_view(alias)] = row.type;
    }
    return types;
  }();
  const auto found = types_by_name.find(to_lower(name));
  return found == types_by_name.end() ? std::nullopt : std::optional(found->second);
}

DType parse_dtype(std::string_view name) {
  if (const auto type = find_dtype(name)) return *type;
  std::vector<std::string_view> names;
  for (const DTypeTraits& row : kDTypeTraits) {
    if (row.type != DType::unsupported) names.push_back(row.name);
  }
  fail("unknown type '{}'; the choices are {}", name, fmt::join(names, ", "));
}

int get_bit_width(DType type) {
  const DTypeTraits* row = find_traits(type);
  return row ? row->bits : 8;
}

bool is_integer(DType type) {
  const DTypeTraits* row = find_traits(type);
  return row != nullptr && row->is_integer;
}

}  // namespace lanescope
