// Results that a loose tolerance, a narrow total or an overflow midway would spoil.
#include <cupric/linalg.hpp>
#include <cupric/sparse.hpp>
#include <future>

#include "ops/routines/hiding.hpp"
#include "support/checks.hpp"

namespace cupric::test {
namespace {

namespace la = linalg;

template <class T>
void expect_line_fit(std::int64_t points, double end, double tolerance) {
  const array<T> t = linspace<T>(0, end, points);
  const auto fit = la::lstsq(stack({ones<T>(points), t}, {.axis = 1}), 2 + 3 * t);
  EXPECT_EQ(fit.rank.item(), 2);
  EXPECT_NEAR(fit.x(0).item(), 2, tolerance);
  EXPECT_NEAR(fit.x(1).item(), 3, tolerance);
}

TEST(Rank, TheToleranceDoesNotGrowWithTheRows) {
  expect_line_fit<float>(10'000, 1000, 5e-3);
  expect_line_fit<float>(9'000'000, 1, 1e-3);
  expect_line_fit<double>(100'000, 1e11, 5e-3);
  const array<float> wide = stack({ones(10'000), linspace(0, 1000, 10'000)});
  EXPECT_EQ(la::matrix_rank(wide).item(), 2);
  EXPECT_TRUE(allclose(matmul(wide, la::pinv(wide)), eye(2), {.atol = 0.2}));
  EXPECT_EQ(la::matrix_rank(eye(200) * linspace(1e-5f, 1, 200)).item(), 200);
}

template <class T>
void expect_rank_one(const shape& extents) {
  // Equal terms make the rounding errors of a long sum add up.
  const array<T> a = full<T>(extents, 0.1);
  EXPECT_TRUE(all(la::matrix_rank(a) == 1).item()) << extents;
  const auto each = static_cast<double>(extents[-2] * extents[-1]);
  EXPECT_TRUE(allclose(la::pinv(a), 10 / each, {.rtol = 1e-3, .atol = 0})) << extents;
}

TEST(Rank, RoundingErrorsDoNotCount) {
  for (const shape& extents : {shape(100'000, 3), shape(3, 100'000), shape(200, 200), shape(2, 1000, 3)}) {
    expect_rank_one<float>(extents);
    expect_rank_one<std::complex<double>>(extents);
  }
}

TEST(Determinant, KeepsItsDigitsThroughASubnormalProduct) {
  EXPECT_FLOAT_EQ(la::det(eye(4) * from_host({4e-23f, 1e19f, 5e-23f, 1e19f})).item(), 2e-7f);
  const auto z = from_host<std::complex<double>>({{0, 4e-162}, 1e150, 5e-162, 1e150});
  EXPECT_TRUE(holds(la::det(eye<double>(4) * z), {}, {number(0, 2e-23)}, 4));
}

TEST(VectorNorm, OfAnyOrderLeavesTheRangeOnlyIfItsResultDoes) {
  EXPECT_FLOAT_EQ(la::vector_norm(full(2, 1e5f), {.ord = 10}).item(), 107'177.35f);
  const auto rows = from_host({1e300, -1e300, 1e-300, 1e-300, 0.0, 0.0, HUGE_VAL, 1.0}, {4, 2});
  const double root = std::cbrt(2.0);
  EXPECT_TRUE(
      holds(la::vector_norm(rows, {.axis = 1, .ord = 3}), 4, {root * 1e300, root * 1e-300, 0, HUGE_VAL}, 8));
  EXPECT_TRUE(holds(la::vector_norm(transpose(rows), {.axis = 0, .keepdims = true, .ord = -3}), {1, 4},
                    {1e300 / root, 1e-300 / root, 0, 1}, 8));
  EXPECT_EQ(la::vector_norm(zeros(0), {.ord = 3}).item(), 0);
}

template <class T>
void expect_sizes_of_single_elements() {
  const auto column = astype<T>(from_host({-3, 4, -5}, {3, 1}));
  for (const double order : {1.0, 2.0, 3.0, -2.0, HUGE_VAL})
    EXPECT_TRUE(holds(la::vector_norm(column, {.axis = 1, .ord = order}), 3, {3, 4, 5}, 4)) << order;
  EXPECT_TRUE(holds(la::matrix_norm(reshape(column, {3, 1, 1})), 3, {3, 4, 5}));
}

TEST(VectorNorm, OfOneElementIsItsSize) {
  expect_sizes_of_single_elements<int>();
  expect_sizes_of_single_elements<float>();
  expect_sizes_of_single_elements<double>();
  expect_sizes_of_single_elements<std::complex<double>>();
}

TEST(Spectra, KeepTheSmallElementsOfABadlyScaledMatrix) {
  // The companion of the polynomial with roots 1, 2, 3 and 4 times `unit`.
  for (const float unit : {1e2f, 1e3f, 3e4f, 1e7f, 1e9f}) {
    const array<float> companion = eye<float>(4, {.k = -1});
    companion(0) = from_host({10.0f, -35 * unit, 50 * unit * unit, -24 * unit * unit * unit}) * unit;
    EXPECT_TRUE(allclose(sort(real(la::eigvals(companion))) / unit, arange(1.0f, 5.0f), {.rtol = 1e-3}))
        << unit;
  }
  const auto sizes = [](const auto& a) { return sort(abs(la::eig(a).eigenvalues)); };
  EXPECT_TRUE(allclose(sizes(from_host({1.0f, 1e25f, 1e-25f, 1.0f}, {2, 2})), from_host({0.0f, 2.0f}),
                       {.atol = 1e-6}));
  EXPECT_TRUE(allclose(sizes(from_host({1.0, 1e170, 1e-170, 1.0}, {2, 2})), from_host({0.0, 2.0})));
  const auto graded = from_host({1e30f, 0.0f, 0.0f, 1e-20f}, {2, 2});
  EXPECT_FLOAT_EQ(la::svdvals(graded)(1).item(), 1e-20f);
  EXPECT_FLOAT_EQ(la::eigvalsh(graded)(0).item(), 1e-20f);
}

TEST(Expm, OverflowsOnlyWhereTheFastModeReaches) {
  const double e = std::exp(1.0), infinity = INFINITY;
  const auto gives = [](const array<double>& a, std::initializer_list<double> want) {
    const auto got = la::expm(stack({a, transpose(a)})), expected = from_host(want, a.shape());
    EXPECT_TRUE(allclose(got, stack({expected, transpose(expected)}), {.rtol = 1e-12, .atol = 0})) << got;
  };
  for (const double fast : {1000.0, 3000.0, 1e6}) {
    gives(from_host({fast, 0.0, 0.0, 1.0}, {2, 2}), {infinity, 0, 0, e});
    gives(from_host({fast, -1.0, 0.0, 1.0}, {2, 2}), {infinity, -infinity, 0, e});
    gives(from_host({fast, 1.0, 1.0, 1.0}, {2, 2}), {infinity, infinity, infinity, infinity});
    gives(from_host<double>({fast, 1, 1, 0, 1, 2, 0, 0, -1}, {3, 3}),
          {infinity, infinity, infinity, 0, e, e - 1 / e, 0, 0, 1 / e});
    gives(from_host<double>({fast, 0, 0, 0, 0, 1, 0, -1, 0}, {3, 3}),
          {infinity, 0, 0, 0, std::cos(1.0), std::sin(1.0), 0, -std::sin(1.0), std::cos(1.0)});
  }
  gives(from_host({-infinity, 0.0, 0.0, 1.0}, {2, 2}), {0, 0, 0, e});
  const auto turning = la::expm(from_host<std::complex<double>>({{3000, 1}, 1, 0, {0, 1}}, {2, 2}));
  EXPECT_FALSE(isfinite(turning(0, 1)).item());
  EXPECT_EQ(turning(1, 0).item(), 0.0);
  EXPECT_LT(std::abs(turning(1, 1).item() - std::polar(1.0, 1.0)), 1e-13);
}

TEST(Expm, KeepsTheSlowRatesOfAStiffChain) {
  for (const double fast : {1e3, 1e12, 1e18}) {
    for (const double feed : {0.0, 1.3, 50 * fast}) {
      const auto lower = from_host({-1.3, 0.0, feed, -fast}, {2, 2});
      const double left = std::exp(-1.3), fed = left * feed / (fast - 1.3);
      const auto want = from_host({left, 0.0, fed, 0.0}, {2, 2});
      const auto got = la::expm(stack({lower, transpose(lower), zeros_like(lower)}));
      EXPECT_TRUE(allclose(got, stack({want, transpose(want), eye<double>(2)}), {.rtol = 1e-13, .atol = 0}))
          << got;
    }
  }
  // The fast state also feeds the slow one, which leaves half of its rate.
  EXPECT_NEAR(la::expm(from_host({-1.0, 5e14, 1.0, -1e15}, {2, 2}))(0, 0).item(), std::exp(-0.5), 1e-13);
  EXPECT_NEAR(la::expm(full({1, 1}, -50.0)).item() / std::exp(-50.0), 1, 1e-12);
}

template <class T>
void expect_norms_at_any_scale(const shape& extents, int axis) {
  const array<double> x = reshape(1 + arange<double>(count_of(extents)) % 13, extents);
  constexpr int reach = std::numeric_limits<T>::max_exponent - 24;
  for (const double order : {1.5, 2.0, 7.25, 40.0, -2.5}) {
    const array<double> want = pow(sum(pow(x, order), {.axis = axis}), 1 / order);
    for (const int exponent : {-reach, 0, reach}) {
      const double scale = std::ldexp(1.0, exponent);
      const array<T> scaled = astype<T>(x * scale);
      const array<T> norms = la::vector_norm(scaled, {.axis = axis, .ord = order});
      EXPECT_TRUE(allclose(astype<double>(norms) / scale, want,
                           {.rtol = 16 * std::numeric_limits<T>::epsilon(), .atol = 0}))
          << extents << " order " << order << " exponent " << exponent;
    }
  }
}

TEST(VectorNorm, ScalesWithItsElements) {
  expect_norms_at_any_scale<float>(70'001, 0);
  expect_norms_at_any_scale<float>({300, 40}, 0);
  expect_norms_at_any_scale<double>({5, 100}, 1);
  EXPECT_TRUE(std::isnan(la::vector_norm(from_host({1.0f, NAN, INFINITY}), {.ord = 3}).item()));
}

TEST(SparseProduct, KeepsTheDigitsOfALongRow) {
  constexpr int length = 1'100'000;
  const array<float> dense = full({3, length}, 0.1f);
  dense(1, S(2, {})) = 0;
  const sparse::csr_array<float> a(dense);
  const auto want = from_host({length * 0.1f, 0.2f, length * 0.1f});
  EXPECT_TRUE(allclose(matmul(a, ones(length)), want, {.rtol = 1e-4}));
  EXPECT_TRUE(allclose(matmul(a.tocsc(), ones(length)), want, {.rtol = 1e-4}));
  EXPECT_TRUE(allclose(matmul(a, ones({length, 2})), want(S(), newaxis), {.rtol = 1e-4}));
}

TEST(SparseProduct, KeepsTheDigitsOfOneLongRowAmongManyShort) {
  constexpr int length = 300'000;
  const sparse::csr_array<float> a = sparse::coo_array<float>(
      full(length, 0.1f), {zeros<int>(length), arange<int>(length)}, {length, length});
  EXPECT_NEAR(matmul(a, ones(length))(0).item(), 30'000, 3);
  EXPECT_NEAR(matmul(a.tocsc(), ones(length))(0).item(), 30'000, 3);
  EXPECT_NEAR(matmul(a.tocsc(), ones({length, 2}))(0, 1).item(), 30'000, 3);
}

TEST(ShortFloats, StayFloatsBetweenProducts) {
  const auto large = full<half>({2, 2}, 512), small = full<half>({2, 2}, 0x1p-12);
  EXPECT_TRUE(holds(einsum("ij,jk,kl->il", large, large, small), {2, 2}, {256, 256, 256, 256}));
  EXPECT_TRUE(holds(einsum("ij,k->k", full<half>({2, 2}, 32768), small(0)), {32, 32}));
  const auto odd = astype<bfloat16>(from_host({256, 1, -256, 0}, {2, 2}));
  EXPECT_TRUE(holds(einsum("ij,i->", odd, ones<bfloat16>(2)), {}, {1}));
  // Its square overflows, and its cube is zero.
  const auto shift = astype<half>(512 * eye(3, {.k = 1}));
  EXPECT_EQ(count_nonzero(la::matrix_power(shift, 3)).item(), 0);
}

CHILD_PROGRAM(multiplies_with_a_serial_blas) {
  const auto max_callers = [] {
    const auto batch = ones<double>({128, 48, 48});
    return max(matmul(batch, batch)).item();
  };
  auto other_thread = std::async(std::launch::async, max_callers);
  EXPECT_EQ(max_callers(), 1);
  EXPECT_EQ(other_thread.get(), 1);
}

TEST(Blas, OneThatIsNotThreadSafeGetsOneCallerAtATime) {
  if (!std::filesystem::exists(SERIAL_BLAS_FOLDER)) GTEST_SKIP() << "needs the build tree";
  environment variables = with_libraries_from(SERIAL_BLAS_FOLDER);
  variables.insert({{"CUPRIC_DEVICE", "cpu"}, {"CUPRIC_THREADS", "4"}});
  const outcome child = run_child("multiplies_with_a_serial_blas", variables);
  EXPECT_EQ(child.status, 0) << child.output;
}

}  // namespace
}  // namespace cupric::test
