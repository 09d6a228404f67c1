#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/io/text_numbers.hpp"

namespace lanescope {
namespace {

using Cells = std::vector<std::string_view>;

/// Calls `visit(line number, line)` for each line that is neither empty nor a comment, while it returns true.
template <class Visit>
void for_each_line(std::string_view text, Visit visit) {
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = line.substr(0, line.find(" # "));
    const std::string_view bare = trim(line);
    const bool comment =
        (bare.starts_with('#') && !parse_number(bare.substr(0, bare.find_first_of(",;\t ")))) ||
        bare.starts_with('%') || bare.starts_with("//") || bare.starts_with("sep=");
    if (!comment && line.find_first_not_of(' ') != std::string_view::npos && !visit(number, line)) return;
  }
}

bool has_only_separators(std::string_view line) {
  return line.find_first_not_of(",;|\t ") == std::string_view::npos;
}

/// Splits outside quotes. A space stands for any run of blanks.
void split(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  if (delimiter == ' ') line = trim(line);
  bool quoted = false;
  for (std::size_t begin = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      quoted = quoted != (line[at] == '"');
      if (quoted || (line[at] != delimiter && (delimiter != ' ' || line[at] != '\t'))) continue;
    }
    std::string_view cell = trim(line.substr(begin, at - begin));
    begin = at + 1;
    if (cell.empty() && delimiter == ' ') continue;
    if (cell.size() > 1 && cell.front() == cell.back() && (cell[0] == '"' || cell[0] == '\''))
      cell = trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
  }
}

/// Whether each `separator` in the integer part stands between groups of three digits, as in "1,234,567.5".
bool groups_thousands(std::string_view cell, char separator) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::string_view whole = cell.substr(0, cell.find(separator == ',' ? '.' : ','));
  if (!cell.contains(separator)) return true;
  if (cell.substr(whole.size()).contains(separator) || whole[0] == '0' || whole[0] == separator) return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if ((whole[i] == separator) != ((whole.size() - i) % 4 == 0)) return false;
  }
  return true;
}

struct Dialect {
  char delimiter = ' ';
  bool decimal_comma = false;

  /// "1.234" among decimal commas, which may be a thousand times larger than it reads.
  bool is_ambiguous(std::string_view cell) const {
    return decimal_comma && cell.contains('.') && !cell.contains(',') && groups_thousands(cell, '.') &&
           cell.find_first_not_of("+-.0123456789") == std::string_view::npos;
  }

  std::optional<double> number(std::string_view cell) const {
    if (!cell.contains(',')) return parse_number(cell);
    if (!groups_thousands(cell, decimal_comma ? '.' : ',')) return {};
    std::string plain(cell);
    std::erase(plain, decimal_comma ? '.' : ',');
    std::ranges::replace(plain, ',', '.');
    return parse_number(plain);
  }
};

/// The delimiter that reads the most of the first lines' cells as numbers; of equals, the less ambiguous.
Dialect detect_dialect(std::string_view text) {
  constexpr int kLines = 50;
  constexpr std::size_t kCells = 10'000;
  Dialect best;
  double best_fraction = -1;
  Cells cells;
  for (const char delimiter : {';', '\t', '|', ',', ' '}) {
    bool splits = delimiter == ' ';
    std::vector<std::string_view> seen;
    int lines = 0;
    for_each_line(text, [&](std::int64_t, std::string_view line) {
      if (has_only_separators(line)) return true;
      split(line, delimiter, cells);
      splits = splits || cells.size() > 1;
      // The first line may be a header.
      if (++lines == 2) seen.clear();
      for (const std::string_view cell : cells) {
        if (!cell.empty() && seen.size() < kCells) seen.push_back(cell);
      }
      return lines < kLines && (lines < 2 || seen.size() < kCells);
    });
    bool has_point = false;
    bool has_comma = false;
    bool has_decimal_comma = false;
    for (const std::string_view cell : seen) {
      if (cell.find_first_not_of("+-.,0123456789eE") != std::string_view::npos) continue;
      has_point = has_point || cell.contains('.');
      has_comma = has_comma || cell.contains(',');
      has_decimal_comma = has_decimal_comma || !groups_thousands(cell, ',');
    }
    // Where the comma is the delimiter, the one in "2,500" groups thousands.
    const Dialect dialect{
        delimiter, has_decimal_comma || (!has_point && delimiter != ',' && (has_comma || delimiter == ';'))};
    // In "1, 2" the comma ends a cell, and is no decimal comma.
    const auto numbers =
        std::ranges::count_if(seen, [&](auto cell) { return !cell.ends_with(',') && dialect.number(cell); });
    const double fraction =
        static_cast<double>(numbers) / static_cast<double>(std::max<std::size_t>(seen.size(), 1));
    if (splits && fraction > best_fraction) {
      best = dialect;
      best_fraction = fraction;
    }
  }
  return best;
}

