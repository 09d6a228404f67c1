#include "core/scene/grid_pane.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {
namespace {

/// A value that the trick passes through, the step that makes it, and the bits that matter.
struct Line {
  std::string name;
  std::uint64_t value = 0;
  int width = 32;
  int step = 0;
  std::uint64_t picked = 0;
};

FastDivmod divmod_for(std::uint64_t divisor) {
  if (divisor == 0) fail("the divisor is zero");
  if (divisor > UINT32_MAX) fail("FastDivmod takes a divisor of 32 bits, and {} has more", divisor);
  return FastDivmod(static_cast<std::uint32_t>(divisor));
}

Figure divmod_figure(const std::vector<Line>& lines, int step) {
  const auto bit_at = [lines](std::int64_t row, std::int64_t column) {
    return lines[row].value >> (63 - column) & 1;
  };
  const auto get_displayed_value = [lines, step](std::int64_t row, std::int64_t column) {
    return lines[row].step <= step && 63 - column < lines[row].width;
  };
  auto pane = std::make_shared<GridPane>();
  pane->title = "Bits";
  pane->rows = std::ssize(lines);
  pane->columns = 64;
  pane->column_axis = "bit";
  pane->column_tiles = {8, 32};
  pane->label_length = 1;
  pane->row_label = [lines](std::int64_t row) { return fmt::format("{:>14}", lines[row].name); };
  pane->column_label = [](std::int64_t column) { return std::to_string(63 - column); };
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        if (!get_displayed_value(row, column)) return theme.background;
        const bool picked = (lines[row].picked >> (63 - column) & 1) != 0;
        return bit_at(row, column) != 0 ? get_categorical_color(picked ? 1 : 0)
               : picked                 ? mix(get_categorical_color(1), theme.empty, 0.7)
                                        : theme.empty;
      },
      [=](std::int64_t row, std::int64_t column) {
        return get_displayed_value(row, column) ? std::to_string(bit_at(row, column)) : "";
      });
  pane->legend = [](const Theme&) {
    return Legend{
        "",
        {},
        "",
        "",
        {{get_categorical_color(0), "set"}, {get_categorical_color(1), "what the next step takes"}}};
  };
  Figure figure;
  figure.add(pane);
  figure.inspect = [lines](const Cell& cell) {
    const Line& line = lines[cell.row];
    return Inspection{fmt::format("{} = {}", line.name, line.value),
                      {{"hex", fmt::format("{:#x}", line.value)}, {"bit", std::to_string(63 - cell.column)}}};
  };
  return figure;
}

}  // namespace

