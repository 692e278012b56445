#!/usr/bin/env python3
"""Times the programs in programs/ on a GPU, beside PyTorch eager, torch.compile and a device copy."""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

try:
    import torch  # type: ignore[import-not-found, unused-ignore]
    from safetensors.torch import load_file, save_file  # type: ignore[import-not-found, unused-ignore]
except ImportError as missing:
    sys.exit(f"error: {missing}. The benchmark needs an NVIDIA GPU and: pip install -r benchmarks/requirements.txt")

F = torch.nn.functional
HERE = Path(__file__).resolve().parent
DEVICE = "cuda"
# The same as in `ptx-run --time`.
WARM_UP_RUNS = 5
FLUSH_BYTES = 256 << 20
# A fraction of an element's magnitude plus the result's root mean square. TF32 does not meet that of f32.
TOLERANCE = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
HEADINGS = ["program", "ptxir ms", "eager ms", "compile ms", "copy ms", "rate", "of copy", "of eager", "of compile"]


@dataclass(frozen=True)
class Case:
    """programs/NAME.mlir, and the PyTorch function that it was exported from."""

    name: str
    function: Callable[..., torch.Tensor]
    dtype: torch.dtype
    shapes: Sequence[tuple[int, ...]]
    flops: int = 0  # 0 for a memory-bound program


def rmsnorm(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    return gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


N = 4096
CASES = [
    Case("bias_gelu", lambda x, b: F.gelu(x + b), torch.float32, [(8192, 8192), (8192,)]),
    Case("softmax", lambda x: x.softmax(-1), torch.float32, [(8192, N)]),
    Case("layernorm", lambda x, g, b: F.layer_norm(x, (N,), g, b), torch.float32, [(16384, N), (N,), (N,)]),
    Case("rmsnorm", rmsnorm, torch.float32, [(16384, N), (N,)]),
    Case("sum_all", lambda x: x.sum(), torch.float32, [(1 << 26,)]),
    Case("sum_columns", lambda x: x.sum(0), torch.float32, [(16384, N)]),
    Case("transpose", lambda x: x.t().contiguous(), torch.float32, [(8192, 8192)]),
    Case("matmul_f16", lambda a, b: a @ b, torch.float16, [(N, N), (N, N)], 2 * N**3),
    Case("matmul_bf16", lambda a, b: a @ b, torch.bfloat16, [(N, N), (N, N)], 2 * N**3),
    Case("matmul_f32", lambda a, b: a @ b, torch.float32, [(N, N), (N, N)], 2 * N**3),
    Case(
        "linear_bias_gelu_f16",
        lambda x, w, b: F.gelu(F.linear(x, w, b)),
        torch.float16,
        [(N, N), (N, N), (N,)],
        2 * N**3,
    ),
]


class Failed(Exception):
    """A case that has no valid time."""


def time_torch(work: Callable[[], object], runs: int) -> float:
    """The median milliseconds of `work`, each run starting with a cold L2 cache."""
    flush = torch.empty(FLUSH_BYTES, dtype=torch.uint8, device=DEVICE)
    event: Callable[..., torch.cuda.Event] = torch.cuda.Event
    spans = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(WARM_UP_RUNS + runs)]
    for start, end in spans:
        flush.zero_()
        start.record()
        work()
        end.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in spans[WARM_UP_RUNS:]))


