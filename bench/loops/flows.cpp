// Fluid solvers: stencils with edges, walls, and tests that the host reads.
#include <cupric/kernel.hpp>

#include "loops.hpp"

CUPRIC_DEVICE_CODE(__global__ void collide_and_stream(const float* f, float* next, const bool* wall, int ny,
                                                      int nx, float omega) {
  const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= nx) return;
  float here[9], rho = 0, ux = 0, uy = 0;
  CUPRIC_UNROLL(9)
  for (int k = 0; k < 9; ++k) {
    here[k] = f[(k * ny + y) * nx + x];
    rho += here[k];
    ux += cx[k] * here[k];
    uy += cy[k] * here[k];
  }
  ux /= rho;
  uy /= rho;
  const bool solid = wall[y * nx + x];
  CUPRIC_UNROLL(9)
  for (int k = 0; k < 9; ++k) {
    const float weight = k == 0  ? 4.0f / 9
                         : k < 5 ? 1.0f / 9
                                 : 1.0f / 36,
                along = 3 * (cx[k] * ux + cy[k] * uy);
    const float settled = weight * rho * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
    const int to_x = x + cx[k] < 0 ? nx - 1 : x + cx[k] == nx ? 0 : x + cx[k];
    const int to_y = y + cy[k] < 0 ? ny - 1 : y + cy[k] == ny ? 0 : y + cy[k];
    next[(k * ny + to_y) * nx + to_x] = solid ? here[opposite[k]] : here[k] - omega * (here[k] - settled);
  }
})

namespace bench {
namespace {

constexpr double viscosity = 0.1;

/// D2Q9 on `n` by `4 n` cells, around a cylinder.
struct lattice {
  static constexpr float omega = 1.2f;
  static constexpr std::array<int, 9> step_x{0, 1, 0, -1, 0, 1, -1, -1, 1},
      step_y{0, 0, 1, 0, -1, 1, 1, -1, -1};
  floats cx = cu::astype<float>(cu::from_host(step_x, {9, 1, 1}));
  floats cy = cu::astype<float>(cu::from_host(step_y, {9, 1, 1}));
  floats weights = cu::from_host({16.0f, 4.0f, 4.0f, 4.0f, 4.0f, 1.0f, 1.0f, 1.0f, 1.0f}, {9, 1, 1}) / 36;
  cu::array<int> opposite = cu::from_host({0, 3, 4, 1, 2, 7, 8, 5, 6});
  floats f;
  cu::array<bool> wall;

  explicit lattice(index_t n) : f(weights * (1 + 0.15 * cx + 0.1 * uniform<float>({9, n, 4 * n}, 1))) {
    const auto x = cu::arange(4 * n) - n;
    const auto y = cu::arange(n)(all, cu::newaxis) - n / 2;
    wall = x * x + y * y < n * n / 64;
  }

  cu::expr<float> collided() const {
    const auto rho = cu::sum(f, {.axis = 0});
    const auto ux = cu::sum(f * cx, {.axis = 0}) / rho;
    const auto uy = cu::sum(f * cy, {.axis = 0}) / rho;
    const auto along = 3 * (cx * ux + cy * uy);
    const auto settled = weights * rho * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy));
    return f - omega * (f - settled);
  }

  void stream(const cu::expr<float>& out) {
    std::vector<cu::expr<float>> moved;
    moved.reserve(9);
    for (int k = 0; k < 9; ++k) moved.push_back(cu::roll(out(k), {step_y[k], step_x[k]}, {.axis = {0, 1}}));
    f = cu::stack(moved);
  }

  answer momentum() const { return cu::sum(cu::astype<double>(f) * cx, {.axis = 0}); }
};

}  // namespace

