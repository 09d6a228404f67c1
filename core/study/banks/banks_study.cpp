#include "core/study/banks/banks_study.hpp"

#include <algorithm>

#include "core/banks/access_text.hpp"
#include "core/banks/arrangements.hpp"
#include "core/banks/tile_value.hpp"
#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"
#include "core/layout/facts.hpp"
#include "core/study/banks/banks_figure.hpp"
#include "core/study/layout/layout_facts.hpp"
#include "core/study/layout/layout_input.hpp"

namespace lanescope {
namespace {

/// Runs a step whose errors do not lie in the main text, and names where they do.
template <class Step>
auto with_error_context(const std::string& where, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    fail("{}: {}", where, error.what());
  }
}

/// A layout with the analysis of each access in it.
struct AnalyzedTile {
  std::shared_ptr<const Tile> tile;
  std::vector<AccessAnalysis> analyses;
};

class BanksStudy {
 public:
  BanksStudy(const BanksParameters& parameters, Backend& backend, AnalysisResult& analysis)
      : parameters_(parameters), backend_(backend), analysis_(analysis) {}

  void run() {
    details_.timing_failure_reason = backend_.why_no_timing();
    if (parameters_.accesses.size() > kMaxAccesses)
      fail("at most {} accesses can be analysed together, got {}", kMaxAccesses, parameters_.accesses.size());
    if (parameters_.global && (parameters_.solve || parameters_.measure)) {
      fail("only shared memory can be solved or measured");
    }
    parameters_.addresses.empty() ? run_on_layout() : run_on_addresses();
    analysis_.snippets.push_back(command());
  }

 private:
  void run_on_layout() {
    const LayoutInput input = make_layout_input(parameters_);
    program_ = read_layout_input(input, analysis_);
    if (parameters_.module_accesses && !program_.memory_operations.empty()) return run_on_module();
    if (parameters_.accesses.empty())
      fail("give a layout and add an access, as in: '(128,64):(64,1)' --dtype f16 --access ldmatrix.x4");
    const LayoutValue layout = read_layout(program_, input, analysis_);
    const std::shared_ptr<const Tile> input_tile = make_typed_tile(layout, {});
    read_accesses(*input_tile, layout);
    // An access may use the definitions that the text does not.
    std::erase_if(analysis_.notes, [&](const std::string& note) {
      return note.starts_with("Not used") &&
             std::ranges::any_of(parameters_.accesses,
                                 [](const std::string& access) { return access.contains('='); });
    });
    AnalyzedTile side = analyze_tile(input_tile);
    std::optional<AnalyzedTile> before;
    if (!parameters_.baseline.empty()) before = read_baseline(*input_tile);
    if (!parameters_.replacement.empty())
      before = std::exchange(side, analyze_tile(read_replacement(*input_tile)));
    // A candidate can be typed over a single printed layout, but not over source or a text with options.
    details_.is_one_layout = program_.language == Language::printed && program_.entries.size() == 1 &&
                             program_.unknowns.empty() && !parameters_.swizzle_on_bytes;
    std::optional<Solution> solution;
    if (parameters_.solve) solution = solve(*input_tile, accesses_);
    const bool applied = solution && parameters_.apply_best && !solution->candidates.empty();
    if (applied && solution->candidates[0].layout != input_tile->layout) {
      before = std::exchange(
          side, analyze_tile(std::make_shared<const Tile>(solution->candidates[0].layout, input_tile->type)));
    }

    report_tile(*side.tile);
    report_analyses(analysis_, side.analyses, parameters_.global);
    if (!solution) note_collision(side.analyses);
    if (before) report_before(*before);
    details_.has_baseline = before.has_value();
    if (solution && layout.address.value_or(0) % 16 != 0)
      analysis_.notes.emplace_back("The candidates assume a pointer that is aligned to 16 bytes.");
    if (solution) report_solution(analysis_, *solution, input_tile->type);
    if (applied) {
      const Candidate& best = solution->candidates[0];
      analysis_.verdict =
          best.score.conflict_free()
              ? fmt::format("Conflict-free: {}", to_string(best.layout))
              : fmt::format("A {}-way conflict remains at best: {}", best.score.ways, to_string(best.layout));
    }
    if (parameters_.measure) measure_all(side);
    draw(side, before);
  }

