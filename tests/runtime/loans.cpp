// An expression means the values of its time, even when its operands change through a pointer.
#include <cupric/dlpack.hpp>

#include "api_checks.hpp"

namespace cupric::test {
namespace {

TEST(Loans, LeaveLaterExpressionsTheirValues) {
  const auto a = managed(4);
  a.fill(0);
  const auto held = borrow_on_host(a);
  const expr<float> plus = a + 1, alias = a, stretched = broadcast_to(a, {2, 4}) * 2, total = sum(a);
  const expr<float> picked = a[from_host({0, 0})];
  held.data()[0] = 5;
  EXPECT_TRUE(holds(plus, {1, 1, 1, 1}));
  EXPECT_TRUE(holds(alias, {0, 0, 0, 0}));
  EXPECT_EQ(max(stretched).item(), 0);
  EXPECT_EQ(total.item(), 0);
  EXPECT_TRUE(holds(picked, {0, 0}));
  EXPECT_TRUE(holds(a + 0, {5, 0, 0, 0}));
}

TEST(Loans, CoverArraysOverTheSameMemory) {
  std::vector<float> theirs{0, 1, 2, 3, 4};
  const auto over = [&](int first, int count) {
    return from_pointer(theirs.data() + first, count, {.device = device::cpu()});
  };
  const auto early = over(0, 4);
  const expr<float> before = early + 0;
  {
    const auto late = over(1, 4);
    const expr<float> during = early + 0;
    late.assign(flip(early));
    EXPECT_EQ(theirs, (std::vector<float>{0, 3, 2, 1, 0}));
    EXPECT_TRUE(holds(before + during, {0, 2, 4, 6}));
  }
  const auto apart = over(4, 1);
  EXPECT_EQ(steps_of([&] { eval(early + apart); }), 1);
}

TEST(Loans, StillLetStatementsWriteTheArray) {
  const auto a = zeros(3);
  const auto held = borrow(a);
  a += 1;
  a[from_host({2})] = 7;
  EXPECT_TRUE(holds(a, {1, 1, 7}));
}

TEST(Loans, CostACopyOnlyOfWhatMayBeWritten) {
  const auto a = zeros(4);
  const auto steps_to_read = [&](const array<float>& part) { return steps_of([&] { eval(part + 1); }); };
  {
    const auto reading = borrow_const(a);
    const auto writing = borrow(a(S(0, 2)));
    EXPECT_EQ(steps_to_read(a(S(2, 4))), 1);
    EXPECT_EQ(steps_to_read(a), 2);
  }
  EXPECT_EQ(steps_to_read(a), 1);
  auto* exported = to_dlpack(a);
  EXPECT_EQ(steps_to_read(a), 2);
  const auto back = from_dlpack<float>(exported);
  EXPECT_EQ(steps_to_read(back), 1);
}

}  // namespace
}  // namespace cupric::test
