#pragma once

#include <cstring>

#include "core/compute/operations.hpp"

namespace lanescope::bench {

/// "2^28", or the number itself if it is no power of two.
std::string format_power(std::int64_t count);

std::vector<std::uint32_t> random_words(std::int64_t count);

/// A synthetic matrix of floats.
struct Input {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Scalar type = Scalar::f32;
  /// Otherwise close to a standard normal distribution.
  bool constant = false;
  /// It starts one byte past an aligned address.
  bool unaligned = false;

  std::string text() const;
};

/// An Input on the host and on the backend.
class Values {
 public:
  Values(BufferOperations& backend, const Input& input);

  float operator[](std::int64_t index) const {
    const std::byte* at = host_ + index * get_byte_size(matrix.type);
    const auto read = [at](auto value) {
      std::memcpy(&value, at, sizeof value);
      return to_float(value);
    };
    return matrix.type == Scalar::f32   ? read(0.0F)
           : matrix.type == Scalar::f16 ? read(Half{})
                                        : read(Bfloat16{});
  }
  double bytes() const { return static_cast<double>(matrix.data.bytes); }

  Matrix matrix;

 private:
  std::shared_ptr<std::byte[]> owner_;
  std::byte* host_;
};

}  // namespace lanescope::bench
