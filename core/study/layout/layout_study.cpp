#include "core/study/layout/layout_study.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/containers.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"
#include "core/study/layout/layout_facts.hpp"
#include "core/study/layout/layout_figures.hpp"
#include "core/study/layout/layout_input.hpp"
#include "core/study/layout/thread_figure.hpp"

namespace lanescope {
namespace {

int bits_in(std::int64_t count) { return std::countr_zero(static_cast<std::uint64_t>(count)); }

BitGroups mode_bits(const std::vector<std::int64_t>& sizes, std::string_view prefix) {
  BitGroups groups;
  for (const std::int64_t size : sizes)
    groups.emplace_back(fmt::format("{}{}.", prefix, groups.size()), bits_in(size));
  return groups;
}

class LayoutStudy {
 public:
  LayoutStudy(const LayoutParameters& parameters, Backend& backend, AnalysisResult& analysis)
      : parameters_(parameters),
        backend_(backend),
        analysis_(analysis),
        picture_(find_by_name(kLayoutPictures, parameters.picture, "picture").value),
        coloring_(find_by_name(kColorings, parameters.coloring, "coloring").value) {}

  void run() {
    const LayoutInput input = make_layout_input(parameters_);
    program_ = read_layout_input(input, analysis_);
    Value value = pick_layout_value(program_, input, analysis_);
    const Dimensions shape = parse_shape(parameters_.shape);
    // A shape that an attribute or an index expression has taken is not also that of a thread-value layout's
    // tile.
    bool& takes_shape = analysis_.edit_details<SourceDetails>().takes_shape;
    const bool has_taken_shape = takes_shape;
    if (picture_ == LayoutPicture::threads) takes_shape = true;
    if (!has_taken_shape && value.as<LayoutValue>() &&
        (picture_ == LayoutPicture::threads || (!shape.empty() && picture_ == LayoutPicture::automatic))) {
      if (shape.empty())
        fail("to read a layout as (thread, value), give the shape of its tile, such as 16x8");
      takes_shape = true;
      value = to_value(Fragment{{to_layout(value).layout, shape}, to_layout(value).type});
    }
    if (const auto* atom = value.as<CopyAtom>()) value.data = as_tiled_copy(*atom);

    if (const auto* mma = value.as<TiledMma>()) {
      show_mma(*mma);
    } else if (const auto* copy = value.as<TiledCopy>()) {
      show_threads(fmt::format("{} on {}-bit elements", copy->atom.name, copy->atom.element_bits),
                   {tile("Source", copy->source()), tile("Destination", copy->destination())}, {});
    } else if (const auto* fragment = value.as<std::shared_ptr<const Fragment>>()) {
      show_threads("A thread-value layout", {tile("Threads and values", (*fragment)->map)},
                   (*fragment)->bases);
    } else if (const auto* tensor = value.as<CoordinateLayout>()) {
      show_coordinates(*tensor);
    } else if (value.is_answer) {
      analysis_.data["value"] = to_string(to_int_tuple(value));
      analysis_.verdict = fmt::format("{} = {}", format_excerpt(parameters_.text, value.span),
                                      to_string(to_int_tuple(value)));
      analysis_.figure = std::make_shared<Figure>();
    } else {
      show_layout(to_layout(value));
    }
    analysis_.metrics.push_back({"Read as", std::string(describe_language(program_.language)),
                                 "The language whose rules the text was read by."});
    analysis_.snippets.push_back(command());
  }

 private:
  ElementType type_for(std::optional<ElementType> named) const {
    if (parameters_.element_type.empty()) return named.value_or(parse_element_type("f16"));
    const ElementType chosen = parse_element_type(parameters_.element_type);
    if (!named || named->bits == chosen.bits) return chosen;
    analysis_.notes.push_back(
        fmt::format("The text's elements have {} bits, so {} is not used.", named->bits, chosen.name));
    return *named;
  }

  /// A bare atom is drawn on rows of 128 bits, as ldmatrix sees memory.
  TiledCopy as_tiled_copy(CopyAtom atom) const {
    if (atom.element_bits == 1)
      atom = atom.on_elements(
          parameters_.element_type.empty() && atom.name.contains("U8") ? 8 : type_for({}).bits);
    const std::int64_t size = atom.reference.cosize();
    const std::int64_t columns = std::gcd(size, std::int64_t{128} / atom.element_bits);
    const Layout transposed({columns, size / columns}, {size / columns, 1});
    const Layout layout = composition(transposed, atom.reference);
    return {std::move(atom), layout, Tiler::of({size / columns, columns})};
  }

