"""MLIR programs of any size, for compile_time.py. Each function yields lines, and the same ones on every run."""

import itertools
import random
from collections.abc import Iterator

Lines = Iterator[str]
Shape = tuple[int, ...]

INTEGER_OPS = ["addi", "subi", "muli", "xori", "andi", "maxsi"]


def _arithmetic(name: str, ops: int, rng: random.Random) -> Lines:
    """One block in which about a third of the ops are constants, repeats or unused."""
    yield f"func.func @{name}(%x: i64, %y: i64) -> i64 {{"
    values, total, last = ["%x", "%y"], "%y", "arith.muli %x, %y"
    for i in range(ops):
        kind = rng.choice(["constant", "repeat", "unused"] + 6 * ["used"])
        if kind == "constant":
            last = f"arith.constant {rng.randrange(8)}"
        elif kind != "repeat":
            last = f"arith.{rng.choice(INTEGER_OPS)} {total}, {rng.choice([v for v in values[-32:] if v != total])}"
        yield f"  %t{i} = {last} : i64"
        if kind == "used":
            # Adding an argument keeps the whole from folding to a constant.
            yield f"  %s{i} = arith.addi %t{i}, %x : i64"
            total = f"%s{i}"
        if kind != "unused":
            values.append(f"%t{i}")
    yield f"  return {total} : i64\n}}"


def one_block(ops: int) -> Lines:
    yield from _arithmetic("f", ops * 3 // 5, random.Random(1))


def functions(count: int) -> Lines:
    """Functions of about 20 ops."""
    rng = random.Random(1)
    for i in range(count):
        yield from _arithmetic(f"f{i}", 11, rng)


def blocks(count: int, reach: int = 50) -> Lines:
    """Each block goes on to the next or to a random one within reach, so the loops overlap and are irreducible."""
    rng = random.Random(1)
    yield "func.func @f(%x: i64) -> i64 {\n  cf.br ^b0(%x : i64)"
    for i in range(count):
        yield f"^b{i}(%a{i}: i64):\n  %n{i} = arith.muli %a{i}, %x : i64\n  %c{i} = arith.cmpi ult, %n{i}, %x : i64"
        yield f"  %m{i} = arith.addi %n{i}, %a0 : i64"
        target = rng.randrange(max(i - reach, 0), min(i + reach, count))
        yield f"  cf.cond_br %c{i}, ^b{i + 1}(%m{i} : i64), ^b{target}(%n{i} : i64)"
    yield f"^b{count}(%r: i64):\n  return %r : i64\n}}"


def scattered_blocks(count: int) -> Lines:
    """A branch may go anywhere, so following one is a cache miss once the function is large."""
    yield from blocks(count, reach=count)


def uses(count: int) -> Lines:
    """All ops use one value, which canonicalization replaces."""
    yield "func.func @f(%x: i64, %t0: i64) -> i64 {\n  %zero = arith.constant 0 : i64"
    yield "  %same = arith.addi %x, %zero : i64"
    for i in range(count):
        yield f"  %t{i + 1} = arith.{'muli' if i % 2 else 'addi'} %t{i}, %same : i64"
    yield f"  return %t{count} : i64\n}}"


def symbols(count: int) -> Lines:
    """Private functions, each called by a public one that also calls the next private one."""
    for i in range(count // 2):
        yield f"func.func private @inner{i}(%x: i64) -> i64 {{\n  %y = arith.muli %x, %x : i64\n  return %y : i64\n}}"
        yield f"func.func @outer{i}(%x: i64) -> i64 {{\n  %y = call @inner{i}(%x) : (i64) -> i64"
        yield f"  %z = call @inner{(i + 1) % (count // 2)}(%y) : (i64) -> i64\n  return %z : i64\n}}"


def loop_nests(count: int) -> Lines:
    """A stencil of 12 ops in each function."""
    for i in range(count):
        side = 32 + i % 3 * 16
        grid = f"memref<{side}x{side}xf64>"
        yield f"func.func @f{i}(%from: {grid}, %to: {grid}) {{"
        yield f"  affine.for %i = 1 to {side - 1} {{\n    affine.for %j = 1 to {side - 1} {{"
        for name, place in [("a", "%i - 1, %j"), ("b", "%i + 1, %j"), ("c", "%i, %j + 1")]:
            yield f"      %{name} = affine.load %from[{place}] : {grid}"
        yield "      %d = arith.addf %a, %b : f64\n      %e = arith.mulf %d, %c : f64"
        yield f"      affine.store %e, %to[%i, %j] : {grid}\n    }}\n  }}\n  return\n}}"


def _tensor(shape: Shape) -> str:
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}f32>"


class _Graph:
    """A `main` function of linalg.generic ops on f32 tensors."""

    def __init__(self, **arguments: Shape) -> None:
        self.shapes = {f"%{name}": shape for name, shape in arguments.items()}
        self.arguments = list(self.shapes)
        self.body = ["  %zero = arith.constant 0.0 : f32"]
        self.numbers = itertools.count()

    def define(self, shape: Shape, op: str) -> str:
        name = f"%v{next(self.numbers)}"
        self.shapes[name] = shape
        self.body.append(f"  {name} = {op}")
        return name

    def einsum(self, subscripts: str, inputs: list[str], *scalar_ops: str) -> str:
        """The ops read the elements %a, %b, %c and each other's results %0, %1; missing output letters are summed."""
        *reads, write = subscripts.replace("->", ",").split(",")
        extents = {c: n for read, value in zip(reads, inputs) for c, n in zip(read, self.shapes[value])}
        shape, loops = tuple(extents[c] for c in write), list(write) + [c for c in extents if c not in write]
        out, ops = self.define(shape, f"tensor.empty() : {_tensor(shape)}"), list(scalar_ops)
        if len(loops) > len(write):
            out = self.define(shape, f"linalg.fill ins(%zero : f32) outs({out} : {_tensor(shape)}) -> {_tensor(shape)}")
            ops.append(f"arith.addf %out, %{len(ops) - 1}")
        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(read)})>" for read in [*reads, write])
        kinds = ", ".join('"parallel"' if c in write else '"reduction"' for c in loops)
        types = ", ".join(_tensor(self.shapes[value]) for value in inputs)
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"ins({', '.join(inputs)} : {types}) outs({out} : {_tensor(shape)}) {{",
            f"^body({''.join(f'%{name}: f32, ' for name in 'abc'[: len(inputs)])}%out: f32):",
            *(f"%{i} = {op} : f32" for i, op in enumerate(ops)),
            f"linalg.yield %{len(ops) - 1} : f32 }} -> {_tensor(shape)}",
        ]
        return self.define(shape, "\n    ".join(lines))

    def finish(self, result: str) -> Lines:
        arguments = ", ".join(f"{name}: {_tensor(self.shapes[name])}" for name in self.arguments)
        yield f"func.func @main({arguments}) -> {_tensor(self.shapes[result])} {{"
        yield from self.body
        yield f"  return {result} : {_tensor(self.shapes[result])}\n}}"


