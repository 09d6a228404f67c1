#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/arch/target.hpp"

namespace lanescope {

constexpr int kMatrixRows = 8;

/// A shared-memory instruction.
struct Instruction {
  enum class Kind : std::uint8_t { load, store, async_copy, load_matrix, store_matrix };

  std::string_view name;
  Kind kind = Kind::load;
  /// What one address names: a lane's vector, or a matrix's row.
  int bytes = 4;
  int matrices = 0;
  bool transposed = false;

  bool reads() const { return kind == Kind::load || kind == Kind::load_matrix; }
  /// The lanes whose addresses count.
  int lanes() const { return matrices > 0 ? kMatrixRows * matrices : kWarpSize; }
};

std::span<const Instruction> instructions();

/// By its name here or in PTX, such as "ld.b128" or "ld.shared.v4.f32"; otherwise an error that lists them.
Instruction parse_instruction(std::string_view name);

/// The byte address that each lane gives.
using WarpAddresses = std::array<std::int64_t, kWarpSize>;
constexpr std::int64_t kInactiveLane = -1;

/// Reads up to 32 addresses, in decimal or hexadecimal. `-1` and lanes left out are inactive.
WarpAddresses parse_addresses(std::string_view text);

}  // namespace lanescope
