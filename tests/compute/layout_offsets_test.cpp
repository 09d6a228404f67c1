#include "core/expr/program.hpp"
#include "core/layout/plane.hpp"
#include "tests/compute/backend_suite.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

std::vector<std::int64_t> compute_offsets(Backend& backend, const FlatLayout& layout,
                                          const SamplingGrid& window) {
  std::vector<std::int64_t> offsets(window.cells());
  backend.layout_offsets(layout, window, offsets);
  return offsets;
}

TEST_P(BackendTest, GivesCutesSwizzledOffsets) {
  for (const auto& one : golden("swizzle")) {
    if (!one.contains("offsets")) continue;
    const Plane plane = index_order_plane(parse_layout(one["expr"].get<std::string>()));
    const auto found = compute_offsets(
        *backend, plane.flat(), {.rows = plane.row_modes.size(), .columns = plane.column_modes.size()});
    EXPECT_EQ(difference(found, one["offsets"].get<std::vector<std::int64_t>>()), "") << one["expr"];
  }
}

TEST_P(BackendTest, GivesOffsetsPast2To31) {
  for_all(60, [&] {
    const std::int64_t first = draw({1, 7, 32767});
    const std::int64_t second = draw<std::int64_t>({5, 3'000'000'000});
    FlatLayout layout;
    layout.modes[0] = {IndexDivmod(first), 3};
    layout.modes[1] = {IndexDivmod(1), 11};
    layout.modes[2] = {IndexDivmod(second), 2};
    layout.modes[3] = {IndexDivmod(1), 5};
    layout.row_modes = {0, 2};
    layout.column_modes = {2, 4};
    layout.base = 9;
    layout.stages[0] = {4, {}, {0b111000000, 3, 0}};
    layout.stages[1] = {0, layout.row_modes, {}};
    layout.stage_count = static_cast<int>(draw(0, 2));
    const auto start = [] {
      return draw<std::int64_t>({0, 2'147'483'640, 2'147'713'014, 3'435'973'841, 1LL << 40});
    };
    const SamplingGrid window{start(), start(), draw(1, 70), draw({1, 33, 1100}), draw(1, 3), draw(1, 3)};

    const auto get_row_offset = [&](std::int64_t index) { return index % first * 3 + index / first * 11; };
    std::vector<std::int64_t> expected;
    for (std::int64_t cell = 0; cell < window.cells(); ++cell) {
      const std::int64_t column = window.first_column + cell % window.columns * window.column_step;
      std::int64_t offset = 9 + get_row_offset(window.first_row + cell / window.columns * window.row_step) +
                            column % second * 2 + column / second * 5;
      if (layout.stage_count > 0) offset = (offset + 4) ^ ((offset + 4) >> 3 & 0b111000);
      expected.push_back(layout.stage_count > 1 ? get_row_offset(offset) : offset);
    }
    RC_ASSERT_SAME(compute_offsets(*backend, layout, window), expected);
  });
}

}  // namespace
}  // namespace lanescope::testing
