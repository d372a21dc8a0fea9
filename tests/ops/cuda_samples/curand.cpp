// Kernels that use cuRAND's device functions.
#include "sample.hpp"

// After cupric's own headers, as in a user's program.
#include "libraries/with_curand.cuh"

namespace cupric::test {
namespace {

const sample exact("libraries/with_curand.cuh"), rounded("libraries/with_curand.cuh", {.tolerance = 1e-5});

class Curand : public testing::Test {
  void SetUp() override { SKIP_UNLESS(can_include("curand_kernel.h"), "NVRTC lacks cuRAND"); }
};

template <class State>
double estimate_of_pi() {
  const auto hits = zeros<unsigned>(64);
  exact.run<count_hits<State>>({.threads = 32, .blocks = 2}, hits, 7, 500);
  return 4.0 * sum(hits).item() / (64 * 500);
}

// The standard error is 0.009.
TEST_F(Curand, Xorwow) { EXPECT_NEAR(estimate_of_pi<curandState>(), M_PI, 0.03); }
TEST_F(Curand, Philox) { EXPECT_NEAR(estimate_of_pi<curandStatePhilox4_32_10_t>(), M_PI, 0.03); }
TEST_F(Curand, Mrg32k3a) { EXPECT_NEAR(estimate_of_pi<curandStateMRG32k3a>(), M_PI, 0.03); }

TEST_F(Curand, Distributions) {
  const auto prices = zeros<float>(256), jumps = zeros<float>(256);
  rounded.run<simulate_paths>({.threads = 128, .blocks = 2}, prices, jumps, 25, 0.02, 0.04);
  EXPECT_NEAR(mean(log(prices)).item(), 0.5, 0.04);
  EXPECT_NEAR(std::sqrt(var(log(prices)).item()), 0.2, 0.03);
  EXPECT_NEAR(mean(jumps).item(), 3.5, 0.35);
}

TEST_F(Curand, QuasirandomNormals) {
  const auto out = zeros<float>(3);
  rounded.run<quasirandom_normals>({.threads = 3}, out);
  // The median and the quartiles.
  EXPECT_TRUE(near(out, {0, 0.6744898, -0.6744898}, 1e-5));
}

}  // namespace
}  // namespace cupric::test
