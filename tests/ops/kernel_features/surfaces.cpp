#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void add_row_number(cudaSurfaceObject_t s) {
    float value;
    surf2Dread(&value, s, 4 * threadIdx.x, threadIdx.y);
    surf2Dwrite(value + 10 * threadIdx.y, s, 4 * threadIdx.x, threadIdx.y);
  }
  __global__ void blur_rows(cudaTextureObject_t in, cudaSurfaceObject_t out) {
    surf2Dwrite(tex2D<float>(in, threadIdx.x, threadIdx.y + 0.5f), out, 4 * threadIdx.x, threadIdx.y);
  }
  __global__ void cross_the_edges(cudaSurfaceObject_t s, float* out) {
    out[0] = surf2Dread<float>(s, -8, 1, cudaBoundaryModeClamp);
    out[1] = surf2Dread<float>(s, 400, 9, cudaBoundaryModeClamp);
    out[2] = surf2Dread<float>(s, 16, 1, cudaBoundaryModeZero);
    const float2 pair = surf2Dread<float2>(s, 80, 1, cudaBoundaryModeClamp);
    out[3] = pair.x * 10 + pair.y;
    surf2Dwrite(77.0f, s, 40, 0, cudaBoundaryModeClamp);
    surf2Dwrite(88.0f, s, 40, 2, cudaBoundaryModeZero);
  }
  __global__ void pass_along(cudaSurfaceObject_t line, cudaSurfaceObject_t volume, cudaSurfaceObject_t lines,
                             cudaSurfaceObject_t planes) {
    surf3Dwrite(surf1Dread<uchar4>(line, 4), volume, 0, 1, 1);
    surf1DLayeredwrite(surf3Dread<uchar4>(volume, 4, 0, 1), lines, 4, 0);
    surf2DLayeredwrite(surf1DLayeredread<uchar4>(lines, 0, 1), planes, 4, 0, 1);
    surf1Dwrite(surf2DLayeredread<uchar4>(planes, 0, 1, 0), line, 0);
  }
  __global__ void write_at(cudaSurfaceObject_t s, int x) { surf1Dwrite(1.0f, s, x); }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(Surfaces, AreReadAndWrittenByKernelsAndCopiedBack) {
  const auto x = counting({2, 3});
  const surface<float, 2> s(x);
  const auto before = s.to_array();
  launch<add_row_number>({.threads = {3, 2}}, s);
  EXPECT_TRUE(holds(s.to_array(), {2, 3}, {0, 1, 2, 13, 14, 15}));
  EXPECT_EQ(before.to_vector(), x.to_vector());
  s.assign(-x);
  EXPECT_EQ(s.to_array()(1, 2).item(), -5);
}

TEST(Surfaces, ShareTheirTexelsWithTextures) {
  surface<float, 2> even(from_host({0.0f, 16.0f, 0.0f, 0.0f}, {1, 4})), odd(zeros({1, 4}));
  const texture<float, 2> of_even(even, {.filter = filter::linear}), of_odd(odd, {.filter = filter::linear});
  const graph two_steps = capture([&] {
    launch<blur_rows>({.threads = 4}, of_even, odd);
    launch<blur_rows>({.threads = 4}, of_odd, even);
  });
  odd = {};
  two_steps.launch();
  EXPECT_TRUE(holds(even.to_array(), {1, 4}, {0, 4, 8, 4}));
  two_steps.launch();
  EXPECT_TRUE(holds(even.to_array(), {1, 4}, {0, 1, 4, 6}));
}

TEST(Surfaces, FollowTheirBoundaryModes) {
  const surface<float, 2> s(counting({3, 4}));
  const auto out = empty(4);
  launch<cross_the_edges>({}, s, out);
  EXPECT_TRUE(holds(out, {4, 11, 0, 67}));
  EXPECT_TRUE(holds(s.to_array(), {3, 4}, {0, 1, 2, 77, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST(Surfaces, HaveEveryRankAndLayers) {
  const auto numbered = [](const shape& extents, int first) {
    return reinterpret<uchar4>(counting<int>(extents) + first);
  };
  const surface<uchar4> line(numbered(2, 10));
  const surface<uchar4, 3> volume(numbered({2, 2, 2}, 20)),
      planes(numbered({2, 2, 2}, 40), {texture_layout::layered});
  const surface<uchar4, 2> lines(numbered({2, 2}, 30), {texture_layout::layered});
  launch<pass_along>({}, line, volume, lines, planes);
  EXPECT_TRUE(holds(reinterpret<int>(volume.to_array()), {2, 2, 2}, {20, 21, 22, 23, 24, 25, 11, 27}));
  EXPECT_TRUE(holds(reinterpret<int>(lines.to_array()), {2, 2}, {30, 25, 32, 33}));
  EXPECT_TRUE(holds(reinterpret<int>(planes.to_array()), {2, 2, 2}, {40, 41, 42, 43, 44, 32, 46, 47}));
  EXPECT_TRUE(holds(reinterpret<int>(line.to_array()), {42, 11}));
}

TEST(Surfaces, SettleTheExpressionsThatReadThem) {
  const surface<float> s(ones(2));
  const texture<float> t(s);
  // Far larger than what it reads, so that an array in the texture's place would be copied instead.
  const auto before = tabulate(1000, CUPRIC_LAMBDA((t), (int i) { return tex1D<float>(t, i); }));
  for_each(2, CUPRIC_LAMBDA((s), (int i) { surf1Dwrite(5.0f + i, s, 4 * i); }));
  EXPECT_TRUE(follows(before, 1000, [](auto) { return 1; }));
  EXPECT_TRUE(holds(s.to_array(), {5, 6}));
}

TEST(Surfaces, TrapOnTheCpu) {
  SKIP_UNLESS(!on_gpu(), "a GPU's trap ruins the context");
  const surface<float> s(zeros(4));
  EXPECT_FAULT(launch<write_at>({}, s, 16), "(16, 0, 0) is outside", "cudaBoundaryModeClamp");
  EXPECT_FAULT(launch<write_at>({}, s, 3), "counts bytes");
}

}  // namespace
}  // namespace cupric::test
