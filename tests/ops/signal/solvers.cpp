// Iterative and direct sparse solvers, and the dense ones that SciPy adds to NumPy.
#include <cupric/linalg.hpp>
#include <cupric/sparse.hpp>

#include "ops/signal/scipy_sweep.hpp"

namespace cupric::test {
namespace {

using complex128 = std::complex<double>;
using sparse::csr_array;
using SolverSweep = scipy_sweep;

/// Diffusion on a square, with a drift that makes it unsymmetric.
template <class T>
csr_array<T> drifting(int side, double drift) {
  const auto line = sparse::diags_array<T>({-1 - drift, 2, -1 + drift}, {{-1, 0, 1}, {side, side}});
  const auto one = sparse::eye_array<T>(side);
  return kron(line, one) + 1.3 * kron(one, line);
}

TEST_F(SolverSweep, Exponentials) {
  line("epsilons = 500");
  const auto scales = from_host({0.0, 1e-3, 1.0, 40.0}, {4, 1, 1});
  const auto batch = linalg::expm(name("a", eval(noise<double>({4, 6, 6}) * scales)));
  for (int i = 0; i < 4; ++i) expect(batch(i), "la.expm(a[", i, "])");
  expect(linalg::expm(name("a", transpose(noise<complex128>({9, 9})))), "la.expm(a)");
  line("epsilons = 10");
  expect(linalg::expm(name("a", eval(3 * noise<float>({40, 40})))), "la.expm(a)");
  expect(linalg::expm(full({1, 1}, 2)), "[[np.exp(2)]]");
  // Halving this as often as its norm asks would lose half the diagonal's digits.
  line("epsilons = 200");
  expect(diagonal(linalg::expm(from_host({1.0, 1e8, 0.0, -1.0}, {2, 2}))), "np.exp([1, -1])");
  expect(linalg::expm(full({2, 2}, NAN)), "np.full((2, 2), np.nan)");
  expect(linalg::expm(ones({3, 0, 0})), "np.ones((3, 0, 0))");
}

TEST_F(SolverSweep, TridiagonalAndGeneralized) {
  line(R"(
def product(l, d, u, x):
    y = d * x
    y[..., 1:] += l * x[..., :-1]
    y[..., :-1] += u * x[..., 1:]
    return y)");
  const auto solve = [&]<class T>(T, const shape& of_a, const shape& of_b) {
    const auto d = name("d", noise<T>(of_a, 1));
    const auto l = name("l", noise<T>(of_a, 2)(ellipsis, S(1, {})));
    const auto u = name("u", noise<T>(of_a[-1] - 1, 3));
    // The first pivot is 0, so it takes a swap.
    if (of_a[-1] > 1) d(ellipsis, 0) = 0, name("d", d);
    name("x", linalg::solve_tridiagonal(l, d, u, name("b", noise<T>(of_b, 4))));
    line("assert np.abs(product(l, d, u, x) - b).max() < 200 * np.abs(x).max() * ",
         sizeof(T) == 4 ? 1.2e-7 : 2.3e-16, ", case");
  };
  solve(0.0F, 1, 1), solve(0.0F, {70, 2}, {70, 2}), solve(0.0F, {3, 1, 20}, {4, 20});
  solve(0.0, {2, 3000}, 3000), solve(complex128(), 9, {5, 9}), solve(complex128(), 1000, 1000);
  expect(linalg::solve_tridiagonal(ones(0), ones(0), ones(0), ones({2, 0})), "np.ones((2, 0))");
  expect(linalg::solve_tridiagonal(ones(1), full(2, 3.0F), ones(1), full(2, NAN)), "[np.nan] * 2");

  line("epsilons = 200");
  for (const int n : {1, 7}) {
    const auto a = name("a", noise<complex128>({2, n, n}));
    const auto b = name("b", eval(noise<float>({n, n}, 2) + 9 * eye(n)));
    for (const bool upper : {false, true}) {
      const auto [w, v] = linalg::eigh(a, b, {upper});
      line("w, v = zip(*(la.eigh(each, b, lower=not ", upper, ") for each in a))");
      expect(w, "w"), expect(abs(v), "np.abs(v)"), expect(linalg::eigvalsh(a, b, {upper}), "w");
    }
  }
  expect(linalg::eigh(ones({0, 0}), ones({0, 0})).eigenvectors, "np.ones((0, 0))");
}

TEST_F(SolverSweep, SparseSelections) {
  const auto dense = name("a", typed<int>(whole_numbers(dtype::int32, {7, 9}, 1, 0.4)));
  const auto other = name("b", typed<float>(whole_numbers(dtype::float32, {7, 9}, 2, 0.5)));
  const auto each_format = [&](const auto& a) {
    expect(sum(a), "a.sum()"), expect(sum(a, {.axis = 0}), "a.sum(0)");
    expect(sum(a, {.axis = -1, .keepdims = true}), "a.sum(1, keepdims=True)");
    expect(multiply(a, sparse::csc_array<float>(other)).toarray(), "a * b");
    expect(multiply(a, a).toarray(), "a * a"), expect(multiply(a, csr_array<int>({7, 9})).toarray(), "0 * a");
    expect(multiply(a, other).toarray(), "a * b"), expect(multiply(other(0), a).toarray(), "a * b[0]");
    expect(multiply(a, other(S(), S(1))).toarray(), "a * b[:, :1]");
    expect(a(S(2, 5)).toarray(), "a[2:5]"), expect(a(S({}, {}, -2)).toarray(), "a[::-2]");
    expect(a(S(3, 3)).toarray(), "a[3:3]"), expect(a(from_host({6, -1, 0})).toarray(), "a[[6, -1, 0]]");
  };
  each_format(csr_array<int>(dense)), each_format(sparse::csc_array<int, std::int64_t>(dense));
  each_format(sparse::coo_array<int>(dense));
  expect(sum(csr_array<float>({0, 3}), {.axis = 0}), "np.zeros(3)");
  expect(sparse::diags_array(other(0), {.offsets = {-2}}).toarray(), "sp.diags(b[0], -2).toarray()");
  expect(sparse::diags_array({other(0, S(3)), 5}, {{1, -1}, {3, 4}}).toarray(),
         "sp.diags([b[0, :3], [5]], [1, -1], (3, 4)).toarray()");
  expect(sparse::diags_array(ones(0)).toarray(), "np.ones((0, 0))");
}

TEST_F(SolverSweep, Factors) {
  line("epsilons = 1000");
  line(R"(
def incomplete(a):
    lu = a.copy()
    for k in range(len(a)):
        lu[k + 1:, k] /= lu[k, k]
        lu[k + 1:, k + 1:] -= np.outer(lu[k + 1:, k], lu[k, k + 1:]) * (a[k + 1:, k + 1:] != 0)
    return (np.tril(lu, -1) + np.eye(len(a))) @ np.triu(lu))");
  const auto each_type = [&]<class T>(T) {
    for (const int n : {1, 40}) {
      const array<T> scattered = noise<T>({n, n}) * (noise<float>({n, n}, 2) > 0.7F);
      const array<T> swapped = scattered + 3 * flip(eye(n), {.axis = 0}), heavy = scattered + 9 * eye(n);
      const auto b = name("b", noise<T>({n, 3}, 3));
      name("a", swapped);
      expect(spsolve(csr_array<T>(swapped), b), "spl.splu(sp.csc_matrix(a)).solve(b)");
      expect(splu(sparse::coo_array<T, std::int64_t>(swapped)).solve(b(S(), 1)), "la.solve(a, b[:, 1])");
      name("a", heavy);
      expect(ilu0(csr_array<T>(heavy)).solve(b), "la.solve(incomplete(a), b)");
      diagonal(heavy).fill(9);
      name("a", heavy);
      expect(ic0(csr_array<T>(heavy)).solve(b),
             "la.solve(incomplete(np.tril(a) + np.tril(a, -1).conj().T), b)");
    }
  };
  each_type(0.0F), each_type(complex128());
  expect(spsolve(csr_array<float>(), ones(0)), "[]");
}

TEST_F(SolverSweep, GmresAndBicgstab) {
  line("tolerance = {'rtol' if 'rtol' in spl.gmres.__doc__ else 'tol': 1e-9, 'atol': 0}");
  const auto each_type = [&]<class T>(T shift) {
    const csr_array<T> a = drifting<T>(12, 0.4) + shift * sparse::eye_array<T>(144);
    name("a", a.toarray());
    const auto b = name("b", noise<T>(144));
    const auto factors = ilu0(a);
    const auto restarted = gmres(a, b, {.rtol = 1e-9}), stabilized = bicgstab(a, b, {.rtol = 1e-9});
    line("steps = []; spl.gmres(a, b, callback=steps.append, callback_type='pr_norm', **tolerance)");
    line("assert abs(len(steps) - ", restarted.iterations, ") <= 1, len(steps)");
    line("steps = []; spl.bicgstab(a, b, callback=steps.append, **tolerance)");
    line("assert abs(len(steps) - ", stabilized.iterations, ") <= 4, len(steps)");
    const auto helped = gmres(a, b, {.x0 = b, .rtol = 1e-9, .M = factors});
    EXPECT_LT(helped.iterations, restarted.iterations / 2);
    for (const auto& found : {restarted, stabilized, helped, bicgstab(a, b, {.rtol = 1e-9, .M = factors})}) {
      name("x", found.x);
      line("r = la.norm(b - a @ x); assert r <= 1e-9 * la.norm(b) and abs(r / ", found.residual,
           " - 1) < 1e-3");
    }
  };
  each_type(0.0), each_type(complex128(0, 0.5));

  // One pass of Gram-Schmidt loses all orthogonality here, and the solver must notice.
  const auto graded = sparse::diags_array(pow(10.0, linspace(0.0, 8.0, 40)));
  EXPECT_LE(gmres(graded, ones<double>(40), {.rtol = 1e-10, .restart = 40}).iterations, 160);

  line("epsilons = 2000");
  const auto stencil = [](const array<float>& u) {
    return 4 * u - roll(u, 1, {.axis = 0}) - roll(u, 1, {.axis = 1});
  };
  const auto x = name("x", noise<float>({5, 6}));
  for (const float size : {1e-30F, 1e30F}) {
    const array<float> b = stencil(x) * size;
    expect(sparse::gmres(stencil, b).x / size, "x"), expect(sparse::bicgstab(stencil, b).x / size, "x");
  }
  const auto twice = sparse::eye_array(1) * 2;
  expect(gmres(twice, ones(1)).x, "[0.5]"), expect(bicgstab(twice, ones(1)).x, "[0.5]");
  expect(gmres(csr_array<float>(), ones(0)).x, "[]"), expect(bicgstab(twice, zeros(1)).x, "[0]");
}

TEST_F(SolverSweep, BicgstabGoesOnAfterItsResidualHasRisen) {
  line("epsilons = 1e8");
  // Upwind advection, on which it breaks down several times with residuals far above the first.
  for (const int size : {60, 90, 120}) {
    const auto a = sparse::diags_array<double>({-2, 2}, {{-1, 0}, {size, size}});
    expect(bicgstab(a, ones<double>(size), {.rtol = 1e-9}).x, "(np.arange(", size, ") + 1) / 2");
  }
}

TEST_F(SolverSweep, MinresAndLsqr) {
  line("epsilons = 1e8");
  const auto each_type = [&]<class T>(T) {
    const csr_array<T> above(noise<T>({50, 50}) * (noise<float>({50, 50}, 2) > 0.8F));
    const csr_array<T> a = above + conj(transpose(above));
    name("a", a.toarray());
    const auto b = name("b", noise<T>(50, 3));
    const auto weights = sparse::diags_array(linspace(1.0, 2.0, 50));
    expect(minres(a, b, {.rtol = 1e-11, .shift = 0.5}).x, "la.solve(a - np.eye(50) / 2, b)");
    expect(minres(a, b, {.x0 = b, .rtol = 1e-11, .M = weights}).x, "la.solve(a, b)");

    const csr_array<T> wide = above(S(20));
    name("a", wide.toarray());
    expect(lsqr(wide, b(S(20)), {.atol = 1e-12, .btol = 1e-12}).x, "la.pinv(a) @ b[:20]");
    const auto damped = lsqr(transpose(wide), b, {.damp = 0.5, .atol = 1e-12, .btol = 1e-12, .x0 = b(S(20))});
    line("x, _, steps = spl.lsqr(a.T, b, 0.5, 1e-12, 1e-12, x0=b[:20])[:3]; assert abs(steps - ",
         damped.iterations, ") <= 2");
    expect(damped.x, "x");
  };
  each_type(0.0), each_type(complex128());
  line("epsilons = 10");
  const auto twice = sparse::eye_array(1) * 2;
  expect(minres(twice, ones(1)).x, "[0.5]"), expect(lsqr(twice, ones(1)).x, "[0.5]");
  expect(lsqr(csr_array<float>({2, 3}), ones(2)).x, "[0, 0, 0]"),
      expect(lsqr(csr_array<float>(), ones(0)).x, "[]");
}

template <class T>
csr_array<T> tridiagonal(const array<double>& diagonal, const array<double>& beside) {
  const array<T> middle = astype<T>(diagonal), side = astype<T>(beside);
  return sparse::diags_array<T>({side, middle, side}, {{-1, 0, 1}, {middle.size(), middle.size()}});
}

TEST_F(SolverSweep, EigenvaluesBesideAFarLargerOne) {
  const auto agrees = [](const auto& found, const auto& a, double first, double atol) {
    const auto all = linalg::eigvalsh(astype<double>(a.toarray()));
    const auto start = argmin(abs(all - first)).item();
    return allclose(astype<double>(found.eigenvalues), all(S(start, start + 3)), {.rtol = 0, .atol = atol});
  };
  // A graph's Laplacian is singular, to rounding or exactly.
  for (const double spread : {0.5, 0.0}) {
    const array<double> weights = 1 + spread * sin(arange<double>(199));
    const array<double> degrees = pad(weights, {{1, 0}}) + pad(weights, {{0, 1}});
    const auto in_float = tridiagonal<float>(degrees, -weights);
    const auto in_double = tridiagonal<double>(degrees, -weights);
    EXPECT_TRUE(agrees(eigsh(in_float, 3, {.sigma = 0}), in_float, 0, 1e-6)) << spread;
    EXPECT_TRUE(agrees(eigsh(in_double, 3, {.sigma = 0}), in_double, 0, 1e-13)) << spread;
  }
  // Penalties hold the ends of a string. The eigenvalues are 0.001, 0.004 and 0.009.
  const array<double> diagonal = full(100, 2.0);
  diagonal(0) = diagonal(-1) = 1e5;
  const auto held = tridiagonal<float>(diagonal, full(99, -1.0));
  EXPECT_TRUE(agrees(eigsh(held, 3, {.which = sparse::which::SA}), held, 0, 2e-4));
}

TEST_F(SolverSweep, Eigenvalues) {
  line("epsilons = 300");
  const auto agrees = [&](const auto& found, const std::string& want) {
    expect(found.eigenvalues, "np.sort(", want, ")");
    name("w", found.eigenvalues), name("v", found.eigenvectors);
    line("limit = 1000 * ", sizeof found.eigenvalues(0).item() == 4 ? 1.2e-7 : 2.3e-16);
    line("v = v.reshape(-1, len(w)); assert np.abs(a @ v - v * w).max() < limit * 10, case");
    line("assert np.abs(v.conj().T @ v - np.eye(len(w))).max() < limit, case");
  };
  const csr_array<double> a = drifting<double>(9, 0) - 3 * sparse::eye_array<double>(81);
  name("a", a.toarray());
  using enum sparse::which;
  for (const auto& [which, word] : {std::pair{LM, "LM"}, {SM, "SM"}, {LA, "LA"}, {SA, "SA"}, {BE, "BE"}})
    agrees(eigsh(a, 5, {.which = which}),
           std::string("spl.eigsh(a, 5, v0=np.arange(81.0) ** 2 % 7, which='") + word + "')[0]");
  agrees(eigsh(a, 3, {.sigma = 1}), "sorted(la.eigvalsh(a), key=lambda w: abs(w - 1))[:3]");
  const auto on_grid = [&](const array<double>& u) { return reshape(matmul(a, reshape(u, -1)), {9, 9}); };
  agrees(sparse::eigsh<double>(on_grid, {9, 9}, 2), "la.eigvalsh(a)[-2:]");

  const auto part = noise<std::complex<float>>({30, 30});
  agrees(
      eigsh(csr_array<std::complex<float>>(name("a", eval(part + conj(transpose(part))))), 4, {.which = LA}),
      "la.eigvalsh(a)[-4:]");
  line("a = np.eye(30)"), agrees(eigsh(sparse::eye_array<double>(30), 3), "[1, 1, 1]");
  line("a = np.eye(1)"), agrees(eigsh(sparse::eye_array<double>(1), 1), "[1]");
}

TEST_F(SolverSweep, SaysWhenItDoesNotConverge) {
  const auto a = drifting<double>(10, 0.3), symmetric = drifting<double>(10, 0);
  const auto b = noise<double>(100);
  EXPECT_REFUSED(linalg_error, gmres(a, b, {.restart = 2, .maxiter = 3}), "gmres did not converge in 6 ",
                 "the residual is");
  EXPECT_REFUSED(linalg_error, bicgstab(a, b, {.maxiter = 3}), "converge in 3 ", "the residual is");
  EXPECT_REFUSED(linalg_error, minres(symmetric, b, {.maxiter = 3}), "converge in 3 ", "the residual is");
  EXPECT_REFUSED(linalg_error, lsqr(a, b, {.iter_lim = 3}), "converge in 3 ", "the residual is");
  EXPECT_REFUSED(linalg_error, lsqr(a, b, {.conlim = 5}), "conlim");
  EXPECT_REFUSED(linalg_error, eigsh(symmetric, 6, {.maxiter = 1}), "converge in 1 ", "largest residual");
  const auto last = bicgstab(a, b, {.maxiter = 3, .must_converge = false});
  EXPECT_FALSE(last.converged);
  EXPECT_NEAR(last.residual, linalg::vector_norm(b - matmul(a, last.x)).item(), 1e-12);

  const auto singular = sparse::diags_array(arange<double>(100) % 4);
  EXPECT_REFUSED(linalg_error, gmres(singular, b), "gmres");
  EXPECT_REFUSED(linalg_error, bicgstab(singular, b), "bicgstab");
  EXPECT_REFUSED(linalg_error, minres(singular, b), "minres");
  EXPECT_REFUSED(linalg_error, gmres(a, b, {.rtol = 1e-20}), "stopped falling");
  EXPECT_REFUSED(linalg_error, gmres(a * NAN, b), "NaN");
  EXPECT_REFUSED(linalg_error, lsqr(a * NAN, b), "NaN");
  EXPECT_REFUSED(linalg_error, eigsh(a * NAN), "NaN");
  EXPECT_REFUSED(linalg_error, eigsh(a), "Hermitian");
  EXPECT_REFUSED(linalg_error, minres(symmetric, b, {.M = -symmetric}), "positive definite preconditioner");
  EXPECT_REFUSED(linalg_error, splu(singular), "singular");
  EXPECT_REFUSED(linalg_error, splu(csr_array<double>(counting<double>({3, 3}) / 10 + 0.1)), "singular");
  EXPECT_REFUSED(linalg_error, splu(a * NAN), "NaN");
  EXPECT_REFUSED(linalg_error, ilu0(singular), "row 0");
  EXPECT_REFUSED(linalg_error, ic0(-symmetric), "positive pivots");

  EXPECT_REFUSED(error, gmres(a, b, {.restart = 0}), "restart 0");
  EXPECT_REFUSED(error, lsqr(a, b, {.damp = -1}), "damp -1");
  EXPECT_REFUSED(shape_error, bicgstab(a(S(5)), b), "(100,) into (5,)");
  EXPECT_REFUSED(shape_error, eigsh(symmetric, 101), "101 of 100");
  EXPECT_REFUSED(shape_error, splu(a(S(5))), "square");
  EXPECT_REFUSED(shape_error, splu(a).solve(b(S(5))), "(5,)");
  EXPECT_REFUSED(shape_error, multiply(a, a(S(5))), "(100, 100) and (5, 100)");
  EXPECT_REFUSED(shape_error, multiply(a, b(S(5))), "(5,)");
  EXPECT_REFUSED(shape_error, sparse::diags_array(b, {.shape = {4, 4}}), "(100,)", "4 elements");
  EXPECT_REFUSED(shape_error, sparse::diags_array({1, 2}, {{0, 0}, {4, 4}}), "different offset");
  EXPECT_REFUSED(index_error, a(from_host({100})), "100");
}

TEST(DenseSolvers, RefuseWhatTheyCannotSolve) {
  const auto one = from_host({1.0F}), two = from_host({1.0F, 1.0F}),
             batch = from_host({2.0F, 2.0F, 1.0F, 1.0F}, {2, 2});
  const auto solve = [&] {
    EXPECT_TRUE(holds(linalg::solve_tridiagonal(one, batch(0), one, from_host({4.0F, 5.0F})), {1, 2}));
  };
  EXPECT_TRUE(mentions(printed(profile(solve)), {"solve_tridiagonal(a)"}));
  EXPECT_REFUSED(linalg_error, linalg::solve_tridiagonal(one, batch, one, two),
                 "matrix 1 of the batch is singular");
  EXPECT_REFUSED(shape_error, linalg::solve_tridiagonal(two, two, two, two), "1, 2, 1 and 2 elements");
  EXPECT_REFUSED(shape_error, linalg::expm(counting({2, 3})), "expm needs square");
  EXPECT_REFUSED(shape_error, linalg::eigh(batch, counting({3, 3})), "(2, 2) and (3, 3)");
  EXPECT_REFUSED(linalg_error, linalg::eigh(batch, counting({2, 2})), "factor b", "not positive definite");
}

TEST(SparseDiagonals, KeepOrNameTheirType) {
  const auto d = from_host({0.1});
  EXPECT_TRUE(holds(sparse::diags_array<double>(d, {.offsets = {1}}).toarray(), {2, 2}, {0, 0.1, 0, 0}));
  EXPECT_TRUE(holds(sparse::diags_array(d, {.offsets = -1}).toarray(), {2, 2}, {0, 0, 0.1, 0}));
  EXPECT_TRUE(holds(sparse::diags_array({d, d}, {.offsets = {-1, 1}}).toarray(), {2, 2}, {0, 0.1, 0.1, 0}));
}

TEST(SparseSolvers, GmresTakesAFunction) {
  const auto shifted = [](const array<float>& u) { return 2 * u + roll(u, 1); };
  const auto found = sparse::gmres(shifted, from_host({5.0F, 5.0F, 8.0F}));
  EXPECT_TRUE(holds(found.x, shape(3), {1, 2, 3}, 100));
}

}  // namespace
}  // namespace cupric::test
