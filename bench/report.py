#!/usr/bin/env python3
"""Measures everything that docs/performance.md compares, and prints its tables as Markdown.

It needs a GPU, nvcc, CuPy, PyTorch, JAX, NumPy and SciPy. What cannot run is reported and left out.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import run
from chart import bar_chart
from run import Row

GPU_PEERS = ["cub", "jax", "torch-compile", "torch", "cupy"]
PROGRAMS = ["heat", "kmeans", "option", "poisson", "fluid", "network"]
COMPILING_PROGRAMS = ["poisson", "network", "fluid"]
SMALL_ROWS = ("small_fused", "small_sum_to_host")
# These load cuBLAS, or find their kernel already loaded.
COMPILING_NOTHING = ("matmul", "skinny_axis0", *SMALL_ROWS)


class Measuring:
    def __init__(self, binaries: Path | None, loop_peers: list[str]) -> None:
        self.binaries = binaries.resolve() if binaries else None
        self.loop_peers = loop_peers

    def program(self, target: str) -> Path:
        return self.binaries / target if self.binaries else run.build_cupric(target)

    def output(self, target: str, *arguments: str, device: str = "gpu", **variables: str) -> str:
        program = self.program(target)
        environment = {**run.environment_for(program, device), **variables}
        command = [str(program), *arguments]
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    def beside_peers(self, device: str, log2_size: int, peers: list[str]) -> Iterator[Row]:
        ours = run.rows_in(self.output("cupric_bench", "--log2-size", str(log2_size), device=device))
        yield from ours
        for peer in peers:
            cub = self.binaries / "peers_cub" if self.binaries else None
            yield from run.run_peer(peer, [row["workload"] for row in ours], log2_size, cub)

    def swept(self, device: str, log2_size: int) -> Iterator[Row]:
        text = self.output("cupric_sweep", "--log2-size", str(log2_size), device=device)
        for share, name in re.findall(r"^ *(\d+)% +\d+ GB/s +(.*)$", text, re.MULTILINE):
            yield {"peer": "cupric", "workload": name, "percent": int(share)}

    def arrays(self) -> Iterator[Row]:
        return self.beside_peers("gpu", run.FULL_LOG2_SIZE, GPU_PEERS)

    def cpu(self) -> Iterator[Row]:
        return self.beside_peers("cpu", run.CPU_LOG2_SIZE, ["numpy"])

    def sweep(self) -> Iterator[Row]:
        return self.swept("gpu", 30)

    def cpu_sweep(self) -> Iterator[Row]:
        return self.swept("cpu", 26)

    def programs(self) -> Iterator[Row]:
        for name in PROGRAMS:
            (taken,) = re.findall(r"time: (\S+) ms", self.output(f"program_{name}"))
            yield {"peer": "cupric", "workload": name, "us": float(taken) * 1000}
        for peer in ("jax", "cupy"):
            for arguments in (PROGRAMS[:-1], [PROGRAMS[-1], "--tf32"]):
                yield from run.collect([sys.executable, str(run.HERE / "programs.py"), peer, *arguments])

    def loops(self) -> Iterator[Row]:
        program = self.program("cupric_loop_bench")
        environment = run.environment_for(program, "gpu")
        listed = run.collect([str(program), "--list"], environment)
        peers, shards = ["cupric", *self.loop_peers], max(1, min(8, (os.cpu_count() or 1) // 2))

        def measure(peer: str, rows: list[Row], runs: int) -> list[Row]:
            if peer == "cupric":
                names = [row["workload"] for row in rows]
                return run.collect([str(program), "--runs", str(runs), *names], environment)
            twins = [sys.executable, str(run.HERE / "loops" / "twins.py"), f"--cache={cache}/{peer}"]
            return run.collect([*twins, f"--runs={runs}", peer], given=rows)

        with tempfile.TemporaryDirectory() as cache:
            # Compiling takes far longer than the loops, so fill the caches from several processes first.
            with ThreadPoolExecutor(shards * len(peers)) as pool:
                for peer in peers:
                    for shard in range(shards):
                        pool.submit(measure, peer, listed[shard::shards], 0)
            for peer in peers:
                yield from measure(peer, listed, 3)

    def loop_floors(self) -> Iterator[Row]:
        # Merged kernels compile in the background, for longer than these loops run.
        self.output("cupric_loop_bench", "--floors", "--runs", "20")
        yield from run.rows_in(self.output("cupric_loop_bench", "--floors"))

    def first_runs(self) -> Iterator[Row]:
        for name in COMPILING_PROGRAMS:
            built = Measuring(self.program(f"program_{name}").parent, [])
            # This leaves the libraries in the system's file cache.
            built.output(f"program_{name}")
            with tempfile.TemporaryDirectory() as cache:
                for state in ("empty cache", "warm cache"):
                    start = time.perf_counter()
                    built.output(f"program_{name}", CUPRIC_CACHE_DIR=cache)
                    yield {"peer": state, "workload": name, "us": (time.perf_counter() - start) * 1e6}

    def start(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty cache", "warm cache"):
                text = self.output("cupric_bench", "--batch-seconds", "0", CUPRIC_CACHE_DIR=cache)
                rows = [row for row in run.rows_in(text) if row["workload"] not in COMPILING_NOTHING]
                yield from ({**row, "peer": state, "us": row["first_call_ms"] * 1000} for row in rows)


def table(header: list[str], lines: Iterable[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *lines))


def times_of(rows: list[Row]) -> dict[str, dict[str, float]]:
    """For each of cupric's workloads, each library's microseconds."""
    names = [row["workload"] for row in rows if row["peer"] == "cupric"]
    return {name: {row["peer"]: row["us"] for row in rows if row["workload"] == name} for name in names}


def ratios_of(rows: list[Row]) -> dict[str, float]:
    """cupric's time over the best peer's."""
    return {
        name: times["cupric"] / min(us for peer, us in times.items() if peer != "cupric")
        for name, times in times_of(rows).items()
        if len(times) > 1
    }


def comparison(rows: list[Row], unit: float = 1) -> str:
    peers, ratios = list(dict.fromkeys(row["peer"] for row in rows)), ratios_of(rows)
    lines = (
        [
            f"`{name}`",
            *(f"{times[peer] / unit:,.1f}" if peer in times else "-" for peer in peers),
            f"{ratios[name]:.3f}" if name in ratios else "-",
        ]
        for name, times in times_of(rows).items()
    )
    return table(["workload", *peers, "ratio"], lines)


def means(rows: list[Row]) -> str:
    # JAX cannot compile a filter, and its time without that would swamp the mean.
    rows = [row for row in rows if (row["peer"], row["workload"]) != ("jax", "filter")]
    peers = list(dict.fromkeys(row["peer"] for row in rows if row["peer"] not in ("cupric", "cub")))

    def line(title: str, left_out: tuple[str, ...]) -> list[str]:
        kept = [times for name, times in times_of(rows).items() if name not in left_out]
        speedups = ([times[peer] / times["cupric"] for times in kept if peer in times] for peer in peers)
        return [title, *(f"{statistics.geometric_mean(each):.2f}" for each in speedups)]

    return table(["times faster", *peers], [line("all rows", ()), line("without the small two", SMALL_ROWS)])


def worst_cases(rows: list[Row], goal: int) -> str:
    ranked = sorted(rows, key=lambda row: row["percent"])
    reached = sum(row["percent"] >= goal for row in rows)
    median = ranked[len(ranked) // 2]["percent"]
    worst = table(["worst", "share"], ([row["workload"], f"{row['percent']}%"] for row in ranked[:5]))
    return f"{reached} of {len(rows)} cases reach {goal}%, and the median is {median}%.\n\n{worst}"


def first_calls(rows: list[Row]) -> str:
    def line(state: str) -> list[str]:
        ranked = sorted((row["us"] / 1000, row["workload"]) for row in rows if row["peer"] == state)
        return [
            state,
            *(f"{ms:.0f} (`{name}`)" for ms, name in (ranked[0], ranked[len(ranked) // 2], ranked[-1])),
        ]

    return table(["ms", "least", "median", "most"], map(line, dict.fromkeys(row["peer"] for row in rows)))


def disagreements(rows: list[Row]) -> Iterator[str]:
    """The rows whose checksum is not cupric's, and the workloads that cupric failed."""
    ours = {row["workload"]: row for row in rows if row["peer"] == "cupric"}
    for row in rows:
        name, own = row["workload"], ours.get(row["workload"])
        if not own:
            yield f"`{name}` has a result from {row['peer']} and none from cupric."
        elif not math.isclose(row["checksum"], own["checksum"], rel_tol=own["tolerance"]):
            yield f"`{name}` gives {own['checksum']} in cupric and {row['checksum']} in {row['peer']}."


