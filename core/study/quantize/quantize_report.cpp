#include "core/study/quantize/quantize_report.hpp"

#include "core/report/table.hpp"

namespace lanescope {
namespace {

std::vector<BitRow::Field> make_bit_fields(int exponent_bits, int mantissa_bits) {
  const std::uint64_t mantissa = (std::uint64_t{1} << mantissa_bits) - 1;
  const std::uint64_t sign = std::uint64_t{1} << (exponent_bits + mantissa_bits);
  return {{sign, get_categorical_color(1)},
          {(sign - 1) & ~mantissa, get_categorical_color(3)},
          {mantissa, get_categorical_color(0)}};
}

std::string format_range(IndexRange range) {
  return range.size() == 1 ? std::to_string(range.begin) : fmt::format("{}–{}", range.begin, range.end - 1);
}

std::string format_warnings(const Trial& trial) {
  const ErrorReport& report = trial.report;
  std::string text;
  const auto say = [&](std::int64_t count, std::string_view noun, std::string_view rounding_effect) {
    if (count > 0)
      text +=
          fmt::format(" {} {} {}.", format_count(count, noun), count == 1 ? "is" : "are", rounding_effect);
  };
  const auto format_fraction = [&](std::int64_t count) {
    return percent(static_cast<double>(count), static_cast<double>(report.count));
  };
  say(report.nonfinite, "element", "NaN or infinite, and left out of the figures");
  say(report.nan_output_count, "finite element",
      trial.quantizer.is_mx() ? "lost: a block that holds a NaN or an infinity all decodes to NaN"
                              : "lost: this cast turns overflow into NaN");
  say(report.clipped, "element", fmt::format("clipped ({})", format_fraction(report.clipped)));
  say(report.flushed, "element", fmt::format("flushed to zero ({})", format_fraction(report.flushed)));
  return text.empty() ? " Nothing is clipped or flushed." : text;
}

}  // namespace

Json report_row(const ErrorReport& report) {
  // With nothing measured there is no error, but the tensor must not rank as flawless.
  const bool unmeasured = report.count > 0 && report.measured() == 0;
  return {{"sqnr_db", json_number(unmeasured ? NAN : report.sqnr_db())},
          {"mse", json_number(report.mse())},
          {"max_abs_error", json_number(report.max_abs_error)},
          {"clipped", report.clipped},
          {"flushed", report.flushed},
          {"subnormal", nullptr},
          {"nonfinite", report.nonfinite},
          {"lost", report.nan_output_count},
          {"bits_per_element", nullptr}};
}

Json report_row(const Trial& trial) {
  Json row = report_row(trial.report);
  row["subnormal"] = trial.report.subnormal(trial.quantizer);
  row["bits_per_element"] = bits_per_element(trial.options, trial.tensor->rows(), trial.tensor->columns());
  return row;
}

void describe_trial(AnalysisResult& analysis, const Trial& trial) {
  const ErrorReport& report = trial.report;
  const std::string label = recipe_label(trial.options);
  if (report.count == 0) {
    analysis.verdict = "The tensor is empty.";
  } else if (report.measured() == 0) {
    analysis.verdict = "There is no error to measure." + format_warnings(trial);
  } else if (report.noise == 0 && report.nan_output_count > 0) {
    analysis.verdict = fmt::format("{} turns finite elements into NaN.{}", label, format_warnings(trial));
  } else if (report.noise == 0) {
    analysis.verdict = fmt::format("{} is exact.{}", label, format_warnings(trial));
  } else if (!std::isfinite(report.noise)) {
    analysis.verdict = fmt::format("{} overflows to infinity.{}", label, format_warnings(trial));
  } else {
    analysis.verdict =
        fmt::format("{}: SQNR is {:.2f} dB.{}", label, report.sqnr_db(), format_warnings(trial));
  }
  // Every recipe flushes the few values nearest zero, and MX clips by design; a hundredth is a finding.
  const bool harmed =
      (report.clipped + report.flushed) * 100 > report.count || (trial.is_flexpoint() && report.clipped > 0);
  analysis.severity = report.nonfinite + report.nan_output_count > 0 || !std::isfinite(report.noise)
                          ? Severity::bad
                      : harmed ? Severity::warning
                               : Severity::good;

  const std::string_view versions = get_legacy_versions(
      find_by_name(cast_styles(), trial.options.cast, "cast").value, trial.quantizer.cast.format);
  if (trial.is_flexpoint() && !versions.empty())
    analysis.notes.push_back(fmt::format("The {} cast is that of {}.", trial.options.cast, versions));
  const Tensor& tensor = trial.tensor->tensor();
  if (tensor.type == DType::f64 && report.nonfinite > 0)
    analysis.notes.emplace_back(
        "Values are first rounded to float32, where any past 3.4e38 become infinite.");
  Json row{{"name", tensor.name}, {"shape", tensor.shape}, {"count", report.count}};
  row.update(report_row(trial));
  row["absmax"] = json_number(report.absmax);
  if (trial.is_flexpoint()) row["expected_scale"] = trial.quantizer.tensor_scale;
  for (const auto& item : row.items()) {
    if (item.key() != "lost" || report.nan_output_count > 0)
      analysis.metrics.push_back(make_metric(item.key(), item.value()));
  }
  analysis.data["recipe"] = label;
  analysis.data.update(row);
}

std::string format_name(Minifloat format) {
  if (format.exponent_bits == 0) return fmt::format("int{}", format.width());
  for (const FlexFormat& known : flex_formats()) {
    if (known.cast.format == format) return std::string(known.name);
  }
  return fmt::format("e{}m{}", format.exponent_bits, format.mantissa_bits);
}

std::string format_exact(float value) { return is_nan(value) ? "nan" : fmt::format("{}", value); }

BitRow float_bits(std::string label, float value) {
  return {std::move(label), to_bits(value), 32, make_bit_fields(8, 23), format_exact(value)};
}

BitRow code_bits(const Quantizer& quantizer, Encoded encoded) {
  const Minifloat format = quantizer.cast.format;
  const std::uint32_t stored = quantizer.stored_code(encoded.code) & (2 * format.sign_bit() - 1);
  return {format_name(format), stored, format.width(),
          make_bit_fields(format.exponent_bits, format.mantissa_bits),
          fmt::format("0x{:02X} = {}", stored, format_exact(encoded.value))};
}

std::string classify_rounding(const ElementTrace& step) {
  if (!is_finite(step.input)) return is_nan(step.input) ? "NaN" : "infinite";
  return !step.measured() ? "lost" : step.clipped ? "clipped" : step.flushed ? "flushed" : "";
}

Inspection inspect_element(const Trial& trial, std::int64_t row, std::int64_t column) {
  const TracedElement element = trial.trace(row, column);
  const ElementTrace& step = element.step;
  const std::string rounding_effect = classify_rounding(step);
  Inspection inspection{fmt::format("[{}, {}] = {}{}", row, column, format_exact(step.input),
                                    rounding_effect.empty() ? "" : ", " + rounding_effect)};
  if (!trial.is_flexpoint()) {
    inspection.lines.emplace_back("block",
                                  fmt::format("[{}, {}], abs-max {:.6g}", format_range(element.block_rows),
                                              format_range(element.block_columns), from_bits(element.amax)));
  }
  inspection.lines.emplace_back("scale", format_exact(element.scale.value));
  inspection.lines.emplace_back("dequantized", format_exact(step.dequantized));
  inspection.lines.emplace_back(
      "error", !step.measured()  ? "not measured"
               : step.error == 0 ? "0"
                                 : fmt::format("{:+.4g} ({} of the value)", step.error,
                                               percent(std::abs(step.error), std::abs(step.input))));
  inspection.bit_rows = {float_bits("value", step.input), float_bits("scaled", step.scaled),
                         code_bits(trial.quantizer, step.encoded)};
  return inspection;
}

}  // namespace lanescope
