#include <fstream>

#include "tests/fuzz/targets.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

// Each file is named for its target, and once crashed it, stalled it or tripped a sanitizer.
TEST(Fuzzing, PastFindingsGiveAResultOrAnError) {
  int tried = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_directory() / "tests/data/fuzz")) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    const std::string name = entry.path().filename();
    EXPECT_NO_THROW(try_input(name.substr(0, name.find('-')), input)) << name;
    ++tried;
  }
  EXPECT_GT(tried, 0);
}

}  // namespace
}  // namespace lanescope::testing
