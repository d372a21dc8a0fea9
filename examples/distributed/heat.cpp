// Heat spreads through a cube, of which each rank holds a slab. Run it with mpirun.
#include <cupric/cupric.hpp>
#include <cupric/mpi.hpp>
#include <iostream>

namespace cu = cupric;

/// Steps the inside of `u`, after `refresh` has brought its outermost cells up to date.
template <class Refresh>
cu::array<float> diffuse(cu::array<float> u, const Refresh& refresh) {
  constexpr int steps = 40;
  constexpr double rate = 0.15;
  const cu::slice before({}, -2), in(1, -1), after(2, {});
  cu::array<float> next = cu::copy(u);
  for (int step = 0; step < steps; ++step) {
    refresh(u);
    next(in, in, in) =
        (1 - 6 * rate) * u(in, in, in) + rate * (u(before, in, in) + u(after, in, in) + u(in, before, in) +
                                                 u(in, after, in) + u(in, in, before) + u(in, in, after));
    std::swap(u, next);
  }
  return u(in);
}

int main() try {
  const cu::mpi::session running;
  const cu::mpi::communicator world;
  const int side = cu::current_device().is_gpu() ? 256 : 47;

  // Every rank can draw any part of the same field, and stores only its own planes and one more at each end.
  const auto field = cu::random::generator(1).uniform({side, side, side});
  const auto [first, end] = world.share_of(side - 2);
  const auto slab = cu::copy(field(cu::slice(first, end + 2)));
  const auto whole = world.all_gather(diffuse(slab, [&](const auto& u) { world.exchange_halos(u); }));
  if (world.rank() > 0) return 0;

  const bool right = cu::array_equal(whole, diffuse(field, [](const auto&) {}));
  std::cout << world.size() << " ranks on " << cu::current_device().name() << ", route " << world.route()
            << ": " << (right ? "the same bits as" : "WRONG, unlike") << " one process\n";
  return right ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
