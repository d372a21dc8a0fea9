#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  struct particles {
    cu::span<float, 2> x;
    cu::span<const float, 2> v;
    float mass;
  };
  struct world {
    particles moving;
    int* steps;
    unsigned char substeps;
  };
  __device__ inline void drift(const particles& p, int i) {
    for (int k = 0; k < 2; ++k) p.x(i, k) += p.v(i, k) / p.mass;
  }
  __global__ void advance(int turns, world all, cu::span<int> done) {
    for (int k = 0; k < turns * all.substeps; ++k) drift(all.moving, static_cast<int>(threadIdx.x));
    atomicAdd(all.steps, 1);
    done[threadIdx.x] = 1;
  }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(Adapt, AStructOfArraysIsCapturedAndOwnsThem) {
  const auto x = zeros<float>({3, 2});
  const auto p = adapt<particles>(x, transpose(counting<float>({2, 3})), 0.5);
  const auto before = x + 1;
  for_each(3, CUPRIC_LAMBDA((p), (int i) { drift(p, i); }));
  EXPECT_TRUE(holds(x, {3, 2}, {0, 6, 2, 8, 4, 10}));
  EXPECT_TRUE(all(before == 1).item());
  EXPECT_TRUE(
      holds(tabulate(3, CUPRIC_LAMBDA((p), (int i) { return p.mass * p.x(i, 1) + p.v(i, 0); })), {3, 5, 7}));
}

TEST(Adapt, NestsAndIsPassedToAKernel) {
  const auto x = zeros<float>({2, 2});
  const auto steps = zeros<int>(1), done = zeros<int>(2);
  const auto before = steps + 7;
  const auto whole = adapt<world>(adapt<particles>(x, counting<float>({2, 2}) + 1, 2), steps, 4);
  launch<::advance>({.threads = 2}, 3, whole, done);
  EXPECT_TRUE(holds(x, {2, 2}, {6, 12, 18, 24}));
  for_each(
      2, CUPRIC_LAMBDA((whole), (int i) { atomicAdd(whole.steps, static_cast<int>(whole.moving.x(i, 0))); }));
  EXPECT_TRUE(holds(steps, {26}));
  EXPECT_TRUE(holds(done, {1, 1}));
  EXPECT_TRUE(holds(before, {7}));
}

TEST(Adapt, ChecksEachMemberAtOnce) {
  const auto x = zeros<float>({3, 2});
  const auto p = adapt<particles>(x, x, 1);
  EXPECT_REFUSED(shape_error, adapt<particles>(x, zeros<float>(3), 1), "argument 2 of adapt<particles>",
                 "(3,)", "rank 2");
  EXPECT_REFUSED(error, adapt<particles>(broadcast_to(x(0), {3, 2}), x, 1), "broadcast view");
  EXPECT_REFUSED(error, adapt<world>(p, zeros<int>(4)(slice({}, {}, 2)), 1), "strided view");
  EXPECT_REFUSED(error, adapt<world>(p, zeros<int>(1), 300), "300");
}

}  // namespace
}  // namespace cupric::test
