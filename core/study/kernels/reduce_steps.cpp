#include <algorithm>

#include "core/scene/grid_pane.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {
namespace {

constexpr int kLabelDigits = 3;

/// Values stand in the even rows, and the shuffles between them in the odd ones.
std::shared_ptr<GridPane> register_pane(
    std::string title, std::vector<std::string> row_names, std::int64_t columns,
    const std::function<std::optional<Number>(std::int64_t, std::int64_t)>& value,
    const std::function<bool(std::int64_t, std::int64_t)>& matters) {
  auto pane = std::make_shared<GridPane>();
  pane->title = std::move(title);
  pane->rows = 2 * std::ssize(row_names) - 1;
  pane->columns = columns;
  pane->label_length = 5;
  pane->row_label = [row_names = std::move(row_names)](std::int64_t row) {
    return fmt::format("{:>8}", row % 2 == 0 ? row_names[row / 2] : "");
  };
  for (std::int64_t cell = 0; cell < (pane->rows + 1) / 2 * columns; ++cell) {
    const auto number = value(cell / columns, cell % columns);
    if (number)
      pane->label_length = std::max(pane->label_length, static_cast<int>(number->text(kLabelDigits).size()));
  }
  pane->source = sample_cells(
      [=](std::int64_t row, std::int64_t column, const Theme& theme) {
        const auto number = row % 2 == 0 ? value(row / 2, column) : std::nullopt;
        if (!number) return theme.background;
        if (!std::isfinite(number->value())) return std::isnan(number->value()) ? kNanColor : kInfinityColor;
        return matters(row / 2, column) ? get_categorical_color(0) : theme.empty;
      },
      [=](std::int64_t row, std::int64_t column) {
        const auto number = row % 2 == 0 ? value(row / 2, column) : std::nullopt;
        return number ? number->text(kLabelDigits) : "";
      });
  return pane;
}

/// A wire through the gap row `row`, from the bottom of column `from` above to the top of column `to` below.
void draw_wire(Scene& scene, const Viewport& view, std::int64_t row, std::int64_t from, std::int64_t to,
               Color color) {
  const auto x = [&](std::int64_t column) {
    return std::round(view.get_x(static_cast<double>(column) + 0.5)) - 1;
  };
  const double top = view.get_y(static_cast<double>(row));
  const double half = view.cell_height / 2;
  scene.add(Box{{x(from), top, 2, half}, color});
  scene.add(Box{{std::min(x(from), x(to)), top + half - 1, std::abs(x(from) - x(to)) + 2, 2}, color});
  scene.add(Box{{x(to), top + half, 2, half}, color});
}

Inspection inspect_number(std::string title, const Number& number) {
  const int width = static_cast<int>(8 * get_byte_size(number.type));
  const int fraction = number.type == Scalar::f16 ? 10 : number.type == Scalar::f32 ? 23 : 52;
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  BitRow bits{"bits", number.bits, width, {{sign, get_categorical_color(1)}}};
  if (!number.is_integer())
    bits.fields.push_back({sign - (std::uint64_t{1} << fraction), get_categorical_color(3)});
  return {std::move(title) + ": " + number.text(), {}, {bits}};
}

Figure reduce_figure(const std::shared_ptr<const ReduceTrace>& trace, int warp, int step) {
  const int threads = static_cast<int>(trace->lanes[0].size());
  const int first = warp * kWarpSize;
  const int lanes = std::min(threads - first, kWarpSize);
  const auto warps = std::ssize(trace->storage);
  auto shuffles = register_pane(
      warps > 1 ? fmt::format("Warp {} of {}", warp, warps) : "The warp",
      {"load", "down 1", "down 2", "down 4", "down 8", "down 16"}, lanes,
      [=](std::int64_t row, std::int64_t lane) {
        return row <= step ? std::optional(trace->lanes.at(row)[first + lane]) : std::nullopt;
      },
      [](std::int64_t row, std::int64_t lane) { return lane % (1 << row) == 0; });
  shuffles->column_axis = "lane";
  shuffles->decorate = [=](Scene& scene, const Viewport& view, const Theme& theme) {
    for (int row = 0; row < std::min(step, kShuffles); ++row) {
      for (int lane = 0; lane < lanes; lane += 1 << row) {
        draw_wire(scene, view, 2 * row + 1, lane, lane & -(2 << row),
                  row + 1 == step ? theme.accent : theme.muted);
      }
    }
  };
  shuffles->legend = [](const Theme& theme) {
    return Legend{"",
                  {},
                  "",
                  "",
                  {{get_categorical_color(0), "reaches the result"},
                   {theme.empty, "computed and never used"},
                   {kNanColor, "NaN"},
                   {kInfinityColor, "infinite"}}};
  };
  Figure figure;
  figure.add_row(2.6);
  figure.add(shuffles);
  if (warps > 1) {
    auto block = register_pane(
        "The block", {"storage", "thread 0"}, warps,
        [=](std::int64_t row, std::int64_t w) {
          return step > kShuffles + row ? std::optional((row == 0 ? trace->storage : trace->folded)[w])
                                        : std::nullopt;
        },
        [](std::int64_t /*row*/, std::int64_t /*warp*/) { return true; });
    block->column_axis = "warp";
    block->camera = 1;
    block->decorate = [=](Scene& scene, const Viewport& view, const Theme& theme) {
      for (std::int64_t w = 0; step == kShuffles + 2 && w < warps; ++w)
        draw_wire(scene, view, 1, w, w, theme.accent);
    };
    figure.add_row();
    figure.add(block);
  }
  figure.inspect = [=](const Cell& cell) {
    const int row = static_cast<int>(cell.row + 1) / 2;
    const int column = static_cast<int>(cell.column);
    if (cell.pane == 1) {
      Inspection inspection =
          row == 0
              ? inspect_number(fmt::format("storage of warp {}", column), trace->storage[column])
              : inspect_number(fmt::format("thread 0, after warps 0 to {}", column), trace->folded[column]);
      for (int w = 0; row == 1 && w <= column; ++w) inspection.links.push_back({1, 0, w});
      if (row == 0 && column == warp) inspection.links.push_back({0, 2 * kShuffles, 0});
      return inspection;
    }
    Inspection inspection =
        inspect_number(fmt::format("thread {}", first + column), trace->lanes.at(row)[first + column]);
    for (int lane = column; lane < std::min(column + (1 << row), lanes); ++lane)
      inspection.links.push_back({0, 0, lane});
    if (row > 0 && takes_from_above(column, 1 << (row - 1), lanes)) {
      for (const int lane : {column, column + (1 << (row - 1))}) {
        inspection.lines.emplace_back(fmt::format("from lane {}", lane),
                                      trace->lanes.at(row - 1)[first + lane].text());
        inspection.links.push_back({0, 2 * row - 2, lane});
      }
    }
    return inspection;
  };
  return figure;
}

std::vector<Snippet> reduce_source(Scalar type, ReduceOp op, std::size_t threads) {
  // In the order of Scalar and of ReduceOp.
  constexpr std::array kCpp{"float", "__half", "", "double", "int", "long long"};
  constexpr std::array kCupy{"float32", "float16", "", "float64", "int32", "int64"};
  constexpr std::array kCubCalls{
      "Sum(x)", "Reduce(x, cuda::minimum<>{})", "Reduce(x, cuda::maximum<>{})",
      "Reduce(x < T(0) ? -x : x, [](T a, T b) { return b > a || b != b ? b : a; })"};
  constexpr std::array kCupyCalls{"Sum(x)", "Reduce(x, jit.cub.Min())", "Reduce(x, jit.cub.Max())"};
  const auto t = static_cast<std::size_t>(type);
  const auto o = static_cast<std::size_t>(op);
  const bool is_warp = threads == kWarpSize;
  const std::string size = is_warp ? "" : fmt::format(", {}", threads);
  const char* scope = is_warp ? "WarpReduce" : "BlockReduce";
  std::vector<Snippet> source{
      {"CUB",
       fmt::format("using T = {};\nusing Reduce = cub::{}<T{}>;\n__shared__ Reduce::TempStorage storage;{}\n"
                   "T result = Reduce(storage).{};  // defined in thread 0 only",
                   kCpp.at(t), scope, size, is_warp ? "  // one for each warp" : "", kCubCalls.at(o))}};
  if (op == ReduceOp::absmax) return source;
  source.push_back(
      {"CuPy",
       fmt::format(
           "Reduce = jit.cub.{}[cupy.{}{}]\nstorage = jit.shared_memory(dtype=Reduce.TempStorage, size=1)\n"
           "result = Reduce(storage[0]).{}  # defined in thread 0 only",
           scope, kCupy.at(t), size, kCupyCalls.at(o))});
  return source;
}

void report_rounding(AnalysisResult& analysis, const ReduceTrace& trace) {
  const Number& result = trace.result();
  if (!std::isfinite(trace.exact_sum)) return;
  const auto distance = [&](const Number& sum) { return static_cast<double>(sum.value() - trace.exact_sum); };
  if (result.is_integer()) {
    if (distance(result) != 0)
      analysis.notes.push_back(
          fmt::format("The sum wrapped round: its true value is {:.0f}.", trace.exact_sum));
    return;
  }
  analysis.data.update({{"exact_sum", static_cast<double>(trace.exact_sum)},
                        {"sequential_sum", json_number(static_cast<double>(trace.sequential.value()))}});
  analysis.metrics.insert(
      analysis.metrics.end(),
      {{"Exact sum", fmt::format("{:.17g}", static_cast<double>(trace.exact_sum)),
        "The sum of the inputs without rounding."},
       {"Result - exact", fmt::format("{:+.3g}", distance(result)), "The result less the exact sum."},
       {"Sequential", trace.sequential.text(), "The sum from left to right, in the same type."},
       {"Sequential - exact", fmt::format("{:+.3g}", distance(trace.sequential)),
        "The sequential sum less the exact sum."}});
}

}  // namespace

