#pragma once

#include "core/sass/cubin.hpp"

// The machine code of one kernel, as nvdisasm prints it.

namespace lanescope::sass {

struct SourceLine {
  /// An index into `Listing::files`; -1 without line information.
  int file = -1;
  int line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

/// Such as `@!P0 LDG.E.64 R2, desc[UR4][R2.64+0x8]`.
struct MachineInstruction {
  /// In bytes, from the start of the kernel.
  std::uint32_t offset = 0;
  /// "!P0"; empty if it has none.
  std::string guard;
  /// With its modifiers: "LDG.E.64".
  std::string opcode;
  std::vector<std::string> operands;
  /// The labels that an indirect branch may go to.
  std::vector<std::string> branch_targets;
  /// The user's line, even if the instruction comes from inlined library code.
  SourceLine source;
  /// Whether it comes from the wmma API, whose only control over addresses is a row stride.
  bool is_wmma = false;

  std::string format() const;
};

struct Listing {
  std::vector<std::string> files;
  std::vector<MachineInstruction> instructions;
  /// The index of the instruction at each label.
  std::map<std::string, std::size_t, std::less<>> labels;

  /// "line 18", among several files "tile.cuh:18", or without line information "offset 0x3d0".
  std::string format_location(std::size_t instruction_index) const;
};

/// Reads the section of this kernel from the output of `nvdisasm -c -gi`.
Listing parse_listing(std::string_view text, std::string_view kernel_name);

/// Runs nvdisasm, unless its output for this kernel is cached.
Listing disassemble(const Cubin& cubin, const Cubin::Kernel& kernel);

}  // namespace lanescope::sass