def time_copy(moved_bytes: int, runs: int) -> float:
    """The milliseconds of a copy whose reads and writes add up to `moved_bytes`."""
    source = torch.randn(moved_bytes // 8, dtype=torch.float32, device=DEVICE)
    target = torch.empty_like(source)
    return time_torch(lambda: target.copy_(source), runs)


def time_ptxir(
    ptx_run: Sequence[str], case: Case, inputs: Sequence[torch.Tensor], runs: int
) -> tuple[float, torch.Tensor]:
    """The median milliseconds of the compiled program, and its result."""
    torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory() as folder:
        given, taken = f"{folder}/inputs.safetensors", f"{folder}/outputs.safetensors"
        save_file({f"arg{number}": tensor.cpu() for number, tensor in enumerate(inputs)}, given)
        program = str(HERE / "programs" / f"{case.name}.mlir")
        command = [*ptx_run, program, "--device=cuda", f"--time={runs}", "--inputs", given, "--outputs", taken]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        except OSError as error:
            sys.exit(f"error: cannot run {ptx_run[0]}: {error.strerror}")
        median = re.search(r"^time: median (\S+) ms", done.stdout, re.MULTILINE)
        if done.returncode != 0 or not median:
            raise Failed(done.stderr.strip() or f"ptx-run exited with {done.returncode} and gave no time")
        return float(median[1]), load_file(taken)["result0"].to(DEVICE, copy=True)


def check(who: str, result: torch.Tensor, exact: torch.Tensor, dtype: torch.dtype) -> None:
    if (result.dtype, result.shape) != (dtype, exact.shape):
        raise Failed(f"{who} gives {result.dtype}{list(result.shape)}, not {dtype}{list(exact.shape)}")
    allowed = TOLERANCE[dtype] * (exact.abs() + exact.square().mean().sqrt())
    wrong = int((~((result.double() - exact).abs() <= allowed)).sum())
    if wrong:
        raise Failed(f"{who} differs from the float64 result in {wrong} of {exact.numel()} elements")


def measure(ptx_run: Sequence[str], case: Case, runs: int) -> list[str]:
    """The case's row of the table."""
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=case.dtype, device=DEVICE) for shape in case.shapes]
    exact = case.function(*(tensor.double() for tensor in inputs))
    ours, result = time_ptxir(ptx_run, case, inputs, runs)
    check("ptxir", result, exact, case.dtype)

    def time_peer(who: str, function: Callable[..., torch.Tensor]) -> float:
        check(who, function(*inputs), exact, case.dtype)
        return time_torch(lambda: function(*inputs), runs)

    eager = time_peer("PyTorch eager", case.function)
    compiled = time_peer("torch.compile", torch.compile(case.function, dynamic=False))
    if case.flops:
        against_copy = ["-", f"{case.flops / ours / 1e9:.1f} TFLOP/s", "-"]
    else:
        moved_bytes = sum(map(math.prod, [*case.shapes, result.shape])) * result.element_size()
        copy = time_copy(moved_bytes, runs)
        against_copy = [f"{copy:.3f}", f"{moved_bytes / ours / 1e6:.0f} GB/s", f"{copy / ours:.0%}"]
    times = [f"{time:.3f}" for time in (ours, eager, compiled)]
    return [case.name, *times, *against_copy, f"{eager / ours:.0%}", f"{compiled / ours:.0%}"]


def print_row(cells: Sequence[str]) -> None:
    name, *figures = cells
    print(f"| {name:20} | " + " | ".join(f"{figure:>13}" for figure in figures) + " |", flush=True)


def parse_arguments() -> argparse.Namespace:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--runs", type=int, default=50, help="timed runs of each program (default: 50)")
    parser.add_argument("--ptx-run", metavar="PATH", help="the binary to use (default: a release build of this tree)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"there is no program called {unknown[0]}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs an NVIDIA GPU, and PyTorch finds none. `ptx-run --stats` works without.")
    # Equal precision on both sides: no TF32, and half-precision products summed in f32.
    torch.set_float32_matmul_precision("highest")
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    cargo = ["cargo", "run", "--quiet", "--release", f"--manifest-path={HERE.parent}/Cargo.toml", "-p", "ptx-run", "--"]
    ptx_run = [arguments.ptx_run] if arguments.ptx_run else cargo

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, median of {arguments.runs} runs\n")
    print_row(HEADINGS)
    print_row(["---"] + ["---:"] * (len(HEADINGS) - 1))
    failures = []
    for case in CASES:
        if arguments.names and case.name not in arguments.names:
            continue
        try:
            print_row(measure(ptx_run, case, arguments.runs))
        except Failed as failure:
            print_row([case.name, "failed"] + ["-"] * (len(HEADINGS) - 2))
            failures.append(f"{case.name}: {failure}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
