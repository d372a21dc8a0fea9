"""Times the twins of the rows that it reads, and prints a JSON line for each.

usage: cupric_loop_bench --list [--small] | twins.py [--runs N] [--cache FOLDER] {cupy|jax|numpy}

A time is the median of N runs, after one that compiles. Each gets new inputs, which JAX may overwrite.
"""

import argparse
import functools
import importlib
import json
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy_style
from inputs import checksum_of, inputs_of

Function = Callable[..., Any]


class Eager:
    """NumPy or CuPy."""

    def __init__(self, name: str, cache: str | None) -> None:
        if cache:
            os.environ["CUPY_CACHE_DIR"] = cache
        self.xp, self.is_cupy = importlib.import_module(name), name == "cupy"

    def compiled(self, function: Function) -> Function:
        return function

    def algorithm(self, name: str, steps: int) -> Function:
        return lambda inputs: getattr(numpy_style, name)(self.xp, steps, *inputs)

    def finished(self, result: Any) -> Any:
        if self.is_cupy:
            self.xp.cuda.Device().synchronize()
        return result


class Jax:
    def __init__(self, cache: str | None) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        warnings.filterwarnings("ignore", "Some donated buffers")
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        if cache:
            jax.config.update("jax_compilation_cache_dir", cache)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        self.xp, self.compiled, self.finished = jax.numpy, jax.jit, jax.block_until_ready

    def algorithm(self, name: str, steps: int) -> Any:
        import jax_style

        return self.compiled(lambda inputs: getattr(jax_style, name)(steps, *inputs), donate_argnums=0)


def measure(peer: Eager | Jax, algorithm: str, n: int, steps: int, runs: int) -> dict[str, float]:
    make = peer.compiled(functools.partial(inputs_of, algorithm, peer.xp, n, steps))
    work, times = peer.algorithm(algorithm, steps), []
    for _ in range(1 + runs):
        inputs = peer.finished(make())
        start = time.perf_counter()
        result = peer.finished(work(inputs))
        times.append(time.perf_counter() - start)
    return {
        "us": round(statistics.median(times[1:] or times) * 1e6, 1),
        "first_call_ms": round(times[0] * 1e3),
        "checksum": float(peer.compiled(functools.partial(checksum_of, algorithm, peer.xp))(result)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cache", help="a folder for compiled kernels")
    parser.add_argument("peer", choices=["cupy", "jax", "numpy"])
    options = parser.parse_args()
    peer = Jax(options.cache) if options.peer == "jax" else Eager(options.peer, options.cache)
    for row in map(json.loads, sys.stdin):
        name = row["workload"]
        try:
            found = measure(peer, name.removesuffix("_large"), row["n"], row["steps"], options.runs)
        except Exception as failure:
            print(f"{options.peer}: {name} is left out: {failure!r}", file=sys.stderr)
        else:
            print(json.dumps({"peer": options.peer, "workload": name, **found}), flush=True)


if __name__ == "__main__":
    main()
