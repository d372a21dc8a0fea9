// Lloyd's algorithm on points that are shared among the ranks. Run it with mpirun.
#include <cupric/cupric.hpp>
#include <cupric/mpi.hpp>
#include <iostream>

namespace cu = cupric;

constexpr int dimensions = 32, clusters = 64, rounds = 10;

/// `total` adds an array up over all who hold points.
template <class Total>
cu::array<float> refine(cu::array<float> centres, const cu::array<float>& points, const Total& total) {
  for (int round = 0; round < rounds; ++round) {
    const auto distances =
        cu::sum(centres * centres, {.axis = 1}) - 2 * cu::matmul(points, cu::transpose(centres));
    const cu::array<std::int64_t> nearest = cu::argmin(distances, {.axis = 1});
    const auto sums = cu::zeros({clusters, dimensions}), members = cu::zeros({clusters, 1});
    cu::add_at(sums, nearest, points);
    cu::add_at(members, nearest, 1);
    centres = total(sums) / cu::maximum(total(members), 1);
  }
  return centres;
}

int main() try {
  const cu::mpi::session running;
  const cu::mpi::communicator world;
  const int count = cu::current_device().is_gpu() ? 1'000'003 : 10'007;

  // Only the first rank has the data, as if it had read a file.
  cu::array<float> points, first_guess = cu::empty({clusters, dimensions});
  if (world.rank() == 0) {
    cu::random::generator rng(1);
    const cu::array<float> truth = rng.normal({clusters, dimensions}, {.scale = 4});
    points = truth[cu::arange(count) % clusters] + rng.normal({count, dimensions});
    first_guess = points(cu::slice(clusters));
  }
  world.broadcast(first_guess);
  const auto found =
      refine(first_guess, world.scatter(points), [&](const auto& x) { return world.all_reduce(x); });
  if (world.rank() > 0) return 0;

  // The sums are rounded in another order.
  const float gap = cu::max(abs(found - refine(first_guess, points, [](const auto& x) { return x; }))).item();
  const bool right = gap < 1e-3f;
  std::cout << world.size() << " ranks on " << cu::current_device().name() << ", route " << world.route()
            << ": " << (right ? "within " : "WRONG, as far as ") << gap << " of one process\n";
  return right ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