AnalysisResult study_divmod(std::uint64_t dividend, std::uint64_t divisor, int step) {
  const FastDivmod divmod = divmod_for(divisor);
  const std::uint32_t d = divmod.divisor;
  const auto n = static_cast<std::uint32_t>(dividend);
  const int log = find_log2(d);
  const std::uint32_t high = umulhi(n, divmod.multiplier);
  const QuotientRemainder trick = divmod(n);
  const std::uint64_t quotient = dividend / divisor;
  const std::uint64_t remainder = dividend % divisor;
  const bool is_right = trick.quotient == quotient && trick.remainder == remainder;
  const bool is_covered = dividend < FastDivmod::kLimit && divisor < FastDivmod::kLimit;

  AnalysisResult analysis;
  const std::string answer =
      fmt::format("{} / {} = {}, remainder {}", dividend, divisor, quotient, remainder);
  const std::string trivial = "A divisor of 1 needs none: the quotient is the dividend.";
  step = show_step(
      analysis,
      {{"clz", fmt::format("Count the leading zeros: clz(d - 1) = clz({}) = {}.", d - 1, clz(d - 1))},
       {"find_log2", fmt::format("find_log2({}) = 32 - {} = {}, the log rounded up, so p = 31 + {} = {}.", d,
                                 clz(d - 1), log, log, 31 + log)},
       {"Multiplier", d == 1 ? trivial
                             : fmt::format("multiplier = ceil(2^{} / {}) = {}, and shift = p - 32 = {}.",
                                           31 + log, d, divmod.multiplier, divmod.shift)},
       {"umulhi", d == 1 ? trivial
                         : fmt::format("umulhi({}, {}) = {}, the high word of the product.", n,
                                       divmod.multiplier, high)},
       {"Quotient", d == 1 ? trivial : fmt::format("q = {} >> {} = {}.", high, divmod.shift, trick.quotient)},
       {"Remainder", is_right ? fmt::format("{}: r = n - q * d = {} - {} * {}.", answer, n, trick.quotient, d)
                              : fmt::format("{}, but FastDivmod is wrong here: it gives {}, remainder {}.",
                                            answer, trick.quotient, trick.remainder)}},
      step);
  analysis.severity = !is_right ? Severity::bad : is_covered ? Severity::good : Severity::warning;
  if (!is_covered)
    analysis.notes.emplace_back(
        dividend > UINT32_MAX ? "FastDivmod sees only the low 32 bits of this dividend."
                              : "FastDivmod is only sure to be right for dividends and divisors below 2^31.");
  analysis.data.update({{"quotient", quotient},
                        {"remainder", remainder},
                        {"multiplier", divmod.multiplier},
                        {"shift", divmod.shift},
                        {"fast_quotient", trick.quotient},
                        {"fast_remainder", trick.remainder},
                        {"fast_is_right", is_right}});
  analysis.metrics = {{"Quotient", std::to_string(quotient), "The true quotient."},
                      {"Remainder", std::to_string(remainder), "The true remainder."},
                      {"Multiplier", fmt::format("{0} ({0:#x})", divmod.multiplier),
                       "ceil(2^p / d), where p = 31 + find_log2(d)."},
                      {"Shift", std::to_string(divmod.shift), "p - 32."}};
  if (!is_right)
    analysis.metrics.push_back({"FastDivmod gives", fmt::format("{}, which is wrong", trick.quotient),
                                "umulhi(n, multiplier) >> shift."});
  analysis.snippets = {
      {"CUDA",
       fmt::format("// n / {0} for n < 2^31\nunsigned q = {1};\nunsigned r = n - q * {0}u;", d,
                   d == 1 ? "n" : fmt::format("__umulhi(n, {}u) >> {}", divmod.multiplier, divmod.shift))},
      command_line({"divmod", std::to_string(dividend), std::to_string(divisor), "--steps"})};
  const std::uint64_t word = UINT32_MAX;
  analysis.figure = std::make_shared<Figure>(
      divmod_figure({{"d", d},
                     {"d - 1", d - 1, 32, 0, word << log & word},
                     {"2^p", std::uint64_t{1} << (31 + log), 64, 1},
                     {"multiplier", divmod.multiplier, 32, 2},
                     {"n", n, 32, 3},
                     {"n * multiplier", std::uint64_t{n} * divmod.multiplier, 64, 3, word << 32},
                     {"umulhi", high, 32, 3, word << divmod.shift & word},
                     {"q", trick.quotient, 32, 4},
                     {"q * d", trick.quotient * d, 32, 5},
                     {"r", trick.remainder, 32, 5}},
                    step));
  return analysis;
}

void verify_divmod(AnalysisResult& analysis, std::uint64_t divisor, Backend& backend) {
  const FastDivmod divmod = divmod_for(divisor);
  const std::optional<std::uint32_t> wrong = backend.first_wrong_dividend(divmod);
  analysis.data["first_wrong_dividend"] = wrong ? Json(*wrong) : Json();
  analysis.verdict =
      wrong ? fmt::format("The first dividend that fails is {}: divided by {} it gives {} for {}.", *wrong,
                          divisor, divmod(*wrong).quotient, *wrong / divisor)
            : fmt::format("Dividing by {} is right for all 2^32 dividends.", divisor);
  analysis.severity = wrong ? Severity::warning : Severity::good;
  analysis.metrics.push_back({"First to fail", wrong ? std::to_string(*wrong) : "none of 2^32",
                              "The smallest 32-bit dividend with a wrong quotient."});
}

}  // namespace lanescope
