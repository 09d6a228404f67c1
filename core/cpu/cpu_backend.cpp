#include "core/cpu/cpu_backend.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/parallel.hpp"
#include "core/base/simd.hpp"
#include "core/base/text.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/implementation.hpp"
#include "core/cpu/memory.hpp"

namespace lanescope {
namespace cpu {

Buffer CpuBackend::upload(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  // No call writes to a buffer that it was given.
  return {std::shared_ptr<void>(owner, const_cast<std::byte*>(bytes.data())), bytes.size()};
}

void CpuBackend::download(const Buffer& from, std::size_t offset, std::span<std::byte> to) {
  validate_download(from, offset, to.size());
  std::copy_n(static_cast<const std::byte*>(from.memory.get()) + offset, to.size(), to.begin());
}

std::uint32_t CpuBackend::xor_words(const Buffer& words) {
  std::atomic<std::uint32_t> total = 0;
  parallel_for(static_cast<std::int64_t>(words.bytes / 4), kChunk, [&](std::int64_t begin, std::int64_t end) {
    vectorized([&] {
      const Unaligned<std::uint32_t> in(words);
      std::uint32_t bits = 0;
      for (std::int64_t i = begin; i < end; ++i) bits ^= in[i];
      total ^= bits;
    });
  });
  return total;
}

}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend() {
  auto backend = std::make_unique<cpu::CpuBackend>();
  backend->info.name = "cpu";
  backend->info.device =
      fmt::format("{}, {}", format_count(thread_count(), "thread"), cpu::instruction_set_name());
  return backend;
}

}  // namespace lanescope
