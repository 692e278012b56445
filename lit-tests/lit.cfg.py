"""Lets LLVM's lit and FileCheck run these tests: `cargo build && lit lit-tests`.

`--param bin=DIR` names the folder with ptx-opt and ptx-run, and `--param llvm=DIR` the one with FileCheck and not, if
they are not on the path.
"""

import os
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import-untyped, import-not-found, unused-ignore]

# lit runs this file with both names bound.
suite: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params

tests = Path(__file__).resolve().parent
target = Path(os.environ.get("CARGO_TARGET_DIR", tests.parent / "target"))
folders = [parameters.get("bin", target / "debug"), parameters.get("llvm")]

suite.name = "ptxir"
suite.test_format = lit.formats.ShTest()
suite.suffixes = [".mlir"]
suite.excludes = ["Inputs"]
suite.test_source_root = str(tests)
suite.test_exec_root = str(target / "lit")
suite.environment["PATH"] = os.pathsep.join(
    [*(str(Path(folder).resolve()) for folder in folders if folder), suite.environment["PATH"]]
)
