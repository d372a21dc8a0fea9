// Textbook algorithms, ported line for line from numpy_style.py with no tuning.
#pragma once

#include "../harness.hpp"

namespace bench {

using doubles = cu::array<double>;
using clock = std::chrono::steady_clock;

/// Python's `:`, `:-2`, `1:-1` and `2:`.
inline const S all, lo({}, -2), mid(1, -1), hi(2, {});

/// One run of an algorithm, which makes its inputs and then calls `start`.
struct problem {
  index_t n;
  int steps;
  clock::time_point started{};

  void start() {
    cu::synchronize();
    started = clock::now();
  }

  double seconds() const {
    cu::synchronize();
    return std::chrono::duration<double>(clock::now() - started).count();
  }
};

template <class T>
cu::array<T> uniform(const cu::shape& shape, std::uint32_t seed) {
  return cu::astype<T>(input(shape, seed).values);
}

/// The sum of each inner element's four neighbours.
template <class T>
cu::expr<T> around(const cu::array<T>& u) {
  return u(lo, mid) + u(hi, mid) + u(mid, lo) + u(mid, hi);
}

// Each returns its result as an expression, so the conversion to double is not timed.
using answer = cu::expr<double>;

// stencils.cpp
answer jacobi_1d(problem& p);
answer jacobi_2d(problem& p);
answer jacobi_3d(problem& p);
answer red_black(problem& p);
answer fdtd(problem& p);
answer wave(problem& p);
answer life(problem& p);
answer multigrid(problem& p);

// flows.cpp
answer cavity(problem& p);
answer channel(problem& p);
answer shallow_water(problem& p);
answer boltzmann(problem& p);
answer boltzmann_with_where(problem& p);
answer boltzmann_by_hand(problem& p);

// sweeps.cpp
answer adi(problem& p);
answer tridiagonal(problem& p);
answer triangular_solve(problem& p);
answer gram_schmidt(problem& p);
answer lu(problem& p);
answer cholesky(problem& p);
answer levinson_durbin(problem& p);
answer floyd_warshall(problem& p);
answer knapsack(problem& p);

// iterations.cpp
answer mandelbrot(problem& p);
answer n_body(problem& p);
answer sigma_clipping(problem& p);
answer runge_kutta(problem& p);
answer conjugate_gradient(problem& p);
answer power_iteration(problem& p);
answer decode(problem& p);

// floors.cpp
answer independent_statements(problem& p);
answer independent_replayed(problem& p);
answer dependent_statements(problem& p);
answer dependent_replayed(problem& p);
answer stencil_steps(problem& p);
answer leapfrog_steps(problem& p);
answer copies(problem& p);

}  // namespace bench
