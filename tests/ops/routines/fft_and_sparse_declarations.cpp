#include "support/checks.hpp"

#include <cupric/fft.hpp>
#include <cupric/handles.hpp>
#include <cupric/raw.hpp>
#include <cupric/sparse.hpp>

#include "libs/cufft.hpp"
#include "libs/cusparse.hpp"
#include "ops/routines/declarations.hpp"

#if __has_include(<cufftXt.h>) && __has_include(<cusparse.h>)
#include <cufftXt.h>
#include <cusparse.h>
#define HAS_HEADERS
#endif

namespace cupric::test {
namespace {

TEST(Declarations, MatchTheHeadersOfCufftAndCusparse) {
#ifdef HAS_HEADERS
  CUPRIC_CUFFT_STATUSES(EXPECT_DECLARED_STATUS)
  CUPRIC_CUFFT_CONSTANTS(EXPECT_DECLARED_CONSTANT)
  CUPRIC_CUFFT_FUNCTIONS(EXPECT_DECLARED_FUNCTION)
  CUPRIC_CUSPARSE_STATUSES(EXPECT_DECLARED_STATUS)
  CUPRIC_CUSPARSE_CONSTANTS(EXPECT_DECLARED_CONSTANT)
  CUPRIC_CUSPARSE_FUNCTIONS(EXPECT_DECLARED_FUNCTION)
#else
  GTEST_SKIP() << "the headers were not found";
#endif
}

TEST(Declarations, AreExportedByCufft) { expect_exported("cufft", {CUPRIC_CUFFT_FUNCTIONS(FUNCTION_NAME)}); }

TEST(Declarations, AreExportedByCusparse) {
  std::vector<const char*> needed{CUPRIC_CUSPARSE_FUNCTIONS(FUNCTION_NAME)};
  std::erase(needed, std::string_view("cusparseSpMV_preprocess"));
  expect_exported("cusparse", needed);
}

TEST(Handles, OfCufftAndCusparseAreOnTheCurrentStream) {
  if (current_device().is_cpu()) {
    EXPECT_REFUSED(error, fft::cufft_handle(), "needs a GPU");
    EXPECT_REFUSED(error, cusparse_handle(), "needs a GPU");
    return;
  }
#ifdef HAS_HEADERS
  const stream other;
  const stream_scope on(other);
  cudaStream_t bound = nullptr;
  ASSERT_EQ(CUPRIC_RAW(cusparseGetStream)(cusparse_handle(), &bound), CUSPARSE_STATUS_SUCCESS);
  EXPECT_EQ(bound, other.native());
  // The user's settings do not reach cupric's own calls.
  CUPRIC_RAW(cusparseSetPointerMode)(cusparse_handle(), CUSPARSE_POINTER_MODE_DEVICE);
  EXPECT_TRUE(holds(matmul(sparse::eye_array(2), ones(2)), {1, 1}));

  const fft::cufft_handle plan;
  std::size_t bytes = 0;
  ASSERT_EQ(CUPRIC_RAW(cufftMakePlan1d)(plan.native(), 4, CUFFT_C2C, 1, &bytes), CUFFT_SUCCESS);
  const auto z = ones<std::complex<float>>(4);
  {
    const auto held = borrow(z);
    ASSERT_EQ(CUPRIC_RAW(cufftXtExec)(plan.native(), held.data(), held.data(), CUFFT_FORWARD), CUFFT_SUCCESS);
  }
  EXPECT_TRUE(holds(z, {4, 0, 0, 0}));
#else
  GTEST_SKIP() << "the headers were not found";
#endif
}

}  // namespace
}  // namespace cupric::test
