#!/usr/bin/env python3
"""Times the programs in programs/ on a GPU, beside PyTorch eager, torch.compile and a device copy."""

import argparse
import gzip
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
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
HEADINGS = [
    "program",
    "ptxir ms",
    "eager ms",
    "compile ms",
    "copy ms",
    "rate",
    "of copy",
    "of eager",
    "of compile",
    "target",
]
SWEEP_HEADINGS = ["program", "options", "ptxir ms", "rate", "of default"]

# What --sweep tries. A tile that a type or a GPU has no room for is refused, and left out.
PRODUCT_TILES = ["128,256", "256,128", "128,128", "128,64", "64,128", "64,256", "64,64"]
ATTENTION_TILES = ["128,128", "128,64", "64,128", "64,64", "64,32"]
SWEPT_STAGES = [2, 3, 4, 6]


@dataclass(frozen=True)
class Case:
    """programs/NAME.mlir, and the fastest way to write it in PyTorch."""

    name: str
    function: Callable[..., torch.Tensor]
    dtype: torch.dtype
    shapes: Sequence[tuple[int, ...]]
    # The least share of each contender's speed.
    targets: Sequence[tuple[str, float]] = (("copy", 0.9), ("compile", 1.0))
    flops: int = 0  # 0 for a memory-bound program
    tiles: Sequence[str] = ()  # flags for --sweep
    tolerance: float | None = None  # for a program that rounds on the way
    prepare: Callable[[list[torch.Tensor]], None] | None = None  # changes the random inputs
    passes: int = 1  # how often a memory-bound program moves as many bytes as its arguments and result hold


