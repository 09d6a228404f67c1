#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

/// A file includes only from its own directory and from earlier ones. docs/architecture.md has the same
/// order.
constexpr std::string_view kLayers[] = {"core/base/",
                                        "core/arch/",
                                        "core/element/",
                                        "core/layout/",
                                        "core/expr/",
                                        "core/banks/",
                                        "core/io/",
                                        "core/sass/",
                                        "core/compute/",
                                        "core/cpu/",
                                        "core/numerics/",
                                        "core/checkpoint/",
                                        "core/routing/",
                                        "core/scene/",
                                        "core/report/",
                                        "core/bench/",
                                        "core/study/layout/",
                                        "core/study/banks/",
                                        "core/study/analyze/",
                                        "core/study/routing/",
                                        "core/study/quantize/",
                                        "core/study/kernels/",
                                        "core/study/",
                                        "ui/overlay/",
                                        "ui/canvas/",
                                        "ui/panels/",
                                        "ui/shell/",
                                        "gpu/",
                                        "app/"};

std::ptrdiff_t find_layer(std::string_view path) {
  return std::ranges::find_if(kLayers, [&](std::string_view layer) { return path.starts_with(layer); }) -
         std::begin(kLayers);
}

TEST(Layering, NoIncludeRunsUpward) {
  constexpr std::string_view kDirective = "#include \"";
  int include_count = 0;
  for (const char* root : {"core", "gpu", "ui", "app"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source_directory() / root)) {
      const std::string path = entry.path().lexically_relative(source_directory());
      std::ifstream file(entry.path());
      for (std::string line; entry.is_regular_file() && std::getline(file, line);) {
        if (!line.starts_with(kDirective)) continue;
        ++include_count;
        ASSERT_LT(find_layer(path), std::ssize(kLayers)) << path << " is in no layer";
        EXPECT_LE(find_layer(line.substr(kDirective.size())), find_layer(path)) << path << ": " << line;
      }
    }
  }
  EXPECT_GT(include_count, 0);
}

}  // namespace
}  // namespace lanescope::testing
