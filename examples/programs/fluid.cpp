// A spectral solver for the vorticity of a fluid on 2048² periodic points, with the midpoint rule in time.
#include <cmath>
#include <cupric/fft.hpp>
#include <numbers>

#include "program.hpp"

using spectrum = cu::array<std::complex<float>>;

int main() {
  const int side = size_for_device(2048, 64);
  constexpr int steps = 100;
  constexpr double viscosity = 1e-3, wind = 1, tick = 2e-4;
  constexpr std::complex<float> i(0, 1);

  const cu::array<float> kx = cu::fft::rfftfreq(side, {.d = 1.0 / side});
  const cu::array<float> ky = cu::fft::fftfreq(side, {.d = 1.0 / side})(cu::slice(), cu::newaxis);
  const auto k2 = kx * kx + ky * ky;
  // Orszag's rule: products of the modes that are kept do not alias onto them.
  const auto kept = abs(kx) < side / 3.0 && abs(ky) < side / 3.0;

  const auto change_of = [&](const spectrum& w) {
    const auto stream = w * (1 / cu::maximum(k2, 1));
    const auto u = cu::fft::irfft2(i * ky * stream), v = cu::fft::irfft2(-i * kx * stream);
    const auto along_x = cu::fft::irfft2(i * kx * w), along_y = cu::fft::irfft2(i * ky * w);
    return -cu::where(kept, cu::fft::rfft2((u + wind) * along_x + v * along_y), 0) - viscosity * k2 * w;
  };

  // Taylor and Green's vortices drift with the wind, and fade at a known rate.
  constexpr int mode = 8;
  const auto x = cu::linspace<float>(0, 2 * std::numbers::pi, side, {.endpoint = false});
  const auto vortices_at = [&](double time) {
    return std::exp(-2 * viscosity * mode * mode * time) * cos(mode * (x - wind * time)) *
           cos(mode * x(cu::slice(), cu::newaxis));
  };
  const spectrum start = cu::fft::rfft2(vortices_at(0));

  const auto end = timed([&] {
    spectrum w = start;
    for (int step = 0; step < steps; ++step) w = w + tick * change_of(w + tick / 2 * change_of(w));
    return w;
  });
  return report("greatest error", cu::max(abs(cu::fft::irfft2(end) - vortices_at(steps * tick))).item(),
                1e-4);
}
