#pragma once

#include "core/sass/trace.hpp"

namespace lanescope::sass {

/// A range of shared memory that some sites use and no others do. A cubin does not name its shared variables.
struct SharedArray {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::vector<std::uint32_t> sites;
  /// Of the widest access, which a remapping must move as a whole.
  std::uint32_t vector_bytes = kBankBytes;
};

/// Maps the byte offsets of an array. It is a padding if `padding_bytes` is not 0, and otherwise a swizzle.
struct Remapping {
  std::uint32_t row_bytes = 0;
  std::uint32_t padding_bytes = 0;
  /// B, M and S of CuTe's Swizzle.
  int bits = 0;
  int base = 0;
  int shift = 0;

  std::uint32_t apply(std::uint32_t offset) const {
    return padding_bytes != 0 ? offset + offset / row_bytes * padding_bytes
                              : offset ^ (offset >> shift & ((1U << bits) - 1) << base);
  }
  /// The size that an array of `bytes` needs under it.
  std::uint32_t get_size(std::uint32_t bytes) const;
};

struct PatternUse {
  const Pattern* pattern;
  /// Over the whole launch.
  std::int64_t count;
};

struct Fix {
  SharedArray array;
  Remapping remapping;
  std::int64_t saved_wavefronts = 0;
};

/// For each array with conflicts, the padding and the swizzle that save the most wavefronts over all its
/// accesses and keep their vectors whole. Best first.
std::vector<Fix> find_fixes(const Program& program, const Listing& listing,
                            std::span<const PatternUse> patterns);

}  // namespace lanescope::sass
