#include <cupric/sparse.hpp>

#include "ops/routines/agreement.hpp"

namespace cupric::test {
namespace {

using detail::sparse_matrix;
using sparse::csr_array;
using sparse::format;

TEST(SparseSolvers, TriangularSolvesAgreeWithScipy) {
  agreement with;
  for (const auto& [type, index_type] : {std::pair{dtype::float32, dtype::int32},
                                         {dtype::float64, dtype::int32},
                                         {dtype::complex64, dtype::int32},
                                         {dtype::complex128, dtype::int32},
                                         {dtype::float32, dtype::int64}}) {
    constexpr int n = 19;
    host_array entries = download(whole_numbers(type, {n, n}, 1, 0.2));
    for (number& value : entries.values) value /= 8;
    for (int i = 0; i < n; ++i) entries.values[i * (n + 1)] += 2;
    with.name("a", upload(entries));
    const sparse_matrix a = detail::sparse_from_dense(upload(entries), {type, index_type, format::csc});
    for (const bool lower : {true, false}) {
      for (const bool unit : {false, true}) {
        const auto system = make_triangular_system(a, type, {lower, unit});
        with.line(lower ? "t = np.tril(a)" : "t = np.triu(a)");
        if (unit) with.line("np.fill_diagonal(t, 1)");
        for (unsigned seed = 1; const shape& extents : {shape{n}, {n, 3}, {n, 1}, {n}}) {
          const any_operand b = whole_numbers(type, extents, ++seed);
          with.name("b", b);
          with.expect({solve_triangular_system(system, b), type}, "np.linalg.solve(t + np.zeros(1), b)");
        }
      }
    }
  }
  EXPECT_TRUE(with.holds());
}

TEST(SparseSolvers, TriangularSolverKeepsItsOwnCopyAndRefusesZeros) {
  const csr_array<float> a(from_host({2.0F, 9.0F, 1.0F, 4.0F}, {2, 2}));
  const sparse::triangular_solver solver(a);
  a.data()(-1) = 0;
  const auto b = from_host({2.0F, 9.0F}), x = zeros(2);
  const graph solving = capture([&] { x.assign(solver.solve(b)); });
  EXPECT_TRUE(holds(solver.solve(2 * b), {2, 4}));
  solving.launch();
  EXPECT_TRUE(holds(x, {1, 2}));
  EXPECT_REFUSED(linalg_error, spsolve_triangular(a, b), "singular", "row 1");
  EXPECT_REFUSED(linalg_error, spsolve_triangular(sparse::eye_array(2, {.k = -1}), b), "row 0");
  EXPECT_TRUE(holds(spsolve_triangular(csr_array<float>({2, 2}), b, {.unit_diagonal = true}), {2, 9}));
  EXPECT_REFUSED(shape_error, (spsolve_triangular(sparse::eye_array(2, 3), b)), "(2, 3)", "square");
  EXPECT_REFUSED(shape_error, solver.solve(ones(3)), "(2, 2)", "(3,)");
  EXPECT_EQ(solver.solve(ones({2, 0})).shape(), shape(2, 0));
  EXPECT_EQ(spsolve_triangular(csr_array<float>(), ones(0)).size(), 0);
}

template <class T>
csr_array<T> second_difference(int n) {
  return 2 * sparse::eye_array<T>(n) - sparse::eye_array<T>(n, {.k = 1}) - sparse::eye_array<T>(n, {.k = -1});
}

TEST(SparseSolvers, CgTakesTheStepsThatScipyTakes) {
  agreement with;
  constexpr int n = 40;
  const auto line = second_difference<double>(n), one = sparse::eye_array<double>(n);
  const auto a = kron(line, one) + kron(one, line);
  const auto b = typed<double>(whole_numbers(dtype::float64, n * n, 1));
  const auto plain = cg(a, b, {.rtol = 1e-9});
  EXPECT_TRUE(plain.converged);
  EXPECT_NEAR(plain.residual, std::sqrt(sum(square(b - matmul(a, plain.x))).item()), 1e-12);
  // The host looks only now and then, and that must not show in the answer.
  const auto exact_count = cg(a, b, {.rtol = 0, .maxiter = plain.iterations, .must_converge = false});
  EXPECT_FALSE(exact_count.converged);
  EXPECT_LT(max(abs(plain.x - exact_count.x)).item(), 1e-12);
  EXPECT_EQ(cg(a, b, {.x0 = plain.x, .rtol = 1e-8}).iterations, 0);

  const sparse::triangular_solver forward(a), backward(a, {.lower = false});
  const auto gauss_seidel = [&](const array<double>& r) { return backward.solve(4 * forward.solve(r)); };
  const auto helped = cg(a, b, {.rtol = 1e-9, .M = gauss_seidel});
  EXPECT_LT(helped.iterations, plain.iterations / 2);

  const auto stencil = [](const array<double>& u) {
    const auto p = pad(u, 1);
    const S in(1, -1), before({}, -2), after(2, {});
    return 4 * u - p(before, in) - p(after, in) - p(in, before) - p(in, after);
  };
  const auto on_grid = sparse::cg(stencil, reshape(b, {n, n}), {.rtol = 1e-9});
  EXPECT_EQ(on_grid.iterations, plain.iterations);

  with.name("b", b);
  with.name("plain", plain.x);
  with.name("helped", helped.x);
  with.name("on_grid", on_grid.x);
  with.line("iterations = " + printed(plain.iterations) + R"(
import scipy.sparse as sp, scipy.sparse.linalg as spl
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (40, 40))
a = sp.kronsum(line, line).tocsr()
steps = []
tolerance = {"rtol" if "rtol" in spl.cg.__doc__ else "tol": 1e-9}
x, status = spl.cg(a, b, atol=0, callback=steps.append, **tolerance)
assert status == 0 and len(steps) == iterations, (len(steps), iterations)
assert np.abs(plain - x).max() < 1e-10
for got in helped, on_grid.ravel():
    assert np.linalg.norm(a @ got - b) < 1.01e-9 * np.linalg.norm(b))");
  EXPECT_TRUE(with.holds());
}

TEST(SparseSolvers, CgTakesComplexFloatsOfAnySize) {
  using complex = std::complex<float>;
  const auto above = complex(0.5F, 1) * sparse::eye_array<complex>(50, {.k = 1});
  const auto a = 3 * sparse::eye_array<complex>(50) + above + conj(transpose(above));
  const auto x = typed<complex>(whole_numbers(dtype::complex64, 50, 1));
  for (const float size : {1.0F, 1e-30F, 1e30F}) {
    EXPECT_LT(max(abs(cg(a, matmul(a, x * size)).x / size - x)).item(), 1e-3) << size;
  }
}

TEST(SparseSolvers, CgRefusesWhatItCannotSolve) {
  const auto a = second_difference<double>(30);
  const auto b = ones<double>(30), signs = from_host({1.0, -2.0});
  const auto diagonal = sparse::eye_array<double>(2);
  EXPECT_REFUSED(linalg_error, cg(a, b, {.maxiter = 3}), "did not converge in 3 iterations",
                 "the residual is");
  EXPECT_REFUSED(linalg_error, cg(diagonal.with_data(signs), ones<double>(2)), "positive definite matrix",
                 "iteration 1", "= -1;");
  EXPECT_REFUSED(linalg_error, cg(diagonal.with_data(signs + 2), ones<double>(2)), "cg ");
  EXPECT_REFUSED(linalg_error, cg(a, b, {.M = -a}), "positive definite preconditioner");
  EXPECT_REFUSED(linalg_error, cg(a * NAN, b), "NaN in iteration 1");
  EXPECT_REFUSED(linalg_error, cg(a, b * INFINITY), "right-hand side");
  EXPECT_REFUSED(shape_error, cg(a, signs), "(30, 30) and (2,)");
  EXPECT_REFUSED(shape_error, (cg(sparse::eye_array<double>(2, 30), b)), "(30,) into (2,)");
  EXPECT_REFUSED(shape_error, cg(a, b, {.x0 = signs}), "(2,)", "(30,)");
  EXPECT_REFUSED(error, cg(a, b, {.rtol = -1}), "rtol -1");
  EXPECT_TRUE(array_equal(cg(a, 0 * b, {.x0 = b}).x, 0 * b));
  EXPECT_TRUE(cg(csr_array<double>(), ones<double>(0)).converged);
}

}  // namespace
}  // namespace cupric::test
