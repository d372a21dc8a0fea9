// Finds 64 centres among 10^7 points of 32 numbers, by Lloyd's algorithm.
#include <cmath>

#include "program.hpp"

int main() {
  const int count = size_for_device(10'000'000, 20'000);
  constexpr int dimensions = 32, clusters = 64, rounds = 10;

  cu::random::generator rng(1);
  const cu::array<float> truth = rng.normal({clusters, dimensions}, {.scale = 4});
  const cu::array<float> points = truth[cu::arange(count) % clusters] + rng.normal({count, dimensions});

  const auto found = timed([&] {
    cu::array<float> centres = points(cu::slice(clusters));
    for (int round = 0; round < rounds; ++round) {
      // A point's own square is the same for every centre, so it is left out of the distance.
      const auto distances =
          cu::sum(centres * centres, {.axis = 1}) - 2 * cu::matmul(points, cu::transpose(centres));
      const cu::array<std::int64_t> nearest = cu::argmin(distances, {.axis = 1});
      const auto sums = cu::zeros({clusters, dimensions}), members = cu::zeros({clusters, 1});
      cu::add_at(sums, nearest, points);
      cu::add_at(members, nearest, 1);
      centres = sums / cu::maximum(members, 1);
    }
    return centres;
  });
  return report("greatest error of a centre", cu::max(abs(found - truth)).item(),
                6 / std::sqrt(1.0 * count / clusters));
}
