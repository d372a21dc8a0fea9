// cuda_fp16.h, cuda_bf16.h, mma.h, and the intrinsics on packed integers.
#include "tour.hpp"

// After cupric's own headers, as in a user's program.
#include "tours/fragments.cuh"
#include "tours/half_precision.cuh"
#include "tours/intrinsics.cuh"

namespace cupric::test {
namespace {

const std::string halves = "tours/half_precision.cuh", fragments = "tours/fragments.cuh";

TEST(Halves, Half) { expect_tour<tour_of_half>(halves, {.threads = 256, .blocks = 4}, 0xff4cb5be0e1d260); }
TEST(Halves, Bfloat16) {
  expect_tour<tour_of_bfloat16>(halves, {.threads = 256, .blocks = 4}, 0x9aff52ffb46d2963);
}

template <class T>
void expect_maths(double step) {
  const values x = draws(64, 0.5, 1.25, 1.0 / 128);
  const auto log = zeros<double>(11 * 64);
  sample(halves, {.tolerance = step})
      .run<tour_of_half_maths<T>>({.threads = 64}, log, array_of<detail::own_spelling<T>>(x));
  const values got = values_of(log);
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double a = x[i % 64];
    const double wanted[] = {std::sqrt(a),    1 / std::sqrt(a), 1 / a,       std::log(a),
                             std::log2(a),    std::log10(a),    std::exp(a), std::exp2(a),
                             std::pow(10, a), std::sin(a),      std::cos(a)};
    ASSERT_NEAR(got[i], wanted[i / 64], step * std::abs(wanted[i / 64]))
        << "function " << i / 64 << " of " << a;
  }
}

TEST(Halves, MathsOfHalf) { expect_maths<__half>(0x1p-10); }
TEST(Halves, MathsOfBfloat16) { expect_maths<__nv_bfloat16>(0x1p-7); }

TEST(Halves, Constants) {
  const auto out = zeros(2);
  sample(halves).run<read_constants>({}, out);
  EXPECT_TRUE(near(out, {65504, 1}));
}

TEST(Halves, HaveLimits) {
  EXPECT_EQ(static_cast<float>(std::numeric_limits<__half>::max()), 65504);
  EXPECT_EQ(static_cast<float>(std::numeric_limits<const __half>::epsilon()), 0x1p-10f);
  EXPECT_EQ(static_cast<float>(std::numeric_limits<__nv_bfloat16>::lowest()), -0x1.fep127f);
}

TEST(Halves, PairsTakeBraces) {
  const auto of_halves = zeros(4), of_bfloat16s = zeros(4);
  sample(halves).run<assign_braces<__half2>>({}, of_halves);
  sample(halves).run<assign_braces<__nv_bfloat162>>({}, of_bfloat16s);
  EXPECT_TRUE(near(of_halves, {2, 3, 3, 4}));
  EXPECT_TRUE(near(of_bfloat16s, {2, 3, 3, 4}));
}

// With the toolkit's types, g++ warns about these assignments.
#ifndef __CUDA_FP16_H__
template <class T>
float through_volatile_memory(T value) {
  static_assert(std::is_trivially_copyable_v<T>);
  volatile T cells[2];
  cells[0] = value;
  cells[1] = cells[0];
  const T copy = cells[0];
  value = cells[1];
  return copy + value;
}

TEST(Halves, PassThroughVolatileMemory) {
  EXPECT_EQ(through_volatile_memory<__half>(1.5f), 3);
  EXPECT_EQ(through_volatile_memory<__nv_bfloat16>(1.5f), 3);
}
#endif

TEST(Halves, ArraysOfPairs) {
  const auto x = counting<half>(64), y = counting<half>(64);
  launch<axpy_on_pairs>({.threads = 32}, reinterpret<half2>(y), reinterpret<half2>(x), 2.0f);
  EXPECT_TRUE(follows(y, 64, [](auto i) { return 3 * i; }));
}

TEST(Intrinsics, PackedIntegers) {
  expect_tour<tour_of_packed_integers>("tours/intrinsics.cuh", {.threads = 256}, 0x879c586679b04c94);
}

TEST(Wmma, SquareFragments) {
  expect_tour<tour_of_fragments<16, 16>>(fragments, {.threads = 32}, 0xa51f432050067e00);
}
TEST(Wmma, TallFragments) {
  expect_tour<tour_of_fragments<32, 8>>(fragments, {.threads = 32}, 0xe0c852a7260ef544);
}
TEST(Wmma, WideFragments) {
  expect_tour<tour_of_fragments<8, 32>>(fragments, {.threads = 32}, 0xab56790f650f914c);
}
TEST(Wmma, FragmentsOfDoublesAndTf32) {
  expect_tour<tour_of_fragments<8, 8>>(fragments, {.threads = 32}, 0xc574613c8b809c5);
}

TEST(Wmma, TheCpuRefusesPartOfAWarp) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<fragment_of_half_a_warp>({.threads = 16}, zeros(256)), "all 32 lanes");
}

}  // namespace
}  // namespace cupric::test
