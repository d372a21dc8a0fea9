// Solves Poisson's equation on 256³ points by conjugate gradients, with the Laplacian as a sparse matrix.
#include <cupric/sparse.hpp>

#include "program.hpp"

int main() {
  const int side = size_for_device(256, 16);
  constexpr int iterations = 300;

  using cu::sparse::eye_array;
  const auto one = eye_array<float>(side);
  const auto line = 2 * one - eye_array<float>(side, {.k = 1}) - eye_array<float>(side, {.k = -1});
  const auto laplacian = kron(kron(line, one) + kron(one, line), one) + kron(kron(one, one), line);
  const cu::array<float> exact = cu::random::generator(1).normal(laplacian.shape()[0]);
  const auto sources = matmul(laplacian, exact);

  const auto solution = timed(
      [&] { return cg(laplacian, sources, {.rtol = 0, .maxiter = iterations, .must_converge = false}); });
  return report("root mean square error", sqrt(cu::mean(square(solution.x - exact))).item(), 5e-3);
}
