#pragma once

#include "core/banks/access.hpp"

namespace lanescope {

/// The addresses of every warp instruction of an access in one layout.
struct Trace {
  Instruction instruction;
  /// Why the access is impossible, such as a split or misaligned vector. If not empty, there are no
  /// addresses.
  std::string reason;
  /// The issue that `reason` is about.
  std::size_t failed_instruction = 0;
  std::vector<WarpAddresses> warps;
};

Trace build_address_trace(const Tile& tile, const Access& access);

}  // namespace lanescope
