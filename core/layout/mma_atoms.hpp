#pragma once

#include "core/layout/atoms.hpp"

namespace lanescope {

/// The MMA part of `atom_catalogue`.
std::vector<AtomEntry> mma_catalogue();

}  // namespace lanescope
