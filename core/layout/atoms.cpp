#include "core/layout/atoms.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include "core/base/containers.hpp"
#include "core/base/text.hpp"
#include "core/layout/mma_atoms.hpp"
#include "core/layout/recast.hpp"

namespace lanescope {
namespace {

/// The values of a lane, with one more mode for the matrices when there are several.
Layout per_matrix(const Layout& threads, std::vector<Mode> values, std::int64_t matrices) {
  if (matrices > 1) values.push_back({matrices, 1024});
  return Layout::of_modes({threads, Layout::of_leaves(values)});
}

/// ldmatrix and stmatrix, in bits. A matrix is eight rows of 128 bits, and one lane addresses each row.
const std::map<std::string, CopyAtom, std::less<>>& matrix_copies() {
  static const auto kAtoms = [] {
    std::map<std::string, CopyAtom, std::less<>> atoms;
    const auto load = [&](const std::string& name, const Layout& rows, const Layout& registers) {
      atoms[name] = {name, rows, registers, registers};
    };
    const auto store = [&](const std::string& name, const Layout& rows, const Layout& registers) {
      atoms[name] = {name, registers, rows, registers};
    };
    for (const std::int64_t count : {1, 2, 4}) {
      const Layout rows =
          count == 4 ? Layout({32, 128}, {128, 1}) : Layout({{8 * count, 4 / count}, 128}, {{128, 0}, 1});
      const Layout normal = per_matrix({32, 32}, {{32, 1}}, count);
      const Layout halves = per_matrix({{4, 8}, {256, 16}}, {{16, 1}, {2, 128}}, count);
      const Layout bytes = per_matrix({{4, 8}, {256, 8}}, {{8, 1}, {2, 128}, {2, 64}}, count);
      load(fmt::format("SM75_U32x{}_LDSM_N", count), rows, normal);
      load(fmt::format("SM75_U16x{}_LDSM_T", 2 * count), rows, halves);
      store(fmt::format("SM90_U32x{}_STSM_N", count), rows, normal);
      store(fmt::format("SM90_U16x{}_STSM_T", 2 * count), rows, halves);
      store(fmt::format("SM100_U8x{}_STSM_T", 4 * count), rows, bytes);
      for (const int bits : {4, 6})
        load(fmt::format("SM100_SU{}_DU8x16_x{}_LDSM_N", bits, count), rows, normal);
      if (count == 1) continue;
      load(fmt::format("SM100_U8x{}_LDSM_T", 4 * count),
           Layout({{2, 2, 4, 2}, 128}, {{128, 1024, 256, count == 4 ? 2048 : 0}, 1}), bytes);
    }
    return atoms;
  }();
  return kAtoms;
}

/// Copies in which one thread moves one value of the type that the atom is given.
constexpr std::string_view kVectorCopies[] = {"UniversalCopy", "SM80_CP_ASYNC_CACHEALWAYS",
                                              "SM80_CP_ASYNC_CACHEGLOBAL", "SM80_CP_ASYNC_CACHEALWAYS_ZFILL",
                                              "SM80_CP_ASYNC_CACHEGLOBAL_ZFILL"};

struct SharedKind {
  std::string_view name;
  int row_bytes;
  int rows;
  int swizzle_bits;
  int swizzle_base;
};

constexpr SharedKind kSharedKinds[] = {{"INTER", 16, 8, 0, 4},
                                       {"SW32", 32, 8, 1, 4},
                                       {"SW64", 64, 8, 2, 4},
                                       {"SW128", 128, 8, 3, 4},
                                       {"SW128_32B", 128, 4, 2, 5}};

/// Calls `visit(name, kind, k_major)` for each shared-memory atom.
template <class Visit>
void for_each_shared_atom(Visit visit) {
  for (const SharedKind& kind : kSharedKinds) {
    if (kind.rows == 8) visit(fmt::format("Layout_K_{}_Atom", kind.name), kind, true);
    visit(fmt::format("Layout_MN_{}_Atom", kind.name), kind, false);
  }
}

}  // namespace

MmaAtom make_fma_atom(const std::vector<int>& type_bits) {
  const Layout one({1, 1}, {0, 0});
  const int a_bits = type_bits[std::min(type_bits.size() - 1, 1UZ)];
  return {"UniversalFMA",
          {1, 1, 1},
          Layout(1, 0),
          {one, one, one},
          {a_bits, type_bits.size() > 2 ? type_bits[2] : a_bits, type_bits[0]}};
}

CopyAtom CopyAtom::on_elements(int bits) const {
  // An auto-vectorizing copy names one element of any type.
  if (source.size() == 1 && element_bits == 1) return {name, source, destination, reference, bits};
  if (bits % element_bits != 0 || source[1].size() * element_bits % bits != 0) {
    fail("{} moves {} bits for each thread, which is no whole number of {}-bit elements", name,
         source[1].size() * element_bits, bits);
  }
  const auto widen = [&](const Layout& layout) { return upcast(layout, bits / element_bits).inner(); };
  return {name, widen(source), widen(destination), widen(reference), bits};
}

std::optional<CopyAtom> find_copy_atom(std::string_view name, const AtomArguments& arguments) {
  if (std::find(std::begin(kVectorCopies), std::end(kVectorCopies), name) != std::end(kVectorCopies)) {
    if (arguments.type_bits.empty()) fail("{} needs the type that it moves, as in {}<uint128_t>", name, name);
    const Layout one({1, arguments.type_bits.front()}, {0, 1});
    return CopyAtom{std::string(name), one, one, one};
  }
  if (name == "DefaultCopy" || name == "AutoVectorizingCopy" ||
      (name == "AutoVectorizingCopyWithAssumedAlignment" && !arguments.integers.empty())) {
    const Layout one({1, 1}, {0, 0});
    return CopyAtom{std::string(name), one, one, one};
  }
  if (!name.starts_with("SM")) return {};
  const auto found = matrix_copies().find(name);
  if (found == matrix_copies().end()) return {};
  return found->second;
}

std::optional<SharedAtom> find_shared_atom(std::string_view name, int element_bits) {
  std::optional<SharedAtom> atom;
  for_each_shared_atom([&](const std::string& candidate, const SharedKind& kind, bool k_major) {
    if (candidate != name) return;
    const std::int64_t width = kind.row_bytes * 8 / element_bits;
    atom = {Swizzle(kind.swizzle_bits, kind.swizzle_base, 7 - kind.swizzle_base),
            k_major ? Layout({kind.rows, width}, {width, 1}) : Layout({width, kind.rows}, {1, width})};
  });
  return atom;
}

const std::vector<AtomEntry>& atom_catalogue() {
  static const auto kEntries = [] {
    std::vector<AtomEntry> entries;
    for (const char* space : {"GMMA", "UMMA"}) {
      for_each_shared_atom([&](const std::string& name, const SharedKind& kind, bool /*k_major*/) {
        if (kind.rows == 8 || *space == 'U')
          entries.push_back({fmt::format("{}::{}<half_t>", space, name), "shared memory"});
      });
    }
    for (const auto& [name, atom] : matrix_copies()) {
      entries.push_back({name, atom.reference == atom.destination ? "ldmatrix" : "stmatrix"});
    }
    for (const std::string_view name : kVectorCopies) {
      entries.push_back({fmt::format("{}<uint128_t>", name), name.starts_with("SM80") ? "cp.async" : "copy"});
    }
    const std::vector<AtomEntry> mma = mma_catalogue();
    append_range(entries, mma);
    return entries;
  }();
  return kEntries;
}

std::vector<AtomEntry> search_atoms(std::string_view query) {
  std::vector<AtomEntry> found = atom_catalogue();
  std::istringstream words(to_lower(query));
  for (std::string word; words >> word;) {
    std::erase_if(found, [&](const AtomEntry& entry) {
      return !to_lower(entry.text + " " + entry.kind).contains(word);
    });
  }
  return found;
}

}  // namespace lanescope
