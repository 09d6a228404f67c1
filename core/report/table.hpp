#pragma once

#include "core/report/analysis_result.hpp"

// A table is a JSON array of objects with the same keys, so `--json`, text, CSV and the window share it.

namespace lanescope {

/// The label and the definition of a key, as a Metric without a value.
Metric make_heading(const std::string& key);
/// A value for people to read.
std::string format_cell(const std::string& key, const Json& value);
/// A value as a number to sort by, if its column holds numbers. NaN and blanks come first.
std::optional<double> sort_number(const std::string& key, const Json& value);
Metric make_metric(const std::string& key, const Json& value);

/// A row as the inspector shows it, with its first value as the title.
Inspection inspect_row(const Json& row);

/// Aligned columns under their labels.
std::string format_table(const Json& rows);
/// RFC 4180, with every digit. Text that a spreadsheet would run as a formula gets an apostrophe first.
std::string table_csv(const Json& rows);

}  // namespace lanescope
