#include <cupric/handles.hpp>
#include <cupric/io.hpp>
#include <cupric/linalg.hpp>
#include <cupric/sparse.hpp>
#include <fstream>

#include "ops/routines/dense_reference.hpp"
#include "ops/routines/hiding.hpp"
#include "support/python.hpp"

namespace cupric::test {
namespace {

namespace la = linalg;

template <class T>
array<T> noise_array(const shape& extents, unsigned seed = 1) {
  return detail::access::make<array<T>>(std::move(upload(noise(detail::dtype_of<T>, extents, seed)).value));
}

/// Collects our results, for one run of Python to compare with its own.
class peer_check {
 public:
  void define(const std::string& name, const any_operand& x) {
    detail::save_npy(folder_ / (name + ".npy"), x);
    script_ += name + " = np.load('" + name + ".npy')\n";
  }

  void expect(const any_operand& got, const std::string& python) {
    const std::string name = "got" + std::to_string(count_++);
    define(name, got);
    script_ += "check(" + name + ", " + python + ", \"" + python + "\")\n";
  }

  testing::AssertionResult agrees() const { return folder_.run(script_); }

 private:
  python_folder folder_;
  /// Debian 12 has NumPy 1.24, so these scripts keep to its spellings.
  std::string script_ = R"(import numpy.linalg as la, scipy.linalg as sla
def check(got, want, call):
    assert (got.shape, got.dtype) == (want.shape, want.dtype), (call, got, want)
    np.testing.assert_allclose(got, want, 1e-9, 1e-11, err_msg=call)
)";
  int count_ = 0;
};

template <class T>
void expect_agreement() {
  const array<T> a = noise_array<T>({3, 5, 5}), tall = noise_array<T>({7, 5}, 2), v = noise_array<T>(5, 3),
                 w = noise_array<T>(7, 4);
  const array<T> spd = cu::einsum("bij,bkj->bik", a, conj(a)) + cu::eye<T>(5),
                 deficient = cu::matmul(tall(S(), S(2)), a(0, S(2)));
  peer_check peer;
  for (const auto& [name, x] :
       {std::pair("a", a), {"tall", tall}, {"v", v}, {"w", w}, {"spd", spd}, {"deficient", deficient}})
    peer.define(name, x);

  peer.expect(la::solve(a, v), "la.solve(a, v[None, :, None])[..., 0]");
  peer.expect(la::lu_solve(la::lu_factor(a(0)), a), "la.solve(a[:1], a)");
  peer.expect(la::cho_solve(la::cho_factor(spd), v), "la.solve(spd, v[None, :, None])[..., 0]");
  peer.expect(la::solve_triangular(spd(0), v), "sla.solve_triangular(spd[0], v)");
  peer.expect(la::inv(a), "la.inv(a)");
  peer.expect(la::det(a), "la.det(a)");
  const auto [sign, logarithm] = la::slogdet(a);
  peer.expect(sign, "la.slogdet(a)[0]");
  peer.expect(logarithm, "la.slogdet(a)[1]");
  if constexpr (std::is_same_v<T, double>) {
    // Libraries measure a complex pivot differently.
    const auto [p, l, u] = la::lu(tall);
    peer.expect(p, "sla.lu(tall)[0]");
    peer.expect(l, "sla.lu(tall)[1]");
    peer.expect(u, "sla.lu(tall)[2]");
  }
  peer.expect(la::cholesky(spd), "la.cholesky(spd)");
  peer.expect(abs(la::qr(tall).r), "abs(la.qr(tall)[1])");
  peer.expect(abs(la::svd(tall).vh), "abs(la.svd(tall)[2])");
  peer.expect(la::svdvals(a), "la.svd(a)[1]");
  peer.expect(la::eigvalsh(a, {.upper = true}), "la.eigvalsh(a, 'U')");
  peer.expect(abs(la::eigh(spd).eigenvectors), "abs(la.eigh(spd)[1])");
  peer.expect(cu::sum(exp(la::eigvals(a))), "np.exp(la.eigvals(a) + 0j).sum()");
  peer.expect(cu::sum(abs(la::eig(a).eigenvectors)), "abs(la.eig(a)[1]).sum()");
  const auto [x, residuals, rank, s] = la::lstsq(tall, w);
  peer.expect(x, "la.lstsq(tall, w, rcond=None)[0]");
  peer.expect(residuals, "la.lstsq(tall, w, rcond=None)[1][0]");
  peer.expect(la::lstsq(deficient, w).x, "la.lstsq(deficient, w, rcond=None)[0]");
  peer.expect(la::pinv(deficient), "la.pinv(deficient)");
  peer.expect(la::pinv(tall, {.rtol = 0.5}), "la.pinv(tall, 0.5)");
  peer.expect(la::matrix_rank(deficient), "np.int64(2)");
  for (const int power : {-3, -1, 0, 1, 6})
    peer.expect(la::matrix_power(a, power), "la.matrix_power(a, " + std::to_string(power) + ")");
  for (const int offset : {-3, 0, 9})
    peer.expect(la::trace(tall, {offset}), "np.trace(tall, offset=" + std::to_string(offset) + ")");
  peer.expect(la::cross(a(0, S(3)), tall(S(3), S(1)), {.axis = 0}),
              "np.cross(a[0, :3], tall[:3, :1], axis=0)");
  peer.expect(la::vector_norm(a), "la.norm(a.ravel())");
  peer.expect(la::matrix_norm(a, {.keepdims = true}), "la.norm(a, axis=(1, 2), keepdims=True)");
  if constexpr (std::is_same_v<T, double>) {
    peer.expect(la::matrix_norm(tall, {.ord = la::nuclear}), "la.norm(tall, ord='nuc')");
    for (const double order : {-HUGE_VAL, -2.0, -1.0, 0.0, 1.0, 2.0, 3.5, HUGE_VAL}) {
      const std::string ord = "ord=float('" + printed(order) + "'))";
      peer.expect(la::vector_norm(tall, {.axis = 1, .ord = order}), "la.norm(tall, axis=1, " + ord);
      if (order != 0 && order != 3.5)
        peer.expect(la::matrix_norm(tall, {.ord = order}), "la.norm(tall, " + ord);
    }
  }
  EXPECT_TRUE(peer.agrees());
}

TEST(Linalg, AgreesWithNumPyAndSciPyOnReals) { expect_agreement<double>(); }
TEST(Linalg, AgreesWithNumPyAndSciPyOnComplexNumbers) { expect_agreement<std::complex<double>>(); }

TEST(Linalg, ComputesIntegersInDoubleAndShortFloatsInFloat) {
  const auto a = cu::from_host({1, 1, 1, 0}, {2, 2});
  const array<double> inverse = la::inv(a);
  EXPECT_TRUE(cu::array_equal(inverse, cu::from_host({0, 1, 1, -1}, {2, 2})));
  static_assert(std::is_same_v<decltype(la::det(cu::astype<half>(a))), array<float>>);
  EXPECT_EQ(la::matrix_power(a, 30)(0, 1).item(), 832'040);
  EXPECT_EQ(la::trace(cu::full<std::int8_t>({3, 3}, 100)).item(), 300);
}

TEST(Linalg, NamesThePivotAndEntryOfASingularMatrix) {
  const array<double> batch = cu::ones<double>({2, 3, 1, 1}) * cu::eye<double>(3);
  batch(1, 2, 1, 1) = 0;
  const auto b = cu::ones<double>(3);
  EXPECT_REFUSED(linalg_error, la::solve(batch, b), "solve: matrix (1, 2) of the batch", "pivot 1 is 0",
                 "lstsq");
  EXPECT_REFUSED(linalg_error, la::inv(batch(1)), "inv: matrix 2 of the batch", "pivot 1");
  EXPECT_REFUSED(linalg_error, la::lu_factor(batch(1, 2)), "the matrix is singular", "pivot 1");
  EXPECT_REFUSED(linalg_error, la::solve_triangular(batch, b), "matrix (1, 2)", "pivot 1");
  EXPECT_REFUSED(linalg_error, la::cholesky(batch), "matrix (1, 2)", "not positive definite", "pivot 1");
  EXPECT_REFUSED(linalg_error, la::cho_factor(-batch(0, 0)), "the matrix is not positive definite",
                 "pivot 0");
  EXPECT_TRUE(cu::array_equal(la::det(batch(1)), cu::from_host({1, 1, 0})));
  EXPECT_EQ(la::slogdet(batch(1)).logabsdet(2).item(), -HUGE_VAL);
  EXPECT_TRUE(holds(la::solve(batch, b, {.check = false})(0, 0), {1, 1, 1}));
}

TEST(Linalg, TellsRoundingErrorFromBadScaling) {
  const array<double> tenths = (counting<double>({3, 3}) + 1) / 10;
  EXPECT_REFUSED(linalg_error, la::inv(tenths), "singular", "pivot 2");
  const auto scaled = cu::from_host({1.0, 0.0, 0.0, 1.0, 1e-200, 0.0, 0.0, 1.0, 1e100}, {3, 3});
  EXPECT_DOUBLE_EQ(la::inv(scaled)(1, 1).item(), 1e200);
}

template <class T, class Real>
void expect_solutions_at_the_ends_of_the_range(T unit) {
  using limits = std::numeric_limits<Real>;
  const Real huge = limits::max() * Real(0.9), tiny = limits::min() / 64;
  const auto pattern = cu::from_host({unit, unit, -unit, unit}, {2, 2});
  const auto x = cu::from_host({T(0.25), T(-0.5)});
  const auto expect_solved = [&](const array<T>& a, const array<T>& wanted) {
    const array<T> b = cu::sum(a * wanted, {.axis = -1, .keepdims = true});
    for (const array<T>& got : {la::solve(a, b), la::lu_solve(la::lu_factor(a), b)})
      EXPECT_TRUE(cu::allclose(got(cu::ellipsis, 0), wanted, {.rtol = 1e-4, .atol = 0})) << a << got;
    if (a.ndim() > 2) return;
    const array<T> got = cu::sparse::spsolve(cu::sparse::csr_array<T>(a), b);
    EXPECT_TRUE(cu::allclose(got(S(), 0), wanted, {.rtol = 1e-4, .atol = 0})) << a << got;
  };
  expect_solved(pattern * huge, x);
  expect_solved(pattern * tiny, x);
  expect_solved(pattern * cu::from_host({huge, Real(1), tiny}, {3, 1, 1}), x);
  // The squares of these leave the range.
  const auto roots = cu::from_host({std::sqrt(huge) * 4096, std::sqrt(tiny) / 4096}, {2, 1, 1});
  expect_solved(pattern * roots, x);
  expect_solved(pattern * cu::from_host({tiny, Real(1)}, {2, 1}), x);
  expect_solved(pattern * cu::from_host({tiny, Real(1)}), x * cu::from_host({Real(1), tiny}));
  expect_solved(pattern * cu::from_host({huge / 1024, tiny * 0x1p20f}, {2, 1}), x);
  for (const array<Real>& scales : {cu::from_host({huge, Real(1), tiny}, {3, 1, 1}), roots}) {
    const auto triangle = cu::triu(pattern) * scales;
    const array<T> sums = cu::sum(triangle * x, {.axis = -1, .keepdims = true});
    EXPECT_TRUE(cu::allclose(la::solve_triangular(triangle, sums)(cu::ellipsis, 0), x, {.rtol = 1e-4}));
  }
  const array<T> a = pattern * huge;
  EXPECT_TRUE(cu::allclose(la::solve(a, a(S(), 0)), cu::from_host({T(1), T(0)}), {.atol = 1e-6}));
  const array<T> b = cu::sum(a * x, {.axis = -1});
  EXPECT_TRUE(cu::allclose(la::solve_tridiagonal(a(1, S(1)), cu::diagonal(a), a(0, S(1, 2)), b), x));
  EXPECT_TRUE(cu::allclose(la::inv(a) * huge, la::inv(pattern), {.rtol = 1e-4}));
  EXPECT_REFUSED(linalg_error, la::inv(cu::full({2, 2}, unit * tiny)), "singular", "pivot 1");
}

TEST(Linalg, SolvesSystemsWhosePivotsLeaveTheRange) {
  expect_solutions_at_the_ends_of_the_range<float, float>(1);
  expect_solutions_at_the_ends_of_the_range<double, double>(1);
  expect_solutions_at_the_ends_of_the_range<std::complex<float>, float>({1, 1});
  expect_solutions_at_the_ends_of_the_range<std::complex<double>, double>({1, 1});
  EXPECT_TRUE(
      holds(la::solve(cu::from_host({HUGE_VAL, 0.0, 0.0, 4.0}, {2, 2}), cu::ones<double>(2)), {0, 0.25}));
}

template <class T, class Real>
void expect_factors_at_the_ends_of_the_range(T unit) {
  using limits = std::numeric_limits<Real>;
  const Real huge = std::ldexp(Real(1), limits::max_exponent - 2), tiny = limits::min() / 64;
  const array<T> pattern = cu::from_host({2, 1, 0, -2, 3, 1, 1, 0, 2}, {3, 3}) * unit;
  const T plain = Real(17) * unit * unit * unit;
  const auto expect_determinant = [&](std::array<Real, 3> scales) {
    const auto column = cu::from_host(scales, {3, 1});
    const double log_size = std::log(std::abs(plain)) + cu::sum(log(cu::astype<double>(column))).item();
    for (const array<T>& a : {array<T>(pattern * column), array<T>(pattern * cu::transpose(column))}) {
      for (const array<T>& given : {a, array<T>(cu::stack({a, a}))}) {
        const auto [sign, size] = la::slogdet(given);
        EXPECT_TRUE(cu::allclose(sign, plain / std::abs(plain))) << a << sign;
        EXPECT_TRUE(cu::allclose(size, log_size, {.atol = 1e-4})) << a << size;
        if (std::abs(log_size) < 50) {
          EXPECT_TRUE(cu::allclose(la::det(given), plain * (scales[0] * scales[1] * scales[2]), {.atol = 0}));
        }
      }
    }
  };
  expect_determinant({huge, tiny, 1});
  expect_determinant({tiny, huge, 1});
  expect_determinant({tiny, tiny, tiny});
  expect_determinant({huge, huge, huge});

  // No row or column of this is small.
  const array<T> graded = cu::from_host<Real>({1, 1, 0, 0, tiny, 1, 0, 0, 1}, {3, 3}) * T(1);
  EXPECT_EQ(la::det(graded).item(), T(tiny));

  const auto [p, l, u] = la::lu(pattern);
  const auto [tiny_p, tiny_l, tiny_u] = la::lu(pattern * tiny);
  EXPECT_TRUE(cu::array_equal(tiny_p, p));
  EXPECT_TRUE(cu::allclose(tiny_l, l)) << tiny_l;
  EXPECT_TRUE(cu::allclose(tiny_u * huge * 64, u, {.rtol = 1e-4, .atol = 1e-4})) << tiny_u;
}

TEST(Linalg, FactorsMatricesWhosePivotsLeaveTheRange) {
  expect_factors_at_the_ends_of_the_range<float, float>(1);
  expect_factors_at_the_ends_of_the_range<double, double>(1);
  expect_factors_at_the_ends_of_the_range<std::complex<float>, float>({1, 1});
  expect_factors_at_the_ends_of_the_range<std::complex<double>, double>({1, 1});
  EXPECT_EQ(la::slogdet(cu::eye(5)).logabsdet.item(), 0);
  // Each pivot after the first is the rounding error of the last.
  EXPECT_EQ(la::det(cu::full({40, 40}, 0.41f)).item(), 0);
}

TEST(Linalg, ScalesNoMatrixThatIsBetterAsItIs) {
  const auto near = [](const auto& got, const auto& want) { return cu::allclose(got, want, {.atol = 0}); };
  const auto first = cu::from_host({1.f, 0.f, 0.f});
  const auto wide = cu::from_host({1e20f, 1e20f, 0.f, 0.f, 1e-30f, 1e20f, 0.f, 0.f, 1.f}, {3, 3});
  EXPECT_TRUE(near(la::det(wide), 1e-10f));
  EXPECT_TRUE(near(la::solve(wide, first * 1e20f), first));
  EXPECT_TRUE(near(cu::sparse::spsolve(cu::sparse::csr_array<float>(wide), first * 1e20f), first));

  const auto graded = cu::from_host({1.f, 1e30f, 0.f, 1e-25f}, {2, 2});
  const array<float> with_nan = cu::stack({graded, cu::from_host({NAN, 1.f, 1.f, 1.f}, {2, 2})});
  EXPECT_TRUE(near(la::lu(with_nan).u(0), graded));
  EXPECT_EQ(la::lu(graded * cu::from_host({1.f, 1e-14f}, {2, 1})).u(1, 1).item(), 1e-25f * 1e-14f);
  EXPECT_TRUE(near(la::det(with_nan)(0), 1e-25f));
  EXPECT_TRUE(std::isnan(la::det(with_nan)(1).item()));
  EXPECT_TRUE(near(la::solve_triangular(with_nan, first(S(2)))(0), first(S(2))));
  EXPECT_TRUE(near(la::solve_triangular(cu::from_host({1e-39f, 1.f, 0.f, 1.f}, {2, 2}), first(S(2)) * 1e-39f),
                   first(S(2))));

  // Wilkinson's matrix, whose pivots double.
  const array<float> growing = cu::eye(120) - cu::tril(cu::ones({120, 120}), {.k = -1});
  growing(S(), -1) = 1;
  EXPECT_TRUE(near(la::det(growing), 0x1p119f));
}

TEST(Linalg, FactorsAComplexBatchThatSpansTheRange) {
  using complex = std::complex<float>;
  for (const int n : {3, 40}) {
    const array<float> columns = cu::ones(n);
    columns(S(2)) = cu::from_host({0x1p100f, 0x1p-100f});
    const array<complex> plain = cu::eye<complex>(n) * complex(0.6f, 0.8f);
    plain(S(3), S(3)) = cu::from_host({2, 1, 0, -2, 3, 1, 1, 0, 2}, {3, 3}) * complex(1, 1);
    const array<complex> a = plain * columns, both = cu::stack({a, a});
    EXPECT_TRUE(cu::allclose(la::solve(both, cu::sum(plain, {.axis = -1})) * columns, 1)) << n;
    EXPECT_TRUE(cu::allclose(la::det(both), la::det(plain), {.rtol = 1e-4})) << n;
    const auto [p, l, u] = la::lu(both);
    EXPECT_TRUE(cu::allclose(cu::matmul(cu::matmul(p, l), u / columns), plain, {.atol = 1e-5})) << n;
  }
}

template <class T>
void expect_small_systems_solved() {
  for (const int n : {1, 2, 3, 4, 5, 8, 11, 16, 17, 31, 32}) {
    const array<T> a = noise_array<T>({3, 1, 23, n, n}, n), b = noise_array<T>({2, 1, n, 3});
    EXPECT_TRUE(cu::allclose(cu::matmul(a, la::solve(a, b)), b, {.atol = 1e-8})) << n;
    EXPECT_TRUE(cu::allclose(cu::matmul(a(0, 0, 0), la::inv(a(0, 0, 0))), cu::eye(n), {.atol = 1e-9})) << n;
    const auto [p, l, u] = la::lu(a);
    const auto on_host = la::lu(a.to(device::cpu()));
    EXPECT_TRUE(cu::array_equal(p.to(device::cpu()), on_host.p)) << n;
    EXPECT_TRUE(cu::allclose(cu::matmul(p, cu::matmul(l, u)), a, {.atol = 1e-12})) << n;
  }
}

TEST(Linalg, SolvesSmallSystemsOfEverySize) {
  expect_small_systems_solved<double>();
  expect_small_systems_solved<std::complex<double>>();
}

TEST(Linalg, ScalesADeterminantInAGraphToo) {
  const array<float> a = cu::eye(2), found = cu::zeros({});
  const cu::graph step = cu::capture([&] { found.assign(la::det(a)); });
  a.assign(cu::from_host({0x1p100f, 0x1p100f, 0x1p-100f, 0.f}, {2, 2}));
  step.launch();
  EXPECT_EQ(found.item(), -1);
  EXPECT_EQ(la::det(a).item(), -1);
}

TEST(Linalg, RefusesToIterateOnNaN) {
  const auto a = noise_array<double>({3, 5, 5});
  a(1, 4, 2) = NAN;
  EXPECT_REFUSED(linalg_error, la::svd(a), "svd: matrix 1 of the batch", "NaN");
  EXPECT_REFUSED(linalg_error, la::eigh(a), "eigh: matrix 1", "NaN");
  EXPECT_REFUSED(linalg_error, la::eigvals(a), "eigvals: matrix 1", "NaN");
  EXPECT_REFUSED(linalg_error, la::cholesky(a * 0 + cu::eye<double>(5)), "matrix 1", "pivot 4");
  EXPECT_TRUE(std::isnan(la::det(a)(1).item()));
}

TEST(Linalg, QuotesShapesThatDoNotFit) {
  const auto square = cu::empty({2, 3, 3}), tall = cu::empty({3, 2});
  EXPECT_REFUSED(shape_error, la::inv(tall), "inv needs square", "(3, 2)");
  EXPECT_REFUSED(shape_error, la::qr(cu::empty(3)), "qr needs a matrix", "(3,)");
  EXPECT_REFUSED(shape_error, la::solve(square, cu::empty({2, 3})), "(2, 3, 3)", "(2, 3)", "3 rows");
  EXPECT_REFUSED(shape_error, la::solve(square, cu::empty({4, 3, 1})), "(2, 3, 3)", "(4, 3, 1)");
  EXPECT_REFUSED(shape_error, la::lstsq(tall, cu::empty(2)), "(3, 2)", "(2,)");
  EXPECT_REFUSED(shape_error, la::cross(tall, tall), "3 elements", "(3, 2)");
  EXPECT_REFUSED(shape_error, la::svd(cu::broadcast_to(tall(0), {std::int64_t{1} << 31, 2})), "2147483647");
  EXPECT_REFUSED(error, la::matrix_norm(tall, {.ord = 3}), "no order 3");
  EXPECT_REFUSED(error, la::matrix_power(cu::empty<int>({2, 2}), -1), "int32", "astype");
  EXPECT_REFUSED(error, la::lu_solve(la::lu_factors<float>(), tall), "empty");
}

TEST(Linalg, TakesEmptyMatricesAndBatches) {
  for (const shape& extents : {shape(0, 0), shape(0, 3, 3)}) {
    const auto a = cu::empty(extents);
    for (const array<float>& result :
         {la::inv(a), la::solve(a, a), la::solve_triangular(a, a), la::cholesky(a), la::lu(a).p, la::qr(a).q,
          la::svd(a).u, la::eigh(a).eigenvectors, la::pinv(a), la::lstsq(a, a).x, la::matrix_power(a, -2)})
      EXPECT_EQ(result.shape(), extents);
    EXPECT_EQ(la::eig(a).eigenvectors.shape(), extents);
  }
  const auto none = cu::empty({2, 0});
  EXPECT_EQ(la::det(none(S(0))).item(), 1);
  EXPECT_TRUE(holds(la::svd(none).u, {2, 2}, {1, 0, 0, 1}));
  EXPECT_EQ(la::matrix_rank(none).item(), 0);
  EXPECT_EQ(la::matrix_norm(none, {.ord = 2}).item(), 0);
  EXPECT_EQ(la::solve(cu::eye(2), none).shape(), none.shape());
}

TEST(Linalg, DeterminantsSurviveAProductThatLeavesTheRange) {
  EXPECT_NEAR(la::det(cu::eye<double>(4) * cu::from_host({1e200, 1e200, -1e-200, 1e-200})).item(), -1, 1e-12);
}

TEST(Linalg, TheTwoNormIsOneKernelOfAnyRange) {
  for (const double scale : {1e-300, 1.0, 1e300}) {
    const auto x = cu::from_host({3 * scale, 4 * scale});
    EXPECT_EQ(steps_of([&] { EXPECT_DOUBLE_EQ(la::vector_norm(x).item(), 5 * scale); }), 1);
  }
  for (const float scale : {1e-30f, 1e30f})
    EXPECT_FLOAT_EQ(la::vector_norm(cu::from_host({3 * scale, 4 * scale})).item(), 5 * scale);
  EXPECT_EQ(la::vector_norm(cu::from_host({1.0, HUGE_VAL})).item(), HUGE_VAL);
  EXPECT_TRUE(std::isnan(la::vector_norm(cu::from_host({1.0, double{NAN}})).item()));
  EXPECT_FLOAT_EQ(la::vector_norm(cu::ones(25'000'000)).item(), 5000);
}

TEST(Linalg, TakesLongBatchesAndTallMatrices) {
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU";
  const array<double> a = cu::reshape(sin(square(cu::arange<double>(70'001 * 9))), {-1, 3, 3});
  const array<double> spd = cu::einsum("bij,bkj->bik", a, a) + cu::eye<double>(3);
  EXPECT_TRUE(cu::allclose(cu::matmul(spd, la::solve(spd, a)), a));
  EXPECT_TRUE(cu::allclose(cu::matmul(spd, la::cho_solve(la::cho_factor(spd), a)), a));
  const auto [q, r] = la::qr(a);
  EXPECT_TRUE(cu::allclose(cu::matmul(q, r), a));
  EXPECT_TRUE(cu::allclose(cu::flip(la::svdvals(spd), {.axis = -1}), la::eigvalsh(spd)));
  const auto tall = cu::reshape(a, {-1, 3});
  const auto x = cu::from_host({1.0, 2.0, 3.0});
  EXPECT_TRUE(cu::allclose(la::lstsq(tall, cu::matmul(tall, x)).x, x));
}

TEST(Linalg, NamesItsRoute) {
  EXPECT_TRUE(mentions(routines_run_by([] { static_cast<void>(la::inv(cu::eye<double>(40))); }),
                       {uses_gpu() ? "lu (cuSOLVER)" : "lu (LAPACK)"}));
}

CHILD_PROGRAM(works_without_a_solver) {
  const auto x = cu::eye(40);
  if (uses_gpu()) {
    EXPECT_REFUSED(toolkit_error, la::inv(x), "cuSOLVER", "cupric toolkit install");
  } else {
    EXPECT_REFUSED(error, la::inv(x), "LAPACK", on_windows ? "pacman" : "apt-get install libopenblas0");
  }
  EXPECT_EQ(la::trace(la::matrix_power(x, 2)).item(), 40);
}

TEST(Hidden, AnyLibraryThatSolvingNeedsIsNamed) {
  for (const char* name : {"cusolver", "cublas", "cusparse"}) {
    const scratch_folder folder;
    const outcome child = run_child("works_without_a_solver",
                                    uses_gpu() ? without_library(name, folder) : without_blas(folder));
    EXPECT_EQ(child.status, 0) << name << child.output;
    if (!uses_gpu()) break;
  }
}

CHILD_PROGRAM(loads_blas_on_first_use) {
  const auto has_blas = [] {
    if (on_windows)
      return loaded_symbol("openblas.dll", "sgemm_") || loaded_symbol("libopenblas.dll", "sgemm_");
    std::stringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    return maps.str().find("blas") != std::string::npos;
  };
  const auto x = counting({24, 24});
  EXPECT_FALSE(has_blas());
  static_cast<void>(cu::matmul(x, x));
  EXPECT_TRUE(has_blas());
}

TEST(Linalg, LoadsNoLibraryBeforeItIsUsed) {
  const outcome child = run_child("loads_blas_on_first_use");
  EXPECT_EQ(child.status, 0) << child.output;
}

TEST(Handles, NeedAGpu) {
  const device_scope on(device::cpu());
  EXPECT_REFUSED(error, cu::cublas_handle(), "cuBLAS handle needs a GPU");
  EXPECT_REFUSED(error, cu::cusolver_handle(), "cuSOLVER handle needs a GPU");
}

TEST(Large, ABillionOnesHaveTheRightNorm) {
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU";
  EXPECT_NEAR(la::vector_norm(cu::ones(1'000'000'000)).item(), 31'622.78, 0.005);
}

}  // namespace
}  // namespace cupric::test
