#include "core/io/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {

std::int64_t element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", format_shape(shape));
    count = checked_mul(count, extent);
  }
  return count;
}

std::int64_t stored_bytes(DType type, std::int64_t count) {
  return checked_add(checked_mul(count, get_bit_width(type)), 7) / 8;
}

std::int64_t Tensor::size() const { return element_count(shape); }
std::int64_t Tensor::columns() const {
  return element_count(std::span(shape).last(std::min<std::size_t>(shape.size(), column_rank)));
}
std::int64_t Tensor::rows() const {
  return element_count(
      std::span(shape).first(shape.size() - std::min<std::size_t>(shape.size(), column_rank)));
}

Tensor computed_tensor(std::string name, std::vector<std::int64_t> shape, std::vector<Tensor> sources,
                       std::function<void(std::int64_t, std::span<float>)> compute) {
  Tensor tensor{std::move(name), DType::f32, std::move(shape)};
  // Shared, so that a copy of the tensor does not copy all that the function has captured.
  tensor.compute = [shared = std::make_shared<const decltype(compute)>(std::move(compute))](
                       std::int64_t first, std::span<float> out) { (*shared)(first, out); };
  for (const Tensor& source : sources) {
    if (!source.error_message.empty()) fail("cannot read '{}': {}", source.name, source.error_message);
    for (const auto& origin : source.origins) {
      if (!std::ranges::contains(tensor.origins, origin)) tensor.origins.push_back(origin);
    }
  }
  // Only an inflated source needs to be held between reads.
  std::erase_if(sources, [](const Tensor& source) { return !source.compressed; });
  tensor.compressed = !sources.empty();
  tensor.load = [sources = std::move(sources)] {
    if (sources.empty()) return Bytes();
    const auto held = std::make_shared<std::vector<Bytes>>();
    for (const Tensor& source : sources) held->push_back(load_values(source));
    return Bytes{{}, held};
  };
  return tensor;
}

Bytes load_values(const Tensor& tensor) {
  if (!tensor.error_message.empty()) fail("cannot read '{}': {}", tensor.name, tensor.error_message);
  return tensor.load();
}

bool is_current(const Tensor& tensor) { return std::ranges::all_of(tensor.origins, &MappedFile::is_current); }

void require_current(const Tensor& tensor) {
  for (const auto& file : tensor.origins) {
    if (!file->is_current()) fail("{} changed on disk while it was open", file->path().string());
  }
}

void read_ahead(const Tensor& tensor, const std::stop_token& stop) {
  constexpr std::size_t kStep = 8 << 20;
  constexpr std::size_t kMost = 512 << 20;
  if (stop.stop_requested() || tensor.compressed) return;
  const Bytes stored = load_values(tensor);
  const std::size_t size = std::min(stored.data.size(), kMost);
  for (std::size_t done = 0; done < size && !stop.stop_requested(); done += kStep)
    advise(stored.data.subspan(done, std::min(kStep, size - done)), MADV_POPULATE_READ);
}

Blob make_blob(Bytes bytes) {
  const std::int64_t size = std::ssize(bytes.data);
  return {size, [bytes = std::move(bytes)] { return bytes; }};
}

Blob blob_from(const Blob& blob, std::int64_t offset) {
  offset = std::min(offset, blob.size);
  return {blob.size - offset, [load = blob.load, offset] { return bytes_from(load(), offset); },
          blob.compressed};
}

Tensor unreadable_tensor(std::string name, std::string error_message) {
  return {.name = std::move(name), .type = DType::unsupported, .error_message = std::move(error_message)};
}

Tensor make_tensor(std::string name, DType type, std::vector<std::int64_t> shape, Bytes bytes) {
  return make_tensor(std::move(name), type, std::move(shape), make_blob(std::move(bytes)));
}

Tensor make_tensor(std::string name, DType type, std::vector<std::int64_t> shape, const Blob& blob) {
  const std::int64_t needed = stored_bytes(type, element_count(shape));
  if (blob.size < needed) {
    fail("truncated: {} values of {} need {}, and there are only {}", format_shape(shape), get_name(type),
         format_count(needed, "byte"), format_integer(blob.size));
  }
  Tensor tensor{std::move(name), type, std::move(shape)};
  if (type == DType::raw8)
    tensor.error_message = "the file does not name its one-byte type; give one, such as e4m3";
  tensor.compressed = blob.compressed;
  tensor.load = [load = blob.load, needed] {
    const Bytes bytes = load();
    return Bytes{bytes.data.first(needed), bytes.owner};
  };
  return tensor;
}

}  // namespace lanescope