def loop_speedups(rows: list[Row]) -> str:
    peers = list(dict.fromkeys(row["peer"] for row in rows))
    speedups = {name: 1 / ratio for name, ratio in ratios_of(rows).items()}
    lines = (
        [
            f"`{name}`",
            *(f"{times[peer] / 1000:,.2f}" if peer in times else "-" for peer in peers),
            f"{speedups[name]:.2f}" if name in speedups else "-",
        ]
        for name, times in times_of(rows).items()
    )
    parts = [table(["ms", *peers, "times as fast as the better peer"], lines)]
    if speedups:
        worst, mean = (
            min(speedups, key=lambda name: speedups[name]),
            statistics.geometric_mean(speedups.values()),
        )
        parts.append(
            f"On {next(row['device'] for row in rows if row['peer'] == 'cupric')}, the geometric mean of "
            f"{len(speedups)} loops is {mean:.2f}, and the worst is `{worst}` at {speedups[worst]:.2f}."
        )
    return "\n\n".join([*parts, "\n".join(disagreements(rows)) or "All checksums agree."])


def over_floors(rows: list[Row]) -> str:
    times, ratios = times_of(rows), ratios_of(rows)
    lines = (
        [f"`{name}`", f"{times[name]['cupric']:,.2f}", f"{us:,.2f} ({floor})", f"{ratios[name]:.2f}"]
        for name in times
        for floor, us in times[name].items()
        if floor != "cupric"
    )
    wrong = disagreements([row for row in rows if row["peer"] != "copy"])
    return "\n\n".join([table(["µs a step", "cupric", "floor", "ratio"], lines), *wrong])


