// libFuzzer's entry. $LANESCOPE_FUZZ names one of kFuzzTargets.

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const target = std::getenv("LANESCOPE_FUZZ");
  lanescope::testing::try_input(target ? target : "", {data, size});
  return 0;
}
