#include "gpu/cuda_backend.hpp"

#include "gpu/implementation.hpp"

namespace lanescope {
namespace gpu {

CudaBackend::CudaBackend(std::shared_ptr<Device> device) : device_(std::move(device)) {
  info.name = "cuda";
  info.device = device_->gpu().name;
  capabilities = {.shares_host_memory = false,
                  .times_shared_memory = true,
                  .max_worker_count = 4,
                  .max_resident_bytes = std::int64_t{4} << 30,
                  .max_batch_elements = std::int64_t{1} << 30};
}

std::unique_ptr<Backend> CudaBackend::sibling() const {
  return std::make_unique<CudaBackend>(std::make_shared<Device>(device_->gpu()));
}

Buffer CudaBackend::upload(std::span<const std::byte> bytes, std::shared_ptr<const void> /*owner*/) {
  Buffer buffer = device_->allocate(bytes.size());
  device_->write(bytes, buffer.memory.get());
  return buffer;
}

void CudaBackend::download(const Buffer& from, std::size_t offset, std::span<std::byte> to) {
  validate_download(from, offset, to.size());
  device_->read(static_cast<const std::byte*>(from.memory.get()) + offset, to);
}

}  // namespace gpu

std::unique_ptr<Backend> make_cuda_backend() {
  return std::make_unique<gpu::CudaBackend>(std::make_shared<gpu::Device>(gpu::Gpu::open()));
}

}  // namespace lanescope
