#include "core/report/table.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

enum class Style : std::uint8_t { text, count, index, real, exact, fixed };

struct Column {
  std::string_view key;
  Style style;
  std::string_view label;
  std::string_view help;
};

constexpr Column kColumns[] = {
    {"name", Style::text, "Tensor", "The tensor's name in its file."},
    {"tensor", Style::text, "Tensor", "The tensor that the finding is about."},
    {"kind", Style::text, "Kind", "The check that failed, or the cause that fits."},
    {"message", Style::text, "Finding", "What is wrong."},
    {"dtype", Style::text, "Type", "How the file stores it."},
    {"shape", Style::text, "Shape", "The last dimension is the columns, and all others are the rows."},
    {"recipe", Style::text, "Recipe", "With flexpoint's format or MX's scale rounding after the colon."},
    {"notes", Style::text, "Notes", "How it is stored, and what is wrong with it or its scales."},
    {"count", Style::count, "Elements", "All elements, finite or not."},
    {"sqnr_db", Style::fixed, "SQNR, dB",
     "10 log10 of the sum of x² over the sum of error². Higher is better."},
    {"mse", Style::real, "MSE", "The mean of (dequantized − original)² over the finite elements."},
    {"max_abs_error", Style::real, "Largest error", "The largest |dequantized − original|."},
    {"clipped", Style::count, "Clipped", "Elements whose scaled value rounds past the largest finite value."},
    {"flushed", Style::count, "Flushed", "Elements that are not zero before and are zero after."},
    {"subnormal", Style::count, "Subnormal", "Elements whose code is subnormal, and so has fewer digits."},
    {"nonfinite", Style::count, "Non-finite", "NaN and infinite inputs. They are in no error figure."},
    {"lost", Style::count, "Lost", "Finite elements that decode to NaN. They are in no error figure."},
    {"bits_per_element", Style::fixed, "Bits each",
     "The storage of an element, with its fraction of the scales."},
    {"absmax", Style::real, "Abs-max", "The largest finite magnitude."},
    {"scale", Style::real, "Scale", "What a decoded code is multiplied by."},
    {"expected_scale", Style::real, "Expected scale", "The scale that the tensor is quantized with."},
    {"actual_scale", Style::real, "Actual scale",
     "fma(abs-max, 1/max, 1e-30): what the kernel records for the next call. NaN or infinity makes it inf."},
    {"checksum", Style::index, "Checksum", "The XOR of each tile's bits, summed with 32-bit wrap-around."},
    {"step", Style::index, "Step", "The position in the sequence."},
    {"row", Style::index, "Row", "All dimensions but the last, in C order."},
    {"column", Style::index, "Column", "The last dimension."},
    {"value", Style::real, "Value", "The original."},
    {"dequantized", Style::real, "Dequantized", "The decoded code times the scale."},
    {"error", Style::real, "Error", "Dequantized − original."},
    {"fate", Style::text, "Effect", "Clipped, flushed, lost to NaN, or not finite to begin with."},
    {"factor", Style::real, "Factor", "The scale as a multiple of the one that the recipe computes."},
    {"cast", Style::text, "Cast", "Whose rounding."},
    {"scaled", Style::exact, "Scaled value", "What goes into the clip and the cast."},
    {"rounded", Style::real, "This cast gives", "The value of its code."},
    {"location", Style::text, "Line",
     "The source line, or without line information the instruction's offset."},
    {"wavefronts", Style::count, "Wavefronts", "The passes through shared memory, over the whole launch."},
    {"ideal_wavefronts", Style::count, "Ideal", "The wavefronts with no bank conflict."},
    {"sectors", Style::count, "Sectors", "The 32-byte sectors of global memory, over the whole launch."},
    {"ideal_sectors", Style::count, "Ideal", "The fewest sectors that could hold the bytes that are used."},
    {"data_dependent_count", Style::count, "Data-dependent", "The accesses that are not counted."},
    {"source", Style::text, "Source", "The line's text, or else the instruction."},
    {"launch", Style::index, "Launch", "Its index in the capture."},
    {"kernel", Style::text, "Kernel", "Without its template arguments."},
    {"grid", Style::text, "Grid", "In blocks."},
    {"block", Style::text, "Block", "In threads."},
    {"shared_bytes", Style::count, "Shared bytes", "The dynamic shared memory of a block."},
    {"hardware", Style::real, "Hardware gives", "The same for the cvt.rn.satfinite instruction."},
};

