#pragma once

#include "core/sass/cubin.hpp"

namespace lanescope::sass {

/// What the user or a file says of a launch. The cubin may say the rest.
struct LaunchRequest {
  std::optional<Dimensions> grid;
  std::optional<Dimensions> block;
  std::optional<Dimensions> cluster;
  std::optional<std::int64_t> shared_bytes;
  /// The arguments as a capture recorded them.
  std::string argument_bytes;
  /// `ptr`, `ptr:FILE`, `i32:N` and the like, in the kernel's order. `_` leaves one as it is.
  std::vector<std::string> arguments;
};

/// Global memory whose contents the user gave.
struct SuppliedBuffer {
  std::uint64_t address = 0;
  Bytes contents;
  std::size_t argument_index = 0;
};

// A generic address is a shared or a local one by its high word. No pointer has these.
constexpr std::uint32_t kSharedWindow = 0x10000;
constexpr std::uint32_t kLocalWindow = 0x10001;
/// The bits of a shared address above these hold the block's rank in its cluster.
constexpr std::uint32_t kSharedAddressMask = 0xffffff;
/// The stack grows down from here. A thread's deeper frames are not modelled.
constexpr std::uint32_t kStackBytes = 1 << 16;

struct Launch {
  Dimensions grid{};
  Dimensions block{};
  Dimensions cluster{};
  std::uint32_t dynamic_shared_bytes = 0;
  KernelInfo kernel;
  /// The bytes that are known of each constant bank, by its number.
  std::map<int, std::vector<std::optional<std::uint8_t>>> constant_banks;
  std::vector<SuppliedBuffer> buffers;

  std::int64_t get_block_count() const { return grid[0] * grid[1] * grid[2]; }
  int get_thread_count() const { return static_cast<int>(block[0] * block[1] * block[2]); }
  std::uint32_t get_shared_end() const { return kernel.static_shared_end + dynamic_shared_bytes; }
  /// Empty unless all `size` bytes are known. @pre size <= 4
  std::optional<std::uint32_t> read_constant(int bank, std::uint32_t offset, int size) const;
  /// Why `read_constant` gives nothing, such as "argument 3 was not given".
  std::string explain_unknown_constant(int bank, std::uint32_t offset) const;
};

/// Fails on a shape that CUDA refuses, and on arguments that do not fit the kernel's parameters.
Launch make_launch(const LaunchRequest& request, KernelInfo kernel, int architecture);

/// Reads "32,8", "32x8x1" or "(32, 8)". @param what names it in errors
Dimensions parse_dimensions(std::string_view text, std::string_view what);
/// The file of `ptr:FILE`; empty for any other argument.
std::string_view get_buffer_path(std::string_view argument);

}  // namespace lanescope::sass
