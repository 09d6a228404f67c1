#include "gpu/device.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <cstring>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"

namespace lanescope::gpu {
namespace {

std::string format_version(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

void copy_plainly(const std::byte* from, std::size_t bytes, std::byte* to) { std::memcpy(to, from, bytes); }

/// Leaves the copy in memory and not in this core's cache, from which the GPU reads it more slowly.
/// @pre `to` is aligned to 16 bytes
void copy_past_caches(const std::byte* from, std::size_t bytes, std::byte* to) {
  std::size_t done = 0;
#ifdef __SSE2__
  for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  copy_plainly(from + done, bytes - done, to + done);
}

/// One core copies at a fraction of what the bus carries.
void on_all_cores(decltype(copy_plainly) copy, const void* from, std::size_t bytes, void* to) {
  parallel_for(static_cast<std::int64_t>(bytes), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    copy(static_cast<const std::byte*>(from) + begin, end - begin, static_cast<std::byte*>(to) + begin);
  });
}

cudaDeviceProp usable_gpu() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) fail("no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    fail("the NVIDIA driver supports CUDA {}, and this build needs {}", format_version(driver),
         format_version(CUDART_VERSION));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    fail("the NVIDIA driver finds no GPU");
  check(status, "starting");

  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0), "starting");
  const cudaError_t found = find_kernels();
  if (found == cudaErrorNoKernelImageForDevice || found == cudaErrorInvalidDeviceFunction ||
      found == cudaErrorUnsupportedPtxVersion) {
    fail(
        "this build has no code that the {0} (sm_{1}{2}) and its driver can run; build with CUDAARCHS={1}{2}",
        gpu.name, gpu.major, gpu.minor);
  }
  check(found, "loading its kernels");
  if (gpu.memoryPoolsSupported == 0) fail("the {} does not support stream-ordered memory pools", gpu.name);
  return gpu;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, so that it is not blamed on the next launch.
  if (status == cudaErrorMemoryAllocation) fail("the GPU ran out of memory while {}", doing);
  fail("the GPU failed while {}: {}", doing, cudaGetErrorString(status));
}

void fail_with(const char* message) { throw Error(message); }

void require_aligned(const Buffer& buffer) {
  if (reinterpret_cast<std::uintptr_t>(buffer.memory.get()) % 16 != 0)
    fail("a buffer on the GPU must be aligned to 16 bytes");
}

Gpu Gpu::open() {
  const cudaDeviceProp gpu = usable_gpu();
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "starting");
  Gpu opened{gpu.name, gpu.multiProcessorCount, {pool, cudaMemPoolDestroy}};
  // Freed memory is kept for the next call, as mapping it again takes longer than most kernels.
  std::uint64_t retained = gpu.totalGlobalMem / 4;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained), "starting");
  return opened;
}

Device::Device(Gpu gpu) : gpu_(std::move(gpu)) {
  cudaStream_t new_stream = nullptr;
  check(cudaStreamCreateWithFlags(&new_stream, cudaStreamNonBlocking), "starting");
  stream_.reset(new_stream, cudaStreamDestroy);
  for (Stage& stage : stages_) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, Stage::kBytes), "starting");
    stage.memory.reset(memory, cudaFreeHost);
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "starting");
    stage.free.reset(event, cudaEventDestroy);
  }
}

Buffer Device::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, gpu_.pool.get(), stream());
  if (status != cudaSuccess)
    check(status, ("allocating " + format_bytes(static_cast<double>(bytes))).c_str());
  const auto release = [device = shared_from_this()](void* freed) { cudaFreeAsync(freed, device->stream()); };
  return {std::shared_ptr<void>(memory, release), bytes};
}

Buffer Device::zeroed(std::size_t bytes) {
  Buffer buffer = allocate(bytes);
  if (bytes > 0) check(cudaMemsetAsync(buffer.memory.get(), 0, bytes, stream()), "clearing memory");
  return buffer;
}

Device::Stage& Device::next_stage() {
  Stage& stage = stages_[turn_++ % stages_.size()];
  check(cudaEventSynchronize(stage.free.get()), "copying");
  return stage;
}

void Device::write(std::span<const std::byte> from, void* to) {
  for (std::size_t done = 0; done < from.size(); done += Stage::kBytes) {
    const std::size_t bytes = min_value(from.size() - done, Stage::kBytes);
    const Stage& stage = next_stage();
    on_all_cores(copy_past_caches, &from[done], bytes, stage.memory.get());
    check(cudaMemcpyAsync(static_cast<std::byte*>(to) + done, stage.memory.get(), bytes,
                          cudaMemcpyHostToDevice, stream()),
          "uploading");
    check(cudaEventRecord(stage.free.get(), stream()), "uploading");
  }
}

void Device::read(const void* from, std::span<std::byte> to) {
  // The stream's order puts each copy after any upload from the same stage.
  const auto part = [&](std::size_t index) {
    const std::span<std::byte> rest = to.subspan(min_value(index * Stage::kBytes, to.size()));
    return rest.first(min_value(rest.size(), Stage::kBytes));
  };
  const auto staged = [&](std::size_t index) { return stages_[index % stages_.size()].memory.get(); };
  const auto start = [&](std::size_t index) {
    if (part(index).empty()) return;
    check(cudaMemcpyAsync(staged(index), static_cast<const std::byte*>(from) + index * Stage::kBytes,
                          part(index).size(), cudaMemcpyDeviceToHost, stream()),
          "copying a result");
  };
  start(0);
  wait();
  for (std::size_t index = 0; !part(index).empty(); ++index) {
    if (index > 0) wait();
    start(index + 1);
    on_all_cores(copy_plainly, staged(index), part(index).size(), part(index).data());
  }
}

void Device::wait() const { check(cudaStreamSynchronize(stream()), "running a kernel"); }

}  // namespace lanescope::gpu