  void run_on_addresses() {
    if (parameters_.accesses.empty()) fail("add an access, such as ld.b32 or ldmatrix.x4");
    if (parameters_.solve) fail("solving needs a layout, not bare addresses");
    const std::string& access = parameters_.accesses[0];
    const Instruction instruction = parse_instruction(access.substr(0, access.find('=')));
    WarpAddresses addresses = parse_addresses(parameters_.addresses);
    std::fill(addresses.begin() + instruction.lanes(), addresses.end(), kInactiveLane);
    const std::string alignment_error = misalignment(instruction, addresses);
    const std::vector<WarpAddresses> warps(alignment_error.empty() ? 1 : 0, addresses);
    const std::vector analyses{analyze_access({instruction, alignment_error, 0, warps}, parameters_.global)};
    report_analyses(analysis_, analyses, parameters_.global);
    note_collision(analyses);
    if (parameters_.measure && alignment_error.empty()) {
      report_measurement(analysis_, 0, analyses[0], measure(backend_, instruction, warps));
      analysis_.data["measured_on"] = backend_.info.device;
    }
    analysis_.data.update(Json(analysis_.data["accesses"][0]));
    analysis_.data.erase("accesses");
    WarpView view{"", nullptr, instruction};
    if (analyses[0].reason.empty()) view.addresses = addresses;
    show({view}, {});
  }

  /// Every load and store of shared memory in a Triton module, each on its own tile.
  void run_on_module() {
    if (parameters_.solve || parameters_.global)
      fail("to solve or to count sectors, choose a tile with --entry and give its accesses");
    std::vector<AccessAnalysis> analyses;
    std::vector<std::shared_ptr<const Tile>> tiles;
    // Operations on the same two types cost the same.
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> analysed;
    std::vector<std::vector<std::int64_t>> lines;
    std::vector<std::string> names;
    for (const MemoryOperation& operation : program_.memory_operations) {
      const std::size_t kind = operation.name == "local_load"        ? 0
                               : operation.name.starts_with("async") ? 1
                                                                     : 2;
      const auto [known, is_new] = analysed.try_emplace(
          {operation.tile.span.begin, 3 * operation.registers.span.begin + kind}, accesses_.size());
      if (is_new) {
        if (accesses_.size() == kMaxAccesses)
          fail("the module has more than {} different accesses", kMaxAccesses);
        with_error_context(fmt::format("the {} on line {}", operation.name, operation.line), [&] {
          const LayoutValue layout = to_layout(operation.tile.value());
          if (!layout.type) fail("its element type is not known");
          tiles.push_back(std::make_shared<const Tile>(layout.layout, *layout.type));
          accesses_.push_back(make_module_access(*tiles.back(), operation));
        });
        analyses.push_back(analyze_access(build_address_trace(*tiles.back(), accesses_.back()), false));
        lines.emplace_back();
        names.push_back(operation.name);
      }
      lines[known->second].push_back(operation.line);
    }
    report_analyses(analysis_, analyses, false);
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      const std::string layout = to_string(tiles[i]->layout);
      const std::string listed_lines =
          lines[i].size() <= 8
              ? fmt::format("{}", fmt::join(lines[i], ", "))
              : fmt::format("{} and {} more", lines[i][0], format_integer(std::ssize(lines[i]) - 1));
      analysis_.data["accesses"][i].update({{"operation", names[i]},
                                            {"line", lines[i][0]},
                                            {"lines", lines[i]},
                                            {"layout", layout},
                                            {"dtype", tiles[i]->type.name}});
      analysis_.metrics.push_back(
          {fmt::format("Access {}", i + 1),
           fmt::format("{} on line {}, of {} {}", names[i], listed_lines, tiles[i]->type.name, layout),
           "The operation, and the layout of its shared memory."});
      if (parameters_.measure && analyses[i].reason.empty())
        report_measurement(
            analysis_, i, analyses[i],
            measure(backend_, accesses_[i].instruction, build_address_trace(*tiles[i], accesses_[i]).warps));
    }
    const auto worst = static_cast<std::size_t>(&find_worst(analyses) - analyses.data());
    if (!analyses[worst].clean())
      analysis_.verdict = fmt::format("Line {}, {}: {}", lines[worst][0], names[worst], analysis_.verdict);
    analysis_.notes.emplace_back(
        "Each is taken to use the widest instruction that its two layouts allow. TMA, wgmma and the scratch "
        "memory of convert_layout are not counted.");
    draw({nullptr, std::move(analyses)}, {}, tiles);
  }

