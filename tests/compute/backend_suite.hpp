#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/base/random.hpp"
#include "core/compute/backend.hpp"
#include "core/numerics/recipe.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {

/// Runs each test on the CPU with each instruction set, and on the GPU. What is missing is skipped.
class BackendTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Uploads from an odd address, which the CPU then reads in place.
  Buffer upload_bytes(std::span<const std::byte> bytes);

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    return upload_bytes(std::as_bytes(std::span(values)));
  }

  /// Rounds `values` to the type, in place, and uploads them as that.
  Matrix upload_floats(std::vector<float>& values, Scalar type, std::int64_t rows, std::int64_t columns);

  /// Codes of either width.
  std::vector<std::uint32_t> download_codes(const Buffer& codes, const Quantizer& quantizer);

  std::shared_ptr<Backend> backend;
};

/// Inside a property: values of one of several kinds, from ordinary ones to arbitrary bit patterns.
std::vector<float> draw_floats(std::int64_t count);
Scalar draw_float_type();
/// Inside a property: a window that overlaps data of this shape, and may start before it or end after it.
SamplingGrid draw_window(std::int64_t rows, std::int64_t columns);
/// The index of the cell that holds an element, or -1.
std::int64_t get_cell(const SamplingGrid& window, std::int64_t row, std::int64_t column);

/// Empty if the two hold the same bits; otherwise says where they first differ.
template <class T>
std::string difference(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) return fmt::format("{} values for {}", found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::uint64_t a = 0;
    std::uint64_t b = 0;
    std::memcpy(&a, &found[i], sizeof(T));
    std::memcpy(&b, &expected[i], sizeof(T));
    if (a != b) return fmt::format("{:#x} for {:#x} at {}", a, b, i);
  }
  return "";
}

#define RC_ASSERT_SAME(found, expected) RC_ASSERT(difference(found, expected) == std::string())

}  // namespace lanescope::testing
