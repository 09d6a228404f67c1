#pragma once

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/io/tensor_file.hpp"

namespace lanescope::testing {

inline std::vector<float> get_float_values(const Tensor& tensor) {
  std::vector<float> values(tensor.size());
  read_floats(tensor, 0, values);
  return values;
}

template <class T>
std::string to_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

struct StoredTensor {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::string bytes;
};

inline std::string make_safetensors(const std::vector<StoredTensor>& tensors) {
  nlohmann::json header = nlohmann::json::object();
  std::string data;
  for (const StoredTensor& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", tensor.shape},
                           {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
    data += tensor.bytes;
  }
  return to_bytes<std::uint64_t>({header.dump().size()}) + header.dump() + data;
}

}  // namespace lanescope::testing
