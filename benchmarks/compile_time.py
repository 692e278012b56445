#!/usr/bin/env python3
"""Measures ptx-opt's CPU time and peak memory: beside mlir-opt, at start-up, as inputs grow, and on several threads.

It prints Markdown tables. docs/compile-time.md has the method.
"""

import argparse
import filecmp
import gzip
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import generators

ROOT = Path(__file__).resolve().parent.parent
OPTIMISE = ["--canonicalize", "--cse"]
LOWER = ["--lower-affine", "--convert-scf-to-cf", "--cse"]
TO_PTX = ["--emit=ptx"]
NESTED = ["--pass-pipeline=builtin.module(func.func(canonicalize,cse))"]
START_UP_RUNS = 50


@dataclass(frozen=True)
class Job:
    """A generated program, and the flags that it is run with."""

    name: str
    generate: Callable[[int], generators.Lines]
    size: int
    flags: Sequence[str]


COMPARED = [
    Job("Read, verify, print: functions", generators.functions, 15_000, []),
    Job("Read, verify, print: blocks", generators.scattered_blocks, 75_000, []),
    Job("Read, verify, print: loop nests", generators.loop_nests, 25_000, []),
    Job("Read, verify, print: model layers", generators.model_layers, 1_000, []),
    Job("Canonicalize, CSE: functions", generators.functions, 15_000, OPTIMISE),
    Job("Canonicalize, CSE: one block", generators.one_block, 300_000, OPTIMISE),
    Job("Lower to branches, CSE: loop nests", generators.loop_nests, 25_000, LOWER),
]
GROWING = [
    Job("Ops in one block", generators.one_block, 100_000, OPTIMISE),
    Job("Blocks that branch within 50", generators.blocks, 20_000, OPTIMISE),
    Job("Blocks that branch anywhere", generators.scattered_blocks, 20_000, OPTIMISE),
    Job("Functions", generators.functions, 5_000, NESTED),
    Job("Uses of one value", generators.uses, 100_000, OPTIMISE),
    Job("Symbols", generators.symbols, 10_000, ["--inline", "--symbol-dce"]),
    Job("Ops in a fusion chain", generators.fusion_chain, 1_000, TO_PTX),
    Job("Fusion diamonds", generators.fusion_diamonds, 300, TO_PTX),
    Job("Model layers", generators.model_layers, 20, TO_PTX),
    Job("MiB of weights", generators.weights, 20, [*TO_PTX, "--plan=plan.json"]),
]
THREADED = [
    Job("Canonicalize, CSE: functions", generators.functions, 50_000, NESTED),
    Job("To PTX: distinct matrix products", generators.distinct_products, 50, TO_PTX),
]


@dataclass(frozen=True)
class Cost:
    """Of one process. Times are in milliseconds, and memory in MiB."""

    cpu: float
    wall: float
    memory: float


@dataclass(frozen=True)
class Bench:
    """The programs to measure, and the folder that they run in."""

    ptx_opt: str
    mlir_opt: str
    runs: int
    only: str
    scratch: Path

    def chosen(self, jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if self.only.lower() in job.name.lower()]

    def write(self, job: Job, scale: int = 1) -> Path:
        path = self.scratch / f"input{scale}.mlir"
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in job.generate(job.size * scale))
        return path

    def spawn(self, command: Sequence[str | Path]) -> tuple[float, float]:
        """CPU and wall time."""
        start, process = time.perf_counter(), subprocess.Popen(command, cwd=self.scratch)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"error: this failed: {' '.join(map(str, command))}")
        return 1000 * (usage.ru_utime + usage.ru_stime), 1000 * (time.perf_counter() - start)

    def measure(self, *commands: Sequence[str | Path]) -> list[Cost]:
        """The median cost of each command. They take turns, and number N writes the file outputN."""
        commands = tuple([*command, "-o", f"output{index}"] for index, command in enumerate(commands))
        # A child of this process would report this process's peak memory as its own, so GNU time starts the first run.
        peaks = []
        for command in commands:
            self.spawn(["/usr/bin/time", "-f", "%M", "-o", "peak", *command])
            peaks.append(int((self.scratch / "peak").read_text()) / 1024)
        turns = [[self.spawn(command) for command in commands] for _ in range(self.runs)]
        return [
            Cost(statistics.median(cpu for cpu, _ in runs), statistics.median(wall for _, wall in runs), peak)
            for runs, peak in zip(zip(*turns), peaks)
        ]


