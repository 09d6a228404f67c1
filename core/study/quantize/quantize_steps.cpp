#include "core/study/quantize/quantize_steps.hpp"

#include "core/io/tensor_views.hpp"
#include "core/numerics/delayed.hpp"
#include "core/study/quantize/quantize_report.hpp"

namespace lanescope {
namespace {

/// Fills each {} with the shortest exact text of a float32.
template <class... Floats>
std::string with(std::string_view pattern, Floats... values) {
  return fmt::format(fmt::runtime(pattern), format_exact(values)...);
}

BitRow word_bits(std::string label, std::uint32_t word) {
  return {std::move(label), word, 32, {}, fmt::format("0x{:08X}", word)};
}

std::vector<QuantizeStage> flexpoint_stages(const Trial& trial, const TracedElement& element,
                                            const FlexRecord& record, Backend& backend) {
  const ElementTrace& step = element.step;
  const bool valid_extent =
      element.row < record.valid_extent.row && element.column < record.valid_extent.column;
  const float masked = valid_extent ? step.input : 0;
  const std::int64_t tile = (element.row * trial.tensor->columns() + element.column) / record.tile;
  const std::int64_t length = min_value(record.tile, trial.report.count - tile * record.tile);
  const std::uint32_t parity =
      PiecedTensor(select_range(record.masked->tensor(), tile * record.tile, {length}))
          .flex_statistics(length, backend)
          .checksum;
  const FlexFormat& format = trial.flex_format();
  const float absmax = is_nan(record.statistics.absmax) ? INFINITY : record.statistics.absmax;
  const float actual = flex_scale(format, absmax);
  const Scale scale = element.scale;
  return {{"mask",
           "m = mask ? x : 0, for the checksum and the abs-max only",
           (record.masked == trial.tensor ? "there is no mask"
                                          : fmt::format("the first {}x{} are valid", record.valid_extent.row,
                                                        record.valid_extent.column)) +
               with(", so m = {}", masked),
           Quantity::input,
           masked,
           {float_bits("m", masked)},
           true},
          {"checksum",
           "checksum = sum over tiles of (XOR of the tile's bits), modulo 2^32",
           fmt::format("tile {}, of {}, gives 0x{:08X}; the sum over {} is {}", tile,
                       format_count(length, "element"), parity,
                       format_count(ceil_div(trial.report.count, record.tile), "tile"),
                       record.statistics.checksum),
           Quantity::input,
           masked,
           {float_bits("m", masked), word_bits("tile", parity), word_bits("sum", record.statistics.checksum)},
           true},
          {"abs-max",
           "absmax = max |m|, where NaN wins and then becomes inf",
           with("|m| = {}; absmax = {}", std::abs(masked), absmax),
           Quantity::input,
           masked,
           {float_bits("m", masked), float_bits("absmax", absmax)},
           true},
          {"scale",
           "actual = fma(absmax, 1/max, 1e-30) is only recorded; inv = 1 / expected",
           with("actual = fma({}, {}, 1e-30) = {}; inv = 1 / {} = {}", absmax, format.rcp_max_finite, actual,
                scale.value, scale.inverse),
           Quantity::input,
           step.input,
           {float_bits("x", step.input), float_bits("actual", actual), float_bits("expected", scale.value)}},
          {"multiply",
           "y = x * inv",
           with("y = {} * {} = {}", step.input, scale.inverse, step.scaled),
           Quantity::scaled,
           step.scaled,
           {float_bits("x", step.input), float_bits("inv", scale.inverse), float_bits("y", step.scaled)}},
          {"clip",
           "y = max(-max, min(y, max)), which turns NaN into +max",
           trial.quantizer.saturate
               ? with("y = max(-{0}, min({1}, {0})) = {2}", trial.quantizer.limit, step.scaled, step.bounded)
               : with("saturation is off, so y stays {}", step.bounded),
           Quantity::bounded,
           step.bounded,
           {float_bits("before", step.scaled), float_bits("y", step.bounded)}}};
}

QuantizeStage block_scale_stage(const Trial& trial, const TracedElement& element) {
  const Quantizer& quantizer = trial.quantizer;
  const float amax = from_bits(element.amax);
  const Scale scale = element.scale;
  QuantizeStage stage{"scale",         "",          "",
                      Quantity::scale, scale.value, {float_bits("amax", amax), float_bits("s", scale.value)}};
  if (quantizer.is_mx()) {
    const int emax = std::ilogb(quantizer.limit);
    const std::string_view rounded =
        quantizer.rule == ScaleRule::mx_even ? "amax rounded to the element's mantissa" : "amax";
    const auto exponent = [&](const std::string& of) {
      if (quantizer.rule == ScaleRule::mx_rceil)
        return fmt::format("ceil(log2({} / {}))", of, quantizer.limit);
      return fmt::format("{}(log2({})) - {}", quantizer.rule == ScaleRule::mx_ceil ? "ceil" : "floor", of,
                         emax);
    };
    stage.formula = fmt::format("s = 2^({}), stored as E8M0", exponent(std::string(rounded)));
    stage.numbers = scale.code == 255
                        ? "the block holds a NaN or an infinity, so its scale is NaN"
                        : fmt::format("s = 2^({}) = 2^{}",
                                      exponent(format_exact(amax) +
                                               (quantizer.rule == ScaleRule::mx_even ? " rounded" : "")),
                                      static_cast<int>(scale.code) - 127);
    stage.bits.push_back(
        {"e8m0", scale.code, 8, {{0xFF, get_categorical_color(3)}}, std::to_string(scale.code)});
  } else if (quantizer.rule == ScaleRule::nvfp4) {
    const float stored = decode(kE4m3, scale.code);
    stage.formula = "s = e4m3(max(amax / 6 / g, 2^-6)) * g, with g = the tensor's abs-max / 2688";
    stage.numbers = with("s = e4m3({0} / 6 / {1}) * g = {2} * {1} = {3}", amax, quantizer.tensor_scale,
                         stored, scale.value);
    stage.bits.push_back(code_bits(make_quantizer({}, 1), {scale.code, stored}));
  } else {
    const std::string top = quantizer.rule == ScaleRule::deepseek ? "max({}, 1e-4)" : "{}";
    stage.formula = fmt::format(fmt::runtime("s = " + top + " / {}"), "amax", quantizer.limit);
    stage.numbers = with("s = " + top + " / {} = {}", amax, quantizer.limit, scale.value);
  }
  return stage;
}

std::vector<QuantizeStage> block_stages(const Trial& trial, const TracedElement& element) {
  const ElementTrace& step = element.step;
  const float amax = from_bits(element.amax);
  const bool divides = trial.quantizer.divides();
  const float factor = divides ? element.scale.value : element.scale.inverse;
  return {
      {"block",
       "the elements of a block share one scale",
       fmt::format("its block is rows {} to {}, columns {} to {}", element.block_rows.begin,
                   element.block_rows.end - 1, element.block_columns.begin, element.block_columns.end - 1),
       Quantity::input,
       step.input,
       {float_bits("x", step.input)}},
      {"abs-max",
       trial.quantizer.is_mx() ? "amax = max |x| over the block, where NaN wins"
                               : "amax = max |x| over the block's finite elements",
       with("|x| = {}; amax = {}", std::abs(step.input), amax),
       Quantity::input,
       step.input,
       {float_bits("x", step.input), float_bits("amax", amax)}},
      block_scale_stage(trial, element),
      {divides ? "divide" : "multiply",
       divides ? "y = x / s" : "y = x * (1 / s)",
       with(divides ? "y = {} / {} = {}" : "y = {} * {} = {}", step.input, factor, step.scaled),
       Quantity::scaled,
       step.scaled,
       {float_bits("x", step.input), float_bits(divides ? "s" : "1 / s", factor),
        float_bits("y", step.scaled)}}};
}

std::string cast_rule(const Cast& cast) {
  const float overflow = cast.overflow.value;
  return fmt::format("q = {}(y): {}nearest, ties {}; overflow gives {}", format_name(cast.format),
                     cast.keep == ~kSignBit ? "" : "truncated to f16, then ",
                     cast.ties_away ? "away from zero" : "to even", format_exact(overflow));
}

}  // namespace

std::vector<QuantizeStage> make_stages(const Trial& trial, const TracedElement& element,
                                       const FlexRecord& record, Backend& backend) {
  const ElementTrace& step = element.step;
  const Quantizer& quantizer = trial.quantizer;
  std::vector<QuantizeStage> stages =
      trial.is_flexpoint() ? flexpoint_stages(trial, element, record, backend) : block_stages(trial, element);
  stages.insert(stages.begin(), {"load",
                                 fmt::format("x = float32(tensor[{}, {}])", element.row, element.column),
                                 with("x = {}", step.input),
                                 Quantity::input,
                                 step.input,
                                 {float_bits("x", step.input)}});

  const Neighbours around = find_neighbours(quantizer.cast.format, step.bounded);
  const float below = around.codes[around.below].value;
  const float above = around.codes[around.below + 1].value;
  const BitRow code = code_bits(quantizer, step.encoded);
  const std::string rounding_effect = classify_rounding(step);
  stages.push_back(
      {"cast",
       cast_rule(quantizer.cast),
       step.bounded > below && step.bounded < above
           ? with("{} lies between {} and {}, so q = {}", step.bounded, below, above, step.encoded.value)
           : with("{} gives q = {}", step.bounded, step.encoded.value),
       Quantity::rounded,
       step.encoded.value,
       {float_bits("y", step.bounded), code}});
  stages.push_back({"decode",
                    "d = float32(q) * scale",
                    with("d = {} * {} = {}", step.encoded.value, element.scale.value, step.dequantized),
                    Quantity::dequantized,
                    step.dequantized,
                    {code, float_bits("scale", element.scale.value), float_bits("d", step.dequantized)}});
  stages.push_back(
      {"error",
       "error = d - x",
       with("error = {} - {} = {}", step.dequantized, step.input, step.error) +
           (rounding_effect.empty() ? "" : " (" + rounding_effect + ")"),
       Quantity::error,
       step.error,
       {float_bits("x", step.input), float_bits("d", step.dequantized), float_bits("error", step.error)}});
  return stages;
}

Neighbours find_neighbours(Minifloat format, float scaled) {
  const auto last = static_cast<int>(format.max_code);
  const auto code_at = [&](int rank) {
    const std::uint32_t code = rank < 0 ? format.sign_bit() | -rank : rank;
    return Encoded{code, decode(format, code)};
  };
  int below = -last;
  while (below + 1 < last && !(code_at(below + 1).value > scaled)) ++below;
  Neighbours around{{}, below > -last ? 1U : 0U};
  for (int rank = std::max(below - 1, -last); rank <= std::min(below + 2, last); ++rank)
    around.codes.push_back(code_at(rank));
  return around;
}

}  // namespace lanescope
