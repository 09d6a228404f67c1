#include "core/scene/figure.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "core/scene/grid_pane.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

struct CountingGrid {
  Figure figure;
  std::shared_ptr<GridPane> pane = std::make_shared<GridPane>();
  std::int64_t cells_asked = 0;

  CountingGrid(std::int64_t rows, std::int64_t columns) {
    pane->rows = rows;
    pane->columns = columns;
    pane->source = [this](const CellRequest& request) {
      cells_asked += request.window.cells();
      return Cells{std::vector<Color>(request.window.cells(), 0xFF336699)};
    };
    figure.add(pane);
  }
};

TEST(Figure, ZoomKeepsTheCellUnderThePointerAndCostFollowsThePixels) {
  const auto backend = make_cpu_backend();
  for_all(60, [&] {
    const std::int64_t side = draw(300, std::int64_t{1} << draw(9, 31));
    CountingGrid grid(side, side);
    Frame frame{400, 400};
    const Point point{static_cast<double>(draw(120, 300)), static_cast<double>(draw(80, 280))};
    grid.figure.move_camera(frame, point, 4, {});
    const Cell before = grid.figure.cell_at(frame, point).value();
    grid.figure.move_camera(frame, point, std::exp2(draw(0, 30)), {});
    const Cell after = grid.figure.cell_at(frame, point).value();
    RC_ASSERT(std::abs(after.row - before.row) + std::abs(after.column - before.column) <= 2);
    grid.figure.draw(frame, *backend);
    RC_ASSERT(grid.cells_asked <= 400 * 400);

    const Cell far{0, draw(0, side - 1), draw(0, side - 1)};
    grid.figure.reveal(frame, far);
    const Rect rect = grid.figure.get_rect(frame, far);
    RC_ASSERT(rect.x >= 0 && rect.y >= 0 && rect.right() <= 400 && rect.bottom() <= 400);
  });
}

TEST(Figure, PanningReusesTheSummary) {
  const auto backend = make_cpu_backend();
  CountingGrid grid(20'000, 20'000);
  grid.pane->merges_by = "largest";
  Frame frame{400, 400};
  grid.figure.move_camera(frame, {200, 200}, 2, {});
  grid.figure.draw(frame, *backend);
  const std::int64_t first = grid.cells_asked;
  grid.figure.move_camera(frame, {200, 200}, 1, {40, 25});
  EXPECT_THAT(to_svg(grid.figure.draw(frame, *backend)), HasSubstr("merged: largest of each"));
  EXPECT_EQ(grid.cells_asked, first);
}

TEST(Svg, KeepsUsersTextAsText) {
  Scene scene{100, 100, 0xFFFFFFFF};
  scene.add(Text{{0, 0}, "<script>a & b\x01\xFF</script>", 0xFF000000});
  EXPECT_THAT(to_svg(scene), HasSubstr(">&lt;script&gt;a &amp; b \uFFFD&lt;/script&gt;</text>"));
}

}  // namespace
}  // namespace lanescope::testing
