// Loops that update a grid from each element's neighbours.
#include "loops.hpp"

namespace bench {
namespace {

void smooth(doubles& u, const doubles& f, double h) {
  for (int sweep = 0; sweep < 2; ++sweep)
    u(mid, mid) = 0.2 * u(mid, mid) + 0.2 * (around(u) + h * h * f(mid, mid));
}

void v_cycle(doubles& u, const doubles& f, double h) {
  smooth(u, f, h);
  const index_t n = u.shape()[0];
  if (n <= 3) return;
  doubles r = cu::zeros_like(u);
  r(mid, mid) = f(mid, mid) + (around(u) - 4 * u(mid, mid)) / (h * h);

  const S even({}, {}, 2), odd(1, {}, 2), before(1, -2, 2), centre(2, -1, 2), after(3, {}, 2);
  doubles coarse = cu::zeros<double>({n / 2 + 1, n / 2 + 1});
  coarse(mid, mid) = 0.5 * r(centre, centre) +
                     0.125 * (r(before, centre) + r(after, centre) + r(centre, before) + r(centre, after));
  doubles e = cu::zeros_like(coarse);
  v_cycle(e, coarse, 2 * h);

  const S head({}, -1), tail(1, {});
  u(even, even) += e;
  u(odd, even) += 0.5 * (e(head) + e(tail));
  u(even, odd) += 0.5 * (e(all, head) + e(all, tail));
  u(odd, odd) += 0.25 * (e(head, head) + e(tail, head) + e(head, tail) + e(tail, tail));
  smooth(u, f, h);
}

}  // namespace

answer jacobi_1d(problem& p) {
  doubles a = uniform<double>(p.n, 1), b = uniform<double>(p.n, 1);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    b(mid) = 0.33333 * (a(lo) + a(mid) + a(hi));
    a(mid) = 0.33333 * (b(lo) + b(mid) + b(hi));
  }
  return a;
}

answer jacobi_2d(problem& p) {
  floats u = uniform<float>({p.n, p.n}, 1), v = uniform<float>({p.n, p.n}, 1);
  const floats f = uniform<float>({p.n, p.n}, 2);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    v(mid, mid) = 0.25 * (around(u) + 0.01 * f(mid, mid));
    std::swap(u, v);
  }
  return cu::astype<double>(u);
}

answer jacobi_3d(problem& p) {
  doubles a = uniform<double>({p.n, p.n, p.n}, 1), b = uniform<double>({p.n, p.n, p.n}, 1);
  const auto relaxed = [](const doubles& u) {
    return 0.4 * u(mid, mid, mid) + 0.1 * (u(lo, mid, mid) + u(hi, mid, mid) + u(mid, lo, mid) +
                                           u(mid, hi, mid) + u(mid, mid, lo) + u(mid, mid, hi));
  };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    b(mid, mid, mid) = relaxed(a);
    a(mid, mid, mid) = relaxed(b);
  }
  return a;
}

answer red_black(problem& p) {
  doubles u = uniform<double>({p.n, p.n}, 1);
  const auto every_other = [&](int first, int shift) { return S(first + shift, p.n - 1 + shift, 2); };
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    for (const auto& [row, column] : {std::pair(1, 1), {2, 2}, {1, 2}, {2, 1}}) {
      const S i = every_other(row, 0), j = every_other(column, 0);
      u(i, j) = -0.5 * u(i, j) + 0.375 * (u(every_other(row, -1), j) + u(every_other(row, 1), j) +
                                          u(i, every_other(column, -1)) + u(i, every_other(column, 1)));
    }
  }
  return u;
}

answer fdtd(problem& p) {
  floats ex = uniform<float>({p.n, p.n}, 1), ey = uniform<float>({p.n, p.n}, 2),
         hz = uniform<float>({p.n, p.n}, 3);
  const S head({}, -1), tail(1, {});
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    ey(0) = std::sin(0.1 * step);
    ey(tail) -= 0.5 * (hz(tail) - hz(head));
    ex(all, tail) -= 0.5 * (hz(all, tail) - hz(all, head));
    hz(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
  }
  return cu::astype<double>(hz);
}

answer wave(problem& p) {
  floats before = uniform<float>({p.n, p.n}, 1), now = uniform<float>({p.n, p.n}, 1);
  floats after = cu::zeros_like(now);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    after(mid, mid) = 2 * now(mid, mid) - before(mid, mid) + 0.2 * (around(now) - 4 * now(mid, mid));
    after(0) = after(1);
    after(-1) = after(-2);
    after(all, 0) = after(all, 1);
    after(all, -1) = after(all, -2);
    std::swap(before, now);
    std::swap(now, after);
  }
  return cu::astype<double>(now);
}

answer life(problem& p) {
  cu::array<std::uint8_t> cells = cu::astype<std::uint8_t>(uniform<float>({p.n, p.n}, 1) < 0.25);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    const auto columns = cells + cu::roll(cells, 1, {.axis = 0}) + cu::roll(cells, -1, {.axis = 0});
    const auto neighbours =
        columns + cu::roll(columns, 1, {.axis = 1}) + cu::roll(columns, -1, {.axis = 1}) - cells;
    cells = cu::astype<std::uint8_t>((neighbours == 3) | ((cells == 1) & (neighbours == 2)));
  }
  return cu::astype<double>(cells);
}

answer multigrid(problem& p) {
  const doubles f = uniform<double>({p.n, p.n}, 1);
  doubles u = cu::zeros_like(f);
  p.start();
  for (int step = 0; step < p.steps; ++step) v_cycle(u, f, 1.0 / (p.n - 1));
  return u;
}

}  // namespace bench
