#pragma once

#include <gtest/gtest.h>

#include "core/sass/cuda_tools.hpp"
#include "tests/support/golden.hpp"

#define LANESCOPE_REQUIRE_CUDA_TOOLS()                                                          \
  if (!lanescope::sass::find_cuda_file("nvcc") || !lanescope::sass::find_cuda_file("nvdisasm")) \
  GTEST_SKIP() << "nvcc or nvdisasm is not installed"

namespace lanescope::testing {

inline std::string get_corpus_path(const std::string& name) {
  return source_directory() / "tests/data/kernels" / name;
}

}  // namespace lanescope::testing