def rmsnorm(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    return gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def jacobi(x: torch.Tensor) -> torch.Tensor:
    a, b = x.clone(), x.clone()
    for _ in range(2 * JACOBI_STEPS):
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a, b = b, a
    return a


def gpt2(ids: torch.Tensor, tokens: torch.Tensor, positions: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    x = F.embedding(ids, tokens) + positions
    for layer in range(LAYERS):
        g1, b1, w_qkv, b_qkv, w_out, b_out, g2, b2, w_up, b_up, w_down, b_down = weights[12 * layer : 12 * layer + 12]
        qkv = F.linear(F.layer_norm(x, (WIDTH,), g1, b1), w_qkv, b_qkv)
        q, k, v = (part.view(1, CONTEXT, -1, 64).transpose(1, 2) for part in qkv.split(WIDTH, 2))
        x = x + F.linear(attention(q, k, v).transpose(1, 2).reshape(x.shape), w_out, b_out)
        hidden = F.gelu(F.linear(F.layer_norm(x, (WIDTH,), g2, b2), w_up, b_up), approximate="tanh")
        x = x + F.linear(hidden, w_down, b_down)
    return F.linear(F.layer_norm(x, (WIDTH,), weights[-2], weights[-1]), tokens)


def gpt2_shapes() -> list[tuple[int, ...]]:
    def linear(outputs: int, inputs: int) -> list[tuple[int, ...]]:
        return [(outputs * WIDTH, inputs * WIDTH), (outputs * WIDTH,)]

    norm: list[tuple[int, ...]] = [(WIDTH,), (WIDTH,)]
    layer = norm + linear(3, 1) + linear(1, 1) + norm + linear(4, 1) + linear(1, 4)
    return [(1, CONTEXT), (VOCABULARY, WIDTH), (CONTEXT, WIDTH), *layer * LAYERS, *norm]


def initialize_gpt2(inputs: list[torch.Tensor]) -> None:
    """Small weights and gains near 1, as before training. Larger ones would overflow f16."""
    inputs[0] = torch.randint(VOCABULARY, inputs[0].shape, device=DEVICE)
    for weight in inputs[1:]:
        weight *= 0.02
    for gain in inputs[3::6]:
        gain += 1


def product(name: str, dtype: torch.dtype, share: float) -> Case:
    return Case(name, lambda a, b: a @ b, dtype, [(N, N), (N, N)], [("eager", share)], 2 * N**3, PRODUCT_FLAGS)


N = 4096
JACOBI_STEPS = 4
LAYERS, WIDTH, CONTEXT, VOCABULARY = 12, 768, 1024, 50257
PRODUCT_FLAGS = [f"--tile={tile}" for tile in PRODUCT_TILES]
ATTENTION_FLAGS = [f"--attention-tile={tile}" for tile in ATTENTION_TILES]
CASES = [
    Case("bias_gelu", lambda x, b: F.gelu(x + b), torch.float32, [(8192, 8192), (8192,)]),
    Case("softmax", lambda x: x.softmax(-1), torch.float32, [(8192, N)]),
    Case("layernorm", lambda x, g, b: F.layer_norm(x, (N,), g, b), torch.float32, [(16384, N), (N,), (N,)]),
    Case("rmsnorm", rmsnorm, torch.float32, [(16384, N), (N,)]),
    Case("sum_all", lambda x: x.sum(), torch.float32, [(1 << 26,)]),
    Case("sum_columns", lambda x: x.sum(0), torch.float32, [(16384, N)]),
    Case("transpose", lambda x: x.t().contiguous(), torch.float32, [(8192, 8192)]),
    product("matmul_f16", torch.float16, 0.9),
    product("matmul_bf16", torch.bfloat16, 0.9),
    product("matmul_f32", torch.float32, 0.85),
    Case(
        "linear_bias_gelu_f16",
        lambda x, w, b: F.gelu(F.linear(x, w, b)),
        torch.float16,
        [(N, N), (N, N), (N,)],
        targets=[("eager", 1.0)],
        flops=2 * N**3,
        tiles=PRODUCT_FLAGS,
    ),
    Case(
        "attention_f16",
        attention,
        torch.float16,
        [(8, 16, CONTEXT, 64)] * 3,
        targets=[("eager", 0.8)],
        flops=8 * 16 * 2 * CONTEXT**2 * 64,
        tiles=ATTENTION_FLAGS,
        tolerance=2e-2,
    ),
    Case(
        "gpt2_small_f16",
        gpt2,
        torch.float16,
        gpt2_shapes(),
        targets=[("compile", 1.0)],
        flops=2 * CONTEXT * WIDTH * (LAYERS * (12 * WIDTH + CONTEXT) + VOCABULARY),
        tiles=PRODUCT_FLAGS + ATTENTION_FLAGS,
        tolerance=2e-2,
        prepare=initialize_gpt2,
    ),
    Case(
        "affine_gemm",
        lambda a, b, c: torch.addmm(c, a, b, beta=1.25, alpha=1.5),
        torch.float32,
        [(N, N)] * 3,
        targets=[("eager", 0.75)],
        flops=2 * N**3,
        tiles=PRODUCT_FLAGS,
    ),
    Case("affine_jacobi_2d", jacobi, torch.float32, [(8192, 8192)], [("compile", 1.0)], passes=2 + 2 * JACOBI_STEPS),
]


class Failed(Exception):
    """A case that has no valid time."""


class Refused(Failed):
    """A case that does not compile with some options, or that this GPU cannot launch with them."""


def time_torch(work: Callable[[], object], runs: int) -> float:
    """The median milliseconds of `work` as a CUDA graph, each run starting with a cold L2 cache."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    flush = torch.empty(FLUSH_BYTES, dtype=torch.uint8, device=DEVICE)
    event: Callable[..., torch.cuda.Event] = torch.cuda.Event
    spans = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(WARM_UP_RUNS + runs)]
    for start, end in spans:
        flush.zero_()
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in spans[WARM_UP_RUNS:]))


def time_copy(moved_bytes: int, runs: int) -> float:
    """The milliseconds of a copy whose reads and writes add up to `moved_bytes`."""
    source = torch.randn(moved_bytes // 8, dtype=torch.float32, device=DEVICE)
    target = torch.empty_like(source)
    return time_torch(lambda: target.copy_(source), runs)


def run_tool(command: Sequence[str | Path]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"error: cannot run {command[0]}: {error.strerror}")
    if done.returncode != 0:
        is_refusal = "as the options ask" in done.stderr or "bytes of dynamic shared memory" in done.stderr
        raise (Refused if is_refusal else Failed)(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout


class Trial:
    """One case with its inputs and exact result. Its files go in `folder`."""

    def __init__(self, case: Case, tools: Path, runs: int, folder: Path) -> None:
        self.case, self.tools, self.runs, self.folder = case, tools, runs, folder
        torch.manual_seed(0)
        self.inputs = [torch.randn(shape, dtype=case.dtype, device=DEVICE) for shape in case.shapes]
        if case.prepare:
            case.prepare(self.inputs)
        self.exact = case.function(*(it.double() if it.is_floating_point() else it for it in self.inputs))
        save_file({f"arg{number}": it.cpu() for number, it in enumerate(self.inputs)}, folder / "in.safetensors")
        self.program = HERE / "programs" / f"{case.name}.mlir"
        if not self.program.exists():
            packed, self.program = self.program.with_suffix(".mlir.gz"), folder / self.program.name
            self.program.write_bytes(gzip.decompress(packed.read_bytes()))

    def check(self, who: str, result: torch.Tensor) -> None:
        exact, dtype = self.exact, self.case.dtype
        if (result.dtype, result.shape) != (dtype, exact.shape):
            raise Failed(f"{who} gives {result.dtype}{list(result.shape)}, not {dtype}{list(exact.shape)}")
        allowed = (self.case.tolerance or TOLERANCE[dtype]) * (exact.abs() + exact.square().mean().sqrt())
        wrong = int((~((result.double() - exact).abs() <= allowed)).sum())
        if wrong:
            raise Failed(f"{who} differs from the float64 result in {wrong} of {exact.numel()} elements")

    def time_ptxir(self, flags: Sequence[str] = ()) -> float:
        """The median milliseconds of the program, compiled with these flags."""
        ptx, plan, given, taken = (
            self.folder / name for name in ["k.ptx", "k.json", "in.safetensors", "out.safetensors"]
        )
        capability = torch.cuda.get_device_capability()
        # Code for sm_90a runs on nothing later.
        arch = "sm_90a" if capability == (9, 0) else "sm_90" if capability > (9, 0) else "sm_80"
        run_tool(
            [self.tools / "ptx-opt", self.program, "--emit=ptx", f"--arch={arch}", *flags, "-o", ptx, "--plan", plan]
        )
        torch.cuda.empty_cache()
        options: list[str | Path] = ["--device=cuda", f"--time={self.runs}", "--inputs", given, "--outputs", taken]
        report = run_tool([self.tools / "ptx-run", ptx, "--plan", plan, *options])
        median = re.search(r"^time: median (\S+) ms", report, re.MULTILINE)
        if not median:
            raise Failed("ptx-run gave no time")
        self.check(" ".join(["ptxir", *flags]), load_file(taken)["result0"].to(DEVICE, copy=True))
        return float(median[1])

    def time_peer(self, who: str, function: Callable[..., torch.Tensor]) -> float:
        # This first call also compiles and allocates, which a graph cannot record.
        self.check(who, function(*self.inputs))
        return time_torch(lambda: function(*self.inputs), self.runs)

    def moved_bytes(self) -> int:
        return int(
            sum(map(math.prod, [*self.case.shapes, self.exact.shape])) * self.case.dtype.itemsize * self.case.passes
        )

    def rate(self, milliseconds: float) -> str:
        if self.case.flops:
            return f"{self.case.flops / milliseconds / 1e9:.1f} TFLOP/s"
        return f"{self.moved_bytes() / milliseconds / 1e6:.0f} GB/s"

    def compare(self) -> Iterator[list[str]]:
        """The case's row of the table."""
        case, ours = self.case, self.time_ptxir()
        times = {
            "eager": self.time_peer("PyTorch eager", case.function),
            "compile": self.time_peer("torch.compile", torch.compile(case.function, dynamic=False)),
        }
        if not case.flops:
            times["copy"] = time_copy(self.moved_bytes(), self.runs)
        others = [f"{times[who]:.3f}" if who in times else "-" for who in ["eager", "compile", "copy"]]
        shares = [f"{times[who] / ours:.0%}" if who in times else "-" for who in ["copy", "eager", "compile"]]
        is_met = all(times[who] / ours >= share for who, share in case.targets)
        yield [case.name, f"{ours:.3f}", *others, self.rate(ours), *shares, "met" if is_met else "missed"]

    def sweep(self) -> Iterator[list[str]]:
        """A row for the cost model's choice, and one for each tile and number of stages that fits."""
        default = self.time_ptxir()
        yield [self.case.name, "default", f"{default:.3f}", self.rate(default), "100%"]
        for flags in ([tile, f"--stages={stages}"] for tile in self.case.tiles for stages in SWEPT_STAGES):
            try:
                time = self.time_ptxir(flags)
            except Refused:
                continue
            yield [self.case.name, " ".join(flags), f"{time:.3f}", self.rate(time), f"{default / time:.0%}"]


def print_row(cells: Sequence[str]) -> None:
    name, *figures = cells
    print(f"| {name:20} | " + " | ".join(f"{figure:>13}" for figure in figures) + " |", flush=True)


def build_tools() -> Path:
    """The folder of a release build of this tree."""
    target = HERE.parent / "target"
    flags = [f"--manifest-path={HERE.parent}/Cargo.toml", f"--target-dir={target}", "-p", "ptx-opt", "-p", "ptx-run"]
    try:
        run_tool(["cargo", "build", "--release", *flags])
    except Failed as failure:
        sys.exit(str(failure))
    return target / "release"


def parse_arguments() -> argparse.Namespace:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--runs", type=int, default=50, help="timed runs of each program (default: 50)")
    parser.add_argument("--sweep", action="store_true", help="time ptxir alone, with each tile and number of stages")
    parser.add_argument("--bin", type=Path, metavar="DIR", help="where ptx-opt and ptx-run are (default: build them)")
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
    tools = arguments.bin or build_tools()
    headings = SWEEP_HEADINGS if arguments.sweep else HEADINGS

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, median of {arguments.runs} runs\n")
    print_row(headings)
    print_row(["---"] + ["---:"] * (len(headings) - 1))
    failures = []
    for case in CASES:
        if (arguments.names and case.name not in arguments.names) or (arguments.sweep and not case.tiles):
            continue
        try:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(case, tools, arguments.runs, Path(folder))
                for row in trial.sweep() if arguments.sweep else trial.compare():
                    print_row(row)
        except Failed as failure:
            print_row([case.name, "failed"] + ["-"] * (len(headings) - 2))
            failures.append(f"{case.name}: {failure}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
