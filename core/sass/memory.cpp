#include "core/sass/memory.hpp"

#include <cstring>

namespace lanescope::sass {
namespace {

constexpr std::uint16_t kKnownByte = 0x100;

Space resolve_space(Space space, std::uint64_t address) {
  if (space != Space::generic) return space;
  return address >> 32 == kSharedWindow  ? Space::shared
         : address >> 32 == kLocalWindow ? Space::local
                                         : Space::global;
}

/// Where a byte is in its `Contents`. It is past any limit if the address is out of range.
std::uint32_t get_byte_index(Space space, std::uint64_t address) {
  return static_cast<std::uint32_t>(space == Space::shared ? address & kSharedAddressMask
                                                           : kStackBytes - 1 - address);
}

}  // namespace

std::optional<std::uint32_t> Memory::load(Space space, std::uint64_t address, int size, int thread) const {
  space = resolve_space(space, address);
  std::uint32_t value = 0;
  if (space == Space::global) {
    for (const SuppliedBuffer& buffer : launch_.buffers) {
      const std::uint64_t offset = address - buffer.address;
      if (offset >= buffer.contents.data.size() || offset + size > buffer.contents.data.size()) continue;
      std::memcpy(&value, buffer.contents.data.data() + offset, size);
      return value;
    }
    return {};
  }
  if (space == Space::shared && is_shared_unordered) return {};
  const Contents& contents = space == Space::shared ? shared_ : stacks_[thread];
  for (int byte = size; byte-- > 0;) {
    const std::uint32_t index = get_byte_index(space, address + byte);
    if (index >= contents.size() || contents[index] < kKnownByte) return {};
    value = value << 8 | (contents[index] & 0xff);
  }
  return value;
}

void Memory::store(Space space, std::uint64_t address, int size, int thread,
                   std::optional<std::uint32_t> value) {
  space = resolve_space(space, address);
  if (space == Space::global) return;
  Contents& contents = space == Space::shared ? shared_ : stacks_[thread];
  has_local_values_ |= space == Space::local;
  for (int byte = 0; byte < size; ++byte) {
    const std::uint32_t index = get_byte_index(space, address + byte);
    if (index >= (space == Space::shared ? launch_.get_shared_end() : kStackBytes)) continue;
    if (index >= contents.size() && value) contents.resize(std::bit_ceil(index + 1));
    if (index < contents.size()) contents[index] = value ? kKnownByte | (*value >> 8 * byte & 0xff) : 0;
  }
}

void Memory::reset() {
  shared_.clear();
  if (!std::exchange(has_local_values_, false)) return;
  for (Contents& stack : stacks_) stack.clear();
}

}  // namespace lanescope::sass