def extra_times(rows: list[Row]) -> str:
    def line(name: str) -> list[str]:
        seconds = {row["peer"]: row["us"] / 1e6 for row in rows if row["workload"] == name}
        empty, warm = seconds["empty cache"], seconds["warm cache"]
        return [f"`{name}`", *(f"{each:.2f}" for each in (empty, warm, empty - warm))]

    names = dict.fromkeys(row["workload"] for row in rows)
    return table(["whole process, s", "empty cache", "warm cache", "extra"], map(line, names))


SECTIONS: dict[str, tuple[Callable[[Measuring], Iterator[Row]], Callable[[list[Row]], str]]] = {
    "loops": (Measuring.loops, loop_speedups),
    "loop-floors": (Measuring.loop_floors, over_floors),
    "arrays": (Measuring.arrays, lambda rows: f"{comparison(rows)}\n\n{means(rows)}"),
    "programs": (Measuring.programs, lambda rows: comparison(rows, unit=1000)),
    "sweep": (Measuring.sweep, lambda rows: worst_cases(rows, 80)),
    "start": (Measuring.start, first_calls),
    "first-runs": (Measuring.first_runs, extra_times),
    "cpu": (Measuring.cpu, comparison),
    "cpu-sweep": (Measuring.cpu_sweep, lambda rows: worst_cases(rows, 30)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"measure only some of {', '.join(SECTIONS)}")
    parser.add_argument("--binaries", type=Path, help="a folder of prebuilt programs (default: build them)")
    parser.add_argument("--save", type=Path, help="add each result to this file as it comes, as a JSON line")
    parser.add_argument("--load", type=Path, help="report on such a file, and on the sections named")
    parser.add_argument(
        "--no-twins", action="store_true", help="time only cupric's loops; --load adds the peers'"
    )
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")

    rows = run.rows_in(options.load.read_text()) if options.load else []
    measuring = Measuring(options.binaries, [] if options.no_twins else ["jax", "cupy"])
    with open(options.save or os.devnull, "a") as saved:
        for section in options.sections or ([] if options.load else SECTIONS):
            for row in SECTIONS[section][0](measuring):
                rows.append({**row, "section": section})
                print(json.dumps(rows[-1]), file=saved, flush=True)
    # A later result replaces an earlier one.
    rows = list({(row["section"], row["peer"], row["workload"]): row for row in rows}.values())

    by_section = {section: [row for row in rows if row["section"] == section] for section in SECTIONS}
    for section, own in by_section.items():
        if own:
            print(f"## {section}\n\n{SECTIONS[section][1](own)}\n")
    if options.chart:
        groups = {
            "Array workloads": ratios_of(by_section["arrays"]),
            "Whole programs": ratios_of(by_section["programs"]),
        }
        options.chart.write_text(bar_chart("cupric's time over the best peer's: shorter is faster", groups))


if __name__ == "__main__":
    main()
