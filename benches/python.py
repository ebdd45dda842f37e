"""Times fsspmdm from Python on one thread: the cost of a call, and `op @ B` beside SciPy's and NumPy's products."""

import argparse
import os
import statistics
import timeit
from pathlib import Path

# BLAS reads these when NumPy loads it.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

import numpy as np
import scipy.io
import scipy.sparse
from fsspmdm import FsSpmdm, fuse

ROUNDS = 15
BATCH_SECONDS = 0.0003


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
        b = np.random.default_rng(0).uniform(-1, 1, (a.shape[1], n)).astype(dtype, order="F" if fortran else "C")
        c = (a @ b).copy("F" if fortran else "C")
        np.testing.assert_allclose(op @ b, c, rtol=0, atol=256 * np.finfo(c.dtype).eps * abs(a).sum(axis=1).max())
        times = microseconds(["op @ B", "op.execute(B, out=C)", "csr @ B", "A @ B"], op=op, csr=csr, A=a, B=b, C=c)
        speed_ups.append(min(times[2:]) / times[0])
        print(f"{path.stem:24}{''.join(f'{time:10.1f}' for time in times)}{speed_ups[-1]:9.2f}x", flush=True)
    print(f"Geometric mean of {len(paths)}: {statistics.geometric_mean(speed_ups):.2f}x; least: {min(speed_ups):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="Matrix Market files (default: those in data/)")
    parser.add_argument("-n", type=int, default=1000, help="columns of B (default: %(default)s)")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64")
    parser.add_argument("--fortran", action="store_true", help="store B and C in Fortran order")
    arguments = parser.parse_args()
    paths = arguments.files or sorted((Path(__file__).resolve().parents[1] / "data").glob("*.mtx"))
    time_calls()
    time_products(paths, arguments.n, arguments.dtype, arguments.fortran)


if __name__ == "__main__":
    main()
