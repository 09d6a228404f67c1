#pragma once

#include "core/sass/program.hpp"

namespace lanescope::sass {

/// The values that one block can load: what it has stored in shared and local memory, and supplied buffers.
class Memory {
 public:
  explicit Memory(const Launch& launch) : launch_(launch), stacks_(launch.get_thread_count()) {}

  /// Empty unless all `size` bytes are known. @pre size <= 4
  std::optional<std::uint32_t> load(Space space, std::uint64_t address, int size, int thread) const;
  void store(Space space, std::uint64_t address, int size, int thread, std::optional<std::uint32_t> value);
  void invalidate_shared() { shared_.clear(); }
  void invalidate_local(int thread) { stacks_[thread].clear(); }
  /// For the next block.
  void reset();

  /// Set once the order of the block's warps is not known, after which no shared value is.
  bool is_shared_unordered = false;

 private:
  /// Bytes, with bit 8 set in those that are known. It grows as it is written.
  using Contents = std::vector<std::uint16_t>;

  const Launch& launch_;
  Contents shared_;
  /// For each thread, from the top of its stack down.
  std::vector<Contents> stacks_;
  bool has_local_values_ = false;
};

}  // namespace lanescope::sass