answer cavity(problem& p) {
  doubles u = cu::zeros<double>({p.n, p.n}), v = cu::zeros_like(u), pressure = cu::zeros_like(u);
  const double h = 2.0 / (p.n - 1), dt = 0.5 * h * h;
  const auto ddx = [&](const doubles& f) { return (f(mid, hi) - f(mid, lo)) / (2 * h); };
  const auto ddy = [&](const doubles& f) { return (f(hi, mid) - f(lo, mid)) / (2 * h); };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const doubles un = cu::copy(u), vn = cu::copy(v);
    const doubles b = (ddx(u) + ddy(v)) / dt - square(ddx(u)) - 2 * ddy(u) * ddx(v) - square(ddy(v));
    for (int sweep = 0; sweep < 20; ++sweep) {
      pressure(mid, mid) = 0.25 * (around(pressure) - h * h * b);
      pressure(all, -1) = pressure(all, -2);
      pressure(0) = pressure(1);
      pressure(all, 0) = pressure(all, 1);
      pressure(-1) = 0;
    }
    const auto change = [&](const doubles& f) {
      return viscosity * (around(f) - 4 * f(mid, mid)) / (h * h) - un(mid, mid) * ddx(f) -
             vn(mid, mid) * ddy(f);
    };
    u(mid, mid) += dt * (change(un) - ddx(pressure));
    v(mid, mid) += dt * (change(vn) - ddy(pressure));
    u(0) = 0;
    u(all, 0) = 0;
    u(all, -1) = 0;
    u(-1) = 1;
    v(0) = 0;
    v(-1) = 0;
    v(all, 0) = 0;
    v(all, -1) = 0;
    if (cu::max(abs(u - un)).item() < 1e-6) break;
  }
  return u(mid, mid);
}

answer channel(problem& p) {
  doubles u = 0.01 * uniform<double>({p.n, p.n}, 1), v = cu::zeros_like(u), pressure = cu::zeros_like(u);
  const double h = 2.0 / (p.n - 1), dt = 0.5 * h * h;
  const auto slope = [&](const doubles& f, int axis) {
    return (cu::roll(f, -1, {.axis = axis}) - cu::roll(f, 1, {.axis = axis})) / (2 * h);
  };
  const auto ring = [](const doubles& f) {
    return cu::roll(f, 1, {.axis = 0}) + cu::roll(f, -1, {.axis = 0}) + cu::roll(f, 1, {.axis = 1}) +
           cu::roll(f, -1, {.axis = 1});
  };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const doubles un = u, vn = v;
    const doubles b = (slope(u, 1) + slope(v, 0)) / dt;
    for (int sweep = 0; sweep < 20; ++sweep) {
      pressure = 0.25 * (ring(pressure) - h * h * b);
      pressure(0) = pressure(1);
      pressure(-1) = pressure(-2);
    }
    const auto change = [&](const doubles& f) {
      return viscosity * (ring(f) - 4 * f) / (h * h) - un * slope(f, 1) - vn * slope(f, 0);
    };
    u = un + dt * (change(un) - slope(pressure, 1) + 1);
    v = vn + dt * (change(vn) - slope(pressure, 0));
    u(0) = 0;
    u(-1) = 0;
    v(0) = 0;
    v(-1) = 0;
    if (abs((cu::sum(u) - cu::sum(un)) / cu::sum(u)).item() < 1e-6) break;
  }
  return u;
}

answer shallow_water(problem& p) {
  doubles depth = 1 + uniform<double>(p.n, 1), flow = cu::zeros_like(depth);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const double ratio = 0.9 / cu::max(abs(flow / depth) + sqrt(9.81 * depth)).item();
    const auto flux = flow * flow / depth + 4.905 * depth * depth;
    depth(mid) = 0.5 * (depth(hi) + depth(lo)) - 0.5 * ratio * (flow(hi) - flow(lo));
    flow(mid) = 0.5 * (flow(hi) + flow(lo)) - 0.5 * ratio * (flux(hi) - flux(lo));
    depth(0) = depth(1);
    depth(-1) = depth(-2);
    flow(0) = -flow(1);
    flow(-1) = -flow(-2);
  }
  return flow;
}

answer boltzmann(problem& p) {
  lattice l(p.n);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    floats out = l.collided();
    out(all, l.wall) = l.f(all, l.wall)[l.opposite];
    l.stream(out);
  }
  return l.momentum();
}

answer boltzmann_with_where(problem& p) {
  lattice l(p.n);
  p.start();
  for (int step = 0; step < p.steps; ++step) l.stream(cu::where(l.wall, l.f[l.opposite], l.collided()));
  return l.momentum();
}

answer boltzmann_by_hand(problem& p) {
  lattice l(p.n);
  floats next = cu::empty_like(l.f);
  const int ny = static_cast<int>(p.n), nx = 4 * ny;
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    cu::launch<collide_and_stream>({.threads = 256, .blocks = {(nx + 255) / 256, ny}}, l.f, next, l.wall, ny,
                                   nx, lattice::omega);
    std::swap(l.f, next);
  }
  return l.momentum();
}

}  // namespace bench