/// Which lines and columns hold the numbers.
struct Survey {
  /// The last line of titles and column names.
  std::int64_t header_end = 0;
  /// The last line with a cell that is not empty.
  std::int64_t last_line = 0;
  /// The first column holds pandas' or R's index, or the names of the rows.
  bool labelled = false;
  /// The cells of the widest row, less empty ones at its end.
  std::size_t width = 0;
};

/// Whether the cells from `first` on are 0, 1, 2 and so on.
bool counts_from_zero(const Cells& cells, std::size_t first) {
  for (std::size_t i = first; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - first)) return false;
  }
  return true;
}

/// Decides whether a first row of 0, 1, 2… is the heading that pandas gives unnamed columns, by the rows
/// below.
class NumberedHeading {
 public:
  NumberedHeading(std::int64_t line_number, std::size_t column_count)
      : line(line_number), column_count_(column_count) {}

  void add_row(const Cells& cells) {
    // An identical row is what padded tokens route to, and 3, 4, 5 continues a matrix that counts.
    is_data_ = is_data_ || (cells.size() == column_count_ && counts_from_zero(cells, 0)) ||
               (row_count_ == 0 && cells[0] == std::to_string(column_count_) &&
                cells.back() == std::to_string(2 * column_count_ - 1));
    ++row_count_;
    for (const std::string_view cell : cells) {
      if (!cell.empty())
        (cell.find_first_not_of("+-0123456789") == std::string_view::npos ? has_integer_ : has_real_) = true;
    }
  }

  /// pandas writes a point or an exponent in every float, so 0 and 1 above floats are not floats of its own.
  bool is_heading(char delimiter) const {
    constexpr std::int64_t kMinSeriesRows = 8;
    const bool all_real = has_real_ && !has_integer_;
    if (is_data_ || row_count_ == 0) return false;
    if (column_count_ == 1) return all_real && row_count_ >= kMinSeriesRows;
    if (delimiter == ' ') return all_real && column_count_ > 2;
    return column_count_ > 2 || has_real_;
  }

  const std::int64_t line;

 private:
  std::size_t column_count_;
  std::int64_t row_count_ = 0;
  bool has_integer_ = false;
  bool has_real_ = false;
  bool is_data_ = false;
};

