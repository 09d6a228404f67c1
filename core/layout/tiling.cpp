#include "core/layout/tiling.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/containers.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/inverse.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

Layout divide_whole(const Layout& a, const Layout& tile) {
  const Layout indices = Layout::of_modes({tile, complement(tile, a.size())});
  if (const std::int64_t gap = first_gap(indices); gap < a.size()) {
    fail("copies of the tile {} cannot cover {}: none of them holds coordinate {}", to_string(tile),
         to_string(a), format_coordinate(gap, a.shape()));
  }
  return composition(a, indices);
}

Layout product_whole(const Layout& a, const Layout& pattern) {
  const Layout positions = complement(a, checked_mul(a.size(), pattern.cosize()));
  const Layout copies = composition(positions, pattern);
  const bool inside = pattern.min_offset() == 0 && pattern.max_offset() < positions.size();
  if (!inside && is_injective(filter(pattern)).truth != Tristate::no) {
    const Layout distinct = Layout::of_modes({filter(a), composition(positions, filter(pattern))});
    const PropertyCheck found = is_injective(distinct);
    if (found.truth == Tristate::no) {
      fail("copies of {} placed by {} overlap: in {}, {}", to_string(a), to_string(pattern),
           to_string(distinct), format_collision(distinct, found));
    }
    if (found.truth == Tristate::not_determined) {
      fail("whether copies of {} placed by {} overlap is not determined", to_string(a), to_string(pattern));
    }
  }
  return Layout::of_modes({a, copies});
}

/// Gathers the (tile, rest) pairs of a logical result into one pair. A `_` mode is kept whole in the tile,
/// unless it is a pair already, which CuTe then splits.
Layout unzip(const Layout& logical, const Tiler& tiler) {
  if (!tiler.by_mode()) return logical.rank() == 2 ? logical : Layout::of_modes({logical, Layout()});
  std::vector<Layout> tiles;
  std::vector<Layout> rests = logical.modes();
  for (std::size_t i = 0; i < tiler.modes.size(); ++i) {
    const Layout pair = unzip(rests[i], tiler.modes[i]);
    tiles.push_back(pair[0]);
    rests[i] = pair[1];
  }
  return Layout::of_modes({Layout::of_modes(tiles), Layout::of_modes(rests)});
}

/// CuTe leaves a mode of rank 1 in its parentheses.
std::vector<Layout> unpacked(const Layout& mode) {
  return mode.rank() == 1 ? std::vector{mode} : mode.modes();
}

Layout joined(std::vector<Layout> first, const std::vector<Layout>& second) {
  append_range(first, second);
  return Layout::of_modes(first);
}

Layout regroup(const Layout& logical, const Tiler& tiler, Grouping grouping) {
  if (grouping == Grouping::logical) return logical;
  Layout pair = unzip(logical, tiler);
  if (grouping == Grouping::zipped) return pair;
  return joined(grouping == Grouping::flat ? unpacked(pair[0]) : std::vector{pair[0]}, unpacked(pair[1]));
}

/// The block and its copies, with equal ranks.
std::pair<Layout, Layout> product_by_rank(const Layout& a, const Layout& b) {
  const int rank = std::max(a.rank(), b.rank());
  const Layout both = product_whole(pad_to_rank(a, rank), pad_to_rank(b, rank));
  if (both[1].rank() == rank) return {both[0], both[1]};
  return {both[0], Layout::of_modes({both[1]})};
}

IntTuple make_full_slice(int rank) {
  return rank == 1 ? IntTuple(IntTuple::kAll) : IntTuple(std::vector<IntTuple>(rank, IntTuple::kAll));
}

/// Pads a coordinate with `_` to the rank of the mode that it slices.
IntTuple padded(const IntTuple& coordinate, int rank) {
  if (!coordinate.is_tuple() || coordinate.rank() >= rank) return coordinate;
  std::vector<IntTuple> items = coordinate.items();
  items.resize(rank, IntTuple::kAll);
  return IntTuple(std::move(items));
}

}  // namespace

Layout divide(const Layout& a, const Tiler& tiler, Grouping grouping) {
  return regroup(apply_by_mode(a, tiler, true, divide_whole), tiler, grouping);
}

Layout product(const Layout& a, const Tiler& tiler, Grouping grouping) {
  return regroup(apply_by_mode(a, tiler, true, product_whole), tiler, grouping);
}

Layout blocked_product(const Layout& a, const Layout& b) {
  const auto [block, copies] = product_by_rank(a, b);
  return zip(block, copies);
}

Layout raked_product(const Layout& a, const Layout& b) {
  const auto [block, copies] = product_by_rank(a, b);
  return zip(copies, block);
}

Layout tile_to_shape(const Layout& block, const IntTuple& shape, const IntTuple& order) {
  if (block.rank() > shape.rank()) {
    fail("the block {} has more modes than the shape {}", to_string(block), to_string(shape));
  }
  const Layout full = pad_to_rank(block, shape.rank());
  std::vector<std::int64_t> counts = Layout::column_major(shape).shape().mode_sizes();
  for (int i = 0; i < shape.rank(); ++i) {
    const std::int64_t size = full[i].size();
    if (counts[i] % size != 0) {
      fail("in mode {}, blocks of {} cannot fill {}: the block that starts at coordinate {} would overhang",
           i, size, counts[i], counts[i] / size * size);
    }
    counts[i] /= size;
  }
  return blocked_product(full, Layout::ordered(IntTuple::flat(counts), order));
}

ComposedLayout local_tile(const ComposedLayout& a, const Tiler& tiler, const IntTuple& coordinate) {
  const Layout tiles = divide(a.inner(), tiler, Grouping::zipped);
  return slice(a.with_inner(tiles), {make_full_slice(tiles[0].rank()), padded(coordinate, tiles[1].rank())});
}

ComposedLayout local_partition(const ComposedLayout& a, const Layout& threads, std::int64_t thread) {
  const auto positions = indices_at(threads, thread, 1);
  if (!positions || positions->empty())
    fail("the thread layout {} has no thread {}", to_string(threads), thread);
  const IntTuple tile =
      threads.shape().is_tuple() ? IntTuple::flat(threads.shape().mode_sizes()) : threads.shape();
  const Layout tiles = divide(a.inner(), Tiler::of(tile), Grouping::zipped);
  return slice(a.with_inner(tiles), {positions->front(), make_full_slice(tiles[1].rank())});
}

}  // namespace lanescope