  static LayoutValue read_layout(const Program& program, const LayoutInput& input, AnalysisResult& analysis) {
    // A conflict must not hide behind a printed layout that failed.
    for (const Entry& entry : program.entries) {
      if (program.language == Language::printed && input.entry.empty()) entry.value();
    }
    const Value value = pick_layout_value(program, input, analysis);
    if (value.as<std::shared_ptr<const Fragment>>())
      throw_type_error(value, "a layout in memory; registers go in an access");
    if (value.is_answer) throw_type_error(value, "a layout in memory");
    LayoutValue layout = to_layout(value);
    analysis.edit_details<SourceDetails>().has_ambiguous_swizzle =
        layout.unit == SwizzleUnit::elements && !layout.layout.is_plain();
    return layout;
  }

  std::shared_ptr<const Tile> make_typed_tile(LayoutValue layout, std::optional<ElementType> type) {
    if (!type && !parameters_.element_type.empty()) type = parse_element_type(parameters_.element_type);
    if (type && layout.type && layout.type->bits != type->bits) {
      if (layout.unit != SwizzleUnit::elements && !parameters_.lenient)
        fail("the layout is written for {} elements, not {}", layout.type->name, type->name);
      analysis_.notes.push_back(
          fmt::format("The text's elements have {} bits, so {} is not used.", layout.type->bits, type->name));
      type = layout.type;
    }
    if (!type && !layout.type) analysis_.notes.emplace_back("No element type was given, so it is f16.");
    type = type.value_or(layout.type.value_or(parse_element_type("f16")));
    if (parameters_.swizzle_on_bytes) move_swizzles_to_bytes(layout, *type);
    return std::make_shared<const Tile>(make_tile(layout, *type, analysis_.notes));
  }

  void read_accesses(const Tile& tile, const LayoutValue& layout) {
    const std::int64_t base_offset =
        layout.address && layout.unit == SwizzleUnit::elements ? tile.offsets[0] - layout.layout(0) : 0;
    for (const std::string& text : parameters_.accesses) {
      details_.invalid_access_index = static_cast<int>(accesses_.size());
      Access access = with_error_context(fmt::format("access {}", accesses_.size() + 1),
                                         [&] { return read_access(tile, text, program_, base_offset); });
      if (!layout.address && layout.alignment > 0 && layout.alignment < access.instruction.bytes &&
          access.error_message.empty())
        access.error_message = fmt::format("it needs {}-byte alignment, and the pointer has align<{}>",
                                           access.instruction.bytes, layout.alignment);
      accesses_.push_back(std::move(access));
    }
    details_.invalid_access_index.reset();
  }

  std::optional<AnalyzedTile> read_baseline(const Tile& tile) {
    const auto baseline = with_error_context("the baseline", [&] {
      const BanksParameters earlier{
          .text = parameters_.baseline, .definitions = parameters_.definitions, .shape = parameters_.shape};
      AnalysisResult ignored;
      const LayoutInput input = make_layout_input(earlier);
      return make_typed_tile(read_layout(read_layout_input(input, ignored), input, ignored), tile.type);
    });
    if (baseline->extents == tile.extents) return analyze_tile(baseline);
    analysis_.notes.push_back(
        fmt::format("The baseline is {}, so it is not shown.", format_shape(baseline->extents)));
    return {};
  }