def fusion_chain(length: int) -> Lines:
    graph, value = _Graph(x=(4096,), y=(4096,)), "%x"
    for i in range(length):
        value = graph.einsum("i,i->i", [value, "%y"], f"arith.{'mulf' if i % 2 else 'addf'} %a, %b")
    yield from graph.finish(value)


def fusion_diamonds(count: int) -> Lines:
    """Each diamond reads the one before it twice, so recomputing instead of sharing would double the work each time."""
    graph, value = _Graph(x=(4096,), y=(4096,)), "%x"
    for _ in range(count):
        sides = [graph.einsum("i,i->i", [value, "%y"], f"arith.{op} %a, %b") for op in ("addf", "mulf")]
        value = graph.einsum("i,i->i", sides, "arith.subf %a, %b")
    yield from graph.finish(value)


def model_layers(count: int) -> Lines:
    """Each layer is a normalization, attention with one head, and a two-layer perceptron."""
    graph, x = _Graph(x=(128, 256), **{f"w{i}_{j}": (256, 256) for i in range(count) for j in range(5)}), "%x"
    product = "arith.mulf %a, %b"
    for i in range(count):
        squares = graph.einsum("ij->i", [x], "arith.mulf %a, %a")
        normal = graph.einsum("ij,i->ij", [x, squares], "math.rsqrt %b", "arith.mulf %a, %0")
        q, k, v = (graph.einsum("ik,kj->ij", [normal, f"%w{i}_{j}"], product) for j in range(3))
        scores = graph.einsum("ij->ij", [graph.einsum("ik,jk->ij", [q, k], product)], "math.exp %a")
        sums = graph.einsum("ij->i", [scores], "math.absf %a")
        shares = graph.einsum("ij,i->ij", [scores, sums], "arith.divf %a, %b")
        x = graph.einsum("ij,ij->ij", [x, graph.einsum("ik,kj->ij", [shares, v], product)], "arith.addf %a, %b")
        hidden = graph.einsum("ij->ij", [graph.einsum("ik,kj->ij", [x, f"%w{i}_3"], product)], "math.tanh %a")
        update = graph.einsum("ik,kj->ij", [hidden, f"%w{i}_4"], product)
        x = graph.einsum("ij,ij->ij", [x, update], "arith.addf %a, %b")
    yield from graph.finish(x)


def distinct_products(count: int) -> Lines:
    """A chain of matrix products of different widths, so that no two share a kernel."""
    graph = _Graph(x=(512, 256), **{f"w{i}": (256 + 8 * i, 264 + 8 * i) for i in range(count)})
    value = "%x"
    for i in range(count):
        value = graph.einsum("ik,kj->ij", [value, f"%w{i}"], "arith.mulf %a, %b")
    yield from graph.finish(value)


def weights(mebibytes: int) -> Lines:
    """A matrix-vector product whose matrix is a resource in the file, as torch-mlir writes weights."""
    shape = (256 * mebibytes, 1024)
    graph = _Graph(x=(1024,))
    matrix = graph.define(shape, f"arith.constant dense_resource<matrix> : {_tensor(shape)}")
    yield from graph.finish(graph.einsum("ij,j->i", [matrix, "%x"], "arith.mulf %a, %b"))
    digits = random.Random(1).randbytes(1 << 20).hex().upper() * mebibytes
    yield f'{{-# dialect_resources: {{ builtin: {{ matrix: "0x04000000{digits}" }} }} #-}}'
