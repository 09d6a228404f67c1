#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/element/quantize.hpp"

namespace lanescope {

/// One of flexpoint's five formats.
struct FlexFormat {
  std::string_view name;
  Cast cast;
  /// For f16 this is 65472, one step below the format's largest.
  float max_finite = 0;
  float rcp_max_finite = 0;
};

struct Recipe {
  std::string_view name;
  std::string_view description;
  ScaleRule rule = ScaleRule::per_tensor;
  /// The elements' format; flexpoint takes a FlexFormat's instead.
  Minifloat format;
  std::int64_t block_rows = Quantizer::kWhole;
  std::int64_t block_columns = Quantizer::kWhole;
  /// The stored width of a block's scale.
  int scale_bits = 32;

  bool is_flexpoint() const { return rule == ScaleRule::per_tensor; }
};

/// "e4m3" and "flexpoint" come first, as the defaults.
std::span<const FlexFormat> flex_formats();
std::span<const Recipe> recipes();
/// "floor", "rceil", "ceil" and "even".
std::span<const Named<ScaleRule>> scale_roundings();

/// Whose rounding to follow.
enum class CastStyle : std::uint8_t {
  hardware,   ///< CUDA's conversions, and Triton 3.9 on every GPU.
  ml_dtypes,  ///< Overflow gives infinity, or NaN where there is none.
  sm89,       ///< Old Triton on sm_89: e4m3 truncates to f16 first, and e5m2 rounds ties away from zero.
  sm80,       ///< Old Triton on sm_80: e5m2 rounds ties away from zero.
};
std::span<const Named<CastStyle>> cast_styles();

/// The Triton versions that round this way, such as "Triton 3.8 and earlier"; empty for a current cast.
std::string_view get_legacy_versions(CastStyle style, Minifloat format);

/// What the user chose. Names are those of the tables above, in any letter case.
struct QuantizeOptions {
  std::string recipe = "flexpoint";
  std::string format = "e4m3";
  /// Flexpoint's expected scale; without one, the tensor's own.
  std::optional<float> scale;
  bool saturate = true;
  std::string scale_rounding = "floor";
  std::string cast = "hardware";
  /// Whether blocks run down the columns, as for a weight that is stored [in, out].
  bool has_transposed_blocks = false;

  bool operator==(const QuantizeOptions&) const = default;
};

/// fma(absmax, 1/max, 1e-30), with a NaN absmax taken as infinity.
float flex_scale(const FlexFormat& format, float absmax);

/// Whether `make_quantizer` reads its `finite_absmax`.
bool needs_absmax(const QuantizeOptions& options);

/// Fails on an unknown name, or a scale that is not positive and finite or whose inverse is not.
/// @param finite_absmax the largest finite magnitude of the whole tensor
Quantizer make_quantizer(const QuantizeOptions& options, float finite_absmax);

/// float(code) * scale.
float flex_to_float(const FlexFormat& format, std::uint32_t code, float scale = 1);

/// The storage of one element, its fraction of the scales included.
double bits_per_element(const QuantizeOptions& options, std::int64_t rows, std::int64_t columns);

}  // namespace lanescope