  std::shared_ptr<const Tile> read_replacement(const Tile& tile) const {
    return with_error_context("the replacement", [&] {
      auto replacement = std::make_shared<const Tile>(
          to_layout(program_.evaluate(parameters_.replacement)).layout, tile.type);
      if (replacement->extents != tile.extents)
        fail("it is {}, and the layout is {}", format_shape(replacement->extents),
             format_shape(tile.extents));
      return replacement;
    });
  }

  AnalyzedTile analyze_tile(std::shared_ptr<const Tile> tile) const {
    AnalyzedTile side{std::move(tile)};
    for (const Access& access : accesses_)
      side.analyses.push_back(analyze_access(build_address_trace(*side.tile, access), parameters_.global));
    return side;
  }

  void report_tile(const Tile& tile) {
    details_.layout = to_string(tile.layout);
    analysis_.data.update(
        {{"layout", to_string(tile.layout)}, {"dtype", tile.type.name}, {"bytes", tile.bytes()}});
    analysis_.snippets = source_snippets(tile.layout, tile.type);
    analysis_.metrics.push_back(
        {"Layout", to_string(tile.layout), "The layout that was analysed, with offsets in elements."});
    analysis_.metrics.push_back({"Read as", std::string(describe_language(program_.language)),
                                 "The language whose rules the text was read by."});
    analysis_.metrics.push_back(
        {"Tile",
         fmt::format("{} {}, spanning {}", format_shape(tile.extents), tile.type.name,
                     format_bytes(static_cast<double>(tile.bytes()))),
         "From offset 0 to the end of the last element. Offset 0 is taken to be aligned."});
    if (const int mode = hardware_mode(tile.layout, tile.type.bits); mode > 0 && !parameters_.global) {
      analysis_.metrics.push_back(
          {"TMA and wgmma",
           fmt::format("{}-byte mode, {} on bytes", mode,
                       to_string(tile.layout.stages()[0].swizzle()->in_units(tile.type.bits, 8))),
           "The hardware swizzle mode that writes and reads this layout."});
    }
    if (const PropertyCheck collision = is_injective(tile.layout); collision.truth == Tristate::no) {
      analysis_.notes.push_back(
          fmt::format("Elements overlap: {}.", format_collision(tile.layout, collision)));
    }
  }

  void note_collision(std::span<const AccessAnalysis> analyses) {
    const std::string collision = find_worst(analyses).data.value("collision", "");
    if (!collision.empty())
      analysis_.notes.insert(analysis_.notes.begin(), fmt::format("In its worst phase, {}.", collision));
  }

  void report_before(const AnalyzedTile& before) {
    AnalysisResult earlier;
    report_analyses(earlier, before.analyses, parameters_.global);
    earlier.data["layout"] = to_string(before.tile->layout);
    analysis_.data["before"] = earlier.data;
    analysis_.metrics.push_back({"Before", find_worst(before.analyses).verdict,
                                 "Predicted for the worst access in the baseline layout."});
  }

