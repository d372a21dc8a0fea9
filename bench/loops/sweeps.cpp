// Loops over rows or columns, whose offsets and sizes change at every turn.
#include "loops.hpp"

namespace bench {
namespace {

/// Half a step of the heat equation from `u` to `v`, implicit along the first axis.
void implicit_half_step(const doubles& u, const doubles& v, doubles& gain, doubles& rest) {
  constexpr double r = 0.4;
  const index_t n = u.shape()[0];
  for (index_t i = 1; i < n - 1; ++i) {
    const auto pivot = 1 + 2 * r - r * gain(i - 1);
    gain(i) = r / pivot;
    rest(i) = (r * (u(i, lo) + u(i, hi)) + (1 - 2 * r) * u(i, mid) + r * rest(i - 1)) / pivot;
  }
  for (index_t i = n - 2; i > 0; --i) v(i, mid) = gain(i) * v(i + 1, mid) + rest(i);
}

/// A symmetric matrix that is positive definite and needs no pivoting.
doubles dominant_matrix(index_t n) {
  const doubles a = uniform<double>({n, n}, 1);
  return a + cu::transpose(a) - 1 + 2 * std::sqrt(n) * cu::eye<double>(n);
}

}  // namespace

answer adi(problem& p) {
  doubles u = cu::zeros<double>({p.n, p.n}), v = cu::zeros_like(u);
  u(mid, mid) = uniform<double>({p.n - 2, p.n - 2}, 1);
  doubles gain = cu::zeros<double>({p.n, p.n - 2}), rest = cu::zeros_like(gain);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    implicit_half_step(u, v, gain, rest);
    implicit_half_step(cu::transpose(v), cu::transpose(u), gain, rest);
  }
  return u;
}

answer tridiagonal(problem& p) {
  const cu::shape shape{p.steps, p.n};
  const doubles below = uniform<double>(shape, 1), above = uniform<double>(shape, 2);
  doubles middle = 3 + uniform<double>(shape, 3), x = uniform<double>(shape, 4);
  p.start();
  for (int i = 1; i < p.steps; ++i) {
    const auto factor = below(i) / middle(i - 1);
    middle(i) -= factor * above(i - 1);
    x(i) -= factor * x(i - 1);
  }
  x(-1) /= middle(-1);
  for (int i = p.steps - 2; i >= 0; --i) x(i) = (x(i) - above(i) * x(i + 1)) / middle(i);
  return x;
}

answer triangular_solve(problem& p) {
  const doubles a = dominant_matrix(p.n), b = uniform<double>(p.n, 2);
  doubles x = cu::zeros_like(b);
  p.start();
  for (index_t i = 0; i < p.n; ++i) x(i) = (b(i) - cu::matmul(a(i, S(i)), x(S(i)))) / a(i, i);
  return x;
}

answer gram_schmidt(problem& p) {
  doubles a = uniform<double>({4 * p.n, p.n}, 1);
  p.start();
  for (index_t k = 0; k < p.n; ++k) {
    const S later(k + 1, {});
    a(all, k) /= sqrt(cu::matmul(a(all, k), a(all, k)));
    a(all, later) -= cu::outer(a(all, k), cu::matmul(a(all, k), a(all, later)));
  }
  return a;
}

answer lu(problem& p) {
  doubles a = dominant_matrix(p.n);
  p.start();
  for (index_t k = 0; k < p.n - 1; ++k) {
    const S later(k + 1, {});
    a(later, k) /= a(k, k);
    a(later, later) -= cu::outer(a(later, k), a(k, later));
  }
  return a;
}

answer cholesky(problem& p) {
  doubles a = dominant_matrix(p.n);
  p.start();
  for (index_t j = 0; j < p.n; ++j) {
    const S rest(j, {});
    a(rest, j) -= cu::matmul(a(rest, S(j)), a(j, S(j)));
    a(rest, j) /= sqrt(a(j, j));
  }
  return a;
}

answer levinson_durbin(problem& p) {
  const doubles r = 1 / (2 + cu::arange<double>(p.n));
  doubles y = cu::zeros_like(r);
  p.start();
  doubles alpha = -r(0), beta = cu::ones<double>({});
  y(0) = alpha;
  for (index_t k = 1; k < p.n; ++k) {
    beta = beta * (1 - alpha * alpha);
    alpha = -(r(k) + cu::matmul(cu::flip(r(S(k))), y(S(k)))) / beta;
    y(S(k)) += alpha * cu::flip(y(S(k)));
    y(k) = alpha;
  }
  return y;
}

answer floyd_warshall(problem& p) {
  cu::array<int> path = 1 + cu::astype<int>(4096 * uniform<float>({p.n, p.n}, 1));
  p.start();
  for (index_t k = 0; k < p.n; ++k) path(all) = cu::minimum(path, path(all, k, cu::newaxis) + path(k));
  return cu::astype<double>(path);
}

answer knapsack(problem& p) {
  cu::array<int> best = cu::zeros<int>(p.n);
  p.start();
  for (int item = 0; item < p.steps; ++item) {
    const int weight = 1 + item * 37 % 199, value = 1 + item * 53 % 101;
    best(S(weight, {})) = cu::maximum(best(S(weight, {})), best(S({}, -weight)) + value);
  }
  return cu::astype<double>(best);
}

}  // namespace bench
