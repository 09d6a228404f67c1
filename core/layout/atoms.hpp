#pragma once

#include <array>
#include <optional>

#include "core/layout/composed_layout.hpp"

// CuTe's atoms, by CuTe's names, generated from their regularities.

namespace lanescope {

/// An MMA instruction. Each operand maps (thread, value) to a column-major index in A (M,K), B (N,K), C
/// (M,N).
struct MmaAtom {
  std::string name;
  std::array<std::int64_t, 3> shape_mnk{};
  /// The thread index of each of the atom's threads.
  Layout thread_ids;
  std::array<Layout, 3> operands;
  /// The width of A's and B's elements, then C's; 0 if unknown.
  std::array<int, 3> element_bits{};
  /// For tcgen05 atoms of the CuTe DSL: whether A and B are MN-major in shared memory.
  std::array<bool, 2> is_mn_major{};
};

/// A copy instruction. The layouts map (thread, value) to an index, in units of `element_bits`.
struct CopyAtom {
  std::string name;
  Layout source;
  Layout destination;
  Layout reference;
  int element_bits = 1;

  /// The same atom on wider elements.
  CopyAtom on_elements(int bits) const;
};

/// A shared-memory atom of wgmma or tcgen05: a layout in elements under a swizzle of bytes.
struct SharedAtom {
  Swizzle byte_swizzle;
  Layout layout;
};

/// The template arguments of an atom: the widths of its types, and its integers.
struct AtomArguments {
  std::vector<int> type_bits;
  std::vector<std::int64_t> integers;
};

std::optional<MmaAtom> find_mma_atom(std::string_view name, const AtomArguments& arguments = {});
/// UniversalFMA: one thread, and one element of each operand. @param type_bits of D, and optionally A, B and
/// C
MmaAtom make_fma_atom(const std::vector<int>& type_bits);
std::optional<CopyAtom> find_copy_atom(std::string_view name, const AtomArguments& arguments = {});
std::optional<SharedAtom> find_shared_atom(std::string_view name, int element_bits);

struct AtomEntry {
  /// Text that evaluates to the atom, with example arguments where it takes some.
  std::string text;
  std::string kind;
};

const std::vector<AtomEntry>& atom_catalogue();
/// The entries whose text or kind holds every word of the query, in any letter case.
std::vector<AtomEntry> search_atoms(std::string_view query);

}  // namespace lanescope
