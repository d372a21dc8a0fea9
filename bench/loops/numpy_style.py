"""The algorithms as a user of NumPy or CuPy would first write them. `xp` is either module."""

import math
from typing import Any

from inputs import HEADS, LAYERS, OPPOSITE, STEP_X, STEP_Y, Array

lo, mid, hi = slice(None, -2), slice(1, -1), slice(2, None)
VISCOSITY, OMEGA = 0.1, 1.2


def around(u: Array) -> Array:
    return u[lo, mid] + u[hi, mid] + u[mid, lo] + u[mid, hi]


def jacobi_1d(xp: Any, steps: int, a: Array, b: Array) -> Array:
    for _ in range(steps):
        b[mid] = 0.33333 * (a[lo] + a[mid] + a[hi])
        a[mid] = 0.33333 * (b[lo] + b[mid] + b[hi])
    return a


def jacobi_2d(xp: Any, steps: int, u: Array, v: Array, f: Array) -> Array:
    for _ in range(steps):
        v[mid, mid] = 0.25 * (around(u) + 0.01 * f[mid, mid])
        u, v = v, u
    return u


def relaxed(u: Array) -> Array:
    return 0.4 * u[mid, mid, mid] + 0.1 * (
        u[lo, mid, mid]
        + u[hi, mid, mid]
        + u[mid, lo, mid]
        + u[mid, hi, mid]
        + u[mid, mid, lo]
        + u[mid, mid, hi]
    )


def jacobi_3d(xp: Any, steps: int, a: Array, b: Array) -> Array:
    for _ in range(steps):
        b[mid, mid, mid] = relaxed(a)
        a[mid, mid, mid] = relaxed(b)
    return a


def red_black(xp: Any, steps: int, u: Array) -> Array:
    def every_other(first: int, shift: int) -> slice:
        return slice(first + shift, len(u) - 1 + shift, 2)

    for _ in range(steps):
        for row, column in (1, 1), (2, 2), (1, 2), (2, 1):
            i, j = every_other(row, 0), every_other(column, 0)
            u[i, j] = -0.5 * u[i, j] + 0.375 * (
                u[every_other(row, -1), j]
                + u[every_other(row, 1), j]
                + u[i, every_other(column, -1)]
                + u[i, every_other(column, 1)]
            )
    return u


def fdtd(xp: Any, steps: int, ex: Array, ey: Array, hz: Array) -> Array:
    for step in range(steps):
        ey[0] = math.sin(0.1 * step)
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


def wave(xp: Any, steps: int, before: Array, now: Array, after: Array) -> Array:
    for _ in range(steps):
        after[mid, mid] = 2 * now[mid, mid] - before[mid, mid] + 0.2 * (around(now) - 4 * now[mid, mid])
        after[0] = after[1]
        after[-1] = after[-2]
        after[:, 0] = after[:, 1]
        after[:, -1] = after[:, -2]
        before, now, after = now, after, before
    return now


def life(xp: Any, steps: int, cells: Array) -> Array:
    for _ in range(steps):
        columns = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
        neighbours = columns + xp.roll(columns, 1, 1) + xp.roll(columns, -1, 1) - cells
        cells = ((neighbours == 3) | ((cells == 1) & (neighbours == 2))).astype("uint8")
    return cells


def restricted(r: Array) -> Array:
    before, centre, after = slice(1, -2, 2), slice(2, -1, 2), slice(3, None, 2)
    return 0.5 * r[centre, centre] + 0.125 * (
        r[before, centre] + r[after, centre] + r[centre, before] + r[centre, after]
    )


