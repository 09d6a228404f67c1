#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <span>
#include <string>

#include "core/compute/requests.hpp"

namespace lanescope::gpu {

/// Turns a CUDA failure into an Error. `doing` completes "the GPU failed while …".
void check(cudaError_t status, const char* doing);

/// Throws an Error. The CUDA files use this so that nvcc need not compile fmt.
[[noreturn]] void fail_with(const char* message);

/// Fails unless the buffer is aligned for 16-byte loads.
void require_aligned(const Buffer& buffer);

template <class T>
T* pointer(const Buffer& buffer) {
  require_aligned(buffer);
  return static_cast<T*>(buffer.memory.get());
}

/// Whether this build holds code that the current GPU can run.
cudaError_t find_kernels();

/// The first GPU and a pool of its memory, which copies share.
struct Gpu {
  /// Fails with the reason when there is no usable GPU.
  static Gpu open();

  std::string name;
  int multiprocessors = 0;
  std::shared_ptr<CUmemPoolHandle_st> pool;
};

/// One stream of work on a GPU. Its buffers keep it alive.
class Device : public std::enable_shared_from_this<Device> {
 public:
  explicit Device(Gpu gpu);

  const Gpu& gpu() const { return gpu_; }
  int multiprocessors() const { return gpu_.multiprocessors; }
  cudaStream_t stream() const { return stream_.get(); }

  Buffer allocate(std::size_t bytes);
  Buffer zeroed(std::size_t bytes);
  /// Returns when `from` can be freed. The copy is done before any later work on the stream.
  void write(std::span<const std::byte> from, void* to);
  /// Waits for the work on the stream, and then copies.
  void read(const void* from, std::span<std::byte> to);
  void wait() const;

 private:
  /// Pinned memory that copies pass through, and the event at which the GPU last finished with it.
  struct Stage {
    static constexpr std::size_t kBytes = 4 << 20;
    std::shared_ptr<void> memory;
    std::shared_ptr<CUevent_st> free;
  };

  Stage& next_stage();

  Gpu gpu_;
  std::shared_ptr<CUstream_st> stream_;
  /// The host fills one while the GPU drains the other.
  std::array<Stage, 2> stages_;
  std::size_t turn_ = 0;
};

}  // namespace lanescope::gpu
