#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/dtype.hpp"

namespace lanescope {

/// Memory, and whatever keeps it alive.
struct Bytes {
  std::span<const std::byte> data;
  std::shared_ptr<const void> owner;
};

class MappedFile;
struct GgmlType;

/// A file's own keys and values: `__metadata__` of safetensors, or the scalars of a GGUF header.
using Metadata = std::map<std::string, std::string, std::less<>>;

/// One tensor of a file. Nothing is read until it is asked for.
struct Tensor {
  std::string name;
  DType type = DType::f32;
  std::vector<std::int64_t> shape;
  /// In elements; empty for C order.
  std::vector<std::int64_t> strides;
  bool big_endian = false;
  /// Why its values cannot be read; empty if they can.
  std::string error_message;
  /// The stored bytes from its first element on: mapped, or inflated on first use. Safe on any thread.
  std::function<Bytes()> load;
  /// Set for float32 values that are worked out, not stored; `load` then only holds what they come from.
  std::function<void(std::int64_t first, std::span<float> out)> compute;
  /// How it was read, where the user might expect otherwise.
  std::string note;
  /// The files that it is read from.
  std::vector<std::shared_ptr<const MappedFile>> origins;
  /// Whether `load` may have to inflate it.
  bool compressed = false;
  /// Shared by the tensors of a file; null if it has none.
  std::shared_ptr<const Metadata> metadata;
  /// Set for a tensor of a GGUF file.
  const GgmlType* ggml_type = nullptr;
  /// The heading of a text table, if it has one for each column.
  std::vector<std::string> column_names;
  /// The number of trailing dimensions that form the columns.
  int column_rank = 1;

  std::int64_t size() const;
  /// As a matrix, the last `column_rank` dimensions are the columns and all others are the rows.
  std::int64_t columns() const;
  std::int64_t rows() const;
};

/// `tensor.load()`, or an error if it has a `error_message`. Holding the result saves inflating it again.
Bytes load_values(const Tensor& tensor);

/// Whether its files are as they were when it was opened. Only then is what was read from it right.
bool is_current(const Tensor& tensor);
void require_current(const Tensor& tensor);

/// Brings its first 512 MiB into memory, or as many as come before the stop, so that a later read need not
/// wait for the disk.
void read_ahead(const Tensor& tensor, const std::stop_token& stop);

// These read elements [first, first + count) in C order, on all cores, and fail if there is a
// `error_message`.

/// Little-endian and dense in the tensor's own type, with no copy where it is stored so.
Bytes read_dense(const Tensor& tensor, std::int64_t first, std::int64_t count);
void read_floats(const Tensor& tensor, std::int64_t first, std::span<float> out);
/// The same floats, in new memory.
Bytes read_float_bytes(const Tensor& tensor, std::int64_t first, std::int64_t count);
/// Fails on a value that is not a whole number.
void read_integers(const Tensor& tensor, std::int64_t first, std::span<std::int64_t> out);

/// The value of each of the 256 codes of a type of at most 8 bits.
std::span<const float, 256> get_code_values(DType type);

/// A float32 tensor whose values `compute` computes from `sources`, a run at a time and on any thread.
Tensor computed_tensor(std::string name, std::vector<std::int64_t> shape, std::vector<Tensor> sources,
                       std::function<void(std::int64_t first, std::span<float> out)> compute);

/// A tensor over memory of the caller's.
Tensor make_tensor(std::string name, DType type, std::vector<std::int64_t> shape, Bytes bytes);

template <class T>
Tensor make_tensor(std::string name, DType type, std::vector<std::int64_t> shape, std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return make_tensor(std::move(name), type, std::move(shape), Bytes{std::as_bytes(std::span(*owner)), owner});
}

}  // namespace lanescope
