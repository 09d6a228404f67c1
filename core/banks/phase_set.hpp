#pragma once

#include "core/banks/conflicts.hpp"
#include "core/banks/xor_search.hpp"

namespace lanescope {

/// The cost of all accesses together.
struct Score {
  std::int64_t wavefronts = 0;
  std::int64_t ideal = 0;
  /// The wavefronts of the worst phase.
  int ways = 0;

  bool conflict_free() const { return wavefronts == ideal; }
};

/// A conflict that keeping the widest vectors whole forces on a narrower access.
struct ForcedConflict {
  std::size_t access = 0;
  /// The distinct words of one phase that have the same position in their vectors, and the banks open to
  /// them.
  int words = 0;
  int banks = 1;
};

/// The phases of some accesses as sets of offsets, for scoring many layouts of one tile quickly.
/// Which lanes form a phase is the same in every injective layout.
class PhaseSet {
 public:
  /// @pre the tile is injective, and no access has a `problem`
  PhaseSet(const Tile& tile, std::span<const Access> accesses);

  /// Merges phases that differ by XOR with a constant. They cost the same under every map that is linear
  /// over F2, and in a power-of-two tile one phase for each access is usually all that is left.
  PhaseSet merged_for_xor() const;

  /// The score after `map` is applied to every offset, or nothing once it misaligns a vector or has more
  /// than `most` wavefronts. @pre the map is injective and splits no vector
  template <class Map>
  std::optional<Score> score(Map map, std::int64_t most = std::numeric_limits<std::int64_t>::max()) const {
    Score score{ideal_, ideal_};
    WarpAddresses addresses;
    for (const Group& group : groups_) {
      std::int64_t stray_bits = 0;
      for (std::size_t i = 0; i < group.offsets.size(); ++i) {
        const std::int64_t bit = map(group.offsets[i]) * bits_;
        stray_bits |= bit & (group.bytes * 8 - 1);
        addresses[i] = bit / 8;
      }
      if (stray_bits != 0) return {};
      const int ways = phase_wavefronts(std::span(addresses).first(group.offsets.size()), group.bytes);
      score.wavefronts += (ways - 1) * group.count;
      score.ways = std::max(score.ways, ways);
      if (score.wavefronts > most) return {};
    }
    return score;
  }

  /// The search for a map of whole words, and of whole vectors of `vector_bytes`, that leaves no conflict but
  /// a forced one.
  XorProblem xor_problem(int vector_bytes) const;
  /// The worst such conflict.
  std::optional<ForcedConflict> forced_conflict(int vector_bytes) const;

 private:
  struct Group {
    std::size_t access = 0;
    int bytes = 0;
    /// Of each distinct vector's first element, in the order of the lanes.
    std::vector<std::int64_t> offsets;
    std::int64_t count = 1;
  };

  /// The distinct words of a phase, as numbers of the vectors that hold them, by their position in that
  /// vector.
  std::vector<std::vector<std::uint32_t>> get_competing_words(const Group& group, int vector_bytes) const;

  int bits_;
  int width_;
  std::int64_t ideal_ = 0;
  std::vector<Group> groups_;
};

}  // namespace lanescope