  void measure_all(const AnalyzedTile& side) {
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      const Trace trace = build_address_trace(*side.tile, accesses_[i]);
      if (trace.warps.empty()) continue;
      report_measurement(analysis_, i, side.analyses[i], measure(backend_, trace.instruction, trace.warps));
      analysis_.data["measured_on"] = backend_.info.device;
    }
  }

  /// The worst instruction is the baseline's if that is worse, so that before and after show what was mended.
  /// @param tiles if given, each access has its own, instead of the side's
  void draw(AnalyzedTile side, const std::optional<AnalyzedTile>& before,
            std::span<const std::shared_ptr<const Tile>> tiles = {}) {
    const AnalyzedTile& lead = before && find_worst(before->analyses).get_severity_rank() >
                                             find_worst(side.analyses).get_severity_rank()
                                   ? *before
                                   : side;
    // Among equals the last access is shown, which is usually the read.
    std::size_t number = 0;
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      if (lead.analyses[i].get_severity_rank() >= lead.analyses[number].get_severity_rank()) number = i;
    }
    if (parameters_.selected_access >= 0)
      number = std::min<std::size_t>(parameters_.selected_access, accesses_.size() - 1);
    const Access& access = accesses_[number];
    if (!tiles.empty()) side.tile = tiles[number];
    std::size_t instruction_index = lead.analyses[number].worst;
    if (parameters_.selected_instruction >= 0 && !access.warp_instructions.empty()) {
      instruction_index =
          std::min<std::size_t>(parameters_.selected_instruction, access.warp_instructions.size() - 1);
    }
    details_.access_index = static_cast<int>(number);
    details_.instruction_index = static_cast<std::int64_t>(instruction_index);
    details_.instruction_count = std::ssize(access.warp_instructions);
    for (const Access& each : accesses_) details_.access_descriptions.push_back(each.description);
    if (!access.warp_instructions.empty()) {
      analysis_.metrics.push_back(
          {"Drawn",
           fmt::format("{}, instruction {}: {}", access.instruction.name, instruction_index,
                       format_warp_instruction(*side.tile, access, instruction_index)),
           "The warp instruction in the picture. Instructions count from 0."});
    }

    const auto make_tile_view = [&](std::string title, const AnalyzedTile& one) {
      WarpView view{std::move(title), one.tile, access.instruction};
      if (access.warp_instructions.empty()) return view;
      if (one.analyses[number].reason.empty())
        view.addresses = compute_addresses(*one.tile, access, instruction_index);
      for (int lane = 0; lane < kWarpSize; ++lane) {
        std::ranges::remove_copy(access.lane(instruction_index, lane),
                                 std::back_inserter(view.elements[lane]), Access::kNone);
      }
      return view;
    };
    if (before) return show({make_tile_view("Before", *before), make_tile_view("After", side)}, {});
    show({make_tile_view(std::string(access.instruction.name), side)}, side.analyses);
  }

  void show(std::vector<WarpView> views, std::vector<AccessAnalysis> analyses) {
    const WarpView& last = views.back();
    details_.phase_count =
        last.addresses && !parameters_.global ? cost_of(last.instruction, *last.addresses).ideal : 0;
    analysis_.figure = std::make_shared<Figure>(
        banks_figure(std::move(views), std::move(analyses), parameters_.global, parameters_.selected_phase));
  }

  Snippet command() const {
    BanksParameters p = parameters_;
    std::vector<std::string> words{p.solve ? "solve" : "banks"};
    if (p.addresses.empty()) {
      words.push_back(p.text.starts_with('-') ? " " + p.text : p.text);
      if (!p.element_type.empty()) p.element_type = analysis_.data.value("dtype", "");
      if (p.module_accesses && !program_.memory_operations.empty()) p.accesses.clear();
      if (p.solve) p.baseline = p.replacement = "";
    } else {
      words.push_back("--instruction=" + p.accesses[0].substr(0, p.accesses[0].find('=')));
      p = {.accesses = {}, .addresses = p.addresses, .global = p.global, .measure = p.measure};
    }
    append_range(words, format_options(p, {.accesses = {}}));
    return command_line(words);
  }

  const BanksParameters& parameters_;
  Backend& backend_;
  AnalysisResult& analysis_;
  BanksDetails& details_ = analysis_.edit_details<BanksDetails>();
  Program program_;
  std::vector<Access> accesses_;
};

}  // namespace

AnalysisResult study_banks(const BanksParameters& parameters, Backend& backend) {
  AnalysisResult analysis;
  try {
    BanksStudy(parameters, backend, analysis).run();
  } catch (const Error& error) {
    analysis.error = error;
  }
  return analysis;
}

}  // namespace lanescope