  LayoutGrid make_layout_grid(const ComposedLayout& layout) const {
    LayoutGrid grid(layout, parameters_.row_mode, parameters_.column_mode, parameters_.slice);
    if (details_.rank == 0)
      std::tie(details_.rank, details_.slice_count) = std::pair(layout.rank(), grid.slices());
    return grid;
  }

  std::optional<std::int64_t> asked_index(const IntTuple& shape) const {
    if (trim(parameters_.at).empty()) return {};
    return run_query(LayoutQuery::coordinate, "coordinate", [&] {
      const std::vector<std::int64_t> numbers = parse_shape(parameters_.at);
      const IntTuple coordinate = numbers.size() == 1 ? IntTuple(numbers[0]) : IntTuple::flat(numbers);
      check_coordinate(shape, coordinate);
      return Layout::column_major(shape).at(coordinate);
    });
  }

  /// The answer to a question about the layout. With `lenient`, one that fails gives a note and no answer.
  template <class Query>
  std::optional<std::invoke_result_t<Query>> run_query(LayoutQuery kind, const char* field,
                                                       Query query) const {
    try {
      return query();
    } catch (const Error& error) {
      if (!parameters_.lenient) throw;
      details_.query_errors[kind] = error.what();
      analysis_.notes.push_back(fmt::format("The {} is ignored: {}.", field, error.what()));
      return {};
    }
  }

  /// Chooses among the pictures that this value has; the first is its default.
  LayoutPicture choose(const std::vector<LayoutPicture>& available) const {
    const bool has_requested = std::ranges::contains(available, picture_);
    for (const auto& [name, picture] : kLayoutPictures) {
      if (std::ranges::contains(available, picture)) details_.picture_names.emplace_back(name);
      if (picture == (has_requested ? picture_ : available[0])) details_.picture_name = name;
    }
    if (!has_requested && picture_ != LayoutPicture::automatic)
      analysis_.notes.push_back(fmt::format("This has no {} picture.", parameters_.picture));
    return has_requested ? picture_ : available[0];
  }

  void adjust_swizzles(LayoutValue& value, ElementType type) const {
    analysis_.edit_details<SourceDetails>().has_ambiguous_swizzle =
        value.unit == SwizzleUnit::elements && !value.layout.is_plain();
    if (parameters_.swizzle_on_bytes) move_swizzles_to_bytes(value, type);
    std::vector<Stage> stages = value.layout.stages();
    auto outermost = std::find_if(stages.rbegin(), stages.rend(),
                                  [](const Stage& stage) { return stage.swizzle() && !stage.is_shift(); });
    const Swizzle written = outermost == stages.rend() ? Swizzle(0, 3, 3) : *outermost->swizzle();
    details_.swizzle =
        parameters_.swizzle.value_or(std::array{written.bits(), written.base(), written.shift()});
    if (parameters_.swizzle) {
      const auto [bits, base, shift] = *parameters_.swizzle;
      (outermost == stages.rend() ? stages.emplace_back() : *outermost).outer = Swizzle(bits, base, shift);
      analysis_.notes.push_back(fmt::format("B, M and S replace the text's swizzle with {}.",
                                            to_string(Swizzle(bits, base, shift))));
    }
    if (stages != value.layout.stages()) value.derivation.reset();
    value.layout = ComposedLayout(value.layout.inner(), std::move(stages));
  }

  void list_offsets(const ComposedLayout& layout) const {
    if (!parameters_.list_offsets) return;
    if (layout.size() > kMaxListedOffsets)
      fail("the layout has {} offsets; at most {} can be listed", format_integer(layout.size()),
           format_integer(kMaxListedOffsets));
    const Plane plane = index_order_plane(layout);
    std::vector<std::int64_t> offsets(layout.size());
    backend_.layout_offsets(plane.flat(), {0, 0, plane.row_modes.size(), plane.column_modes.size()}, offsets);
    analysis_.data["offsets"] = offsets;
  }

  std::optional<ComposedLayout> other_layout() const {
    if (trim(parameters_.other).empty()) return {};
    return run_query(LayoutQuery::comparison, "comparison", [&] {
      try {
        return to_layout(program_.evaluate(parameters_.other)).layout;
      } catch (const Error& error) {
        fail("in the layout to compare with: {}", error.what());
      }
    });
  }

