// Only the compiler can tell that this loop changes a variable. Its unit then keeps all its loops as written.
#include "../kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __device__ int incremented(int& count) { return ++count; }

  __global__ void count_through_a_reference(int n, int* out) {
    int count = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = incremented(count);
  }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(StrideLoop, ALoopThatChangesAVariableThroughAReferenceRunsAsWritten) {
  const auto out = cu::zeros<int>(192);
  launch<count_through_a_reference>({.threads = 64}, 192, out);
  EXPECT_TRUE(follows(out, 192, [](auto i) { return 1 + i / 64; }));
}

}  // namespace
}  // namespace cupric::test
