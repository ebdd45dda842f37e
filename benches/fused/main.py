"""Times fused kernels against NumPy and a C loop, on ordinary 2-D arrays: python benches/fused/main.py [NAME...]"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# BLAS reads these when NumPy loads it.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

import fsspmdm
import numpy as np

from kernels import KERNELS, Array, Kernel

ROUNDS = 9
SIZES = {"small": 200e3, "large": 200e6}
# NumPy takes so many at a time, which keeps its temporaries in a cache.
NUMPY_COLUMNS = 4096


def compile_loops(folder: Path) -> ctypes.CDLL:
    flags = ["-O3", "-march=native", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, Path(__file__).with_name("loops.c"), "-o", folder / "loops.so"], check=True)
    return ctypes.CDLL(str(folder / "loops.so"))


def contenders(kernel: Kernel, loops: ctypes.CDLL, size: float) -> tuple[dict[str, Callable[[], object]], Array]:
    """Calls that each fill the one result."""
    result_rows = len(kernel.function(*(np.ones((rows, 1), kernel.dtype) for rows in kernel.argument_rows)))
    n = int(size / np.dtype(kernel.dtype).itemsize / (sum(kernel.argument_rows) + result_rows)) // 8 * 8
    random = np.random.default_rng()
    arguments: list[Array] = [
        random.random((rows, n)).astype(kernel.dtype, kernel.order) for rows in kernel.argument_rows
    ]
    result: Array = np.empty((result_rows, n), kernel.dtype, kernel.order)
    constants: list[Array] = [np.ascontiguousarray(constant, kernel.dtype) for constant in kernel.constants]
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in [*arguments, result, *constants]]
    fused, loop = fsspmdm.fuse(kernel.function), loops[kernel.function.__name__]

    def with_numpy() -> None:
        for first in range(0, n, NUMPY_COLUMNS):
            columns = slice(first, first + NUMPY_COLUMNS)
            result[:, columns] = kernel.function(*(argument[:, columns] for argument in arguments))

    return {
        "NumPy": with_numpy,
        "C": lambda: loop(ctypes.c_ssize_t(n), *pointers),
        "fused": lambda: fused(*arguments, out=result),
    }, result


def check(calls: dict[str, Callable[[], object]], result: Array) -> None:
    calls["NumPy"]()
    expected = result.copy()
    for name, call in calls.items():
        result[:] = np.nan
        call()
        np.testing.assert_allclose(result, expected, atol=1e-3 if result.dtype == np.float32 else 1e-12, err_msg=name)


def seconds(calls: dict[str, Callable[[], object]], size: float) -> dict[str, float]:
    """The lower quartile of each call, taken in turns."""
    repeats = 1 + int(10e6 / size)
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(ROUNDS):
        for name, call in calls.items():
            if name == "NumPy" and turn > 1 and repeats == 1:
                continue
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            samples[name].append((time.perf_counter() - start) / repeats)
    return {name: sorted(times)[len(times) // 4] for name, times in samples.items()}


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        loops = compile_loops(Path(folder))
    for kernel in KERNELS:
        name = kernel.function.__name__
        for label, size in SIZES.items() if name in names or not names else []:
            calls, result = contenders(kernel, loops, size)
            check(calls, result)
            times = seconds(calls, size)
            ours = times.pop("fused")
            ratios = ", ".join(f"{peer} {theirs / ours:.2f}x" for peer, theirs in times.items())
            print(f"{name:10} {label}  {1e9 * ours / result.shape[1]:6.2f} ns a column  {ratios}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
