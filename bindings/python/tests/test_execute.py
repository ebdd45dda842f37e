"""B and C in every way that NumPy can store them."""

import multiprocessing
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from common import A, Array, K, M, Z, assert_same, numbers, peak_bytes
from fsspmdm import ArgumentError, DTypeError, FsSpmdm, OverlapError, ShapeError
from numpy.lib.stride_tricks import as_strided


def inside(values: Array, *index: slice, order: Any = "C") -> Array:
    view = np.zeros([3 * size for size in values.shape], values.dtype, order)[index[: values.ndim]]
    view = view[tuple(map(slice, values.shape))]
    view[...] = values
    return view


def misaligned(values: Array) -> Array:
    view = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    view[...] = values
    return view


def in_records(values: Array) -> Array:
    view = np.zeros(values.shape, [("value", values.dtype), ("tag", np.uint8)])["value"]
    view[...] = values
    return view


IN_PLACE: dict[str, Callable[[Array], Array]] = {
    "C": np.copy,
    "Fortran": lambda values: values.copy("F"),
    "row-strided": lambda values: inside(values, np.s_[::2], np.s_[1:]),
    "column-strided": lambda values: inside(values, np.s_[1:], np.s_[::2], order="F"),
}
STORAGES = IN_PLACE | {
    "scattered": lambda values: inside(values, np.s_[::2], np.s_[::3]),
    "reversed": lambda values: inside(values, np.s_[::-1], np.s_[::-1]),
    "misaligned": misaligned,
    "swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "records": in_records,
}


@pytest.mark.parametrize("columns", [(), (0,), (1,), (37,)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("is_complex", [False, True])
def test_every_pair_of_storages(is_complex: bool, dtype: str, columns: tuple[int, ...]) -> None:
    a = Z.astype(np.result_type(dtype, np.complex64)) if is_complex else A.astype(np.finfo(dtype).dtype)
    op = FsSpmdm(a, alpha=2, beta=-3, effort="estimate")
    b, c = numbers(K, *columns, dtype=dtype), numbers(M, *columns, dtype=np.result_type(a, dtype))
    for store_b in STORAGES.values():
        assert_same(op @ store_b(b), 2 * a @ b)
        for store_c in STORAGES.values():
            out = store_c(c)
            assert op.execute(store_b(b), out=out) is out
            assert_same(out.astype(c.dtype), 2 * a @ b - 3 * c)


@pytest.mark.parametrize("storage", IN_PLACE)
def test_usual_storages_are_not_copied(storage: str) -> None:
    op, b, c = FsSpmdm(A), IN_PLACE[storage](numbers(K, 5000)), IN_PLACE[storage](numbers(M, 5000))
    b.flags.writeable = False
    assert peak_bytes(lambda: op.execute(b, out=c)) < 5000
    assert_same(c, A @ b)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "float64", "complex64", "complex"])
@pytest.mark.parametrize("own", ["float32", "float64", "complex64", "complex128"])
def test_types_are_promoted_as_in_numpy(own: str, dtype: str) -> None:
    a, b = A.astype(own), numbers(K, 5, dtype=dtype)
    assert_same(FsSpmdm(a, effort="estimate") @ b, a @ b)


@pytest.mark.parametrize("own", ["bool", "int8", "uint16", "float16", "int32", "int64"])
def test_a_narrow_a_leaves_the_precision_to_the_data(own: str) -> None:
    a = A.astype(bool).astype(own)
    op = FsSpmdm(a, effort="estimate")
    for dtype in ["float32", "complex64", "float64"]:
        b, c = numbers(K, 5, dtype=dtype), numbers(5, M, dtype=dtype)
        assert_same(op @ b, a @ b)
        assert_same(op @ b[::-1], a @ b[::-1])
        assert_same(c @ op, c @ a)
    if own != "float16":
        assert op.dtype == (op @ numbers(K, dtype=np.int8)).dtype == np.float64
    assert (FsSpmdm(a, dtype=float) @ numbers(K, dtype="f4")).dtype == np.float64


def test_a_wider_b_or_out_is_never_rounded() -> None:
    op, b = FsSpmdm(A, dtype=np.float32, beta=1), numbers(K, 5) + 2.0**-30
    assert_same(op @ b, A @ b)
    assert_same(op.execute(np.zeros((K, 5), np.float32), out=A @ b + 1j), A @ b + 1j)


def test_lists_broadcast_arrays_and_products_from_the_left() -> None:
    op, b = FsSpmdm(A), np.broadcast_to(numbers(7), (K, 7))
    assert_same(op @ [1, 2, 3], A @ [1, 2, 3])
    assert_same(op @ b, A @ b)
    assert_same(op.__rmatmul__(numbers(M)), numbers(M) @ A)
    assert_same(numbers(6, M) @ op, numbers(6, M) @ A)