def table(headings: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def beside_mlir_opt(bench: Bench) -> None:
    def row(job: Job) -> list[str]:
        source = bench.write(job)
        ours, theirs = bench.measure(*([tool, str(source), *job.flags] for tool in (bench.ptx_opt, bench.mlir_opt)))
        lines = [(bench.scratch / f"output{index}").read_bytes().count(b"\n") for index in range(2)]
        return [
            job.name,
            f"{ours.cpu:.0f} / {theirs.cpu:.0f}",
            f"{theirs.cpu / ours.cpu:.1f}x",
            f"{ours.memory:.0f} / {theirs.memory:.0f}",
            f"{ours.memory / theirs.memory:.2f}x",
            f"{lines[0] / lines[1]:.2f}x",
        ]

    if not shutil.which(bench.mlir_opt):
        sys.exit(f"error: there is no {bench.mlir_opt}; name one with --mlir-opt, or choose other tables")
    headings = ["Job", "CPU ms, ours / mlir-opt", "Speed", "MiB, ours / mlir-opt", "Memory", "Lines of output"]
    table(headings, map(row, bench.chosen(COMPARED)))


def start_up(bench: Bench) -> None:
    programs, empty, model = ROOT / "benchmarks/programs", bench.scratch / "empty.mlir", bench.scratch / "model.mlir"
    empty.write_text("")
    model.write_bytes(gzip.decompress((programs / "gpt2_small_f16.mlir.gz").read_bytes()))
    jobs: dict[str, list[str | Path]] = {
        "An empty file": [bench.ptx_opt, empty],
        "Softmax to PTX": [bench.ptx_opt, programs / "softmax.mlir", *TO_PTX],
        "GPT-2 small to PTX": [bench.ptx_opt, model, *TO_PTX],
    }
    often = Bench(bench.ptx_opt, bench.mlir_opt, START_UP_RUNS, bench.only, bench.scratch)
    costs = zip(jobs, often.measure(*jobs.values()))
    rows = ([name, f"{cost.cpu:.1f}", f"{cost.wall:.1f}", f"{cost.memory:.0f}"] for name, cost in costs)
    table(["Whole process", "CPU ms", "Wall ms", "MiB"], rows)


def growth(bench: Bench) -> None:
    def row(job: Job) -> list[str]:
        small, large = bench.measure(*([bench.ptx_opt, str(bench.write(job, scale)), *job.flags] for scale in (1, 10)))
        return [
            job.name,
            f"{job.size:,} to {10 * job.size:,}",
            f"{small.cpu:.0f} to {large.cpu:.0f}",
            f"{large.cpu / small.cpu:.1f}x",
            f"{small.memory:.0f} to {large.memory:.0f}",
            f"{large.memory / small.memory:.1f}x",
        ]

    table(["What grows", "Size", "CPU ms", "Time", "MiB", "Memory"], map(row, bench.chosen(GROWING)))


def instructions(bench: Bench) -> None:
    def count(job: Job, scale: int) -> int:
        counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--log-file=log", "--cachegrind-out-file=counts"]
        bench.spawn([*counter, bench.ptx_opt, bench.write(job, scale), *job.flags, "-o", "output"])
        return int((bench.scratch / "counts").read_text().rpartition("summary:")[2])

    def row(job: Job) -> list[str]:
        small, large = count(job, 1), count(job, 10)
        return [job.name, f"{small / 1e6:,.0f} to {large / 1e6:,.0f}", f"{large / small:.1f}x"]

    if not shutil.which("valgrind"):
        sys.exit("error: there is no valgrind; install it, or choose other tables")
    table(["What grows", "Million instructions", "Growth"], map(row, bench.chosen(GROWING)))


def threads(bench: Bench) -> None:
    def row(job: Job) -> list[str]:
        command: list[str | Path] = [bench.ptx_opt, bench.write(job), *job.flags]
        one, every = bench.measure([*command, "--mlir-disable-threading"], command)
        if not filecmp.cmp(bench.scratch / "output0", bench.scratch / "output1", shallow=False):
            sys.exit(f"error: the output of '{job.name}' depends on the number of threads")
        return [job.name, f"{one.wall:.0f}", f"{every.wall:.0f}"]

    table(["Job", "Wall ms, one thread", f"Wall ms, {os.cpu_count()} threads"], map(row, bench.chosen(THREADED)))


TABLES = {
    "compare": beside_mlir_opt,
    "start-up": start_up,
    "growth": growth,
    "threads": threads,
    "instructions": instructions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--ptx-opt", type=Path, help="the binary to measure (default: build it in release mode)")
    parser.add_argument("--mlir-opt", default="mlir-opt-22", help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows with this in their name")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table '{min(unknown)}'")
    if not args.ptx_opt:
        subprocess.run(["cargo", "build", "--release", "--package", "ptx-opt"], cwd=ROOT, check=True)
    ptx_opt = (args.ptx_opt or ROOT / "target/release/ptx-opt").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.tables or TABLES:
            TABLES[name](Bench(str(ptx_opt), args.mlir_opt, args.runs, args.only, Path(scratch)))


if __name__ == "__main__":
    main()
