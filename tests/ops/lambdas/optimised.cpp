// In optimised code the CPU skips the checks of indices near a thread's own, away from the ends of rows.
#include "ops/kernel/kernel_checks.hpp"

namespace cupric::test {
namespace {

void smooth(const array<float>& out, const array<float>& u, const shape& extents) {
  for_each(extents,
           CUPRIC_LAMBDA((out, u), (int i, int j) { out(i, j) = u(i, j) + u(i + 1, j + 4) + u(i, j + 5); }));
}

TEST(OptimisedForEach, GivesWhatSlicesGive) {
  const auto whole = counting<float>({300, 700});
  for (const array<float>& u :
       std::vector<array<float>>{whole, transpose(whole), whole(slice(0, 9), slice(3, 23))}) {
    const auto out = zeros<float>({u.shape()[0] - 1, u.shape()[1] - 5});
    smooth(out, u, out.shape());
    const slice upper({}, -1);
    EXPECT_TRUE(
        all(out == u(upper, slice({}, -5)) + u(slice(1, {}), slice(4, -1)) + u(upper, slice(5, {}))).item());
  }
}

TEST(OptimisedForEach, StillFindsEveryBadIndex) {
  const auto out = zeros<float>({4, 100});
  EXPECT_FAULT(smooth(out, zeros<float>({5, 104}), {4, 100}), "index 104", "extent 104");
  EXPECT_FAULT(smooth(out, zeros<float>({5, 50}), {4, 100}), "extent 50");
  EXPECT_FAULT(smooth(out, zeros<float>({4, 105}), {4, 100}), "index 4", "axis 0");
  EXPECT_FAULT(smooth(out, zeros<float>(1000), {4, 100}), "with 1 axis");
  const auto line = zeros<float>(100);
  EXPECT_FAULT(for_each(100, CUPRIC_LAMBDA((line), (int i) { line[i] = i == 4 ? line[i - 5] : 0; })),
               "index -1");
}

}  // namespace
}  // namespace cupric::test