Survey survey_rows(std::string_view text, const Dialect& dialect) {
  constexpr std::int64_t kHeadingEvidenceLines = 1000;
  const auto is_number = [&](std::string_view cell) { return dialect.number(cell).has_value(); };
  const auto is_word = [&](std::string_view cell) { return !cell.empty() && !is_number(cell); };
  Survey survey;
  Cells cells;
  std::optional<NumberedHeading> numbered;
  std::size_t header_width = 0;
  bool in_header = true;
  bool indexed = false;
  bool named = true;
  for_each_line(text, [&](std::int64_t number, std::string_view line) {
    if (has_only_separators(line)) return true;
    split(line, dialect.delimiter, cells);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    survey.last_line = number;
    if (cells.empty()) return true;
    if (numbered && number < numbered->line + kHeadingEvidenceLines) numbered->add_row(cells);
    if (in_header) {
      // pandas writes ",0,1,2" over unnamed columns.
      const bool over_index = cells[0].empty() || cells[0] == "Unnamed: 0" || cells[0] == "index";
      const bool has_column_names = header_width == cells.size();
      if ((over_index && !has_column_names && counts_from_zero(cells, 1)) ||
          std::ranges::none_of(cells, is_number)) {
        survey.header_end = number;
        header_width = cells.size();
        indexed = over_index;
        return true;
      }
      if (!has_column_names && counts_from_zero(cells, 0)) numbered.emplace(number, cells.size());
    }
    in_header = false;
    named = named && is_word(cells[0]);
    survey.width = std::max(survey.width, cells.size());
    return true;
  });
  if (numbered && numbered->is_heading(dialect.delimiter)) survey.header_end = numbered->line;
  survey.labelled = (indexed || named) && survey.width > 1;
  return survey;
}

}  // namespace

Tensor read_table(std::string_view text, std::string name) {
  const Dialect dialect = detect_dialect(text);
  const Survey survey = survey_rows(text, dialect);
  NumberList numbers;
  Cells cells;
  std::vector<std::string> column_names;
  std::int64_t rows = 0;
  std::int64_t blanks = 0;
  std::int64_t empty_row_count = 0;
  for_each_line(text, [&](std::int64_t number, std::string_view line) {
    if (number < survey.header_end) return true;
    split(line, dialect.delimiter, cells);
    if (number == survey.header_end) {
      if (cells.size() >= survey.width)
        column_names.assign(cells.begin() + (survey.labelled ? 1 : 0),
                            cells.begin() + static_cast<std::ptrdiff_t>(survey.width));
      return true;
    }
    // Between rows of numbers, a full row of empty cells is missing values. Elsewhere it is a spreadsheet's
    // margin.
    if (has_only_separators(line)) {
      if (cells.size() < std::max<std::size_t>(survey.width, 2)) return true;
      if (rows == 0 || number > survey.last_line) {
        ++empty_row_count;
        return true;
      }
    }
    if (cells.size() < survey.width)
      fail("line {} has {} where others have {}", number, format_count(std::ssize(cells), "cell"),
           survey.width);
    for (std::size_t i = survey.labelled ? 1 : 0; i < survey.width; ++i) {
      const std::optional<double> value = cells[i].empty() ? NAN : dialect.number(cells[i]);
      if (!value) fail("line {}, column {}: '{:.40}' is not a number", number, i + 1, cells[i]);
      if (dialect.is_ambiguous(cells[i])) {
        fail("line {}, column {}: other cells have a decimal comma, so the point in '{:.40}' is ambiguous",
             number, i + 1, cells[i]);
      }
      blanks += cells[i].empty() ? 1 : 0;
      numbers.add(*value, cells[i]);
    }
    ++rows;
    return true;
  });
  const std::int64_t size = numbers.size();
  Tensor tensor = numbers.take(std::move(name),
                               rows > 1 && size > rows ? std::vector{rows, size / rows} : std::vector{size});
  tensor.column_names = std::move(column_names);
  std::vector<std::string> notes;
  if (survey.header_end > 0) notes.push_back(fmt::format("numbers start after line {}", survey.header_end));
  if (survey.labelled) notes.emplace_back("the first column names the rows");
  if (blanks > 0) notes.push_back(format_count(blanks, "empty cell") + " read as NaN");
  if (empty_row_count > 0)
    notes.push_back(format_count(empty_row_count, "empty row") + " at the edges left out");
  tensor.note = fmt::format("{}", fmt::join(notes, "; "));
  return tensor;
}

}  // namespace lanescope
