#pragma once

#include "core/numerics/trial.hpp"
#include "core/report/analysis_result.hpp"

namespace lanescope {

/// The report's figures, as a row of a table.
Json report_row(const ErrorReport& report);
/// The same, with the subnormal elements and the bits of each element.
Json report_row(const Trial& trial);

/// Sets the verdict, which names every kind of element with an error, and adds the report's metrics and data.
void describe_trial(AnalysisResult& analysis, const Trial& trial);

/// Such as "e4m3" or "int8".
std::string format_name(Minifloat format);
/// The shortest text that reads back as the same float32.
std::string format_exact(float value);
/// The sign, exponent and mantissa of a float32, or of a code.
BitRow float_bits(std::string label, float value);
BitRow code_bits(const Quantizer& quantizer, Encoded encoded);
/// What sets an element apart, such as "clipped"; empty for an ordinary one.
std::string classify_rounding(const ElementTrace& step);
Inspection inspect_element(const Trial& trial, std::int64_t row, std::int64_t column);

}  // namespace lanescope