def multigrid(xp: Any, steps: int, u: Array, f: Array) -> Array:
    def smooth(u: Array, f: Array, h: float) -> None:
        for _ in range(2):
            u[mid, mid] = 0.2 * u[mid, mid] + 0.2 * (around(u) + h * h * f[mid, mid])

    def v_cycle(u: Array, f: Array, h: float) -> None:
        smooth(u, f, h)
        if len(u) <= 3:
            return
        r = xp.zeros_like(u)
        r[mid, mid] = f[mid, mid] + (around(u) - 4 * u[mid, mid]) / (h * h)
        coarse = xp.zeros((len(u) // 2 + 1, len(u) // 2 + 1))
        coarse[mid, mid] = restricted(r)
        e = xp.zeros_like(coarse)
        v_cycle(e, coarse, 2 * h)
        u[::2, ::2] += e
        u[1::2, ::2] += 0.5 * (e[:-1] + e[1:])
        u[::2, 1::2] += 0.5 * (e[:, :-1] + e[:, 1:])
        u[1::2, 1::2] += 0.25 * (e[:-1, :-1] + e[1:, :-1] + e[:-1, 1:] + e[1:, 1:])
        smooth(u, f, h)

    for _ in range(steps):
        v_cycle(u, f, 1 / (len(u) - 1))
    return u


class Cavity:
    """The differences of the Navier-Stokes equations on the inner elements of a grid."""

    def __init__(self, n: int) -> None:
        self.h = 2 / (n - 1)
        self.dt = 0.5 * self.h * self.h

    def ddx(self, f: Array) -> Array:
        return (f[mid, hi] - f[mid, lo]) / (2 * self.h)

    def ddy(self, f: Array) -> Array:
        return (f[hi, mid] - f[lo, mid]) / (2 * self.h)

    def source(self, u: Array, v: Array) -> Array:
        ux, vy = self.ddx(u), self.ddy(v)
        return (ux + vy) / self.dt - ux**2 - 2 * self.ddy(u) * self.ddx(v) - vy**2

    def change(self, f: Array, u: Array, v: Array) -> Array:
        spreading = VISCOSITY * (around(f) - 4 * f[mid, mid]) / self.h**2
        return spreading - u[mid, mid] * self.ddx(f) - v[mid, mid] * self.ddy(f)


def cavity(xp: Any, steps: int, u: Array, v: Array, pressure: Array) -> Array:
    grid = Cavity(len(u))
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        b = grid.source(u, v)
        for _ in range(20):
            pressure[mid, mid] = 0.25 * (around(pressure) - grid.h**2 * b)
            pressure[:, -1] = pressure[:, -2]
            pressure[0] = pressure[1]
            pressure[:, 0] = pressure[:, 1]
            pressure[-1] = 0
        u[mid, mid] += grid.dt * (grid.change(un, un, vn) - grid.ddx(pressure))
        v[mid, mid] += grid.dt * (grid.change(vn, un, vn) - grid.ddy(pressure))
        u[0] = u[:, 0] = u[:, -1] = 0
        u[-1] = 1
        v[0] = v[-1] = v[:, 0] = v[:, -1] = 0
        if abs(u - un).max() < 1e-6:
            break
    return u[mid, mid]


class Channel:
    """Those differences on a periodic grid."""

    def __init__(self, xp: Any, n: int) -> None:
        self.roll, self.h = xp.roll, 2 / (n - 1)
        self.dt = 0.5 * self.h * self.h

    def slope(self, f: Array, axis: int) -> Array:
        return (self.roll(f, -1, axis) - self.roll(f, 1, axis)) / (2 * self.h)

    def ring(self, f: Array) -> Array:
        return self.roll(f, 1, 0) + self.roll(f, -1, 0) + self.roll(f, 1, 1) + self.roll(f, -1, 1)

    def change(self, f: Array, u: Array, v: Array) -> Array:
        return VISCOSITY * (self.ring(f) - 4 * f) / self.h**2 - u * self.slope(f, 1) - v * self.slope(f, 0)


def channel(xp: Any, steps: int, u: Array, v: Array, pressure: Array) -> Array:
    grid = Channel(xp, len(u))
    for _ in range(steps):
        un, vn = u, v
        b = (grid.slope(u, 1) + grid.slope(v, 0)) / grid.dt
        for _ in range(20):
            pressure = 0.25 * (grid.ring(pressure) - grid.h**2 * b)
            pressure[0] = pressure[1]
            pressure[-1] = pressure[-2]
        u = un + grid.dt * (grid.change(un, un, vn) - grid.slope(pressure, 1) + 1)
        v = vn + grid.dt * (grid.change(vn, un, vn) - grid.slope(pressure, 0))
        u[0] = u[-1] = v[0] = v[-1] = 0
        if abs((u.sum() - un.sum()) / u.sum()) < 1e-6:
            break
    return u


def shallow_water(xp: Any, steps: int, depth: Array, flow: Array) -> Array:
    for _ in range(steps):
        ratio = 0.9 / float((abs(flow / depth) + xp.sqrt(9.81 * depth)).max())
        flux = flow * flow / depth + 4.905 * depth * depth
        depth[mid] = 0.5 * (depth[hi] + depth[lo]) - 0.5 * ratio * (flow[hi] - flow[lo])
        flow[mid] = 0.5 * (flow[hi] + flow[lo]) - 0.5 * ratio * (flux[hi] - flux[lo])
        depth[0] = depth[1]
        depth[-1] = depth[-2]
        flow[0] = -flow[1]
        flow[-1] = -flow[-2]
    return flow


def collided(f: Array, cx: Array, cy: Array, weights: Array) -> Array:
    rho = f.sum(axis=0)
    ux, uy = (f * cx).sum(axis=0) / rho, (f * cy).sum(axis=0) / rho
    along = 3 * (cx * ux + cy * uy)
    return f - OMEGA * (f - weights * rho * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy)))