@pytest.mark.parametrize("n", [1, 9, 1000])
@pytest.mark.parametrize("alpha, beta", [(1, 0), (1, 1), (0, 0), (0, 2)])
@pytest.mark.parametrize("a", [A, 0 * A, np.zeros((M, 0)), np.zeros((0, K))])
def test_a_new_result_owes_nothing_to_old_memory(a: Array, alpha: float, beta: float, n: int) -> None:
    op, b = FsSpmdm(a, alpha=alpha, beta=beta, effort="estimate"), numbers(a.shape[1], n)
    expected = alpha * a @ b
    for _ in range(3):
        result = op @ b
        assert_same(result, expected)
        result.fill(np.nan)
        del result


def test_a_large_result_is_ordinary_and_aligned_as_b_is() -> None:
    for offset in range(8):
        b = numbers(1, K * 1000 + 8)[0, offset:][: K * 1000].reshape(K, 1000)
        result = FsSpmdm(A) @ b
        assert result.ctypes.data % 64 == b.ctypes.data % 64 and result.flags.carray and type(result) is np.ndarray


def test_overlap_is_refused_but_interleaving_is_not() -> None:
    op, whole = FsSpmdm(A), numbers(M, 20)
    before = whole.copy()
    overlapping: list[tuple[Any, Array]] = [
        (whole[:K], whole),
        (whole[:K, :10], whole[:, 9:19]),
        (whole[:K][::-1], whole),
        (whole[:K].view(np.int64), whole),
        (whole[:K].data, whole),
        (numbers(K, 20), as_strided(whole, strides=(0, 8))),
        (numbers(K, 20), as_strided(whole, strides=(8, 8))),
    ]
    for b, out in overlapping:
        with pytest.raises(OverlapError):
            op.execute(b, out=out)
    assert_same(whole, before)
    op.execute(whole[:K, :10], out=whole[:, 10:])
    assert_same(whole, np.hstack([before[:, :10], A @ before[:K, :10]]))


@pytest.mark.parametrize(
    "b, out, error, words",
    [
        (numbers(K + 1, 2), None, ShapeError, r"\(4, 2\)"),
        (numbers(K, 2, 2), None, ShapeError, r"\(3, 2, 2\)"),
        (2.0, None, ShapeError, r"shape \(\)"),
        (numbers(K, 2), numbers(M, 3), ShapeError, r"must have shape \(4, 2\)"),
        (numbers(K), numbers(M, 1), ShapeError, r"must have shape \(4,\)"),
        (numbers(K, 1, dtype=complex), numbers(M, 2), ShapeError, r"must have shape \(4, 1\)"),
        (numbers(K, dtype=complex), numbers(M), DTypeError, "complex128"),
        (numbers(K), numbers(M, dtype=np.float32), DTypeError, "float32"),
        (numbers(K), numbers(M, dtype=np.int64), DTypeError, "int64"),
        (numbers(K), [0.0] * M, DTypeError, "list"),
        (numbers(K), np.frombuffer(bytes(8 * M)), ArgumentError, "read-only"),
        (["1", "2", "3"], None, DTypeError, "numbers"),
        (scipy.sparse.csr_array(A.T), None, DTypeError, "sparse"),
    ],
)
def test_refusals_name_the_cause(b: Any, out: Any, error: type[Exception], words: str) -> None:
    before = np.copy(out)
    with pytest.raises(error, match=words):
        FsSpmdm(A, effort="estimate").execute(b, out=out)
    assert np.array_equal(out, before)


@pytest.mark.parametrize("n", [2**50, 2**59])
def test_a_result_too_large_for_memory_is_refused(n: int) -> None:
    with pytest.raises(MemoryError):
        FsSpmdm(np.zeros((M, 0))) @ np.zeros((0, n))


def test_threads_share_an_operator() -> None:
    op, bs = FsSpmdm(A), [numbers(K, 3000) + shift for shift in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for b, result in zip(bs, pool.map(op.matmat, bs), strict=True):
            assert_same(result, A @ b)


def test_other_threads_run_during_a_product() -> None:
    op, b, c = FsSpmdm(A), numbers(K, 100_000), numbers(M, 100_000)
    started, has_run = threading.Event(), threading.Event()

    def run() -> None:
        started.wait()
        has_run.set()

    thread, interval = threading.Thread(target=run), sys.getswitchinterval()
    # The interpreter then never takes the GIL away; only a call that releases it lets the thread in.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        started.set()
        assert any(op.execute(b, out=c) is c and has_run.is_set() for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def check_parallel() -> None:
    b = numbers(K, 200_000)
    assert_same(FsSpmdm(A).execute(b, parallel=True), A @ b)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_parallel_products_also_work_after_a_fork() -> None:
    check_parallel()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(check_parallel).get(timeout=60)