const Column* get_column(std::string_view key) {
  const auto* found = std::ranges::find(kColumns, key, &Column::key);
  return found == std::end(kColumns) ? nullptr : found;
}

Style get_style(std::string_view key) { return get_column(key) ? get_column(key)->style : Style::text; }

std::string format_plain(const Json& value) {
  if (value.is_array()) return format_shape(value.get<std::vector<std::int64_t>>());
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

std::string csv_field(const std::string& key, const Json& value) {
  std::string text = format_plain(value);
  if (get_style(key) != Style::text || text.empty()) return text;
  std::string quoted = std::string_view("=+-@\t\r").contains(text[0]) ? "'" : "";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return text.find_first_of("\",;\t\r\n") == std::string::npos ? quoted : '"' + quoted + '"';
}

}  // namespace

Metric make_heading(const std::string& key) {
  const Column* column = get_column(key);
  return column ? Metric{std::string(column->label), "", std::string(column->help)} : Metric{key};
}

std::string format_cell(const std::string& key, const Json& value) {
  const Style style = value.is_number() ? get_style(key) : Style::text;
  if (style == Style::count) return format_integer(value.get<std::int64_t>());
  if (style == Style::real) return fmt::format("{:.6g}", value.get<double>());
  if (style == Style::exact) return fmt::format("{}", value.get<float>());
  if (style == Style::fixed) return fmt::format("{:.2f}", value.get<double>());
  return sanitize_text(format_plain(value));
}

std::optional<double> sort_number(const std::string& key, const Json& value) {
  if (get_style(key) == Style::text) return {};
  return value.is_number() ? value.get<double>() : value == "inf" ? HUGE_VAL : -HUGE_VAL;
}

Inspection inspect_row(const Json& row) {
  Inspection inspection;
  for (const auto& item : row.items()) {
    const Metric metric = make_metric(item.key(), item.value());
    if (inspection.title.empty()) {
      inspection.title = metric.label + " " + metric.value;
    } else {
      inspection.lines.emplace_back(metric.label, metric.value);
    }
  }
  return inspection;
}

Metric make_metric(const std::string& key, const Json& value) {
  Metric metric = make_heading(key);
  metric.value = format_cell(key, value);
  return metric;
}

std::string format_table(const Json& rows) {
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& item : rows.front().items()) {
    const std::string& key = item.key();
    std::vector<std::string> cells{make_heading(key).label};
    for (const Json& row : rows) cells.push_back(format_cell(key, row.at(key)));
    if (std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty))) continue;
    // One very long name does not widen every row.
    const std::size_t width =
        std::min<std::size_t>(std::ranges::max(cells, {}, &std::string::size).size(), 96);
    for (std::size_t i = 0; i < lines.size(); ++i)
      lines[i] += get_style(key) == Style::text ? fmt::format("{:{}}  ", cells[i], width)
                                                : fmt::format("{:>{}}  ", cells[i], width);
  }
  std::string text;
  for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string table_csv(const Json& rows) {
  std::string text;
  for (const Json& row : rows) {
    std::vector<std::string> keys;
    std::vector<std::string> fields;
    for (const auto& item : row.items()) {
      keys.push_back(item.key());
      fields.push_back(csv_field(item.key(), item.value()));
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(keys, ","));
    text += fmt::format("{}\n", fmt::join(fields, ","));
  }
  return text;
}

}  // namespace lanescope
