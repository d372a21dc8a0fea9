"""The arrays that each algorithm starts from, which are those of the C++ program."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any

STEP_X, STEP_Y = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
LAYERS, HEADS = 2, 4


def inputs_of(algorithm: str, xp: Any, n: int, steps: int) -> list[Array]:
    def uniform(shape: tuple[int, ...], seed: int, dtype: str = "float64") -> Array:
        word = xp.arange(math.prod(shape), dtype="uint32") + np.uint32(seed * 0x9E3779B9 % 2**32)
        word = (word ^ (word >> 16)) * np.uint32(0x7FEB352D)
        word = (word ^ (word >> 15)) * np.uint32(0x846CA68B)
        return (((word ^ (word >> 16)) >> 8).astype(dtype) * 2.0**-24).reshape(shape)

    def grid(seed: int) -> Array:
        return uniform((n, n), seed, "float32")

    def zeros(count: int, *shape: int, dtype: str = "float64") -> list[Array]:
        return [xp.zeros(shape, dtype) for _ in range(count)]

    def dominant_matrix() -> Array:
        a = uniform((n, n), 1)
        return a + a.T - 1 + 2 * math.sqrt(n) * xp.eye(n)

    def lattice() -> list[Array]:
        cx, cy, weights = (
            xp.asarray(each, "float32").reshape(9, 1, 1)
            for each in (STEP_X, STEP_Y, (16, 4, 4, 4, 4, 1, 1, 1, 1))
        )
        f = weights / 36 * (1 + 0.15 * cx + 0.1 * uniform((9, n, 4 * n), 1, "float32"))
        wall = (xp.arange(4 * n) - n) ** 2 + (xp.arange(n)[:, None] - n // 2) ** 2 < n * n // 64
        return [f, wall, cx, cy, weights / 36]

    def plane() -> Array:
        line = xp.arange(n, dtype="float64") * (2.5 / n)
        return line - 2 + 1j * (line[:, None] - 1.25)

    makers: dict[str, Callable[[], list[Array]]] = {
        "jacobi_1d": lambda: [uniform((n,), 1), uniform((n,), 1)],
        "jacobi_2d": lambda: [grid(1), grid(1), grid(2)],
        "jacobi_3d": lambda: [uniform((n, n, n), 1), uniform((n, n, n), 1)],
        "red_black": lambda: [uniform((n, n), 1)],
        "fdtd": lambda: [grid(1), grid(2), grid(3)],
        "wave": lambda: [grid(1), grid(1), *zeros(1, n, n, dtype="float32")],
        "life": lambda: [(grid(1) < 0.25).astype("uint8")],
        "multigrid": lambda: [*zeros(1, n, n), uniform((n, n), 1)],
        "cavity": lambda: zeros(3, n, n),
        "channel": lambda: [0.01 * uniform((n, n), 1), *zeros(2, n, n)],
        "shallow_water": lambda: [1 + uniform((n,), 1), *zeros(1, n)],
        "boltzmann": lattice,
        "adi": lambda: [xp.pad(uniform((n - 2, n - 2), 1), 1), *zeros(1, n, n), *zeros(2, n, n - 2)],
        "tridiagonal": lambda: [uniform((steps, n), seed) + (3 if seed == 3 else 0) for seed in (1, 2, 3, 4)],
        "triangular_solve": lambda: [dominant_matrix(), uniform((n,), 2), *zeros(1, n)],
        "gram_schmidt": lambda: [uniform((4 * n, n), 1)],
        "lu": lambda: [dominant_matrix()],
        "cholesky": lambda: [dominant_matrix()],
        "levinson_durbin": lambda: [1 / (2 + xp.arange(n, dtype="float64")), *zeros(1, n)],
        "floyd_warshall": lambda: [1 + (4096 * grid(1)).astype("int32")],
        "knapsack": lambda: zeros(1, n, dtype="int32"),
        "mandelbrot": lambda: [plane(), *zeros(1, n, n, dtype="complex128"), *zeros(1, n, n, dtype="int32")],
        "n_body": lambda: [uniform((n, 3), 1), *zeros(1, n, 3), uniform((n,), 2) / n],
        "sigma_clipping": lambda: [-xp.log(1 - uniform((n,), 1))],
        "runge_kutta": lambda: [8 * uniform((n,), 1)],
        "conjugate_gradient": lambda: [
            2.01 * xp.eye(n) - xp.eye(n, k=1) - xp.eye(n, k=-1),
            uniform((n,), 1),
            *zeros(1, n),
        ],
        "power_iteration": lambda: [grid(1), uniform((n,), 2, "float32")],
        "decode": lambda: [
            (uniform((LAYERS, 6, n, n), 1, "float32") - 0.5) * (2 / math.sqrt(n)),
            uniform((steps, n), 2, "float32") - 0.5,
            *zeros(2, LAYERS, HEADS, steps, n // HEADS, dtype="float32"),
        ],
    }
    return makers[algorithm]()


def checksum_of(algorithm: str, xp: Any, result: Array) -> Array:
    """The mean square, weighted so that it also depends on where each value is."""
    result = result.astype("float64")
    if algorithm == "boltzmann":
        result = (result * xp.asarray(STEP_X).reshape(9, 1, 1)).sum(axis=0)
    flat = result.ravel()
    return (flat * flat * (1 + xp.arange(flat.size) / flat.size)).mean()
