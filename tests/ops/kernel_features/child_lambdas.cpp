// A device function that launches a kernel makes every program of its translation unit need that kernel.
#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __device__ int increment_by = 1;
  __global__ void increment(int* a) { *a += increment_by; }
  __device__ void launch_increment(int* a) { cu::launch<increment>({}, a); }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(ChildLaunches, ComeFromLambdasAndLeaveOthersWorking) {
  try {
    write_variable<increment_by>(10);
  } catch (const toolkit_error& missing) {
    GTEST_SKIP() << missing.what();
  }
  const auto a = counting<int>(3);
  for_each(3, CUPRIC_LAMBDA((a), (int i) { launch_increment(&a[i]); }));
  launch({}, CUPRIC_LAMBDA((a), () { cupric::launch<increment>({}, &a[2]); }));
  EXPECT_TRUE(holds(CUPRIC_FN((int v) { return v + increment_by; })(a), {20, 21, 32}));
}

}  // namespace
}  // namespace cupric::test
