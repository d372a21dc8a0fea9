// Products and solvers among streams, in graphs, and beside direct calls.
#include <cupric/graph.hpp>
#include <cupric/handles.hpp>
#include <cupric/linalg.hpp>
#include <cupric/raw.hpp>
#include <cupric/stream.hpp>

#include "ops/routines/dense_reference.hpp"

#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
#endif

namespace cupric::test {
namespace {

namespace la = linalg;

TEST(Streams, OfProductsDoNotShareWorkspace) {
  // This shape splits its sums through the workspace. There are more streams than workspaces are kept.
  const auto x = cu::ones({32, uses_gpu() ? 1 << 18 : 64});
  const std::vector<cu::stream> streams(11);
  std::vector<array<float>> inputs, results;
  for (int i = 0; i < 22; ++i) inputs.emplace_back(x * i);
  for (int i = 0; i < 22; ++i) {
    const stream_scope on(streams[i % streams.size()]);
    results.push_back(cu::matmul(inputs[i], cu::transpose(x)));
  }
  for (int i = 0; i < 22; ++i) EXPECT_TRUE(cu::all(results[i] == x.shape()[1] * i).item()) << i;
}

/// The first use of each library is inside the capture.
CHILD_PROGRAM(replays_linear_algebra) {
  for (const shape& extents : {shape(40, 40), shape(3, 5, 5)}) {
    const auto one = cu::eye<double>(extents[-1]);
    const array<double> a = cu::ones<double>(extents) * one * 2, x = cu::copy(a),
                        dets = cu::zeros<double>(extents);
    const auto whole = cu::full<int>({8, 8}, 1);
    const cu::graph step = cu::capture([&] {
      x.assign(cu::matmul(a, cu::matmul(a, x)));
      x.assign(la::solve(a, x, {.check = false}));
      x.assign(la::cho_solve(la::cho_factor(a / 2, {.check = false}), x));
      x.assign(abs(la::qr(x).r));
      dets.assign(la::slogdet(x).logabsdet(ellipsis, newaxis, newaxis));
      whole.assign(cu::matmul(whole, whole));
    });
    EXPECT_TRUE(cu::array_equal(x, a));
    for (int i = 0; i < 3; ++i) step.launch();
    EXPECT_TRUE(cu::allclose(x, a * 8));
    EXPECT_TRUE(cu::allclose(dets, extents[-1] * std::log(16)));
    EXPECT_EQ(whole(7, 7).item(), 1 << 21);
  }
}

TEST(Graphs, ReplayProductsAndSolves) {
  const outcome child = run_child("replays_linear_algebra");
  EXPECT_EQ(child.status, 0) << child.output;
}

TEST(Graphs, RefuseRoutinesThatWait) {
  const auto a = cu::eye<double>(3);
  EXPECT_REFUSED(error, cu::capture([&] { static_cast<void>(la::inv(a)); }), "inv without {.check = false}");
  EXPECT_REFUSED(error, cu::capture([&] { static_cast<void>(la::svd(a)); }), "svd", "capture");
  EXPECT_EQ(la::det(a).item(), 1);
}

TEST(Handles, FollowTheCurrentStreamAndAreTheUsersOwn) {
#ifdef CUSOLVER_VERSION
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU";
  const auto x = cu::ones({24, 24});
  const cu::stream other;
  const stream_scope on(other);
  cudaStream_t bound = nullptr;
  cu::check(CUPRIC_RAW(cusolverDnGetStream)(cu::cusolver_handle(), &bound));
  EXPECT_EQ(bound, other.native());
  {
    const auto held = cu::borrow(x);
    const float factor = 2;
    cu::check(CUPRIC_RAW(cublasSscal_v2)(cu::cublas_handle(), held.size(), &factor, held.data(), 1));
  }
  cu::check(CUPRIC_RAW(cublasSetPointerMode_v2)(cu::cublas_handle(), CUBLAS_POINTER_MODE_DEVICE));
  EXPECT_TRUE(cu::all(cu::matmul(x, x) == 24 * 4).item());
  cu::check(CUPRIC_RAW(cublasSetPointerMode_v2)(cu::cublas_handle(), CUBLAS_POINTER_MODE_HOST));
#else
  GTEST_SKIP() << "the header was not found";
#endif
}

}  // namespace
}  // namespace cupric::test