AnalysisResult study_reduce(const std::vector<Number>& values, ReduceOp op, int warp, int step) {
  const auto trace = std::make_shared<const ReduceTrace>(trace_reduce(values, op));
  const auto warps = std::ssize(trace->storage);
  const std::string_view name = kReduceOps[static_cast<std::size_t>(op)].name;
  const Number result = op == ReduceOp::absmax && trace->result().value() < 0 && !trace->result().is_integer()
                            ? Number::of(values[0].type, -trace->result().value())
                            : trace->result();
  const std::string total =
      op == ReduceOp::absmax && result.text().starts_with('-') ? result.text().substr(1) : result.text();
  std::vector<std::pair<std::string, std::string>> steps{
      {"Load", fmt::format("Each of {} loads one value.", format_count(std::ssize(values), "thread"))}};
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    steps.emplace_back(
        fmt::format("Down {}", distance),
        fmt::format(
            "shfl.down by {0}: each lane takes the {1} of its value and that of the lane {0} above it.",
            distance, name));
  }
  if (warps > 1) {
    steps.emplace_back(
        "Storage",
        fmt::format(
            "Lane 0 of each of the {} warps writes its {} to shared memory, and the block synchronises.",
            warps, name));
    steps.emplace_back("Combine", "Thread 0 takes in the warps' results in order.");
  }
  steps.back().second += fmt::format(" The result is {}.", total);
  AnalysisResult analysis;
  step = show_step(analysis, steps, step);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::vector<Number>& all = i <= kShuffles       ? trace->lanes.at(i)
                                     : i == kShuffles + 1 ? trace->storage
                                                          : trace->folded;
    // Only the lanes that reach the result.
    std::vector<std::string> texts;
    for (std::size_t lane = 0; lane < all.size(); lane += i <= kShuffles ? 1 << i : 1)
      texts.push_back(all[lane].text());
    analysis.data["steps"][i]["rows"] = {fmt::format("{}", fmt::join(texts, " "))};
  }
  analysis.metrics = {{"Result", total, "Defined in thread 0 only."},
                      {"Its bits", fmt::format("{:#0{}x}", result.bits, 2 + 2 * get_byte_size(result.type)),
                       "What CUB gives on a GPU, bit for bit."}};
  analysis.data["result"] = total;
  analysis.edit_details<ReduceDetails>().warp_count = warps;
  if (op == ReduceOp::sum) report_rounding(analysis, *trace);
  if ((op == ReduceOp::min || op == ReduceOp::max) &&
      std::ranges::any_of(values, [](const Number& x) { return std::isnan(x.value()); })) {
    analysis.notes.emplace_back(
        "An input is NaN. Min and Max compare with <, so whether it survives depends on its lane.");
    analysis.severity = Severity::warning;
  }
  analysis.snippets = reduce_source(values[0].type, op, values.size());
  analysis.figure =
      std::make_shared<Figure>(reduce_figure(trace, std::clamp(warp, 0, static_cast<int>(warps) - 1), step));
  return analysis;
}

}  // namespace lanescope
