#include "core/layout/facts.hpp"

#include <set>

#include "core/expr/program.hpp"
#include "core/layout/reshape.hpp"
#include "tests/support/random_layouts.hpp"

namespace lanescope::testing {
namespace {

TEST(Swizzle, IsItsOwnInverseAndKeepsTheOtherBits) {
  for_all(500, [] {
    const Swizzle swizzle = draw_swizzle();
    const std::int64_t offset = draw(-5000, 5000);
    RC_ASSERT(swizzle(swizzle(offset)) == offset);
    RC_ASSERT(((swizzle(offset) ^ offset) & ~swizzle.target_mask()) == 0U);
    RC_ASSERT(swizzle.in_units(16, 8)(2 * offset) == 2 * swizzle(offset));
  });
}

TEST(Swizzle, ChecksItsParameters) {
  EXPECT_THAT(capture_error_message([] { Swizzle(3, 0, 1); }), HasSubstr("overlap"));
  EXPECT_THAT(capture_error_message([] { Swizzle(-1, 0, 1); }), HasSubstr("B is negative"));
  EXPECT_THAT(capture_error_message([] { Swizzle(1, -1, 1); }), HasSubstr("M is negative"));
  EXPECT_THAT(capture_error_message([] { Swizzle(20, 30, 20); }), HasSubstr("62"));
  EXPECT_THAT(capture_error_message([] { Swizzle(3, 0, 3).in_units(8, 16); }), HasSubstr("split"));
  EXPECT_EQ(Swizzle(2, 1, -3).size(), 64);
}

TEST(ComposedLayout, TakesItsModesFromTheInnermostAndComparesAllParts) {
  const ComposedLayout layout(Swizzle(2, 0, 2), 3, Layout({4, 4}, {4, 1}));
  EXPECT_EQ(to_string(layout[1]), "Sw<2,0,2> o 3 o 4:1");
  EXPECT_NE(layout, ComposedLayout(Swizzle(2, 0, 2), 0, layout.inner()));
  EXPECT_NE(layout, ComposedLayout(Swizzle(1, 0, 2), 3, layout.inner()));
  EXPECT_EQ(pycute_cosize(layout), 16);
}

TEST(Facts, AgreeWithEnumeration) {
  for_all(3000, [] {
    const ComposedLayout layout = draw_composed(true);
    RC_LOG() << to_string(layout);
    const auto offsets = compute_offsets(layout);
    const std::set<std::int64_t> distinct(offsets.begin(), offsets.end());
    RC_ASSERT(all_offsets(layout) == offsets);
    const OffsetRange range = offset_range(layout).value();
    RC_ASSERT(range.minimum == *distinct.begin());
    RC_ASSERT(range.maximum == *distinct.rbegin());

    const bool injective = distinct.size() == offsets.size();
    const PropertyCheck found = is_injective(layout);
    RC_ASSERT((found.truth == Tristate::yes) == injective);
    RC_ASSERT(injective ||
              (found.index != found.other_index && layout(found.index) == layout(found.other_index)));
    RC_ASSERT((is_compact(layout) == Tristate::yes) ==
              (injective && range.maximum - range.minimum + 1 == layout.size()));

    const std::int64_t expected = draw(range.minimum, range.maximum);
    const auto indices = indices_at(layout, expected, offsets.size()).value();
    RC_ASSERT(std::ssize(indices) == std::ranges::count(offsets, expected));
    for (const std::int64_t index : indices) RC_ASSERT(layout(index) == expected);

    if (const auto images = bit_matrix(layout)) {
      for (std::size_t index = 0; index < offsets.size(); ++index) {
        std::int64_t sum = 0;
        for (std::size_t bit = 0; bit < images->size(); ++bit)
          sum ^= (index >> bit & 1) != 0 ? (*images)[bit] : 0;
        RC_ASSERT(sum == offsets[index]);
      }
    }
  });
}

TEST(Facts, VectorWidthIsTheWidestThatIsContiguousAndAligned) {
  for_all(2000, [] {
    const ComposedLayout layout = draw_composed(true);
    RC_LOG() << to_string(layout);
    const auto offsets = compute_offsets(layout);
    const auto works = [&](std::int64_t width) {
      bool fits = layout.shape()[0].product() % width == 0;
      for (std::int64_t i = 0; fits && i < layout.size(); ++i) {
        fits = offsets[i - i % width] % width == 0 && offsets[i] == offsets[i - i % width] + i % width;
      }
      return fits;
    };
    RC_ASSERT(works(vector_width(layout, 0)));
    RC_ASSERT(!works(2 * vector_width(layout, 0)));
  });
}

TEST(Facts, SameMapFindsTheFirstDifference) {
  for_all(2000, [] {
    const ComposedLayout a = draw_composed();
    std::vector<Mode> leaves = a.inner().leaves();
    leaves[draw(0, std::ssize(leaves) - 1)].stride += draw(0, 1);
    const ComposedLayout changed = a.with_inner(coalesce(Layout::of_leaves(leaves)));
    const ComposedLayout b = draw(0, 1) == 0 ? changed : ComposedLayout(draw_swizzle(), 0, changed);
    const auto first = compute_offsets(a);
    const auto second = compute_offsets(b);
    const PropertyCheck same = same_map(a, b);
    RC_ASSERT((same.truth == Tristate::yes) == (first == second));
    if (first != second)
      RC_ASSERT(same.index ==
                std::mismatch(first.begin(), first.end(), second.begin()).first - first.begin());
  });
}

TEST(Facts, OfHugeLayoutsNeedNoEnumeration) {
  const ComposedLayout whole = parse_layout("Sw<3,3,3> o (1048576,1048576):(1048576,1)");
  EXPECT_EQ(offset_range(whole).value().maximum, (std::int64_t{1} << 40) - 1);
  EXPECT_EQ(is_compact(whole), Tristate::yes);
  EXPECT_EQ(vector_width(whole, 1), 8);
  EXPECT_THAT(indices_at(whole, whole(123456789012), 2).value(), ElementsAre(123456789012));
  const ComposedLayout padded = parse_layout("Sw<3,3,3> o (1048576,1048576):(1048584,1)");
  const auto last_row = compute_offsets(slice(padded, {1048575, IntTuple::kAll}));
  EXPECT_EQ(offset_range(padded).value().maximum, std::ranges::max(last_row));
  EXPECT_EQ(is_injective(parse_layout("(1048576,1048576):(1048575,1)")).truth, Tristate::no);
  EXPECT_EQ(is_injective(parse_layout("(9000,9000,9000):(1000000007,1100000009,1230000011)")).truth,
            Tristate::not_determined);
}

}  // namespace
}  // namespace lanescope::testing
