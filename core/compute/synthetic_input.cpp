#include "core/compute/synthetic_input.hpp"

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"

namespace lanescope::bench {

std::string format_power(std::int64_t count) {
  const auto number = static_cast<std::uint64_t>(count);
  return std::has_single_bit(number) && count > 1024 ? fmt::format("2^{}", std::countr_zero(number))
                                                     : std::to_string(count);
}

std::vector<std::uint32_t> random_words(std::int64_t count) {
  std::vector<std::uint32_t> words(count);
  parallel_for(count, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) words[i] = static_cast<std::uint32_t>(random_word(1, i));
  });
  return words;
}

std::string Input::text() const {
  return fmt::format("{} x {} {}{}{}", format_power(rows), format_power(columns),
                     type == Scalar::f32   ? "f32"
                     : type == Scalar::f16 ? "f16"
                                           : "bf16",
                     constant ? ", constant" : "", unaligned ? ", unaligned" : "");
}

Values::Values(BufferOperations& backend, const Input& input)
    : matrix{{}, input.type, input.rows, input.columns},
      owner_(new std::byte[matrix.size() * get_byte_size(input.type) + 1]),
      host_(owner_.get() + (input.unaligned ? 1 : 0)) {
  parallel_for(matrix.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint64_t word = random_word(1, input.constant ? 0 : i);
      // Three uniform values have a variance of 1/4 together.
      const float value =
          2 * (unit_interval(word) + unit_interval(word >> 20) + unit_interval(word >> 40)) - 3;
      const auto write = [&](auto stored) { std::memcpy(host_ + i * sizeof stored, &stored, sizeof stored); };
      input.type == Scalar::f32   ? write(value)
      : input.type == Scalar::f16 ? write(to_half(value))
                                  : write(to_bfloat16(value));
    }
  });
  matrix.data = backend.upload({host_, matrix.size() * get_byte_size(input.type)}, owner_);
}

}  // namespace lanescope::bench
