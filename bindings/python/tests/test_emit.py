"""Kernels as source text, and the warning where no code can be generated."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from common import A, Array, K, M, assert_same
from fsspmdm import ArgumentError, DTypeError, FsSpmdm, fuse, kron

N = 13
needs_compiler = pytest.mark.skipif(not shutil.which("cc") or sys.platform == "win32", reason="needs cc")


def run_c(source: str, folder: Path, *arguments: Any) -> None:
    (folder / "kernel.c").write_text(source)
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "kernel.c", "-o", "kernel.so", "-lm"], cwd=folder, check=True)
    passed: list[Any] = [ctypes.c_ssize_t(N)]
    for argument in arguments:
        is_matrix = isinstance(argument, np.ndarray)
        passed += [ctypes.c_void_p(argument.ctypes.data), ctypes.c_ssize_t(N)] if is_matrix else [argument]
    ctypes.CDLL(str(folder / "kernel.so")).kernel(*passed)


def random(rows: int, dtype: str) -> Array:
    return np.random.default_rng(rows).uniform(-1, 1, (rows, N)).astype(dtype)


@needs_compiler
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_operator_in_c_has_the_same_bits(dtype: str, tmp_path: Path) -> None:
    op = FsSpmdm(kron(A / 3, A.T / 7), alpha=0.3, beta=-0.7, dtype=dtype)
    b, c = random(M * K, dtype), random(M * K, dtype)[::-1].copy()
    expected = op.execute(b, out=c.copy())
    run_c(op.emit("c", name="kernel", n=N), tmp_path, b, c)
    assert_same(c, expected)


@needs_compiler
@pytest.mark.parametrize("dtype, number", [("f4", ctypes.c_float), ("f8", ctypes.c_double)])
def test_a_fused_function_in_c_has_the_same_bits(dtype: str, number: Any, tmp_path: Path) -> None:
    a = (A / 3).astype(dtype)
    step = fuse(lambda u, dt, weights: (u - 2 * dt * (a.T @ (weights * (a @ u))), a @ u))
    u, weights, flux = random(K, dtype), random(M, dtype), random(M, dtype)
    expected = step(u, 0.25, weights)
    source = step.emit("c", u, 0.25, weights, out=(u, None), name="kernel")
    run_c(source, tmp_path, weights, number(0.25), u, flux)
    assert "inout_u" in source and "in_weights" in source
    assert_same(u, expected[0])
    assert_same(flux, expected[1])


@pytest.mark.parametrize("language, word", [("rust", "fn apply"), ("cuda", "__global__"), ("opencl", "__kernel")])
def test_the_other_languages(language: Any, word: str) -> None:
    for source in [FsSpmdm(A).emit(language, comment="Mine."), fuse(np.abs).emit(language, A, comment="Mine.")]:
        assert word in source and "Mine." in source


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: FsSpmdm(A).emit("c", name="a; b"), ArgumentError, "a; b"),
        (lambda: FsSpmdm(A).emit("java"), ArgumentError, "c, rust, cuda or opencl"),  # type: ignore[arg-type]
        (lambda: FsSpmdm(A).emit("c", n=0), ArgumentError, "at least 1"),
        (lambda: FsSpmdm(1j * A).emit("c"), DTypeError, "real"),
        (lambda: FsSpmdm(A, updatable=True).emit("c"), ArgumentError, "updatable"),
        (lambda: fuse(np.abs).emit("c", A, out=(A, A)), ArgumentError, "out has 2"),
        (lambda: fuse(np.abs).emit(A, A), DTypeError, "language is"),  # type: ignore[arg-type]
    ],
)
def test_refusals_name_the_cause(call: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        call()


HARDENED = """
import ctypes, sys, warnings
import numpy as np, fsspmdm
warnings.simplefilter("always")
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, [REFUSE_EXEC_GAIN, 0, 0, 0])) != 0:
    sys.exit(77)
fsspmdm.FsSpmdm([[1.0]], target="portable")
fused = fsspmdm.fuse(lambda x: x * x)
uses = [lambda: fsspmdm.FsSpmdm([[2.0]]) @ [2.0], lambda: fused([2.0])]
print(*(use() for use in uses[:: int(sys.argv[1])]), fused.report.fallback)
"""


@pytest.mark.skipif(sys.platform != "linux" or FsSpmdm(A).report.target == "portable", reason="needs code to refuse")
@pytest.mark.parametrize("order", ["1", "-1"])
def test_falling_back_warns_once(order: str) -> None:
    ran = subprocess.run([sys.executable, "-c", HARDENED, order], capture_output=True, text=True, check=False)
    if ran.returncode == 77:
        pytest.skip("PR_SET_MDWE came with Linux 6.3")
    assert ran.stdout.startswith("[4.] [4.] executable memory was refused"), ran.stderr
    assert ran.stderr.startswith("<string>:10: FallbackWarning") and ran.stderr.count("FallbackWarning") == 1
    assert FsSpmdm(A).report.fallback is None
