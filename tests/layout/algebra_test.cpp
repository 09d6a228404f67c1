#include <set>

#include "core/expr/program.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/inverse.hpp"
#include "core/layout/recast.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/tiling.hpp"
#include "tests/support/random_layouts.hpp"

namespace lanescope::testing {
namespace {

using Offsets = std::vector<std::int64_t>;

/// The result, or discards the case if the operation refuses it.
template <class Operation>
auto try_evaluate(Operation operation) {
  try {
    return operation();
  } catch (const Error& error) {
    RC_DISCARD(error.what());
  }
}

std::set<std::int64_t> make_offset_set(const ComposedLayout& layout) {
  const Offsets offsets = compute_offsets(layout);
  return {offsets.begin(), offsets.end()};
}

bool distinct(const ComposedLayout& layout) { return std::ssize(make_offset_set(layout)) == layout.size(); }

/// Whether any layout has these offsets: tries every first mode, and then the rest.
bool is_some_layout(const Offsets& offsets) {
  const auto size = std::ssize(offsets);
  for (std::int64_t first = 2; first <= size; ++first) {
    if (size % first != 0) continue;
    Offsets rest;
    bool fits = true;
    for (std::int64_t i = 0; i < size; ++i) {
      if (i % first == 0) rest.push_back(offsets[i]);
      fits = fits && offsets[i] == rest.back() + i % first * offsets[1];
    }
    if (fits && is_some_layout(rest)) return true;
  }
  return size == 1;
}

TEST(Algebra, CompositionObeysItsLawAndRefusesOnlyWhatNoLayoutGives) {
  for_all(3000, [] {
    const Layout a = draw_layout(true);
    const Layout b = draw_layout(draw(0, 3) == 0);
    RC_LOG() << to_string(a) << " o " << to_string(b);
    // A result's shape refines B's, so one exists if each leaf of B gives a layout and the leaves add up.
    bool possible = true;
    for (const Mode& leaf : b.leaves())
      possible = possible && is_some_layout(compute_offsets({a, 0, Layout(leaf.extent, leaf.stride)}));
    for (std::int64_t i = 0; possible && i < b.size(); ++i) {
      const Offsets digits = idx2crd(i, b.shape()).leaves();
      std::int64_t sum = 0;
      for (std::size_t k = 0; k < digits.size(); ++k) sum += a(digits[k] * b.leaves()[k].stride);
      possible = sum == a(b(i));
    }
    if (possible) {
      RC_ASSERT(compute_offsets(composition(a, b)) == compute_offsets({a, 0, b}));
    } else {
      RC_ASSERT(capture_error_message([&] { composition(a, b); }).contains("coordinate"));
    }
  });
}

TEST(Algebra, CoalesceKeepsTheMapAndFilterTheOffsets) {
  for_all(500, [] {
    const Layout a = draw_layout(true);
    RC_ASSERT(compute_offsets(coalesce(a)) == compute_offsets(a));
    RC_ASSERT(coalesce(coalesce(a)) == coalesce(a));
    RC_ASSERT(compute_offsets(flatten(a)) == compute_offsets(a));
    RC_ASSERT(compute_offsets(group(a, 0, a.rank())) == compute_offsets(a));
    RC_ASSERT(make_offset_set(filter(a)) == make_offset_set(a));
  });
}

TEST(Algebra, ComplementIncreasesAndIsDisjoint) {
  for_all(500, [] {
    const Layout a = draw_layout();
    const Layout rest = try_evaluate([&] { return complement(a, draw(1, 300)); });
    const Offsets offsets = compute_offsets(rest);
    RC_ASSERT(std::ranges::is_sorted(offsets));
    RC_ASSERT(distinct(Layout::of_modes({filter(a), rest})));
  });
}

TEST(Algebra, InversesInvert) {
  for_all(1000, [] {
    const ComposedLayout a = draw_composed();
    RC_LOG() << to_string(a);
    const ComposedLayout right = try_evaluate([&] { return right_inverse(a); });
    for (std::int64_t i = 0; i < right.size(); ++i) RC_ASSERT(a(right(i)) == i);
  });
  for_all(1000, [] {
    const ComposedLayout a = draw_composed();
    RC_LOG() << to_string(a);
    const ComposedLayout left = try_evaluate([&] { return left_inverse(a); });
    for (std::int64_t i = 0; i < a.size(); ++i) RC_ASSERT(a(left(a(i))) == a(i));
  });
}

TEST(Algebra, DivisionCoversItsOperand) {
  for_all(500, [] {
    const Layout a = draw_layout();
    const Layout tile = draw_layout();
    const Layout tiles = try_evaluate([&] { return divide(a, tile); });
    RC_ASSERT(compute_offsets(tiles[0]) == compute_offsets({a, 0, tile}));
    const auto covered = make_offset_set(tiles);
    for (const std::int64_t offset : compute_offsets(a)) RC_ASSERT(covered.contains(offset));
    for (const Grouping grouping : {Grouping::zipped, Grouping::tiled, Grouping::flat}) {
      RC_ASSERT(compute_offsets(divide(a, tile, grouping)) == compute_offsets(tiles));
    }
  });
}

TEST(Algebra, ProductsPlaceDisjointCopies) {
  for_all(300, [] {
    const Layout a = draw_layout();
    const Layout b = draw_layout();
    RC_PRE(a.size() * b.size() <= 4096 && distinct(b));
    const Layout copies = try_evaluate([&] { return product(a, b); });
    RC_ASSERT(copies[0] == a);
    RC_ASSERT(std::ssize(make_offset_set(copies)) == std::ssize(make_offset_set(a)) * b.size());
    RC_ASSERT(make_offset_set(blocked_product(a, b)) == make_offset_set(copies));
    RC_ASSERT(make_offset_set(raked_product(a, b)) == make_offset_set(copies));
  });
}

TEST(Algebra, TileToShapeFillsTheShapeWithDisjointBlocks) {
  for_all(200, [] {
    const Layout block = draw_layout();
    Offsets shape = block.shape().mode_sizes();
    for (std::int64_t& extent : shape) extent *= draw(1, 2);
    const Layout filled = try_evaluate([&] { return tile_to_shape(block, IntTuple::flat(shape)); });
    RC_ASSERT(filled.shape().mode_sizes() == shape);
    RC_ASSERT(std::ssize(make_offset_set(filled)) * block.size() ==
              std::ssize(make_offset_set(block)) * filled.size());
  });
}

TEST(Algebra, CastsCoverTheSameMemory) {
  for_all(
      1000,
      [] {
        const ComposedLayout a = draw_composed(true);
        const std::int64_t factor = draw(2, 4);
        const bool up = draw(0, 1) == 0;
        const ComposedLayout cast =
            try_evaluate([&] { return up ? upcast(a, factor) : downcast(a, factor); });
        std::set<std::int64_t> parts;
        for (const std::int64_t element : make_offset_set(up ? cast : a)) {
          for (std::int64_t part = 0; part < factor; ++part) parts.insert(element * factor + part);
        }
        RC_ASSERT(parts == make_offset_set(up ? a : cast));
      },
      /*max_discard_ratio=*/5);
}

TEST(Algebra, SlicesTilesAndPartitionsPickTheirElements) {
  for_all(200, [] {
    const std::int64_t rows = draw(1, 4);
    const std::int64_t columns = draw(1, 4);
    const ComposedLayout a(draw_swizzle(), draw(0, 3),
                           Layout({3 * rows, 2 * columns}, {draw(1, 20), draw(1, 20)}));
    const std::int64_t i = draw(0, 2);
    const std::int64_t j = draw(0, 1);
    const ComposedLayout tile = local_tile(a, Tiler::of({rows, columns}), {i, j});
    const ComposedLayout partition = local_partition(a, Layout({3, 2}, {2, 1}), 2 * i + j);
    const ComposedLayout column = slice(a, {IntTuple::kAll, j});
    for (std::int64_t r = 0; r < rows; ++r) {
      RC_ASSERT(column(r) == a.at({r, j}));
      for (std::int64_t c = 0; c < columns; ++c) {
        RC_ASSERT(tile.at({r, c}) == a.at({i * rows + r, j * columns + c}));
        RC_ASSERT(partition.at({r, c}) == a.at({3 * r + i, 2 * c + j}));
      }
    }
  });
}

TEST(Algebra, HugeLayoutsAreCheckedFromTheirStructure) {
  EXPECT_EQ(to_string(parse_layout("zipped_divide((1048576,1048576):(1048576,1), (128,64))")),
            "((128,64),(8192,16384)):((1048576,1),(134217728,64))");
  EXPECT_THAT(capture_error_message(
                  [] { parse_layout("composition((1073741824,3):(3,1), (3,1073741824):(536870911,1))"); }),
              HasSubstr("coordinate"));
  EXPECT_EQ(parse_layout("right_inverse(Sw<3,3,3> o (1048576,1048576):(1048576,1))").size(),
            std::int64_t{1} << 40);
}

TEST(Algebra, RefusalsNameACoordinate) {
  EXPECT_THAT(capture_error_message([] { parse_layout("complement((2,2):(3,3), 24)"); }),
              HasSubstr("(1,0) and (0,1) both have offset 3"));
  EXPECT_THAT(capture_error_message([] { parse_layout("logical_divide(20:1, (2,2):(1,3))"); }),
              HasSubstr("none of them holds coordinate 2"));
  EXPECT_THAT(capture_error_message([] { parse_layout("zipped_divide((8,(3,4)):(1,(8,99)), (2,2))"); }),
              HasSubstr("in mode 1"));
  EXPECT_THAT(capture_error_message([] { parse_layout("upcast((3,2):(1,4), 2)"); }),
              HasSubstr("narrow offset 3"));
}

}  // namespace
}  // namespace lanescope::testing
