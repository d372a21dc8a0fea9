#include "libs/cusolver.hpp"
#include "ops/routines/declarations.hpp"

#if __has_include(<cublas_api.h>)
#include <cublas_v2.h>
#endif
#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
#endif

namespace cupric::test {
namespace {

TEST(Declarations, TellParametersApart) {
  EXPECT_TRUE((passed_alike<const void*, const float*>()));
  EXPECT_FALSE((passed_alike<int, std::int64_t>()));
  EXPECT_FALSE((passed_alike<int*, std::int64_t*>()));
  EXPECT_FALSE((passed_alike<std::int64_t, double>()));
  EXPECT_FALSE((passed_alike<void**, float*>()));
}

TEST(Declarations, MatchTheHeaderOfCublas) {
#ifdef CUBLAS_VER_MAJOR
  CUPRIC_DATA_TYPES(EXPECT_DECLARED_CONSTANT)
  CUPRIC_CUBLAS_STATUSES(EXPECT_DECLARED_STATUS)
  CUPRIC_CUBLAS_CONSTANTS(EXPECT_DECLARED_CONSTANT)
  CUPRIC_CUBLAS_FUNCTIONS(EXPECT_DECLARED_FUNCTION)
#else
  GTEST_SKIP() << "the header was not found";
#endif
}

TEST(Declarations, AreExportedByCublas) {
  expect_exported("cublas", {CUPRIC_CUBLAS_FUNCTIONS(FUNCTION_NAME)});
}

TEST(Declarations, MatchTheHeaderOfCusolver) {
#ifdef CUSOLVER_VERSION
  CUPRIC_CUSOLVER_STATUSES(EXPECT_DECLARED_STATUS)
  CUPRIC_CUSOLVER_CONSTANTS(EXPECT_DECLARED_CONSTANT)
  CUPRIC_CUSOLVER_FUNCTIONS(EXPECT_DECLARED_FUNCTION)
#if CUSOLVER_VERSION >= 11701
  CUPRIC_NEWER_CUSOLVER_FUNCTIONS(EXPECT_DECLARED_FUNCTION)
#endif
#else
  GTEST_SKIP() << "the header was not found";
#endif
}

TEST(Declarations, AreExportedByCusolver) {
  expect_exported("cusolver", {CUPRIC_CUSOLVER_FUNCTIONS(FUNCTION_NAME)});
}

}  // namespace
}  // namespace cupric::test
