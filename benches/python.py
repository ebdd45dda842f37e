"""Times fsspmdm from Python on one thread: the cost of a call, and `op @ B` beside SciPy's and NumPy's products."""

import argparse
import os
import statistics
import timeit
from pathlib import Path
from typing import Any

# BLAS reads these when NumPy loads it.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

import numpy as np
import scipy.io
import scipy.sparse
from fsspmdm import FsSpmdm, fuse, gemm, identity, kron

ROUNDS = 15
BATCH_SECONDS = 0.0003


class Tensor:
    """An array that shows its memory only through DLPack."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def microseconds(statements: list[str], **names: object) -> list[float]:
    """Each statement's least time, from batches that take turns so that noise falls on all alike."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    counts = [max(1, int(BATCH_SECONDS / min(timer.repeat(3, 1)))) for timer in timers]
    rounds = [[timer.timeit(n) / n for timer, n in zip(timers, counts, strict=True)] for _ in range(ROUNDS)]
    return [1e6 * min(times) for times in zip(*rounds, strict=True)]


def time_calls() -> None:
    print("A whole call on a 2×2 operator and 4 columns, which is more than Python adds to any product")
    statements, a = ["op.execute(B, out=C)", "op @ B", "A @ B"], np.array([[1.0, 2.0], [3.0, 4.0]])
    statements += ["fused(B, 0.5, out=C)", "fused(B, 0.5)"]
    fused = fuse(lambda b, dt: b + dt * (a @ b))
    times = microseconds(statements, op=FsSpmdm(a, n=4), fused=fused, A=a, B=np.ones((2, 4)), C=np.ones((2, 4)))
    for statement, time in zip(statements, times, strict=True):
        print(f"  {statement:22}{time:6.3f} µs")


def time_products(paths: list[Path], n: int, dtype: str, fortran: bool) -> None:
    print(f"\nMicroseconds at N = {n}, {dtype}. The speed-up is that of op @ B over the faster of the last two")
    print(f"{'operator':24}{'op @ B':>10}{'out=C':>10}{'csr @ B':>10}{'A @ B':>10}{'speed-up':>10}")
    speed_ups = []
    for path in paths:
        csr = scipy.sparse.csr_array(scipy.sparse.coo_array(scipy.io.mmread(path)).astype(dtype))
        op, a = FsSpmdm(csr, n=n), csr.toarray()
        parts = np.random.default_rng(0).uniform(-1, 1, (2, a.shape[1], n))
        b = (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype, order="F" if fortran else "C")
        c = (a @ b).copy("F" if fortran else "C")
        np.testing.assert_allclose(op @ b, c, rtol=0, atol=256 * np.finfo(c.dtype).eps * abs(a).sum(axis=1).max())
        times = microseconds(["op @ B", "op.execute(B, out=C)", "csr @ B", "A @ B"], op=op, csr=csr, A=a, B=b, C=c)
        speed_ups.append(min(times[2:]) / times[0])
        print(f"{path.stem:24}{''.join(f'{time:10.1f}' for time in times)}{speed_ups[-1]:9.2f}x", flush=True)
    print(f"Geometric mean of {len(paths)}: {statistics.geometric_mean(speed_ups):.2f}x; least: {min(speed_ups):.2f}x")


def compare(label: str, ours: str, theirs: str, **names: object) -> None:
    times = microseconds([ours, theirs], **names)
    print(f"{label:44}{times[0]:10.2f}{times[1]:10.2f}{times[1] / times[0]:9.2f}x  {theirs}", flush=True)


def time_features(path: Path, elements: int) -> None:
    csr = scipy.sparse.csr_array(scipy.sparse.coo_array(scipy.io.mmread(path)))
    (m, k), random = csr.shape, np.random.default_rng(0).random
    print(f"\nMicroseconds for {path.stem} on {elements} columns, beside NumPy or SciPy")
    op, a, b = FsSpmdm(csr), csr.toarray(), random((k, elements))
    compare("one matrix", "op @ B", "A @ B", op=op, A=a, B=b)
    for n in [1, 2, 3, 8, 32]:
        compare(f"a stack with N = {n}", "op @ B", "A @ B", op=op, A=a, B=random((elements // n, k, n)))
    compare("a stack on the left", "B @ op", "B @ A", op=op, A=a, B=random((elements // 8, 8, m)))
    names = {"op": op, "A": a, "B": random((k, elements // 8, 8)), "np": np}
    compare("along the first axis", "op.execute(B, axis=0)", "np.tensordot(A, B, 1)", **names)
    compare("DLPack", "op @ T", "A @ np.from_dlpack(T)", op=op, A=a, T=Tensor(b), np=np)
    z = csr * (1 + 2j)
    compare("a complex A", "op @ B", "csr @ B", op=FsSpmdm(z), csr=z, B=b * 1j)
    compare("its conjugate transpose", "op.H @ B", "csr @ B", op=FsSpmdm(z), csr=z.conj().T.tocsr(), B=1j * a @ b)
    compare("a sum and product", "op @ B", "A.T @ (A @ B) + 2 * B", op=op.T @ op + 2 * identity(k), A=a, B=b)
    j = random((5, 4))
    names = {"op": kron(j, j, j), "A": np.kron(np.kron(j, j), j), "B": random((64, elements))}
    compare("a Kronecker product of three 5×4", "op @ B", "A @ B", **names)
    names = {"op": FsSpmdm(csr, n=elements, updatable=True), "csr": csr.copy(), "values": csr.data, "B": b}
    compare("new values, then a product", "op.update(values); op @ B", "csr.data[:] = values; csr @ B", **names)
    compare("the diagonal", "op.diagonal()", "csr.diagonal()", op=op, csr=csr)
    for size in [4, 16]:
        stack = random((elements // 32, size, size))
        compare(f"a stack of {size}×{size} GEMMs", "gemm(A, B)", "A @ B", gemm=gemm, A=stack, B=stack.copy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="Matrix Market files (default: those in data/)")
    parser.add_argument("-n", type=int, default=1000, help="columns of B (default: %(default)s)")
    parser.add_argument("--dtype", choices=["float64", "float32", "complex128", "complex64"], default="float64")
    parser.add_argument("--fortran", action="store_true", help="store B and C in Fortran order")
    parser.add_argument("--features", action="store_true", help="time stacks, composed operators and more instead")
    arguments = parser.parse_args()
    paths = arguments.files or sorted((Path(__file__).resolve().parents[1] / "data").glob("*.mtx"))
    time_calls()
    if arguments.features:
        for elements in [32, 96_000]:
            time_features(paths[-1], elements)
    else:
        time_products(paths, arguments.n, arguments.dtype, arguments.fortran)


if __name__ == "__main__":
    main()
