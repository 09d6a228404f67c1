#include "core/banks/solver.hpp"

#include <algorithm>

#include "core/banks/arrangements.hpp"
#include "core/banks/reasons.hpp"
#include "core/base/text.hpp"
#include "core/layout/facts.hpp"

namespace lanescope {
namespace {

using Kind = Candidate::Kind;

/// Larger paddings that do as well, and further ties among layouts that all conflict, tell nothing new.
constexpr std::size_t kMostTies = 3;
/// The XOR search keeps a bit for each possible difference of two offsets.
constexpr std::int64_t kMostXorOffset = std::int64_t{1} << 22;

auto get_sort_key(const Candidate& candidate) {
  int bits = 0;
  int distance = 0;
  for (const Stage& stage : candidate.layout.stages()) {
    if (const Swizzle* swizzle = stage.swizzle()) {
      bits += swizzle->bits();
      distance += swizzle->shift() < 0 ? 64 - swizzle->shift() : swizzle->shift();
    }
  }
  return std::tuple(candidate.score.wavefronts, candidate.bytes, candidate.kind, candidate.hardware_mode == 0,
                    candidate.kind == Kind::slabs ? -candidate.hardware_mode : bits, distance);
}

class Solver {
 public:
  Solver(const Tile& tile, std::span<const Access> accesses) : tile_(tile), accesses_(accesses) {
    for (const Access& access : accesses) {
      vector_ = std::max(vector_, access.vector);
      vector_bytes_ = std::max(vector_bytes_, access.instruction.bytes);
    }
  }

  Solution run() {
    const Tile dense(packed(tile_), tile_.type);
    SearchDiagnostics diagnostics{find_first_failure(dense), vector_bytes_};
    if (std::ranges::any_of(accesses_, [](const Access& access) { return !access.error_message.empty(); })) {
      return {{}, why_none(tile_, accesses_, diagnostics, nullptr)};
    }
    const PhaseSet phases(dense, accesses_);
    if (diagnostics.failure_reason.empty()) {
      const PhaseSet merged = phases.merged_for_xor();
      add_swizzles(dense, merged);
      if (!solved()) diagnostics.xor_exhausted = add_general_xor(dense, merged);
      diagnostics.forced = merged.forced_conflict(vector_bytes_);
    }
    add_paddings(phases);
    for (const int mode : kHardwareModes) {
      if (const auto layout = hardware_layout(tile_, mode)) add_analyzed(*layout, Kind::slabs);
    }
    add_own_padding(dense);
    add_analyzed(tile_.layout, Kind::unchanged);

    Solution solution{shortlist()};
    const Candidate* best = solution.candidates.empty() ? nullptr : &solution.candidates.front();
    solution.why = solved() ? why_it_works(tile_, dense, accesses_, *best)
                            : why_none(tile_, accesses_, diagnostics, best);
    return solution;
  }

 private:
  bool solved() const {
    return std::ranges::any_of(found_, [](const Candidate& one) { return one.score.conflict_free(); });
  }

  std::string find_first_failure(const Tile& tile) const {
    for (const Access& access : accesses_) {
      const std::string reason = build_address_trace(tile, access).reason;
      if (!reason.empty()) return fmt::format("for {}, {}", access.instruction.name, reason);
    }
    return {};
  }

  void add(ComposedLayout layout, Kind kind, const Score& score, std::int64_t maximum,
           std::int64_t padding = 0) {
    if (std::ranges::contains(found_, layout, &Candidate::layout)) return;
    const int mode = hardware_mode(layout, tile_.type.bits);
    found_.push_back({std::move(layout), kind, score, tile_.bytes_up_to(maximum), padding, mode});
  }

  void add_chain(const Tile& base, const std::vector<Swizzle>& chain, const PhaseSet& phases) {
    const auto map = [&](std::int64_t offset) {
      for (const Swizzle& swizzle : chain) offset = swizzle(offset);
      return offset;
    };
    ComposedLayout layout = base.layout;
    for (const Swizzle& swizzle : chain) layout = ComposedLayout(swizzle, 0, layout);
    // Offsets that fill a power of two are only permuted.
    std::int64_t maximum = base.maximum;
    if (base.maximum + 1 != base.layout.size() || (base.maximum & (base.maximum + 1)) != 0) {
      maximum = 0;
      for (const std::int64_t offset : base.offsets) maximum = std::max(maximum, map(offset));
    }
    const Kind kind = chain.empty() ? Kind::plain : chain.size() == 1 ? Kind::swizzle : Kind::general_xor;
    add(layout, kind, phases.score(map).value(), maximum);
  }

  /// Adds the base, and the swizzles of it that cost least if they improve on it.
  void add_swizzles(const Tile& base, const PhaseSet& phases) {
    add_chain(base, {}, phases);
    const int width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(base.maximum)));
    std::int64_t most = phases.score(std::identity()).value().wavefronts - 1;
    std::vector<Swizzle> best;
    for (int low = std::countr_zero(static_cast<unsigned>(vector_)); low < width; ++low) {
      // A swizzle above the bank bits moves nothing between banks.
      if ((std::int64_t{tile_.type.bits} << low) >= kBankRowBytes * 8) break;
      for (int bits = 1; low + 2 * bits <= width; ++bits) {
        for (int shift = bits; low + bits + shift <= width; ++shift) {
          for (const Swizzle& swizzle : {Swizzle(bits, low, shift), Swizzle(bits, low, -shift)}) {
            const std::optional<Score> score = phases.score(swizzle.xor_shift(), most);
            if (!score) continue;
            if (std::exchange(most, score->wavefronts) > score->wavefronts) best.clear();
            best.push_back(swizzle);
          }
        }
      }
    }
    for (const Swizzle& swizzle : best) add_chain(base, {swizzle}, phases);
  }

