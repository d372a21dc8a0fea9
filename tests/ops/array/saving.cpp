// Live expressions whose inputs a statement overwrites.
#include "support/checks.hpp"

namespace cupric::test {
namespace {

TEST(Saving, TakesNoKernelOfItsOwn) {
  const auto a = counting(4), b = counting(4);
  for (int turn = 0; turn < 2; ++turn) {
    a.assign(b);
    const auto t = a + 1;
    const auto unused = a > 1;
    EXPECT_EQ(steps_of([&] { a(S()) = t * 2; }), 1);
    EXPECT_TRUE(holds(a, {2, 4, 6, 8}));
    EXPECT_TRUE(holds(t, {1, 2, 3, 4}));
    EXPECT_TRUE(holds(unused, {0, 0, 1, 1}));
  }
  const auto small = a < 5;
  EXPECT_EQ(steps_of([&] { a[small] = a[small] + 10; }), 1);
  EXPECT_TRUE(holds(a, {12, 14, 6, 8}));
  EXPECT_TRUE(holds(small, {1, 1, 0, 0}));

  const auto total = a + b;
  EXPECT_EQ(steps_of([&] { assign(std::tie(a, b), b, total); }), 1);
  EXPECT_TRUE(holds(a, {0, 1, 2, 3}));
  EXPECT_TRUE(holds(total, {12, 15, 8, 11}));
}

TEST(Saving, ReadersOfOtherElementsComeFirst) {
  const auto a = counting(4);
  const auto reversed = flip(a) + 0, centred = a - mean(a);
  a += reversed;
  EXPECT_TRUE(holds(a, {3, 3, 3, 3}));
  EXPECT_TRUE(holds(reversed, {3, 2, 1, 0}));
  EXPECT_TRUE(holds(centred, {-1.5, -0.5, 0.5, 1.5}));

  const auto b = counting(5000);
  const auto next = b + 1;
  b.assign(flip(next));
  EXPECT_TRUE(follows(b, 5000, [](std::int64_t i) { return 5000 - i; }));
  EXPECT_TRUE(follows(next, 5000, [](std::int64_t i) { return i + 1; }));
}

TEST(Saving, SurvivesAWriteThatFails) {
  const auto a = counting(5000), table = counting(4999);
  const auto before = a * 2;
  EXPECT_REFUSED(index_error, (a.assign(table[counting<int>(5000)] + 1), synchronize()), "4999");
  EXPECT_TRUE(follows(before, 5000, [](std::int64_t i) { return 2 * i; }));
}

}  // namespace
}  // namespace cupric::test
