"""The algorithms of numpy_style.py, rewritten so that JAX compiles each whole loop.

Masks and shrinking slices become `where`, sweeps become `scan`, and edges become padding.
Loops that swap arrays are unrolled until the arrays are back in place, which spares a copy.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy_style as plain
from inputs import HEADS, LAYERS, OPPOSITE, Array
from jax import lax
from numpy_style import around, hi, lo, mid

State = tuple[Array, ...]


def repeat(count: int, step: Callable[..., Any], *state: Array, unroll: int = 1) -> Any:
    """Calls `step(number, *state)`, which returns the next state."""
    if len(state) == 1:
        return lax.fori_loop(0, count, step, state[0], unroll=unroll)
    return lax.fori_loop(0, count, lambda number, each: step(number, *each), state, unroll=unroll)


def repeat_above(tolerance: float, count: int, step: Callable[..., State], *state: Array) -> Any:
    """Calls `step(*state)`, which returns a residual and the next state, until the residual is small."""
    return lax.while_loop(
        lambda each: (each[0] < count) & (each[1] >= tolerance),
        lambda each: (each[0] + 1, *step(*each[2:])),
        (0, jnp.inf, *state),
    )[2:]


def jacobi_1d(steps: int, a: Array, b: Array) -> Array:
    def step(_: int, a: Array, b: Array) -> State:
        b = b.at[mid].set(0.33333 * (a[lo] + a[mid] + a[hi]))
        return a.at[mid].set(0.33333 * (b[lo] + b[mid] + b[hi])), b

    return repeat(steps, step, a, b)[0]


def jacobi_2d(steps: int, u: Array, v: Array, f: Array) -> Array:
    def step(_: int, u: Array, v: Array) -> State:
        return v.at[mid, mid].set(0.25 * (around(u) + 0.01 * f[mid, mid])), u

    return repeat(steps, step, u, v, unroll=2)[0]


def jacobi_3d(steps: int, a: Array, b: Array) -> Array:
    def step(_: int, a: Array, b: Array) -> State:
        b = b.at[mid, mid, mid].set(plain.relaxed(a))
        return a.at[mid, mid, mid].set(plain.relaxed(b)), b

    return repeat(steps, step, a, b)[0]


def red_black(steps: int, u: Array) -> Array:
    def step(_: int, u: Array) -> Array:
        i, j = jnp.indices(u.shape, "int32")
        inner = (jnp.minimum(i, j) > 0) & (jnp.maximum(i, j) < len(u) - 1)
        for colour in 0, 1:
            u = jnp.where(inner & ((i + j) % 2 == colour), -0.5 * u + 0.375 * jnp.pad(around(u), 1), u)
        return u

    return repeat(steps, step, u)


def fdtd(steps: int, ex: Array, ey: Array, hz: Array) -> Array:
    def step(number: int, ex: Array, ey: Array, hz: Array) -> State:
        source = jnp.full((1, len(ey)), jnp.sin(0.1 * number), ey.dtype)
        ey = jnp.concatenate([source, ey[1:] - 0.5 * (hz[1:] - hz[:-1])])
        ex = ex - jnp.pad(0.5 * (hz[:, 1:] - hz[:, :-1]), ((0, 0), (1, 0)))
        return ex, ey, hz - jnp.pad(0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]), (0, 1))

    return repeat(steps, step, ex, ey, hz)[2]


def wave(steps: int, before: Array, now: Array, after: Array) -> Array:
    def step(_: int, before: Array, now: Array, after: Array) -> State:
        inner = 2 * now[mid, mid] - before[mid, mid] + 0.2 * (around(now) - 4 * now[mid, mid])
        return now, jnp.pad(inner, 1, "edge"), before

    return repeat(steps, step, before, now, after, unroll=3)[1]


def life(steps: int, cells: Array) -> Array:
    return repeat(steps, lambda _, cells: plain.life(jnp, 1, cells), cells, unroll=2)


def multigrid(steps: int, u: Array, f: Array) -> Array:
    def smoothed(u: Array, f: Array, h: float) -> Array:
        for _ in range(2):
            u = jnp.pad(0.2 * u[mid, mid] + 0.2 * (around(u) + h * h * f[mid, mid]), 1)
        return u

    def interpolated(e: Array, axis: int) -> Array:
        twice = jnp.repeat(e, 2, axis)
        return 0.5 * (lax.slice_in_dim(twice, 0, -1, axis=axis) + lax.slice_in_dim(twice, 1, None, axis=axis))

    def v_cycle(u: Array, f: Array, h: float) -> Array:
        u = smoothed(u, f, h)
        if len(u) <= 3:
            return u
        r = jnp.pad(f[mid, mid] + (around(u) - 4 * u[mid, mid]) / (h * h), 1)
        coarse = jnp.pad(plain.restricted(r), 1)
        e = v_cycle(jnp.zeros_like(coarse), coarse, 2 * h)
        return smoothed(u + interpolated(interpolated(e, 0), 1), f, h)

    return repeat(steps, lambda _, u: v_cycle(u, f, 1 / (len(u) - 1)), u)


def cavity(steps: int, u: Array, v: Array, pressure: Array) -> Array:
    grid = plain.Cavity(len(u))

    def step(un: Array, vn: Array, pressure: Array) -> State:
        b = grid.source(un, vn)

        def sweep(_: int, pressure: Array) -> Array:
            inner = 0.25 * (around(pressure) - grid.h**2 * b)
            return jnp.pad(jnp.pad(inner, ((1, 0), (1, 1)), "edge"), ((0, 1), (0, 0)))

        pressure = repeat(20, sweep, pressure, unroll=2)
        u = jnp.pad(un[mid, mid] + grid.dt * (grid.change(un, un, vn) - grid.ddx(pressure)), 1).at[-1].set(1)
        v = jnp.pad(vn[mid, mid] + grid.dt * (grid.change(vn, un, vn) - grid.ddy(pressure)), 1)
        return abs(u - un).max(), u, v, pressure

    return repeat_above(1e-6, steps, step, u, v, pressure)[0][mid, mid]


def channel(steps: int, u: Array, v: Array, pressure: Array) -> Array:
    grid, walls = plain.Channel(jnp, len(u)), ((1, 1), (0, 0))

    def step(un: Array, vn: Array, pressure: Array) -> State:
        b = (grid.slope(un, 1) + grid.slope(vn, 0)) / grid.dt

        def sweep(_: int, pressure: Array) -> Array:
            return jnp.pad(0.25 * (grid.ring(pressure) - grid.h**2 * b)[mid], walls, "edge")

        pressure = repeat(20, sweep, pressure, unroll=2)
        u = jnp.pad((un + grid.dt * (grid.change(un, un, vn) - grid.slope(pressure, 1) + 1))[mid], walls)
        v = jnp.pad((vn + grid.dt * (grid.change(vn, un, vn) - grid.slope(pressure, 0)))[mid], walls)
        return abs((u.sum() - un.sum()) / u.sum()), u, v, pressure

    return repeat_above(1e-6, steps, step, u, v, pressure)[0]


def shallow_water(steps: int, depth: Array, flow: Array) -> Array:
    def step(_: int, depth: Array, flow: Array) -> State:
        ratio = 0.9 / (abs(flow / depth) + jnp.sqrt(9.81 * depth)).max()
        flux = flow * flow / depth + 4.905 * depth * depth
        depth = 0.5 * (depth[hi] + depth[lo]) - 0.5 * ratio * (flow[hi] - flow[lo])
        flow = 0.5 * (flow[hi] + flow[lo]) - 0.5 * ratio * (flux[hi] - flux[lo])
        return jnp.pad(depth, 1, "edge"), jnp.concatenate([-flow[:1], flow, -flow[-1:]])

    return repeat(steps, step, depth, flow, unroll=2)[1]


def boltzmann(steps: int, f: Array, wall: Array, cx: Array, cy: Array, weights: Array) -> Array:
    def step(_: int, f: Array) -> Array:
        out = plain.collided(f, cx, cy, weights)
        return plain.streamed(jnp, [jnp.where(wall, f[OPPOSITE[k]], out[k]) for k in range(9)])

    return repeat(steps, step, f, unroll=2)


def adi(steps: int, u: Array, v: Array, gain: Array, rest: Array, r: float = 0.4) -> Array:
    def forward(above: State, known: Array) -> tuple[State, State]:
        pivot = 1 + 2 * r - r * above[0]
        row = r / pivot, (known + r * above[1]) / pivot
        return row, row

    def backward(below: Array, row: State) -> State:
        return (row[0] * below + row[1],) * 2

    def implicit_half_step(u: Array) -> Array:
        known = r * (u[mid, lo] + u[mid, hi]) + (1 - 2 * r) * u[mid, mid]
        rows = lax.scan(forward, (gain[0], rest[0]), known)[1]
        return jnp.pad(lax.scan(backward, v[-1, mid], rows, reverse=True)[1], 1)

    return repeat(steps, lambda _, u: implicit_half_step(implicit_half_step(u).T).T, u)


def tridiagonal(steps: int, below: Array, above: Array, middle: Array, x: Array) -> Array:
    def forward(last: State, row: State) -> tuple[State, State]:
        below, above, middle, x = row
        pivot = middle - below * last[0]
        scaled = above / pivot, (x - below * last[1]) / pivot
        return scaled, scaled

    def backward(last: Array, row: State) -> State:
        return (row[1] - row[0] * last,) * 2

    zero = jnp.zeros_like(x[0])
    return lax.scan(
        backward, zero, lax.scan(forward, (zero, zero), (below, above, middle, x))[1], reverse=True
    )[1]


def triangular_solve(steps: int, a: Array, b: Array, x: Array) -> Array:
    # The elements that are not yet solved are zero.
    return repeat(len(b), lambda i, x: x.at[i].set((b[i] - a[i] @ x) / a[i, i]), x)


def gram_schmidt(steps: int, a: Array) -> Array:
    def step(k: int, a: Array) -> Array:
        q, column = a[:, k] / jnp.sqrt(a[:, k] @ a[:, k]), jnp.arange(a.shape[1])
        return jnp.where(column == k, q[:, None], a - jnp.outer(q, jnp.where(column > k, q @ a, 0)))

    return repeat(a.shape[1], step, a)


def lu(steps: int, a: Array) -> Array:
    def step(k: int, a: Array) -> Array:
        index = jnp.arange(len(a))
        factors = jnp.where(index > k, a[:, k] / a[k, k], 0)[:, None]
        return jnp.where(
            (index[:, None] > k) & (index == k), factors, a - factors * jnp.where(index > k, a[k], 0)
        )

    return repeat(len(a) - 1, step, a)


def cholesky(steps: int, a: Array) -> Array:
    def step(j: int, a: Array) -> Array:
        index = jnp.arange(len(a))
        column = a[:, j] - a @ jnp.where(index < j, a[j], 0)
        return a.at[:, j].set(jnp.where(index >= j, column / jnp.sqrt(column[j]), a[:, j]))

    return repeat(len(a), step, a)


def levinson_durbin(steps: int, r: Array, y: Array) -> Array:
    def step(k: int, alpha: Array, beta: Array, y: Array) -> State:
        index = jnp.arange(len(r))
        flipped = jnp.where(index < k, y[k - 1 - index], 0)
        beta = beta * (1 - alpha * alpha)
        alpha = -(r[k] + r @ flipped) / beta
        return alpha, beta, jnp.where(index == k, alpha, y + alpha * flipped)

    return repeat(len(r), step, jnp.zeros(()), jnp.ones(()), y)[2]


def floyd_warshall(steps: int, path: Array) -> Array:
    return repeat(len(path), lambda k, path: jnp.minimum(path, path[:, k][:, None] + path[k]), path)


def knapsack(steps: int, best: Array) -> Array:
    def step(item: Array, best: Array) -> Array:
        weight, value = 1 + item * 37 % 199, jnp.int32(1 + item * 53 % 101)
        lighter = lax.dynamic_slice_in_dim(
            jnp.pad(best, (199, 0), constant_values=-101), 199 - weight, len(best)
        )
        return jnp.maximum(best, lighter + value)

    return repeat(steps, step, best, unroll=2)


def mandelbrot(steps: int, c: Array, z: Array, count: Array) -> Array:
    def step(number: int, z: Array, count: Array) -> State:
        inside = abs(z) < 2
        return jnp.where(inside, z * z + c, z), jnp.where(inside, jnp.int32(number), count)

    return repeat(steps, step, z, count)[1]


def n_body(steps: int, place: Array, speed: Array, mass: Array) -> Array:
    def step(_: int, place: Array, speed: Array) -> State:
        dx, dy, dz = (place[:, axis] - place[:, axis, None] for axis in range(3))
        squared = dx * dx + dy * dy + dz * dz
        pull = jnp.where(squared > 0, (squared + 0.01) ** -1.5, 0) * mass
        speed = speed + 0.01 * jnp.stack([(each * pull).sum(axis=1) for each in (dx, dy, dz)], axis=1)
        return place + 0.01 * speed, speed

    return repeat(steps, step, place, speed)[1]


def sigma_clipping(steps: int, x: Array) -> Array:
    def step(_: int, centre: Array, spread: Array) -> State:
        kept = abs(x - centre) < 2.5 * spread
        return x.mean(where=kept), x.std(where=kept)

    return sum(repeat(steps, step, x.mean(), x.std()))


def runge_kutta(steps: int, x: Array) -> Array:
    return repeat(steps, lambda _, x: plain.runge_kutta(jnp, 1, x), x)


def conjugate_gradient(steps: int, a: Array, r: Array, x: Array) -> Array:
    def step(x: Array, r: Array, direction: Array, error: Array) -> State:
        image = a @ direction
        alpha = error / (direction @ image)
        r = r - alpha * image
        next_error = r @ r
        return next_error, x + alpha * direction, r, r + next_error / error * direction, next_error

    return repeat_above(1e-20, steps, step, x, r, r, r @ r)[0]


def power_iteration(steps: int, a: Array, x: Array) -> Array:
    return repeat(steps, lambda _, x: plain.power_iteration(jnp, 1, a, x), x)


def decode(steps: int, w: Array, tokens: Array, keys: Array, values: Array) -> Array:
    def step(t: int, tokens: Array, x: Array, *caches: Array) -> State:
        keys, values = list(caches[:LAYERS]), list(caches[LAYERS:])
        x = tokens[t] + 0.1 * x
        for layer in range(LAYERS):
            h = plain.normed(jnp, x)
            query = (h @ w[layer, 0]).reshape(HEADS, -1, 1)
            keys[layer] = keys[layer].at[:, t].set((h @ w[layer, 1]).reshape(HEADS, -1))
            values[layer] = values[layer].at[:, t].set((h @ w[layer, 2]).reshape(HEADS, -1))
            scores = jnp.where(jnp.arange(steps) <= t, (keys[layer] @ query)[:, None, :, 0] / 8, -jnp.inf)
            e = jnp.exp(scores - scores.max(axis=-1, keepdims=True))
            x = x + ((e / e.sum(axis=-1, keepdims=True)) @ values[layer]).reshape(-1) @ w[layer, 3]
            x = x + jnp.maximum(plain.normed(jnp, x) @ w[layer, 4], 0) @ w[layer, 5]
        return tokens.at[t].set(x), x, *keys, *values

    return repeat(steps, step, tokens, jnp.zeros_like(tokens[0]), *keys, *values)[0]