  /// Returns whether it proved that there is no such map.
  bool add_general_xor(const Tile& base, const PhaseSet& phases) {
    const XorResult result = search_xor(phases.xor_problem(vector_bytes_));
    if (result.chain) add_chain(base, *result.chain, phases);
    return result.exhausted;
  }

  void add_paddings(const PhaseSet& phases) {
    const std::int64_t row = row_length(tile_);
    if (row == tile_.layout.size()) return;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
    for (const Candidate& one : found_) {
      if (one.kind == Kind::plain) most = one.score.wavefronts - 1;
    }
    std::vector<std::pair<std::int64_t, Score>> best;
    for (std::int64_t padding = 1; padding * tile_.type.bits <= kBankRowBytes * 8; ++padding) {
      const auto score =
          phases.score([&](std::int64_t offset) { return offset + offset / row * padding; }, most);
      if (!score) continue;
      if (std::exchange(most, score->wavefronts) > score->wavefronts) best.clear();
      best.emplace_back(padding, *score);
      if (best.size() == kMostTies) --most;
    }
    for (const auto& [padding, score] : best) {
      const Tile tile(padded(tile_, padding), tile_.type);
      if (find_first_failure(tile).empty()) add(tile.layout, Kind::padding, score, tile.maximum, padding);
    }
  }

  /// A tile that has gaps of its own may need them and a swizzle too.
  void add_own_padding(const Tile& dense) {
    const Layout& inner = tile_.layout.inner();
    if (solved() || inner == dense.layout.inner() || inner.min_offset() < 0 ||
        inner.max_offset() > kMostXorOffset)
      return;
    const Tile own(inner, tile_.type);
    if (is_injective(inner).truth != Tristate::yes || !find_first_failure(own).empty()) return;
    const PhaseSet phases = PhaseSet(own, accesses_).merged_for_xor();
    add_swizzles(own, phases);
    if (!solved()) add_general_xor(own, phases);
  }

  void add_analyzed(const ComposedLayout& layout, Kind kind) {
    if (std::ranges::contains(found_, layout, &Candidate::layout)) return;
    const Tile tile(layout, tile_.type);
    Score score;
    const auto is_same = [&](const Candidate& known) {
      return known.hardware_mode > 0 && same_map(known.layout, layout).truth == Tristate::yes;
    };
    if (std::ranges::any_of(found_, is_same)) return;
    for (const Access& access : accesses_) {
      const Conflicts conflicts = count_conflicts(build_address_trace(tile, access));
      if (!conflicts.possible()) return;
      score.wavefronts += conflicts.wavefronts;
      score.ideal += conflicts.ideal;
      for (const Cost& cost : conflicts.costs) score.ways = std::max(score.ways, cost.ways);
    }
    const bool one_slab = kind == Kind::slabs && layout.inner() == packed(tile_);
    add(layout, one_slab ? Kind::swizzle : kind, score, tile.maximum);
  }

  std::vector<Candidate> shortlist() {
    std::ranges::stable_sort(found_, {}, get_sort_key);
    const bool any_free = solved();
    std::vector<Candidate> retained;
    for (const Candidate& candidate : found_) {
      const auto same_kind =
          static_cast<std::size_t>(std::ranges::count(retained, candidate.kind, &Candidate::kind));
      if (any_free ? candidate.score.conflict_free() : same_kind < kMostTies) retained.push_back(candidate);
    }
    return retained;
  }

  const Tile& tile_;
  std::span<const Access> accesses_;
  /// The widest vector, in elements; and in bytes, at least a word.
  int vector_ = 1;
  int vector_bytes_ = kBankBytes;
  std::vector<Candidate> found_;
};

}  // namespace

Solution solve(const Tile& tile, std::span<const Access> accesses) {
  if (accesses.empty()) fail("there is nothing to solve without an access");
  if (const PropertyCheck collision = is_injective(tile.layout); collision.truth == Tristate::no) {
    fail("the layout is not injective: {}", format_collision(tile.layout, collision));
  }
  return Solver(tile, accesses).run();
}

std::string format_summary(const Candidate& candidate) {
  const std::vector<Stage>& stages = candidate.layout.stages();
  switch (candidate.kind) {
    case Kind::plain: return "no swizzle";
    case Kind::swizzle: return to_string(*stages.back().swizzle());
    case Kind::slabs:
      return fmt::format("{} on {}-byte slabs", to_string(*stages.back().swizzle()), candidate.hardware_mode);
    case Kind::padding: return fmt::format("rows padded by {}", candidate.padding);
    case Kind::general_xor: return fmt::format("a chain of {} swizzles", stages.size());
    default: return "the layout as it is";
  }
}

}  // namespace lanescope
