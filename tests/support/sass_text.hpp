#pragma once

#include "core/base/text.hpp"
#include "core/sass/analysis.hpp"

namespace lanescope::testing {

/// The listing of instructions and labels that are separated by semicolons, as nvdisasm would print it.
inline sass::Listing make_listing(std::string_view code) {
  std::string text = "\t.section\t.text.k,\"ax\",@progbits\n";
  int index = 0;
  for (const std::string_view part : split_text(code, ";")) {
    if (trim(part).ends_with(':')) {
      text += fmt::format("{}\n", part);
    } else if (!trim(part).empty()) {
      text += fmt::format("//## File \"k.cu\", line {}\n/*{:04x}*/ {} ;\n", index + 1, 16 * index, part);
      ++index;
    }
  }
  return sass::parse_listing(text, "k");
}

/// For sm_90, with 4 KiB of shared memory from 0x400, and four 8-byte parameters from c[0x0][0x210].
inline sass::Launch make_test_launch(sass::LaunchRequest request) {
  request.grid = request.grid.value_or(sass::Dimensions{1, 1, 1});
  request.block = request.block.value_or(sass::Dimensions{32, 1, 1});
  return sass::make_launch(request,
                           {.parameter_offset = 0x210,
                            .parameters = {{0, 8}, {8, 8}, {16, 8}, {24, 8}},
                            .shared_begin = 0x400,
                            .static_shared_end = 0x1400},
                           90);
}

inline sass::KernelAnalysis analyze_sass(std::string_view code, const sass::LaunchRequest& request = {},
                                         std::int64_t max_steps = 1 << 20) {
  return sass::analyze_launch(std::make_shared<sass::Listing>(make_listing(code)), make_test_launch(request),
                              max_steps);
}

}  // namespace lanescope::testing
