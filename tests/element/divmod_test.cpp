#include "core/element/divmod.hpp"

#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

TEST(Divmod, HelpersAtTheirEdges) {
  EXPECT_EQ(clz(0), 32);
  EXPECT_EQ(clz(kSignBit), 0);
  EXPECT_THAT((std::vector{find_log2(1), find_log2(2), find_log2(3), find_log2(4), find_log2(5)}),
              ElementsAre(0, 1, 2, 2, 3));
  EXPECT_EQ(umulhi(~0U, ~0U), ~0U - 1);
}

TEST(Divmod, IsExactBelow2To31) {
  constexpr std::int64_t kLargest = FastDivmod::kLimit - 1;
  for_all(3000, [&] {
    const std::int64_t d = draw(1, kLargest >> draw(0, 30));
    const FastDivmod divmod(d);
    // The error is largest just below the last multiple.
    for (const std::int64_t n :
         {draw(0, kLargest), kLargest, kLargest / d * d - 1, kLargest / d * d, d - 1}) {
      RC_ASSERT(divmod(n).quotient == n / d);
      RC_ASSERT(divmod(n).remainder == n % d);
    }
  });
}

TEST(Divmod, FailsBeyondItButIndexingDoesNot) {
  EXPECT_EQ(FastDivmod(32767)(2147713014).quotient, 65545);
  EXPECT_EQ(FastDivmod(7)(3435973841).quotient, 490853406);
  EXPECT_EQ(IndexDivmod(32767)(2147713014).quotient, 65544);
  EXPECT_EQ(IndexDivmod(7)(3435973841).quotient, 490853405);
  for_all(1000, [] {
    const std::int64_t d = draw(1, std::int64_t{1} << draw(0, 61));
    const std::int64_t n = draw(0, std::int64_t{1} << draw(0, 61)) * draw({1, -1});
    RC_ASSERT(IndexDivmod(d)(n).quotient == n / d);
    RC_ASSERT(IndexDivmod(d)(n).remainder == n % d);
  });
}

}  // namespace
}  // namespace lanescope::testing
