"""Times the benchmark workloads on the Python array libraries that a user would pick instead.

usage: peers.py [--log2-size N] {cupy|torch|torch-compile|jax|numpy} [WORKLOAD ...]

Prints one JSON line a workload. Every workload is written as a user of that library would write it,
on random float32 data, and allocates its result. A time is the median over batches of calls, by the
host's clock, with the device drained before and after each batch.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]
Workload = tuple[Function, list[tuple[int, ...]], int | None]


def workloads(log2_size: int, xp: Any, erf: Function, ops: dict[str, Function]) -> dict[str, Workload]:
    """Maps a name to (function, input shapes, least bytes through device memory)."""

    def black_scholes(s: Any, k: Any, t: Any) -> Any:
        s, k, t = 5 + 25 * s, 1 + 99 * k, 0.25 + 9.75 * t
        spread = 0.3 * xp.sqrt(t)
        d1 = (xp.log(s / k) + 0.065 * t) / spread
        p1, p2 = (0.5 + 0.5 * erf(d * 0.70710678) for d in (d1, d1 - spread))
        discounted = k * xp.exp(-0.02 * t)
        return s * p1 - discounted * p2, discounted * (1 - p2) - s * (1 - p1)

    def softmax(x: Any) -> Any:
        e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
        return e / xp.sum(e, axis=1, keepdims=True)

    def stencil(u: Any) -> Any:
        return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    n, side, options = 2**log2_size, 2 ** (log2_size // 2), 2**log2_size // 4
    vec, square = (n,), (side, side)
    return {
        "copy": (ops["copy"], [vec], 8 * n),
        "fused": (lambda a, b: a * a + xp.sin(b), [vec, vec], 12 * n),
        "broadcast": (lambda x, m, s: (x - m) * s, [square, (1, side), (side, 1)], 8 * n),
        "transpose_add": (lambda a, b: a + b.T, [square, square], 12 * n),
        "stencil": (stencil, [square], 8 * n),
        "black_scholes": (black_scholes, [(options,)] * 3, 20 * options),
        "sum": (xp.sum, [vec], 4 * n),
        "distance": (lambda a, b: xp.sum((a - b) * (a - b)), [vec, vec], 8 * n),
        "sum_axis0": (lambda a: xp.sum(a, axis=0), [square], 4 * n),
        "sum_axis1": (lambda a: xp.sum(a, axis=1), [square], 4 * n),
        "skinny_axis0": (lambda a: xp.sum(a, axis=0), [(n // 4, 4)], 4 * n),
        "skinny_axis1": (lambda a: xp.sum(a, axis=1), [(n // 4, 4)], 5 * n),
        "argmax": (xp.argmax, [vec], 4 * n),
        "softmax": (softmax, [(n // 4096, 4096)], 8 * n),
        "cumsum": (lambda a: xp.cumsum(a, axis=0), [vec], 8 * n),
        "filter": (lambda a: a[a > 0.5], [vec], 6 * n),
        "sort": (ops["sort"], [(n // 4,)], None),
        "matmul": (lambda a, b: a @ b, [(side // 2, side // 2)] * 2, None),
        "small_fused": (lambda a, b: a * a + xp.sin(b), [(1024,), (1024,)], None),
        "small_sum_to_host": (lambda a: float(xp.sum(a)), [(1024,)], None),
    }


def load(peer: str, log2_size: int) -> tuple[dict[str, Workload], Function, Function, Function]:
    """Returns the peer's workloads, and how it makes data, compiles a function and waits."""
    if peer == "numpy":
        import numpy as np
        from scipy.special import erf

        table = workloads(log2_size, np, erf, {"copy": np.copy, "sort": np.sort})
        generator = np.random.default_rng(0)
        return table, lambda s: generator.random(s, dtype=np.float32), lambda f: f, lambda _: None
    if peer == "cupy":
        import cupy
        from cupyx.scipy.special import erf

        table = workloads(log2_size, cupy, erf, {"copy": cupy.copy, "sort": cupy.sort})
        return (
            table,
            lambda s: cupy.random.random(s, dtype="float32"),
            lambda f: f,
            lambda _: cupy.cuda.Device().synchronize(),
        )
    if peer == "jax":
        import itertools

        import jax
        import jax.numpy as jnp

        jax.config.update("jax_default_matmul_precision", "highest")
        seeds = itertools.count()
        table = workloads(log2_size, jnp, jax.scipy.special.erf, {"copy": jnp.copy, "sort": jnp.sort})
        return (
            table,
            lambda s: jax.random.uniform(jax.random.key(next(seeds)), s),
            jax.jit,
            jax.block_until_ready,
        )
    import torch

    table = workloads(log2_size, torch, torch.erf, {"copy": torch.clone, "sort": lambda a: torch.sort(a)[0]})
    prepare = (lambda f: torch.compile(f, dynamic=False)) if peer == "torch-compile" else (lambda f: f)
    return table, lambda s: torch.rand(s, device="cuda"), prepare, lambda _: torch.cuda.synchronize()


def time_calls(function: Function, inputs: list[Any], wait: Function) -> tuple[float, float]:
    """Returns the seconds that the first call took, and that a later one takes."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = function(*inputs)
        wait(result)
        return (time.perf_counter() - start) / calls

    wait(inputs)
    first = batch(1)
    calls = max(2, min(2000, int(0.05 / batch(2))))
    return first, statistics.median(batch(calls) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log2-size", type=int, default=28)
    parser.add_argument("peer", choices=["cupy", "torch", "torch-compile", "jax", "numpy"])
    parser.add_argument("workloads", nargs="*")
    options = parser.parse_args()
    table, random, prepare, wait = load(options.peer, options.log2_size)
    for name in options.workloads or table:
        function, shapes, min_bytes = table[name]
        if name not in ("filter", "small_sum_to_host"):  # these need a value on the host
            function = prepare(function)
        first, seconds = time_calls(function, [random(shape) for shape in shapes], wait)
        row = {
            "peer": options.peer,
            "workload": name,
            "us": round(seconds * 1e6, 1),
            "gb_per_s": min_bytes and round(min_bytes / seconds / 1e9),
            "first_call_ms": round(first * 1e3),
        }
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
