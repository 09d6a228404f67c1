#include "core/study/quantize/verify.hpp"

namespace lanescope {

AnalysisResult study_verification(const VerifyParameters& parameters, const std::stop_token& stop) {
  const VerificationReport report = verify_checkpoint(parameters, stop);
  AnalysisResult analysis;
  analysis.table_key = "findings";
  analysis.has_failed_check = !report.findings.empty();
  analysis.severity = analysis.has_failed_check ? Severity::bad : Severity::good;
  Json findings = Json::array();
  for (const VerificationFinding& finding : report.findings)
    findings.push_back({{"tensor", finding.tensor}, {"kind", finding.kind}, {"message", finding.message}});
  Json measurements = Json::array();
  for (const WeightMeasurement& measurement : report.measurements) {
    measurements.push_back({{"name", measurement.tensor},
                            {"sqnr_db", json_number(measurement.sqnr_db)},
                            {"expected_sqnr_db", json_number(measurement.expected_sqnr_db)}});
  }
  analysis.data["passed"] = report.findings.empty();
  analysis.data["findings"] = std::move(findings);
  analysis.data["tensors"] = std::move(measurements);
  analysis.data["formats"] = report.weight_counts;

  std::int64_t quantized_count = 0;
  for (const auto& [format, count] : report.weight_counts) {
    quantized_count += count;
    analysis.metrics.push_back(
        {format_count(count, "weight"), format, "The quantized weights in this format."});
  }
  const std::string scope =
      fmt::format("{}, {} of them quantized", format_count(report.tensor_count, "tensor"),
                  format_integer(quantized_count));
  if (!report.findings.empty()) {
    analysis.verdict =
        fmt::format("Failed: {} in {}.", format_count(std::ssize(report.findings), "finding"), scope);
    return analysis;
  }
  analysis.verdict = fmt::format("Passed: {}.", scope);
  if (!report.measurements.empty()) {
    const WeightMeasurement& minimum = report.measurements.front();
    analysis.verdict += fmt::format(" The lowest SQNR is {:.2f} dB, in {} (expected: about {:.0f} dB).",
                                    minimum.sqnr_db, minimum.tensor, minimum.expected_sqnr_db);
  }
  if (parameters.against.empty())
    analysis.notes.emplace_back(
        "No original was given, so only the scales, the structure and that all values are finite were "
        "checked.");
  return analysis;
}

}  // namespace lanescope
