#include "core/banks/access_text.hpp"
#include "core/banks/solver.hpp"
#include "core/bench/cases.hpp"
#include "core/expr/program.hpp"
#include "core/layout/plane.hpp"

namespace lanescope::bench {
namespace {

BenchResult swizzled_offsets(Backend& backend) {
  constexpr std::int64_t kSide = 1024;
  const FlatLayout layout = index_order_plane(parse_layout("Sw<3,3,3> o (1024,1024):(1024,1)")).flat();
  std::vector<std::int64_t> offsets(kSide * kSide);
  const auto call = [&] {
    backend.layout_offsets(layout, {.rows = kSide, .columns = kSide}, offsets);
    return std::span(offsets);
  };
  return measure(sizeof(std::int64_t) * kSide * kSide, call, [](std::span<const std::int64_t> found) {
    for (std::int64_t index = 0; index < kSide * kSide; ++index) {
      const std::int64_t plain = index % kSide * kSide + index / kSide;
      if (found[index] != (plain ^ (plain >> 3 & 0b111000))) return false;
    }
    return true;
  });
}

/// From the text to the ranked candidates. It runs on the CPU whatever the backend.
BenchResult solve_tile(Backend& /*backend*/) {
  const auto call = [] {
    const Tile tile(parse_layout("(128,64):(64,1)"), parse_element_type("f16"));
    return solve(tile, std::vector{read_access(tile, "cp.async.16"), read_access(tile, "ldmatrix.x4")});
  };
  return measure(0, call, [](const Solution& solution) {
    return format_summary(solution.candidates.at(0)) == "Sw<3,3,3>";
  });
}

}  // namespace

void add_layout_cases(std::vector<Case>& cases) {
  cases.push_back({"all offsets of a swizzled 1024x1024 layout", swizzled_offsets});
  cases.push_back({"solve a 128x64 tile for two accesses", solve_tile});
}

}  // namespace lanescope::bench
