#pragma once

#include "core/layout/atoms.hpp"
#include "core/layout/thread_value.hpp"
#include "core/layout/tiler.hpp"

namespace lanescope {

enum class Operand : std::uint8_t { a, b, c };

/// An MMA atom repeated over threads and values, as CuTe's TiledMMA.
struct TiledMma {
  MmaAtom atom;
  /// Maps (atom's thread, M, N, K) to a thread index.
  Layout threads_vmnk;
  /// For M, N and K: the layout that permutes and sizes the tile, or `_`.
  Tiler permutation;

  std::int64_t tile_size(int mnk) const;
  ThreadValue operand(Operand which) const;
  /// CuTe's `get_slice(thread).partition_A(tensor)` and so on: (values, rest of mode 0, rest of mode 1, …).
  ComposedLayout partition(Operand which, const ComposedLayout& tensor, std::int64_t thread) const;
};

TiledMma make_tiled_mma(MmaAtom atom, const Layout& atom_layout = {}, Tiler permutation = {});

/// A copy atom repeated over threads and values, as CuTe's TiledCopy.
struct TiledCopy {
  CopyAtom atom;
  /// Maps (thread, value) to a column-major index in the tile, in the order of the atom's reference.
  Layout layout_tv;
  Tiler tiler;

  std::vector<std::int64_t> tile() const;
  /// The elements that each thread names on one side of the copy.
  ThreadValue source() const { return side(atom.source); }
  ThreadValue destination() const { return side(atom.destination); }
  /// CuTe's `get_slice(thread).partition_S(tensor)` or `partition_D`: (values, rest of each mode).
  ComposedLayout partition(bool is_source, const ComposedLayout& tensor, std::int64_t thread) const;

 private:
  /// From (thread, value) to an index into the tiler.
  Layout map_into_tiler(const Layout& atom_side) const;
  ThreadValue side(const Layout& atom_side) const;
};

/// @param threads,values map a coordinate of the tile to a thread, and to one of a thread's values
TiledCopy make_tiled_copy(CopyAtom atom, const Layout& threads, const Layout& values);
/// The copy whose registers match an operand of a tiled MMA.
TiledCopy make_tiled_copy(CopyAtom atom, const ThreadValue& registers);

}  // namespace lanescope
