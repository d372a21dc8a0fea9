#!/usr/bin/env python3
"""Runs cupric and its peers on one device, and prints cupric's time over the best peer's.

A peer that cannot run is reported and left out. The exit status is 1 if cupric fails a row.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD = ROOT / "build" / "bench"
PEERS = ["cub", "torch-compile", "jax", "torch", "cupy", "numpy"]
# Between them these hold the best time of every row, so the slower peers are asked for by name.
FASTEST_GPU_PEERS = ["cub", "torch-compile", "jax"]
FULL_LOG2_SIZE, CPU_LOG2_SIZE = 28, 24
LAUNCH_FLOOR = "empty_launch"

Row = dict[str, Any]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="workloads to run (default: all that cupric has)")
    parser.add_argument("--cpu", action="store_true", help="run on the CPU, beside NumPy and SciPy")
    parser.add_argument("--peers", help=f"'none', or some of {','.join(PEERS)}")
    parser.add_argument(
        "--log2-size", type=int, help=f"default: {FULL_LOG2_SIZE}, or {CPU_LOG2_SIZE} on the CPU"
    )
    parser.add_argument("--bench", type=Path, help="the prebuilt benchmark to run (default: build it)")
    parser.add_argument("--cub", type=Path, help="a prebuilt peers_cub (default: build one with nvcc)")
    parser.add_argument("--save", type=Path, help="write every result to this file, as JSON lines")
    parser.add_argument("--load", type=Path, help="add the peers' results that a run on this device saved")
    parser.add_argument("--compile-time", action="store_true", help="only time compiling a five-line program")
    parser.add_argument(
        "--kernels", action="store_true", help="only time users' kernels, against nvcc's build of them"
    )
    parser.add_argument("--twin", type=Path, help="that build, as a prebuilt cubin (default: run nvcc)")
    parser.add_argument(
        "--algorithms", action="store_true", help="only time scans, sorts, indexing and draws, at two sizes"
    )
    options = parser.parse_args()
    if options.kernels and (options.cpu or options.rows):
        parser.error("--kernels runs all of its rows, on a GPU")
    if options.algorithms:
        options.log2_size = options.log2_size or (CPU_LOG2_SIZE if options.cpu else FULL_LOG2_SIZE) - 4
    options.log2_size = options.log2_size or (CPU_LOG2_SIZE if options.cpu else FULL_LOG2_SIZE)
    if options.peers is None:
        options.peers = [] if options.load else ["numpy"] if options.cpu else FASTEST_GPU_PEERS
    else:
        options.peers = [] if options.peers == "none" else options.peers.split(",")
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(sorted(unknown))}")
    return options


def build_cupric(target: str) -> Path:
    for step in (["-S", str(ROOT), "-B", str(BUILD)], ["--build", str(BUILD), "-t", target, "-j4"]):
        subprocess.run(["cmake", *step], check=True, stdout=sys.stderr)
    return BUILD / ("examples" if target.startswith("program_") else "bench") / target


def build_twin() -> Path:
    source, cubin = HERE / "nvcc_twin.cu", BUILD / "nvcc_twin.cubin"
    BUILD.mkdir(parents=True, exist_ok=True)
    subprocess.run(["nvcc", "-std=c++20", "-O3", "-arch=native", "-cubin", source, "-o", cubin], check=True)
    return cubin


def build_cub() -> Path:
    source, program = HERE / "peers_cub.cu", BUILD / "peers_cub"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        BUILD.mkdir(parents=True, exist_ok=True)
        subprocess.run(["nvcc", "-std=c++17", "-O3", "-arch=native", source, "-o", program], check=True)
    return program


def environment_for(program: Path, device: str) -> dict[str, str]:
    # A copied benchmark finds a library that was copied beside it.
    libraries = os.pathsep.join(filter(None, [str(program.parent), os.environ.get("LD_LIBRARY_PATH")]))
    return {**os.environ, "LD_LIBRARY_PATH": libraries, "CUPRIC_DEVICE": device}


def rows_in(text: str) -> list[Row]:
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def collect(
    command: list[str], environment: dict[str, str] | None = None, given: Iterable[Row] = ()
) -> list[Row]:
    """The rows that a program printed, given those to read. It explains any that are missing on stderr."""
    lines = "".join(json.dumps(row) + "\n" for row in given)
    done = subprocess.run(
        command, input=lines, stdout=subprocess.PIPE, text=True, env=environment, check=False
    )
    return rows_in(done.stdout)


def run_peer(peer: str, names: list[str], log2_size: int, cub: Path | None) -> list[Row]:
    if peer != "cub":
        return collect([sys.executable, str(HERE / "peers.py"), f"--log2-size={log2_size}", peer, *names])
    if log2_size != FULL_LOG2_SIZE:
        print("cub: left out, since it runs at full size only", file=sys.stderr)
        return []
    try:
        return collect([str((cub or build_cub()).resolve()), LAUNCH_FLOOR, *names])
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"cub: left out: {error}", file=sys.stderr)
        return []


def print_table(ours: list[Row], theirs: list[Row]) -> None:
    times = {(row["peer"], row["workload"]): row["us"] for row in theirs}
    peers = list(dict.fromkeys(peer for peer, _ in times))

    def line(name: str, *cells: object) -> None:
        print(f"{name:<18}" + "".join(f"{cell:>14}" for cell in cells))

    print(f"Microseconds a call on {ours[0]['device']}; the ratio is cupric's over the best peer's.")
    line("workload", "GB/s", "cupric", *peers, "ratio", "over cub")
    for row in ours:
        others = [times.get((peer, row["workload"])) for peer in peers]
        best = min(filter(None, others), default=None)
        cells = [f"{us:,.1f}" if us else "-" for us in [row["us"], *others]]
        ratios = [
            f"{row['us'] / us:.3f}" if us else "-" for us in (best, times.get(("cub", row["workload"])))
        ]
        line(row["workload"], row["gb_per_s"] or "-", *cells, *ratios)
    launch = times.get(("cub", LAUNCH_FLOOR))
    for row in ours:
        if launch and row["workload"] == "small_fused":
            print(f"small_fused takes {row['us'] / launch:.2f} times a bare launch of {launch:.2f} us.")


def compare_compile_times() -> None:
    programs = HERE / "five_lines"
    commands = {
        "g++ with cupric": ["g++", "-std=c++20", f"-I{ROOT / 'include'}", str(programs / "cupric.cpp")],
        "nvcc with Thrust": [
            "nvcc",
            "-std=c++20",
            "-arch=sm_90",
            "--extended-lambda",
            str(programs / "thrust.cu"),
        ],
    }
    best = []
    with tempfile.TemporaryDirectory() as folder:
        for name, command in commands.items():
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                subprocess.run([*command, "-O2", "-c", "-o", f"{folder}/program.o"], check=True)
                seconds.append(time.perf_counter() - start)
            best.append(min(seconds))
            print(f"{name}: {best[-1]:.2f} s, the best of {len(seconds)}")
    print(f"cupric takes 1/{best[1] / best[0]:.1f} of the time.")


def main() -> int:
    options = parse_options()
    if options.compile_time:
        compare_compile_times()
        return 0
    target = "cupric_kernel_bench" if options.kernels else "cupric_bench"
    target = "cupric_algorithm_bench" if options.algorithms else target
    bench = (options.bench or build_cupric(target)).resolve()
    environment = environment_for(bench, "cpu" if options.cpu else "gpu")
    if options.algorithms:
        command = [str(bench), "--log2-size", str(options.log2_size), *options.rows]
        return subprocess.run(command, env=environment, check=False).returncode
    if options.kernels:
        twin = options.twin or build_twin()
        return subprocess.run([bench, "--twin", twin], env=environment, check=False).returncode
    names = options.rows or subprocess.check_output([bench, "--list"], text=True, env=environment).split()
    ours = collect([str(bench), "--log2-size", str(options.log2_size), *names], environment)
    if not ours:
        return 1
    saved = map(json.loads, options.load.read_text().splitlines()) if options.load else []
    theirs = [row for row in saved if row["peer"] not in ("cupric", *options.peers)]
    for peer in options.peers:
        theirs += run_peer(peer, names, options.log2_size, options.cub)
    if options.save:
        options.save.write_text("".join(json.dumps(row) + "\n" for row in ours + theirs))
    print_table(ours, theirs)
    return 0 if len(ours) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