def streamed(xp: Any, out: Array) -> Array:
    return xp.stack([xp.roll(out[k], (STEP_Y[k], STEP_X[k]), (0, 1)) for k in range(9)])


def boltzmann(xp: Any, steps: int, f: Array, wall: Array, cx: Array, cy: Array, weights: Array) -> Array:
    opposite = xp.asarray(OPPOSITE)
    for _ in range(steps):
        out = collided(f, cx, cy, weights)
        out[:, wall] = f[:, wall][opposite]
        f = streamed(xp, out)
    return f


def adi(xp: Any, steps: int, u: Array, v: Array, gain: Array, rest: Array) -> Array:
    def implicit_half_step(u: Array, v: Array, r: float = 0.4) -> None:
        for i in range(1, len(u) - 1):
            pivot = 1 + 2 * r - r * gain[i - 1]
            gain[i] = r / pivot
            rest[i] = (r * (u[i, lo] + u[i, hi]) + (1 - 2 * r) * u[i, mid] + r * rest[i - 1]) / pivot
        for i in range(len(u) - 2, 0, -1):
            v[i, mid] = gain[i] * v[i + 1, mid] + rest[i]

    for _ in range(steps):
        implicit_half_step(u, v)
        implicit_half_step(v.T, u.T)
    return u


def tridiagonal(xp: Any, steps: int, below: Array, above: Array, middle: Array, x: Array) -> Array:
    for i in range(1, steps):
        factor = below[i] / middle[i - 1]
        middle[i] -= factor * above[i - 1]
        x[i] -= factor * x[i - 1]
    x[-1] /= middle[-1]
    for i in range(steps - 2, -1, -1):
        x[i] = (x[i] - above[i] * x[i + 1]) / middle[i]
    return x


def triangular_solve(xp: Any, steps: int, a: Array, b: Array, x: Array) -> Array:
    for i in range(len(b)):
        x[i] = (b[i] - a[i, :i] @ x[:i]) / a[i, i]
    return x


def gram_schmidt(xp: Any, steps: int, a: Array) -> Array:
    for k in range(a.shape[1]):
        a[:, k] /= xp.sqrt(a[:, k] @ a[:, k])
        a[:, k + 1 :] -= xp.outer(a[:, k], a[:, k] @ a[:, k + 1 :])
    return a


def lu(xp: Any, steps: int, a: Array) -> Array:
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= xp.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


def cholesky(xp: Any, steps: int, a: Array) -> Array:
    for j in range(len(a)):
        a[j:, j] -= a[j:, :j] @ a[j, :j]
        a[j:, j] /= xp.sqrt(a[j, j])
    return a


