#pragma once

#include "core/banks/access.hpp"
#include "core/expr/program.hpp"

namespace lanescope {

/// Reads `I` or `I=TV`. TV is `row`, `column`, a thread-value layout, a tiled copy, an operand of an MMA, a
/// Triton register layout, or an expression of `threadIdx`. Errors have a span in `text`.
/// @param program has the names that TV may use
/// @param base_offset what `tile` adds to the offsets that an expression of `threadIdx` gives
Access read_access(const Tile& tile, std::string_view text, const Program& program = {},
                   std::int64_t base_offset = 0);

/// The access of a load or store in a Triton module, by the widest instruction that both its layouts allow.
Access make_module_access(const Tile& tile, const MemoryOperation& operation);

}  // namespace lanescope
