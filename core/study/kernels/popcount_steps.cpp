#include <algorithm>
#include <numeric>

#include "core/element/popcount.hpp"
#include "core/scene/grid_pane.hpp"
#include "core/study/kernels/kernel_study.hpp"

// Every stage is drawn as words of 32 bits, so a field stands right under the bits that it occupies.

namespace lanescope {
namespace {

/// The words of one stage. Row r holds shift `r % shifts` of the sums over group `r / shifts` of the input.
struct StageWords {
  std::string title;
  int field_bits = 1;
  std::int64_t group_words = 1;
  std::vector<std::uint32_t> words;

  int fields() const { return 32 / field_bits; }
  std::uint32_t count(std::int64_t row, std::int64_t column) const {
    return words[row] >> field_at(column) * field_bits & ((1U << field_bits) - 1);
  }
  int field_at(std::int64_t column) const { return fields() - 1 - static_cast<int>(column); }
  /// The input bit that a field counts.
  int bit(std::int64_t row, std::int64_t column) const {
    return field_at(column) * field_bits + static_cast<int>(row % field_bits);
  }
  Cell get_cell(int pane, std::int64_t word, int input_bit) const {
    return {pane, word / group_words * field_bits + input_bit % field_bits,
            fields() - 1 - input_bit / field_bits};
  }
};

struct PopcountTrace {
  std::array<StageWords, 3> stages{
      {{"Words", 1, 1}, {"4-bit sums", 4, NibbleSums::kWords}, {"8-bit sums", 8, ByteSums::kWords}}};
  std::vector<std::int64_t> counts = std::vector<std::int64_t>(32);

  explicit PopcountTrace(const std::vector<std::uint32_t>& words) {
    stages[0].words = words;
    for (std::size_t first = 0; first < words.size(); first += ByteSums::kWords) {
      ByteSums bytes;
      for (std::size_t group = first; group < std::min(first + ByteSums::kWords, words.size());
           group += NibbleSums::kWords) {
        NibbleSums nibbles;
        for (std::size_t i = group; i < std::min(group + NibbleSums::kWords, words.size()); ++i)
          nibbles.add(words[i]);
        stages[1].words.insert(stages[1].words.end(), std::begin(nibbles.word), std::end(nibbles.word));
        bytes.add(nibbles);
      }
      stages[2].words.insert(stages[2].words.end(), std::begin(bytes.word), std::end(bytes.word));
      for (int bit = 0; bit < 32; ++bit) counts[bit] += bytes.count(bit);
    }
  }
};

std::shared_ptr<GridPane> make_popcount_pane(const StageWords& stage, int number, bool reached) {
  constexpr std::array kMasks{"bit 31 on the left", "sum of (word >> s) & 0x11111111",
                              "sum of (4-bit sum >> 4h) & 0x0f0f0f0f"};
  auto pane = std::make_shared<GridPane>();
  pane->title = stage.title;
  pane->subtitle = kMasks.at(number);
  pane->rows = std::ssize(stage.words);
  pane->columns = stage.fields();
  pane->camera = number;
  pane->stretch = true;
  pane->label_length = number + 1;
  pane->row_tiles = {number == 0 ? NibbleSums::kWords : stage.field_bits};
  if (number == 0) pane->column_tiles = {4};
  pane->row_label = [stage](std::int64_t row) { return fmt::format("{:08x}", stage.words[row]); };
  pane->column_label = [stage](std::int64_t column) {
    const int low = stage.field_at(column) * stage.field_bits;
    return stage.field_bits == 1 ? std::to_string(low)
                                 : fmt::format("{}:{}", low + stage.field_bits - 1, low);
  };
  if (!reached) pane->row_label = [](std::int64_t) { return std::string(8, '.'); };
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        return reached && stage.count(row, column) > 0 ? get_categorical_color(stage.bit(row, column) % 4)
                                                       : theme.empty;
      },
      [=](std::int64_t row, std::int64_t column) {
        return reached ? std::to_string(stage.count(row, column)) : "";
      });
  return pane;
}