def levinson_durbin(xp: Any, steps: int, r: Array, y: Array) -> Array:
    alpha, beta = -r[0], 1.0
    y[0] = alpha
    for k in range(1, len(r)):
        beta = beta * (1 - alpha * alpha)
        alpha = -(r[k] + xp.flip(r[:k]) @ y[:k]) / beta
        y[:k] += alpha * xp.flip(y[:k])
        y[k] = alpha
    return y


def floyd_warshall(xp: Any, steps: int, path: Array) -> Array:
    for k in range(len(path)):
        path[:] = xp.minimum(path, path[:, k, None] + path[k])
    return path


def knapsack(xp: Any, steps: int, best: Array) -> Array:
    for item in range(steps):
        weight, value = 1 + item * 37 % 199, 1 + item * 53 % 101
        best[weight:] = xp.maximum(best[weight:], best[:-weight] + value)
    return best


def mandelbrot(xp: Any, steps: int, c: Array, z: Array, count: Array) -> Array:
    for step in range(steps):
        inside = abs(z) < 2
        count[inside] = step
        z[inside] = z[inside] * z[inside] + c[inside]
    return count


def n_body(xp: Any, steps: int, place: Array, speed: Array, mass: Array) -> Array:
    for _ in range(steps):
        dx, dy, dz = (place[:, axis] - place[:, axis, None] for axis in range(3))
        pull = dx * dx + dy * dy + dz * dz
        other = pull > 0
        pull[other] = (pull[other] + 0.01) ** -1.5
        speed += 0.01 * xp.stack([(dx * pull) @ mass, (dy * pull) @ mass, (dz * pull) @ mass], axis=1)
        place += 0.01 * speed
    return speed


def sigma_clipping(xp: Any, steps: int, x: Array) -> Array:
    centre, spread = x.mean(), x.std()
    for _ in range(steps):
        kept = x[abs(x - centre) < 2.5 * spread]
        centre, spread = kept.mean(), kept.std()
    return centre + spread


def runge_kutta(xp: Any, steps: int, x: Array, dt: float = 0.002) -> Array:
    def lorenz_96(y: Array) -> Array:
        return (xp.roll(y, -1) - xp.roll(y, 2)) * xp.roll(y, 1) - y + 8

    for _ in range(steps):
        k1 = lorenz_96(x)
        k2 = lorenz_96(x + dt / 2 * k1)
        k3 = lorenz_96(x + dt / 2 * k2)
        k4 = lorenz_96(x + dt * k3)
        x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return x


def conjugate_gradient(xp: Any, steps: int, a: Array, r: Array, x: Array) -> Array:
    direction, error = r.copy(), r @ r
    for _ in range(steps):
        if error <= 1e-20:
            break
        image = a @ direction
        alpha = error / (direction @ image)
        x += alpha * direction
        r -= alpha * image
        next_error = r @ r
        direction = r + next_error / error * direction
        error = next_error
    return x


def power_iteration(xp: Any, steps: int, a: Array, x: Array) -> Array:
    for _ in range(steps):
        y = a @ x
        x = y / xp.sqrt((y * y).sum())
    return x


def normed(xp: Any, x: Array) -> Array:
    return x / xp.sqrt((x * x).mean() + 1e-5)


def decode(xp: Any, steps: int, w: Array, tokens: Array, keys: Array, values: Array) -> Array:
    x = xp.zeros_like(tokens[0])
    for t in range(steps):
        x = tokens[t] + 0.1 * x
        for layer in range(LAYERS):
            h = normed(xp, x)
            query = (h @ w[layer, 0]).reshape(HEADS, -1, 1)
            keys[layer, :, t] = (h @ w[layer, 1]).reshape(HEADS, -1)
            values[layer, :, t] = (h @ w[layer, 2]).reshape(HEADS, -1)
            scores = (keys[layer, :, : t + 1] @ query)[:, None, :, 0] / 8
            e = xp.exp(scores - scores.max(axis=-1, keepdims=True))
            mixed = (e / e.sum(axis=-1, keepdims=True)) @ values[layer, :, : t + 1]
            x = x + mixed.reshape(-1) @ w[layer, 3]
            x = x + xp.maximum(normed(xp, x) @ w[layer, 4], 0) @ w[layer, 5]
        tokens[t] = x
    return tokens
