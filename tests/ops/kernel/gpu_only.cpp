// Code that only a GPU runs: the toolkit's headers and inline PTX.
#include "kernel_checks.hpp"
#include "language/with_cub.cuh"
#include "language/with_groups.cuh"
#include "language/with_mma.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void lane_by_ptx(unsigned* out) {
    unsigned lane = 0;
    CUPRIC_GPU_ONLY(asm("mov.u32 %0, %%laneid;" : "=r"(lane));)
    CUPRIC_UNROLL(2)
    for (int copy = 0; copy < 2; ++copy) out[2 * threadIdx.x + copy] = lane;
  }
)
// clang-format on

namespace cupric::test {
namespace {

void run_cub(const array<int>& a) { launch<scan_with_cub>({.threads = 64}, a); }
void run_groups(const array<int>& a) {
  launch<sum_with_groups>({.threads = 32, .blocks = 2, .cooperative = true}, a);
}

/// NVRTC can be installed without the toolkit's headers.
#define NEEDS_HEADERS_FOR(kernel)                                                                   \
  if (compiles_for_gpu() && !on_gpu() &&                                                            \
      refused<error>([] { static_cast<void>(inspect<kernel>()); }, {"could not open source file"})) \
  GTEST_SKIP() << "needs the toolkit's headers"

TEST(GpuOnly, Cub) {
  NEEDS_GPU();
  const auto a = counting<int>(64);
  run_cub(a);
  EXPECT_TRUE(follows(a, 64, [](auto i) { return i * (i + 1) / 2; }));
}

TEST(GpuOnly, CooperativeGroups) {
  NEEDS_GPU();
  const auto a = counting<int>(64);
  run_groups(a);
  EXPECT_TRUE(follows(a, 64, [](auto i) { return (i + 32) % 64 / 16 * 256 + 120; }));
}

TEST(GpuOnly, TensorCores) {
  NEEDS_GPU();
  const auto a = random_numbers<half>(256, 9);
  const auto out = cu::zeros(256);
  launch<square_with_mma>({.threads = 32}, from_host(a), out);
  EXPECT_TRUE(follows(out, 256, [&](auto i) {
    float total = 0;
    for (int k = 0; k < 16; ++k) total += a[i / 16 * 16 + k] * a[k * 16 + i % 16];
    return total;
  }));
}

TEST(GpuOnly, InlinePtx) {
  NEEDS_GPU();
  const auto out = cu::zeros<unsigned>(80);
  launch<lane_by_ptx>({.threads = 40}, out);
  EXPECT_TRUE(follows(out, 80, [](auto i) { return i / 2 % 32; }));
}

TEST(GpuOnly, StatementsAreRefusedOnTheCpu) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<lane_by_ptx>({}, cu::zeros<unsigned>(2)), "lane_by_ptx", "GPU");
}

TEST(GpuOnly, ToolkitHeadersAreRefusedOnTheCpu) {
  NEEDS_HEADERS_FOR(scan_with_cub);
  const device_scope on(device::cpu());
  EXPECT_FAULT(run_cub(counting<int>(64)), "scan_with_cub", "GPU");
  EXPECT_FAULT(run_groups(counting<int>(64)), "sum_with_groups", "GPU", "with_groups.cuh");
  EXPECT_FAULT(launch<square_with_mma>({.threads = 32}, cu::zeros<half>(256), cu::zeros(256)),
               "square_with_mma", "GPU");
}

}  // namespace
}  // namespace cupric::test