  void show_layout(LayoutValue value) {
    const ElementType type = type_for(value.type);
    adjust_swizzles(value, type);
    const ComposedLayout& layout = value.layout;
    report_layout(analysis_, layout, type);
    report_swizzles(analysis_, value, type);
    details_.tile = {to_string(layout), std::string(type.name)};
    list_offsets(layout);
    const OffsetColors colors(coloring_, type, layout);
    if (const auto index = asked_index(layout.shape())) {
      analysis_.data["at"] = {{"offset", layout(*index)}, {"bank", colors.bank(layout(*index))}};
      analysis_.metrics.push_back(
          {"At " + format_coordinate(*index, layout.shape()),
           fmt::format("offset {}, bank {}", layout(*index), colors.bank(layout(*index)))});
    }
    const auto other = other_layout();
    if (other) report_comparison(analysis_, layout, *other);
    const auto images = bit_matrix(layout);

    std::vector<LayoutPicture> available{LayoutPicture::offsets, LayoutPicture::memory};
    if (value.derivation) available.insert(available.begin(), LayoutPicture::operation);
    if (other) available.insert(available.begin(), LayoutPicture::comparison);
    if (images && colors.maximum > 0) available.push_back(LayoutPicture::bits);
    if (layout.rank() == 2) available.push_back(LayoutPicture::threads);
    const LayoutGrid grid = make_layout_grid(layout);
    switch (choose(available)) {
      case LayoutPicture::operation: return show(operation_figure(grid, *value.derivation, colors));
      case LayoutPicture::memory: return show(memory_figure(grid, colors));
      case LayoutPicture::comparison: return show(comparison_figure(grid, make_layout_grid(*other), colors));
      case LayoutPicture::bits:
        return show(
            bit_matrix_figure(*images, mode_bits(layout.shape().mode_sizes(), "m"),
                              {{"offset.", std::bit_width(static_cast<std::uint64_t>(colors.maximum))}}));
      default: return show(offsets_figure(grid, make_layout_grid(layout.inner()), colors));
    }
  }

  void show_coordinates(const CoordinateLayout& tensor) {
    const ComposedLayout& first = tensor.components.front().layout;
    analysis_.verdict = fmt::format("A coordinate tensor of {} elements, from {} to {}.",
                                    format_shape(first.shape().mode_sizes()), coordinate_at(tensor, 0),
                                    coordinate_at(tensor, first.size() - 1));
    analysis_.metrics = {{"Layout", tensor.text, "Each stride n@i steps entry i of the result by n."},
                         {"Size", format_integer(first.size()), "The number of coordinates."}};
    analysis_.data.update({{"layout", tensor.text}, {"size", first.size()}, {"extent", nullptr}});
    if (parameters_.list_offsets && first.size() > kEnumerationLimit)
      fail("at most {} coordinates can be listed", format_integer(kEnumerationLimit));
    for (std::int64_t i = 0; parameters_.list_offsets && i < first.size(); ++i)
      analysis_.data["coordinates"].push_back(coordinate_at(tensor, i));
    if (const auto index = asked_index(first.shape()))
      analysis_.metrics.push_back(
          {"At " + format_coordinate(*index, first.shape()), coordinate_at(tensor, *index)});
    show(coordinate_figure(tensor, make_layout_grid(first)));
  }

  static std::shared_ptr<const ThreadTile> tile(std::string title, ThreadValue map) {
    return std::make_shared<const ThreadTile>(std::move(title), std::move(map));
  }

  void show_mma(const TiledMma& mma) {
    show_threads(fmt::format("{}, M x N x K = {} x {} x {}", mma.atom.name, mma.tile_size(0),
                             mma.tile_size(1), mma.tile_size(2)),
                 {tile("A (M,K)", mma.operand(Operand::a)), tile("B (N,K)", mma.operand(Operand::b)),
                  tile("C (M,N)", mma.operand(Operand::c))},
                 {});
  }

