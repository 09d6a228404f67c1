#pragma once

#include <cstring>

#include "core/compute/requests.hpp"

namespace lanescope::cpu {

/// Reads an array of any alignment.
template <class T>
class Unaligned {
 public:
  explicit Unaligned(const Buffer& buffer) : bytes_(static_cast<const std::byte*>(buffer.memory.get())) {}

  T operator[](std::int64_t index) const {
    T value;
    std::memcpy(&value, bytes_ + index * sizeof(T), sizeof(T));
    return value;
  }

  /// Asks for the cache line of an element that is read soon. It may lie past the end.
  void prefetch(std::int64_t index) const {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(bytes_) + index * sizeof(T);
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  const std::byte* bytes_;
};

/// A new buffer, not initialised, and its elements.
template <class T>
struct Output {
  explicit Output(std::int64_t count)
      : values(new T[count]), buffer{std::shared_ptr<T[]>(values), count * sizeof(T)} {}

  T* values;
  Buffer buffer;
};

}  // namespace lanescope::cpu
