#include "core/layout/tiled_atoms.hpp"

#include "core/base/checked.hpp"
#include "core/base/containers.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/inverse.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/tiling.hpp"

namespace lanescope {
namespace {

Layout pair(const Layout& first, const Layout& second) { return Layout::of_modes({first, second}); }

void check_thread(std::int64_t thread, std::int64_t thread_count) {
  if (thread < 0 || thread >= thread_count)
    fail("there is no thread {}: the threads are 0 to {}", thread, thread_count - 1);
}

/// The 1-D index, in one mode of a thread layout, of the coordinate that has this thread.
std::int64_t find_flat_coordinate(const Layout& mode, std::int64_t thread) {
  std::int64_t index = 0;
  for (const IndexedMode& leaf : by_stride(mode))
    index += leaf.stride == 0 ? 0 : thread / leaf.stride % leaf.extent * leaf.index_step;
  return index;
}

}  // namespace

std::int64_t TiledMma::tile_size(int mnk) const {
  const std::int64_t min_size = checked_mul(atom.shape_mnk.at(mnk), threads_vmnk[mnk + 1].size());
  if (mnk >= static_cast<int>(permutation.modes.size())) return min_size;
  const std::optional<Layout>& order = permutation.modes[mnk].layout;
  if (!order) return min_size;
  if (order->size() % min_size != 0) {
    fail("the tile's {} of {} is not a multiple of the {} that the atoms cover", "MNK"[mnk], order->size(),
         min_size);
  }
  return order->size();
}

ThreadValue TiledMma::operand(Operand which) const {
  const std::array axes{which == Operand::b ? 1 : 0, which == Operand::c ? 1 : 2};
  const std::vector tile{tile_size(axes[0]), tile_size(axes[1])};
  const Layout indices = Layout::column_major(IntTuple::flat(tile));

  // Each axis splits into (inside an atom, across the threads, across a thread's repeats).
  std::vector<Layout> inside;
  std::vector<Layout> repeats;
  std::vector<Layout> threads = threads_vmnk.modes();
  for (Layout& mode : threads) mode = Layout(mode.size(), 0);
  for (int i = 0; i < 2; ++i) {
    const int axis = axes.at(i);
    const Tiler order = axis < static_cast<int>(permutation.modes.size()) ? permutation.modes[axis] : Tiler();
    const Layout atoms = divide(divide(indices[i], order), Tiler::of(atom.shape_mnk.at(axis)));
    const Layout shares = divide(atoms[1], Tiler::of(threads[axis + 1].size()));
    inside.push_back(atoms[0]);
    threads[axis + 1] = shares[0];
    repeats.push_back(shares[1]);
  }
  const Layout fragment =
      composition(Layout::of_modes(inside), atom.operands.at(static_cast<std::size_t>(which)));
  threads[0] = fragment[0];

  const Layout thread_to_vmnk =
      right_inverse(pair(threads_vmnk, complement(threads_vmnk, threads_vmnk.cosize())));
  const Layout by_thread = composition(pair(Layout::of_modes(threads), Layout()), thread_to_vmnk);
  const Layout present = composition(by_thread, Layout::column_major(threads_vmnk.size()));
  // A lone quad pair has threads 0-3 and 16-19, which are numbered densely here as in its atom.
  const bool dense = threads_vmnk.cosize() == threads_vmnk.size();
  const Layout repeated = Layout::of_modes(repeats);
  return {pair(coalesce(dense ? present : Layout::of_modes(threads)),
               repeated.size() == 1 ? fragment[1] : pair(fragment[1], repeated)),
          tile};
}

ComposedLayout TiledMma::partition(Operand which, const ComposedLayout& tensor, std::int64_t thread) const {
  if (tensor.rank() < 2) fail("an MMA partitions a tensor of at least two modes, not {}", to_string(tensor));
  check_thread(thread, threads_vmnk.cosize());
  const std::array axes{which == Operand::b ? 1 : 0, which == Operand::c ? 1 : 2};
  std::vector<Layout> modes = tensor.inner().modes();
  std::vector<Layout> inside;
  std::int64_t offset = 0;
  for (int i = 0; i < 2; ++i) {
    const int axis = axes.at(i);
    const Tiler order = axis < std::ssize(permutation.modes) && permutation.modes[axis].layout
                            ? permutation.modes[axis]
                            : Tiler::of(tile_size(axis));
    const Layout atoms = divide(divide(modes[i], order), Tiler::of(atom.shape_mnk.at(axis)));
    const Layout by_thread = divide(atoms[1], Tiler::of(threads_vmnk[axis + 1].size()));
    inside.push_back(atoms[0]);
    offset += by_thread[0](find_flat_coordinate(threads_vmnk[axis + 1], thread));
    modes[i] = by_thread[1];
  }
  const Layout fragment =
      composition(Layout::of_modes(inside), atom.operands.at(static_cast<std::size_t>(which)));
  modes.insert(modes.begin(), fragment[1]);
  return tensor.with_inner(Layout::of_modes(modes),
                           offset + fragment[0](find_flat_coordinate(threads_vmnk[0], thread)));
}

TiledMma make_tiled_mma(MmaAtom atom, const Layout& atom_layout, Tiler permutation) {
  if (atom_layout.rank() > 3)
    fail("the atom layout {} has more modes than M, N and K", to_string(atom_layout));
  if (permutation.layout || permutation.modes.size() > 3) {
    fail("the permutation {} must have one entry for each of M, N and K", to_string(permutation));
  }
  const Layout threads = product(atom.thread_ids, pad_to_rank(atom_layout, 3), Grouping::tiled);
  return {std::move(atom), threads, std::move(permutation)};
}

std::vector<std::int64_t> TiledCopy::tile() const {
  std::vector<std::int64_t> sizes;
  for (const Tiler& mode : tiler.by_mode() ? tiler.modes : std::vector{tiler}) {
    if (!mode.layout)
      fail("each mode of a copy's tiler must be an integer or a layout: {}", to_string(tiler));
    sizes.push_back(mode.layout->cosize());
  }
  return sizes;
}

Layout TiledCopy::map_into_tiler(const Layout& atom_side) const {
  const std::vector<std::int64_t> have = layout_tv.shape().mode_sizes();
  const std::vector<std::int64_t> need = atom.reference.shape().mode_sizes();
  if (have.size() != 2 || need.size() != 2)
    fail("a thread-value layout has two modes: {}", to_string(layout_tv));
  if (have[0] % need[0] != 0 || have[1] % need[1] != 0) {
    fail(
        "the atom moves {} values for each of {} threads, which does not divide the copy's {} values for "
        "each of {}",
        need[1], need[0], have[1], have[0]);
  }
  const Layout atoms = divide(layout_tv, Tiler::of(IntTuple::flat(need)), Grouping::zipped);
  const Layout one = composition(atoms[0], composition(right_inverse(atom.reference), atom_side));
  return coalesce(zip(one, atoms[1]), {1, {1, 1}});
}

ComposedLayout TiledCopy::partition(bool is_source, const ComposedLayout& tensor, std::int64_t thread) const {
  const Layout tiles = divide(tensor.inner(), tiler, Grouping::zipped);
  const Layout by_thread = composition(tiles[0], map_into_tiler(is_source ? atom.source : atom.destination));
  check_thread(thread, by_thread[0].size());
  std::vector<Layout> modes{by_thread[1]};
  append_range(modes, tiler.by_mode() ? tiles[1].modes() : std::vector{tiles[1]});
  return tensor.with_inner(Layout::of_modes(modes), by_thread[0](thread));
}

ThreadValue TiledCopy::side(const Layout& atom_side) const {
  const Layout in_tile = map_into_tiler(atom_side);
  const std::vector<std::int64_t> sizes = tile();
  const Layout whole = Layout::column_major(tiler.by_mode() ? IntTuple::flat(sizes) : IntTuple(sizes[0]));
  return {composition(composition(whole, tiler), in_tile), sizes};
}

TiledCopy make_tiled_copy(CopyAtom atom, const Layout& threads, const Layout& values) {
  const Layout numbers = raked_product(threads, values);
  const Layout positions = right_inverse(numbers);
  if (positions.size() != numbers.size()) {
    fail("the thread layout {} and value layout {} must each number their elements 0, 1, 2, … exactly once",
         to_string(threads), to_string(values));
  }
  return {std::move(atom), composition(positions, Layout::column_major({threads.size(), values.size()})),
          Tiler::of(IntTuple::flat(numbers.shape().mode_sizes()))};
}

TiledCopy make_tiled_copy(CopyAtom atom, const ThreadValue& registers) {
  const std::optional<ComposedLayout>& layout = registers.layout();
  if (!layout || !layout->is_plain()) fail("a tiled copy needs a plain thread-value layout");
  return {std::move(atom), layout->inner(), Tiler::of(IntTuple::flat(registers.tile()))};
}

}  // namespace lanescope
