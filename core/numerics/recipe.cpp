#include "core/numerics/recipe.hpp"

#include <array>
#include <cmath>

namespace lanescope {
namespace {

constexpr std::int64_t kWhole = Quantizer::kWhole;

float largest_value(Minifloat format) { return decode(format, format.max_code); }

FlexFormat flex_format(std::string_view name, const Cast& cast, std::uint32_t max_code) {
  const float largest = decode(cast.format, max_code);
  return {name, cast, largest, 1 / largest};
}

Cast with_ties_away(Cast cast) {
  cast.ties_away = 1;
  return cast;
}

/// The same format as another implementation rounds it. Where that has no such cast, it stays as it is.
Cast styled(Cast cast, CastStyle style) {
  constexpr std::uint32_t kHalfPrecision = 0x7FFFE000;
  if (style == CastStyle::ml_dtypes && cast.format.specials != Specials::none) {
    cast = overflowing_cast(cast.format);
  }
  if (style == CastStyle::sm89 && cast.format == kE4m3) cast.keep = kHalfPrecision;
  if ((style == CastStyle::sm89 || style == CastStyle::sm80) && cast.format == kE5m2) cast.ties_away = 1;
  return cast;
}

/// The bits of the smallest magnitude that rounds to more than `limit`. Rounding is monotonic.
std::uint32_t first_past(const Cast& cast, float limit) {
  std::uint32_t within = 0;
  std::uint32_t past = kInfinityBits;
  while (past - within > 1) {
    const std::uint32_t middle = within + (past - within) / 2;
    (cast.round_magnitude(middle).value > limit ? past : within) = middle;
  }
  return past;
}

float checked_scale(float scale) {
  if (!(scale > 0) || !is_finite(scale)) fail("the scale must be positive and finite, and {} is not", scale);
  if (!is_finite(1 / scale)) fail("the scale {} is too small: its inverse overflows float32", scale);
  return scale;
}

const Recipe& get_recipe(const QuantizeOptions& options) {
  return find_by_name(recipes(), options.recipe, "recipe");
}

const FlexFormat& get_flex_format(const QuantizeOptions& options) {
  return find_by_name(flex_formats(), options.format, "format");
}

}  // namespace

std::span<const FlexFormat> flex_formats() {
  static const std::array kFormats{
      flex_format("e4m3", saturating_cast(kE4m3), kE4m3.max_code),
      flex_format("e5m2", saturating_cast(kE5m2), kE5m2.max_code),
      flex_format("e4m3b8", saturating_cast(kE4m3b8), kE4m3b8.max_code),
      flex_format("e4m3b15", with_ties_away(saturating_cast(kE4m3b15)), kE4m3b15.max_code),
      flex_format("f16", overflowing_cast(kF16), kF16.max_code - 1),
  };
  return kFormats;
}

std::span<const Recipe> recipes() {
  using enum ScaleRule;
  static constexpr Recipe kRecipes[] = {
      {"flexpoint", "One float32 scale for the whole tensor, as in triton_kernels", per_tensor, kE4m3},
      {"fp8-row", "e4m3 with a float32 scale for each row", ratio, kE4m3, 1, kWhole},
      {"fp8-1x128", "e4m3 with a float32 scale for each 128, as DeepSeek's activations", deepseek, kE4m3, 1,
       128},
      {"fp8-128x128", "e4m3 with a float32 scale for each 128x128, as DeepSeek's weights", deepseek, kE4m3,
       128, 128},
      {"mxfp8-e4m3", "e4m3 with a power-of-two scale for each 32", mx_floor, kE4m3, 1, 32, 8},
      {"mxfp8-e5m2", "e5m2 with a power-of-two scale for each 32", mx_floor, kE5m2, 1, 32, 8},
      {"mxfp6-e2m3", "e2m3 with a power-of-two scale for each 32", mx_floor, kE2m3, 1, 32, 8},
      {"mxfp6-e3m2", "e3m2 with a power-of-two scale for each 32", mx_floor, kE3m2, 1, 32, 8},
      {"mxfp4", "e2m1 with a power-of-two scale for each 32", mx_floor, kE2m1, 1, 32, 8},
      {"nvfp4", "e2m1 with an e4m3 scale for each 16 and a float32 for the tensor", nvfp4, kE2m1, 1, 16, 8},
      {"int8-row", "Integers to 127 with a float32 scale for each row", ratio, kInt8, 1, kWhole},
      {"int4-g128", "Integers to 7 with a float32 scale for each 128", ratio, kInt4, 1, 128},
  };
  return kRecipes;
}

std::span<const Named<ScaleRule>> scale_roundings() {
  using enum ScaleRule;
  static constexpr Named<ScaleRule> kRoundings[] = {
      {"floor", mx_floor}, {"rceil", mx_rceil}, {"ceil", mx_ceil}, {"even", mx_even}};
  return kRoundings;
}

std::span<const Named<CastStyle>> cast_styles() {
  using enum CastStyle;
  static constexpr Named<CastStyle> kStyles[] = {
      {"hardware", hardware}, {"ml_dtypes", ml_dtypes}, {"sm89", sm89}, {"sm80", sm80}};
  return kStyles;
}

std::string_view get_legacy_versions(CastStyle style, Minifloat format) {
  if (style == CastStyle::sm89 && format == kE5m2) return "Triton 3.3 and earlier";
  return style == CastStyle::sm89 || style == CastStyle::sm80 ? "Triton 3.8 and earlier" : "";
}

float flex_scale(const FlexFormat& format, float absmax) {
  return std::fma(is_nan(absmax) ? from_bits(kInfinityBits) : absmax, format.rcp_max_finite, 1e-30F);
}

bool needs_absmax(const QuantizeOptions& options) {
  const Recipe& recipe = get_recipe(options);
  return recipe.is_flexpoint() ? !options.scale : recipe.rule == ScaleRule::nvfp4;
}

Quantizer make_quantizer(const QuantizeOptions& options, float finite_absmax) {
  const Recipe& recipe = get_recipe(options);
  const FlexFormat& format = get_flex_format(options);
  const ScaleRule rounding = find_by_name(scale_roundings(), options.scale_rounding, "scale rounding").value;
  const CastStyle style = find_by_name(cast_styles(), options.cast, "cast").value;

  Quantizer quantizer;
  quantizer.rule = recipe.rule;
  quantizer.block_rows = recipe.block_rows;
  quantizer.block_columns = recipe.block_columns;
  if (options.has_transposed_blocks) std::swap(quantizer.block_rows, quantizer.block_columns);
  if (recipe.is_flexpoint()) {
    quantizer.cast = styled(format.cast, style);
    quantizer.limit = format.max_finite;
    quantizer.saturate = options.saturate;
    quantizer.tensor_scale =
        options.scale ? checked_scale(*options.scale) : flex_scale(format, finite_absmax);
  } else {
    quantizer.cast = saturating_cast(recipe.format);
    quantizer.limit = largest_value(recipe.format);
  }
  if (quantizer.is_mx()) quantizer.rule = rounding;
  if (recipe.rule == ScaleRule::nvfp4) {
    quantizer.tensor_scale = max_value(finite_absmax / (quantizer.limit * largest_value(kE4m3)), 0x1p-149F);
  }
  quantizer.clipped_from = first_past(quantizer.cast, quantizer.ceiling());
  return quantizer;
}

float flex_to_float(const FlexFormat& format, std::uint32_t code, float scale) {
  return decode(format.cast.format, code) * scale;
}

double bits_per_element(const QuantizeOptions& options, std::int64_t rows, std::int64_t columns) {
  const Recipe& recipe = get_recipe(options);
  const int width = (recipe.is_flexpoint() ? get_flex_format(options).cast.format : recipe.format).width();
  if (rows == 0 || columns == 0) return width;
  if (options.has_transposed_blocks) std::swap(rows, columns);
  const double blocks = static_cast<double>(ceil_div(rows, recipe.block_rows)) *
                        static_cast<double>(ceil_div(columns, recipe.block_columns));
  const double scale_bits = blocks * recipe.scale_bits + (recipe.rule == ScaleRule::nvfp4 ? 32 : 0);
  return width + scale_bits / (static_cast<double>(rows) * static_cast<double>(columns));
}

}  // namespace lanescope