Figure popcount_figure(const PopcountTrace& trace, int step) {
  Figure figure;
  double weights = 0;
  for (int number = 0; number < 3; ++number) {
    const double weight = std::min<double>(static_cast<double>(trace.stages.at(number).words.size()), 24) + 4;
    weights += weight;
    figure.add_row(weight);
    figure.add(make_popcount_pane(trace.stages.at(number), number, step >= number));
  }
  auto counts = std::make_shared<GridPane>();
  counts->title = "Counts";
  counts->subtitle = "sum of (8-bit sum >> 8f) & 0xff";
  counts->columns = 32;
  counts->camera = 3;
  counts->label_length = 3;
  counts->row_label = [](std::int64_t) { return "  counts"; };
  counts->column_label = [](std::int64_t column) { return std::to_string(31 - column); };
  counts->source = sample_cells(
      [step](std::int64_t, std::int64_t column, const Theme& theme) {
        return step == 3 ? get_categorical_color((31 - column) % 4) : theme.empty;
      },
      [step, totals = trace.counts](std::int64_t, std::int64_t column) {
        return step == 3 ? std::to_string(totals[31 - column]) : "";
      });
  counts->legend = [](const Theme&) {
    Legend legend{"First picked by"};
    for (int shift = 0; shift < 4; ++shift)
      legend.swatches.push_back({get_categorical_color(shift), fmt::format("shift s = {}", shift)});
    return legend;
  };
  figure.add_row(weights * 0.215);
  figure.add(counts);

  figure.inspect = [trace](const Cell& cell) {
    const std::vector<std::uint32_t>& words = trace.stages[0].words;
    const StageWords* stage = cell.pane < 3 ? &trace.stages.at(cell.pane) : nullptr;
    const int bit = stage ? stage->bit(cell.row, cell.column) : 31 - static_cast<int>(cell.column);
    const std::int64_t first = stage ? cell.row / stage->field_bits * stage->group_words : 0;
    const std::int64_t end =
        stage ? std::min(first + stage->group_words, std::ssize(words)) : std::ssize(words);
    const std::int64_t count = stage ? stage->count(cell.row, cell.column) : trace.counts[bit];
    Inspection inspection{
        cell.pane == 0 ? fmt::format("bit {} of word {} is {}", bit, first, count)
                       : fmt::format("{} of words {} to {} have bit {} set", count, first, end - 1, bit)};
    for (std::int64_t word = first; word < end; ++word) {
      if ((words[word] >> bit & 1) != 0) inspection.links.push_back(trace.stages[0].get_cell(0, word, bit));
    }
    for (int later = cell.pane + 1; later < 3; ++later)
      inspection.links.push_back(trace.stages.at(later).get_cell(later, first, bit));
    inspection.links.push_back({3, 0, 31 - bit});
    if (stage) {
      const std::uint64_t field = ((std::uint64_t{1} << stage->field_bits) - 1)
                                  << (bit - bit % stage->field_bits);
      inspection.bit_rows.push_back(
          {"word", stage->words[cell.row], 32, {{field, get_categorical_color(bit % 4)}}});
    }
    return inspection;
  };
  return figure;
}

}  // namespace

AnalysisResult study_popcount(const std::vector<std::uint32_t>& words, int step) {
  if (words.empty()) fail("there are no words to count; type some, such as 0xdeadbeef 7");
  if (words.size() > kMaxPopcountWords) fail("at most {} words can be stepped through", kMaxPopcountWords);
  const PopcountTrace trace(words);
  const auto most = std::ranges::max_element(trace.counts);
  AnalysisResult analysis;
  step = show_step(
      analysis,
      {{"Words", fmt::format("{} of 32 bits. Count i will be the number of them with bit i set.",
                             format_count(std::ssize(words), "word"))},
       {"4-bit",
        "Four shifts under the mask 0x11111111 give each bit a 4-bit field, so 8 words add without a carry."},
       {"8-bit",
        "Two shifts under the mask 0x0f0f0f0f widen the fields to 8 bits, so 16 such sums add: 128 words."},
       {"32-bit",
        fmt::format("Four shifts under the mask 0xff give the 32 counts. The largest is {}, for bit {}.",
                    *most, most - trace.counts.begin())}},
      step);
  for (int number = 0; number < 3; ++number) {
    const std::span<const std::uint32_t> all = trace.stages.at(number).words;
    for (std::size_t first = 0; first < all.size(); first += 8) {
      analysis.data["steps"][number]["rows"].push_back(fmt::format(
          "{:08x}", fmt::join(all.subspan(first, std::min<std::size_t>(8, all.size() - first)), " ")));
    }
  }
  analysis.data["steps"][3]["rows"] = {fmt::format("{}", fmt::join(trace.counts, " "))};
  analysis.data["counts"] = trace.counts;
  analysis.metrics = {
      {"Words", format_integer(std::ssize(words)), "The rows of one 32-bit column of a bit matrix."},
      {"Set bits", format_integer(std::accumulate(trace.counts.begin(), trace.counts.end(), std::int64_t{0})),
       "The sum of the 32 counts."},
      {"Additions",
       fmt::format("{}, not {}",
                   4 * words.size() + 2 * trace.stages[1].words.size() + 4 * trace.stages[2].words.size(),
                   32 * words.size()),
       "Over the three stages, against one for each bit."}};
  analysis.snippets = {{"Counts, from bit 0", fmt::format("{}", fmt::join(trace.counts, ", "))}};
  analysis.figure = std::make_shared<Figure>(popcount_figure(trace, step));
  return analysis;
}

}  // namespace lanescope