  /// The last tile is the one that questions, and the keys `layout`, `size` and `offsets`, are about.
  void show_threads(const std::string& subject, const ThreadTiles& tiles,
                    const std::optional<LinearLayout>& bases) {
    const ThreadTile& main = *tiles.back();
    const ThreadValue& map = main.map;
    const IntTuple shape = IntTuple::flat(map.tile());
    if (map.layout()) {
      report_layout(analysis_, *map.layout(), type_for({}));
      list_offsets(*map.layout());
    }
    analysis_.metrics.clear();
    analysis_.severity = Severity::neutral;
    analysis_.verdict =
        fmt::format("{}: {} with {} each of {} {} tile.", bases ? "A Triton register layout" : subject,
                    format_count(map.threads(), "thread"), format_count(map.values(), "value"),
                    tiles.size() == 3 ? "C's" : "a", format_shape(map.tile()));
    analysis_.data.update({{"threads", map.threads()}, {"values", map.values()}, {"tile", map.tile()}});
    for (const auto& each : tiles) {
      if (!each->map.layout()) continue;
      analysis_.metrics.push_back({tiles.size() == 1 ? "Layout" : each->title, to_string(*each->map.layout()),
                                   "Maps (thread, value) to a column-major index in the tile."});
      if (tiles.size() > 1)
        analysis_.data["operands"][to_lower(each->title.substr(0, each->title.find(' ')))] =
            to_string(*each->map.layout());
    }
    if (bases) {
      analysis_.data.update({{"layout", to_string(*bases)},
                             {"size", map.threads() * map.values()},
                             {"extent", map.tile_size()}});
      analysis_.data["bases"] = {
          {"register", bases->registers}, {"lane", bases->lanes}, {"warp", bases->warps}};
      for (const auto& item : analysis_.data["bases"].items()) {
        analysis_.metrics.push_back({"Bases, " + item.key(), item.value().dump(),
                                     "The coordinate that each bit of this number XORs in."});
      }
      analysis_.snippets.push_back({"Triton linear", to_string(*bases)});
    }
    if (const auto index = asked_index(shape)) {
      analysis_.verdict =
          fmt::format("{} of {} is held by {}.", format_coordinate(*index, shape),
                      tiles.size() == 1 ? "the tile" : main.title, main.format_holders(*index));
      analysis_.data["holders"] = Json::array();
      for (const std::int32_t holder : main.holders(*index))
        analysis_.data["holders"].push_back(
            {{"thread", holder % map.threads()}, {"value", holder / map.threads()}});
    }
    const auto holdings = parameters_.thread
                              ? run_query(LayoutQuery::thread, "thread",
                                          [&] { return main.format_holdings(*parameters_.thread); })
                              : std::nullopt;
    if (holdings) {
      analysis_.data["holdings"] = *holdings;
      analysis_.metrics.push_back({fmt::format("Thread {}", *parameters_.thread), *holdings,
                                   "The coordinates of its values, in order."});
    }

    if (const auto other = other_layout()) {
      if (!map.layout()) fail("these threads and values form no layout to compare");
      report_comparison(analysis_, *map.layout(), *other);
    }

    std::vector available{LayoutPicture::threads, LayoutPicture::offsets};
    if (!map.layout()) available.pop_back();
    const bool is_linear = bases || (map.layout() && bit_matrix(*map.layout()) &&
                                     std::has_single_bit(static_cast<std::uint64_t>(map.tile_size())));
    if (is_linear && map.tile_size() > 1) available.push_back(LayoutPicture::bits);
    switch (choose(available)) {
      case LayoutPicture::offsets:
        return show(offsets_figure(make_layout_grid(*map.layout()), make_layout_grid(map.layout()->inner()),
                                   OffsetColors(Coloring::offset, type_for({}), *map.layout())));
      case LayoutPicture::bits: return show(thread_bits(map));
      default: return show(thread_figure(tiles, coloring_, holdings ? parameters_.thread : std::nullopt));
    }
  }

  static Figure thread_bits(const ThreadValue& map) {
    std::vector<std::int64_t> images;
    for (std::int64_t thread = 1; thread < map.threads(); thread *= 2) images.push_back(map(thread, 0));
    for (std::int64_t value = 1; value < map.values(); value *= 2) images.push_back(map(0, value));
    const int lanes = std::min(bits_in(map.threads()), 5);
    return bit_matrix_figure(
        images,
        {{"lane.", lanes}, {"warp.", bits_in(map.threads()) - lanes}, {"value.", bits_in(map.values())}},
        mode_bits(map.tile(), "dim"));
  }

  void show(Figure figure) { analysis_.figure = std::make_shared<Figure>(std::move(figure)); }

  Snippet command() const {
    const LayoutParameters& p = parameters_;
    std::vector<std::string> words{"layout"};
    append_range(words, format_options(p));
    if (p.text.starts_with('-')) words.emplace_back("--");
    words.push_back(p.text);
    return command_line(words);
  }

  const LayoutParameters& parameters_;
  Backend& backend_;
  AnalysisResult& analysis_;
  LayoutDetails& details_ = analysis_.edit_details<LayoutDetails>();
  Program program_;
  LayoutPicture picture_;
  Coloring coloring_;
};

}  // namespace

AnalysisResult study_layout(const LayoutParameters& parameters, Backend& backend) {
  AnalysisResult analysis;
  try {
    LayoutStudy(parameters, backend, analysis).run();
  } catch (const Error& error) {
    analysis.error = error;
  }
  return analysis;
}

}  // namespace lanescope
