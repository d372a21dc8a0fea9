// Heat spreads through a cube of 512³ points whose faces are held at zero.
#include <cmath>
#include <numbers>

#include "program.hpp"

int main() {
  const int side = size_for_device(512, 48);
  constexpr int steps = 100;
  // Diffusivity times the time step, over the squared spacing. The scheme is stable up to 1/6.
  constexpr double rate = 0.15;

  // A product of sines keeps its shape, and fades by a known factor each step.
  const double angle = std::numbers::pi * (side >> 5) / (side - 1);
  const auto wave = cu::eval(cu::astype<float>(sin(cu::arange<double>(side) * angle)));
  const cu::array<float> start = cu::reshape(wave, {-1, 1, 1}) * cu::reshape(wave, {-1, 1}) * wave;
  const double fading = std::pow(1 - 12 * rate * std::pow(std::sin(angle / 2), 2), steps);

  const auto end = timed([&] {
    const cu::slice before({}, -2), in(1, -1), after(2, {});
    cu::array<float> u = cu::copy(start), next = cu::copy(start);
    for (int step = 0; step < steps; ++step) {
      next(in, in, in) =
          (1 - 6 * rate) * u(in, in, in) + rate * (u(before, in, in) + u(after, in, in) + u(in, before, in) +
                                                   u(in, after, in) + u(in, in, before) + u(in, in, after));
      std::swap(u, next);
    }
    return u;
  });
  return report("greatest error", cu::max(abs(end - fading * start)).item(), 1e-4);
}
