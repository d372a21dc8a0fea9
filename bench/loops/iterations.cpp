// Loops over whole arrays: masks, integrators, iterative solvers and a decoder.
#include <complex>

#include "loops.hpp"

namespace bench {

answer mandelbrot(problem& p) {
  using complexes = cu::array<std::complex<double>>;
  const doubles line = cu::arange<double>(p.n) * (2.5 / p.n);
  const complexes c = line - 2 + std::complex(0.0, 1.0) * (line(all, cu::newaxis) - 1.25);
  complexes z = cu::zeros_like(c);
  cu::array<int> count = cu::zeros<int>({p.n, p.n});
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const auto inside = abs(z) < 2;
    count[inside] = step;
    z[inside] = z[inside] * z[inside] + c[inside];
  }
  return cu::astype<double>(count);
}

answer n_body(problem& p) {
  doubles place = uniform<double>({p.n, 3}, 1), speed = cu::zeros_like(place);
  const doubles mass = uniform<double>(p.n, 2) / p.n;
  const auto apart = [&](int axis) { return place(all, axis) - place(all, axis, cu::newaxis); };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const auto dx = apart(0), dy = apart(1), dz = apart(2);
    doubles pull = dx * dx + dy * dy + dz * dz;
    const auto other = pull > 0;
    pull[other] = pow(pull[other] + 0.01, -1.5);
    speed += 0.01 * cu::stack({cu::matmul(dx * pull, mass), cu::matmul(dy * pull, mass),
                               cu::matmul(dz * pull, mass)},
                              {.axis = 1});
    place += 0.01 * speed;
  }
  return speed;
}

answer sigma_clipping(problem& p) {
  const doubles x = -log(1 - uniform<double>(p.n, 1));
  p.start();
  doubles centre = cu::mean(x), spread = cu::std(x);
  for (int step = 0; step < p.steps; ++step) {
    const auto kept = x[abs(x - centre) < 2.5 * spread];
    centre = cu::mean(kept);
    spread = cu::std(kept);
  }
  return centre + spread;
}

answer runge_kutta(problem& p) {
  constexpr double dt = 0.002;
  doubles x = 8 * uniform<double>(p.n, 1);
  const auto lorenz_96 = [](const auto& y) {
    return (cu::roll(y, -1) - cu::roll(y, 2)) * cu::roll(y, 1) - y + 8;
  };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const auto k1 = lorenz_96(x);
    const auto k2 = lorenz_96(x + dt / 2 * k1);
    const auto k3 = lorenz_96(x + dt / 2 * k2);
    const auto k4 = lorenz_96(x + dt * k3);
    x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
  return x;
}

answer conjugate_gradient(problem& p) {
  const doubles a =
      2.01 * cu::eye<double>(p.n) - cu::eye<double>(p.n, {.k = 1}) - cu::eye<double>(p.n, {.k = -1});
  doubles r = uniform<double>(p.n, 1), x = cu::zeros_like(r);
  p.start();
  doubles direction = cu::copy(r), error = cu::matmul(r, r);
  for (int step = 0; step < p.steps && error.item() > 1e-20; ++step) {
    const auto image = cu::matmul(a, direction);
    const auto alpha = error / cu::matmul(direction, image);
    x += alpha * direction;
    r -= alpha * image;
    const auto next_error = cu::matmul(r, r);
    direction = r + next_error / error * direction;
    error = next_error;
  }
  return x;
}

answer power_iteration(problem& p) {
  const floats a = uniform<float>({p.n, p.n}, 1);
  floats x = uniform<float>(p.n, 2);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const auto y = cu::matmul(a, x);
    x = y / sqrt(cu::sum(y * y));
  }
  return cu::astype<double>(x);
}

answer decode(problem& p) {
  constexpr index_t layers = 2, heads = 4;
  const floats w = (uniform<float>({layers, 6, p.n, p.n}, 1) - 0.5) * (2 / std::sqrt(p.n));
  floats tokens = uniform<float>({p.steps, p.n}, 2) - 0.5;
  floats keys = cu::zeros({layers, heads, p.steps, p.n / heads}), values = cu::zeros_like(keys);
  const auto normed = [](const floats& x) { return x / sqrt(cu::mean(x * x) + 1e-5); };
  p.start();
  floats x = cu::zeros(p.n);
  for (int t = 0; t < p.steps; ++t) {
    x = tokens(t) + 0.1 * x;
    for (index_t layer = 0; layer < layers; ++layer) {
      const auto h = normed(x);
      const auto query = cu::reshape(cu::matmul(h, w(layer, 0)), {heads, -1, 1});
      keys(layer, all, t) = cu::reshape(cu::matmul(h, w(layer, 1)), {heads, -1});
      values(layer, all, t) = cu::reshape(cu::matmul(h, w(layer, 2)), {heads, -1});
      const auto scores = cu::matmul(keys(layer, all, S(t + 1)), query)(all, cu::newaxis, all, 0) / 8;
      const auto e = exp(scores - cu::max(scores, {.axis = -1, .keepdims = true}));
      const auto mixed =
          cu::matmul(e / cu::sum(e, {.axis = -1, .keepdims = true}), values(layer, all, S(t + 1)));
      x = x + cu::matmul(cu::reshape(mixed, -1), w(layer, 3));
      x = x + cu::matmul(cu::maximum(cu::matmul(normed(x), w(layer, 4)), 0), w(layer, 5));
    }
    tokens(t) = x;
  }
  return cu::astype<double>(tokens);
}

}  // namespace bench
