#pragma once

#include "core/banks/tile.hpp"
#include "core/expr/value.hpp"

namespace lanescope {

/// A layout as a tile in memory, with a sentence in `notes` for each adjustment:
/// - a printed address that is not a multiple of 128 bytes becomes an offset;
/// - a tile shaped for an MMA, ((m, k), M, K, …), becomes rows by columns, ((m, M), (k, K), …).
Tile make_tile(const LayoutValue& value, ElementType type, std::vector<std::string>& notes);

}  // namespace lanescope
